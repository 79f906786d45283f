//! Component assemblies in the manner of Cadena: typed components that push events to each other
//! through an event channel, and pull data through interfaces.
//!
//! The file is described in `docs/assemblies.md`.

mod component;
mod wiring;

use gridwitness_sim_core::Source;
use indexmap::{IndexMap, IndexSet};

pub use component::{
    ComponentType, Dependence, Effect, EventType, Interface, ModeValue, Port, Role,
};
pub use wiring::{Choice, Correlation, Instance, Link, Origin, PortId, Subscription};

use crate::Requirement;
use crate::net::Value;

/// Components and their connections, with every name resolved and every type checked.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// What it is called.
    pub name: String,
    /// The file that its spans point into.
    pub source: Source,
    /// Its constants, as `--set` left them.
    pub constants: IndexMap<String, Value>,
    /// What its rates count, such as `Hz`.
    pub rate_unit: String,
    /// The locations that the file names.
    pub locations: IndexSet<String>,
    /// Whether a placement may add to those.
    pub may_add_locations: bool,
    /// Its event types.
    pub events: IndexMap<String, EventType>,
    /// Its interfaces.
    pub interfaces: IndexMap<String, Interface>,
    /// Its component types.
    pub types: Vec<ComponentType>,
    /// Its components, by name.
    pub instances: IndexMap<String, Instance>,
    /// Its event connections.
    pub subscriptions: Vec<Subscription>,
    /// Its interface connections. A used port has one at most.
    pub links: Vec<Link>,
    /// What must be true of it.
    pub requirements: Vec<Requirement>,
}

impl Assembly {
    /// The name of the instance with this number.
    pub fn instance_name(&self, instance: usize) -> &str {
        self.instances.get_index(instance).map_or("", |(name, _)| name)
    }

    /// The type of the instance with this number.
    pub fn type_of(&self, instance: usize) -> &ComponentType {
        &self.types[self.instances[instance].of_type]
    }

    /// What the instance's type says of a port.
    pub fn port(&self, id: PortId) -> &Port {
        &self.type_of(id.instance).ports[id.port]
    }

    /// As in `GPS.dataOut`.
    pub fn port_name(&self, id: PortId) -> String {
        let port = self.type_of(id.instance).port_name(id.port);
        format!("{}.{port}", self.instance_name(id.instance))
    }

    /// The ports of the instance with this number.
    pub fn ports_of(&self, instance: usize) -> impl Iterator<Item = PortId> + use<> {
        (0..self.type_of(instance).ports.len()).map(move |port| PortId { instance, port })
    }
}

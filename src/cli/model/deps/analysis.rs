//! What is worked out of an assembly, the part of it that a slice keeps, and the same as JSON.

use gridwitness_model_check::assembly::{
    Arc, Assembly, Choice, Cycle, Dependences, Dispatch, Modes, Origin, Placement, PortId, Rates,
    Slice, Subscription,
};
use gridwitness_sim_core::{Diagnostic, Source};
use serde_json::{Value, json};

use super::Deps;

/// All that was found, and the part of it that was asked for.
pub(super) struct Analysis<'a> {
    pub(super) asked: &'a Deps,
    pub(super) assembly: &'a Assembly,
    /// The graph in the modes that were asked for.
    pub(super) graph: Dependences<'a>,
    pub(super) slice: Slice,
    pub(super) cycles: Vec<Cycle>,
    pub(super) rates: Rates,
    pub(super) placement: Placement,
    pub(super) dispatch: Vec<Dispatch>,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(asked: &'a Deps, assembly: &'a Assembly) -> Result<Self, Diagnostic> {
        // Threads and locations are settled before a system starts, so they must suit every mode.
        let mut graph = Dependences::new(assembly);
        let rates = graph.rates();
        let placement = graph.placement(&rates);
        let dispatch = graph.dispatch(&rates, &placement);

        if !asked.mode.is_empty() {
            let mut modes = Modes::default();
            for mode in &asked.mode {
                modes.hold(assembly, mode).map_err(in_argument("--mode", mode))?;
            }
            graph = Dependences::in_modes(assembly, &modes);
        }
        let mut slice = graph.whole();
        for names in &asked.forward {
            slice = slice & graph.forward(&ports(assembly, "--forward", names)?);
        }
        for names in &asked.backward {
            slice = slice & graph.backward(&ports(assembly, "--backward", names)?);
        }
        let mut cycles = graph.cycles();
        cycles.retain(|cycle| cycle.ports.iter().any(|&port| slice.contains(port)));
        Ok(Self { asked, assembly, graph, slice, cycles, rates, placement, dispatch })
    }
}

/// The ports of the comma-separated `names`.
fn ports(assembly: &Assembly, flag: &str, names: &str) -> Result<Vec<PortId>, Diagnostic> {
    let mut ports = Vec::new();
    for name in names.split(',').map(str::trim) {
        ports.extend(assembly.find_ports(name).map_err(in_argument(flag, name))?);
    }
    Ok(ports)
}

fn in_argument(flag: &str, text: &str) -> impl FnOnce(Diagnostic) -> Diagnostic {
    move |fault| fault.at(&Source::new(flag, text), 0..text.len())
}

/// Each of these gives only what is in the slice.
impl Analysis<'_> {
    pub(super) fn is_sliced(&self) -> bool {
        !(self.asked.forward.is_empty() && self.asked.backward.is_empty())
    }

    pub(super) fn ports_of(&self, instance: usize) -> impl Iterator<Item = PortId> {
        self.assembly.ports_of(instance).filter(|&port| self.slice.contains(port))
    }

    fn has(&self, instance: usize) -> bool {
        !self.is_sliced() || self.ports_of(instance).next().is_some()
    }

    pub(super) fn instances(&self) -> impl Iterator<Item = usize> {
        (0..self.assembly.instances.len()).filter(|&instance| self.has(instance))
    }

    pub(super) fn arcs(&self) -> impl Iterator<Item = Arc> {
        self.graph.arcs().filter(|arc| self.slice.contains(arc.from) && self.slice.contains(arc.to))
    }

    pub(super) fn subscriptions(&self) -> impl Iterator<Item = (usize, &Subscription)> {
        self.assembly.subscriptions.iter().enumerate().filter(|(_, subscription)| {
            let mut sources = subscription.sources().into_iter();
            let is_timer = subscription.origin == Origin::Timer;
            self.slice.contains(subscription.sink)
                && (is_timer || sources.any(|source| self.slice.contains(source)))
        })
    }

    pub(super) fn unconnected(&self) -> Vec<String> {
        let ports = self.graph.unconnected().into_iter().filter(|&port| self.slice.contains(port));
        ports.map(|port| self.assembly.port_name(port)).collect()
    }
}

/// The names of things.
impl Analysis<'_> {
    /// The instances that have no port in the slice.
    pub(super) fn left_out(&self) -> Vec<&str> {
        let instances = (0..self.assembly.instances.len()).filter(|&instance| !self.has(instance));
        instances.map(|instance| self.assembly.instance_name(instance)).collect()
    }

    pub(super) fn names(&self, ports: &[PortId]) -> Vec<String> {
        ports.iter().map(|&port| self.assembly.port_name(port)).collect()
    }

    pub(super) fn location(&self, instance: usize) -> &str {
        &self.placement.locations[self.placement.of_instance[instance]]
    }

    /// What it listens to, unless that is a timer.
    pub(super) fn source(&self, subscription: &Subscription) -> Option<String> {
        match &subscription.origin {
            Origin::Timer => None,
            Origin::Events(events) => Some(self.assembly.correlation_text(events)),
        }
    }

    pub(super) fn mode(&self, arc: &Arc) -> Option<String> {
        Some(self.assembly.type_of(arc.from.instance).mode_name(arc.when?))
    }
}

impl Analysis<'_> {
    pub(super) fn document(&self) -> Value {
        let Self { asked, assembly, rates, placement, .. } = self;
        let subscriptions = self.subscriptions().map(|(number, subscription)| {
            json!({
                "from": self.source(subscription),
                "to": assembly.port_name(subscription.sink),
                "rate": rates.of_subscription(number),
                "rate_given": matches!(subscription.rate, Choice::Fixed(_)),
                "dispatch": self.dispatch[number],
            })
        });
        let arcs = self.arcs().map(|arc| {
            let [from, to] = [arc.from, arc.to].map(|port| assembly.port_name(port));
            json!({ "from": from, "to": to, "kind": arc.kind, "when": self.mode(&arc) })
        });
        let cycles = (self.cycles.iter()).map(
            |cycle| json!({ "path": self.names(&cycle.path), "ports": self.names(&cycle.ports) }),
        );
        let mut document = json!({
            "model": assembly.name,
            "rate_unit": assembly.rate_unit,
            "forward": asked.forward,
            "backward": asked.backward,
            "modes": asked.mode,
            "left_out": self.left_out(),
            "unconnected": self.unconnected(),
            "traffic": placement.traffic,
            "remote_traffic": placement.remote_traffic,
        });
        // These can be long, and `json!` would copy them.
        document["instances"] = self.instances().map(|number| self.instance(number)).collect();
        document["event_connections"] = subscriptions.collect();
        document["cycles"] = cycles.collect();
        if asked.graph {
            document["dependences"] = arcs.collect();
        }
        document
    }

    fn instance(&self, number: usize) -> Value {
        let (assembly, component) = (self.assembly, self.assembly.type_of(number));
        let ports = self.ports_of(number);
        let rates = ports.map(|port| (component.port_name(port.port), self.rates.of_port(port)));
        json!({
            "name": assembly.instance_name(number),
            "type": component.name,
            "location": self.location(number),
            "location_given": matches!(assembly.instances[number].location, Choice::Fixed(_)),
            "ports": Value::from_iter(rates),
        })
    }
}

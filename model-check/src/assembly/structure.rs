//! Component types with their ports, modes and dependences; their instances; and the connections.

use std::ops::Range;

use indexmap::IndexMap;

/// A type of event.
#[derive(Clone, Debug)]
pub(crate) struct EventType {
    /// The traffic that one event makes.
    pub(crate) size: u32,
}

/// A set of methods that one component provides and others call.
#[derive(Clone, Debug)]
pub struct Interface {
    /// The methods that only answer.
    pub(crate) reads: Vec<String>,
    /// The methods that change the provider.
    pub(crate) writes: Vec<String>,
    /// The traffic that one call makes.
    pub size: u32,
}

/// What all instances of one kind of component share.
#[derive(Clone, Debug)]
pub struct ComponentType {
    /// What it is called.
    pub name: String,
    pub(crate) span: Range<usize>,
    /// Its ports, by name.
    pub ports: IndexMap<String, Port>,
    /// Its mode variables, each with its values. The first value is the initial one.
    pub(crate) modes: IndexMap<String, Vec<String>>,
    /// The dependences that the file spells out, or that its scripts show.
    pub(crate) declared: Vec<Dependence>,
    /// The ports of which nothing is declared, and so everything is assumed.
    pub(crate) undeclared: Vec<usize>,
}

/// A port of a component type.
#[derive(Clone, Debug)]
pub struct Port {
    /// What the component does at it.
    pub(crate) role: Role,
    /// Its event type or its interface, by number.
    pub carries: usize,
    /// Whether data comes in by it: an event, the argument of a write or the answer to a read.
    pub(crate) takes_data: bool,
    /// Whether anything goes out by it: an event, a call or the answer to a read.
    pub(crate) gives_data: bool,
    pub(crate) span: Range<usize>,
}

/// What a component does at a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It handles events: an event sink.
    Consumes,
    /// It sends events: an event source.
    Publishes,
    /// It serves calls: a facet.
    Provides,
    /// It makes calls: a receptacle.
    Uses,
}

/// One port's influence on another of the same component. Ports go by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dependence {
    /// The cause.
    pub(crate) from: usize,
    /// The port that depends on it.
    pub(crate) to: usize,
    pub(crate) effect: Effect,
    /// The mode in which it holds, if not in all.
    pub(crate) when: Option<ModeValue>,
}

/// How one port of a component acts on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Work that begins at the one may act on the other, in the same thread.
    Trigger,
    /// What came in by the one is kept, and may change what later leaves by the other.
    Feed,
}

/// One value of one mode variable of a component type, both by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModeValue {
    pub(crate) mode: usize,
    pub(crate) value: usize,
}

impl Role {
    /// The key under which a file lists such ports.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Consumes => "consumes",
            Self::Publishes => "publishes",
            Self::Provides => "provides",
            Self::Uses => "uses",
        }
    }

    /// Whether work enters the component at such a port, rather than leaves it.
    pub(crate) fn is_entry(self) -> bool {
        matches!(self, Self::Consumes | Self::Provides)
    }

    /// Whether such a port is the end at which a connection is declared.
    pub(crate) fn is_client(self) -> bool {
        matches!(self, Self::Consumes | Self::Uses)
    }

    /// Whether such a port carries events, rather than calls.
    pub(crate) fn is_event(self) -> bool {
        matches!(self, Self::Consumes | Self::Publishes)
    }
}

impl Effect {
    /// Whether a port can have this effect on others.
    pub(super) fn can_start(self, port: &Port) -> bool {
        match self {
            Self::Trigger => port.role.is_entry(),
            Self::Feed => port.takes_data,
        }
    }

    /// Whether a port can undergo this effect.
    pub(super) fn can_end(self, port: &Port) -> bool {
        match self {
            Self::Trigger => !port.role.is_entry(),
            Self::Feed => port.gives_data,
        }
    }
}

impl ComponentType {
    /// The name of the port with this number.
    pub fn port_name(&self, port: usize) -> &str {
        self.ports.get_index(port).map_or("", |(name, _)| name)
    }

    /// As in `modeVar = enabled`.
    pub fn mode_name(&self, ModeValue { mode, value }: ModeValue) -> String {
        let variable = self.modes.get_index(mode);
        variable.map_or(String::new(), |(name, values)| format!("{name} = {}", values[value]))
    }

    /// Its dependences: those declared, and then those assumed.
    pub(crate) fn dependences(&self) -> impl Iterator<Item = Dependence> {
        let assumed = self.undeclared.iter().flat_map(move |&from| {
            (0..self.ports.len()).filter(move |&to| to != from).filter_map(move |to| {
                let effect = [Effect::Trigger, Effect::Feed].into_iter().find(|effect| {
                    effect.can_start(&self.ports[from]) && effect.can_end(&self.ports[to])
                })?;
                Some(Dependence { from, to, effect, when: None })
            })
        });
        self.declared.iter().copied().chain(assumed)
    }
}

/// One component of an assembly.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Its component type, by number.
    pub of_type: usize,
    /// Where it runs, by number.
    pub location: Choice<usize>,
    /// The initial value of each of its mode variables, by number.
    pub modes: Vec<usize>,
    pub(crate) span: Range<usize>,
}

/// A rate or a location, which a file may leave to the analysis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice<T> {
    /// The file gives it.
    Fixed(T),
    /// It is open, but equal to all others that have this `#name`.
    Shared(String),
    /// It is open.
    Open,
}

/// A port of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortId {
    /// The instance, by number.
    pub instance: usize,
    /// The port, by its number in the instance's type.
    pub port: usize,
}

/// An event connection: what the event channel delivers to a consumed port.
#[derive(Clone, Debug)]
pub struct Subscription {
    /// The consumed port.
    pub sink: PortId,
    /// What it waits for.
    pub origin: Origin,
    /// The rate group whose thread runs the handler. That of a timer is fixed.
    pub rate: Choice<u32>,
    pub(crate) span: Range<usize>,
}

/// Where the events of a [`Subscription`] come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The channel's timer, at the subscription's rate.
    Timer,
    /// Other components.
    Events(Correlation),
}

/// The events that together make one delivery. It is no deeper than an expression can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Correlation {
    /// An event from this published port.
    Port(PortId),
    /// Each of these, in any order: `and`.
    All(Vec<Correlation>),
    /// Any of these: `or`.
    Any(Vec<Correlation>),
}

/// An interface connection.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    /// The used port, which calls.
    pub(crate) client: PortId,
    /// The provided port, which answers.
    pub(crate) server: PortId,
}

impl Subscription {
    /// The published ports that it listens to, each once.
    pub fn sources(&self) -> Vec<PortId> {
        let Origin::Events(correlation) = &self.origin else { return Vec::new() };
        let (mut ports, mut pending) = (Vec::new(), vec![correlation]);
        while let Some(correlation) = pending.pop() {
            match correlation {
                Correlation::Port(port) => ports.push(*port),
                Correlation::All(parts) | Correlation::Any(parts) => pending.extend(parts),
            }
        }
        ports.sort_unstable();
        ports.dedup();
        ports
    }
}

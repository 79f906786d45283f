//! Component types: their ports, their modes, and what depends on what inside them.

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
    /// Where the file names it.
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
    /// Where the file names it.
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
    /// How.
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
    /// The variable.
    pub(crate) mode: usize,
    /// Its value.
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

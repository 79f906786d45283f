//! Instances, and the connections between their ports.

use std::ops::Range;

/// One component of an assembly.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Its component type, by number.
    pub of_type: usize,
    /// Where it runs, by number.
    pub location: Choice<usize>,
    /// The initial value of each of its mode variables, by number.
    pub modes: Vec<usize>,
    /// Where the file names it.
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
    /// Where the file has it.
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

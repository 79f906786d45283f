//! An assembly as the event channel sees it: which thread runs what, and where each event goes.

use std::rc::Rc;

use gridwitness_sim_core::Source;

use super::Channel;
use super::clock::Clock;
use super::state::{Frame, State, Thread};
use crate::assembly::behaviour::{Handler, Instruction, SymbolTable, Variable};

pub(super) struct Plan {
    pub(crate) source: Source,
    pub(crate) channel: Channel,
    pub(crate) symbols: SymbolTable,
    /// Those of all instances, named as in `AirFrame.dataStatus`.
    pub(crate) variables: Vec<Variable>,
    /// Fastest first.
    pub(crate) groups: Vec<Group>,
    pub(crate) clock: Clock,
    /// One for each event connection that has a rate. The first routines are theirs, in order.
    pub(crate) inlets: Vec<Inlet>,
    pub(crate) routines: Vec<Routine>,
    /// The first is the clock's.
    pub(crate) transitions: Vec<String>,
}

/// A rate group, which has one thread and one queue.
pub(super) struct Group {
    /// As in `20 Hz`.
    pub(crate) name: String,
    pub(crate) timeout: Outlet,
}

/// Where events come from: a published port or a timer.
#[derive(Clone)]
pub(super) struct Outlet {
    /// As in `GPS.outDataAvailable` or `timeout.20`.
    pub(crate) name: String,
    pub(crate) listeners: Vec<Listener>,
}

/// One listener to an [`Outlet`].
#[derive(Clone, Copy)]
pub(super) struct Listener {
    pub(crate) inlet: usize,
    /// The outlet's position among those of the inlet.
    pub(crate) source: usize,
}

/// Where events go: a consumed port, behind a correlator.
pub(super) struct Inlet {
    /// The names of the outlets that it listens to.
    pub(crate) sources: Vec<String>,
    pub(crate) awaits: Awaited,
}

/// The events that a correlator must have heard before it delivers.
pub(super) enum Awaited {
    Timeout,
    /// That of the source with this position.
    One(usize),
    All(Vec<Awaited>),
    Any(Vec<Awaited>),
}

/// A handler of one instance, on the thread of one rate group.
pub(super) struct Routine {
    pub(crate) instance: String,
    /// As in `GPS.timeout` or `GPS.dataOut.get_data`.
    pub(crate) name: String,
    pub(crate) group: usize,
    /// The position of the instance's first variable.
    pub(crate) base: usize,
    pub(crate) handler: Rc<Handler>,
    /// One for each instruction.
    pub(crate) sites: Vec<Site>,
}

/// What the connections make of one instruction.
#[derive(Default)]
pub(super) struct Site {
    /// One for each of its labels.
    pub(crate) transitions: Vec<usize>,
    /// The routines that may answer it, if it calls.
    pub(crate) callees: Vec<usize>,
    /// Where it publishes, if it does.
    pub(crate) outlet: Option<Outlet>,
}

impl Awaited {
    pub(super) fn is_met(&self, received: u64) -> bool {
        match self {
            Self::Timeout => received != 0,
            Self::One(source) => received >> source & 1 == 1,
            Self::All(parts) => parts.iter().all(|part| part.is_met(received)),
            Self::Any(parts) => parts.iter().any(|part| part.is_met(received)),
        }
    }
}

impl Plan {
    pub(super) fn initial(&self) -> State {
        State {
            values: self.variables.iter().map(|variable| variable.initial).collect(),
            received: vec![0; self.inlets.len()],
            threads: vec![Thread::default(); self.groups.len()],
            ..State::default()
        }
    }

    /// The value of a variable, given the `values` of a state.
    pub(super) fn value(&self, values: &[u8], variable: usize) -> i64 {
        self.variables[variable].values[usize::from(values[variable])]
    }

    /// What `frame` does next, unless it has come to its end.
    pub(super) fn instruction(&self, frame: Frame) -> Option<&Instruction> {
        self.routines[frame.routine].handler.code.get(frame.at)
    }

    pub(super) fn site(&self, frame: Frame) -> &Site {
        &self.routines[frame.routine].sites[frame.at]
    }
}

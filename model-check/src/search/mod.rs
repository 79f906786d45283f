//! Breadth-first search of a [`System`](crate::System).
//!
//! A state costs its own bytes, a four-byte slot in a table that is at least three eighths full,
//! and three bits that say where it was reached from. States are numbered as they are found, so the
//! queue is a range of numbers and costs nothing. Edges are stored only for a [`Graph`].

mod explore;
mod graph;
mod store;

use std::fmt;
use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;
use serde::Serialize;

pub(crate) use explore::{Space, Visit, Visitor, explore, explore_from};
pub(crate) use graph::{Edge, Edges, Graph};

/// A state, numbered in breadth-first order: one with a lower number is no deeper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StateId(pub(crate) u32);

impl StateId {
    /// The state in which the system starts.
    pub(crate) const INITIAL: Self = Self(0);

    /// Its place in a list of all states.
    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

const TOO_WIDE: &str = "one state has too many bindings or successors";

/// How far a search may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most states to store.
    pub states: usize,
    /// The most steps from the initial state.
    pub depth: Option<usize>,
    /// The most bytes for states, edges and the search's own tables.
    pub memory: usize,
}

impl Limits {
    /// Sets [`states`](Self::states).
    #[must_use]
    pub fn with_states(self, states: usize) -> Self {
        Self { states, ..self }
    }

    /// Sets [`depth`](Self::depth).
    #[must_use]
    pub fn with_depth(self, depth: Option<usize>) -> Self {
        Self { depth, ..self }
    }

    /// Sets [`memory`](Self::memory).
    #[must_use]
    pub fn with_memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { states: 20_000_000, depth: None, memory: 2 << 30 }
    }
}

/// Why a search left something undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Limit {
    /// There are more states than [`Limits::states`].
    States,
    /// There are states beyond [`Limits::depth`].
    Depth,
    /// It would take more than [`Limits::memory`].
    Memory,
    /// One state has too many bindings to try, or too many successors.
    Branching,
    /// Some state outgrew a bound of the model itself, such as the length of a queue.
    Model,
    /// A formula can be met in too many ways at one step.
    Formula,
    /// Whoever watched its progress stopped it.
    Interrupted,
}

/// What a system fails with when it gives up on a state. A search takes it for
/// [`Limit::Branching`]; to whoever cannot be inconclusive, such as a controller, it is a fault.
#[cold]
pub(crate) fn too_wide() -> Diagnostic {
    Diagnostic::new(TOO_WIDE).help("let each transition take fewer tokens, or choose among fewer")
}

/// Whether `fault` is [`too_wide`].
pub(crate) fn is_too_wide(fault: &Diagnostic) -> bool {
    fault.message() == TOO_WIDE
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::States => "the state limit was reached",
            Self::Depth => "the depth limit was reached",
            Self::Memory => "the memory limit was reached",
            Self::Branching => TOO_WIDE,
            Self::Model => "a queue overflow or a call cycle cut some runs short",
            Self::Formula => "the formula has too many alternatives",
            Self::Interrupted => "the search was interrupted",
        })
    }
}

/// Why a search has no answer.
#[derive(Debug)]
pub(crate) enum Stop {
    Limit(Limit),
    Fault(Diagnostic),
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<Diagnostic> for Stop {
    fn from(fault: Diagnostic) -> Self {
        if is_too_wide(&fault) { Self::Limit(Limit::Branching) } else { Self::Fault(fault) }
    }
}

/// How far the work has come. It is told every few thousand steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// States are being found.
    #[non_exhaustive]
    Exploring {
        /// How many so far.
        states: usize,
        /// How many of them are still to be expanded.
        waiting: usize,
        /// The depth of those in hand.
        depth: usize,
        /// The bytes in use.
        memory: usize,
    },
    /// A temporal property is being checked.
    #[non_exhaustive]
    Checking {
        /// Its name.
        property: &'a str,
        /// The pairs of a state and an obligation that have been visited.
        visited: usize,
    },
    /// Random runs are being made.
    #[non_exhaustive]
    Simulating {
        /// How many are done.
        runs: u64,
        /// The steps of all of them.
        steps: u64,
    },
}

/// Takes no notice of progress, and never stops the work.
pub fn unwatched(_: Progress<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Hears of progress, and may stop the work.
pub(crate) type Watcher<'a> = &'a mut dyn FnMut(Progress<'_>) -> ControlFlow<()>;

//! What stops a search short.

use std::fmt;

use gridwitness_sim_core::Diagnostic;
use serde::Serialize;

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

//! What a formula still owes, as alternatives of goals that are under way.

use gridwitness_sim_core::SimTime;

/// A goal that is under way, with its window fixed in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Obligation {
    pub(super) goal: usize,
    /// Zero once the window has opened, so that obligations which mean the same are equal.
    pub(super) from: SimTime,
    pub(super) to: SimTime,
}

impl Obligation {
    pub(super) const UNKNOWN: Self = Self { goal: 0, from: SimTime::ZERO, to: SimTime::NEVER };
}

/// What is still owed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Obligations {
    Settled(bool),
    /// All the obligations of any one clause. None implies another, which bounds their number.
    Open(Vec<Vec<Obligation>>),
    /// It had more than [`MAX_CLAUSES`], and is no longer followed.
    Abandoned,
}

pub(super) const MAX_CLAUSES: usize = 256;

/// What open obligations amount to when no more steps come, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EndStatus {
    /// It only forbids, and nothing forbidden came.
    Safe,
    /// It awaits something that still had time.
    InTime,
    /// It awaits something with no deadline.
    OpenEnded,
    /// It hangs on a value before its first sample.
    Undecided,
}

impl Obligations {
    /// Whether it hangs on an unknown level, and on nothing that is still to come.
    pub(super) fn is_unknown(&self) -> bool {
        matches!(self, Self::Open(clauses) if clauses.iter().flatten().all(|obligation| *obligation == Obligation::UNKNOWN))
    }

    pub(super) fn involves_unknown(&self) -> bool {
        matches!(self, Self::Open(clauses) if clauses.iter().flatten().any(|obligation| *obligation == Obligation::UNKNOWN))
    }

    pub(super) fn unknown() -> Self {
        Self::Open(vec![vec![Obligation::UNKNOWN]])
    }

    /// The earliest end of any of its windows.
    pub(super) fn deadline(&self) -> SimTime {
        let Self::Open(clauses) = self else { return SimTime::NEVER };
        clauses.iter().flatten().map(|obligation| obligation.to).min().unwrap_or(SimTime::NEVER)
    }

    pub(super) fn single(goal: usize, (from, to): (SimTime, SimTime)) -> Self {
        Self::Open(vec![vec![Obligation { goal, from, to }]])
    }
}

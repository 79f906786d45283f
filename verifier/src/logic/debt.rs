//! What a formula still owes, as alternatives of goals that are under way.

use gridwitness_sim_core::SimTime;

/// A goal that is under way, with its window fixed in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Duty {
    pub(super) goal: usize,
    /// Zero once the window has opened, so that duties which mean the same are equal.
    pub(super) from: SimTime,
    pub(super) to: SimTime,
}

impl Duty {
    pub(super) const UNKNOWN: Self = Self { goal: 0, from: SimTime::ZERO, to: SimTime::NEVER };
}

/// What is still owed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Debt {
    Settled(bool),
    /// All the duties of any one clause. None implies another, which bounds their number.
    Open(Vec<Vec<Duty>>),
    /// It had more than [`MAX_CLAUSES`], and is no longer followed.
    Abandoned,
}

pub(super) const MAX_CLAUSES: usize = 256;

/// What an open debt amounts to when no more steps come, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outlook {
    /// It only forbids, and nothing forbidden came.
    Safe,
    /// It awaits something that still had time.
    InTime,
    /// It awaits something with no deadline.
    OpenEnded,
    /// It hangs on a value before its first sample.
    Undecided,
}

impl Debt {
    /// Whether it hangs on an unknown level, and on nothing that is still to come.
    pub(super) fn is_unknown(&self) -> bool {
        matches!(self, Self::Open(clauses) if clauses.iter().flatten().all(|duty| *duty == Duty::UNKNOWN))
    }

    pub(super) fn involves_unknown(&self) -> bool {
        matches!(self, Self::Open(clauses) if clauses.iter().flatten().any(|duty| *duty == Duty::UNKNOWN))
    }

    pub(super) fn unknown() -> Self {
        Self::Open(vec![vec![Duty::UNKNOWN]])
    }

    /// The earliest end of any of its windows.
    pub(super) fn deadline(&self) -> SimTime {
        let Self::Open(clauses) = self else { return SimTime::NEVER };
        clauses.iter().flatten().map(|duty| duty.to).min().unwrap_or(SimTime::NEVER)
    }

    pub(super) fn owing(goal: usize, (from, to): (SimTime, SimTime)) -> Self {
        Self::Open(vec![vec![Duty { goal, from, to }]])
    }
}

//! Follows, top to bottom, the logical thread on which each lifeline runs.
//!
//! Two events get the same thread only if they must share one on every path that has both, so a
//! choice never causes a false alarm.

use super::term::Lifeline;

/// How many logical threads an automaton may have.
pub(super) const MAX_THREADS: usize = 256;

/// The thread of each lifeline at one height of the diagram.
#[derive(Clone)]
pub(super) struct Threads {
    lifelines: Vec<Running>,
    count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Running {
    Unknown,
    On(u8),
    /// On this thread, except on paths where nothing uses it.
    OnIfUsed(u8),
}

impl Threads {
    pub(super) fn new(lifelines: usize) -> Self {
        Self { lifelines: vec![Running::Unknown; lifelines], count: 0 }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Puts `lifeline` on a new thread, unless there are too many.
    pub(super) fn start(&mut self, lifeline: Lifeline) -> Option<u8> {
        let thread = u8::try_from(self.count).ok()?;
        self.count += 1;
        Some(self.enter(lifeline, thread))
    }

    /// Puts `lifeline` on `thread`.
    pub(super) fn enter(&mut self, lifeline: Lifeline, thread: u8) -> u8 {
        self.lifelines[lifeline] = Running::On(thread);
        thread
    }

    /// The thread that `lifeline` is on, or else a new one.
    pub(super) fn resume(&mut self, lifeline: Lifeline) -> Option<u8> {
        match self.lifelines[lifeline] {
            Running::Unknown => self.start(lifeline),
            Running::On(thread) => Some(thread),
            unclaimed @ Running::OnIfUsed(thread) => {
                // Where the thread was unused it is now this lifeline's, and says nothing of others.
                for other in self.lifelines.iter_mut().filter(|other| **other == unclaimed) {
                    *other = Running::Unknown;
                }
                Some(self.enter(lifeline, thread))
            }
        }
    }

    /// Goes back to `fork` for another operand of a choice, and returns how the last one ended.
    pub(super) fn rewind(&mut self, fork: &Self) -> Self {
        std::mem::replace(self, Self { lifelines: fork.lifelines.clone(), count: self.count })
    }

    /// Takes in that the choice which began at `fork` may also have ended as `other`.
    pub(super) fn join(&mut self, other: &Self, fork: &Self) {
        let started_inside = |running| match running {
            Running::On(thread) | Running::OnIfUsed(thread)
                if usize::from(thread) >= fork.count =>
            {
                Some(thread)
            }
            _ => None,
        };
        for (mine, &theirs) in self.lifelines.iter_mut().zip(&other.lifelines) {
            if *mine != theirs {
                let thread = started_inside(*mine).or(started_inside(theirs));
                *mine = thread.map_or(Running::Unknown, Running::OnIfUsed);
            }
        }
    }
}

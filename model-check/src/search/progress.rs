//! How long work tells of its progress, and is told to stop.

use std::ops::ControlFlow;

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

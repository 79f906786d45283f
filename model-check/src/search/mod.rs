//! Breadth-first search of a [`System`](crate::System).
//!
//! A state costs its own bytes, a four-byte slot in a table that is at least three eighths full,
//! and three bits that say where it was reached from. States are numbered as they are found, so the
//! queue is a range of numbers and costs nothing. Edges are stored only for a [`Graph`].

mod arena;
mod explore;
mod graph;
mod limits;
mod progress;
mod store;
mod tree;

pub(crate) use explore::{Space, Visit, Visitor, explore, explore_from};
pub(crate) use graph::{Edge, Edges, Graph};
pub use limits::{Limit, Limits};
pub(crate) use limits::{Stop, is_too_wide, too_wide};
pub(crate) use progress::Watcher;
pub use progress::{Progress, unwatched};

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

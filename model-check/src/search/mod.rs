//! Breadth-first search of a [`System`](crate::System).
//!
//! A state costs its own bytes, a four-byte slot in a table that is at least three eighths full,
//! and three bits that say where it was reached from. States are numbered as they are found, so the
//! queue is a range of numbers and costs nothing. Edges are stored only for a [`Graph`].

mod arena;
mod explore;
mod graph;
mod limits;
mod store;
mod tree;

pub(crate) use explore::{Space, Visitor, explore};
pub(crate) use graph::Edges;
pub use graph::{Edge, Graph};
pub use limits::{Limit, Limits, Progress, unwatched};
pub(crate) use limits::{Stop, Watcher, is_too_wide, too_wide};

/// A state, numbered in breadth-first order: one with a lower number is no deeper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(hidden)]
pub struct StateId(pub u32);

impl StateId {
    /// The state in which the system starts.
    pub const INITIAL: Self = Self(0);

    /// Its place in a list of all states.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

//! Predicate/transition nets.
//!
//! Every reader makes a [`Net`], which is plain data, and `NetSystem` checks and fires it. It
//! numbers each pair of a place and a token as a *slot*, so a marking is a count for each slot, and
//! a transition under a binding is a short list of changes to them. A coloured net therefore fires
//! as fast as its unfolding, even where that would be infinite.

mod actions;
mod condition;
mod firing;
mod marking;
mod masks;
mod matching;
mod packing;
mod rule;
mod signature;
mod sort;
mod structure;
mod system;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use condition::node_name;
pub(crate) use structure::{Arc, Message, Tokens, Transition, Variable};
pub use structure::{Net, Place};
pub(crate) use system::NetSystem;
pub(crate) use types::Type;

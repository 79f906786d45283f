//! Designs: the models that ship with the program, and their ties to the co-simulation.

pub mod bridge;
pub mod builtin;
pub(crate) mod controller;

pub(crate) use builtin::holds_net;
pub use builtin::{Builtin, load, open, read};

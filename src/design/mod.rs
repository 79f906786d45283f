//! Designs: the models that ship with the program, and their ties to the co-simulation.

pub mod bridge;
pub mod builtin;
pub(crate) mod controller;

pub use builtin::{Builtin, holds_net, load, open, read};

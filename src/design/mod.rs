//! Designs: the models that ship with the program, and their ties to the co-simulation.

pub mod bridge;
mod builtin;
pub(crate) mod controller;
mod find;

pub use builtin::Builtin;
pub(crate) use find::holds_net;
pub use find::{load, open, read};

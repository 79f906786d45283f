//! Predicate/transition nets.

mod structure;
mod value;

pub use structure::{Arc, Message, Net, Place, Tokens, Transition, Variable};
pub use value::{Type, Value};

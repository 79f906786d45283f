//! Checks a design before it runs, for gridwitness.

mod model;
pub mod net;
mod system;

pub use model::{Claim, Model, Requirement};
pub use system::{Action, Atom, Happening, Step, Successors, System};

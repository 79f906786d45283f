//! Checks a design before it runs, for gridwitness.

mod check;
pub mod counterexample;
mod form;
pub mod generate;
mod ltl;
pub mod maude;
mod model;
pub mod net;
pub mod pnml;
mod read;
mod requirement;
mod sam;
mod search;
mod simulate;
mod system;
mod vocabulary;
mod xml;

pub use check::{Finding, Findings, Outcome, check};
pub use counterexample::{Counterexample, Ending};
pub use model::Model;
pub use read::{Design, Format};
pub use requirement::{Claim, Requirement, read_properties};
pub use search::{Edge, Graph, Limit, Limits, Progress, StateId, unwatched};
pub use simulate::{Evidence, Observation, Sighting, Walks, simulate};
pub use system::{Action, Atom, Happening, Step, Successors, System};

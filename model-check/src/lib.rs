//! Checks a design before it runs, for gridwitness.
//!
//! A run shows one execution; a search shows all of them. Any kind of model is a [`System`], whose
//! states are byte strings. [`Model::read`] makes one from a file, or you can implement the trait.
//! [`check`] searches one breadth first for deadlocks and decides its [`Requirement`]s, which are in
//! the verifier's temporal logic. [`simulate`] shows random runs to the verifier's own monitors
//! instead. Both give their evidence as a [`Counterexample`].
//!
//! A counterexample to an invariant is a shortest one, and every counterexample replays. Only a
//! finished search is a proof: at any of its [`Limits`] the outcome is inconclusive, unless a
//! violation has been found. The search has one thread and no partial-order or symmetry reduction.
//!
//! ```
//! use gridwitness_model_check::{Limits, Model, Outcome, check, unwatched};
//! use gridwitness_sim_core::Source;
//!
//! let net = Source::new("lamp.toml", r#"
//!     initial = "off"
//!     places = { off = [], on = [] }
//!     transitions.press = { take = "off", give = "on" }
//!     transitions.release = { take = "on", give = "off" }
//!     transitions.wait = { read = "off" }
//!     properties.lights = "always eventually {on}"
//!     properties.lights_fairly = { property = "always eventually {on}", fair = true }
//! "#);
//! let mut model = Model::read(&net, &[])?;
//! let findings = check(&mut model, &Limits::default(), unwatched)?;
//! assert_eq!((findings.states, findings.edges), (2, 3));
//! assert_eq!(findings.properties[1].outcome, Outcome::Held);
//!
//! let lasso = findings.properties[0].run.as_ref().expect("it can wait for ever");
//! assert_eq!(lasso.steps[0].transition, "wait");
//! lasso.replay(&mut *model.system)?;
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod algorithms;
pub mod assembly;
mod bom;
pub mod chart;
mod check;
mod composition;
pub mod counterexample;
mod deadlock;
mod form;
pub mod generate;
mod ltl;
pub mod maude;
mod model;
pub mod net;
pub mod pnml;
mod requirement;
mod sam;
mod search;
mod simulate;
mod system;
mod tester;
mod value;
mod varint;
mod xml;

pub use bom::Bom;
pub use check::{Finding, Findings, Outcome, check};
pub use counterexample::{Counterexample, Ending};
pub use deadlock::{Knot, Wait};
pub use form::read_properties;
pub use model::{Design, Format, Model, Opener};
pub use requirement::{Claim, Requirement};
pub use search::{Limit, Limits, Progress, unwatched};
pub use simulate::{Evidence, Observation, Walks, Witness, simulate};
pub use system::{Action, Atom, MessageEvent, Step, Successors, System};
pub use tester::{Arrivals, Tested};
pub use value::Value;

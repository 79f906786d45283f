//! Metric temporal logic over events and sampled values.
//!
//! Text is parsed to a formula, which gives its atoms no meaning. A [`Property`] adds slicing
//! and named patterns, and a [`Check`](crate::Check) judges a run by it. Past operators become a circuit
//! that is run once a step; future operators become obligations that each step rewrites. Memory
//! follows the live slices and the steps inside a window, not the length of the run. The rules are
//! in `docs/properties.md`.
//!
//! ```
//! use gridwitness_sim_core::Source;
//! use gridwitness_verifier::logic::Property;
//!
//! let text = "for each home: send Bid leads to receive BidRsp within 30s";
//! let property = Property::parse(&Source::new("answered", text))?;
//! assert_eq!(property.parts(), ["home"]);
//! assert_eq!(property.events()[1].interaction, "BidRsp");
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod compile;
mod debt;
mod formula;
mod future;
mod monitors;
mod outcomes;
mod parse;
mod past;
mod pattern;
mod property;
mod slice;
mod slices;
mod tally;

pub use compile::{Signed, Translator};
pub use formula::{Formula, FormulaKind, Infix, Prefix, Window};
pub use monitors::PropertyMonitors;
pub use past::{Circuit, Wire};
pub(crate) use property::ROUND;
pub use property::{Property, Statement};
pub(crate) use tally::slice_name;

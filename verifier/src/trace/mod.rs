//! Checks what other programs did, from their logs or from records handed over as they happen.
//!
//! A [`LogMapping`] says which [`Record`]s are which events; a ready-made trace needs none. A
//! [`Checker`] takes records one at a time, or streams them from files with [`Checker::read`].
//! Memory follows the live instances, however long the log. The formats are in `docs/logs.md`.
//!
//! ```
//! use gridwitness_sim_core::{SimTime, Source};
//! use gridwitness_verifier::trace::{Checker, LogMapping, Options, Value};
//! use gridwitness_verifier::{Verdict, automaton::Automaton, diagram::Diagram};
//!
//! let diagram = Source::new("read.puml", "@startuml\nMeter ->> Utility : Reading\n@enduml");
//! let automaton = Automaton::compile(&Diagram::parse(&diagram)?)?;
//! let mapping = LogMapping::parse(&Source::new("read.toml", r#"
//!     instance = ["meter"]
//!     event = [
//!         { send = "Reading", component = "Meter", match = { message = "sent*" } },
//!         { receive = "Reading", component = "Utility", when = "message == 'stored'" },
//!     ]
//! "#))?;
//! let checks = vec![("read".to_owned(), automaton.into())];
//! let mut checker = Checker::new(&mapping, checks, &Options::default())?;
//! for message in ["sent 3 kWh", "stored"] {
//!     let record = [("message", Value::Text(message)), ("meter", Value::Integer(7))];
//!     checker.push(SimTime::ZERO, &record)?;
//! }
//! assert_eq!(checker.finish(SimTime::ZERO)[0].verdict, Verdict::Held);
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod checker;
mod clock;
mod columns;
mod coverage;
mod filter;
mod layout;
mod legend;
mod lines;
mod links;
mod mapped;
mod mapping;
mod marks;
mod merge;
mod options;
mod panel;
mod part;
mod ready;
mod record;
mod row;
mod rows;

pub use checker::{Checker, Outcome};
pub use layout::{Format, Layout};
pub use lines::ReadError;
pub use mapping::LogMapping;
pub use merge::LineCounts;
pub use options::Options;
pub use record::{Record, Value};

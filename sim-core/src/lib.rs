//! What every part of gridwitness shares: time, the event queue, keyed randomness, quantities with
//! units, tables and series, observation sites, and the one style in which
//! bad input is reported.
//!
//! Nothing here reads a wall clock or keeps global state, so runs can share a process and repeat
//! to the byte.
//!
//! ```
//! use gridwitness_sim_core::{Duration, EventQueue, SimTime};
//!
//! let window: Duration = "10s".parse()?;
//! let mut queue = EventQueue::new();
//! queue.push(SimTime::ZERO + window, "clear");
//! queue.push(SimTime::ZERO, "bid");
//! assert_eq!(queue.pop(), Some((SimTime::ZERO, "bid")));
//! # Ok::<(), gridwitness_sim_core::QuantityError>(())
//! ```

pub mod diagnostic;
pub mod distribution;
mod district;
mod host;
mod input;
pub mod observe;
pub mod quantity;
mod queue;
pub mod random;
pub mod series;
mod time;

#[doc(inline)]
pub use diagnostic::{Diagnostic, Invalid};
pub use district::{Partition, Workers};
pub use gridwitness_macros::observe;
pub use host::{HostId, HostRange, Hosts, PerHost};
pub use input::context::{FilePath, Inputs};
pub use input::files::InputFiles;
pub use input::source::Source;
pub use input::text::composed;
pub use input::{document, table, text};
pub use quantity::QuantityError;
pub use queue::{EventQueue, Lane, recycle, sort_keyed};
pub use time::{Duration, SimTime};

/// Why code that users plug in, such as a module or a controller, cannot go on.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

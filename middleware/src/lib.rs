//! The bridge between simulators: named endpoints and topics, and conservative time coordination.
//!
//! Each simulator joins as a [`Federate`], which sends and polls through a [`Port`]. Whatever it
//! sends crosses the [`Transport`]; there is no way around the network. The [`Coordinator`] lets
//! each party run only as far as nobody can still send it something earlier.
//!
//! Time advances in windows, which each federate's [`Promise`] can make longer. The federates of the
//! hub take turns in the order of time: at one instant, deliveries are made first, and then they
//! step in the order given. Those of districts run side by side. A federate that does not let time
//! advance is an error, not a hang.
//!
//! ```
//! use gridwitness_middleware::Directory;
//! use gridwitness_sim_core::Hosts;
//!
//! let mut hosts = Hosts::default();
//! let homes = hosts.add_group("suburb", 30);
//! hosts.add("auction");
//!
//! let mut directory = Directory::new(hosts);
//! directory.advertise("prices");
//! directory.subscribe("prices", homes)?;
//! assert!(directory.endpoint("auction").is_ok());
//! assert!(directory.endpoint("auktion").is_err());
//! # Ok::<(), gridwitness_middleware::UnknownName>(())
//! ```

mod coordinator;
mod directory;
mod federate;
mod message;
pub mod outside;
mod transport;

pub use coordinator::{CoordinationError, Coordinator, DistrictObserver, Observer};
pub use directory::{Directory, Topic, UnknownName};
pub use federate::{Federate, Halt, Promise, Window};
pub use message::Port;
pub use message::{Destination, Envelope, Message, Timed};
pub use transport::{Access, Transport};

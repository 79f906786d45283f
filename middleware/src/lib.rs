//! The bridge between simulators: named endpoints and topics, and conservative time coordination.
//!
//! Each simulator joins as a [`Federate`], which sends and polls through a [`Port`]. Whatever it
//! sends crosses the [`Transport`]; there is no way around the network. The [`Coordinator`] lets
//! each party run only as far as nobody can still send it something earlier.
//!
//! At one instant, deliveries are made first, then federates step in the order given, and then the
//! network runs its own events. A federate that does not let time advance is an error, not a hang.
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
mod message;
pub mod outside;

pub use coordinator::{CoordinationError, Coordinator, Federate, Post, Transport};
pub use directory::{Directory, Topic, UnknownName};
pub use message::Port;
pub use message::{Destination, Envelope, Message};

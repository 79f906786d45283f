//! The discrete-event packet network of gridwitness.
//!
//! Packets are stored and forwarded over full-duplex links that have a rate, a delay, jitter, loss
//! and a drop-tail queue. Faults delay, drop or duplicate chosen messages, or take links down.
//!
//! # Guarantees
//!
//! - Without jitter and loss, each packet's fate is the one ns-3 gives it over point-to-point
//!   links, to the nanosecond. Events of one nanosecond run in the order they were scheduled,
//!   after that nanosecond's sends.
//! - Each draw is a hash of the seed, the name of a link or fault, and the packet's identity.
//! - Packets are conserved: see [`Counts`].
//!
//! # Limits
//!
//! There is no fragmentation, retransmission or shared medium, and routes never change. Trees may
//! be of any size, but at most 4,096 nodes may lie on or between loops.
//!
//! ```
//! use gridwitness_net_sim::{Network, NetworkSettings, Packet};
//! use gridwitness_sim_core::{Hosts, SimTime, random::Key};
//!
//! let mut hosts = Hosts::default();
//! let homes = hosts.add_group("suburb", 30);
//! let auction = hosts.add("auction");
//! let mut network = Network::tree(&NetworkSettings::default(), &hosts, homes, Key::new(1))?;
//!
//! let identity = Key::default().named("suburb-0").named("Bid");
//! let bid = Packet { from: homes.first(), to: auction, bytes: 64, kind: 0, identity, payload: 7 };
//! network.send(SimTime::ZERO, bid);
//!
//! let now = network.next_delivery(SimTime::NEVER);
//! assert_eq!(network.take(now).map(|delivery| delivery.payload), Some(7));
//! assert!((0.008..0.059).contains(&now.as_secs_f64()));
//! # Ok::<(), gridwitness_sim_core::Invalid>(())
//! ```

mod agenda;
mod counts;
mod fault;
mod frame;
mod link;
mod multicast;
mod network;
mod packet;
mod routing;
mod settings;
mod topology;

pub use counts::{Counts, Drops, Latency};
pub use network::Network;
pub use packet::{Delivery, DropCause, Dropped, Packet};
pub use settings::{FaultKind, FaultSettings, LinkSettings, NetworkSettings};
pub use topology::{NodeId, ProfileId, Topology, TopologyError};

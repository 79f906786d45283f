//! What goes into the network, and what comes of it.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, SimTime};

use crate::NodeId;

/// The [`Packet::kind`] of an acknowledgement, which no message may have.
pub(crate) const ACKNOWLEDGEMENT: u8 = u8::MAX;

/// A message to carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet<P> {
    /// The sender.
    pub from: HostId,
    /// The recipient. A multicast ignores it.
    pub to: HostId,
    /// The size of the message, without the headers that each frame adds.
    pub bytes: u32,
    /// The message type: its position among the names that faults select from, below 255.
    pub kind: u8,
    /// The source of all this packet's draws. Make it of names, never of indices.
    pub identity: Key,
    /// What the recipient is handed.
    pub payload: P,
}

impl<P> Packet<P> {
    /// A message of the first kind.
    #[inline]
    pub fn new(from: HostId, to: HostId, bytes: u32, identity: Key, payload: P) -> Self {
        Self { from, to, bytes, kind: 0, identity, payload }
    }

    /// The same message, of another [`kind`](Self::kind).
    #[inline]
    #[must_use]
    pub fn with_kind(self, kind: u8) -> Self {
        Self { kind, ..self }
    }
}

/// A packet that reached a recipient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery<P> {
    /// When.
    pub at: SimTime,
    /// The sender.
    pub from: HostId,
    /// The recipient.
    pub to: HostId,
    /// What was sent.
    pub payload: P,
}

/// A packet that will never reach a recipient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped<P> {
    /// The delivery that did not happen, with the time of the drop.
    pub packet: Delivery<P>,
    /// Why not.
    pub cause: DropCause,
    /// Where: the node with the full queue, or else the one that it failed to reach.
    pub node: NodeId,
}

/// Why a packet was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DropCause {
    /// It found a link's queue full.
    QueueFull,
    /// A link lost it at random.
    Loss,
    /// It arrived over a link that was down.
    Outage,
    /// A `drop` fault chose it.
    Fault,
}

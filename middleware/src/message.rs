//! What federates say to each other.

use gridwitness_sim_core::HostId;
use gridwitness_sim_core::observe::Fields;

use crate::Topic;

/// An application's messages. Their [`Fields`] are reported where they are sent and polled.
pub trait Message: Fields + Copy + 'static {
    /// The names of the message types, which faults and mappings use.
    const KINDS: &'static [&'static str];

    /// This message's type, as a position in [`Self::KINDS`].
    fn kind(&self) -> u8;

    /// Its payload's size on the wire.
    fn bytes(&self) -> u32 {
        64
    }

    /// Its round and attempt, which tell it from others of its type between the same two hosts.
    ///
    /// Its jitter, loss and faults are drawn from these, so a retry needs a new attempt.
    fn serial(&self) -> (u32, u16);
}

/// Where a message is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// To one endpoint.
    Host(HostId),
    /// To every subscriber.
    Topic(Topic),
}

impl From<HostId> for Destination {
    fn from(host: HostId) -> Self {
        Self::Host(host)
    }
}

impl From<Topic> for Destination {
    fn from(topic: Topic) -> Self {
        Self::Topic(topic)
    }
}

/// A message with its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope<M, To = HostId> {
    /// The sender.
    pub from: HostId,
    /// The recipient.
    pub to: To,
    /// The content.
    pub message: M,
}

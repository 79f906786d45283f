//! What became of the packets.

use serde::{Deserialize, Serialize};

use crate::{DropCause, Latency};

/// The account of all packets: `sent == delivered + dropped + in_flight` at every moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Packets sent. Each recipient of a multicast counts, and so does each duplicate.
    pub sent: u64,
    /// Packets handed to their recipients.
    pub delivered: u64,
    /// Packets dropped for any cause.
    pub dropped: u64,
    /// Packets found in a queue, on a link, or held back by a fault.
    pub in_flight: u64,
    /// The dropped packets by cause.
    pub dropped_by: Drops,
}

/// How many packets were dropped for each [`DropCause`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Drops {
    /// By full queues.
    pub queue_full: u64,
    /// By links' random loss, in bursts or not.
    pub loss: u64,
    /// By links that were down.
    pub outage: u64,
    /// By `drop` faults.
    pub fault: u64,
}

impl Drops {
    pub(crate) fn add(&mut self, cause: DropCause, packets: u64) {
        *match cause {
            DropCause::QueueFull => &mut self.queue_full,
            DropCause::Loss => &mut self.loss,
            DropCause::Outage => &mut self.outage,
            DropCause::Fault => &mut self.fault,
        } += packets;
    }

    pub(crate) fn total(&self) -> u64 {
        self.queue_full + self.loss + self.outage + self.fault
    }
}

/// What the reliable transport has sent besides each message's first transmission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repairs {
    /// Messages sent again after a timeout.
    pub retransmissions: u64,
    /// Acknowledgements sent, one for each copy that arrived.
    pub acknowledgements: u64,
    /// Copies that arrived after another, and were not handed over.
    pub duplicates_suppressed: u64,
    /// Messages whose sender ran out of retries. They may have arrived all the same.
    pub given_up: u64,
}

/// The running totals behind [`Counts`].
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    pub(crate) sent: u64,
    pub(crate) drops: Drops,
    /// By kind of message.
    pub(crate) latencies: Box<[Latency; 256]>,
}

impl Tally {
    /// The packets that are already in flight count as sent, so that the account balances.
    pub(crate) fn new(in_flight: u64) -> Self {
        let latencies = Box::new(std::array::from_fn(|_| Latency::default()));
        Self { sent: in_flight, drops: Drops::default(), latencies }
    }

    pub(crate) fn counts(&self, in_flight: u64) -> Counts {
        Counts {
            sent: self.sent,
            delivered: self.latencies.iter().map(Latency::delivered).sum(),
            dropped: self.drops.total(),
            in_flight,
            dropped_by: self.drops,
        }
    }
}

//! What became of the packets, and how long they took.

use gridwitness_sim_core::Duration;
use serde::Serialize;

use crate::DropCause;

/// The account of all packets: `sent == delivered + dropped + in_flight` at every moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Drops {
    /// By full queues.
    pub queue_full: u64,
    /// By links' random loss.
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

/// The time from send to delivery, over the delivered packets of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    delivered: u64,
    total_nanos: u128,
    max: Duration,
}

impl Latency {
    #[inline]
    pub(crate) fn record(&mut self, latency: Duration) {
        self.delivered += 1;
        self.total_nanos += u128::from(latency.as_nanos());
        self.max = self.max.max(latency);
    }

    /// How many packets were delivered.
    pub fn delivered(&self) -> u64 {
        self.delivered
    }

    /// The mean, rounded down to a nanosecond; zero if none was delivered.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.total_nanos / u128::from(self.delivered.max(1))) as u64)
    }

    /// The longest; zero if none was delivered.
    pub fn max(&self) -> Duration {
        self.max
    }
}

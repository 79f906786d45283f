//! What became of the packets, and the opt-in counters of each link.

use gridwitness_sim_core::{Duration, SimTime};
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
pub(crate) struct Counters {
    pub(crate) sent: u64,
    pub(crate) drops: Drops,
    /// By kind of message.
    pub(crate) latencies: Box<[Latency; 256]>,
}

impl Counters {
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

/// What one direction of a link did with the frames that it was offered. Background traffic is not
/// among them, and a multicast frame is one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The frames that it took, whether or not they then arrived.
    pub frames: u64,
    /// Their size, with headers.
    pub bytes: u64,
    /// How long it takes to transmit them.
    pub busy: Duration,
    /// The longest that one of them waited in the queue.
    pub max_wait: Duration,
    /// The frames that it refused.
    pub queue_full: u64,
    /// The frames that it took and lost at random.
    pub loss: u64,
    /// The frames that it took and lost to an outage.
    pub outage: u64,
    waited_nanos: u128,
    /// When the last of them ends.
    free_at: SimTime,
}

impl Usage {
    /// How long a frame waited in the queue on average; zero if there was none.
    pub fn mean_wait(&self) -> Duration {
        Duration::from_nanos((self.waited_nanos / u128::from(self.frames.max(1))) as u64)
    }

    /// Counts a frame for a transmitter that serves this direction alone.
    pub(crate) fn take_in_turn(&mut self, now: SimTime, bytes: u64, transmission: Duration) {
        let wait = self.free_at - now;
        self.free_at = now + wait + transmission;
        self.take(bytes, wait, transmission);
    }

    pub(crate) fn take(&mut self, bytes: u64, wait: Duration, transmission: Duration) {
        self.frames += 1;
        self.bytes += bytes;
        self.busy = self.busy + transmission;
        self.waited_nanos += u128::from(wait.as_nanos());
        self.max_wait = self.max_wait.max(wait);
    }

    pub(crate) fn lose(&mut self, cause: DropCause) {
        match cause {
            DropCause::QueueFull => self.queue_full += 1,
            DropCause::Loss => self.loss += 1,
            DropCause::Outage => self.outage += 1,
            // These act at the recipient, beyond any link.
            DropCause::Fault => {}
        }
    }

    pub(crate) fn restart(&mut self) {
        *self = Self { free_at: self.free_at, ..Self::default() };
    }
}

/// One direction of a link, by name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkReport {
    /// The link's name.
    pub link: String,
    /// The node that transmits.
    pub from: String,
    /// The node that receives.
    pub to: String,
    /// The cell whose channel it shares, if any.
    pub cell: Option<String>,
    /// Its counters.
    pub usage: Usage,
    /// The busy time over the time that was counted. Above 1, the queue was growing.
    pub load: f64,
}

//! What became of the packets, and the opt-in counters of each link.

use gridwitness_sim_core::Duration;
use serde::{Deserialize, Serialize};

use crate::{DropCause, Lap, Latency};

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
#[derive(Clone, Debug, Default)]
pub(crate) struct Counters {
    pub(crate) sent: u64,
    pub(crate) drops: Drops,
    /// By kind of message, up to the last that has been delivered.
    latencies: Vec<Latency>,
}

impl Counters {
    /// Where deliveries of one `kind` are counted.
    pub(crate) fn of(&mut self, kind: u8) -> &mut Latency {
        if self.latencies.len() <= usize::from(kind) {
            self.latencies.resize(usize::from(kind) + 1, Latency::default());
        }
        &mut self.latencies[usize::from(kind)]
    }

    pub(crate) fn latency(&self, kind: u8) -> Option<&Latency> {
        self.latencies.get(usize::from(kind))
    }

    pub(crate) fn end_lap(&mut self, kind: u8) -> Lap {
        self.latencies.get_mut(usize::from(kind)).map(Latency::end_lap).unwrap_or_default()
    }

    pub(crate) fn total<'a>(parts: impl IntoIterator<Item = &'a Self>, in_flight: u64) -> Counts {
        let mut counts = Counts { in_flight, ..Counts::default() };
        for Self { sent, drops, latencies } in parts {
            counts.sent += sent;
            counts.delivered += latencies.iter().map(Latency::delivered).sum::<u64>();
            counts.dropped += drops.total();
            counts.dropped_by.add(DropCause::QueueFull, drops.queue_full);
            counts.dropped_by.add(DropCause::Loss, drops.loss);
            counts.dropped_by.add(DropCause::Outage, drops.outage);
            counts.dropped_by.add(DropCause::Fault, drops.fault);
        }
        counts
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
}

impl Usage {
    /// How long a frame waited in the queue on average; zero if there was none.
    pub fn mean_wait(&self) -> Duration {
        Duration::from_nanos((self.waited_nanos / u128::from(self.frames.max(1))) as u64)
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

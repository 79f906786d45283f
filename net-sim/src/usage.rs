//! The opt-in counters of each link.

use gridwitness_sim_core::{Duration, SimTime};

use crate::DropCause;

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

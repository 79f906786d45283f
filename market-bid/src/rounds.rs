//! The market's calendar.

use gridwitness_sim_core::{Duration, SimTime};

/// Round `n` starts at `n` periods.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rounds {
    pub(crate) period: Duration,
}

impl Rounds {
    #[inline]
    pub(crate) fn at(self, now: SimTime) -> u32 {
        now.in_steps_of(self.period).0 as u32
    }

    #[inline]
    pub(crate) fn start_of(self, round: u32) -> SimTime {
        SimTime::ZERO + self.period * round.into()
    }

    #[inline]
    pub(crate) fn next_start(self, now: SimTime) -> SimTime {
        self.start_of(self.at(now) + 1)
    }
}

//! The market's calendar.

use gridwitness_sim_core::{Duration, SimTime};

use crate::MarketSettings;

/// When rounds start and clear. Round `n` starts at `n` periods.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    period: Duration,
    bid_window: Duration,
}

impl Rounds {
    /// The calendar of `market`.
    pub fn of(market: &MarketSettings) -> Self {
        Self { period: market.period, bid_window: market.bid_window }
    }

    /// The round that is under way at `now`.
    #[inline]
    pub fn at(self, now: SimTime) -> u32 {
        now.in_steps_of(self.period).0 as u32
    }

    /// When `round` starts.
    #[inline]
    pub fn start_of(self, round: u32) -> SimTime {
        SimTime::ZERO + self.period * round.into()
    }

    /// When `round` clears.
    #[inline]
    pub fn close_of(self, round: u32) -> SimTime {
        self.start_of(round) + self.bid_window
    }

    /// When an award that is acted on in `round` lapses: halfway between the next clearing and the
    /// end of that round. A reply that is merely slow thus finds the last award still in force.
    #[inline]
    pub fn lapse_of(self, round: u32) -> SimTime {
        let rest = self.period.as_nanos() - self.bid_window.as_nanos();
        self.close_of(round + 1) + Duration::from_nanos(rest / 2)
    }

    #[inline]
    pub(crate) fn period(self) -> Duration {
        self.period
    }

    #[inline]
    pub(crate) fn next_start(self, now: SimTime) -> SimTime {
        self.start_of(self.at(now) + 1)
    }
}

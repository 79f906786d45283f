//! The days of a run, for whatever happens by the clock.

use gridwitness_sim_core::{Duration, SimTime};
use jiff::civil::{DateTime, date};

pub(crate) const HOUR: f64 = 3600.0;
pub(crate) const DAY: f64 = 24.0 * HOUR;

/// Days are numbered from a fixed date, so that a day's draws do not depend on when a run starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calendar {
    pub(crate) first_day: i64,
    /// The seconds from that day's midnight to the start.
    into_day: f64,
}

impl Calendar {
    pub(super) fn new(start: DateTime) -> Self {
        Self {
            first_day: start.date().duration_since(date(2000, 1, 1)).as_hours() / 24,
            into_day: start.duration_since(start.start_of_day()).as_secs_f64(),
        }
    }

    /// The seconds from the start until `seconds` after the midnight that begins `day`.
    pub(crate) fn offset(self, day: i64, seconds: f64) -> f64 {
        (day - self.first_day) as f64 * DAY + seconds - self.into_day
    }

    /// The seconds since the clock last read `time`, at `now`.
    pub(crate) fn since(self, time: f64, now: SimTime) -> f64 {
        // An instant that was worked out from a time must not fall just short of it.
        const ROUNDING: f64 = 1e-6;
        (self.into_day + now.as_secs_f64() - time + ROUNDING).rem_euclid(DAY) - ROUNDING
    }
}

/// The instant `offset` seconds from the start, or else the start itself.
pub(crate) fn instant(offset: f64) -> SimTime {
    SimTime::ZERO + Duration::from_secs_f64(offset)
}

/// The instant `seconds` after `now`, but never `now` itself.
pub(crate) fn after(now: SimTime, seconds: f64) -> SimTime {
    let nanos = Duration::from_secs_f64(seconds).as_nanos().max(1);
    SimTime::from_nanos(now.as_nanos().saturating_add(nanos))
}

//! Seeded draws of hot water, which differ from home to home and from day to day.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::quantity::{GALLON, Volume};
use gridwitness_sim_core::random::Key;

use crate::homes::calendar::{Calendar, DAY, HOUR, after, instant};

const PER_DAY: i64 = 10;
/// The percent of a day's draws in each hour.
const BY_HOUR: [f64; 24] = [
    1.0, 0.5, 0.5, 0.5, 0.5, 2.0, 5.5, 8.0, 7.5, 6.5, 5.5, 5.0, 4.5, 4.0, 3.5, 3.5, 4.0, 5.5, 6.5,
    7.0, 6.0, 5.5, 4.0, 3.0,
];
/// A shower, a load of washing and a tap: the chance of it or of one before it, its size against
/// that of the average draw, and its gallons a minute.
const KINDS: [(f64, f64, f64); 3] = [(0.2, 3.2, 1.8), (0.4, 1.2, 1.3), (1.0, 0.2, 0.8)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Draws {
    key: Key,
    /// That of the average draw, in m³.
    volume: f64,
    /// The present or the next one, counted over all days.
    number: i64,
    flow: f64,
    pub(super) next_change: SimTime,
}

impl Draws {
    pub(super) fn new(key: Key, daily_use: Volume) -> Self {
        let volume = daily_use.0 / PER_DAY as f64;
        Self { key, volume, number: 0, flow: 0.0, next_change: SimTime::NEVER }
    }

    /// Finds the first draw of the run.
    pub(super) fn begin(&mut self, calendar: Calendar) {
        self.number = (calendar.first_day - 1) * PER_DAY;
        while self.start(calendar) < 0.0 {
            self.number += 1;
        }
        if self.volume > 0.0 {
            self.next_change = instant(self.start(calendar));
        }
    }

    /// That of the seeded draws, in cubic metres a second.
    pub(super) fn mean_flow(&self) -> f64 {
        self.volume * PER_DAY as f64 / DAY
    }

    /// Puts `flow` in the place of the seeded draws.
    pub(super) fn hold(&mut self, flow: f64) {
        (self.flow, self.next_change) = (flow, SimTime::NEVER);
    }

    /// The cubic metres a second from `now` on. A draw that is due waits for the one before.
    pub(super) fn flow_at(&mut self, now: SimTime, calendar: Calendar) -> f64 {
        while self.next_change <= now {
            if self.flow > 0.0 {
                (self.flow, self.number) = (0.0, self.number + 1);
                self.next_change = instant(self.start(calendar)).max(self.next_change);
            } else {
                let chance = self.key.with(self.number as u64).with(0).unit();
                let (_, size, gallons) = KINDS[KINDS.partition_point(|kind| kind.0 <= chance)];
                self.flow = gallons * GALLON / 60.0;
                self.next_change = after(self.next_change, size * self.volume / self.flow);
            }
        }
        self.flow
    }

    /// The seconds from the run's start to that of the draw. Each falls in its own tenth of the
    /// day's use, and a home is up to an hour early or late with them all.
    fn start(&self, calendar: Calendar) -> f64 {
        let (day, place) = (self.number.div_euclid(PER_DAY), self.number.rem_euclid(PER_DAY));
        let share = (place as f64 + self.key.with(self.number as u64).unit()) / PER_DAY as f64;
        let (mut left, mut hours) = (100.0 * share, 2.0 * self.key.unit() - 1.0);
        for percent in BY_HOUR {
            hours += (left / percent).clamp(0.0, 1.0);
            left -= percent;
        }
        calendar.offset(day, (hours * HOUR).round())
    }
}

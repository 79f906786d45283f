//! A Poisson process that can be read from any time on, without drawing what came before.
//!
//! Time is cut into slots, and each slot's points are hashes of its number. Starting afresh in each
//! slot changes nothing, because the gaps of a Poisson process have no memory.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::random::Key;

/// The mean number of points in a slot.
const POINTS_PER_SLOT: f64 = 4.0;

/// An exponential draw with a mean of 1.
pub(crate) fn exponential(draw: Key) -> f64 {
    -libm::log(1.0 - draw.unit())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Poisson {
    draws: Key,
    mean_gap_nanos: f64,
    slot_nanos: u64,
}

/// A point of a [`Poisson`] process, or the start of a slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    slot: u64,
    offset_nanos: f64,
    draw: Key,
}

impl Poisson {
    pub(crate) fn new(draws: Key, mean_gap_nanos: f64) -> Self {
        let slot_nanos = ((POINTS_PER_SLOT * mean_gap_nanos) as u64).max(1);
        Self { draws, mean_gap_nanos, slot_nanos }
    }

    pub(crate) fn time(&self, point: Point) -> SimTime {
        let start = point.slot.saturating_mul(self.slot_nanos);
        SimTime::from_nanos(start.saturating_add(point.offset_nanos as u64))
    }

    /// The first point at or after `at`.
    pub(crate) fn first_from(&self, at: SimTime) -> Point {
        let mut point = self.after(self.start(at.as_nanos() / self.slot_nanos));
        while self.time(point) < at {
            point = self.after(point);
        }
        point
    }

    /// The next point. Its time is [`SimTime::NEVER`] if time runs out first.
    pub(crate) fn after(&self, mut point: Point) -> Point {
        loop {
            if let Some(next) = self.next_in_slot(point) {
                return next;
            }
            point = self.start(point.slot.saturating_add(1));
            if self.time(point) == SimTime::NEVER {
                return point;
            }
        }
    }

    /// A draw that belongs to the last point up to `at`. The process reaches back before time zero.
    pub(crate) fn latest(&self, at: SimTime) -> Key {
        let (mut slot, mut limit) =
            (at.as_nanos() / self.slot_nanos, at.as_nanos() % self.slot_nanos);
        loop {
            let first = self.next_in_slot(self.start(slot));
            let points = std::iter::successors(first, |&point| self.next_in_slot(point));
            if let Some(last) = points.take_while(|p| p.offset_nanos as u64 <= limit).last() {
                return last.draw.with(1);
            }
            (slot, limit) = (slot.wrapping_sub(1), u64::MAX);
        }
    }

    fn start(&self, slot: u64) -> Point {
        Point { slot, offset_nanos: 0.0, draw: self.draws.with(slot) }
    }

    fn next_in_slot(&self, point: Point) -> Option<Point> {
        let draw = point.draw.with(0);
        let offset_nanos = point.offset_nanos + self.mean_gap_nanos * exponential(draw);
        (offset_nanos < self.slot_nanos as f64).then_some(Point { offset_nanos, draw, ..point })
    }
}

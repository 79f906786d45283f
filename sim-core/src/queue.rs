//! The priority queue of every engine.

#[cfg(test)]
mod tests;
mod wheel;

use std::collections::VecDeque;

use crate::SimTime;
use wheel::Wheel;

/// The most sorted events that a push will insert itself among.
const INSERTION_LIMIT: usize = 32;

/// Events in order of time; those of one instant in the order they were pushed.
///
/// The cost of an event is bounded however many wait, and is least for those pushed in time order.
/// Memory follows the most events that ever waited at once.
#[derive(Clone, Debug)]
pub struct EventQueue<T> {
    /// Events that came in time order. Its last is strictly later than all the rest, so it empties
    /// last, and on a tie its event is the one that was pushed first.
    in_order: VecDeque<(SimTime, T)>,
    /// The earliest of the rest, all strictly before those in the wheel.
    sorted: VecDeque<(SimTime, T)>,
    wheel: Wheel<T>,
    next_time: SimTime,
    last_popped: SimTime,
    len: usize,
}

impl<T: Copy> EventQueue<T> {
    /// An empty queue.
    pub fn new() -> Self {
        Self {
            in_order: VecDeque::new(),
            sorted: VecDeque::new(),
            wheel: Wheel::new(),
            next_time: SimTime::NEVER,
            last_popped: SimTime::ZERO,
            len: 0,
        }
    }

    /// Schedules `event`.
    ///
    /// # Panics
    ///
    /// If `at` is earlier than the last event popped.
    #[inline]
    pub fn push(&mut self, at: SimTime, event: T) {
        assert!(at >= self.last_popped, "an event was scheduled in the past");
        self.len += 1;
        self.next_time = self.next_time.min(at);
        if self.in_order.back().is_none_or(|&(last, _)| last <= at) {
            self.in_order.push_back((at, event));
        } else if self.sorted.back().is_none_or(|&(last, _)| last < at) {
            self.wheel.push(at, event);
        } else {
            self.push_among_sorted(at, event);
        }
    }

    fn push_among_sorted(&mut self, at: SimTime, event: T) {
        let position = self.sorted.partition_point(|&(other, _)| other <= at);
        if position == self.sorted.len() || self.sorted.len() < INSERTION_LIMIT {
            return self.sorted.insert(position, (at, event));
        }
        for (at, event) in self.sorted.drain(..).chain([(at, event)]) {
            self.wheel.push(at, event);
        }
    }

    /// The time of the next event, or [`SimTime::NEVER`].
    #[inline]
    pub fn next_time(&self) -> SimTime {
        self.next_time
    }

    /// Takes the next event.
    #[inline]
    pub fn pop(&mut self) -> Option<(SimTime, T)> {
        let (at, event) = if self.in_order.front()?.0 == self.next_time {
            self.in_order.pop_front()?
        } else {
            if self.sorted.is_empty() {
                self.wheel.open(&mut self.sorted);
            }
            self.sorted.pop_front()?
        };
        let first = |events: &VecDeque<(SimTime, T)>| events.front().map(|&(at, _)| at);
        let rest = first(&self.sorted).or_else(|| self.wheel.next_time());
        self.next_time =
            first(&self.in_order).unwrap_or(SimTime::NEVER).min(rest.unwrap_or(SimTime::NEVER));
        self.last_popped = at;
        self.len -= 1;
        Some((at, event))
    }

    /// Takes the next event if it is due by `now`.
    #[inline]
    pub fn pop_due(&mut self, now: SimTime) -> Option<T> {
        if self.next_time <= now { self.pop().map(|(_, event)| event) } else { None }
    }

    /// The waiting events, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.in_order.iter().chain(&self.sorted).chain(self.wheel.iter()).map(|(_, event)| event)
    }

    /// How many events wait.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether none waits.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T: Copy> Default for EventQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

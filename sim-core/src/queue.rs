//! The priority queue of every engine.

mod lane;
mod sort;
#[cfg(test)]
mod tests;
mod wheel;

use crate::{Duration, SimTime};
pub use lane::Lane;
pub use sort::sort_keyed;
use wheel::Wheel;

/// The most sorted events that a push will move aside.
const INSERTION_LIMIT: usize = 32;

/// Events in order of time; those of one instant in the order they were pushed.
///
/// The cost of an event is bounded however many wait, and is least for those pushed in time order.
/// Memory follows the most events that ever waited at once.
#[derive(Clone, Debug)]
pub struct EventQueue<T> {
    /// Events that came in time order. Its last is strictly later than all the rest, so it empties
    /// last, and on a tie its event is the one that was pushed first.
    in_order: Lane<(SimTime, T)>,
    /// The latest time that was ever pushed.
    latest: SimTime,
    /// The rest: those before `wheel_from`, and those at or after it.
    sorted: Lane<(SimTime, T)>,
    wheel: Wheel<T>,
    wheel_from: SimTime,
    next_of_rest: SimTime,
    next_time: SimTime,
    last_popped: SimTime,
    len: usize,
}

impl<T: Copy> EventQueue<T> {
    /// An empty queue.
    pub fn new() -> Self {
        Self {
            in_order: Lane::default(),
            latest: SimTime::ZERO,
            sorted: Lane::default(),
            wheel: Wheel::new(),
            // Most queues stay short, and never pay for the wheel's memory.
            wheel_from: SimTime::NEVER,
            next_of_rest: SimTime::NEVER,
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
    #[inline(always)]
    pub fn push(&mut self, at: SimTime, event: T) {
        assert!(at >= self.last_popped, "an event was scheduled in the past");
        self.len += 1;
        self.next_time = self.next_time.min(at);
        if at >= self.latest {
            self.latest = at;
            return self.in_order.push((at, event));
        }
        self.next_of_rest = self.next_of_rest.min(at);
        if at >= self.wheel_from {
            self.wheel.push(at, event);
        } else {
            self.push_among_sorted(at, event);
        }
    }

    #[inline(never)]
    fn push_among_sorted(&mut self, at: SimTime, event: T) {
        let position = self.sorted.partition_point(|&(other, _)| other <= at);
        self.sorted.push((at, event));
        if self.sorted.len() - position <= INSERTION_LIMIT {
            return self.sorted[position..].rotate_right(1);
        }
        // They go back to a lower level than they came from, so none does this often.
        self.wheel_from = SimTime::ZERO;
        while let Some((at, event)) = self.sorted.pop() {
            self.wheel.push(at, event);
        }
    }

    /// The time of the next event, or [`SimTime::NEVER`].
    #[inline]
    pub fn next_time(&self) -> SimTime {
        self.next_time
    }

    /// Takes the next event.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(SimTime, T)> {
        let next_in_order = self.in_order.peek()?.0;
        let (at, event) = if next_in_order <= self.next_of_rest {
            let first = self.in_order.pop()?;
            let next = self.in_order.peek().map_or(SimTime::NEVER, |next| next.0);
            self.next_time = next.min(self.next_of_rest);
            first
        } else {
            if self.sorted.peek().is_none() {
                self.sort_more();
            }
            let first = self.sorted.pop()?;
            self.next_of_rest = match self.sorted.peek() {
                Some(&(next, _)) => next,
                None => self.wheel.next_time(),
            };
            self.next_time = next_in_order.min(self.next_of_rest);
            first
        };
        self.last_popped = at;
        self.len -= 1;
        Some((at, event))
    }

    #[inline(never)]
    fn sort_more(&mut self) {
        self.wheel.open(self.sorted.restart());
        if let Some(&(last, _)) = self.sorted.last() {
            self.wheel_from = last + Duration::from_nanos(1);
        }
    }

    /// Takes the next event if it is due by `now`.
    #[inline]
    pub fn pop_due(&mut self, now: SimTime) -> Option<T> {
        if self.next_time <= now { self.pop().map(|(_, event)| event) } else { None }
    }

    /// The waiting events, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.in_order
            .iter()
            .chain(self.sorted.iter())
            .chain(self.wheel.iter())
            .map(|(_, event)| event)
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

/// Empties a buffer, and frees it unless it is small, as [`Lane::release`] does.
#[inline]
pub fn recycle<T>(buffer: &mut Vec<T>) {
    const KEPT: usize = 16;
    buffer.clear();
    if buffer.capacity() > KEPT {
        *buffer = Vec::new();
    }
}

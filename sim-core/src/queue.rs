//! The priority queue of every engine.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::SimTime;

/// Events in order of time; those of one instant in the order they were pushed.
#[derive(Clone, Debug)]
pub struct EventQueue<T> {
    events: BTreeMap<Reverse<(SimTime, u64)>, T>,
    pushed: u64,
}

impl<T: Copy> EventQueue<T> {
    /// An empty queue.
    pub fn new() -> Self {
        Self { events: BTreeMap::new(), pushed: 0 }
    }

    /// Schedules `event`, no earlier than the last one popped.
    pub fn push(&mut self, at: SimTime, event: T) {
        self.events.insert(Reverse((at, self.pushed)), event);
        self.pushed += 1;
    }

    /// The time of the next event, or [`SimTime::NEVER`].
    pub fn next_time(&self) -> SimTime {
        self.events.last_key_value().map_or(SimTime::NEVER, |(key, _)| key.0.0)
    }

    /// Takes the next event.
    pub fn pop(&mut self) -> Option<(SimTime, T)> {
        self.events.pop_last().map(|(key, event)| (key.0.0, event))
    }

    /// Takes the next event if it is due by `now`.
    pub fn pop_due(&mut self, now: SimTime) -> Option<T> {
        if self.next_time() <= now { self.pop().map(|(_, event)| event) } else { None }
    }

    /// The waiting events, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.events.values()
    }

    /// How many events wait.
    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Whether none waits.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }
}

impl<T: Copy> Default for EventQueue<T> {
    fn default() -> Self {
        Self::new()
    }
}

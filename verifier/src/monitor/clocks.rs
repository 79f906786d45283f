//! For each instance, when the clock of each time limit started.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gridwitness_sim_core::SimTime;

/// The last instant at which a clock may stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Alarm {
    pub(super) last: SimTime,
    pub(super) slot: usize,
    pub(super) clock: usize,
    /// It is void unless the clock has been running since then.
    pub(super) started: SimTime,
}

#[derive(Debug)]
pub(super) struct ClockValues {
    started: Vec<Option<SimTime>>,
    per_slot: usize,
    alarms: BinaryHeap<Reverse<Alarm>>,
}

impl ClockValues {
    pub(super) fn new(limits: usize) -> Self {
        Self { started: Vec::new(), per_slot: limits, alarms: BinaryHeap::new() }
    }

    /// When each clock of `slot` started, if it is running.
    pub(super) fn of(&mut self, slot: usize) -> &mut [Option<SimTime>] {
        let end = (slot + 1) * self.per_slot;
        if self.started.len() < end {
            self.started.resize(end, None);
        }
        &mut self.started[end - self.per_slot..end]
    }

    pub(super) fn set(&mut self, alarm: Alarm) {
        // Keeps memory in proportion to the instances, however long a limit is.
        const SLACK: usize = 64;
        if self.alarms.len() > 2 * self.started.len() + SLACK {
            let mut running = std::mem::take(&mut self.alarms).into_sorted_vec();
            running.dedup();
            running.retain(|Reverse(it)| self.of(it.slot)[it.clock] == Some(it.started));
            self.alarms = running.into();
        }
        self.alarms.push(Reverse(alarm));
    }

    pub(super) fn earliest(&self) -> SimTime {
        self.alarms.peek().map_or(SimTime::NEVER, |Reverse(alarm)| alarm.last)
    }

    /// Takes the earliest alarm, and gives it unless it is void.
    pub(super) fn pop(&mut self) -> Option<Alarm> {
        let Reverse(alarm) = self.alarms.pop()?;
        (self.of(alarm.slot)[alarm.clock] == Some(alarm.started)).then_some(alarm)
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.started.capacity() + self.alarms.capacity()
    }
}

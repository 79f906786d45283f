//! One timer for each instance. All run for the same span, so they fall due in the order set.

use std::collections::VecDeque;

use gridwitness_sim_core::SimTime;

use super::instances::Instances;

#[derive(Clone, Copy, Debug)]
struct Timer {
    due: SimTime,
    slot: u32,
    /// The slot's generation when the timer was set. It is cancelled if that has changed.
    generation: u32,
}

impl Timer {
    #[inline]
    fn is_running<const N: usize>(&self, instances: &Instances<N>) -> bool {
        instances[self.slot as usize].generation == self.generation
    }
}

#[derive(Debug, Default)]
pub(super) struct Timers {
    queue: VecDeque<Timer>,
    /// No timer falls due before this. It is all that most events read.
    quiet_until: SimTime,
}

impl Timers {
    /// Sets the timer of the instance in `slot`, which has none, to no earlier than any other.
    #[inline]
    pub(super) fn set<const N: usize>(
        &mut self,
        slot: usize,
        due: SimTime,
        instances: &Instances<N>,
    ) {
        const SLACK: usize = 64;
        if self.queue.len() > 2 * instances.occupied() + SLACK {
            self.drop_cancelled(instances);
        }
        self.quiet_until = self.quiet_until.min(due);
        self.queue.push_back(Timer {
            due,
            slot: slot as u32,
            generation: instances[slot].generation,
        });
    }

    /// Keeps memory in proportion to the instances, however long `within` is.
    #[cold]
    fn drop_cancelled<const N: usize>(&mut self, instances: &Instances<N>) {
        match instances.occupied() {
            // The one instance is the one whose timer is being set, as at the start of a round.
            1 => self.queue.clear(),
            _ => self.queue.retain(|timer| timer.is_running(instances)),
        }
    }

    /// Has [`Self::any_before`] also answer for something else that falls due at `due`.
    pub(super) fn wake_after(&mut self, due: SimTime) {
        self.quiet_until = self.quiet_until.min(due);
    }

    /// Whether [`Self::pop_before`] may have anything to do.
    #[inline]
    pub(super) fn any_before(&self, now: SimTime) -> bool {
        self.quiet_until < now
    }

    /// The slot and time of the next running timer that fell due before `now`.
    pub(super) fn pop_before<const N: usize>(
        &mut self,
        now: SimTime,
        instances: &Instances<N>,
    ) -> Option<(usize, SimTime)> {
        let timer = std::iter::from_fn(|| self.queue.pop_front_if(|timer| timer.due < now))
            .find(|timer| timer.is_running(instances));
        self.quiet_until = self.queue.front().map_or(SimTime::NEVER, |timer| timer.due);
        timer.map(|timer| (timer.slot as usize, timer.due))
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.queue.capacity()
    }
}

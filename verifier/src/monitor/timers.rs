//! One timer for each instance. All run for the same span, so they fall due in the order set.

use std::collections::VecDeque;

use gridwitness_sim_core::SimTime;

use super::instances::Instances;

#[derive(Debug, Default)]
pub(super) struct Timers {
    /// The slot of each timer. Their ids count up, wrapping around, to `next_id`.
    slots: VecDeque<u32>,
    next_id: u32,
    /// When they fall due, and how many at each time: a round's instances open together.
    dues: VecDeque<(SimTime, u32)>,
    /// No timer falls due before this. It is all that most events read.
    earliest_due: SimTime,
}

impl Timers {
    /// Sets the timer of the instance in `slot`, which has none, to no earlier than any other.
    #[inline(always)]
    pub(super) fn set<const N: usize>(
        &mut self,
        slot: usize,
        due: SimTime,
        instances: &mut Instances<N>,
    ) {
        const SLACK: usize = 64;
        if instances.occupied() == 1 {
            // There is no other instance, as at the start of a round.
            self.slots.clear();
            self.dues.clear();
        } else if self.slots.len() > 2 * instances.occupied() + SLACK {
            self.drop_void(instances);
        }
        self.push(slot, due, instances);
    }

    #[inline(always)]
    fn push<const N: usize>(&mut self, slot: usize, due: SimTime, instances: &mut Instances<N>) {
        instances.info[slot].timer_id = self.next_id;
        self.next_id = self.next_id.wrapping_add(1);
        self.slots.push_back(slot as u32);
        match self.dues.back_mut() {
            Some((last, count)) if *last == due => *count += 1,
            _ => {
                self.dues.push_back((due, 1));
                self.wake_after(due);
            }
        }
    }

    /// Takes the first timer, and gives its slot and time unless it is void.
    fn pop<const N: usize>(&mut self, instances: &Instances<N>) -> Option<(usize, SimTime)> {
        let timer_id = self.next_id.wrapping_sub(self.slots.len() as u32);
        let (slot, (due, count)) = (self.slots.pop_front()? as usize, self.dues.front_mut()?);
        let due = *due;
        *count -= 1;
        self.dues.pop_front_if(|(_, count)| *count == 0);
        let is_running = instances.info[slot].timer_id == timer_id && !instances[slot].is_vacant();
        is_running.then_some((slot, due))
    }

    /// Keeps memory in proportion to the instances, however long `within` is.
    #[cold]
    fn drop_void<const N: usize>(&mut self, instances: &mut Instances<N>) {
        for _ in 0..self.slots.len() {
            if let Some((slot, due)) = self.pop(instances) {
                self.push(slot, due, instances);
            }
        }
    }

    fn earliest(&self) -> SimTime {
        self.dues.front().map_or(SimTime::NEVER, |&(due, _)| due)
    }

    /// Has [`Self::any_before`] also answer for something else that falls due at `due`.
    #[inline]
    pub(super) fn wake_after(&mut self, due: SimTime) {
        self.earliest_due = self.earliest_due.min(due);
    }

    /// Whether [`Self::pop_before`] may have anything to do.
    #[inline]
    pub(super) fn any_before(&self, now: SimTime) -> bool {
        self.earliest_due < now
    }

    /// The slot and time of the next running timer that fell due before `now`.
    pub(super) fn pop_before<const N: usize>(
        &mut self,
        now: SimTime,
        instances: &Instances<N>,
    ) -> Option<(usize, SimTime)> {
        let mut timer = None;
        while timer.is_none() && self.earliest() < now {
            timer = self.pop(instances);
        }
        self.earliest_due = self.earliest();
        timer
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.slots.capacity() + self.dues.capacity()
    }
}

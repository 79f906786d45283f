//! The steps that the table has, which are nearly all. Whatever declines an event here has not
//! judged it, and leaves it to the rest of the monitors.

use std::hint::cold_path;

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;

use super::instances::Instance;
use super::table::Outcome;
use super::{Input, Monitors, Names};
use crate::automaton::EventId;

impl<const N: usize, M: Names> Monitors<N, M> {
    /// Does as [`Self::feed`] would for a listener that wants no events, or else declines.
    #[inline(always)]
    pub(crate) fn try_feed(&mut self, Input { at, event, key, thread, .. }: Input<N>) -> bool {
        if self.timers.any_before(at) {
            return false;
        }
        let is_taken = match self.instances.find_first(key) {
            Some(slot) => self.try_step(slot, at, event, thread),
            None => {
                cold_path();
                self.try_elsewhere(key, at, event, thread)
            }
        };
        if is_taken {
            self.events += 1;
        }
        is_taken
    }

    #[inline(never)]
    fn try_elsewhere(
        &mut self,
        key: [Word; N],
        at: SimTime,
        event: EventId,
        thread: Option<u32>,
    ) -> bool {
        !key.contains(&Word::ABSENT) && {
            let slot = self.find_or_open(key, at);
            self.try_step(slot, at, event, thread)
        }
    }

    #[inline(always)]
    pub(super) fn try_step(
        &mut self,
        slot: usize,
        at: SimTime,
        event: EventId,
        thread: Option<u32>,
    ) -> bool {
        let instance = &mut self.instances[slot];
        let next = self.table.step(instance.row, event, instance.is_before(at));
        let mut binds = || {
            thread.is_none_or(|real| {
                self.bindings.bind(slot, &mut instance.threads, next.thread, real) == real
            })
        };
        if next.outcome == Outcome::GoesOn && binds() {
            instance.move_to(next.to, at);
            return true;
        }
        cold_path();
        let finishes = next.outcome == Outcome::Finishes && binds();
        if finishes {
            self.hold(slot);
        }
        finishes
    }

    /// Whether [`Self::try_feed`] may be used.
    pub(crate) fn has_fast_path(&self) -> bool {
        self.is_plain() && !self.is_cut_off
    }

    /// Whether the table can hold its steps.
    pub(super) fn is_plain(&self) -> bool {
        self.automaton.guards().is_empty() && self.automaton.limits().is_empty()
    }

    /// Whether the instances are too many for the nearer caches, so that [`Self::fetch`] can help.
    pub(crate) fn is_large(&self) -> bool {
        const CACHE: usize = 1 << 20;
        self.instances.slot_count() * size_of::<Instance<N>>() > CACHE
    }

    /// Gets ready for events whose keys begin with `words`. It changes nothing but their speed.
    #[inline]
    pub(crate) fn fetch(&self, words: &[Word]) {
        self.instances.fetch(words);
    }
}

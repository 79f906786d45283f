//! Instances that had begun before their trace did. What is seen of one must be the rest of some
//! run of the diagram, so skipping it hides no other fault.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;
use rustc_hash::FxHashMap;

use super::fast_path::Row;
use super::violations::Fault;
use super::{FOREVER, Input, Monitors, Names, project, wildcards};
use crate::Listener;
use crate::automaton::StateId;

#[derive(Debug, Default)]
pub(super) struct Partials<const N: usize> {
    /// When the trace began.
    pub(super) since: SimTime,
    /// While an instance may still be partial: how many each key has had.
    counts: FxHashMap<[Word; N], u64>,
    /// By slot, the states that a partial instance could be in.
    states: FxHashMap<usize, Vec<StateId>>,
}

impl<const N: usize> Partials<N> {
    pub(super) fn keys(&self) -> impl Iterator<Item = [Word; N]> {
        self.counts.keys().copied()
    }

    pub(super) fn has(&self, slot: usize) -> bool {
        self.states.contains_key(&slot)
    }

    /// The slots of those that are under way, in order.
    pub(super) fn slots(&self) -> Vec<usize> {
        let mut slots = Vec::from_iter(self.states.keys().copied());
        slots.sort_unstable();
        slots
    }
}

impl<const N: usize, M: Names> Monitors<N, M> {
    /// Takes note of an instance that opens at `now`.
    pub(super) fn count_opening(&mut self, key: [Word; N], now: SimTime) {
        let is_early = if self.within == FOREVER {
            self.held == 0
        } else {
            now <= self.partials.since + self.within
        };
        match is_early {
            true => *self.partials.counts.entry(key).or_default() += 1,
            false => self.partials.counts = FxHashMap::default(),
        }
    }

    /// Whether the instance that has just opened is early, and the first of its key.
    pub(super) fn may_be_partial(&self, key: &[Word; N]) -> bool {
        self.partials.counts.get(key) == Some(&1)
    }

    /// Takes a step of a partial instance, which before its first could be in any state.
    pub(super) fn step_partial(
        &mut self,
        slot: usize,
        input: Input<N>,
        listener: &mut impl Listener,
    ) {
        let (Input { at, event, origin, .. }, automaton) = (input, &self.automaton);
        let states = self.partials.states.entry(slot).or_insert_with(|| {
            self.index.remove(slot);
            automaton.state_ids().collect()
        });
        let outgoing = states.iter().flat_map(|&state| automaton.outgoing(state));
        let taken = Vec::from_iter(outgoing.filter(|&id| automaton.transition(id).event == event));
        if taken.is_empty() {
            if self.end_partial(slot, at, Fault::WrongEvent { event, origin }, listener) {
                self.begin_again(input, listener);
            }
            return;
        }
        *states = taken.iter().map(|&id| automaton.transition(id).to).collect();
        states.sort_unstable();
        states.dedup();
        self.instances[slot].row = Row::VIOLATED;
        if states.iter().all(|&state| automaton.outgoing(state).len() == 0) {
            self.skip(slot);
        } else if taken.iter().any(|&id| self.passes.renews(id)) {
            self.renew(slot, at);
        }
    }

    /// Settles a partial instance whose deadline was `due`.
    pub(super) fn expire_partial(
        &mut self,
        slot: usize,
        due: SimTime,
        listener: &mut impl Listener,
    ) {
        if !self.partials.states[&slot].iter().any(|&state| self.may_wait(state))
            && !self.end_partial(slot, due, Fault::MissedDeadline, listener)
        {
            self.timers.set(slot, due + self.within, &mut self.instances);
        }
    }

    /// Skips a partial instance if it may end, and says so. Otherwise it has `fault`.
    pub(super) fn end_partial(
        &mut self,
        slot: usize,
        at: SimTime,
        fault: Fault,
        listener: &mut impl Listener,
    ) -> bool {
        let states = &self.partials.states[&slot];
        let may_end = states.iter().any(|&state| self.automaton.is_accepting(state));
        if may_end {
            self.skip(slot);
        } else {
            self.instances[slot].move_to(self.table.row(states[0]), at);
            self.partials.states.remove(&slot);
            self.report(self.instances[slot].key, Some(slot), at, fault, listener);
            self.remember(slot, at);
        }
        may_end
    }

    pub(super) fn skip(&mut self, slot: usize) {
        self.skipped += 1;
        if self.partials.states.remove(&slot).is_none() {
            self.index.remove(slot);
        }
        self.instances.release(slot);
    }

    /// The slots of the partial instances that a broadcast with `key` reaches.
    pub(super) fn matching_partials(&self, key: [Word; N]) -> Vec<u32> {
        let is_meant = |&slot: &usize| project(self.instances[slot].key, wildcards(key)) == key;
        self.partials.slots().into_iter().filter(is_meant).map(|slot| slot as u32).collect()
    }
}

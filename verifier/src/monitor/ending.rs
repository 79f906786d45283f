//! What becomes of instances as time passes, and as the run ends.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;

use super::findings::Fault;
use super::table::Row;
use super::{Expected, Monitors, Names};
use crate::automaton::StateId;
use crate::{CheckReport, Listener, Verdict};

impl<const N: usize, M: Names> Monitors<N, M> {
    /// Makes it a violation that one of `expected` does not begin.
    pub(crate) fn expect(&mut self, expected: Expected<N>) {
        self.expected = Some(expected);
        self.timers.wake_after(self.last_instant_of_round());
    }

    /// Settles what is before `now`, and lets no more instances begin.
    pub fn cut_off(&mut self, now: SimTime, listener: &mut impl Listener) {
        self.expire(now, listener);
        if let Some(expected) = self.expected.take().filter(|it| it.due() == SimTime::NEVER) {
            expected.missing().into_iter().for_each(|key| self.miss(key, now, listener));
        }
        self.is_cut_off = true;
        let live = self.instances.live().map(|(slot, _)| slot);
        for slot in Vec::from_iter(live.filter(|&slot| self.may_end(slot))) {
            self.hold(slot);
        }
    }

    /// The last deadline of any instance that is unfinished.
    pub(crate) fn last_deadline(&self) -> Option<SimTime> {
        let unfinished = self.instances.live().filter(|&(slot, _)| !self.may_end(slot));
        unfinished.map(|(slot, _)| self.instances.info[slot].deadline).max()
    }

    /// Ends the run at `end`. An unfinished instance is violated if its deadline is before `end`.
    /// Otherwise it is pending, unless the [limits](super::Limits) say what the end means.
    pub fn finish(mut self, end: SimTime, listener: &mut impl Listener) -> CheckReport {
        self.expire(end, listener);
        let mut live = Vec::from_iter(self.instances.live().map(|(slot, _)| slot));
        live.sort_by_key(|&slot| self.instances.info[slot].deadline);
        let mut pending = 0;
        for slot in live {
            match self.may_end(slot) {
                true => self.hold(slot),
                false if self.is_complete => self.violate(slot, end, Fault::Unfinished, listener),
                false if self.skip_partial => self.skip(slot),
                false => pending += 1,
            }
        }
        for slot in self.partials.slots() {
            match self.is_complete {
                true => _ = self.end_partial(slot, end, Fault::Unfinished, listener),
                false => self.skip(slot),
            }
        }
        let transitions = self.coverage();
        let violations = self.violations.into_groups();
        let violated = violations.iter().map(|group| group.count).sum();
        let Self { name, within, events, held, skipped, automaton, samples, .. } = self;
        let hidden = automaton.hidden().iter().map(|id| &automaton.events()[id.index()]);
        let hidden = hidden.map(|event| format!("{event} at {}", event.component)).collect();
        let notes = automaton.notes().iter().cloned().chain(samples.notes(&automaton)).collect();
        let verdict = match () {
            _ if violated > 0 => Verdict::Violated,
            _ if events == 0 => Verdict::Unexercised,
            _ if held == 0 || pending > 0 => Verdict::Pending,
            _ => Verdict::Held,
        };
        CheckReport {
            verdict,
            events,
            held,
            violated,
            pending,
            skipped,
            hidden,
            notes,
            violations,
            transitions,
            ..CheckReport::new(&name, within)
        }
    }

    /// Settles every deadline and time limit that is before `now`, and every round that has ended,
    /// in order.
    #[inline(never)]
    pub(crate) fn expire(&mut self, now: SimTime, listener: &mut impl Listener) {
        while self.last_instant_of_round() < now
            && let Some(expected) = &mut self.expected
        {
            let (due, missing) = (expected.due(), expected.missing());
            expected.next_round(now);
            self.expire_limits(due, listener);
            missing.into_iter().for_each(|key| self.miss(key, due, listener));
        }
        self.expire_limits(now, listener);
        self.timers.wake_after(self.clocks.earliest().min(self.last_instant_of_round()));
    }

    fn last_instant_of_round(&self) -> SimTime {
        let due = self.expected.as_ref().map(Expected::due).filter(|&due| due != SimTime::NEVER);
        due.map_or(SimTime::NEVER, |due| SimTime::from_nanos(due.as_nanos() - 1))
    }

    fn expire_limits(&mut self, now: SimTime, listener: &mut impl Listener) {
        while let last = self.clocks.earliest()
            && last < now
        {
            self.expire_instances(last, listener);
            self.on_alarm(listener);
        }
        self.expire_instances(now, listener);
    }

    fn expire_instances(&mut self, now: SimTime, listener: &mut impl Listener) {
        while let Some((slot, due)) = self.timers.pop_before(now, &self.instances) {
            let row = self.instances[slot].row;
            if row != Row::VIOLATED {
                if self.may_end(slot) {
                    if !self.may_wait(self.table.state(row)) {
                        self.hold(slot);
                    }
                    continue;
                }
                self.violate(slot, due, Fault::MissedDeadline, listener);
            } else if self.partials.has(slot) {
                self.expire_partial(slot, due, listener);
                continue;
            }
            if self.instances.info[slot].deadline < now {
                self.instances.release(slot);
            } else {
                // Later than it need be, but in order. Whoever meets the key reads its deadline.
                self.timers.set(slot, due + self.within, &mut self.instances);
            }
        }
    }

    /// Whether an instance in `state` outlives its deadline. One whose key has a round does not,
    /// since that key will not come again.
    pub(super) fn may_wait(&self, state: StateId) -> bool {
        self.passes.is_between(state) && !self.has_rounds
    }

    /// Gives the instance in `slot` all of its time again, from `now`.
    pub(super) fn renew(&mut self, slot: usize, now: SimTime) {
        self.instances.info[slot].deadline = now + self.within;
        self.timers.set(slot, now + self.within, &mut self.instances);
    }

    /// Reports that no instance with `key` had begun by `at`, though one had to.
    pub(crate) fn miss(&mut self, key: [Word; N], at: SimTime, listener: &mut impl Listener) {
        self.report(key, None, at, Fault::Missing, listener);
    }
}

//! Monitors: one run of an automaton for each instance, fed with events that are only numbers.
//!
//! Nothing here knows of sites or mappings, so anything that can number its events can feed it.
//! The rules are in `docs/checks.md`.

mod audiences;
mod findings;
mod history;
mod instances;
mod table;
mod timers;

use std::fmt::Display;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Duration, SimTime};

use crate::automaton::{Automaton, EventId};
use crate::{CheckReport, EventView, Listener, Origin, Verdict, ViolationView};
use audiences::Audiences;
use findings::{Fault, Findings, Violation};
use history::{Bindings, History, Step};
use instances::Instances;
use table::{Row, Table};
use timers::Timers;

/// An event for the monitors, with a key of `N` words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input<const N: usize> {
    /// When it came: no earlier than the one before.
    pub at: SimTime,
    /// What it is, in the monitors' automaton.
    pub event: EventId,
    /// Its instance. With [`Word::ABSENT`] in it, every live instance that has the other words.
    pub key: [Word; N],
    /// Its real thread, below `u32::MAX`. With none, it binds nothing and fits any binding.
    pub thread: Option<u32>,
    /// Where it came from, for [`Names::origin`].
    pub origin: u32,
}

/// Puts the numbers of an [`Input`] into words, when they are to be shown.
pub trait Names {
    /// The instance with this key, as in `suburb-7/168` or `*/168`.
    fn instance(&self, key: &[Word]) -> impl Display;

    /// A real thread.
    fn thread(&self, thread: u32) -> impl Display;

    /// Where an event came from.
    fn origin(&self, origin: u32) -> Origin;

    /// Where `event` would have come from, if that is known, to explain a missed deadline.
    fn usual_origin(&self, event: EventId) -> Option<u32>;
}

/// The monitors of one check.
#[derive(Debug)]
pub struct Monitors<const N: usize, M> {
    name: String,
    automaton: Automaton,
    within: Duration,
    names: M,
    table: Table,
    instances: Instances<N>,
    bindings: Bindings,
    history: History,
    timers: Timers,
    audiences: Audiences<N>,
    /// The audience of the broadcast in hand, copied because a step can change it.
    recipients: Vec<u32>,
    findings: Findings,
    events: u64,
    held: u64,
}

impl<const N: usize, M: Names> Monitors<N, M> {
    /// Monitors whose instances must each finish `within` this long of their first event.
    ///
    /// Keys whose first word is below `dense_keys` are found without hashing, and a slot is set
    /// aside for each such word.
    pub fn new(
        name: &str,
        automaton: Automaton,
        within: Duration,
        dense_keys: usize,
        names: M,
    ) -> Self {
        const { assert!(N > 0, "a key needs a word, even if it is always the same") };
        let table = Table::new(&automaton);
        Self {
            name: name.to_owned(),
            instances: Instances::new(dense_keys),
            bindings: Bindings::new(automaton.thread_count()),
            history: History::default(),
            timers: Timers::default(),
            audiences: Audiences::default(),
            recipients: Vec::new(),
            findings: Findings::new(&table),
            events: 0,
            held: 0,
            automaton,
            within,
            names,
            table,
        }
    }

    /// Settles the deadlines that are before `input`, then judges it.
    #[inline]
    pub fn feed(&mut self, input: Input<N>, listener: &mut impl Listener) {
        if self.timers.any_before(input.at) {
            self.expire(input.at, listener);
        }
        self.events += 1;
        if listener.wants_events() {
            self.announce(input, listener);
        }
        if input.key.contains(&Word::ABSENT) {
            return self.broadcast(input, listener);
        }
        let slot = self.instances.find(input.key).unwrap_or_else(|| self.open(input.key, input.at));
        self.step(slot, input, listener);
    }

    /// Ends the run at `end`. An unfinished instance is violated if its deadline is before `end`,
    /// and otherwise pending.
    pub fn finish(mut self, end: SimTime, listener: &mut impl Listener) -> CheckReport {
        self.expire(end, listener);
        let (mut held, mut pending) = (self.held, 0);
        for (_, instance) in self.instances.live() {
            *(if self.may_end(instance.row) { &mut held } else { &mut pending }) += 1;
        }
        let violations = self.findings.into_groups();
        let violated = violations.iter().map(|group| group.count).sum();
        let Self { name, within, events, .. } = self;
        let verdict = match (events, held, violated) {
            (0, _, _) => Verdict::Unexercised,
            (_, 0, 0) => Verdict::Pending,
            (_, _, 0) => Verdict::Held,
            _ => Verdict::Violated,
        };
        CheckReport { name, verdict, within, events, held, violated, pending, violations }
    }

    fn open(&mut self, key: [Word; N], at: SimTime) -> usize {
        let (slot, deadline) = (self.instances.claim(key, at), at + self.within);
        let instance = &mut self.instances[slot];
        instance.deadline = deadline;
        instance.row = self.table.row(Automaton::START);
        instance.steps = 0;
        self.bindings.reset(slot, self.instances.slot_count());
        self.timers.set(slot, deadline, &self.instances);
        self.audiences.join(slot, key);
        slot
    }

    #[inline(always)]
    fn step(&mut self, slot: usize, input: Input<N>, listener: &mut impl Listener) {
        let Input { at, event, thread, origin, .. } = input;
        let instance = &mut self.instances[slot];
        let Some(next) = self.table.step(instance.row, event) else {
            return match instance.row {
                Row::VIOLATED if at <= instance.deadline => instance.deadline = at + self.within,
                Row::VIOLATED => self.reopen(slot, input, listener),
                _ => self.violate(slot, at, Fault::WrongEvent { event, origin }, listener),
            };
        };
        if let Some(real) = thread
            && let bound = self.bindings.bind(slot, next.thread, real)
            && bound != real
        {
            let fault = Fault::WrongThread { event, origin, bound, real };
            return self.violate(slot, at, fault, listener);
        }
        if next.finishes {
            return self.hold(slot);
        }
        self.history.record(slot, instance.steps, Step { at, transition: next.transition });
        instance.steps = instance.steps.saturating_add(1);
        instance.row = next.to;
    }

    /// Starts afresh with a violated key that has been quiet for `within`.
    #[cold]
    fn reopen(&mut self, slot: usize, input: Input<N>, listener: &mut impl Listener) {
        self.instances.release(slot);
        let slot = self.open(input.key, input.at);
        self.step(slot, input, listener);
    }

    #[inline(never)]
    fn broadcast(&mut self, input: Input<N>, listener: &mut impl Listener) {
        let mut recipients = std::mem::take(&mut self.recipients);
        recipients.extend_from_slice(self.audiences.of(input.key, &self.instances));
        for slot in recipients.drain(..) {
            self.step(slot as usize, input, listener);
        }
        self.recipients = recipients;
    }

    /// Settles every instance whose deadline is before `now`.
    #[inline(never)]
    fn expire(&mut self, now: SimTime, listener: &mut impl Listener) {
        while let Some((slot, due)) = self.timers.pop_before(now, &self.instances) {
            let row = self.instances[slot].row;
            if row != Row::VIOLATED {
                if self.may_end(row) {
                    self.hold(slot);
                    continue;
                }
                self.violate(slot, due, Fault::MissedDeadline, listener);
            }
            if self.instances[slot].deadline < now {
                self.instances.release(slot);
            } else {
                // Later than it need be, but in order. Whoever meets the key reads its deadline.
                self.timers.set(slot, due + self.within, &self.instances);
            }
        }
    }

    fn may_end(&self, row: Row) -> bool {
        self.automaton.is_accepting(self.table.state(row))
    }

    #[inline]
    fn hold(&mut self, slot: usize) {
        self.held += 1;
        self.audiences.leave(slot);
        self.instances.release(slot);
    }

    /// Reports the instance in `slot`, and keeps its key so that one fault is one violation.
    #[inline(never)]
    fn violate(&mut self, slot: usize, at: SimTime, fault: Fault, listener: &mut impl Listener) {
        self.audiences.leave(slot);
        let instance = &mut self.instances[slot];
        let (key, row, steps) = (&instance.key, instance.row, instance.steps);
        let trace = self.history.recall(slot, steps);
        let violation = Violation { at, key, row, fault, steps, trace };
        let group = self.findings.add(violation, &self.table, &self.automaton, &self.names);
        listener.violation(&ViolationView {
            check: &self.name,
            at,
            instance: &self.names.instance(key),
            cause: group.cause,
            component: &group.component,
            expected: &group.expected,
            observed: group.observed.as_deref(),
        });
        instance.row = Row::VIOLATED;
        instance.deadline = at + self.within;
    }

    #[inline(never)]
    fn announce(&self, input: Input<N>, listener: &mut impl Listener) {
        let thread = input.thread.map(|thread| self.names.thread(thread));
        listener.event(&EventView {
            check: &self.name,
            at: input.at,
            event: &self.automaton.events()[input.event.index()],
            instance: &self.names.instance(&input.key),
            thread: thread.as_ref().map(|thread| thread as &dyn Display),
        });
    }
}

#[cfg(test)]
mod tests;

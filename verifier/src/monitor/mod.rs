//! Monitors: one run of an automaton for each instance, fed with events that are only numbers.
//!
//! Nothing here knows of sites or mappings, so anything that can number its events can feed it.
//! The rules are in `docs/checks.md`.

mod audiences;
mod careful;
mod clocks;
mod coverage;
mod findings;
mod history;
mod instances;
mod quick;
mod samples;
mod table;
mod timers;

use std::fmt::Display;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime};

use crate::automaton::{Automaton, Event, EventId};
use crate::{CheckReport, EventView, Listener, Origin, SampleView, Verdict, ViolationView};
use audiences::Audiences;
use clocks::Stopwatches;
use findings::{Fault, Findings, Violation};
use history::{Bindings, DEPTH, History};
use instances::Instances;
use samples::Samples;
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

impl<const N: usize> Input<N> {
    /// Tells `listener` of it, as one of the `events` of `check`.
    pub(crate) fn announce(
        self,
        check: &str,
        events: &[Event],
        names: &impl Names,
        listener: &mut impl Listener,
    ) {
        let thread = self.thread.map(|thread| names.thread(thread));
        listener.event(&EventView {
            check,
            at: self.at,
            event: &events[self.event.index()],
            instance: &names.instance(&self.key),
            thread: thread.as_ref().map(|thread| thread as &dyn Display),
        });
    }
}

/// A sampled value, such as a price or one home's temperature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<const N: usize> {
    /// When it was taken: no earlier than the event or sample before.
    pub at: SimTime,
    /// Its position in [`Automaton::values`].
    pub name: usize,
    /// The instances that see it. [`Word::ABSENT`] matches any word.
    pub key: [Word; N],
    /// The value. A boolean is 0 or 1.
    pub value: f64,
}

/// How an event would suit the monitors if it came next, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// There is no reason to put it off.
    Welcome,
    /// It would do no harm, but nothing awaits it yet.
    Harmless,
    /// It would be a violation.
    Refused,
}

/// How instances are timed, found and begun.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How long an instance has to finish, from its first event. By default, for ever.
    pub within: Duration,
    /// Keys whose first word is below this are found without hashing, and a slot is set aside for
    /// each such word.
    pub dense_keys: usize,
    /// The names of the words of a key, in order.
    pub parts: Vec<String>,
    /// Whether to skip the instances that had begun before the trace did.
    pub skip_partial: bool,
}

impl Limits {
    /// The word of the key that each of `parts` is. The error is yet to be placed.
    pub(crate) fn words(&self, parts: &[String]) -> Result<Vec<usize>, Diagnostic> {
        let word = |part: &String| {
            self.parts.iter().position(|known| known == part).ok_or_else(|| {
                Diagnostic::new(format!("an instance has no part `{part}` to slice by"))
                    .help(suggest(part, &self.parts))
            })
        };
        parts.iter().map(word).collect()
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { within: FOREVER, dense_keys: 0, parts: Vec::new(), skip_partial: false }
    }
}

const FOREVER: Duration = Duration::from_nanos(u64::MAX);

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
    samples: Samples<N>,
    stopwatches: Stopwatches,
    /// By slot, in a diagram with guards: whether they let the instance end after its latest event.
    guards_let_end: Vec<bool>,
    findings: Findings,
    /// By transition, whether it was taken. Empty unless coverage is recorded.
    covered: Vec<bool>,
    skip_partial: bool,
    /// When the first instance opened.
    began: SimTime,
    skipped: u64,
    events: u64,
    held: u64,
}

impl<const N: usize, M: Names> Monitors<N, M> {
    /// Monitors that have seen nothing yet.
    pub fn new(name: &str, automaton: Automaton, limits: &Limits, names: M) -> Self {
        let &Limits { within, dense_keys, skip_partial, .. } = limits;
        const { assert!(N > 0, "a key needs a word, even if it is always the same") };
        Self {
            name: name.to_owned(),
            instances: Instances::new(dense_keys),
            bindings: Bindings::new(automaton.thread_count()),
            history: History::default(),
            timers: Timers::default(),
            audiences: Audiences::default(),
            recipients: Vec::new(),
            findings: Findings::new(&automaton),
            covered: Vec::new(),
            table: Table::new(&automaton),
            samples: Samples::new(automaton.values().len()),
            stopwatches: Stopwatches::new(automaton.limits().len()),
            guards_let_end: Vec::new(),
            skip_partial,
            began: SimTime::NEVER,
            skipped: 0,
            events: 0,
            held: 0,
            automaton,
            within,
            names,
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
        let slot = match self.instances.find_first(input.key) {
            Some(slot) => slot,
            None if input.key.contains(&Word::ABSENT) => return self.broadcast(input, listener),
            None => self.find_or_open(input.key, input.at),
        };
        self.step(slot, input, listener);
    }

    /// Settles the deadlines that are before `sample`, then lets later events see it.
    pub fn sample(&mut self, sample: Sample<N>, listener: &mut impl Listener) {
        if self.timers.any_before(sample.at) {
            self.expire(sample.at, listener);
        }
        if listener.wants_events() {
            listener.sample(&SampleView {
                check: &self.name,
                at: sample.at,
                name: &self.automaton.values()[sample.name],
                instance: &self.names.instance(&sample.key),
                value: sample.value,
            });
        }
        self.samples.record(sample);
    }

    /// The names, for a caller that learns them as it goes.
    pub(crate) fn names_mut(&mut self) -> &mut M {
        &mut self.names
    }

    /// The key of every instance and sample that is still remembered, in no order. A word that is
    /// in none may be given a new meaning.
    pub(crate) fn live_keys(&self) -> impl Iterator<Item = [Word; N]> {
        self.instances.keys().chain(self.samples.keys())
    }

    /// Ends the run at `end`. An unfinished instance is violated if its deadline is before `end`,
    /// and otherwise pending.
    pub fn finish(mut self, end: SimTime, listener: &mut impl Listener) -> CheckReport {
        self.expire(end, listener);
        let (mut held, mut pending) = (self.held, 0);
        for (slot, _) in self.instances.live() {
            *(if self.may_end(slot) { &mut held } else { &mut pending }) += 1;
        }
        let transitions = self.coverage();
        let violations = self.findings.into_groups();
        let violated = violations.iter().map(|group| group.count).sum();
        let Self { name, within, events, skipped, automaton, samples, .. } = self;
        let hidden = automaton.hidden().iter().map(|id| &automaton.events()[id.index()]);
        let hidden = hidden.map(|event| format!("{event} at {}", event.component)).collect();
        let notes = automaton.notes().iter().cloned().chain(samples.notes(&automaton)).collect();
        let verdict = match (events, held, violated) {
            (0, _, _) => Verdict::Unexercised,
            (_, 0, 0) => Verdict::Pending,
            (_, _, 0) => Verdict::Held,
            _ => Verdict::Violated,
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

    #[inline(always)]
    fn find_or_open(&mut self, key: [Word; N], at: SimTime) -> usize {
        match self.instances.claim_first(key) {
            Some(slot) => self.begin(slot, key, at),
            None => self.instances.find(key).unwrap_or_else(|| self.open(key, at)),
        }
    }

    #[inline(never)]
    fn open(&mut self, key: [Word; N], at: SimTime) -> usize {
        let slot = self.instances.claim(key, at);
        self.begin(slot, key, at)
    }

    #[inline(always)]
    fn begin(&mut self, slot: usize, key: [Word; N], at: SimTime) -> usize {
        let deadline = at + self.within;
        let instance = &mut self.instances[slot];
        instance.move_to(self.table.row(Automaton::START), at);
        self.bindings.reset(slot, &mut instance.threads);
        let tenure = &mut self.instances.tenures[slot];
        (tenure.deadline, tenure.earlier_steps) = (deadline, 0);
        self.began = self.began.min(at);
        self.timers.set(slot, deadline, &mut self.instances);
        self.audiences.join(slot, key);
        slot
    }

    #[inline(always)]
    fn step(&mut self, slot: usize, input: Input<N>, listener: &mut impl Listener) {
        if !self.try_step(slot, input.at, input.event, input.thread) {
            self.step_carefully(slot, input, listener);
        }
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

    /// Settles every deadline and time limit that is before `now`, in order.
    #[inline(never)]
    fn expire(&mut self, now: SimTime, listener: &mut impl Listener) {
        while let last = self.stopwatches.earliest()
            && last < now
        {
            self.expire_instances(last, listener);
            self.ring(listener);
        }
        self.expire_instances(now, listener);
        self.timers.wake_after(self.stopwatches.earliest());
    }

    fn expire_instances(&mut self, now: SimTime, listener: &mut impl Listener) {
        while let Some((slot, due)) = self.timers.pop_before(now, &self.instances) {
            let row = self.instances[slot].row;
            if row != Row::VIOLATED {
                if self.may_end(slot) {
                    self.hold(slot);
                    continue;
                }
                self.violate(slot, due, Fault::MissedDeadline, listener);
            }
            if self.instances.tenures[slot].deadline < now {
                self.instances.release(slot);
            } else {
                // Later than it need be, but in order. Whoever meets the key reads its deadline.
                self.timers.set(slot, due + self.within, &mut self.instances);
            }
        }
    }

    fn may_end(&self, slot: usize) -> bool {
        match self.automaton.guards() {
            [] => self.automaton.is_accepting(self.table.state(self.instances[slot].row)),
            _ => self.guards_let_end[slot],
        }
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
        let (instance, earlier) =
            (&self.instances[slot], self.instances.tenures[slot].earlier_steps);
        let (key, state) = (&instance.key, self.table.state(instance.row));
        let latest = self.table.steps(instance);
        let steps = earlier.saturating_add(latest.len() as u32);
        let surplus = (earlier.min(DEPTH) as usize + latest.len()).saturating_sub(DEPTH as usize);
        let trace = self.history.recall(slot, earlier).chain(latest).skip(surplus);
        let truths = self.samples.preview(key, &self.automaton);
        let values = self.samples.named(key, &self.automaton);
        let violation = Violation { at, key, state, fault, steps, trace, truths, values };
        let (position, group) = self.findings.add(violation, &self.automaton, &self.names);
        listener.violation(&ViolationView {
            check: &self.name,
            at,
            instance: &self.names.instance(key),
            group: position,
            cause: group.cause,
            component: &group.component,
            expected: &group.expected,
            observed: group.observed.as_deref(),
        });
        self.instances[slot].row = Row::VIOLATED;
        let tenure = &mut self.instances.tenures[slot];
        (tenure.deadline, tenure.earlier_steps) = (at + self.within, 0);
    }

    #[inline(never)]
    fn announce(&self, input: Input<N>, listener: &mut impl Listener) {
        input.announce(&self.name, self.automaton.events(), &self.names, listener);
    }
}

#[cfg(test)]
mod tests;

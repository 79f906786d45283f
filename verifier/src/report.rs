//! The result of a check, for programs and for people.

use std::fmt;

use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{Duration, SimTime};
use serde::{Deserialize, Serialize};

use crate::automaton::Event;
use crate::tester::{Kind, State};

/// What a check showed. A later verdict outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No check was made.
    Unchecked,
    /// At least one instance finished, and none was violated.
    Held,
    /// Events came, but no instance finished. This is not a pass.
    Pending,
    /// No event came. This is not a pass.
    Unexercised,
    /// At least one instance was violated.
    Violated,
}

impl Verdict {
    /// The verdict of several checks together: the weightiest, or unchecked if there are none.
    pub fn combine(verdicts: impl IntoIterator<Item = Self>) -> Self {
        verdicts.into_iter().max().unwrap_or(Self::Unchecked)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unchecked => "unchecked",
            Self::Held => "held",
            Self::Pending => "pending",
            Self::Unexercised => "unexercised",
            Self::Violated => "violated",
        })
    }
}

/// The result of one check: an element of `checks` in `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// The name of the check.
    pub name: String,
    /// What it showed.
    pub verdict: Verdict,
    /// How long an instance had to finish.
    pub within: Duration,
    /// Events seen. A broadcast counts once.
    pub events: u64,
    /// Instances that followed the diagram to an end.
    pub held: u64,
    /// Instances that did not.
    pub violated: u64,
    /// Instances that still had time when the run ended.
    pub pending: u64,
    /// Instances that were not judged, because they had begun before the trace did.
    #[serde(default)]
    pub skipped: u64,
    /// The events that were left out of the check on purpose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<String>,
    /// For a property or a tester, what it says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    /// For a tester, how often each of its states was reached.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counters: Vec<Counter>,
    /// What else bears on the verdict, such as a query that matched nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The violations, grouped, in the order in which each group first occurred.
    pub violations: Vec<ViolationGroup>,
    /// If coverage was recorded, every transition of the diagram's automaton.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transitions: Vec<Coverage>,
}

/// How often a state of a tester was reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counter {
    /// The name of the state.
    pub state: String,
    /// Whether it is to be reached.
    pub kind: Kind,
    /// Whether reaching it halts the tester.
    pub halts: bool,
    /// How often it was reached.
    pub count: u64,
}

impl Counter {
    /// The counter of a state that has not been reached.
    #[doc(hidden)]
    pub fn new(state: &State) -> Self {
        Self { state: state.name.clone(), kind: state.kind, halts: state.halts, count: 0 }
    }
}

/// As in `good Dining: reached 3 times`.
impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: ", self.kind, self.state)?;
        match self.count {
            0 => f.write_str("never reached"),
            count if self.halts => write!(f, "reached {}, halting", counted(count, "time")),
            count => write!(f, "reached {}", counted(count, "time")),
        }
    }
}

/// A transition of an automaton, and whether any instance took it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The state that it leaves, numbered as in the automaton's graph.
    pub from: usize,
    /// The state that it enters.
    pub to: usize,
    /// Its event, as in `send Bid`.
    pub event: String,
    /// The event's component.
    pub component: String,
    /// The event's line in the diagram.
    pub line: usize,
    /// Whether it was taken.
    pub covered: bool,
}

impl CheckReport {
    /// Takes back a pass, for a check that did not see the whole run. A violation stands.
    #[doc(hidden)]
    pub fn withhold_pass(&mut self) {
        if self.verdict == Verdict::Held {
            self.verdict = Verdict::Pending;
        }
    }

    /// The report of a check that has seen nothing.
    pub(crate) fn new(name: &str, within: Duration) -> Self {
        Self {
            name: name.to_owned(),
            verdict: Verdict::Unexercised,
            within,
            events: 0,
            held: 0,
            violated: 0,
            pending: 0,
            skipped: 0,
            hidden: Vec::new(),
            formula: None,
            counters: Vec::new(),
            notes: Vec::new(),
            violations: Vec::new(),
            transitions: Vec::new(),
        }
    }
}

/// The ways in which an instance is violated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// An event came that the diagram does not allow there.
    WrongEvent,
    /// An allowed event came, but its logical thread was bound to another real one.
    WrongThread,
    /// The instance was unfinished when its time ran out.
    MissedDeadline,
    /// A property was false.
    Property,
    /// An event came that the diagram allows only under a guard that was false.
    Guard,
    /// Two messages were further apart, or closer together, than the diagram allows.
    TimeLimit,
    /// A loop ran further ahead than the automaton can follow. The system may be right.
    InFlightBound,
    /// An event completed the sequence of a bad state of a tester.
    BadState,
}

/// The violations that share a component, expected events and an observed event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ViolationGroup {
    /// The observed event's component or, for a missed deadline, the first expected event's.
    pub component: String,
    /// The events that were enabled, sorted.
    pub expected: Vec<String>,
    /// The event that came, unless a deadline was missed.
    pub observed: Option<String>,
    /// What went wrong.
    pub cause: Cause,
    /// The guard, time limit or bound that was broken, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How many there were.
    pub count: u64,
    /// The earliest.
    pub first: Example,
    /// The next few, at most [`Self::FURTHER_EXAMPLES`].
    pub further: Vec<Example>,
}

impl ViolationGroup {
    /// How many examples are kept after the first.
    #[doc(hidden)]
    pub const FURTHER_EXAMPLES: usize = 4;
}

/// One violation with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    /// When the event came, or the deadline that was missed, in seconds since the start.
    pub time_s: f64,
    /// The same in nanoseconds, which is exact however late it is.
    pub time_ns: u64,
    /// The instance, as in `suburb-7/168`.
    pub instance: String,
    /// The latest events that the instance had accepted, oldest first.
    pub trace: Vec<TraceStep>,
    /// How many it had accepted before those.
    pub omitted: u32,
    /// The file of the diagram or property.
    pub diagram: String,
    /// The line of the first expected event or, for a wrong thread, of the observed one.
    pub line: usize,
    /// Where the observed event came from or, for a missed deadline, where the first expected
    /// event would have.
    pub site: Option<Origin>,
    /// For a wrong thread, the two threads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads: Option<ThreadMismatch>,
    /// The sampled values that the instance saw at that moment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<(String, f64)>,
}

impl Example {
    /// A violation of what `line` of `file` says, as yet with no evidence.
    pub(crate) fn new(at: SimTime, instance: String, file: &str, line: usize) -> Self {
        Self {
            time_s: at.as_secs_f64(),
            time_ns: at.as_nanos(),
            instance,
            trace: Vec::new(),
            omitted: 0,
            diagram: file.to_owned(),
            line,
            site: None,
            threads: None,
            values: Vec::new(),
        }
    }
}

/// An event that an instance accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraceStep {
    /// When, in seconds since the start.
    pub time_s: f64,
    /// The same in nanoseconds, which is exact however late it is.
    pub time_ns: u64,
    /// The event, as in `send Bid`.
    pub event: String,
    /// Its component.
    pub component: String,
    /// Its line in the diagram.
    pub line: usize,
}

impl TraceStep {
    /// `event`, which came at `at` and is on `line`.
    pub(crate) fn new(at: SimTime, event: &Event, line: usize) -> Self {
        let (time_s, time_ns) = (at.as_secs_f64(), at.as_nanos());
        Self { time_s, time_ns, event: event.to_string(), component: event.component.clone(), line }
    }
}

/// The place that an event comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// What is there, as in `tick ControllerInterface::commit`.
    pub name: String,
    /// Its file.
    pub file: String,
    /// Its line.
    pub line: usize,
}

/// The real threads of a [`Cause::WrongThread`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreadMismatch {
    /// The thread that an earlier event had bound.
    pub expected: String,
    /// The thread that this event came on.
    pub observed: String,
}

/// A line of counts, then the first few groups of violations, each with its first example.
impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GROUPS_SHOWN: usize = 5;
        let Self { name, verdict, events, held, violated, pending, skipped, violations, .. } = self;
        write!(f, "check {name}: {verdict} ")?;
        if *verdict == Verdict::Unexercised && *events == 0 {
            f.write_str("(no event was seen, so nothing was shown)")?;
        } else {
            write!(f, "({held} held, {violated} violated, {pending} pending")?;
            if *skipped > 0 {
                write!(f, ", {skipped} skipped")?;
            }
            write!(f, "; {})", counted(*events, "event"))?;
        }
        for counter in &self.counters {
            write!(f, "\n  {counter}")?;
        }
        if let Some(formula) = self.formula.as_ref().filter(|_| self.counters.is_empty()) {
            write!(f, "\n  property: {formula}")?;
        }
        if !self.hidden.is_empty() {
            write!(f, "\n  hidden, so not checked: {}", self.hidden.join(", "))?;
        }
        for note in &self.notes {
            write!(f, "\n  note: {note}")?;
        }
        for group in violations.iter().take(GROUPS_SHOWN) {
            write!(f, "\n\n  {}", counted(group.count, "violation"))?;
            if !group.component.is_empty() {
                write!(f, " in {}", group.component)?;
            }
            write!(f, ": {}", group.fault(self.within))?;
            group.write_first(f)?;
        }
        if violations.len() > GROUPS_SHOWN {
            let more = (violations.len() - GROUPS_SHOWN) as u64;
            write!(f, "\n\n  and {} of violation", counted(more, "more kind"))?;
        }
        Ok(())
    }
}

impl ViolationGroup {
    /// What went wrong, in words, for a check whose instances had `within` to finish.
    #[doc(hidden)]
    pub fn fault(&self, within: Duration) -> String {
        let expected =
            (!self.expected.is_empty()).then(|| format!("expected {}", self.expected.join(" or ")));
        let observed = self.observed.as_ref().map(|event| format!("observed {event}"));
        let reason = self.reason.clone();
        let clauses = match self.cause {
            Cause::WrongThread => [observed.map(|text| text + " on the wrong thread"), None, None],
            Cause::MissedDeadline => {
                [expected, Some(format!("missed the deadline of {within}")), None]
            }
            Cause::Property if expected.is_none() && reason.is_none() => {
                [Some("the property is false".to_owned()), observed, None]
            }
            Cause::InFlightBound | Cause::BadState => [observed, reason, None],
            Cause::TimeLimit if observed.is_some() => [observed, reason, None],
            Cause::WrongEvent | Cause::Property | Cause::Guard | Cause::TimeLimit => {
                [expected, observed, reason]
            }
        };
        Vec::from_iter(clauses.into_iter().flatten()).join(", ")
    }

    fn write_first(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Example { instance, trace, omitted, diagram, line, site, threads, values, .. } =
            &self.first;
        let is_property = self.cause == Cause::Property;
        let at = clock(self.first.time_ns);
        write!(f, "\n    first in {instance} at {at}")?;
        if self.first.time_ns < EPOCH_TIMES_NS {
            f.write_str(" from the start")?;
        }
        if let Some(ThreadMismatch { expected, observed }) = threads {
            write!(f, ", on thread {observed} instead of {expected}")?;
        }
        if *omitted > 0 {
            write!(f, "\n      after {}:", counted(omitted, "earlier event"))?;
        }
        let rows = Vec::from_iter(trace.iter().map(|step| (clock(step.time_ns), step)));
        let widest = |last: &str, others: &mut dyn Iterator<Item = &String>| {
            others.map(|text| text.chars().count()).fold(last.chars().count(), usize::max)
        };
        let times = widest(&at, &mut rows.iter().map(|(at, _)| at));
        let components = widest(&self.component, &mut trace.iter().map(|step| &step.component));
        let events = widest("", &mut trace.iter().map(|step| &step.event));
        for (at, TraceStep { event, component, line, .. }) in &rows {
            write!(
                f,
                "\n      {at:times$}  {component:components$}  {event:events$}  line {line}"
            )?;
        }
        if let Some(last) = self.observed.as_deref().or((!is_property).then_some("(deadline)")) {
            write!(f, "\n    > {at:times$}  {:components$}  {last}", self.component)?;
        }
        if !values.is_empty() {
            let values = values.iter().map(|(name, value)| format!("{name} = {value}"));
            write!(f, "\n    values: {}", Vec::from_iter(values).join(", "))?;
        }
        let kind = match self.cause {
            Cause::Property => "property",
            Cause::BadState => "tester",
            _ => "diagram",
        };
        write!(f, "\n    {kind}: {diagram}:{line}")?;
        let Some(Origin { name, file, line }) = site else { return Ok(()) };
        let role = if self.observed.is_some() { "site" } else { "expected at" };
        write!(f, "\n    {role}: {name} ({file}:{line})")
    }
}

/// Ten years. No run is that long, so a later time is a log's count since 1970.
pub(crate) const EPOCH_TIMES_NS: u64 = 10 * 365 * 86_400 * 1_000_000_000;

/// An offset such as `+14:00:55`, which is signed so as not to pass for the time of day, or else
/// the seconds as a log gave them.
fn clock(time_ns: u64) -> String {
    const SECOND: u64 = 1_000_000_000;
    if time_ns < EPOCH_TIMES_NS {
        return format!("+{}", SimTime::from_nanos(time_ns));
    }
    let seconds = format!("{}.{:09}", time_ns / SECOND, time_ns % SECOND);
    format!("{}s", seconds.trim_end_matches('0').trim_end_matches('.'))
}

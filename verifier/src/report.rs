//! The result of a check, for programs and for people.

use std::fmt;

use gridwitness_sim_core::{Duration, SimTime};
use serde::{Deserialize, Serialize};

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
    /// The violations, grouped, in the order in which each group first occurred.
    pub violations: Vec<ViolationGroup>,
}

/// The ways in which an instance is violated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// An event came that the diagram does not allow there.
    WrongEvent,
    /// An allowed event came, but its logical thread was bound to another real one.
    WrongThread,
    /// The instance was unfinished when its time ran out.
    MissedDeadline,
}

/// The violations that share a component, expected events and an observed event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViolationGroup {
    /// The observed event's component or, for a missed deadline, the first expected event's.
    pub component: String,
    /// The events that were enabled, sorted.
    pub expected: Vec<String>,
    /// The event that came, unless a deadline was missed.
    pub observed: Option<String>,
    /// What went wrong.
    pub cause: Cause,
    /// How many there were.
    pub count: u64,
    /// The earliest.
    pub first: Example,
    /// The next few, at most [`Self::FURTHER_EXAMPLES`].
    pub further: Vec<Example>,
}

impl ViolationGroup {
    /// How many examples are kept after the first.
    pub const FURTHER_EXAMPLES: usize = 4;
}

/// One violation with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// When the event came, or the deadline that was missed, in seconds since the start.
    pub time_s: f64,
    /// The instance, as in `suburb-7/168`.
    pub instance: String,
    /// The latest events that the instance had accepted, oldest first.
    pub trace: Vec<TraceStep>,
    /// How many it had accepted before those.
    pub omitted: u32,
    /// The diagram's file.
    pub diagram: String,
    /// The line of the first expected event or, for a wrong thread, of the observed one.
    pub line: usize,
    /// Where the observed event came from or, for a missed deadline, where the first expected
    /// event would have.
    pub site: Option<Origin>,
    /// For a wrong thread, the two threads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads: Option<ThreadMismatch>,
}

/// An event that an instance accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceStep {
    /// When, in seconds since the start.
    pub time_s: f64,
    /// The event, as in `send Bid`.
    pub event: String,
    /// Its component.
    pub component: String,
    /// Its line in the diagram.
    pub line: usize,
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
        let Self { name, verdict, events, held, violated, pending, violations, .. } = self;
        write!(f, "check {name}: {verdict} ")?;
        if *verdict == Verdict::Unexercised {
            return f.write_str("(no event was seen, so nothing was shown)");
        }
        let events = counted(*events, "event");
        write!(f, "({held} held, {violated} violated, {pending} pending; {events})")?;
        for group in violations.iter().take(GROUPS_SHOWN) {
            write!(f, "\n\n  {} in {}: ", counted(group.count, "violation"), group.component)?;
            group.write_fault(self.within, f)?;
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
    fn write_fault(&self, within: Duration, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expected = self.expected.join(" or ");
        match (&self.observed, &self.first.threads) {
            (None, _) => write!(f, "expected {expected}, missed the deadline of {within}"),
            (Some(observed), None) => write!(f, "expected {expected}, observed {observed}"),
            (Some(observed), Some(_)) => write!(f, "observed {observed} on the wrong thread"),
        }
    }

    fn write_first(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Example { time_s, instance, trace, omitted, diagram, line, site, threads } =
            &self.first;
        let (at, last) = (clock(*time_s), self.observed.as_deref().unwrap_or("(deadline)"));
        write!(f, "\n    first in {instance} at {at}")?;
        if let Some(ThreadMismatch { expected, observed }) = threads {
            write!(f, ", on thread {observed} instead of {expected}")?;
        }
        if *omitted > 0 {
            write!(f, "\n      after {}:", counted((*omitted).into(), "earlier event"))?;
        }
        let rows = Vec::from_iter(trace.iter().map(|step| (clock(step.time_s), step)));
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
        write!(f, "\n    > {at:times$}  {:components$}  {last}", self.component)?;
        write!(f, "\n    diagram: {diagram}:{line}")?;
        let Some(Origin { name, file, line }) = site else { return Ok(()) };
        let role = if self.observed.is_some() { "site" } else { "expected at" };
        write!(f, "\n    {role}: {name} ({file}:{line})")
    }
}

fn clock(time_s: f64) -> String {
    (SimTime::ZERO + Duration::from_secs_f64(time_s)).to_string()
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

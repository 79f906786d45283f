//! A timed sequence as a scenario, and the comparison of its run with what the model predicts.

use std::{fmt, fs, io};

use gridwitness_model_check::MessageEvent;
use gridwitness_net_sim::{FaultKind, FaultSettings};
use gridwitness_sim_core::{Duration, InputFiles, Source};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::rules::Rules;
use super::timeline::{Fate, Flight, Timeline};
use crate::output::Folder;
use crate::scenario::Scenario;
use crate::simulation::{Application, RunOptions, Simulation, StudyError, trace_name};
use crate::studies::hunt::document::{Base, comment};
use crate::studies::hunt::words::time;

/// One test.
#[derive(Clone, Debug)]
pub struct Script {
    /// The scenario, as TOML.
    pub text: String,
    /// The events that the model predicts, in order.
    pub(crate) expected: Vec<ExpectedEvent>,
    /// See [`Rules::check`].
    pub(super) check: String,
    /// See [`Rules::observed`].
    pub(super) observed: IndexSet<String>,
    /// A real event comes less than this after its predicted time.
    pub(super) slack: Duration,
    /// When the prediction ends.
    pub(super) end: Duration,
    /// The files that the scenario names.
    pub(super) inputs: InputFiles,
}

/// An event at some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ExpectedEvent {
    /// How long after the start.
    #[serde(rename = "time_s", serialize_with = "seconds")]
    pub at: Duration,
    /// As in `Meter send Reading`.
    pub event: String,
    /// As in `suburb-0/1`. A prediction has none unless the mapping says how to name it.
    pub instance: Option<String>,
}

fn seconds<S: serde::Serializer>(at: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(at.as_secs_f64())
}

impl fmt::Display for ExpectedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instance = self.instance.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        write!(f, "{}{instance} at {}", self.event, time(self.at))
    }
}

impl Script {
    pub(super) fn new(
        timeline: &Timeline<'_>,
        rules: &Rules,
        base: &Base,
        title: &str,
        run_on: Duration,
    ) -> Self {
        let duration = timeline.end.max(rules.step) + run_on;
        let faults = timeline.flights.iter().zip(1..).filter_map(|(flight, number)| {
            let name = format!("{number}-{}", flight.message.event.interaction);
            Some((name, fault(flight, rules.step, duration)?))
        });
        let heading = comment(&format!("{title}\n\n{}", listing(timeline)));
        let text = heading + &base.text(duration, faults);

        let timed = timeline.steps.iter().filter_map(|&(firing, at)| Some((firing, at?)));
        let events = timed.flat_map(|(firing, at)| {
            firing.step.messages.iter().map(move |MessageEvent { event, content, .. }| {
                ExpectedEvent {
                    at,
                    event: event.in_full(),
                    instance: rules.instance.as_ref().map(|name| name.replace("{}", content)),
                }
            })
        });
        Self {
            text,
            expected: events.filter(|seen| rules.observed.contains(&seen.event)).collect(),
            check: rules.check.clone(),
            observed: rules.observed.clone(),
            slack: rules.step,
            end: timeline.end,
            inputs: base.inputs.clone(),
        }
    }
}

/// What gives `flight` its fate in a run of this `duration`, unless the network does so unaided.
fn fault(
    flight: &Flight<'_, Duration>,
    step: Duration,
    duration: Duration,
) -> Option<FaultSettings> {
    let &Flight { message, sent, fate } = flight;
    let delay = |until: Duration| Some(Duration::from_nanos(until.as_nanos() - sent.as_nanos()));
    let (kind, by) = match fate {
        Fate::Delivered(at) if at == sent => return None,
        Fate::Delivered(at) => (FaultKind::Delay, delay(at)),
        Fate::UnderWay => (FaultKind::Delay, delay(duration)),
        Fate::Lost => (FaultKind::Drop, None),
    };
    let mut fault = FaultSettings::default();
    fault.kind = Some(kind);
    fault.message = Some(message.event.interaction.clone());
    fault.from = sent;
    fault.until = Some(sent + step);
    fault.by = by;
    Some(fault)
}

/// A line for each step: its time, its transition, and its messages.
fn listing(timeline: &Timeline<'_>) -> String {
    let width = timeline.steps.iter().map(|(firing, _)| firing.name.len()).max().unwrap_or(0);
    let lines = timeline.steps.iter().map(|(firing, at)| {
        let (at, who) = (at.map(time).unwrap_or_default(), &firing.step.component);
        let messages =
            firing.step.messages.iter().map(|MessageEvent { event, content, .. }| {
                if content.is_empty() { event.to_string() } else { format!("{event}({content})") }
            });
        let messages = Vec::from_iter(messages).join(", ");
        format!("{at:>8}  {:width$}  {who} {messages}", firing.name).trim_end().to_owned() + "\n"
    });
    lines.collect()
}

/// The first place at which a run leaves its prediction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// How many events agreed before it.
    pub after: usize,
    /// What the model does next, if anything.
    pub expected: Option<ExpectedEvent>,
    /// What the implementation does next, if anything.
    pub observed: Option<ExpectedEvent>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [expected, observed] = [&self.expected, &self.observed]
            .map(|side| side.as_ref().map_or("nothing more".to_owned(), ExpectedEvent::to_string));
        write!(f, "expected {expected}, observed {observed}")
    }
}

/// A line of a check's trace. Only events have a component.
#[derive(Deserialize)]
struct Line {
    time_s: f64,
    event: String,
    component: Option<String>,
    #[serde(default)]
    interaction: String,
    instance: Option<String>,
}

impl Script {
    /// Runs the scenario under `A`. There is no difference if it shows the predicted events and no
    /// others, in order and on time. The verdicts of its checks do not matter: a model may well
    /// predict a violation.
    pub fn run<A: Application>(&self, name: &str) -> Result<Option<Difference>, StudyError> {
        let observed = self.observe::<A>(name)?;
        let agrees = |(expected, observed): &(&ExpectedEvent, &ExpectedEvent)| {
            expected.event == observed.event
                && (expected.instance.is_none() || expected.instance == observed.instance)
                && (expected.at..expected.at + self.slack).contains(&observed.at)
        };
        let after = self.expected.iter().zip(&observed).take_while(agrees).count();
        let [expected, observed] = [&self.expected, &observed].map(|side| side.get(after).cloned());
        let differs = expected.is_some() || observed.is_some();
        Ok(differs.then_some(Difference { after, expected, observed }))
    }

    fn observe<A: Application>(&self, name: &str) -> Result<Vec<ExpectedEvent>, StudyError> {
        let mut scenario = Scenario::parse(Source::new(name, self.text.as_str()), "", &[])?
            .with_files(&self.inputs);
        scenario.common.record.events = true;
        let simulation = Simulation::<A>::new(&scenario, &RunOptions::default())?;

        let scratch = tempfile::tempdir()?;
        let mut folder = Folder::create(scratch.path())?;
        simulation.run(Some(&mut folder), |_| {})?;
        let trace = folder.staged_file(&trace_name::<A>(&self.check));
        let trace = trace.expect("the bridge found this check in the scenario");

        let mut events = Vec::new();
        for line in fs::read_to_string(trace)?.lines() {
            let line: Line = serde_json::from_str(line).map_err(io::Error::from)?;
            let Some(component) = line.component else { continue };
            let event = format!("{component} {} {}", line.event, line.interaction);
            let at = Duration::from_secs_f64(line.time_s);
            if at < self.end && self.observed.contains(&event) {
                events.push(ExpectedEvent { at, event, instance: line.instance });
            }
        }
        Ok(events)
    }
}

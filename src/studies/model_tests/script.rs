//! A timed sequence as a scenario, and as the events that a run of it should show.

use std::fmt;

use gridwitness_model_check::MessageEvent;
use gridwitness_net_sim::{FaultKind, FaultSettings};
use gridwitness_sim_core::{Duration, InputFiles};
use indexmap::IndexSet;
use serde::Serialize;

use super::rules::Rules;
use super::timeline::{Fate, Flight, Timeline};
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

//! Ready-made traces, whose records name their own events.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, SimTime, composed};

use super::legend::{Place, WIDTH};
use super::panel::{MonitorSet, TraceEvent};
use super::part::{Part, split};
use super::{Outcome, Record, Value};
use crate::Number;
use crate::automaton::Direction;

/// All that is read of a record, beside its time.
pub(super) const FIELDS: [&str; 7] =
    ["event", "component", "interaction", "instance", "thread", "name", "value"];
/// The instance of the events that name none.
const DEFAULT_INSTANCE: &str = "default";

/// The fields of a send or a receive, of a sample, and of a line that names an instance.
pub(super) const KINDS: [&[&str]; 3] = [
    &["component", "interaction", "instance", "thread"],
    &["name", "value", "instance"],
    &["instance"],
];

/// Which of the [`KINDS`] a line of this `event` is, if it has fields.
pub(super) fn kind(event: &str) -> Option<usize> {
    let kinds = [("send", 0), ("receive", 0), ("sample", 1), ("instance", 2), ("missing", 2)];
    kinds.into_iter().find(|(word, _)| event.eq_ignore_ascii_case(word)).map(|(_, kind)| kind)
}

pub(super) fn push(
    monitor_set: &mut MonitorSet,
    at: SimTime,
    record: &impl Record,
    place: Option<Place>,
) -> Result<Outcome, Diagnostic> {
    if with_event(at, record, place, |traced| monitor_set.event(traced))?.is_some() {
        monitor_set.is_exercised = true;
        return Ok(Outcome::Matched);
    }
    let kind = field(record, "event")?.text();
    let is = |word| kind.trim().eq_ignore_ascii_case(word);
    let mut parts = [const { Part::Any }; WIDTH];
    if is("sample") {
        let instance = record.field("instance").map(Value::text);
        let count = instance.as_ref().map_or(Ok(0), |instance| split(instance, &mut parts))?;
        let (name, value) = (field(record, "name")?.text(), sampled(field(record, "value")?)?);
        monitor_set.sample(at, &composed(name.trim()), &parts[..count], value);
        monitor_set.is_exercised = true;
    } else if is("instance") || is("missing") {
        let instance = field(record, "instance")?.text();
        let count = split(&instance, &mut parts)?;
        match is("missing") {
            true => monitor_set.miss(at, &parts[..count]),
            false => monitor_set.register(at, &parts[..count]),
        }
    } else if is("cutoff") {
        monitor_set.cut_off(at);
    } else if !is("end") {
        let help =
            suggest(&kind, ["send", "receive", "sample", "instance", "missing", "cutoff", "end"]);
        return Err(Diagnostic::new(format!("unknown event `{kind}`")).help(help));
    }
    Ok(if is("end") { Outcome::End } else { Outcome::Matched })
}

/// Shows `record` to `look`, if it is a send or a receive.
pub(super) fn with_event<T>(
    at: SimTime,
    record: &impl Record,
    place: Option<Place>,
    look: impl FnOnce(&TraceEvent<'_>) -> T,
) -> Result<Option<T>, Diagnostic> {
    let direction = match field(record, "event")?.text().trim() {
        kind if kind.eq_ignore_ascii_case("send") => Direction::Send,
        kind if kind.eq_ignore_ascii_case("receive") => Direction::Receive,
        _ => return Ok(None),
    };
    let instance = record.field("instance").map_or(DEFAULT_INSTANCE.into(), Value::text);
    let mut parts = [const { Part::Any }; WIDTH];
    let count = split(&instance, &mut parts)?;
    Ok(Some(look(&TraceEvent {
        at,
        direction,
        component: &composed(field(record, "component")?.text().trim()),
        interaction: &composed(field(record, "interaction")?.text().trim()),
        key: &parts[..count],
        thread: record.field("thread").map(Value::text).as_deref(),
        place,
        entry: 0,
    })))
}

fn field<'a>(record: &'a impl Record, name: &str) -> Result<Value<'a>, Diagnostic> {
    record.field(name).ok_or_else(|| missing(record, name))
}

/// A sample's value. A boolean is 0 or 1.
pub(super) fn sampled(value: Value<'_>) -> Result<Number, Diagnostic> {
    value.number().or_else(|| value.flag().map(Number::from)).ok_or_else(|| {
        Diagnostic::new(format!("the sample `{value}` is neither a number nor a boolean"))
            .help("write it as in 0.07 or true")
    })
}

#[cold]
fn missing(record: &impl Record, field: &str) -> Diagnostic {
    let message = record.why_absent(field).unwrap_or_else(|| format!("`{field}` is missing"));
    Diagnostic::new(message).help(
        "an event has time_s, event, component and interaction, and a sample has \
         time_s, event, name and value; any other log needs a mapping",
    )
}

//! Ready-made traces, whose records name their own events.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, SimTime, composed};

use super::legend::{Place, WIDTH};
use super::panel::{Panel, Sighting};
use super::part::Part;
use super::{Record, Value};
use crate::automaton::Direction;

/// All that is read of a record, beside its time.
pub(super) const FIELDS: [&str; 7] =
    ["event", "component", "interaction", "instance", "thread", "name", "value"];
/// The instance of the events that name none.
const DEFAULT_INSTANCE: &str = "default";

/// Gives `record` to `panel`, and says whether it is the `end` of its trace.
pub(super) fn push(
    panel: &mut Panel,
    at: SimTime,
    record: &impl Record,
    place: Option<Place>,
) -> Result<bool, Diagnostic> {
    if sight(at, record, place, |sighting| panel.event(sighting))?.is_some() {
        return Ok(false);
    }
    let kind = field(record, "event")?.text();
    let is = |word| kind.trim().eq_ignore_ascii_case(word);
    let mut parts = [const { Part::Any }; WIDTH];
    if is("sample") {
        let instance = record.field("instance").map(Value::text);
        let count = instance.as_ref().map_or(Ok(0), |instance| split(instance, &mut parts))?;
        let (name, value) = (field(record, "name")?.text(), sampled(field(record, "value")?)?);
        panel.sample(at, &composed(name.trim()), &parts[..count], value);
    } else if is("instance") {
        let instance = field(record, "instance")?.text();
        let count = split(&instance, &mut parts)?;
        panel.enrol(at, &parts[..count]);
    } else if !is("end") {
        let help = suggest(&kind, ["send", "receive", "sample", "instance", "end"]);
        return Err(Diagnostic::new(format!("unknown event `{kind}`")).help(help));
    }
    Ok(is("end"))
}

/// Shows `record` to `look`, if it is a send or a receive.
pub(super) fn sight<T>(
    at: SimTime,
    record: &impl Record,
    place: Option<Place>,
    look: impl FnOnce(&Sighting<'_>) -> T,
) -> Result<Option<T>, Diagnostic> {
    let direction = match field(record, "event")?.text().trim() {
        kind if kind.eq_ignore_ascii_case("send") => Direction::Send,
        kind if kind.eq_ignore_ascii_case("receive") => Direction::Receive,
        _ => return Ok(None),
    };
    let instance = record.field("instance").map_or(DEFAULT_INSTANCE.into(), Value::text);
    let mut parts = [const { Part::Any }; WIDTH];
    let count = split(&instance, &mut parts)?;
    Ok(Some(look(&Sighting {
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

/// Puts the parts of `instance` in `parts`, and counts them.
fn split<'a>(instance: &'a str, parts: &mut [Part<'a>; WIDTH]) -> Result<usize, Diagnostic> {
    let mut count = 0;
    for text in instance.split(['/']) {
        *parts.get_mut(count).ok_or_else(|| {
            Diagnostic::new(format!("an instance can have at most {WIDTH} parts"))
                .help("keep only those that tell instances apart")
        })? = Part::written(text.trim());
        count += 1;
    }
    Ok(count)
}

/// A sample's value. A boolean is 0 or 1.
pub(super) fn sampled(value: Value<'_>) -> Result<f64, Diagnostic> {
    value.number().or_else(|| value.flag().map(f64::from)).ok_or_else(|| {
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

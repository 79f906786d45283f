//! The `[[event]]` and `[[sample]]` entries of a mapping. What they give is read here for mappings
//! of sites and of logs alike, which differ in where they find it.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use super::closure::Closure;
use super::step::Step;
use super::style::Styles;
use super::table::{Table, Text, Value};
use crate::automaton::{Direction, Event, EventId};
use crate::specification::Specification;

/// Something that a check can be given, and where it is found.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) subject: Subject,
    pub(super) locator: Locator,
    pub(super) span: Range<usize>,
}

/// What an entry gives.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    /// With the spans of its component and of its interaction.
    Event(Event, [Range<usize>; 2]),
    Sample {
        name: String,
        value: Text,
    },
}

/// The same, in the numbers of one specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Event(EventId),
    /// A position in [`Specification::values`].
    Sample(usize),
}

impl Subject {
    /// Reads the keys that every `[[event]]` has. One with both ends is refused at `conflict`.
    pub(crate) fn read_event(
        table: &Table<'_>,
        [send, receive, component]: [Option<Value<'_>>; 3],
        conflict: Range<usize>,
    ) -> Result<Self, Diagnostic> {
        let (direction, interaction) = match (send, receive) {
            (Some(interaction), None) => (Direction::Send, interaction.composed_text()?),
            (None, Some(interaction)) => (Direction::Receive, interaction.composed_text()?),
            (None, None) => return Err(table.missing("send` or `receive", r#"send = "Bid""#)),
            (Some(_), Some(_)) => {
                let message = "an event cannot be both a `send` and a `receive`";
                return Err(table
                    .source
                    .error(conflict, message)
                    .help("give each its own [[event]]"));
            }
        };
        let missing = || table.missing("component", r#"component = "Controller""#);
        let component = component.ok_or_else(missing)?.composed_text()?;
        let event = Event { direction, component: component.text, interaction: interaction.text };
        Ok(Self::Event(event, [component.span, interaction.span]))
    }

    /// Reads the keys that every `[[sample]]` has.
    pub(crate) fn read_sample(
        table: &Table<'_>,
        [name, value]: [Option<Value<'_>>; 2],
    ) -> Result<Self, Diagnostic> {
        let name =
            name.ok_or_else(|| table.missing("name", r#"name = "price""#))?.composed_text()?;
        let value = value.map(Value::composed_text).transpose()?.unwrap_or_else(|| name.clone());
        Ok(Self::Sample { name: name.text, value })
    }

    pub(crate) fn event(&self) -> Option<&Event> {
        if let Self::Event(event, _) = self { Some(event) } else { None }
    }

    /// What it is to `specification`, if that speaks of it.
    pub(crate) fn target(&self, specification: &Specification) -> Option<Target> {
        match self {
            Self::Event(Event { direction, component, interaction }, _) => {
                specification.find_event(*direction, component, interaction).map(Target::Event)
            }
            Self::Sample { name, .. } => specification.value_index(name).map(Target::Sample),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Locator {
    /// One step, or a sequence.
    Steps(Vec<Step>),
    Closure(Closure),
    /// Nowhere, on purpose.
    Hidden,
}

impl Entry {
    pub(super) fn event(table: Table<'_>, styles: &Styles) -> Result<Self, Diagnostic> {
        let [site, style, sequence, when, fields, thread] = Step::KEYS;
        let keys =
            ["send", "receive", "component", "hidden", site, style, sequence, when, fields, thread];
        let [send, receive, component, hidden, locator @ ..] = table.take(keys)?;
        let conflict = receive.as_ref().map_or(0..0, Value::span);
        let subject = Subject::read_event(&table, [send, receive, component], conflict)?;
        let locator = if hidden.map(Value::flag).transpose()? != Some(true) {
            Locator::Steps(Step::read(&table, locator, styles)?)
        } else if let Some(needless) = locator.iter().flatten().next() {
            let error = table.source.error(needless.span(), "a hidden event is found nowhere");
            return Err(error.help("remove either this or `hidden = true`"));
        } else {
            Locator::Hidden
        };
        Ok(Self { subject, locator, span: table.span })
    }

    pub(super) fn sample(table: Table<'_>, styles: &Styles) -> Result<Self, Diagnostic> {
        let [site, style, sequence, when, fields, _] = Step::KEYS;
        let [name, value, site, style, sequence, when, fields] =
            table.take(["name", "value", site, style, sequence, when, fields])?;
        let subject = Subject::read_sample(&table, [name, value])?;
        let steps = Step::read(&table, [site, style, sequence, when, fields, None], styles)?;
        Ok(Self { subject, locator: Locator::Steps(steps), span: table.span })
    }
}

/// As in `send Bid of Controller` or `sample price`.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event(event, _) => write!(f, "{event} of {}", event.component),
            Self::Sample { name, .. } => write!(f, "sample {name}"),
        }
    }
}

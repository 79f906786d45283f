//! The `[[event]]` and `[[sample]]` entries of a mapping.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use super::closure::Closure;
use super::step::Step;
use super::style::Styles;
use super::table::{Table, Text, Value};
use crate::automaton::Direction;

/// Something that a check can be given, and where it is found.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) gives: Gives,
    pub(super) place: Place,
    pub(super) span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Gives {
    Event { direction: Direction, interaction: Text, component: Text },
    Sample { name: Text, value: Text },
}

#[derive(Clone, Debug)]
pub(super) enum Place {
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
        let [send, receive, component, hidden, place @ ..] = table.take(keys)?;
        let (direction, interaction) = match (send, receive) {
            (Some(interaction), None) => (Direction::Send, interaction.composed_text()?),
            (None, Some(interaction)) => (Direction::Receive, interaction.composed_text()?),
            (None, None) => return Err(table.missing("send` or `receive", r#"send = "Bid""#)),
            (Some(_), Some(second)) => {
                let message = "an event cannot be both a `send` and a `receive`";
                let error = table.source.error(second.span(), message);
                return Err(error.help("give each its own [[event]]"));
            }
        };
        let component =
            component.ok_or_else(|| table.missing("component", r#"component = "Controller""#))?;
        let gives = Gives::Event { direction, interaction, component: component.composed_text()? };
        let place = if hidden.map(Value::flag).transpose()? != Some(true) {
            Place::Steps(Step::read(&table, place, styles)?)
        } else if let Some(needless) = place.iter().flatten().next() {
            let error = table.source.error(needless.span(), "a hidden event is found nowhere");
            return Err(error.help("remove either this or `hidden = true`"));
        } else {
            Place::Hidden
        };
        Ok(Self { gives, place, span: table.span })
    }

    pub(super) fn sample(table: Table<'_>, styles: &Styles) -> Result<Self, Diagnostic> {
        let [site, style, sequence, when, fields, _] = Step::KEYS;
        let [name, value, site, style, sequence, when, fields] =
            table.take(["name", "value", site, style, sequence, when, fields])?;
        let name =
            name.ok_or_else(|| table.missing("name", r#"name = "price""#))?.composed_text()?;
        let value = value.map(Value::composed_text).transpose()?.unwrap_or_else(|| name.clone());
        let steps = Step::read(&table, [site, style, sequence, when, fields, None], styles)?;
        let (gives, place) = (Gives::Sample { name, value }, Place::Steps(steps));
        Ok(Self { gives, place, span: table.span })
    }
}

/// As in `send Bid of Controller` or `sample price`.
impl fmt::Display for Gives {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event { direction, interaction, component } => {
                write!(f, "{direction} {} of {}", interaction.text, component.text)
            }
            Self::Sample { name, .. } => write!(f, "sample {}", name.text),
        }
    }
}

//! A counterexample as text.

use std::fmt::{self, Display};

use gridwitness_sim_core::Diagnostic;

use super::{Counterexample, Ending, Message, Move};

/// Of a longer run, the text shows only this many steps at each end.
const SHOWN: usize = 100;
/// The width after which the parts of a state go on to another line.
const WIDTH: usize = 90;
const MARGIN: &str = "       ";

impl Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, "start  ", self.initial.iter().map(|(name, value)| format!("{name} = {value}")))?;
        let hidden = SHOWN..self.steps.len().saturating_sub(SHOWN);
        for (position, step) in self.steps.iter().enumerate() {
            if self.ending == (Ending::Loop { from: position }) {
                writeln!(f, " loop")?;
            }
            if hidden.contains(&position) {
                if position == hidden.start {
                    writeln!(f, "  ...  {} more, which --out and --json have", hidden.len())?;
                }
                continue;
            }
            write!(f, "{:>5}  {step}", position + 1)?;
            step.messages.iter().try_for_each(|message| write!(f, "; {message}"))?;
            writeln!(f)?;
            let changes = step.changes.iter().map(|(name, value)| match value {
                Some(value) => format!("{name} = {value}"),
                None => format!("{name} is empty"),
            });
            list(f, &format!("{MARGIN}  "), changes)?;
        }
        if !self.steps.is_empty() && !matches!(self.ending, Ending::Loop { .. }) {
            let state = self.last_state();
            list(f, "  end  ", state.iter().map(|(name, value)| format!("{name} = {value}")))?;
        }
        if self.ending != Ending::Reached {
            writeln!(f, "{MARGIN}{}", self.ending)?;
        }
        let Some(knot) = &self.knot else { return Ok(()) };
        knot.waits.iter().try_for_each(|wait| writeln!(f, "{MARGIN}  {wait}"))?;
        match knot.cycle.first() {
            Some(first) => writeln!(f, "cycle  {} -> {first}", knot.cycle.join(" -> ")),
            None => Ok(()),
        }
    }
}

/// Writes `items` after a `heading`, on as many lines as they need.
fn list(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    items: impl Iterator<Item = String>,
) -> fmt::Result {
    let mut column = 0;
    for item in items {
        let width = item.chars().count() + 2;
        match column {
            0 => f.write_str(heading)?,
            _ if column + width <= WIDTH => f.write_str("; ")?,
            _ => {
                write!(f, ";\n{:1$}", "", heading.len())?;
                column = 0;
            }
        }
        f.write_str(&item)?;
        column += width;
    }
    if column > 0 { writeln!(f) } else { Ok(()) }
}

impl Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reached => f.write_str("whatever follows"),
            Self::Deadlock => f.write_str("deadlock: nothing can happen"),
            Self::PartialDeadlock => f.write_str("partial deadlock: some parts never move again"),
            Self::Rest => f.write_str("the model ends here"),
            Self::Loop { from } => write!(f, "and again from step {}, for ever", from + 1),
        }
    }
}

/// As in `Waiter: serve(table = 2)`.
impl Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.component.is_empty() && !self.transition.starts_with(&self.component) {
            write!(f, "{}: ", self.component)?;
        }
        f.write_str(&self.label())
    }
}

impl Move {
    /// The transition and its binding.
    pub(super) fn label(&self) -> String {
        label(&self.transition, &self.binding)
    }
}

/// As in `send Bid(1, 2)`.
impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.event, self.label())
    }
}

impl Message {
    /// The message and its content.
    pub(super) fn label(&self) -> String {
        call(&self.interaction, &self.content)
    }
}

/// As in `pick_up(i = 2)`.
pub(crate) fn label(
    transition: &str,
    binding: impl IntoIterator<Item = (impl Display, impl Display)>,
) -> String {
    let binding = binding.into_iter().map(|(name, value)| format!("{name} = {value}"));
    call(transition, &Vec::from_iter(binding).join(", "))
}

fn call(name: &str, arguments: &str) -> String {
    match arguments {
        "" => name.to_owned(),
        tuple if tuple.starts_with('(') && tuple.ends_with(')') => format!("{name}{tuple}"),
        _ => format!("{name}({arguments})"),
    }
}

impl Counterexample {
    /// Adds to a `fault` that shows in its last state how that state is reached.
    pub(crate) fn explain(&self, fault: Diagnostic) -> Diagnostic {
        const LAST: usize = 12;
        let earlier = self.steps.len().saturating_sub(LAST);
        let steps = Vec::from_iter(self.steps[earlier..].iter().map(Move::to_string)).join(", ");
        let when = match earlier {
            _ if steps.is_empty() => "this happens in the initial state".to_owned(),
            0 => format!("this happens after {steps}"),
            _ => format!("this happens after {} steps, the last being {steps}", self.steps.len()),
        };
        let help = Vec::from_iter(fault.remedy().into_iter().chain([&*when])).join("\n");
        fault.help(help)
    }
}

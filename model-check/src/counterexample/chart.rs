//! A counterexample as a sequence diagram.

use std::fmt::{self, Write};

use gridwitness_verifier::automaton::Direction;
use indexmap::IndexSet;

use super::{Counterexample, Ending, Message};

/// The lifeline of steps that belong to no component.
const WHOLE: &str = "Model";

/// The lifelines and rows of a sequence diagram, for any renderer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chart {
    /// Who takes part, in order of appearance.
    pub lifelines: Vec<String>,
    /// One for each end of a message, and for each step that has none.
    pub rows: Vec<Row>,
}

/// Something that happens on one lifeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The position of its step in the run.
    pub step: usize,
    /// The position of its lifeline.
    pub lifeline: usize,
    /// The message with its content, or the transition with its binding.
    pub label: String,
    /// What it is.
    pub arrow: Arrow,
}

/// What a [`Row`] is. The other end of a message is given as the position of its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrow {
    /// A step that neither sends nor receives.
    Internal,
    /// A send, and its receipt if the run has one.
    Send(Option<usize>),
    /// A receipt, and its send if the run has one.
    Receive(Option<usize>),
}

impl Counterexample {
    /// Lays it out. A receipt is drawn from the oldest send of the same message and content.
    pub fn chart(&self) -> Chart {
        let (mut lifelines, mut rows) = (IndexSet::new(), Vec::<Row>::new());
        let mut lifeline =
            |name: &str| lifelines.insert_full(if name.is_empty() { WHOLE } else { name }.into()).0;
        let mut underway = Vec::<(&Message, usize)>::new();
        for (step, taken) in self.steps.iter().enumerate() {
            if taken.messages.is_empty() {
                let (lifeline, label) = (lifeline(&taken.component), taken.label());
                rows.push(Row { step, lifeline, label, arrow: Arrow::Internal });
            }
            for message in &taken.messages {
                let arrow = if message.event == Direction::Send {
                    underway.push((message, rows.len()));
                    Arrow::Send(None)
                } else {
                    let oldest = underway.iter().position(|(sent, _)| {
                        sent.interaction == message.interaction && sent.content == message.content
                    });
                    let send = oldest.map(|position| underway.remove(position).1);
                    if let Some(send) = send {
                        rows[send].arrow = Arrow::Send(Some(rows.len()));
                    }
                    Arrow::Receive(send)
                };
                let (lifeline, label) = (lifeline(&message.component), message.label());
                rows.push(Row { step, lifeline, label, arrow });
            }
        }
        Chart { lifelines: lifelines.into_iter().collect(), rows }
    }

    /// The diagram in PlantUML, which has only level arrows: each is drawn where it is sent, and a
    /// note marks its arrival if the receiver does anything else in between.
    pub fn plantuml(&self) -> String {
        let mut text = String::new();
        self.write_plantuml(&mut text).expect("a string takes any text");
        text
    }

    fn write_plantuml(&self, out: &mut String) -> fmt::Result {
        let Chart { mut lifelines, rows } = self.chart();
        if lifelines.is_empty() {
            lifelines.push(WHOLE.to_owned());
        }
        let names = Vec::from_iter(lifelines.iter().map(|name| participant(name)));
        writeln!(out, "@startuml\ntitle {}: {}", plain(&self.model), plain(&self.property))?;
        names.iter().try_for_each(|name| writeln!(out, "participant {name}"))?;
        let mut indent = "";
        for (position, Row { step, lifeline, label, arrow }) in rows.iter().enumerate() {
            if indent.is_empty() && self.ending == (Ending::Loop { from: *step }) {
                writeln!(out, "loop for ever")?;
                indent = "  ";
            }
            let (name, label) = (&names[*lifeline], plain(label));
            let line = match *arrow {
                Arrow::Internal => format!("{name} -> {name} : {label}"),
                Arrow::Send(None) => format!("{name} ->>] : {label}"),
                Arrow::Send(Some(receipt)) => {
                    format!("{name} ->> {} : {label}", names[rows[receipt].lifeline])
                }
                Arrow::Receive(None) => format!("[->> {name} : {label}"),
                Arrow::Receive(Some(send)) => {
                    if rows[send + 1..position].iter().all(|row| row.lifeline != *lifeline) {
                        continue;
                    }
                    format!("note over {name} : {label} arrives")
                }
            };
            writeln!(out, "{indent}{line}")?;
        }
        match self.ending {
            Ending::Reached => {}
            Ending::Loop { .. } => writeln!(out, "end")?,
            ending => writeln!(out, "== {ending} ==")?,
        }
        writeln!(out, "@enduml")
    }
}

fn participant(name: &str) -> String {
    match name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        true => name.to_owned(),
        false => format!("\"{}\"", plain(name).replace('"', "'")),
    }
}

/// `text` on one line.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

//! The page of one run of a model.

use gridwitness_model_check::counterexample::{Arrow, Chart};
use gridwitness_model_check::{Counterexample, Ending};
use minijinja::context;

use super::sequence::{Head, Message, Role, Sequence};
use super::words::counted;

/// Of a longer run, only this many rows at its end are drawn.
const DRAWN: usize = 400;

/// A page that shows `run` as a sequence diagram and as text. `command` found it.
pub(crate) fn run_page(run: &Counterexample, verdict: &str, command: &str) -> String {
    let values = context! {
        name => &run.model,
        headline => &run.property,
        size => counted(run.steps.len() as u64, "step"),
        diagram => super::value(draw(run)),
        text => run.to_string(),
        verdict,
        command,
    };
    super::fill("counterexample.html", values)
}

fn draw(run: &Counterexample) -> Sequence {
    let Chart { lifelines, rows } = run.chart();
    let first = rows.len().saturating_sub(DRAWN);
    let name = |row: usize| Some(lifelines[rows[row].lifeline].clone());
    // An arrow is drawn at its last row, from the row of its send if that is in the picture.
    let arrow = |row: usize| {
        let (from, to, head, sent) = match rows[row].arrow {
            Arrow::Internal => (name(row), name(row), Head::Filled, row),
            Arrow::Send(Some(_)) => return None,
            Arrow::Send(None) => (name(row), None, Head::Underway, row),
            Arrow::Receive(Some(sent)) if sent >= first => {
                (name(sent), name(row), Head::Open, sent)
            }
            Arrow::Receive(_) => (None, name(row), Head::Open, row),
        };
        Some((
            Message { from, to, head, label: rows[row].label.clone(), ..Message::default() },
            sent,
        ))
    };
    let messages = Vec::from_iter((first..rows.len()).filter_map(|row| Some(arrow(row)?.0)));
    let heads = Vec::from_iter(lifelines.iter().map(|name| (name.clone(), name.clone())));
    let mut sequence = Sequence::new(&heads, &messages, run.steps.len().to_string().len() + 1);
    if first > 0 {
        sequence.rule(&counted(rows[first].step as u64, "earlier step"), Role::Unreached);
    }
    let (mut heights, mut frame) = (Vec::new(), None);
    for (position, row) in rows.iter().enumerate().skip(first) {
        if frame.is_none() && matches!(run.ending, Ending::Loop { from } if from <= row.step) {
            let opened = *frame.insert(sequence.open(0));
            sequence.caption(opened, "loop for ever");
        }
        let y = sequence.row();
        heights.push(y);
        sequence.time(y, (row.step + 1).to_string());
        if let Some((message, sent)) = arrow(position) {
            sequence.arrow(&message, heights[sent - first], y);
        }
    }
    match (frame, run.ending) {
        (Some(frame), _) => sequence.close(frame),
        (None, Ending::Reached) => {}
        (None, ending) => _ = sequence.rule(&ending.to_string(), Role::Diverging),
    }
    sequence
}

//! Time limits between messages. Each has a clock, which one event starts and another stops.

use gridwitness_sim_core::{Diagnostic, Source};

use super::graph::{self, Node};
use super::wording::Span;
use crate::diagram::Place;

/// How many time limits a diagram may have.
pub(super) const MAX_LIMITS: usize = Clocks::BITS as usize;

/// A set of time limits, with a bit for each.
pub(crate) type Clocks = u16;

/// How long may pass from the sending of one message to the receiving of another.
#[derive(Clone, Debug)]
pub(crate) struct TimeLimit {
    /// As in `at most 60 ms from send Bid to receive BidRsp`.
    pub(crate) text: String,
    pub(crate) span: Span,
    pub(crate) place: Place,
}

impl TimeLimit {
    pub(super) fn refuse(&self, source: &Source, why: &str, remedy: &str) -> Diagnostic {
        let message = format!("the time limit `{}` cannot be checked: {why}", self.text);
        self.place.error(source, message).help(remedy)
    }
}

/// What an event does to the clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ClockActions {
    pub(crate) starts: Clocks,
    pub(crate) stops: Clocks,
    /// The clocks on which the arrows that the event could be disagree.
    disputed: Clocks,
}

impl ClockActions {
    pub(super) fn merge(self, other: Self) -> Self {
        let differing = (self.starts ^ other.starts) | (self.stops ^ other.stops);
        Self { disputed: self.disputed | other.disputed | differing, ..self }
    }
}

/// For each node, the clocks that every way of ending must stop.
///
/// Fails unless the trace always shows which start each stop belongs to.
pub(super) fn must_stop(
    nodes: &[Node],
    limits: &[TimeLimit],
    source: &Source,
) -> Result<Vec<Clocks>, Diagnostic> {
    let mut must_stop = vec![0; nodes.len()];
    for (position, limit) in limits.iter().enumerate() {
        let clock: Clocks = 1 << position;
        let mut edges = nodes.iter().flat_map(|node| &node.edges);
        if let Some(edge) = edges.find(|edge| edge.label.timing.disputed & clock != 0) {
            let why = format!(
                "an event of the message on line {} could be either of two arrows, of which \
                 only one has the anchor",
                edge.label.line
            );
            let remedy = "draw the shared message once, outside the fragment, or rename one";
            return Err(limit.refuse(source, &why, remedy));
        }
        if !alternates(nodes, clock) {
            let why = "its second message can come before its first, or twice after it";
            let remedy = "anchor a request and the one reply that its sender waits for";
            return Err(limit.refuse(source, why, remedy));
        }
        let is_released = |node: &Node| {
            !node.endings.is_empty()
                || node.edges.iter().any(|it| it.label.timing.starts & clock != 0)
        };
        let escapes =
            graph::leads_to(nodes, is_released, |edge| edge.label.timing.stops & clock == 0);
        for (must_stop, escapes) in must_stop.iter_mut().zip(escapes) {
            *must_stop |= if escapes { 0 } else { clock };
        }
    }
    Ok(must_stop)
}

/// Whether each stop of `clock` follows a start of its own, or else is all that the clock sees.
fn alternates(nodes: &[Node], clock: Clocks) -> bool {
    #[derive(Clone, Copy)]
    enum Phase {
        Fresh,
        Running,
        Stopped,
        NeverStarted,
    }
    let mut seen = vec![[false; 4]; nodes.len()];
    let mut fresh = vec![(0, Phase::Fresh)];
    while let Some((node, phase)) = fresh.pop() {
        for edge in &nodes[node].edges {
            let ClockActions { starts, stops, .. } = edge.label.timing;
            let next = match (phase, starts & clock != 0, stops & clock != 0) {
                (_, false, false) => phase,
                (Phase::NeverStarted, ..) | (Phase::Stopped, _, true) => return false,
                (Phase::Fresh, _, true) => Phase::NeverStarted,
                (Phase::Running, _, true) => Phase::Stopped,
                (_, true, false) => Phase::Running,
            };
            if !std::mem::replace(&mut seen[edge.to][next as usize], true) {
                fresh.push((edge.to, next));
            }
        }
    }
    true
}

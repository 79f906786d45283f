//! Finds the loops that a diagram may end in, whose passes each have a deadline of their own.

use super::{Automaton, EventId, StateId, TransitionId};

/// Where an automaton is in a trailing loop.
#[derive(Debug)]
pub(crate) struct TrailingLoop {
    /// By state: whether a trace may end there, or else begin another pass.
    is_between: Vec<bool>,
    /// By transition: whether it begins a pass, or leaves the loop.
    renews: Vec<bool>,
}

impl TrailingLoop {
    pub(crate) fn of(automaton: &Automaton) -> Self {
        let accepting = || automaton.state_ids().filter(|&state| automaton.is_accepting(state));
        // An event begins a pass if it can follow one possible end, and then a later one.
        let recurs = |event: EventId| {
            let sources = || accepting().filter(move |&it| automaton.step(it, event).is_some());
            let taken = sources().flat_map(|state| automaton.outgoing(state));
            let taken = taken.map(|id| automaton.transition(id)).filter(|it| it.event == event);
            let is_reached = reached(automaton, taken.map(|transition| transition.to));
            sources().any(|state| is_reached[state.index()])
        };
        let begins_pass = Vec::from_iter(automaton.event_ids().map(recurs));
        let begins = |id| begins_pass[automaton.transition(id).event.index()];
        let is_between =
            |state| automaton.is_accepting(state) && automaton.outgoing(state).any(begins);
        let is_inside =
            reached(automaton, automaton.state_ids().filter(|&state| is_between(state)));
        let mut passes = Self {
            is_between: automaton.state_ids().map(is_between).collect(),
            renews: vec![false; automaton.transitions().len()],
        };
        for state in automaton.state_ids().filter(|state| is_inside[state.index()]) {
            for id in automaton.outgoing(state) {
                passes.renews[id.index()] = passes.is_between[state.index()] || begins(id);
            }
        }
        passes
    }

    /// Whether an instance in `state` may wait for its next pass for as long as it likes.
    pub(crate) fn is_between(&self, state: StateId) -> bool {
        self.is_between[state.index()]
    }

    /// Whether an instance's time starts again with this transition.
    pub(crate) fn renews(&self, transition: TransitionId) -> bool {
        self.renews[transition.index()]
    }
}

/// By state, whether it is one of `starts` or follows from one.
fn reached(automaton: &Automaton, starts: impl Iterator<Item = StateId>) -> Vec<bool> {
    let (mut is_reached, mut open) = (vec![false; automaton.state_count()], Vec::from_iter(starts));
    while let Some(state) = open.pop() {
        if !std::mem::replace(&mut is_reached[state.index()], true) {
            open.extend(automaton.outgoing(state).map(|id| automaton.transition(id).to));
        }
    }
    is_reached
}

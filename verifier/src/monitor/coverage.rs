//! Which transitions were taken. Each cell of the table is first used by the slow path, so those
//! steps alone keep the record, and the quick ones know nothing of it.

use super::{Monitors, Names};
use crate::Coverage;
use crate::automaton::TransitionId;

impl<const N: usize, M: Names> Monitors<N, M> {
    /// Has the report list the transitions. Call it before the first event.
    pub(crate) fn record_coverage(&mut self) {
        self.covered = vec![false; self.automaton.transitions().len()];
    }

    pub(super) fn cover(&mut self, transition: TransitionId) {
        if let Some(covered) = self.covered.get_mut(transition.index()) {
            *covered = true;
        }
    }

    pub(super) fn coverage(&self) -> Vec<Coverage> {
        let transitions = self.automaton.transitions().iter().zip(&self.covered);
        let listed = transitions.map(|(transition, &covered)| {
            let event = &self.automaton.events()[transition.event.index()];
            Coverage {
                from: transition.from.index(),
                to: transition.to.index(),
                event: event.to_string(),
                component: event.component.clone(),
                line: transition.line,
                covered,
            }
        });
        listed.collect()
    }
}

//! The wait-for graph of a state of a composition.

use gridwitness_sim_core::Diagnostic;
use indexmap::IndexSet;

use super::{Awaited, CompositionSystem};
use crate::deadlock::{Knot, Party, Wait, WaitGraph};

impl CompositionSystem {
    /// The charts that can never move again from `state`, if there are any.
    pub(super) fn find_knot(&self, state: &[u8]) -> Result<Option<Knot>, Diagnostic> {
        let (members, awaited) = (&self.composition().members, self.awaited(state)?);
        let locals = self.composition().decode(state).members;
        let party = |member: usize| match (&members[member].chart, &awaited[member]) {
            (chart, Some(awaited)) => {
                Party::Waiting { on: senders(awaited), must_finish: chart.can_finish() }
            }
            // One that starts in a final state may still have its first messages to send.
            (_, None) if locals[member].is_starting => Party::Running,
            (chart, None) if chart.has_finished(&locals[member].snapshot) => Party::Finished,
            (_, None) => Party::Running,
        };
        let graph = WaitGraph((0..members.len()).map(party).collect());
        let is_stuck = graph.stuck();
        if !is_stuck.contains(&true) {
            return Ok(None);
        }
        // While others go on, a chart with no end to come to may simply have done its work.
        let cycle = graph.cycle(&is_stuck);
        let is_kept_from_end = |it: usize| is_stuck[it] && members[it].chart.can_finish();
        if cycle.is_none()
            && !(0..members.len()).any(is_kept_from_end)
            && graph.0.iter().any(|party| matches!(party, Party::Running))
        {
            return Ok(None);
        }

        let name = |member: usize| members[member].name.clone();
        let wait = |member: usize| {
            let awaited = awaited[member].as_ref().filter(|_| is_stuck[member])?;
            Some(Wait {
                component: name(member),
                events: awaited.iter().map(|it| it.event.clone()).collect(),
                senders: senders(awaited).into_iter().map(name).collect(),
            })
        };
        let is_running = |&it: &usize| !is_stuck[it] && !matches!(graph.0[it], Party::Finished);
        Ok(Some(Knot {
            cycle: cycle.into_iter().flatten().map(name).collect(),
            waits: (0..members.len()).filter_map(wait).collect(),
            running: (0..members.len()).filter(is_running).map(name).collect(),
        }))
    }
}

fn senders(awaited: &[Awaited]) -> Vec<usize> {
    Vec::from_iter(IndexSet::<_>::from_iter(awaited.iter().flat_map(|it| &it.senders).copied()))
}

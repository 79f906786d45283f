//! The wait-for graph of a state of a composition.

use std::cell::OnceCell;

use gridwitness_sim_core::Diagnostic;
use indexmap::IndexSet;

use super::state::Local;
use super::{Composition, Member};
use crate::deadlock::{Hope, Knot, Party, Wait, WaitGraph};

impl Composition {
    /// The charts that can never move again from `state`, if there are any.
    pub(super) fn find_knot(&self, state: &[u8]) -> Result<Option<Knot>, Diagnostic> {
        let (members, locals) = (&self.members, self.decode(state).members);
        let graph = self.wait_graph(&locals)?;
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
            let events = IndexSet::<_>::from_iter(self.awaited_messages(member, &locals[member]));
            let senders = IndexSet::<_>::from_iter(graph.0[member].awaited());
            Wait {
                component: name(member),
                events: events.into_iter().map(ToString::to_string).collect(),
                senders: senders.into_iter().map(name).collect(),
            }
        };
        let is_running = |&it: &usize| !is_stuck[it] && !matches!(graph.0[it], Party::Finished);
        Ok(Some(Knot {
            cycle: cycle.into_iter().flatten().map(name).collect(),
            waits: (0..members.len()).filter(|&it| is_stuck[it]).map(wait).collect(),
            running: (0..members.len()).filter(is_running).map(name).collect(),
        }))
    }

    fn wait_graph(&self, locals: &[Local]) -> Result<WaitGraph, Diagnostic> {
        let futures = vec![OnceCell::new(); locals.len()];
        let may_send = |sender: usize, send: usize| {
            let (chart, local) = (&self.members[sender].chart, &locals[sender]);
            local.is_starting
                || local.delayed.contains(&send)
                || futures[sender].get_or_init(|| chart.future_sends(&local.snapshot))[send]
        };
        let party = |(member, local): (usize, &Local)| {
            let chart = &self.members[member].chart;
            // One that starts in a final state may still have its first messages to send.
            if chart.has_finished(&local.snapshot) && !local.is_starting {
                return Ok(Party::Finished);
            } else if self.moves_unaided(member, local)? {
                return Ok(Party::Running);
            }
            // Nothing changes in a chart while it waits, so a guard that is false stays false.
            // One with a fault is reported only if its message does come.
            let refuses = |event| matches!(chart.accepts(&local.snapshot, event), Ok(false));
            let awaited = self.awaited_messages(member, local);
            let sends = awaited.flat_map(|descriptor| self.sends_to(member, descriptor));
            let on = sends.map(|(sender, send)| {
                // The sender may be on its way to an `end` that allows this wait.
                let hope = if self.end.is_some() {
                    Hope::Alive
                } else if !may_send(sender, send) {
                    Hope::Spent
                } else if refuses(&self.members[sender].chart.sends[send].event) {
                    Hope::Refused
                } else {
                    Hope::Alive
                };
                (sender, hope)
            });
            Ok(Party::Waiting { on: on.collect(), must_finish: chart.can_finish() })
        };
        locals.iter().enumerate().map(party).collect::<Result<_, _>>().map(WaitGraph)
    }

    fn moves_unaided(&self, member: usize, local: &Local) -> Result<bool, Diagnostic> {
        let Member { chart, inputs, .. } = &self.members[member];
        let mut is_free = local.is_starting
            || !local.delayed.is_empty()
            || self.next_message(member, local)?.is_some();
        for input in inputs {
            is_free = is_free || chart.accepts(&local.snapshot, input)?;
        }
        Ok(is_free)
    }
}

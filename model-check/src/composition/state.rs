//! The state of a composition, and its bytes.

use super::{Composition, Member};
use crate::chart::{Snapshot, read_number, write_number};

#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) members: Vec<Local>,
    /// How many messages have been lost, if that is bounded.
    pub(super) lost: u64,
}

/// One member's part.
#[derive(Clone, Debug)]
pub(super) struct Local {
    pub(super) snapshot: Snapshot,
    /// The messages that it has not taken, the oldest first.
    pub(super) inbox: Vec<usize>,
    /// Its sends whose delays are running, the oldest first.
    pub(super) delayed: Vec<usize>,
    /// Whether it has yet to send what it sends on entering its initial states.
    pub(super) is_starting: bool,
}

impl Composition {
    pub(super) fn encode(&self, state: &State, bytes: &mut Vec<u8>) {
        for (member, local) in self.members.iter().zip(&state.members) {
            member.chart.encode(&local.snapshot, bytes);
            write_number((local.delayed.len() as u64) << 1 | u64::from(local.is_starting), bytes);
            write_number(local.inbox.len() as u64, bytes);
            let items = local.delayed.iter().chain(&local.inbox);
            items.for_each(|&item| write_number(item as u64, bytes));
        }
        write_number(state.lost, bytes);
    }

    pub(super) fn decode(&self, mut bytes: &[u8]) -> State {
        let members = self.members.iter().map(|Member { chart, .. }| {
            let snapshot = chart.decode(&mut bytes);
            let (head, waiting) = (read_number(&mut bytes), read_number(&mut bytes));
            let [delayed, inbox] = [head >> 1, waiting]
                .map(|count| (0..count).map(|_| read_number(&mut bytes) as usize).collect());
            Local { snapshot, inbox, delayed, is_starting: head & 1 == 1 }
        });
        State { members: members.collect(), lost: read_number(&mut bytes) }
    }

    /// The parts of `state` that have something to show. A chart's constants have not.
    pub(super) fn describe(&self, state: &State) -> Vec<(String, String)> {
        let mut parts = Vec::new();
        for (Member { name, chart, .. }, local) in self.members.iter().zip(&state.members) {
            let Snapshot { histories, values, .. } = &local.snapshot;
            let id = |state: usize| &*chart.states[state].id;
            parts.push((name.clone(), list(chart.leaves(&local.snapshot).map(id))));
            for (&history, states) in histories {
                let recorded = list(states.iter().copied().map(id));
                parts.push((format!("history({name}.{})", id(history)), recorded));
            }
            for ((key, variable), &word) in chart.variables.iter().zip(values) {
                if variable.is_assigned {
                    let value = chart.value(word, variable.kind).to_string();
                    parts.push((format!("{name}.{key}"), value));
                }
            }
            let inbox = local.inbox.iter().map(|&message| &*self.messages[message]);
            let delayed = local.delayed.iter().map(|&send| &*chart.sends[send].event);
            parts.push((format!("inbox({name})"), list(inbox)));
            parts.push((format!("delayed({name})"), list(delayed)));
        }
        parts.extend((state.lost > 0).then(|| ("lost".to_owned(), state.lost.to_string())));
        parts.retain(|(_, shown)| !shown.is_empty());
        parts
    }
}

fn list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(words).join(", ")
}

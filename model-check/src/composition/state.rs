//! The state of a composition, and its bytes.

use gridwitness_sim_core::diagnostic::counted;

use super::zone::Zone;
use super::{Composition, Member};
use crate::chart::Snapshot;
use crate::varint::{read_number, write_number};

#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) members: Vec<Local>,
    /// How many messages have been lost, if that is bounded.
    pub(super) lost: u64,
    /// What ended the run. To block the sender or drop the message instead would hide runs.
    pub(super) overflow: Option<Overflow>,
    /// When the running delays can end, if the composition is `prompt`.
    pub(super) zone: Option<Zone>,
}

/// A send of a member that found no room in an inbox, or else among its running delays.
#[derive(Clone, Copy, Debug)]
pub(super) struct Overflow {
    pub(super) member: usize,
    pub(super) send: usize,
    pub(super) is_of_delays: bool,
}

/// A message in an inbox.
#[derive(Clone, Copy, Debug)]
pub(super) struct QueuedMessage {
    pub(super) message: usize,
    /// Whether the chart sent it to itself.
    pub(super) is_own: bool,
}

/// Whether the state with these `bytes` has an overflow, without decoding it all.
pub(super) fn has_overflow(mut bytes: &[u8]) -> bool {
    read_number(&mut bytes) != 0
}

/// One member's part.
#[derive(Clone, Debug)]
pub(super) struct Local {
    pub(super) snapshot: Snapshot,
    /// The messages that it has not taken, the oldest first.
    pub(super) inbox: Vec<QueuedMessage>,
    /// Its sends whose delays are running, the oldest first.
    pub(super) delayed: Vec<usize>,
    /// Whether it has yet to send what it sends on entering its initial states.
    pub(super) is_starting: bool,
}

impl Composition {
    pub(super) fn encode(&self, state: &State, bytes: &mut Vec<u8>) {
        write_number(state.overflow.map_or(0, |it| it.member as u64 + 1), bytes);
        if let Some(Overflow { send, is_of_delays, .. }) = state.overflow {
            write_flagged(send, is_of_delays, bytes);
        }
        for (member, local) in self.members.iter().zip(&state.members) {
            member.chart.encode(&local.snapshot, bytes);
            write_flagged(local.delayed.len(), local.is_starting, bytes);
            write_number(local.inbox.len() as u64, bytes);
            local.delayed.iter().for_each(|&send| write_number(send as u64, bytes));
            local.inbox.iter().for_each(|it| write_flagged(it.message, it.is_own, bytes));
        }
        write_number(state.lost, bytes);
        state.zone.iter().for_each(|zone| zone.encode(bytes));
    }

    pub(super) fn decode(&self, mut bytes: &[u8]) -> State {
        let overflow = (read_number(&mut bytes) as usize).checked_sub(1).map(|member| {
            let (send, is_of_delays) = read_flagged(&mut bytes);
            Overflow { member, send, is_of_delays }
        });
        let members = self.members.iter().map(|Member { chart, .. }| {
            let snapshot = chart.decode(&mut bytes);
            let ((running, is_starting), unread) =
                (read_flagged(&mut bytes), read_number(&mut bytes));
            let delayed = (0..running).map(|_| read_number(&mut bytes) as usize).collect();
            let inbox = (0..unread).map(|_| read_flagged(&mut bytes));
            let inbox = inbox.map(|(message, is_own)| QueuedMessage { message, is_own }).collect();
            Local { snapshot, inbox, delayed, is_starting }
        });
        let (members, lost) = (Vec::from_iter(members), read_number(&mut bytes));
        let delays = members.iter().map(|local| local.delayed.len()).sum();
        let zone = self.transport.time_unit.map(|_| Zone::decode(delays, &mut bytes));
        State { members, lost, overflow, zone }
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
                    let value = chart.value(word, variable.kind);
                    let shown = value.map_or_else(|it| format!("{it:?}"), |it| it.to_string());
                    parts.push((format!("{name}.{key}"), shown));
                }
            }
            let inbox = local.inbox.iter().map(|queued| &*self.messages[queued.message]);
            let delayed = local.delayed.iter().map(|&send| &*chart.sends[send].event);
            parts.push((format!("inbox({name})"), list(inbox)));
            parts.push((format!("delayed({name})"), list(delayed)));
        }
        parts.extend((state.lost > 0).then(|| ("lost".to_owned(), state.lost.to_string())));
        parts.extend(state.overflow.map(|it| ("queue overflow".to_owned(), self.overflow(it))));
        parts.retain(|(_, shown)| !shown.is_empty());
        parts
    }

    fn overflow(&self, Overflow { member, send, is_of_delays }: Overflow) -> String {
        let Member { chart, routes, .. } = &self.members[member];
        let (full, what) = match routes[send].to {
            Some(to) if !is_of_delays => (to, "unread message"),
            _ => (member, "delayed send"),
        };
        let (event, name) = (&chart.sends[send].event, &self.members[full].name);
        let held = counted(self.transport.capacity, what);
        format!("no room for {event} at {name}, where `inbox` allows {held}")
    }
}

fn write_flagged(number: usize, flag: bool, bytes: &mut Vec<u8>) {
    write_number((number as u64) << 1 | u64::from(flag), bytes);
}

fn read_flagged(bytes: &mut &[u8]) -> (usize, bool) {
    let word = read_number(bytes);
    ((word >> 1) as usize, word & 1 == 1)
}

fn list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(words).join(", ")
}

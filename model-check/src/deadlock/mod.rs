//! The wait-for graph: which parts of a model wait for ever, and the cycle that they wait in.
//!
//! A part waits for any one of several messages, and any sender of those would free it. So a cycle
//! alone shows nothing. A part is stuck only if all that it waits for have finished or are stuck
//! too: a knot, in the terms of the OR model of deadlock.

mod partial;

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use partial::{Movers, find_knots_from, knot_in};

/// The parts of a model that can never move again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Knot {
    /// A shortest cycle of them, each waiting for the next, and the last for the first. It is empty
    /// if they only wait for parts that have finished, or that run on but can no longer help them.
    pub cycle: Vec<String>,
    /// What each of them waits for.
    pub waits: Vec<Wait>,
    /// The other parts that have not finished.
    pub running: Vec<String>,
}

/// What one part waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// The part.
    pub component: String,
    /// The messages, any of which would do.
    pub events: Vec<String>,
    /// The parts that have a send of one.
    pub senders: Vec<String>,
}

/// A node of the wait-for graph.
pub(crate) enum Party {
    Running,
    Finished,
    Waiting {
        /// The sender of each message that it awaits.
        on: Vec<(usize, Hope)>,
        /// Whether it has an end to come to or a reply to get, unlike a server.
        must_move: bool,
    },
}

/// Whether an awaited message can free a party.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hope {
    Alive,
    /// Its sender will never send it.
    Spent,
    /// It would not be taken if it came.
    Refused,
}

impl Party {
    pub(crate) fn must_move(&self) -> bool {
        matches!(self, Self::Waiting { must_move: true, .. })
    }

    fn hopes(&self) -> &[(usize, Hope)] {
        match self {
            Self::Waiting { on, .. } => on,
            Self::Running | Self::Finished => &[],
        }
    }

    /// The parties that it waits for, in vain or not.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = usize> {
        self.hopes().iter().map(|&(sender, _)| sender)
    }
}

/// Who waits for whom in one state.
pub(crate) struct WaitGraph(pub(crate) Vec<Party>);

impl WaitGraph {
    /// By party, whether it waits for ever. Servers whose clients have finished, or go on with no
    /// more to ask, are merely idle, unless they keep another party from finishing.
    pub(crate) fn stuck(&self) -> Vec<bool> {
        let may_move = self.grow(|party, may_move| {
            matches!(party, Party::Running)
                || party.hopes().iter().any(|&(it, hope)| hope == Hope::Alive && may_move[it])
        });
        let is_stuck = |it: usize| !may_move[it] && matches!(self.0[it], Party::Waiting { .. });
        let parties = 0..self.0.len();
        if parties.clone().any(|it| is_stuck(it) && self.0[it].must_move()) {
            return parties.map(is_stuck).collect();
        }
        let is_idle = self.grow(|party, is_idle| {
            let is_done = |&(it, hope): &(usize, Hope)| match may_move[it] {
                true => hope == Hope::Spent,
                false => is_idle[it],
            };
            matches!(party, Party::Finished) || party.hopes().iter().any(is_done)
        });
        parties.map(|it| is_stuck(it) && !is_idle[it]).collect()
    }

    /// By party, whether it is in the least set that has each party that `belongs`, given the set.
    fn grow(&self, belongs: impl Fn(&Party, &[bool]) -> bool) -> Vec<bool> {
        let (mut set, mut is_growing) = (vec![false; self.0.len()], true);
        while std::mem::take(&mut is_growing) {
            for (position, party) in self.0.iter().enumerate() {
                if !set[position] && belongs(party, &set) {
                    (set[position], is_growing) = (true, true);
                }
            }
        }
        set
    }

    /// A shortest cycle `among` the parties, from its first member.
    pub(crate) fn cycle(&self, among: &[bool]) -> Option<Vec<usize>> {
        let starts = (0..self.0.len()).filter(|&start| among[start]);
        starts.filter_map(|start| self.cycle_through(start, among)).min_by_key(Vec::len)
    }

    fn cycle_through(&self, start: usize, among: &[bool]) -> Option<Vec<usize>> {
        let (mut before, mut queue) = (vec![None; self.0.len()], VecDeque::from([start]));
        while let Some(party) = queue.pop_front() {
            for next in self.0[party].awaited().filter(|&it| among[it] && it != party) {
                if next == start {
                    let mut cycle =
                        Vec::from_iter(std::iter::successors(Some(party), |&it| before[it]));
                    cycle.reverse();
                    return Some(cycle);
                } else if before[next].is_none() {
                    before[next] = Some(party);
                    queue.push_back(next);
                }
            }
        }
        None
    }
}

impl Knot {
    /// For a [`System`](crate::System) that knows who waits for whom.
    pub fn new(cycle: Vec<String>, waits: Vec<Wait>, running: Vec<String>) -> Self {
        Self { cycle, waits, running }
    }

    /// As in `total, in the cycle Customer, Waiter`.
    #[doc(hidden)]
    pub fn summary(&self, is_total: bool) -> String {
        let extent = if is_total { "total" } else { "partial" };
        match &self.cycle[..] {
            [] => format!("{extent}, with no cycle"),
            cycle => format!("{extent}, in the cycle {}", cycle.join(", ")),
        }
    }
}

impl Wait {
    /// `component` waits for any of `events` from any of `senders`.
    pub fn new(component: impl Into<String>, events: Vec<String>, senders: Vec<String>) -> Self {
        Self { component: component.into(), events, senders }
    }
}

/// As in `Waiter waits for Cash or Card from Customer`.
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { component, events, senders } = self;
        match (&events[..], &senders[..]) {
            ([], _) => write!(f, "{component} has no way to go on"),
            (_, []) => write!(f, "{component} waits for {}", events.join(" or ")),
            _ => {
                let (events, senders) = (events.join(" or "), senders.join(" or "));
                write!(f, "{component} waits for {events} from {senders}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Party::{Finished, Running};
    use super::{Hope, Party, WaitGraph};

    fn server(on: &[usize]) -> Party {
        Party::Waiting { on: on.iter().map(|&it| (it, Hope::Alive)).collect(), must_move: false }
    }

    fn cycle<const N: usize>(parties: [Party; N]) -> Option<Vec<usize>> {
        let graph = WaitGraph(parties.into());
        graph.cycle(&graph.stuck())
    }

    #[test]
    fn a_cycle_with_a_way_out_is_no_deadlock() {
        assert_eq!(cycle([server(&[1]), server(&[0]), Running]), Some(vec![0, 1]));
        assert_eq!(cycle([server(&[1]), server(&[0, 2]), Running]), None);
        assert_eq!(cycle([server(&[1]), server(&[0, 2]), server(&[3]), Running]), None);
    }

    #[test]
    fn the_shortest_cycle_is_named_without_those_who_only_wait_for_it() {
        let parties = [server(&[1]), server(&[2]), server(&[3]), server(&[1, 4]), server(&[3])];
        assert_eq!(cycle(parties), Some(vec![3, 4]));
        assert_eq!(cycle([server(&[2]), server(&[0]), server(&[1])]), Some(vec![0, 2, 1]));
    }

    #[test]
    fn servers_whose_clients_have_finished_are_idle() {
        assert_eq!(cycle([server(&[1, 2]), server(&[0]), Finished, Running]), None);
        let client = Party::Waiting { on: vec![(0, Hope::Alive)], must_move: true };
        assert_eq!(cycle([server(&[1, 2]), server(&[0]), Finished, client]), Some(vec![0, 1]));
    }
}

//! The wait-for graph: which parts of a model wait for ever, and the cycle that they wait in.
//!
//! A part waits for any one of several messages, and any sender of those would free it. So a cycle
//! alone shows nothing. A part is stuck only if all that it waits for have finished or are stuck
//! too: a knot, in the terms of the OR model of deadlock.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The parts of a model that can never move again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Knot {
    /// A shortest cycle of them, each waiting for the next, and the last for the first. It is empty
    /// if they only wait for parts that have finished.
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
    /// The parts that could send one.
    pub senders: Vec<String>,
}

/// A node of the wait-for graph.
pub(crate) enum Party {
    Running,
    Finished,
    Waiting {
        /// The parties that could free it.
        on: Vec<usize>,
        /// Whether it has an end of its own to come to, unlike a server.
        must_finish: bool,
    },
}

impl Party {
    fn awaited(&self) -> &[usize] {
        match self {
            Self::Waiting { on, .. } => on,
            Self::Running | Self::Finished => &[],
        }
    }
}

/// Who waits for whom in one state.
pub(crate) struct WaitGraph(pub(crate) Vec<Party>);

impl WaitGraph {
    /// By party, whether it waits for ever. Servers whose clients have finished are merely idle,
    /// unless they keep another party from finishing.
    pub(crate) fn stuck(&self) -> Vec<bool> {
        let may_move = self.leading_to(|party| matches!(party, Party::Running));
        let is_stuck = |it: usize| !may_move[it] && matches!(self.0[it], Party::Waiting { .. });
        let must_finish =
            |it: usize| matches!(self.0[it], Party::Waiting { must_finish: true, .. });
        let parties = 0..self.0.len();
        if parties.clone().any(|it| is_stuck(it) && must_finish(it)) {
            return parties.map(is_stuck).collect();
        }
        let is_idle = self.leading_to(|party| matches!(party, Party::Finished));
        parties.map(|it| is_stuck(it) && !is_idle[it]).collect()
    }

    /// By party, whether it is a `goal` or waits for one, at any remove.
    fn leading_to(&self, goal: impl Fn(&Party) -> bool) -> Vec<bool> {
        let mut leads = Vec::from_iter(self.0.iter().map(goal));
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for (position, party) in self.0.iter().enumerate() {
                if !leads[position] && party.awaited().iter().any(|&other| leads[other]) {
                    (leads[position], is_growing) = (true, true);
                }
            }
        }
        leads
    }

    /// A shortest cycle `among` the parties, from its first member.
    pub(crate) fn cycle(&self, among: &[bool]) -> Option<Vec<usize>> {
        let starts = (0..self.0.len()).filter(|&start| among[start]);
        starts.filter_map(|start| self.cycle_through(start, among)).min_by_key(Vec::len)
    }

    fn cycle_through(&self, start: usize, among: &[bool]) -> Option<Vec<usize>> {
        let (mut before, mut queue) = (vec![None; self.0.len()], VecDeque::from([start]));
        while let Some(party) = queue.pop_front() {
            for &next in self.0[party].awaited().iter().filter(|&&it| among[it] && it != party) {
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
    /// As in `total, in the cycle Customer, Waiter`.
    pub fn summary(&self, is_total: bool) -> String {
        let extent = if is_total { "total" } else { "partial" };
        match &self.cycle[..] {
            [] => format!("{extent}, with no cycle"),
            cycle => format!("{extent}, in the cycle {}", cycle.join(", ")),
        }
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
    use super::{Party, WaitGraph};

    fn server(on: &[usize]) -> Party {
        Party::Waiting { on: on.to_vec(), must_finish: false }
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
        let client = Party::Waiting { on: vec![0], must_finish: true };
        assert_eq!(cycle([server(&[1, 2]), server(&[0]), Finished, client]), Some(vec![0, 1]));
    }
}

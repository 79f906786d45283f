//! The wait-for graph: which parts of a model wait for ever, and the cycle that they wait in.
//!
//! A part waits for any one of several messages, and any sender of those would free it. So a cycle
//! alone shows nothing. A part is stuck only if all that it waits for have finished or are stuck
//! too: a knot, in the terms of the OR model of deadlock.

mod partial;

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use partial::{MovingParts, find_knots_from, knot_in};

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
pub(crate) enum Process {
    Running,
    Finished,
    Waiting {
        /// The sender of each message that it awaits.
        on: Vec<(usize, Arrival)>,
        /// Whether it has an end to come to or a reply to get, unlike a server.
        must_move: bool,
    },
}

/// Whether an awaited message can free a process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    Possible,
    /// Its sender will never send it.
    NeverSent,
    /// It would not be taken if it came.
    Refused,
}

impl Process {
    pub(crate) fn must_move(&self) -> bool {
        matches!(self, Self::Waiting { must_move: true, .. })
    }

    fn arrivals(&self) -> &[(usize, Arrival)] {
        match self {
            Self::Waiting { on, .. } => on,
            Self::Running | Self::Finished => &[],
        }
    }

    /// The processes that it waits for, in vain or not.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = usize> {
        self.arrivals().iter().map(|&(sender, _)| sender)
    }
}

/// Who waits for whom in one state.
pub(crate) struct WaitGraph(pub(crate) Vec<Process>);

impl WaitGraph {
    /// By process, whether it waits for ever. Servers whose clients have finished, or go on with no
    /// more to ask, are merely idle, unless they keep another process from finishing.
    pub(crate) fn stuck(&self) -> Vec<bool> {
        let may_move = self.grow(|process, may_move| {
            matches!(process, Process::Running)
                || process
                    .arrivals()
                    .iter()
                    .any(|&(it, arrival)| arrival == Arrival::Possible && may_move[it])
        });
        let is_stuck = |it: usize| !may_move[it] && matches!(self.0[it], Process::Waiting { .. });
        let processes = 0..self.0.len();
        if processes.clone().any(|it| is_stuck(it) && self.0[it].must_move()) {
            return processes.map(is_stuck).collect();
        }
        let is_idle = self.grow(|process, is_idle| {
            let is_done = |&(it, arrival): &(usize, Arrival)| match may_move[it] {
                true => arrival == Arrival::NeverSent,
                false => is_idle[it],
            };
            matches!(process, Process::Finished) || process.arrivals().iter().any(is_done)
        });
        processes.map(|it| is_stuck(it) && !is_idle[it]).collect()
    }

    /// By process, whether it is in the least set that has each process that `belongs`, given the set.
    fn grow(&self, belongs: impl Fn(&Process, &[bool]) -> bool) -> Vec<bool> {
        let (mut set, mut is_growing) = (vec![false; self.0.len()], true);
        while std::mem::take(&mut is_growing) {
            for (position, process) in self.0.iter().enumerate() {
                if !set[position] && belongs(process, &set) {
                    (set[position], is_growing) = (true, true);
                }
            }
        }
        set
    }

    /// A shortest cycle `among` the processes, from its first member.
    pub(crate) fn cycle(&self, among: &[bool]) -> Option<Vec<usize>> {
        let starts = (0..self.0.len()).filter(|&start| among[start]);
        starts.filter_map(|start| self.cycle_through(start, among)).min_by_key(Vec::len)
    }

    fn cycle_through(&self, start: usize, among: &[bool]) -> Option<Vec<usize>> {
        let (mut before, mut queue) = (vec![None; self.0.len()], VecDeque::from([start]));
        while let Some(process) = queue.pop_front() {
            for next in self.0[process].awaited().filter(|&it| among[it] && it != process) {
                if next == start {
                    let mut cycle =
                        Vec::from_iter(std::iter::successors(Some(process), |&it| before[it]));
                    cycle.reverse();
                    return Some(cycle);
                } else if before[next].is_none() {
                    before[next] = Some(process);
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
    use super::Process::{Finished, Running};
    use super::{Arrival, Process, WaitGraph};

    fn server(on: &[usize]) -> Process {
        Process::Waiting {
            on: on.iter().map(|&it| (it, Arrival::Possible)).collect(),
            must_move: false,
        }
    }

    fn cycle<const N: usize>(processes: [Process; N]) -> Option<Vec<usize>> {
        let graph = WaitGraph(processes.into());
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
        let processes = [server(&[1]), server(&[2]), server(&[3]), server(&[1, 4]), server(&[3])];
        assert_eq!(cycle(processes), Some(vec![3, 4]));
        assert_eq!(cycle([server(&[2]), server(&[0]), server(&[1])]), Some(vec![0, 2, 1]));
    }

    #[test]
    fn servers_whose_clients_have_finished_are_idle() {
        assert_eq!(cycle([server(&[1, 2]), server(&[0]), Finished, Running]), None);
        let client = Process::Waiting { on: vec![(0, Arrival::Possible)], must_move: true };
        assert_eq!(cycle([server(&[1, 2]), server(&[0]), Finished, client]), Some(vec![0, 1]));
    }
}

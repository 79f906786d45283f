//! The wait-for graph: which parts of a model wait for ever, and the cycle that they wait in.
//!
//! A part waits for any one of several messages, and any sender of those would free it. So a cycle
//! alone shows nothing. A part is stuck only if all that it waits for have finished or are stuck
//! too: a knot, in the terms of the OR model of deadlock.
//!
//! Some partial deadlocks show only in the state graph. A part can move again from just those
//! states that have a path to one in which it moves, which a backward search finds. A state is
//! judged once that is the same for all that follows it, so that its run shows the whole cause, and
//! only if the model's end is out of its reach.

use std::fmt;

use gridwitness_sim_core::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::algorithms::shortest_cycle;
use crate::search::{Edges, Graph, StateId, Stop, Visit, Visitor, Watcher, explore_from};
use crate::{Limit, Limits, Progress, System, unwatched};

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

    /// By process, whether it is in the least set that has each process that `belongs`, given the
    /// set.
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
        let next = |from: usize| self.0[from].awaited().filter(move |&to| among[to] && to != from);
        starts.filter_map(|start| shortest_cycle(start, next)).min_by_key(Vec::len)
    }
}

impl Knot {
    /// For a [`System`] that knows who waits for whom.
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

/// Progress is told each time this many states have been judged.
const TELL_EVERY: usize = 1 << 14;

/// Which parts move in each state that a search has visited.
pub(crate) struct MovingParts {
    /// A row has each part, and then whether there is any step at all.
    width: usize,
    rows: Vec<bool>,
    edges: usize,
}

impl MovingParts {
    /// Nothing, unless `system` has parts.
    pub(crate) fn new(system: &dyn System) -> Option<Self> {
        (system.parts() > 0).then(|| Self { width: system.parts() + 1, rows: Vec::new(), edges: 0 })
    }

    /// Shows `found` each state of `graph` that has steps and a knot, nearest first.
    pub(crate) fn find_knots(
        mut self,
        graph: &Graph,
        system: &mut dyn System,
        watcher: Watcher<'_>,
        mut found: impl FnMut(&mut dyn System, StateId, Knot) -> Result<(), Diagnostic>,
    ) -> Result<(), Stop> {
        let (width, predecessors) = (self.width, Predecessors::new(graph));
        // Anything may move in a state that was not visited.
        self.rows.resize(graph.states().len() * width, true);
        (0..width).for_each(|part| predecessors.spread(&mut self.rows[part..], width));
        let can_move = |id: StateId| &self.rows[id.index() * width..][..width];

        let mut is_open = Vec::from_iter(graph.states().map(|id| {
            let mut successors = graph.edges(id).iter().filter_map(|edge| edge.to());
            successors.any(|to| can_move(to) != can_move(id))
        }));
        predecessors.spread(&mut is_open, 1);
        let mut suspects = Vec::from_iter(graph.states().filter(|&id| {
            !is_open[id.index()] && !graph.is_stuck(id) && can_move(id).contains(&false)
        }));
        for &id in &suspects {
            let may_end = system.may_end(graph.state(id));
            is_open[id.index()] =
                may_end.map_err(|fault| graph.space.explain(fault, system, id))?;
        }
        predecessors.spread(&mut is_open, 1);
        suspects.retain(|id| !is_open[id.index()]);

        for (visited, id) in (1..).zip(suspects) {
            if let Some(knot) = system.knot_given(graph.state(id), &can_move(id)[..width - 1])? {
                found(system, id, knot)?;
            }
            let progress = Progress::Checking { property: "deadlock", visited };
            if visited.is_multiple_of(TELL_EVERY) && watcher(progress).is_break() {
                return Err(Limit::Interrupted.into());
            }
        }
        Ok(())
    }
}

impl Visitor for MovingParts {
    fn visit(&mut self, system: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic> {
        let Visit { state, edges, .. } = visit;
        let is_cut = system.is_cut_short(state) || edges.iter().any(|edge| edge.to().is_none());
        let start = self.rows.len();
        self.rows.resize(start + self.width - 1, is_cut);
        system.mark_moving(state, &mut self.rows[start..])?;
        self.rows.push(is_cut || !edges.is_empty());
        self.edges += edges.len();
        Ok(())
    }

    /// It counts the tables that [`Self::find_knots`] will need.
    fn memory(&self) -> usize {
        self.rows.len() + 17 * (self.rows.len() / self.width) + 4 * self.edges
    }
}

/// The edges of a graph, backwards.
struct Predecessors {
    /// Where those of each state begin in `all`, and last where they all end.
    starts: Vec<usize>,
    all: Vec<StateId>,
}

impl Predecessors {
    fn new(graph: &Graph) -> Self {
        let from = |id| graph.edges(id).iter().filter_map(move |edge| Some((id, edge.to()?)));
        let mut starts = vec![0; graph.states().len() + 1];
        graph.states().flat_map(from).for_each(|(_, to)| starts[to.index()] += 1);
        (1..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
        let mut all = vec![StateId::INITIAL; starts[graph.states().len()]];
        for (id, to) in graph.states().flat_map(from) {
            starts[to.index()] -= 1;
            all[starts[to.index()]] = id;
        }
        Self { starts, all }
    }

    /// Marks each state that has a path to a marked one. A state's mark is at `stride` times it.
    fn spread(&self, marks: &mut [bool], stride: usize) {
        let states = (0..self.starts.len() as u32 - 1).map(StateId);
        let mut pending = Vec::from_iter(states.filter(|id| marks[id.index() * stride]));
        while let Some(id) = pending.pop() {
            for &before in &self.all[self.starts[id.index()]..self.starts[id.index() + 1]] {
                if !std::mem::replace(&mut marks[before.index() * stride], true) {
                    pending.push(before);
                }
            }
        }
    }
}

struct Lookahead {
    edges: Edges,
    moving_parts: MovingParts,
}

impl Visitor for Lookahead {
    fn visit(&mut self, system: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic> {
        self.edges.visit(system, visit)?;
        self.moving_parts.visit(system, visit)
    }

    fn memory(&self) -> usize {
        self.edges.memory() + self.moving_parts.memory()
    }
}

/// Shows `found` each state with a knot that a search from `start` finds, nearest first.
pub(crate) fn find_knots_from(
    system: &mut dyn System,
    start: &[u8],
    limits: &Limits,
    mut found: impl FnMut(&[u8], Knot),
) {
    let Some(moving_parts) = MovingParts::new(system) else { return };
    let mut kept = Lookahead { edges: Edges::default(), moving_parts };
    // A fault out there is on no run that was asked for, and only leaves the future unknown.
    let Ok(space) = explore_from(start, system, limits, &mut kept, &mut unwatched) else { return };
    let graph = Graph { space, edges: kept.edges };
    _ = kept.moving_parts.find_knots(&graph, system, &mut unwatched, |_, id, knot| {
        found(graph.state(id), knot);
        Ok(())
    });
}

/// The knot of `state`, whether that shows it or only a search from there does.
pub(crate) fn knot_in(
    system: &mut dyn System,
    state: &[u8],
    limits: &Limits,
) -> Result<Option<Knot>, Diagnostic> {
    let mut own = system.knot(state)?;
    if own.is_none() {
        find_knots_from(system, state, limits, |found, knot| {
            if found == state {
                own = Some(knot);
            }
        });
    }
    Ok(own)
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

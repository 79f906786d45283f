//! The partial deadlocks that only the state graph shows.
//!
//! A part can move again from just those states that have a path to one in which it moves, which
//! a backward search finds. A state is judged once that is the same for all that follows it, so
//! that its run shows the whole story, and only if the model's end is out of its reach.

use gridwitness_sim_core::Diagnostic;

use super::Knot;
use crate::search::{Edges, Graph, StateId, Stop, Visit, Visitor, Watcher, explore_from};
use crate::{Limit, Limits, Progress, System, unwatched};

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

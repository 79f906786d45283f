//! The states of a system together with the edges between them.

use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;

use super::{Limit, Limits, Progress, Space, StateId, Visit, Visitor, explore};
use crate::counterexample::{Counterexample, Ending};
use crate::{Action, System};

/// Where an edge leads if a limit kept its state out.
const BEYOND: StateId = StateId(u32::MAX);

/// An action that a state enables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub(crate) action: Action,
    to: StateId,
}

impl Edge {
    #[inline]
    pub(super) fn new(action: Action, to: Option<StateId>) -> Self {
        Self { action, to: to.unwrap_or(BEYOND) }
    }

    /// The state that it leads to, unless that is beyond a limit.
    #[inline]
    pub(crate) fn to(self) -> Option<StateId> {
        (self.to != BEYOND).then_some(self.to)
    }
}

/// The edges of each state that has been visited.
#[derive(Debug, Default)]
pub(crate) struct Edges {
    all: Vec<Edge>,
    ends: Vec<usize>,
}

impl Visitor for Edges {
    #[inline]
    fn visit(&mut self, _: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic> {
        self.all.extend_from_slice(visit.edges);
        self.ends.push(self.all.len());
        Ok(())
    }

    fn memory(&self) -> usize {
        size_of_val(&self.all[..]) + size_of_val(&self.ends[..])
    }
}

/// The reachability graph of a system, or as much of it as is within some limits.
#[derive(Debug)]
pub(crate) struct Graph {
    pub(crate) space: Space,
    pub(crate) edges: Edges,
}

impl Graph {
    /// Searches `system` breadth first. It fails on a fault of the model.
    pub(crate) fn explore(
        system: &mut dyn System,
        limits: &Limits,
        mut progress: impl FnMut(Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Self, Diagnostic> {
        let mut edges = Edges::default();
        let space = explore(system, limits, &mut edges, &mut progress)?;
        Ok(Self { space, edges })
    }

    /// Why it is only a part of the graph, if it is.
    pub(crate) fn limit(&self) -> Option<Limit> {
        self.space.limit
    }

    /// Its states, nearest first.
    pub(crate) fn states(
        &self,
    ) -> impl DoubleEndedIterator<Item = StateId> + ExactSizeIterator + use<> {
        (0..self.space.len() as u32).map(StateId)
    }

    /// A state as its system writes it.
    #[inline]
    pub(crate) fn state(&self, id: StateId) -> &[u8] {
        self.space.state(id)
    }

    /// The edges from a state, in its system's order. There are none if the search stopped before it.
    #[inline]
    pub(crate) fn edges(&self, from: StateId) -> &[Edge] {
        let Edges { all, ends } = &self.edges;
        let Some(&end) = ends.get(from.index()) else { return &[] };
        &all[from.index().checked_sub(1).map_or(0, |before| ends[before])..end]
    }

    /// Whether a state is known to enable nothing.
    #[inline]
    pub(crate) fn is_stuck(&self, id: StateId) -> bool {
        id.index() < self.edges.ends.len() && self.edges(id).is_empty()
    }

    /// The state before this one on a shortest path to it.
    pub(crate) fn parent(&self, id: StateId) -> Option<StateId> {
        self.space.parent(id)
    }

    /// A shortest path from the initial state.
    pub(crate) fn path_to(&self, id: StateId) -> Vec<Edge> {
        let edge = |pair: &[StateId]| {
            let edge = self.edges(pair[0]).iter().find(|edge| edge.to == pair[1]);
            *edge.expect("a parent has an edge to its child")
        };
        self.space.lineage(id).windows(2).map(edge).collect()
    }

    /// Puts a `path` from the initial state into words, as far as it stays in the graph.
    pub(crate) fn run(&self, system: &dyn System, path: &[Edge]) -> Counterexample {
        let steps = path.iter().map_while(|edge| Some((edge.action, self.state(edge.to()?))));
        Counterexample::along(system, self.state(StateId::INITIAL), steps, Ending::Reached)
    }

    pub(crate) fn memory(&self) -> usize {
        self.space.memory() + self.edges.memory()
    }
}

#[cfg(test)]
mod tests {
    use gridwitness_sim_core::Source;

    use super::{Graph, Limits, StateId};
    use crate::{Model, unwatched};

    #[test]
    fn a_graph_has_a_shortest_path_to_each_state() {
        let source = Source::new("philosophers.toml", include_str!("../net/philosophers.toml"));
        let mut model = Model::read(&source, &[]).unwrap();
        let graph = Graph::explore(&mut *model.system, &Limits::default(), unwatched).unwrap();
        let mut depths = vec![usize::MAX; graph.states().len()];
        assert!(depths.len() > 200);
        depths[0] = 0;
        for from in graph.states() {
            assert_eq!(graph.path_to(from).len(), depths[from.index()]);
            for to in graph.edges(from).iter().map(|edge| edge.to().unwrap().index()) {
                depths[to] = depths[to].min(depths[from.index()] + 1);
            }
        }
        assert_eq!(graph.parent(StateId::INITIAL), None);
    }
}

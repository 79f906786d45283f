//! Every transition.
//!
//! A sequence takes the shortest way to the furthest transition that is still wanted, which fires
//! many others in passing. It then goes on to the nearest wanted one, for as long as that costs no
//! more steps than a sequence of its own would.

use std::collections::VecDeque;

use gridwitness_sim_core::Diagnostic;
use rustc_hash::FxHashMap;

use super::{Budget, Cover, Shortfall, actions};
use crate::search::{Edge, Graph, StateId};
use crate::{Action, Limit, Limits, System};

/// Most transitions fire near the start, so the search widens only while some have not.
const FIRST_STATES: usize = 1 << 14;
const WIDENING: usize = 8;

pub(super) fn cover(system: &mut dyn System, budget: Budget<'_>) -> Result<Cover, Diagnostic> {
    let mut states = FIRST_STATES;
    loop {
        let limits = Limits { states: states.min(budget.limits.states), ..budget.limits };
        let graph = Graph::explore(system, &limits, &mut *budget.progress)?;
        let tour = Tour::new(&graph, system);
        let can_widen = graph.limit() == Some(Limit::States) && states < budget.limits.states;
        if !can_widen || tour.wanted.iter().all(Option::is_some) {
            return Ok(tour.cover(system.transitions(), budget.sequences));
        }
        states = states.saturating_mul(WIDENING);
    }
}

struct Tour<'a> {
    graph: &'a Graph,
    transition_of: FxHashMap<Action, usize>,
    /// For each transition that can fire and has not yet, a shortest path that ends with it.
    wanted: Vec<Option<Vec<Edge>>>,
}

impl<'a> Tour<'a> {
    fn new(graph: &'a Graph, system: &dyn System) -> Self {
        let mut transition_of = FxHashMap::default();
        let mut wanted = vec![None; system.transitions().len()];
        for state in graph.states() {
            for &edge in graph.edges(state) {
                let known = transition_of.entry(edge.action);
                let transition = *known.or_insert_with(|| system.step(edge.action).transition);
                wanted[transition]
                    .get_or_insert_with(|| [graph.path_to(state), vec![edge]].concat());
            }
        }
        Self { graph, transition_of, wanted }
    }

    fn cover(mut self, names: &[String], most: usize) -> Cover {
        let mut paths = Vec::new();
        while paths.len() < most
            && let Some(mut path) = self.wanted.iter().flatten().max_by_key(|p| p.len()).cloned()
        {
            self.mark_covered(&path);
            while let Some(detour) = path.last().and_then(|last| self.detour(last.to()?)) {
                self.mark_covered(&detour);
                path.extend(detour);
            }
            paths.push(path);
        }
        let firings = self.prune(&mut paths);
        let uncovered = names.iter().zip(&firings).filter(|(_, firings)| **firings == 0);
        let uncovered = Vec::from_iter(uncovered.map(|(name, _)| name.clone()));
        let shortfall = match self.wanted.iter().any(Option::is_some) {
            true => Some(Shortfall::Sequences),
            false => self.graph.limit().filter(|_| !uncovered.is_empty()).map(Shortfall::Search),
        };
        paths.sort_by_key(Vec::len);
        let paths = paths.iter().map(|path| actions(path)).collect();
        Cover { paths, covered: names.len() - uncovered.len(), uncovered, shortfall }
    }

    fn transition(&self, edge: &Edge) -> usize {
        self.transition_of[&edge.action]
    }

    fn mark_covered(&mut self, path: &[Edge]) {
        for edge in path {
            let transition = self.transition(edge);
            self.wanted[transition] = None;
        }
    }

    /// The shortest way from `start` through a transition that is no nearer to the initial state.
    fn detour(&self, start: StateId) -> Option<Vec<Edge>> {
        let furthest = self.wanted.iter().flatten().map(Vec::len).max()?;
        let mut came_by = FxHashMap::from_iter([(start, None)]);
        let mut queue = VecDeque::from([(start, 1)]);
        while let Some((state, length)) = queue.pop_front().filter(|next| next.1 <= furthest) {
            for &edge in self.graph.edges(state) {
                let fresh = self.wanted[self.transition(&edge)].as_ref();
                if fresh.is_some_and(|fresh| length <= fresh.len()) {
                    let back = std::iter::successors(Some((state, edge)), |(at, _)| came_by[at]);
                    let mut detour = Vec::from_iter(back.map(|(_, edge)| edge));
                    detour.reverse();
                    return Some(detour);
                }
                if let Some(next) = edge.to().filter(|next| !came_by.contains_key(next)) {
                    came_by.insert(next, Some((state, edge)));
                    queue.push_back((next, length + 1));
                }
            }
        }
        None
    }

    /// Cuts off the last steps that later paths have made needless, and counts each transition.
    fn prune(&self, paths: &mut Vec<Vec<Edge>>) -> Vec<usize> {
        let mut firings = vec![0; self.wanted.len()];
        paths.iter().flatten().for_each(|edge| firings[self.transition(edge)] += 1);
        for path in paths.iter_mut() {
            while let Some(spare) = path.pop_if(|last| firings[self.transition(last)] > 1) {
                firings[self.transition(&spare)] -= 1;
            }
        }
        paths.retain(|path| !path.is_empty());
        firings
    }
}

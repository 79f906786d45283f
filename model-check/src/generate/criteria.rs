//! The paths that meet each criterion of coverage.

use std::collections::VecDeque;

use gridwitness_sim_core::Diagnostic;
use rustc_hash::FxHashMap;

use super::{Budget, Cover, Shortfall, actions};
use crate::search::{Edge, Graph, StateId};
use crate::{Action, Claim, Limit, Limits, Model, System, check};

/// Most transitions fire near the start, so the search widens only while some have not.
const FIRST_STATES: usize = 1 << 14;
const WIDENING: usize = 8;

/// Every transition.
///
/// A sequence takes the shortest way to the furthest transition that is still wanted, which fires
/// many others in passing. It then goes on to the nearest wanted one, for as long as that costs no
/// more steps than a sequence of its own would.
pub(super) fn cover_transitions(
    system: &mut dyn System,
    budget: Budget<'_>,
) -> Result<Cover, Diagnostic> {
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

/// Every state.
///
/// A sequence takes the shortest way to the nearest state that is still wanted, and goes on through
/// wanted states that each lie one step further out. It is thus a shortest path to where it ends.
pub(super) fn cover_states(
    system: &mut dyn System,
    budget: Budget<'_>,
) -> Result<Cover, Diagnostic> {
    let graph = Graph::explore(system, &budget.limits, budget.progress)?;
    let mut depths = Vec::<u32>::with_capacity(graph.states().len());
    for state in graph.states() {
        depths.push(graph.parent(state).map_or(0, |parent| depths[parent.index()] + 1));
    }
    let end = |edge: &Edge| edge.to().expect("these paths stay in the graph").index();

    let (mut paths, mut visits) = (Vec::new(), vec![0u32; depths.len()]);
    let mut shortfall = graph.limit().map(Shortfall::Search);
    for mut state in graph.states() {
        if visits[state.index()] > 0 {
            continue;
        }
        if paths.len() == budget.sequences {
            shortfall = Some(Shortfall::Sequences);
            break;
        }
        let mut path = graph.path_to(state);
        while let Some((edge, next)) = graph.edges(state).iter().find_map(|&edge| {
            let next = edge.to().filter(|next| visits[next.index()] == 0)?;
            (depths[next.index()] > depths[state.index()]).then_some((edge, next))
        }) {
            path.push(edge);
            state = next;
        }
        visits[StateId::INITIAL.index()] += 1;
        path.iter().for_each(|edge| visits[end(edge)] += 1);
        paths.push(path);
    }

    // Later paths may have passed through the last states of earlier ones.
    for path in &mut paths {
        while let Some(spare) = path.pop_if(|last| visits[end(last)] > 1) {
            visits[end(&spare)] -= 1;
        }
    }
    if paths.len() > 1 {
        paths.retain(|path| !path.is_empty());
    }
    let paths = paths.iter().map(|path| actions(path)).collect();
    let covered = visits.iter().filter(|&&visits| visits > 0).count();
    Ok(Cover { paths, covered, uncovered: Vec::new(), shortfall })
}

/// Every run of some length.
pub(super) fn cover_depth(
    system: &mut dyn System,
    steps: usize,
    budget: Budget<'_>,
) -> Result<Cover, Diagnostic> {
    let depth = budget.limits.depth.map_or(steps, |limit| limit.min(steps));
    let limits = Limits { depth: Some(depth), ..budget.limits };
    let graph = Graph::explore(system, &limits, budget.progress)?;
    let limit = graph.limit().filter(|&limit| limit != Limit::Depth || depth < steps);
    let mut cover = Cover { shortfall: limit.map(Shortfall::Search), ..Cover::default() };

    // Depth first. Each entry is the length of the path before an edge, and that edge.
    let (mut path, mut pending) = (Vec::new(), Vec::new());
    let (mut state, mut stored) = (Some(StateId::INITIAL), 0);
    loop {
        let mut edges = state.filter(|_| path.len() < steps).map_or(&[][..], |at| graph.edges(at));
        if path.len() == depth && !edges.is_empty() {
            cover.shortfall.get_or_insert(Shortfall::Search(Limit::Depth));
            edges = &[];
        }
        pending.extend(edges.iter().rev().map(|&edge| (path.len(), edge)));
        // A run may go round a cycle, so it is not bounded by the graph.
        if stored + path.len() + pending.len() > budget.limits.memory / BYTES_PER_STEP {
            cover.shortfall = Some(Shortfall::Search(Limit::Memory));
            break;
        }
        if edges.is_empty() {
            if cover.paths.len() == budget.sequences {
                cover.shortfall = Some(Shortfall::Sequences);
                break;
            }
            stored += path.len();
            cover.paths.push(path.clone());
        }
        let Some((length, edge)) = pending.pop() else { break };
        path.truncate(length);
        path.push(edge.action);
        state = edge.to();
    }
    Ok(Cover { covered: cover.paths.len(), ..cover })
}

/// About what a step takes once it is put into words.
const BYTES_PER_STEP: usize = 1024;

/// Every goal, by the witnesses that the checker finds.
pub(super) fn cover_goals(model: &mut Model, budget: Budget<'_>) -> Result<Cover, Diagnostic> {
    let goals = model.requirements.iter().filter(|goal| goal.claim == Claim::Reachable);
    let goals = Vec::from_iter(goals.cloned());
    if goals.is_empty() {
        return Err(Diagnostic::new(format!("`{}` has no goal", model.name))
            .help("give it a `reachable` property, or name one with --goal"));
    }
    let all = std::mem::replace(&mut model.requirements, goals);
    let findings = check(model, &budget.limits, budget.progress);
    model.requirements = all;
    let findings = findings?;

    let (mut cover, mut witnesses) = (Cover::default(), Vec::new());
    for goal in &findings.properties {
        if let Some(run) = goal.run.as_ref().filter(|_| goal.truth() == Some(true)) {
            witnesses.push((&goal.name, run.replay(&mut *model.system)?));
        } else {
            cover.uncovered.push(goal.name.clone());
            cover.shortfall = findings.limit.map(Shortfall::Search);
        }
    }
    // Longest first, so that a goal on the way to another needs no sequence of its own.
    witnesses.sort_by_key(|(_, witness)| std::cmp::Reverse(witness.len()));
    for (name, witness) in witnesses {
        let leads_through = |path: &Vec<Action>| path.starts_with(&witness);
        if cover.paths.iter().any(leads_through) {
            cover.covered += 1;
        } else if cover.paths.len() < budget.sequences {
            cover.covered += 1;
            cover.paths.push(witness);
        } else {
            cover.uncovered.push(name.clone());
            cover.shortfall = Some(Shortfall::Sequences);
        }
    }
    cover.paths.reverse();
    Ok(cover)
}

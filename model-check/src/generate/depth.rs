//! Every run of some length.

use gridwitness_sim_core::Diagnostic;

use super::{Budget, Cover, Shortfall};
use crate::search::{Graph, StateId};
use crate::{Limit, Limits, System};

pub(super) fn cover(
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

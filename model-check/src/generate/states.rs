//! Every state.
//!
//! A sequence takes the shortest way to the nearest state that is still wanted, and goes on through
//! wanted states that each lie one step further out. It is thus a shortest path to where it ends.

use gridwitness_sim_core::Diagnostic;

use super::{Budget, Cover, Shortfall, actions};
use crate::System;
use crate::search::{Edge, Graph, StateId};

pub(super) fn cover(system: &mut dyn System, budget: Budget<'_>) -> Result<Cover, Diagnostic> {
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

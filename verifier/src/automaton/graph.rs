//! From a term to the smallest deterministic graph of its traces.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::EventId;
use super::term::{TermId, Terms};
use super::threads::MAX_THREADS;

/// How many states the subset construction may reach.
pub(super) const MAX_STATES: usize = 20_000;
/// How many terms and derivatives it may handle on the way.
const MAX_WORK: usize = 2_000_000;

/// A state. The first of a graph is its start.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) accepting: bool,
    /// In the order of their events.
    pub(super) edges: Vec<Edge>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub(super) event: EventId,
    /// None if the event could be one of several arrows, on different threads.
    pub(super) thread: Option<u8>,
    pub(super) line: usize,
    pub(super) to: usize,
}

/// The subset construction: a state is the set of terms that may remain. Fails past the limits.
pub(super) fn determinise(terms: &mut Terms, root: TermId) -> Option<Vec<Node>> {
    let mut subsets = IndexSet::<_, FxBuildHasher>::from_iter([vec![root]]);
    let mut nodes = Vec::new();
    let mut followed = 0;
    while let Some(subset) = subsets.get_index(nodes.len()) {
        let accepting = subset.iter().any(|&term| terms.may_end(term));
        let mut by_event = BTreeMap::new();
        for &term in subset {
            for &(first, rest) in terms.derivatives(term).iter() {
                let (thread, line, remaining) = by_event.entry(first.event).or_insert((
                    Some(first.thread),
                    first.line,
                    Vec::new(),
                ));
                *thread = thread.filter(|&thread| thread == first.thread);
                *line = first.line.min(*line);
                remaining.push(rest);
                followed += 1;
            }
            if subsets.len() > MAX_STATES || followed + terms.size() > MAX_WORK {
                return None;
            }
        }
        let edges = by_event.into_iter().map(|(event, (thread, line, mut remaining))| {
            remaining.sort_unstable();
            remaining.dedup();
            Edge { event, thread, line, to: subsets.insert_full(remaining).0 }
        });
        nodes.push(Node { accepting, edges: edges.collect() });
    }
    Some(nodes)
}

/// Merges the states that nothing tells apart, threads and lines included (Moore's algorithm).
pub(super) fn minimise(nodes: &[Node]) -> Vec<Node> {
    let mut class_of = vec![0; nodes.len()];
    loop {
        let mut classes = IndexSet::<_, FxBuildHasher>::default();
        let refined: Vec<_> = (nodes.iter())
            .map(|node| {
                let edges = node.edges.iter().map(|edge| Edge { to: class_of[edge.to], ..*edge });
                classes.insert_full(Node { accepting: node.accepting, edges: edges.collect() }).0
            })
            .collect();
        if refined == class_of {
            return classes.into_iter().collect();
        }
        class_of = refined;
    }
}

/// For each state, a thread that no path to it has used and that no arrow has. An edge with no
/// thread of its own takes this one, and so constrains nothing. Fails when the threads run out.
pub(super) fn spare_threads(nodes: &[Node], thread_count: usize) -> Option<Vec<usize>> {
    let mut spare = vec![thread_count; nodes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (from, node) in nodes.iter().enumerate() {
            for edge in &node.edges {
                let next = spare[from] + usize::from(edge.thread.is_none());
                if next > MAX_THREADS {
                    return None;
                }
                changed |= next > spare[edge.to];
                spare[edge.to] = next.max(spare[edge.to]);
            }
        }
    }
    Some(spare)
}

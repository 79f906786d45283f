//! Work that can set itself off again.

use std::collections::VecDeque;
use std::iter;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::NodeIndex;
use petgraph::visit::{EdgeFiltered, EdgeRef};
use rustc_hash::FxHashMap;

use super::Dependences;
use crate::assembly::PortId;

/// Ports that can all set each other to work. There may be too many loops among them to list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cycle {
    /// All of them, in the order of the instances.
    pub ports: Vec<PortId>,
    /// A shortest loop through the first, which it does not repeat at its end.
    pub path: Vec<PortId>,
}

impl Dependences<'_> {
    /// The cycles of events, calls and triggers. A loop that passes through kept state is feedback,
    /// which waits for the next timer, and is not among them.
    pub fn cycles(&self) -> Vec<Cycle> {
        let work = EdgeFiltered::from_fn(&self.graph, |edge| edge.weight().kind().carries_work());
        // Unlike petgraph's Tarjan, its Kosaraju does not recurse.
        let mut components = kosaraju_scc(&work);
        // Work alternates between entries and exits, so no port loops by itself.
        components.retain(|component| component.len() > 1);
        components.iter_mut().for_each(|component| component.sort_unstable());
        components.sort_unstable();
        let ports = |nodes: &[NodeIndex]| nodes.iter().map(|&node| self.graph[node]).collect();
        let cycle = |component: &Vec<_>| Cycle {
            ports: ports(component),
            path: ports(&self.loop_in(component)),
        };
        components.iter().map(cycle).collect()
    }

    /// Searches breadth first from the first node of a sorted, strongly connected `component`.
    fn loop_in(&self, component: &[NodeIndex]) -> Vec<NodeIndex> {
        let start = component[0];
        let (mut parents, mut queue) = (FxHashMap::default(), VecDeque::from([start]));
        while let Some(node) = queue.pop_front().filter(|_| !parents.contains_key(&start)) {
            let edges = self.graph.edges(node).filter(|edge| edge.weight().kind().carries_work());
            for next in edges.map(|edge| edge.target()) {
                if component.binary_search(&next).is_ok() && !parents.contains_key(&next) {
                    parents.insert(next, node);
                    queue.push_back(next);
                }
            }
        }
        let back = |&node: &NodeIndex| (node != start).then(|| parents[&node]);
        let mut path = Vec::from_iter(iter::successors(Some(parents[&start]), back));
        path.reverse();
        path
    }
}

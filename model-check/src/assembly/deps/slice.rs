//! What a port can influence, and what can influence it.

use std::mem;
use std::ops::BitAnd;

use petgraph::Direction;
use petgraph::visit::EdgeRef;

use super::{Dependences, Numbering};
use crate::assembly::PortId;

/// Some of an assembly's ports. `&` intersects two slices of one graph.
#[derive(Clone, Debug)]
pub struct Slice {
    numbering: Numbering,
    has_node: Vec<bool>,
}

impl Slice {
    /// Whether `port` is in it.
    pub fn contains(&self, port: PortId) -> bool {
        self.has_node[self.numbering.node(port).index()]
    }
}

impl BitAnd for Slice {
    type Output = Self;

    fn bitand(mut self, other: Self) -> Self {
        self.has_node.iter_mut().zip(other.has_node).for_each(|(own, other)| *own &= other);
        self
    }
}

impl Dependences<'_> {
    /// The slice that leaves nothing out.
    pub fn whole(&self) -> Slice {
        Slice { numbering: self.numbering.clone(), has_node: vec![true; self.graph.node_count()] }
    }

    /// `ports`, and all that they can influence.
    pub fn forward(&self, ports: &[PortId]) -> Slice {
        self.closure(ports, Direction::Outgoing)
    }

    /// `ports`, and all that can influence them.
    pub fn backward(&self, ports: &[PortId]) -> Slice {
        self.closure(ports, Direction::Incoming)
    }

    fn closure(&self, ports: &[PortId], direction: Direction) -> Slice {
        let mut has_node = vec![false; self.graph.node_count()];
        let mut pending = Vec::from_iter(ports.iter().map(|&port| self.numbering.node(port)));
        while let Some(node) = pending.pop() {
            if mem::replace(&mut has_node[node.index()], true) {
                continue;
            }
            let edges = self.graph.edges_directed(node, direction);
            let edges = edges.filter(|edge| edge.weight().kind().carries_influence());
            pending.extend(edges.map(|edge| match direction {
                Direction::Outgoing => edge.target(),
                Direction::Incoming => edge.source(),
            }));
        }
        Slice { numbering: self.numbering.clone(), has_node }
    }
}

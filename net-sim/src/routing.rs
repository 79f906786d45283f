//! Routes of fewest hops, in memory linear in the size of any tree.
//!
//! Leaves are peeled off until none is left. Each peeled node knows only its uplink. What remains
//! is the mesh, a single node if the graph is a tree, and only the mesh has a table.

use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::link::{Link, Port};
use crate::{NodeId, TopologyError};

/// Keeps the table within 64 MiB.
const MESH_LIMIT: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    /// Hops to the mesh.
    depth: u32,
    /// The next node towards the mesh or, at depth zero, this node's position in the mesh.
    parent: u32,
    uplink: Port,
}

#[derive(Clone, Debug)]
pub(crate) struct Routes {
    places: Vec<Place>,
    mesh_size: usize,
    /// The first hop between mesh nodes, at `to * mesh_size + from`.
    table: Vec<Port>,
}

impl Routes {
    pub(crate) fn new(nodes: usize, links: &[Link]) -> Result<Self, TopologyError> {
        let mut places = peel(nodes, links);
        let mesh: Vec<_> = (0..nodes).filter(|&node| places[node].depth == 0).collect();
        if mesh.len() > MESH_LIMIT {
            return Err(TopologyError::MeshTooLarge { nodes: mesh.len(), limit: MESH_LIMIT });
        }
        for (position, &node) in mesh.iter().enumerate() {
            places[node].parent = position as u32;
        }
        let mut exits = vec![Vec::new(); mesh.len()];
        for (index, ends) in links.iter().map(|link| link.ends).enumerate() {
            let (a, b) = (places[ends[0].index()], places[ends[1].index()]);
            if a.depth == 0 && b.depth == 0 {
                exits[a.parent as usize].push((Port::forward(index), b.parent as usize));
                exits[b.parent as usize].push((Port::forward(index).reverse(), a.parent as usize));
            }
        }
        let mut table = Vec::with_capacity(mesh.len() * mesh.len());
        for to in 0..mesh.len() {
            let hops = hops_to(to, &exits);
            if let Some(from) = hops.iter().position(Option::is_none) {
                let [a, b] = [to, from].map(|position| NodeId(mesh[position] as u32));
                return Err(TopologyError::Disconnected(a, b));
            }
            // Always taking the earliest of equal links makes the routes from one node a tree,
            // which multicast needs.
            table.extend(exits.iter().map(|exits| {
                let best = exits.iter().min_by_key(|&&(_, neighbour)| hops[neighbour]);
                best.map_or(Port::default(), |&(port, _)| port)
            }));
        }
        Ok(Self { places, mesh_size: mesh.len(), table })
    }

    /// The port by which `node` hangs off the rest, unless it is in the mesh.
    pub(crate) fn uplink(&self, node: NodeId) -> Option<Port> {
        Some(self.places[node.index()]).filter(|place| place.depth > 0).map(|place| place.uplink)
    }

    /// Each node that has an uplink, with that port. A node comes after all that hang off it.
    pub(crate) fn upwards(&self) -> impl Iterator<Item = (NodeId, Port)> {
        let mut nodes = Vec::from_iter((0..self.places.len() as u32).map(NodeId));
        nodes.sort_by_key(|node| Reverse(self.places[node.index()].depth));
        nodes.into_iter().filter_map(|node| Some((node, self.uplink(node)?)))
    }

    /// The first hop from `here` to another node.
    #[inline(always)]
    pub(crate) fn next_port(&self, here: NodeId, to: NodeId) -> Port {
        let (from, mut to) = (self.places[here.index()], self.places[to.index()]);
        while to.depth > from.depth {
            if to.parent == here.0 {
                return to.uplink.reverse();
            }
            to = self.places[to.parent as usize];
        }
        match from.depth {
            0 => self.table[to.parent as usize * self.mesh_size + from.parent as usize],
            _ => from.uplink,
        }
    }
}

/// Places the nodes that hang off the mesh. Outermost leaves go first, so trees end up shallow.
fn peel(nodes: usize, links: &[Link]) -> Vec<Place> {
    // A node's number of links, and the exclusive or of its ports: at one link, that port.
    let mut remaining = vec![(0u32, Port::default()); nodes];
    for (index, [a, b]) in links.iter().map(|link| link.ends).enumerate() {
        for (end, port) in [(a, Port::forward(index)), (b, Port::forward(index).reverse())] {
            let (degree, mixed) = &mut remaining[end.index()];
            (*degree, *mixed) = (*degree + 1, mixed.mix(port));
        }
    }
    let mut leaves = Vec::from_iter((0..nodes as u32).filter(|&n| remaining[n as usize].0 == 1));
    let mut peeled = 0;
    // The last node of a tree has lost its link by the time its turn comes.
    while let Some(&leaf) = leaves.get(peeled) {
        peeled += 1;
        let (1, uplink) = remaining[leaf as usize] else { continue };
        let parent = links[uplink.link()].far_end(uplink);
        let (degree, mixed) = &mut remaining[parent.index()];
        (*degree, *mixed) = (*degree - 1, mixed.mix(uplink.reverse()));
        if *degree == 1 {
            leaves.push(parent.0);
        }
    }
    let mut places = vec![Place::default(); nodes];
    for &leaf in leaves.iter().rev() {
        let (1, uplink) = remaining[leaf as usize] else { continue };
        let parent = links[uplink.link()].far_end(uplink);
        let depth = places[parent.index()].depth + 1;
        places[leaf as usize] = Place { depth, parent: parent.0, uplink };
    }
    places
}

/// Each mesh node's distance from `to`, by breadth-first search.
fn hops_to(to: usize, exits: &[Vec<(Port, usize)>]) -> Vec<Option<u32>> {
    let mut hops = vec![None; exits.len()];
    hops[to] = Some(0);
    let mut frontier = VecDeque::from([(to, 0)]);
    while let Some((node, distance)) = frontier.pop_front() {
        for &(_, neighbour) in &exits[node] {
            if hops[neighbour].is_none() {
                hops[neighbour] = Some(distance + 1);
                frontier.push_back((neighbour, distance + 1));
            }
        }
    }
    hops
}

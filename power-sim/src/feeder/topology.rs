//! The walk out from the sources, which finds what has power and by which way.
//!
//! The walk is by node, not by bus, so a phase that a lateral lacks has none. In a mesh, a node's
//! way is the one with the fewest branches.

use std::collections::BTreeSet;
use std::ops::Range;

use super::buses::{Buses, GROUND};
use super::{Branch, Transformer};

/// How a node gets its power.
#[derive(Clone, Copy, Debug)]
pub(super) struct Supply {
    /// The node before it, and the branch from there. A source's has none.
    pub(super) from: Option<(usize, usize)>,
    /// The last transformer on the way.
    pub(super) transformer: Option<usize>,
    /// Whether the winding that feeds it has a neutral or a grounded end.
    pub(super) is_grounded: bool,
}

/// One way for power through a branch: along a conductor, or from one coil to another.
struct Path {
    branch: usize,
    /// The conductors at the end by which power enters.
    near: Range<usize>,
    /// Once the first two nodes both have power, the last two do. Any may be the ground.
    nodes: [usize; 4],
    /// Whether the winding that it leads into is grounded, if it leads into one.
    is_grounded: Option<bool>,
}

pub(super) struct Paths {
    paths: Vec<Path>,
    /// By node: those that start there.
    starting: Vec<Vec<usize>>,
}

/// What a walk found.
pub(super) struct Tree {
    pub(super) supplies: Vec<Option<Supply>>,
    /// The nodes that have power, nearest to a source first.
    pub(super) outward: Vec<usize>,
    /// By branch: the conductors by which it first got power.
    pub(super) near_ends: Vec<Option<Range<usize>>>,
    /// Whether any node can be reached by two ways.
    pub(super) is_meshed: bool,
}

impl Paths {
    /// `transformers` are the first of `branches`. Those that are `open` lead nowhere.
    pub(super) fn new(
        buses: &Buses,
        branches: &[Branch],
        transformers: &[Transformer],
        open: &BTreeSet<usize>,
    ) -> Self {
        let mut paths = Vec::new();
        for (index, branch) in
            branches.iter().enumerate().filter(|(index, _)| !open.contains(index))
        {
            match transformers.get(index) {
                Some(unit) => coil_to_coil(index, branch, unit, buses, &mut paths),
                None => along_conductors(index, branch, &mut paths),
            }
        }
        let mut starting = vec![Vec::new(); buses.node_count()];
        for (index, path) in paths.iter().enumerate() {
            let starts = path.nodes[..2].iter().filter(|&&node| node != GROUND);
            starts.for_each(|&node| starting[node].push(index));
        }
        Self { paths, starting }
    }

    /// Walks out from the nodes of the `sources`.
    pub(super) fn walk(&self, sources: impl Iterator<Item = usize>, branches: usize) -> Tree {
        let (supplies, near_ends) = (vec![None; self.starting.len()], vec![None; branches]);
        let mut tree = Tree { supplies, outward: Vec::new(), near_ends, is_meshed: false };
        let own = Supply { from: None, transformer: None, is_grounded: true };
        sources.for_each(|node| tree.reach(node, own));
        let mut visited = 0;
        while let Some(&node) = tree.outward.get(visited) {
            self.starting[node].iter().for_each(|&path| tree.cross(&self.paths[path], node));
            visited += 1;
        }
        tree
    }
}

fn along_conductors(index: usize, branch: &Branch, paths: &mut Vec<Path>) {
    let (nodes, count) = (&branch.primitive.nodes, branch.near.len());
    // An open conductor has no admittance at that end.
    let is_closed = |at: usize| branch.primitive.admittance[(at, at)].l1_norm() > 0.0;
    for conductor in (0..count).filter(|&at| is_closed(at) && is_closed(count + at)) {
        let [from, to] = [nodes[conductor], nodes[count + conductor]];
        for (near, from, to) in [(0..count, from, to), (count..2 * count, to, from)] {
            let nodes = [from, GROUND, to, GROUND];
            paths.push(Path { branch: index, near, nodes, is_grounded: None });
        }
    }
}

fn coil_to_coil(
    index: usize,
    branch: &Branch,
    unit: &Transformer,
    buses: &Buses,
    paths: &mut Vec<Path>,
) {
    let coil = |winding, phase| unit.coil(winding, phase).map(|at| branch.primitive.nodes[at]);
    let conductors = |winding: usize| {
        let first = unit.coil(winding, 0)[0];
        first..first + unit.windings[winding].terminal.nodes.len()
    };
    let windings = 0..unit.windings.len();
    for (from, to) in windings.clone().flat_map(|from| windings.clone().map(move |to| (from, to))) {
        let far = &branch.primitive.nodes[conductors(to)];
        let is_grounded = Some(far.iter().any(|&node| !buses.is_phase(node)));
        for phase in (0..unit.phases).filter(|_| from != to) {
            let ([start, end], [far_start, far_end]) = (coil(from, phase), coil(to, phase));
            // A neutral need not have been reached.
            let needed = |node, other| match buses.is_phase(other) && !buses.is_phase(node) {
                true => GROUND,
                false => node,
            };
            let nodes = [needed(start, end), needed(end, start), far_start, far_end];
            paths.push(Path { branch: index, near: conductors(from), nodes, is_grounded });
        }
    }
}

impl Tree {
    fn reach(&mut self, node: usize, supply: Supply) {
        if node != GROUND && self.supplies[node].is_none() {
            self.supplies[node] = Some(supply);
            self.outward.push(node);
        }
    }

    fn cross(&mut self, path: &Path, from: usize) {
        let (starts, ends) = path.nodes.split_at(2);
        let is_live = |&node: &usize| node == GROUND || self.supplies[node].is_some();
        let Some(before) = self.supplies[from].filter(|_| starts.iter().all(is_live)) else {
            return;
        };
        self.near_ends[path.branch].get_or_insert(path.near.clone());
        let is_through = |supply: Supply| supply.from.is_some_and(|(_, it)| it == path.branch);
        let mut known = ends.iter().filter_map(|&node| self.supplies[node]);
        self.is_meshed |= !is_through(before) && known.any(|other| !is_through(other));
        let supply = Supply {
            from: Some((from, path.branch)),
            transformer: path.is_grounded.map_or(before.transformer, |_| Some(path.branch)),
            is_grounded: path.is_grounded.unwrap_or(before.is_grounded),
        };
        ends.iter().for_each(|&node| self.reach(node, supply));
    }
}

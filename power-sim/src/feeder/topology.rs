//! The branches that lead from one bus to another, and the walk that sees that they form a tree.
//!
//! The walk is by node, not by bus, so a bank of one-phase regulators is no loop, and a phase that
//! a lateral lacks is an island. Neutrals are left out: grounding them in many places is usual.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::primitive::{self, Primitive};
use super::{Line, Matrix, Place, Switch, Terminal, Transformer};

/// One way for power through a branch: a line's conductor, or a whole transformer. It makes the
/// phases on one side live once all of those on the other are.
struct Path {
    branch: usize,
    sides: [Vec<usize>; 2],
}

/// How a node gets its power.
#[derive(Clone, Copy)]
enum Feed {
    Source,
    Through { path: usize, from_side: usize },
}

/// What the walk found.
pub(super) struct Tree {
    /// The live nodes, nearest to the source first.
    pub(super) outward: Vec<usize>,
    /// Each branch that carries power, in the same order, with the end by which it is fed.
    pub(super) fed_ends: Vec<(usize, usize)>,
    /// For each node, whether the winding that feeds it has a neutral or a grounded end.
    pub(super) grounded: Vec<bool>,
    /// For each node, the last transformer on the way from the source.
    pub(super) suppliers: Vec<Option<usize>>,
}

struct Walk<'a> {
    buses: &'a Buses,
    branches: &'a [Branch],
    paths: &'a [Path],
    feeds: Vec<Option<Feed>>,
    tree: Tree,
}

/// Walks out from the nodes of the `source`, and refuses a loop.
pub(super) fn walk(
    buses: &Buses,
    branches: &[Branch],
    source: &[usize],
) -> Result<Tree, Diagnostic> {
    let (paths, size) = (paths(buses, branches), buses.node_count());
    let mut touching = vec![Vec::new(); size];
    for (index, path) in paths.iter().enumerate() {
        for (side, nodes) in path.sides.iter().enumerate() {
            nodes.iter().for_each(|&node| touching[node].push((index, side)));
        }
    }
    let tree = Tree {
        outward: Vec::new(),
        fed_ends: Vec::new(),
        grounded: vec![false; size],
        suppliers: vec![None; size],
    };
    let mut walk = Walk { buses, branches, paths: &paths, feeds: vec![None; size], tree };
    source.iter().for_each(|&node| walk.reach(node, Feed::Source, true));

    let (mut crossed, mut visited) = (vec![false; paths.len()], 0);
    while let Some(&node) = walk.tree.outward.get(visited) {
        for &(path, side) in &touching[node] {
            let is_live = paths[path].sides[side].iter().all(|&node| walk.feeds[node].is_some());
            if is_live && !std::mem::replace(&mut crossed[path], true) {
                walk.cross(path, side)?;
            }
        }
        visited += 1;
    }
    Ok(walk.tree)
}

fn paths(buses: &Buses, branches: &[Branch]) -> Vec<Path> {
    let phases = |nodes: &[usize]| nodes.iter().copied().filter(|&n| buses.is_phase(n)).collect();
    let mut paths = Vec::new();
    for (index, branch) in branches.iter().enumerate() {
        let path = |(from, to)| Path { branch: index, sides: [phases(from), phases(to)] };
        let (from, to) = (branch.nodes(0), branch.nodes(1));
        match branch.kind {
            BranchKind::Transformer => paths.push(path((from, to))),
            _ => paths.extend(from.chunks(1).zip(to.chunks(1)).map(path)),
        }
    }
    paths
}

impl Walk<'_> {
    fn reach(&mut self, node: usize, feed: Feed, grounded: bool) {
        self.feeds[node] = Some(feed);
        self.tree.grounded[node] = grounded;
        self.tree.outward.push(node);
        if let Feed::Through { path, from_side } = feed {
            let Path { branch, sides } = &self.paths[path];
            self.tree.suppliers[node] = match self.branches[*branch].kind {
                BranchKind::Transformer => Some(*branch),
                _ => self.tree.suppliers[sides[from_side][0]],
            };
        }
    }

    fn cross(&mut self, path: usize, from_side: usize) -> Result<(), Diagnostic> {
        let Path { branch: index, sides } = &self.paths[path];
        let (branch, near, far) =
            (&self.branches[*index], &sides[from_side], &sides[1 - from_side]);
        let grounded = match branch.kind {
            BranchKind::Transformer => {
                branch.nodes(1 - from_side).iter().any(|&node| !self.buses.is_phase(node))
            }
            _ => self.tree.grounded[near[0]],
        };
        self.tree.fed_ends.push((*index, from_side));
        for &node in far {
            match self.feeds[node] {
                None => self.reach(node, Feed::Through { path, from_side }, grounded),
                Some(feed) if self.is_bank(feed, near, far) => {}
                Some(_) => return Err(self.loop_error(branch, near[0], node)),
            }
        }
        Ok(())
    }

    /// The units of an open or closed delta share nodes, yet join two buses only once.
    fn is_bank(&self, other: Feed, near: &[usize], far: &[usize]) -> bool {
        let Feed::Through { path, from_side } = other else { return false };
        let sides = &self.paths[path].sides;
        let (other_near, other_far) = (&sides[from_side], &sides[1 - from_side]);
        let is_twin = far.len() == other_far.len() && far.iter().all(|n| other_far.contains(n));
        self.buses.bus_index(near[0]) == self.buses.bus_index(other_near[0]) && !is_twin
    }

    /// The branches from `node` back to the source.
    fn upstream(&self, mut node: usize) -> Vec<usize> {
        let mut branches = Vec::new();
        while let Some(Feed::Through { path, from_side }) = self.feeds[node] {
            branches.push(self.paths[path].branch);
            node = self.paths[path].sides[from_side][0];
        }
        branches
    }

    fn loop_error(&self, closing: &Branch, near: usize, far: usize) -> Diagnostic {
        const LISTED: usize = 20;
        let (mut back, mut out) = (self.upstream(far), self.upstream(near));
        while !back.is_empty() && back.last() == out.last() {
            back.pop();
            out.pop();
        }
        let around = back.iter().chain(out.iter().rev()).map(|&branch| &self.branches[branch]);
        let names: Vec<_> = [closing]
            .into_iter()
            .chain(around)
            .map(|branch| format!("`{}`", branch.name))
            .collect();
        let more = if names.len() > LISTED { " and more" } else { "" };
        let listed = names[..names.len().min(LISTED)].join(", ");
        let message = format!("{closing} closes a loop at {}", self.buses.describe(far));
        let help = format!("a feeder must be radial: open or remove one of {listed}{more}");
        closing.place.error(message).help(help)
    }
}

/// What a branch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BranchKind {
    /// An overhead line or a cable.
    Line,
    /// A transformer, also a regulator's.
    Transformer,
    /// A closed switch.
    Switch,
}

impl fmt::Display for BranchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Line => "line",
            Self::Transformer => "transformer",
            Self::Switch => "switch",
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub(super) name: String,
    pub(super) kind: BranchKind,
    pub(super) place: Place,
    pub(super) primitive: Primitive,
    /// The conductors at each end; the one nearer the source comes first, once that is known.
    pub(super) ends: [Range<usize>; 2],
    /// Amperes, or a transformer's volt-amperes.
    pub(super) rating: Option<f64>,
}

impl Branch {
    fn new(
        (kind, name, place): (BranchKind, &str, &Place),
        terminals: [&Terminal; 2],
        admittance: Matrix,
        buses: &mut Buses,
    ) -> Self {
        let nodes = terminals.map(|terminal| buses.connect(terminal)).concat();
        let middle = terminals[0].nodes.len();
        let ends = [0..middle, middle..nodes.len()];
        let primitive = Primitive { nodes, admittance };
        Self { name: name.to_owned(), kind, place: place.clone(), primitive, ends, rating: None }
    }

    pub(super) fn line(line: &Line, frequency: f64, buses: &mut Buses) -> Result<Self, Diagnostic> {
        let Line { name, place, from, to, rating, .. } = line;
        let admittance = primitive::line(line, frequency).ok_or_else(|| {
            let error = place.error(format!("line `{name}` has a zero or singular impedance"));
            error.help("give it a length and an impedance above zero, or make it a switch")
        })?;
        let branch = Self::new((BranchKind::Line, name, place), [from, to], admittance, buses);
        Ok(Self { rating: *rating, ..branch })
    }

    pub(super) fn closed_switch(switch: &Switch, buses: &mut Buses) -> Self {
        let Switch { name, place, from, to, resistance, rating, .. } = switch;
        let admittance = primitive::closed_switch(from.nodes.len(), *resistance);
        let branch = Self::new((BranchKind::Switch, name, place), [from, to], admittance, buses);
        Self { rating: *rating, ..branch }
    }

    pub(super) fn transformer(transformer: &Transformer, buses: &mut Buses) -> Self {
        let Transformer { name, place, windings, rating, .. } = transformer;
        let terminals = windings.each_ref().map(|winding| &winding.terminal);
        let mut admittance = Matrix::zeros(terminals.iter().map(|end| end.nodes.len()).sum());
        transformer.write_admittance(&mut admittance);
        let label = (BranchKind::Transformer, name.as_str(), place);
        Self { rating: Some(*rating), ..Self::new(label, terminals, admittance, buses) }
    }

    /// The nodes at one end.
    pub(super) fn nodes(&self, end: usize) -> &[usize] {
        &self.primitive.nodes[self.ends[end].clone()]
    }

    /// A node that stands for the bus at one end: any but the ground, if it has such.
    pub(super) fn bus_node(&self, end: usize) -> usize {
        self.nodes(end).iter().copied().max().unwrap_or_default()
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, self.name)
    }
}

//! A graph seen through a trace that lacks some of its events.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::EventId;
use super::graph::{Edge, Expansion, Label, Node, Nondeterministic};
use super::guard::GuardSet;
use super::term::MAX_WORK;
use super::threads::ThreadSet;

/// A graph whose `hidden` events may happen at any time, whatever their guards say.
pub(super) struct Projection<'a> {
    pub(super) nodes: &'a [Node],
    pub(super) hidden: &'a [EventId],
    pub(super) work: usize,
}

impl<'a> Projection<'a> {
    /// The nodes that hidden events lead to from `states`, and the threads that they may restart.
    fn closure(&mut self, states: &[usize]) -> (Vec<&'a Node>, ThreadSet) {
        let mut reached = IndexSet::<_, FxBuildHasher>::from_iter(states.iter().copied());
        let (mut nodes, mut unbinds) = (Vec::new(), ThreadSet::default());
        while let Some(&state) = reached.get_index(nodes.len()) {
            let node = &self.nodes[state];
            for edge in node.edges.iter().filter(|edge| self.hidden.contains(&edge.label.event)) {
                reached.insert(edge.to);
                unbinds = unbinds.union(edge.label.unbinds);
            }
            self.work += 1 + node.edges.len();
            nodes.push(node);
        }
        (nodes, unbinds)
    }
}

impl Nondeterministic for Projection<'_> {
    type State = usize;

    fn guards(&mut self, states: &[usize]) -> GuardSet {
        let cases = |node: &Node| {
            let cases = node.edges.iter().map(|edge| &edge.case).chain(&node.endings);
            cases.fold(0, |all, case| all | case.guards)
        };
        self.closure(states).0.into_iter().fold(0, |all, node| all | cases(node))
    }

    fn expand(&mut self, states: &[usize], truths: GuardSet) -> Option<Expansion<usize>> {
        let (nodes, restarted) = self.closure(states);
        let mut expansion = Expansion::default();
        for node in nodes {
            expansion.may_end |= node.endings.iter().any(|case| case.fits(truths));
            expansion.cut |= node.cut || node.beyond.iter().any(|it| self.hidden.contains(it));
            expansion.beyond.extend(node.beyond.iter().filter(|it| !self.hidden.contains(it)));
            for &Edge { label, case, to } in &node.edges {
                if case.fits(truths) && !self.hidden.contains(&label.event) {
                    let unbinds = label.unbinds.union(restarted);
                    expansion.moves.push((Label { unbinds, ..label }, to));
                }
            }
        }
        (self.work <= 4 * MAX_WORK).then_some(expansion)
    }
}

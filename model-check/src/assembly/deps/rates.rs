//! Rate assignment, by Cadena's section 4.3.

use std::cmp::Reverse;

use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use super::{Dependences, Numbering, Reason};
use crate::assembly::{Choice, PortId};

/// The rate group of each port and each subscription. One that no work reaches has none.
#[derive(Clone, Debug)]
pub struct Rates {
    numbering: Numbering,
    nodes: Vec<Option<u32>>,
    subscriptions: Vec<Option<u32>>,
}

impl Rates {
    /// The highest rate at which `port` works.
    pub fn of_port(&self, port: PortId) -> Option<u32> {
        self.nodes[self.numbering.node(port).index()]
    }

    /// The rate group of the subscription with this number.
    pub fn of_subscription(&self, subscription: usize) -> Option<u32> {
        self.subscriptions[subscription]
    }
}

/// What a rate has yet to reach.
enum Target {
    Node(NodeIndex),
    Subscription(usize),
}

impl Dependences<'_> {
    /// Spreads the rates that the file fixes, the timers' among them, wherever their work goes.
    /// Where several meet, the highest wins.
    ///
    /// The paper iterates to a fixed point. To spread the highest rate first comes to the same, and
    /// visits each port once.
    pub fn rates(&self) -> Rates {
        let subscriptions = &self.assembly.subscriptions;
        let (mut fixed, mut sharers) = (Vec::new(), FxHashMap::<&str, Vec<usize>>::default());
        for (number, subscription) in subscriptions.iter().enumerate() {
            match &subscription.rate {
                Choice::Fixed(rate) => fixed.push((Reverse(*rate), number)),
                Choice::Shared(name) => sharers.entry(name).or_default().push(number),
                Choice::Open => {}
            }
        }
        fixed.sort_unstable();

        let mut rates = Rates {
            numbering: self.numbering.clone(),
            nodes: vec![None; self.graph.node_count()],
            subscriptions: vec![None; subscriptions.len()],
        };
        for (Reverse(rate), first) in fixed {
            let mut pending = vec![Target::Subscription(first)];
            while let Some(target) = pending.pop() {
                match target {
                    Target::Node(node) if rates.nodes[node.index()].is_none() => {
                        rates.nodes[node.index()] = Some(rate);
                        pending.extend(self.inheritors(node));
                    }
                    Target::Subscription(number) if rates.subscriptions[number].is_none() => {
                        rates.subscriptions[number] = Some(rate);
                        let subscription = &subscriptions[number];
                        pending.push(Target::Node(self.numbering.node(subscription.sink)));
                        if let Choice::Shared(name) = &subscription.rate {
                            let others = sharers.remove(name.as_str()).unwrap_or_default();
                            pending.extend(others.into_iter().map(Target::Subscription));
                        }
                    }
                    _ => {}
                }
            }
        }
        rates
    }

    /// What takes its rate from `node`.
    fn inheritors(&self, node: NodeIndex) -> impl Iterator<Item = Target> {
        self.graph.edges(node).filter_map(|edge| match *edge.weight() {
            Reason::Subscription(number) => match self.assembly.subscriptions[number].rate {
                Choice::Fixed(_) => None,
                Choice::Shared(_) | Choice::Open => Some(Target::Subscription(number)),
            },
            reason => reason.kind().carries_work().then(|| Target::Node(edge.target())),
        })
    }
}

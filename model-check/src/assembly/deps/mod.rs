//! The port dependence graph of Cadena's section 4, and the analyses that rest on it.
//!
//! Two things travel along its edges. *Work* is a thread running from port to port: rates follow
//! it, and a cycle is work that can set itself off again. *Influence* is anything that can change
//! what happens at a port: slices follow it. No analysis recurses, so a chain may be of any length.

mod cycles;
mod dispatch;
mod dot;
mod modes;
mod placement;
mod rates;
mod slice;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use serde::Serialize;

pub use cycles::Cycle;
pub use dispatch::Dispatch;
pub use modes::Modes;
pub use placement::Placement;
pub use rates::Rates;
pub use slice::Slice;

use super::{Assembly, Dependence, Effect, Link, ModeValue, PortId};

/// Which port of an assembly depends on which.
pub struct Dependences<'a> {
    assembly: &'a Assembly,
    numbering: Numbering,
    graph: DiGraph<PortId, Reason>,
}

/// One dependence between two ports of an assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arc {
    /// The cause.
    pub from: PortId,
    /// The port that depends on it.
    pub to: PortId,
    /// How.
    pub kind: ArcKind,
    /// The mode of their instance in which it holds, if not in all.
    pub when: Option<ModeValue>,
}

/// How one port of an assembly depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ArcKind {
    /// From a published port to one that consumes its events.
    Event,
    /// From a used port to its provider, which the call may change or set to work.
    Call,
    /// The same, where the call can do nothing but get an answer.
    Query,
    /// From a provided port to one that reads it.
    Answer,
    /// An `Effect::Trigger`, inside a component.
    Trigger,
    /// An `Effect::Feed`, inside a component.
    Feed,
}

impl ArcKind {
    fn carries_work(self) -> bool {
        !matches!(self, Self::Answer | Self::Feed)
    }

    /// If a query counted, every reader of a port would seem to influence every other.
    fn carries_influence(self) -> bool {
        self != Self::Query
    }
}

/// The part of the file that an edge stands for.
#[derive(Clone, Copy)]
enum Reason {
    Subscription(usize),
    Link(ArcKind),
    Inside(Effect, Option<ModeValue>),
}

impl Reason {
    fn kind(self) -> ArcKind {
        match self {
            Self::Subscription(_) => ArcKind::Event,
            Self::Link(kind) => kind,
            Self::Inside(Effect::Trigger, _) => ArcKind::Trigger,
            Self::Inside(Effect::Feed, _) => ArcKind::Feed,
        }
    }
}

/// The node of each instance's first port. Its others follow.
#[derive(Clone, Debug)]
struct Numbering(Vec<usize>);

impl Numbering {
    fn node(&self, id: PortId) -> NodeIndex {
        NodeIndex::new(self.0[id.instance] + id.port)
    }
}

impl<'a> Dependences<'a> {
    /// The dependences that hold in any mode.
    pub fn new(assembly: &'a Assembly) -> Self {
        Self::in_modes(assembly, &Modes::default())
    }

    /// The dependences that can hold while the mode variables have these values.
    pub fn in_modes(assembly: &'a Assembly, modes: &Modes) -> Self {
        let (mut graph, mut firsts) = (DiGraph::new(), Vec::new());
        for instance in 0..assembly.instances.len() {
            firsts.push(graph.node_count());
            for port in assembly.ports_of(instance) {
                graph.add_node(port);
            }
        }
        let mut this = Self { assembly, numbering: Numbering(firsts), graph };

        let mut triggers = vec![false; this.graph.node_count()];
        for instance in 0..assembly.instances.len() {
            let all = assembly.type_of(instance).dependences();
            for Dependence { from, to, effect, when } in
                all.filter(|dependence| modes.allow(instance, dependence.when))
            {
                let [from, to] = [from, to].map(|port| PortId { instance, port });
                triggers[this.numbering.node(from).index()] |= effect == Effect::Trigger;
                this.join(from, to, Reason::Inside(effect, when));
            }
        }
        for (number, subscription) in assembly.subscriptions.iter().enumerate() {
            for source in subscription.sources() {
                this.join(source, subscription.sink, Reason::Subscription(number));
            }
        }
        for &Link { client, server, .. } in &assembly.links {
            let port = assembly.port(server);
            let has_effect = port.takes_data || triggers[this.numbering.node(server).index()];
            let kind = if has_effect { ArcKind::Call } else { ArcKind::Query };
            this.join(client, server, Reason::Link(kind));
            if port.gives_data {
                this.join(server, client, Reason::Link(ArcKind::Answer));
            }
        }
        this
    }

    fn join(&mut self, from: PortId, to: PortId, reason: Reason) {
        self.graph.add_edge(self.numbering.node(from), self.numbering.node(to), reason);
    }

    /// Every port, in the order of the instances.
    pub fn ports(&self) -> impl Iterator<Item = PortId> {
        self.graph.node_weights().copied()
    }

    /// Every dependence: those inside components, then those of events, then those of calls.
    pub fn arcs(&self) -> impl Iterator<Item = Arc> {
        self.graph.edge_references().map(|edge| Arc {
            from: self.graph[edge.source()],
            to: self.graph[edge.target()],
            kind: edge.weight().kind(),
            when: match *edge.weight() {
                Reason::Inside(_, when) => when,
                _ => None,
            },
        })
    }

    /// The consumed and used ports that are connected to nothing.
    pub fn unconnected(&self) -> Vec<PortId> {
        let Assembly { subscriptions, links, .. } = self.assembly;
        let sinks = subscriptions.iter().map(|subscription| subscription.sink);
        let mut is_connected = vec![false; self.graph.node_count()];
        for port in sinks.chain(links.iter().map(|link| link.client)) {
            is_connected[self.numbering.node(port).index()] = true;
        }
        let is_client = |&port: &PortId| self.assembly.port(port).role.is_client();
        let loose = self.ports().zip(is_connected).filter(|(_, is_connected)| !is_connected);
        loose.map(|(port, _)| port).filter(is_client).collect()
    }
}

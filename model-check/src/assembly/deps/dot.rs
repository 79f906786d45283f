//! The graph in Graphviz's language.

use std::fmt::{self, Display, Formatter};

use gridwitness_verifier::automaton::dot_label;
use petgraph::visit::EdgeRef;

use super::{ArcKind, Dependences, Placement, Rates, Reason, Slice};
use crate::assembly::{Correlation, Origin, PortId, Role};

impl Dependences<'_> {
    /// A drawing of `slice` for Graphviz's `dot`: a box for each instance, which holds its ports.
    /// Nodes go by number, so no name in the file can be taken for anything but text.
    pub fn dot(&self, slice: &Slice, rates: &Rates, placement: &Placement) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "digraph assembly {{")?;
            let title = dot_label([self.assembly.name.clone()]);
            writeln!(f, "  label={title}; labelloc=t; rankdir=LR;")?;
            writeln!(f, "  node [fontsize=11]; edge [fontsize=10];")?;
            for (instance, &location) in placement.of_instance.iter().enumerate() {
                let ports = self.assembly.ports_of(instance).filter(|&port| slice.contains(port));
                let ports = Vec::from_iter(ports);
                if !ports.is_empty() {
                    self.draw_instance(f, &ports, &placement.locations[location], rates)?;
                }
            }
            self.draw_edges(f, slice)?;
            writeln!(f, "}}")
        })
    }

    fn draw_instance(
        &self,
        f: &mut Formatter<'_>,
        ports: &[PortId],
        location: &str,
        rates: &Rates,
    ) -> fmt::Result {
        let (assembly, instance) = (self.assembly, ports[0].instance);
        let (name, component) = (assembly.instance_name(instance), assembly.type_of(instance));
        let title = dot_label([name.to_owned(), format!("{} at {location}", component.name)]);
        writeln!(f, "  subgraph cluster_{instance} {{")?;
        writeln!(f, "    label={title}; style=rounded;")?;
        for &port in ports {
            let rate = rates.of_port(port).map(|rate| format!("{rate} {}", assembly.rate_unit));
            let label =
                dot_label([component.port_name(port.port).to_owned()].into_iter().chain(rate));
            let shape = match assembly.port(port).role {
                Role::Consumes | Role::Publishes => "ellipse",
                Role::Provides | Role::Uses => "box",
            };
            let node = self.numbering.node(port).index();
            writeln!(f, "    {node} [label={label}, shape={shape}];")?;
        }
        writeln!(f, "  }}")
    }

    fn draw_edges(&self, f: &mut Formatter<'_>, slice: &Slice) -> fmt::Result {
        for edge in self.graph.edge_references() {
            let (from, to) = (self.graph[edge.source()], self.graph[edge.target()]);
            let style = match edge.weight().kind() {
                _ if !(slice.contains(from) && slice.contains(to)) => continue,
                // Its answer is drawn.
                ArcKind::Query => continue,
                ArcKind::Event => "style=bold",
                ArcKind::Call => "color=blue",
                ArcKind::Answer => "color=blue, style=dashed",
                ArcKind::Trigger => "color=gray40",
                ArcKind::Feed => "color=gray40, style=dashed",
            };
            let label = dot_label(self.condition(from, *edge.weight()));
            let (from, to) = (edge.source().index(), edge.target().index());
            writeln!(f, "  {from} -> {to} [{style}, label={label}];")?;
        }
        Ok(())
    }

    /// The correlation that an edge is part of, or the mode that it needs.
    fn condition(&self, from: PortId, reason: Reason) -> Option<String> {
        match reason {
            Reason::Subscription(number) => match self.assembly.subscriptions[number].origin {
                Origin::Events(Correlation::All(_)) => Some("and".to_owned()),
                Origin::Events(Correlation::Any(_)) => Some("or".to_owned()),
                _ => None,
            },
            Reason::Inside(_, when) => Some(self.assembly.type_of(from.instance).mode_name(when?)),
            Reason::Link(_) => None,
        }
    }
}

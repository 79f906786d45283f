//! The analysis in words and tables.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gridwitness_model_check::assembly::{ArcKind, Choice, Cycle, Dispatch};
use gridwitness_sim_core::diagnostic::counted;

use super::Analysis;
use crate::cli::terminal::columns;

impl Analysis<'_> {
    pub(super) fn text(&self) -> String {
        let sections = [
            self.heading(),
            self.instance_table(),
            sentence("Left out", &self.left_out()),
            if self.is_sliced() { String::new() } else { self.connection_table() },
            if self.is_sliced() { String::new() } else { self.traffic() },
            if self.asked.graph { self.arc_table() } else { String::new() },
            sentence("Not connected", &self.unconnected()),
            self.cycle_list(),
        ];
        Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n")
    }

    fn heading(&self) -> String {
        let Self { asked, assembly, graph, slice, .. } = self;
        let mut text = format!(
            "{}: {}, {}, {}\n",
            assembly.name,
            counted(assembly.instances.len(), "instance"),
            counted(graph.ports().count(), "port"),
            counted(graph.arcs().count(), "dependence"),
        );
        text += &sentence("In the modes", &asked.mode);
        if self.is_sliced() {
            let forward = asked.forward.iter().map(|names| format!("{names} can influence"));
            let backward = asked.backward.iter().map(|names| format!("can influence {names}"));
            text += &format!(
                "What {}: {} of {}\n",
                Vec::from_iter(forward.chain(backward)).join(" and "),
                counted(graph.ports().filter(|&port| slice.contains(port)).count(), "port"),
                counted(self.instances().count(), "instance"),
            );
        }
        text
    }

    /// A row for each rate at which an instance works, the highest first.
    fn instance_table(&self) -> String {
        let rows = self.instances().flat_map(|instance| {
            let (assembly, component) = (self.assembly, self.assembly.type_of(instance));
            let mut by_rate = BTreeMap::<_, Vec<_>>::new();
            for port in self.ports_of(instance) {
                let ports = by_rate.entry(Reverse(self.rates.of_port(port))).or_default();
                ports.push(component.port_name(port.port));
            }
            if by_rate.is_empty() {
                by_rate.insert(Reverse(None), Vec::new());
            }
            let location = marked(self.location(instance), &assembly.instances[instance].location);
            let mut head = Some([assembly.instance_name(instance).to_owned(), location]);
            by_rate.into_iter().map(move |(Reverse(rate), ports)| {
                let [name, location] = head.take().unwrap_or_default();
                [name, location, self.rate(rate), ports.join(", ")]
            })
        });
        table(["Instance", "Location", "Rate", "Ports"], rows)
    }

    fn connection_table(&self) -> String {
        let rows = self.subscriptions().map(|(number, subscription)| {
            let dispatch = match self.dispatch[number] {
                Dispatch::Direct => "direct call",
                Dispatch::Timer => "channel",
                Dispatch::Correlated => "channel: correlated",
                Dispatch::Remote => "channel: two locations",
                Dispatch::OtherRate => "channel: two rates",
                Dispatch::NoRate => "channel: no timer reaches it",
            };
            [
                self.source(subscription).unwrap_or_else(|| "a timer".to_owned()),
                self.assembly.port_name(subscription.sink),
                marked(&self.rate(self.rates.of_subscription(number)), &subscription.rate),
                dispatch.to_owned(),
            ]
        });
        table(["Events from", "To", "Rate", "Dispatch"], rows)
    }

    fn traffic(&self) -> String {
        let placement = &self.placement;
        let mut used = placement.of_instance.clone();
        used.sort_unstable();
        used.dedup();
        let direct = self.dispatch.iter().filter(|&&dispatch| dispatch == Dispatch::Direct);
        format!(
            "{}; {} of {} units of traffic pass between locations.\n{} can become direct.\n",
            counted(used.len(), "location"),
            placement.remote_traffic,
            placement.traffic,
            counted(direct.count(), "event connection"),
        )
    }

    fn arc_table(&self) -> String {
        let rows = self.arcs().map(|arc| {
            let kind = match arc.kind {
                ArcKind::Event => "is sent to",
                ArcKind::Call => "calls",
                ArcKind::Query => "queries",
                ArcKind::Answer => "answers",
                ArcKind::Trigger => "triggers",
                ArcKind::Feed => "feeds",
            };
            let [from, to] = [arc.from, arc.to].map(|port| self.assembly.port_name(port));
            [from, kind.to_owned(), to, self.mode(&arc).unwrap_or_default()]
        });
        table(["Port", "Dependence", "Port", "When"], rows)
    }

    fn cycle_list(&self) -> String {
        if self.cycles.is_empty() {
            return "No cycles.\n".to_owned();
        }
        let lines = self.cycles.iter().map(|Cycle { ports, path }| {
            let names = self.names(path);
            let others = match ports.len() - path.len() {
                0 => String::new(),
                more => {
                    format!("    Other loops join it, through {}.\n", counted(more, "more port"))
                }
            };
            format!("  {} -> {}\n{others}", names.join(" -> "), names[0])
        });
        format!("{}:\n{}", counted(self.cycles.len(), "cycle"), String::from_iter(lines))
    }

    fn rate(&self, rate: Option<u32>) -> String {
        rate.map_or("none".to_owned(), |rate| format!("{rate} {}", self.assembly.rate_unit))
    }
}

/// Tells what the file gives from what the analysis chose.
fn marked<T>(text: &str, choice: &Choice<T>) -> String {
    match choice {
        Choice::Fixed(_) => format!("{text} (given)"),
        Choice::Shared(name) => format!("{text} (#{name})"),
        Choice::Open => text.to_owned(),
    }
}

/// Nothing if there are no rows.
fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = [head.map(str::to_owned)].into_iter().chain(rows);
    let rows = Vec::from_iter(rows.map(Vec::from));
    if rows.len() > 1 { columns(&rows, N) } else { String::new() }
}

/// Nothing if there are no items.
fn sentence(lead: &str, items: &[impl std::borrow::Borrow<str>]) -> String {
    if items.is_empty() { String::new() } else { format!("{lead}: {}\n", items.join(", ")) }
}

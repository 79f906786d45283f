//! Attachments between ports, and the faults that show in them without running anything.

use std::collections::BTreeSet;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::Text;
use gridwitness_verifier::automaton::Direction;

use super::{Architecture, Port};
use crate::algorithms::reachable;
use crate::net::{Net, Place};

/// Past this many faults no name is suggested, since that takes a pass over all ports.
const ADVISED_FAULTS: usize = 50;

/// Tokens go from one port to another.
pub(super) struct Link {
    pub(super) from: usize,
    pub(super) to: usize,
    /// The element inside which they go.
    pub(super) within: usize,
    pub(super) span: Range<usize>,
}

/// Every link of an architecture.
pub(super) struct Wiring {
    pub(super) links: Vec<Link>,
    /// For each port, those that it feeds.
    targets: Vec<Vec<usize>>,
    /// For each port, those that feed it.
    sources: Vec<Vec<usize>>,
}

impl Wiring {
    /// Follows each attachment and pipe, and gives connectors the ports that their pipes need.
    pub(super) fn connect(net: &Net, architecture: &mut Architecture) -> (Self, Vec<Diagnostic>) {
        let (links, named, faults) = Default::default();
        let mut builder = WiringBuilder { net, architecture, links, named, faults };
        for element in 0..builder.architecture.elements.len() {
            builder.attach(element);
            builder.add_pipes(element);
        }
        builder.find_loose_ports();
        let WiringBuilder { links, mut faults, .. } = builder;
        let mut targets = vec![Vec::new(); architecture.ports.len()];
        let mut sources = targets.clone();
        for link in &links {
            targets[link.from].push(link.to);
            sources[link.to].push(link.from);
        }
        let wiring = Self { links, targets, sources };
        if faults.is_empty() {
            faults.extend(wiring.crossings(net, architecture));
        }
        (wiring, faults)
    }

    /// The ports that are one place with `port`.
    pub(super) fn joined_to(&self, port: usize) -> BTreeSet<usize> {
        reachable([port], |it| self.targets[it].iter().chain(&self.sources[it]).copied())
    }

    /// With `a -> x`, `a -> y` and `b -> y`, all four are one place, and `b` would feed `x` unasked.
    fn crossings(&self, net: &Net, architecture: &Architecture) -> Vec<Diagnostic> {
        let is_fed = |port: usize| !self.sources[port].is_empty();
        let feeds = |port: usize| !self.targets[port].is_empty();
        let crossing = |link: &Link| {
            let meant = reachable([link.from], |it| self.targets[it].iter().copied());
            let mut joined = self.joined_to(link.from).into_iter();
            let unasked = joined.find(|&port| !feeds(port) && !meant.contains(&port))?;
            let [from, to] = [link.from, unasked].map(|port| architecture.full_name(port));
            let problem = format!("this also lets tokens from `{from}` reach `{to}`");
            let help = "attached ports are one place, so put a pipe on one of the ways";
            Some(net.fault(&link.span, problem, help))
        };
        self.links.iter().filter(|link| !is_fed(link.from)).filter_map(crossing).collect()
    }
}

struct WiringBuilder<'a, 'file> {
    net: &'a Net,
    architecture: &'a mut Architecture<'file>,
    links: Vec<Link>,
    /// Each port that a route names, rightly or not, with the element in which it does.
    named: BTreeSet<(usize, usize)>,
    faults: Vec<Diagnostic>,
}

impl WiringBuilder<'_, '_> {
    fn attach(&mut self, element: usize) {
        for route in self.architecture.elements[element].attach.clone() {
            let Some((from, targets)) = self.route(element, &route) else { continue };
            for to in targets {
                self.links.push(Link { from, to, within: element, span: route.span.clone() });
            }
        }
    }

    fn add_pipes(&mut self, connector: usize) {
        let Some(within) = self.architecture.elements[connector].identity.parent else { return };
        for mut pipe in std::mem::take(&mut self.architecture.elements[connector].pipes) {
            let Some((source, targets)) = self.route(within, &pipe.route) else { continue };
            for (index, far) in [source].into_iter().chain(targets).enumerate() {
                let (direction, name) = match index {
                    0 => (Direction::Receive, format!("{}_in", pipe.name.text)),
                    1 => (Direction::Send, format!("{}_out", pipe.name.text)),
                    _ => (Direction::Send, format!("{}_out{index}", pipe.name.text)),
                };
                let fields = self.architecture.ports[far].place.fields.clone();
                let place =
                    Place { name, fields, span: pipe.name.span.clone(), ..Place::default() };
                let port = Port { element: connector, direction, place };
                match self.architecture.add_port(self.net, port) {
                    Ok(near) => {
                        let (from, to) = if index == 0 { (far, near) } else { (near, far) };
                        self.links.push(Link { from, to, within, span: pipe.route.span.clone() });
                        self.named.insert((near, within));
                        pipe.ports.push(near);
                    }
                    Err(fault) => self.faults.push(fault),
                }
            }
            self.architecture.elements[connector].pipes.push(pipe);
        }
    }

    /// Reads `A.x -> B.y, C.z`. If it has faults, they are noted and it leads nowhere.
    fn route(&mut self, within: usize, route: &Text) -> Option<(usize, Vec<usize>)> {
        let Some((from, to)) = route.text.split_once("->") else {
            self.fault(route, "this has no `->`".into(), "write `Sender.port -> Receiver.port`");
            return None;
        };
        let from = self.end(within, route, from.trim(), Direction::Send);
        let to: Vec<_> = to
            .split(',')
            .map(|to| self.end(within, route, to.trim(), Direction::Receive))
            .collect();
        let (from, to) = (from?, to.into_iter().collect::<Option<Vec<_>>>()?);
        let ports = &self.architecture.ports;
        let Some(&odd) = to.iter().find(|&&to| ports[to].place.fields != ports[from].place.fields)
        else {
            return Some((from, to));
        };
        let [gives, takes] = [from, odd].map(|port| {
            let fields = Vec::from_iter(ports[port].place.fields.iter().map(ToString::to_string));
            format!("`{}` carries ({})", self.architecture.full_name(port), fields.join(", "))
        });
        self.fault(route, format!("{gives}, but {takes}"), "give both ports the same types");
        None
    }

    /// The port called `name`, which must `act` as seen from inside the element `within`. There an
    /// element's own `in` ports give tokens, and its `out` ports take them.
    fn end(&mut self, within: usize, route: &Text, name: &str, act: Direction) -> Option<usize> {
        let architecture = &*self.architecture;
        let port = match name.split_once('.') {
            Some((part, port)) => {
                architecture.part(within, part).and_then(|part| architecture.port(part, port))
            }
            None => architecture.port(within, name),
        };
        let Some(port) = port else {
            let element = &architecture.elements[within];
            let parts = element.parts.iter().map(|&part| &architecture.elements[part]);
            let ports = parts.chain([element]).flat_map(|owner| &owner.ports);
            let inside = element.identity.prefix.len();
            let names = ports.map(|&port| architecture.full_name(port).split_off(inside));
            let is_advised = self.faults.len() < ADVISED_FAULTS;
            let help = is_advised.then(move || suggest(name, names));
            self.fault(
                route,
                format!("unknown port `{name}`"),
                help.as_deref().unwrap_or("check it"),
            );
            return None;
        };
        self.named.insert((port, within));
        let Port { element, direction, .. } = architecture.ports[port];
        if (direction == act) != (element == within) {
            return Some(port);
        }
        let side = if direction == Direction::Send { "out" } else { "in" };
        let way = if act == Direction::Send { "come from" } else { "go to" };
        let help = "tokens go from a part's `out` port or this element's `in` port, to a part's `in` \
                    port or this element's `out` port";
        self.fault(route, format!("tokens cannot {way} `{name}`, which is an `{side}` port"), help);
        None
    }

    /// A part's port needs a link outside. So does one inside, if only parts can serve it.
    fn find_loose_ports(&mut self) {
        for (index, port) in self.architecture.ports.iter().enumerate() {
            let (owner, name) =
                (self.architecture.owner(index), self.architecture.full_name(index));
            let is_loose = |within| !self.named.contains(&(index, within));
            let is_shell =
                !owner.parts.is_empty() && owner.transitions.is_empty() && owner.pipes.is_empty();
            let (problem, help) = if owner.identity.parent.is_some_and(is_loose) {
                ("is not attached", "name it in `attach` or in a pipe, or make it a place")
            } else if is_shell && is_loose(port.element) {
                ("leads to no part inside", "name it in the element's own `attach`")
            } else {
                continue;
            };
            self.faults.push(self.net.fault(
                &port.place.span,
                format!("port `{name}` {problem}"),
                help,
            ));
        }
    }

    fn fault(&mut self, route: &Text, problem: String, help: &str) {
        self.faults.push(self.net.fault(&route.span, problem, help));
    }
}

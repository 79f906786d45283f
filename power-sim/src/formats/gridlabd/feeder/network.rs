//! Which nodes make a bus, which links join the buses, and what reaches each from a swing bus.
//!
//! With no swing bus, the source is the first node that no link leads to. What lies behind an open
//! switch draws nothing, but a link or load with no path to a source at all is an error.
//!
//! `SWING_PQ` is the same as `SWING`, unless a `fault_check` has `grid_association`. It is then a
//! source only if no other supplies it. A bus's base is its `nominal_voltage`, unless that is off
//! what the transformers give by a factor of over 1.25. An object with no name goes by its
//! `class:id`.

use std::collections::{HashMap, HashSet};

use gridwitness_sim_core::Diagnostic;

use super::phases::{Nodes, Phases};
use super::{GlmValues, Read, amount, lines, size, switches, transformers};
use crate::feeder::{BranchKind, Inlet, SQRT_3, Terminal};
use crate::formats::gridlabd::{Document, Object};

pub(super) const NODES: &str =
    "node meter load capacitor substation triplex_node triplex_meter triplex_load";
/// A `nominal_voltage` that is off by more than this factor is a mistake that GridLAB-D accepts,
/// such as 480 for 277.
const PLAUSIBLE: f64 = 1.25;

#[derive(Default)]
pub(super) struct Network<'a> {
    /// Every node, with the position of its bus.
    nodes: Vec<(Object<'a>, usize)>,
    buses: Vec<Bus>,
    /// By bus: its node that has no parent, and the positions of its links.
    roots: Vec<Object<'a>>,
    links_at: Vec<Vec<usize>>,
    links: Vec<Link<'a>>,
    /// The buses that are sources, and those that are only if no other supplies them.
    swings: Vec<usize>,
    standbys: Vec<usize>,
    /// Those of both that are sources with the switches as they now stand.
    sources: Vec<usize>,
}

/// A node that has no parent, together with its children.
#[derive(Clone, Debug)]
pub(super) struct Bus {
    pub(super) name: String,
    /// Its nominal volts to ground, once it has power.
    pub(super) volts: f64,
    /// Its nodes that have power.
    pub(super) live: Nodes,
}

struct Link<'a> {
    object: Object<'a>,
    ends: [usize; 2],
    phases: Phases,
    /// The nodes that it has at each end, and those that no open pole cuts off.
    nodes: [Nodes; 2],
    closed: Nodes,
    /// The nominal volts at `to` over those at `from`.
    ratio: f64,
    /// The nodes at `from` by which it carries power.
    live: Nodes,
}

/// A link that carries power.
pub(super) struct Span<'a> {
    pub(super) link: Object<'a>,
    pub(super) ends: [&'a Bus; 2],
    pub(super) phases: Phases,
    /// Its nodes at `from` that have power.
    pub(super) live: Nodes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Switches {
    AllClosed,
    AsWritten,
}

impl Span<'_> {
    /// The ends of a link that has the same nodes at both.
    pub(super) fn terminals(&self) -> [Terminal; 2] {
        self.ends.map(|bus| Terminal::new(&bus.name, self.live.to_vec()))
    }

    /// Where power enters the `branches` that the link has become.
    pub(super) fn inlet(
        &self,
        kind: BranchKind,
        branches: impl IntoIterator<Item = String>,
    ) -> Inlet {
        let [terminal, _] = self.terminals();
        Inlet { kind, branches: branches.into_iter().collect(), terminal }
    }
}

pub(super) fn is_link(object: Object) -> bool {
    [lines::CLASSES, switches::CLASSES, "fuse series_reactor transformer regulator"]
        .into_iter()
        .any(|classes| object.is(classes))
}

impl<'a> Network<'a> {
    /// None if there is no link.
    pub(super) fn read(document: &'a Document, values: &GlmValues) -> Read<Option<Self>> {
        let links = Vec::from_iter(document.objects().filter(|&object| is_link(object)));
        if links.is_empty() {
            return Ok(None);
        }
        let mut network = Self::default();
        let mut by_name = HashMap::new();
        for node in document.objects().filter(|object| object.is(NODES)) {
            network.add_node(node, &mut by_name)?;
        }
        let bus_of =
            HashMap::from_iter(network.nodes.iter().map(|&(node, bus)| (node.index(), bus)));
        links.into_iter().try_for_each(|link| network.add_link(link, &bus_of, values))?;
        network.find_swings(document)?;
        Ok(Some(network))
    }

    fn add_node(&mut self, node: Object<'a>, by_name: &mut HashMap<String, usize>) -> Read {
        node.take();
        node.get("phases").map(Phases::read).transpose()?;
        amount(node, "nominal_voltage", "V")?;
        let root = root(node)?;
        let name = root.label();
        let bus = *by_name.entry(name.to_lowercase()).or_insert(self.buses.len());
        match self.roots.get(bus) {
            None => {
                self.buses.push(Bus { name, volts: 0.0, live: Nodes::NONE });
                self.roots.push(root);
                self.links_at.push(Vec::new());
            }
            Some(&other) if other != root => {
                let problem = format!("{root} differs from {other} only in letter case");
                let help = "rename one: a bus's name matches in any case";
                return Err(root.error(problem).help(help));
            }
            Some(_) => {}
        }
        self.nodes.push((node, bus));
        Ok(())
    }

    fn add_link(
        &mut self,
        object: Object<'a>,
        bus_of: &HashMap<usize, usize>,
        values: &GlmValues,
    ) -> Read {
        object.take();
        let end = |name| {
            let value = object.require(name)?;
            let node = value.reference()?;
            bus_of.get(&node.index()).copied().ok_or_else(|| {
                let error = value.error(format!("`{name}` of {object} cannot be {node}"));
                error.help("name a node, meter or load")
            })
        };
        let (ends, phases) = ([end("from")?, end("to")?], Phases::read(object.require("phases")?)?);
        let (nodes, ratio) = match object.is("transformer") {
            true => ([phases.letters, phases.nodes()], transformers::ratio(object)?),
            false => ([phases.nodes(); 2], 1.0),
        };
        let closed = switches::closed_poles(object, phases, values)?;
        ends.iter().for_each(|&bus| self.links_at[bus].push(self.links.len()));
        self.links.push(Link { object, ends, phases, nodes, closed, ratio, live: Nodes::NONE });
        Ok(())
    }

    /// The buses that say so, or else the first that no link leads to.
    fn find_swings(&mut self, document: &Document) -> Read {
        // `SWING_PQ` differs from `SWING` only where GridLAB-D keeps track of islands.
        let mut has_islands = false;
        for check in document.objects().filter(|object| object.is("fault_check")) {
            check.take();
            has_islands |= check.flag("grid_association")? == Some(true);
        }
        let types = [("PQ", None), ("SWING", Some(false)), ("SWING_PQ", Some(has_islands))];
        for &(node, bus) in &self.nodes {
            let Some(is_standby) = node.keyword("bustype", &types)?.flatten() else { continue };
            let list = if is_standby { &mut self.standbys } else { &mut self.swings };
            if !self.links_at[bus].is_empty() && !list.contains(&bus) {
                list.push(bus);
            }
        }
        if self.swings.is_empty() && self.standbys.is_empty() {
            let is_head =
                |&bus: &usize| self.links_at[bus].iter().all(|&at| self.links[at].ends[1] != bus);
            let head =
                self.links.iter().map(|link| link.ends[0]).find(is_head).ok_or_else(|| {
                    let error = self.links[0].object.error("no node is the source of this feeder");
                    error.help("give one `bustype SWING`")
                })?;
            self.swings.push(head);
        }
        Ok(())
    }

    /// Follows each phase out from the sources.
    pub(super) fn energise(&mut self, switches: Switches) -> Read {
        self.buses.iter_mut().for_each(|bus| bus.live = Nodes::NONE);
        self.links.iter_mut().for_each(|link| link.live = Nodes::NONE);
        self.sources.clear();
        self.feed(self.swings.clone(), switches)?;
        for standby in self.standbys.clone() {
            if self.buses[standby].live == Nodes::NONE {
                self.feed(vec![standby], switches)?;
            }
        }
        Ok(())
    }

    /// Makes sources of some buses, and gives power to all that they reach.
    fn feed(&mut self, mut reached: Vec<usize>, switches: Switches) -> Read {
        for &source in &reached {
            let (node, bus) = (self.roots[source], &mut self.buses[source]);
            bus.volts = size(node, "nominal_voltage", "V")?;
            bus.live = Phases::read(node.require("phases")?)?.nodes();
        }
        self.sources.extend(&reached);
        while let Some(near) = reached.pop() {
            for &position in &self.links_at[near] {
                let Bus { live, volts, .. } = self.buses[near];
                let link = &mut self.links[position];
                let side = usize::from(link.ends[0] != near);
                let passed = link.carry(side, live, switches);
                let (far, volts) = match side {
                    0 => (link.ends[1], volts * link.ratio),
                    _ => (link.ends[0], volts / link.ratio),
                };
                if self.buses[far].supply(passed, volts, nominal_volts(self.roots[far])?) {
                    reached.push(far);
                }
            }
        }
        Ok(())
    }

    /// A bare node may stand alone, as the meter of a house often does. Nothing else may.
    pub(super) fn refuse_islands(&self) -> Read {
        let dead_links = self.links.iter().filter(|link| link.live == Nodes::NONE);
        let dead_nodes = self.nodes.iter().filter(|&&(_, bus)| self.buses[bus].live == Nodes::NONE);
        let dead_loads =
            dead_nodes.map(|&(node, _)| node).filter(|node| node.is("load triplex_load"));
        let Some(object) = dead_links.map(|link| link.object).chain(dead_loads).next() else {
            return Ok(());
        };
        let problem = format!("{object} is on an island: it has no path to a swing bus");
        let help = "join it to the feeder on a phase that it has, or remove it";
        Err(object.error(problem).help(help))
    }

    /// The links with power that lead into a source, or into a bus that an earlier one leads into.
    pub(super) fn links_against_the_tree(&self) -> impl Iterator<Item = Object<'a>> {
        let mut supplied = HashSet::<usize>::from_iter(self.sources.iter().copied());
        let live = self.links.iter().filter(|link| link.live != Nodes::NONE);
        live.filter(move |link| !supplied.insert(link.ends[1])).map(|link| link.object)
    }

    pub(super) fn has_open_switch(&self) -> bool {
        self.links.iter().any(|link| link.closed != Nodes::ALL)
    }

    /// A notice of the buses that open switches cut off.
    pub(super) fn outage(&self) -> Option<Diagnostic> {
        let is_dead =
            |&bus: &usize| self.buses[bus].live == Nodes::NONE && !self.links_at[bus].is_empty();
        let mut dead = (0..self.buses.len()).filter(is_dead);
        let first = self.roots[dead.next()?];
        let others = match dead.count() {
            0 => String::new(),
            count => format!("; likewise {count} more"),
        };
        Some(first.error(format!("{first} is behind an open switch, and is left out{others}")))
    }

    /// The swing nodes, of which there is at least one, each with its bus.
    pub(super) fn sources(&self) -> impl Iterator<Item = (Object<'a>, &Bus)> {
        self.sources.iter().map(|&bus| (self.roots[bus], &self.buses[bus]))
    }

    /// The nodes that have power, each with its bus.
    pub(super) fn supplied(&self) -> impl Iterator<Item = (Object<'a>, &Bus)> {
        let nodes = self.nodes.iter().map(|&(node, bus)| (node, &self.buses[bus]));
        nodes.filter(|(_, bus)| bus.live != Nodes::NONE)
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        self.links.iter().filter(|link| link.live != Nodes::NONE).map(|link| Span {
            link: link.object,
            ends: link.ends.map(|bus| &self.buses[bus]),
            phases: link.phases,
            live: link.live,
        })
    }

    /// The buses' nominal voltages, line to line.
    pub(super) fn levels(&self) -> Vec<f64> {
        let mut levels: Vec<f64> = Vec::new();
        for (_, bus) in self.sources().chain(self.supplied()) {
            if levels.iter().all(|known| (SQRT_3 * bus.volts / known - 1.0).abs() > 0.01) {
                levels.push(SQRT_3 * bus.volts);
            }
        }
        levels
    }
}

impl Bus {
    /// Gives power to `nodes`, at about so many `volts`. Tells whether any had none before.
    fn supply(&mut self, nodes: Nodes, volts: f64, nominal: Option<f64>) -> bool {
        if self.live == Nodes::NONE {
            let is_plausible = |it: &f64| (1.0 / PLAUSIBLE..PLAUSIBLE).contains(&(it / volts));
            self.volts = nominal.filter(is_plausible).unwrap_or(volts);
        }
        let before = self.live;
        self.live = before | nodes;
        self.live != before
    }
}

impl Link<'_> {
    /// Notes that `live` nodes are at one `side`, and gives those that have power at the other.
    fn carry(&mut self, side: usize, live: Nodes, switches: Switches) -> Nodes {
        let closed = if switches == Switches::AllClosed { Nodes::ALL } else { self.closed };
        let entering = live & self.nodes[side] & closed;
        let is_centre_tap = self.phases.is_split && self.object.is("transformer");
        if !is_centre_tap {
            self.live = self.live | entering;
            entering
        } else if side == 0 && entering == self.nodes[0] {
            self.live = entering;
            Nodes::LEGS
        } else {
            Nodes::NONE
        }
    }
}

/// The `nominal_voltage` of a node. A child has its parent's, whatever it says itself.
pub(super) fn nominal_volts(node: Object) -> Read<Option<f64>> {
    Ok(Some(amount(root(node)?, "nominal_voltage", "V")?).filter(|&volts| volts > 0.0))
}

/// The node at the top of a line of parents.
pub(super) fn root(node: Object) -> Read<Object> {
    const MOST_PARENTS: usize = 100;
    let mut root = node;
    for _ in 0..MOST_PARENTS {
        match root.parent()? {
            Some(parent) if parent.is(NODES) => root = parent,
            Some(parent) => {
                let error = root.error(format!("{root} cannot be a child of {parent}"));
                return Err(error.help("make its parent a node, meter or load"));
            }
            None => return Ok(root),
        }
    }
    let help = "remove one `parent`";
    Err(node.error(format!("the parents of {node} go round in a circle")).help(help))
}

//! Which nodes make a bus, which links join the buses, and what reaches each from the swing bus.

use std::collections::HashMap;
use std::f64::consts::TAU;

use gridwitness_sim_core::Diagnostic;

use super::phases::{Nodes, Phases, letter};
use super::{Read, amount, lines, place, size, switches, transformers};
use crate::feeder::{Complex, SQRT_3, Terminal, VoltageSource, unit_phasor};
use crate::formats::gridlabd::{Document, Object};

pub(super) const NODES: &str =
    "node meter load capacitor substation triplex_node triplex_meter triplex_load";
/// A `nominal_voltage` that is off by more than this factor is a mistake that GridLAB-D accepts,
/// such as 480 for 277.
const PLAUSIBLE: f64 = 1.25;

pub(super) struct Network<'a> {
    /// Every node, with the position of its bus.
    nodes: Vec<(Object<'a>, usize)>,
    buses: Vec<Bus<'a>>,
    links: Vec<Link<'a>>,
    swing: usize,
}

/// A node that has no parent, together with its children.
pub(super) struct Bus<'a> {
    pub(super) node: Object<'a>,
    pub(super) name: String,
    /// Its nominal volts to ground, once it has power.
    pub(super) volts: f64,
    /// Its nodes that have power.
    pub(super) live: Nodes,
    links: Vec<usize>,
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
    pub(super) ends: [&'a Bus<'a>; 2],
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
}

pub(super) fn is_link(object: Object) -> bool {
    object.is(lines::CLASSES) || object.is(switches::CLASSES) || object.is("transformer regulator")
}

impl<'a> Network<'a> {
    /// None if there is no link.
    pub(super) fn read(document: &'a Document) -> Read<Option<Self>> {
        let links = Vec::from_iter(document.objects().filter(|&object| is_link(object)));
        if links.is_empty() {
            return Ok(None);
        }
        let mut network =
            Self { nodes: Vec::new(), buses: Vec::new(), links: Vec::new(), swing: 0 };
        let mut by_name = HashMap::new();
        for node in document.objects().filter(|object| object.is(NODES)) {
            network.add_node(node, &mut by_name)?;
        }
        let bus_of =
            HashMap::from_iter(network.nodes.iter().map(|&(node, bus)| (node.index(), bus)));
        links.into_iter().try_for_each(|link| network.add_link(link, &bus_of))?;
        network.swing = network.find_swing()?;
        Ok(Some(network))
    }

    fn add_node(&mut self, node: Object<'a>, by_name: &mut HashMap<String, usize>) -> Read {
        node.take();
        node.get("phases").map(Phases::read).transpose()?;
        amount(node, "nominal_voltage", "V")?;
        let root = root(node)?;
        let name = root.label();
        let bus = *by_name.entry(name.to_lowercase()).or_insert(self.buses.len());
        match self.buses.get(bus) {
            None => {
                let (live, links) = (Nodes::NONE, Vec::new());
                self.buses.push(Bus { node: root, name, volts: 0.0, live, links });
            }
            Some(other) if other.node != root => {
                let problem = format!("{root} differs from {} only in letter case", other.node);
                let help = "rename one: a bus's name matches in any case";
                return Err(root.error(problem).help(help));
            }
            Some(_) => {}
        }
        self.nodes.push((node, bus));
        Ok(())
    }

    fn add_link(&mut self, object: Object<'a>, bus_of: &HashMap<usize, usize>) -> Read {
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
        let closed = switches::closed_poles(object)?;
        ends.iter().for_each(|&bus| self.buses[bus].links.push(self.links.len()));
        self.links.push(Link { object, ends, phases, nodes, closed, ratio, live: Nodes::NONE });
        Ok(())
    }

    /// The bus that says so, or else the first that no link leads to.
    fn find_swing(&self) -> Read<usize> {
        const TYPES: [(&str, bool); 3] = [("PQ", false), ("SWING", true), ("SWING_PQ", false)];
        let mut swing: Option<usize> = None;
        for &(node, bus) in &self.nodes {
            let is_swing = node.keyword("bustype", &TYPES)? == Some(true);
            if is_swing && !self.buses[bus].links.is_empty() {
                let first = *swing.get_or_insert(bus);
                if first != bus {
                    let problem =
                        format!("{node} is a swing bus, as {} is", self.buses[first].node);
                    let help = "a feeder has one source: keep one of them";
                    return Err(node.error(problem).help(help));
                }
            }
        }
        let is_head =
            |&bus: &usize| self.buses[bus].links.iter().all(|&at| self.links[at].ends[1] != bus);
        let head = || self.links.iter().map(|link| link.ends[0]).find(is_head);
        swing.or_else(head).ok_or_else(|| {
            let error = self.links[0].object.error("no node is the source of this feeder");
            error.help("give one `bustype SWING`")
        })
    }

    /// Follows each phase out from the swing bus.
    pub(super) fn energise(&mut self, switches: Switches) -> Read {
        self.buses.iter_mut().for_each(|bus| bus.live = Nodes::NONE);
        self.links.iter_mut().for_each(|link| link.live = Nodes::NONE);
        let swing = &mut self.buses[self.swing];
        swing.volts = size(swing.node, "nominal_voltage", "V")?;
        swing.live = Phases::read(swing.node.require("phases")?)?.nodes();

        let mut reached = vec![self.swing];
        while let Some(near) = reached.pop() {
            for position in 0..self.buses[near].links.len() {
                let Bus { live, volts, ref links, .. } = self.buses[near];
                let link = &mut self.links[links[position]];
                let side = usize::from(link.ends[0] != near);
                let passed = link.carry(side, live, switches);
                let (far, volts) = match side {
                    0 => (link.ends[1], volts * link.ratio),
                    _ => (link.ends[0], volts / link.ratio),
                };
                if self.buses[far].supply(passed, volts)? {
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
        let problem = format!("{object} is on an island: it has no path to {}", self.swing().node);
        let help = "join it to the feeder on a phase that it has, or remove it";
        Err(object.error(problem).help(help))
    }

    pub(super) fn has_open_switch(&self) -> bool {
        self.links.iter().any(|link| link.closed != Nodes::ALL)
    }

    /// A notice of the buses that open switches cut off.
    pub(super) fn outage(&self) -> Option<Diagnostic> {
        let mut dead =
            self.buses.iter().filter(|bus| bus.live == Nodes::NONE && !bus.links.is_empty());
        let first = dead.next()?.node;
        let others = match dead.count() {
            0 => String::new(),
            count => format!("; likewise {count} more"),
        };
        Some(first.error(format!("{first} is behind an open switch, and is left out{others}")))
    }

    pub(super) fn swing(&self) -> &Bus<'a> {
        &self.buses[self.swing]
    }

    /// The nodes that have power, each with its bus.
    pub(super) fn supplied(&self) -> impl Iterator<Item = (Object<'a>, &Bus<'a>)> {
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
        for bus in [self.swing()].into_iter().chain(self.supplied().map(|(_, bus)| bus)) {
            if levels.iter().all(|known| (SQRT_3 * bus.volts / known - 1.0).abs() > 0.01) {
                levels.push(SQRT_3 * bus.volts);
            }
        }
        levels
    }
}

impl Bus<'_> {
    /// Gives power to `nodes`, at about so many `volts`. Tells whether any had none before.
    fn supply(&mut self, nodes: Nodes, volts: f64) -> Read<bool> {
        if self.live == Nodes::NONE {
            let nominal = amount(self.node, "nominal_voltage", "V")?;
            let is_plausible = (1.0 / PLAUSIBLE..PLAUSIBLE).contains(&(nominal / volts));
            self.volts = if is_plausible { nominal } else { volts };
        }
        let before = self.live;
        self.live = before | nodes;
        Ok(self.live != before)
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

/// The node at the top of a line of parents.
fn root(node: Object) -> Read<Object> {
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

/// A swing bus holds its voltage whatever is drawn. A kiloampere through this drops 0.1 mV.
const SWING_OHMS: Complex = Complex::new(0.0, 1e-7);

pub(super) fn swing_source(swing: &Bus) -> Read<VoltageSource> {
    let node = swing.node;
    if Phases::read(node.require("phases")?)?.is_split {
        let error = node.error(format!("the source is {node}, which is split-phase"));
        return Err(error.help("put a `node` with `bustype SWING` and a transformer ahead of it"));
    }
    let mut skew = [Complex::ONE; 3];
    if let Some(voltage) = node.complex("positive_sequence_voltage", "V")? {
        skew.fill(voltage / swing.volts);
    } else {
        for (phase, skew) in (1..).zip(&mut skew) {
            let given = node.complex(&format!("voltage_{}", letter(phase)), "V")?;
            if let Some(voltage) = given.filter(|&voltage| voltage != Complex::ZERO) {
                *skew = voltage / (swing.volts * nominal_phasor(phase));
            }
        }
    }
    let terminal = Terminal::new(&swing.name, [1, 2, 3]);
    let balanced = VoltageSource::new(place(node), terminal, SQRT_3 * swing.volts, [SWING_OHMS; 2]);
    Ok(VoltageSource { skew, ..balanced })
}

/// The per-unit voltage of a phase in balance, or of the ground.
pub(super) fn nominal_phasor(node: u8) -> Complex {
    if node == 0 { Complex::ZERO } else { unit_phasor(-f64::from(node - 1) * TAU / 3.0) }
}

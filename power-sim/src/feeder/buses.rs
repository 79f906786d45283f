//! Numbers for a feeder's buses and nodes.

use indexmap::IndexMap;

use super::Terminal;

/// The index of the ground among the nodes. Its voltage is always zero.
pub(super) const GROUND: usize = 0;

/// The buses under the names first given to them, and their nodes.
#[derive(Clone, Debug)]
pub(super) struct Buses {
    by_lowercase_name: IndexMap<String, Bus>,
    /// The bus and the number of each node.
    nodes: Vec<(usize, u8)>,
}

#[derive(Clone, Debug)]
pub(super) struct Bus {
    pub(super) name: String,
    /// The number and the index of each node but the ground, by number.
    pub(super) nodes: Vec<(u8, usize)>,
}

/// Whether a node's number is that of a phase, not of the ground or a neutral.
pub(super) fn is_phase(number: u8) -> bool {
    (1..=3).contains(&number)
}

/// A node's number as people say it.
pub(super) fn node_name(number: u8) -> String {
    match number {
        1..=3 => format!("phase {}", char::from(b'A' + number - 1)),
        _ => format!("node {number}"),
    }
}

impl Bus {
    /// The index of each phase's node.
    pub(super) fn phases(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter(|(number, _)| is_phase(*number)).map(|&(_, node)| node)
    }
}

impl Buses {
    pub(super) fn new() -> Self {
        Self { by_lowercase_name: IndexMap::new(), nodes: vec![(0, 0)] }
    }

    /// The node of each of a terminal's conductors, made if it is new.
    pub(super) fn connect(&mut self, terminal: &Terminal) -> Vec<usize> {
        let entry = self.by_lowercase_name.entry(terminal.bus.to_lowercase());
        let index = entry.index();
        let bus = entry.or_insert_with(|| Bus { name: terminal.bus.clone(), nodes: Vec::new() });
        let node = |&number: &u8| match bus.nodes.binary_search_by_key(&number, |node| node.0) {
            _ if number == 0 => GROUND,
            Ok(at) => bus.nodes[at].1,
            Err(at) => {
                bus.nodes.insert(at, (number, self.nodes.len()));
                self.nodes.push((index, number));
                bus.nodes[at].1
            }
        };
        terminal.nodes.iter().map(node).collect()
    }

    /// Puts the buses in the order in which the `outward` nodes reach them.
    pub(super) fn sort(&mut self, outward: &[usize]) {
        let mut rank = vec![usize::MAX; self.nodes.len()];
        outward.iter().enumerate().for_each(|(position, &node)| rank[node] = position);
        let reached =
            |bus: &Bus| bus.nodes.iter().map(|node| rank[node.1]).min().unwrap_or(usize::MAX);
        self.by_lowercase_name.sort_by_cached_key(|_, bus| reached(bus));
        for (index, bus) in self.by_lowercase_name.values().enumerate() {
            bus.nodes.iter().for_each(|&(_, node)| self.nodes[node].0 = index);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Bus> {
        self.by_lowercase_name.values()
    }

    pub(super) fn named(&self, name: &str) -> Option<&Bus> {
        self.by_lowercase_name.get(&name.to_lowercase())
    }

    /// How many nodes there are, the ground included.
    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn bus_index(&self, node: usize) -> usize {
        self.nodes[node].0
    }

    pub(super) fn bus_of(&self, node: usize) -> &Bus {
        &self.by_lowercase_name[self.bus_index(node)]
    }

    pub(super) fn number(&self, node: usize) -> u8 {
        self.nodes[node].1
    }

    pub(super) fn is_phase(&self, node: usize) -> bool {
        is_phase(self.number(node))
    }

    /// A node, for a message: "phase A of bus `650`".
    pub(super) fn describe(&self, node: usize) -> String {
        format!("{} of bus `{}`", node_name(self.number(node)), self.bus_of(node).name)
    }
}

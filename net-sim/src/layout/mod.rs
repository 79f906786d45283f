//! From a `[network]` table to nodes, links and routes.

mod attachments;

use std::collections::BTreeMap;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid};

use crate::names::unknown_node;
use crate::routing::Routes;
use crate::topology::Cell;
use crate::{NamedLink, NetworkSettings, NodeId, Topology, TopologyError};
use attachments::{Attachments, Block, FarEnd, NO_NODE};

const CORE: &str = "core";
/// Numbered from 0, as in `router-0`.
const ROUTERS: &str = "router";

pub(crate) fn build(
    settings: &NetworkSettings,
    hosts: &Hosts,
    homes: HostRange,
    seed: Key,
) -> Result<(Topology, Routes), Invalid> {
    let help = "give the number of homes that share a backhaul link, such as 50";
    Invalid::unless(settings.homes_per_router > 0, "homes_per_router", "must be at least 1", help)?;
    let mut topology = Topology::new(hosts, seed);
    let attachments = Attachments::new(settings, hosts, homes, &mut topology)?;
    let backhaul = topology.add_profile(&settings.backhaul).map_err(|e| e.under("backhaul"))?;

    let mut layout = Layout { settings, hosts, homes, topology };
    layout.add_nodes(&attachments)?;
    let links = hosts.all().len() + attachments.routers as usize + settings.links.len();
    layout.topology.links.reserve_exact(links);
    // The backhaul links lie together, since packets visit them in no order.
    for number in 0..attachments.routers {
        let (router, core) = (layout.router(number), layout.node("", CORE)?);
        layout.topology.add_link(&format!("backhaul-{number}"), router, core, backhaul);
    }
    let cells = attachments.cells.into_iter().map(|name| Cell { name, links: Vec::new() });
    layout.topology.cells = cells.collect();
    for block in &attachments.blocks {
        let entry = block.entry.unwrap_or_default();
        layout.attach(block).map_err(|invalid| invalid.under(entry).under("attach"))?;
    }
    let generated = layout.topology.link_names.len();
    // Among equal routes the earlier link wins, and that must not depend on the order of tables.
    for (name, link) in BTreeMap::from_iter(&settings.links) {
        layout.add_link(name, link, generated).map_err(|e| e.under(name).under("links"))?;
    }

    // Only an error needs the blocks from here on, and only those of `attach`.
    let (topology, mut blocks) = (layout.topology, attachments.blocks);
    blocks.retain(|block| block.entry.is_some());
    blocks.shrink_to_fit();
    match Routes::new(topology.nodes(), &topology.links) {
        Ok(routes) => Ok((topology, routes)),
        Err(error) => Err(explain(error, &topology, settings, hosts, &blocks)),
    }
}

struct Layout<'a> {
    settings: &'a NetworkSettings,
    hosts: &'a Hosts,
    homes: HostRange,
    topology: Topology,
}

impl Layout<'_> {
    /// The tree's routers, the core router if anything is joined to it, and the named nodes.
    fn add_nodes(&mut self, attachments: &Attachments<'_>) -> Result<(), Invalid> {
        let routers = &mut self.topology.routers;
        if attachments.routers > 0 {
            routers.add_group(ROUTERS, attachments.routers);
        }
        let mut ends = self.settings.links.values().flat_map(|link| &link.between).flatten();
        let joins_core = |block: &Block<'_>| {
            matches!(block.far_end, FarEnd::Core | FarEnd::Router(_) | FarEnd::Named(CORE))
        };
        if attachments.blocks.iter().any(joins_core) || ends.any(|end| end == CORE) {
            routers.add(CORE);
        }
        for (position, name) in self.settings.nodes.iter().enumerate() {
            let key = format!("nodes.{position}");
            Invalid::unless(!name.trim().is_empty(), &key, "is empty", "give the node a name")?;
            let is_taken = [CORE, NO_NODE].contains(&name.as_str())
                || routers.select(name).or(self.hosts.select(name)).is_some();
            let help = "list each node once, and leave out hosts and the tree's own routers";
            Invalid::unless(!is_taken, &key, &format!("is `{name}`, a name that is taken"), help)?;
            routers.add(name);
        }
        Ok(())
    }

    fn router(&self, number: u32) -> NodeId {
        self.topology.router_node(HostId(number))
    }

    /// The one node called `name`, which the setting `key` gives.
    fn node(&self, key: &str, name: &str) -> Result<NodeId, Invalid> {
        let router = self.topology.routers.find(name).map(|id| self.topology.router_node(id));
        router.or_else(|| self.hosts.find(name).map(NodeId::from)).ok_or_else(|| {
            if self.topology.select_nodes(name, self.hosts).is_none() {
                let unknown = unknown_node(key, name, &self.topology, self.hosts);
                let help = format!("add it to `network.nodes`, or {}", unknown.help);
                return unknown.with_help(help);
            }
            let help = "name one of them; a table in `network.attach` joins a group to a node";
            Invalid::new(key, format!("names the whole group `{name}`"), help)
        })
    }

    fn attach(&mut self, block: &Block<'_>) -> Result<(), Invalid> {
        let node = match block.far_end {
            FarEnd::Nothing => return Ok(()),
            FarEnd::Core => self.node("node", CORE)?,
            FarEnd::Router(number) => self.router(number),
            FarEnd::Named(name) => self.node("node", name)?,
        };
        let help = "name another node, or give that host an entry of its own";
        let is_apart = !block.hosts.contains(HostId(node.0));
        Invalid::unless(is_apart, "node", "would join a host to itself", help)?;
        for host in block.hosts.iter() {
            let index = self.topology.links.len();
            if self.homes.contains(host) {
                self.topology.add_access_link(host, node, block.profile);
            } else {
                let name = format!("{CORE}-{}", self.hosts.name(host));
                self.topology.add_link(&name, host.into(), node, block.profile);
            }
            if let Some(cell) = block.cell {
                self.topology.cells[cell].links.push(index);
                self.topology.links[index].is_in_cell = true;
            }
        }
        Ok(())
    }

    /// The tree has named the first `generated` links.
    fn add_link(&mut self, name: &str, link: &NamedLink, generated: usize) -> Result<(), Invalid> {
        let is_free = self.topology.link_names[..generated].iter().all(|(taken, _)| taken != name);
        Invalid::unless(is_free, "", "has the name of one of the tree's links", "rename it")?;
        let Some([a, b]) = link.between.as_deref() else {
            let help = "write it like between = [\"substation\", \"core\"]";
            return Err(Invalid::new("between", "must name two nodes", help));
        };
        let (a, b) = (self.node("between.0", a)?, self.node("between.1", b)?);
        Invalid::unless(a != b, "between", "joins a node to itself", "name two different nodes")?;
        let profile = self.topology.add_profile(&link.or(self.settings.backhaul).unshared())?;
        self.topology.add_link(name, a, b, profile);
        Ok(())
    }
}

/// How many names an error lists.
const LISTED: usize = 4;

fn explain(
    error: TopologyError,
    topology: &Topology,
    settings: &NetworkSettings,
    hosts: &Hosts,
    blocks: &[Block<'_>],
) -> Invalid {
    // Servers come last, and it is they that everybody needs to reach.
    let anchor = hosts.all().len().saturating_sub(1);
    let stranded = stranded(topology, anchor);
    let Some(&first) = stranded.first() else {
        return Invalid::new("links", format!("has too many loops: {error}"), "remove some links");
    };
    let name = |node: usize| topology.node_name(NodeId(node as u32), hosts);
    let listed = Vec::from_iter(stranded.iter().take(LISTED).map(|&node| name(node)));
    let more = match stranded.len() - listed.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let unreached = Invalid::new(
        "",
        format!("leaves `{}`{more} with no path to `{}`", listed.join("`, `"), name(anchor)),
        "join them by a table in `network.links`, such as between = [\"substation\", \"core\"]",
    );
    let entry =
        |node: usize| blocks.iter().find(|block| block.hosts.contains(HostId(node as u32)))?.entry;
    let position = settings.nodes.iter().position(|node| *node == listed[0]);
    match (position, entry(first).or(entry(anchor))) {
        (Some(position), _) => unreached.under(&position.to_string()).under("nodes"),
        (None, Some(entry)) => unreached.under(entry).under("attach"),
        (None, None) => unreached.under("links"),
    }
}

/// The nodes that no path joins to `anchor`.
fn stranded(topology: &Topology, anchor: usize) -> Vec<usize> {
    fn root(parents: &mut [usize], mut node: usize) -> usize {
        while parents[node] != node {
            parents[node] = parents[parents[node]];
            node = parents[node];
        }
        node
    }
    let mut parents = Vec::from_iter(0..topology.nodes());
    for link in &topology.links {
        let [a, b] = link.ends.map(|end| root(&mut parents, end.index()));
        parents[a] = b;
    }
    let main = root(&mut parents, anchor);
    (0..topology.nodes()).filter(|&node| root(&mut parents, node) != main).collect()
}

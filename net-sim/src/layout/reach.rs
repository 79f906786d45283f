//! Says, by name, why a layout cannot be routed.

use gridwitness_sim_core::{HostId, Hosts, Invalid};

use super::attachments::Block;
use crate::{NetworkSettings, NodeId, Topology, TopologyError};

/// How many names an error lists.
const LISTED: usize = 4;

pub(super) fn explain(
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
    for ends in topology.links.all_ends() {
        let [a, b] = ends.map(|end| root(&mut parents, end.index()));
        parents[a] = b;
    }
    let main = root(&mut parents, anchor);
    (0..topology.nodes()).filter(|&node| root(&mut parents, node) != main).collect()
}

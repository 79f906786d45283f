//! Nodes and links, and their names.

use std::fmt::Write;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid};

use crate::LinkSettings;
use crate::link::Link;
use crate::profile::Profile;

/// UDP, IPv4 and PPP.
const HEADER_BYTES: u32 = 8 + 20 + 2;

/// A host or a router. Hosts keep their numbers, and routers follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<HostId> for NodeId {
    #[inline]
    fn from(host: HostId) -> Self {
        Self(host.0)
    }
}

/// Link settings that a [`Topology`] has checked and stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProfileId(pub(crate) u32);

impl ProfileId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Why a topology cannot be routed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TopologyError {
    /// No path joins these two nodes.
    #[error("no path joins nodes {} and {}", .0.0, .1.0)]
    Disconnected(NodeId, NodeId),
    /// The routing table would be too large.
    #[error("{nodes} nodes do not hang off the rest as trees, and the limit is {limit}")]
    MeshTooLarge {
        /// How many nodes would be in the table.
        nodes: usize,
        /// How many may be.
        limit: usize,
    },
}

/// Nodes and links, from which [`Network::new`](crate::Network::new) makes a network.
#[derive(Clone, Debug)]
pub struct Topology {
    pub(crate) seed: Key,
    pub(crate) header_bytes: u32,
    /// The names of the nodes that are not hosts, numbered from zero.
    pub(crate) routers: Hosts,
    /// The hash of each host's name.
    pub(crate) host_keys: Vec<Key>,
    pub(crate) profiles: Vec<Profile>,
    pub(crate) links: Vec<Link>,
    /// The names and indices of all but the access links.
    pub(crate) link_names: Vec<(String, usize)>,
    pub(crate) cells: Vec<Cell>,
}

/// Access links of one profile that share a channel.
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub(crate) name: String,
    /// Their indices, in order. There is at least one.
    pub(crate) links: Vec<usize>,
}

impl Topology {
    /// A node for each host, and no links yet. All draws descend from `seed`.
    pub fn new(hosts: &Hosts, seed: Key) -> Self {
        let mut name = String::new();
        let host_keys = hosts.all().iter().map(|host| {
            name.clear();
            write!(name, "{}", hosts.name(host)).expect("a string takes any text");
            Key::default().named(&name)
        });
        Self {
            seed,
            header_bytes: HEADER_BYTES,
            routers: Hosts::default(),
            host_keys: host_keys.collect(),
            profiles: Vec::new(),
            links: Vec::new(),
            link_names: Vec::new(),
            cells: Vec::new(),
        }
    }

    /// Adds a node that only forwards. Hosts forward too.
    pub fn add_router(&mut self) -> NodeId {
        let router = self.routers.add(&format!("node-{}", self.nodes()));
        self.router_node(router)
    }

    /// Checks and stores settings for any number of links to share. Links that are added by hand
    /// are in no cell.
    pub fn add_profile(&mut self, settings: &LinkSettings) -> Result<ProfileId, Invalid> {
        self.profiles.push(Profile::new(settings)?);
        Ok(ProfileId(self.profiles.len() as u32 - 1))
    }

    /// Joins two nodes of this topology. The name keys the link's draws, and outages select by it.
    pub fn add_link(&mut self, name: &str, a: NodeId, b: NodeId, profile: ProfileId) {
        self.link_names.push((name.to_owned(), self.links.len()));
        self.links.push(Link::new(self.seed.named("link").named(name), [a, b], profile));
    }

    /// Joins a host to a node by a link that goes by the host's name, and so stores none.
    pub fn add_access_link(&mut self, host: HostId, node: NodeId, profile: ProfileId) {
        let draws = self.seed.named("access link").with(self.host_keys[host.index()].bits());
        self.links.push(Link::new(draws, [host.into(), node], profile));
    }

    /// The size of the frame that holds a message of `bytes`.
    #[inline]
    pub(crate) fn frame_bytes(&self, bytes: u32) -> u64 {
        u64::from(bytes) + u64::from(self.header_bytes)
    }

    pub(crate) fn nodes(&self) -> usize {
        self.host_keys.len() + self.routers.all().len()
    }

    pub(crate) fn router_node(&self, router: HostId) -> NodeId {
        NodeId(self.host_keys.len() as u32 + router.0)
    }

    /// The numbers of the routers, or else of the hosts, that `name` stands for.
    pub(crate) fn select_nodes(&self, name: &str, hosts: &Hosts) -> Option<HostRange> {
        let Some(routers) = self.routers.select(name) else { return hosts.select(name) };
        Some(HostRange::new(HostId(self.router_node(routers.first()).0), routers.len() as u32))
    }

    pub(crate) fn node_name(&self, node: NodeId, hosts: &Hosts) -> String {
        match node.0.checked_sub(self.host_keys.len() as u32) {
            Some(router) => self.routers.name(HostId(router)).to_string(),
            None => hosts.name(HostId(node.0)).to_string(),
        }
    }

    pub(crate) fn link_name(&self, link: usize, hosts: &Hosts) -> String {
        match self.link_names.binary_search_by_key(&link, |&(_, index)| index) {
            Ok(position) => self.link_names[position].0.clone(),
            Err(_) => self.node_name(self.links[link].ends[0], hosts),
        }
    }
}

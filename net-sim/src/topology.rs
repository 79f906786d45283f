//! Laying out nodes and links, by hand or as the generated tree.

use std::fmt::Write;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid};

use crate::link::{Link, Profile};
use crate::{LinkSettings, NetworkSettings};

/// UDP, IPv4 and PPP.
const HEADER_BYTES: u32 = 8 + 20 + 2;

/// A host or a router. Hosts keep their numbers, and routers follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub struct ProfileId(u32);

impl ProfileId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Why a topology cannot be routed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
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
    pub(crate) nodes: u32,
    /// The hash of each host's name.
    pub(crate) host_keys: Vec<Key>,
    pub(crate) profiles: Vec<Profile>,
    pub(crate) links: Vec<Link>,
    /// The names and indices of all but the access links.
    pub(crate) link_names: Vec<(String, usize)>,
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
            nodes: hosts.all().len() as u32,
            host_keys: host_keys.collect(),
            profiles: Vec::new(),
            links: Vec::new(),
            link_names: Vec::new(),
        }
    }

    /// The layout of [`Network::tree`](crate::Network::tree).
    pub(crate) fn tree(
        settings: &NetworkSettings,
        hosts: &Hosts,
        homes: HostRange,
        seed: Key,
    ) -> Result<Self, Invalid> {
        let per_router = settings.homes_per_router as usize;
        let help = "give the number of homes that share a backhaul link, such as 50";
        Invalid::unless(per_router > 0, "homes_per_router", "must be at least 1", help)?;
        let mut tree = Self::new(hosts, seed);
        let access = tree.add_profile(&settings.access).map_err(|e| e.under("access"))?;
        let backhaul = tree.add_profile(&settings.backhaul).map_err(|e| e.under("backhaul"))?;
        let core = tree.add_profile(&settings.core).map_err(|e| e.under("core"))?;

        tree.links.reserve_exact(hosts.all().len() + homes.len().div_ceil(per_router));
        let centre = tree.add_router();
        // The backhaul links lie together, since packets visit them in no order.
        let routers: Vec<_> =
            (0..homes.len().div_ceil(per_router)).map(|_| tree.add_router()).collect();
        for (number, &router) in routers.iter().enumerate() {
            tree.add_link(&format!("backhaul-{number}"), router, centre, backhaul);
        }
        for (position, home) in homes.iter().enumerate() {
            tree.add_access_link(home, routers[position / per_router], access);
        }
        for server in hosts.all().iter().filter(|&host| !homes.contains(host)) {
            tree.add_link(&format!("core-{}", hosts.name(server)), server.into(), centre, core);
        }
        Ok(tree)
    }

    /// Sets what each frame adds to its message, in place of the 30 bytes of UDP, IPv4 and PPP.
    pub fn set_header_bytes(&mut self, bytes: u32) {
        self.header_bytes = bytes;
    }

    /// Adds a node that only forwards. Hosts forward too.
    pub fn add_router(&mut self) -> NodeId {
        self.nodes += 1;
        NodeId(self.nodes - 1)
    }

    /// Checks and stores settings for any number of links to share.
    pub fn add_profile(&mut self, settings: &LinkSettings) -> Result<ProfileId, Invalid> {
        self.profiles.push(Profile::new(settings)?);
        Ok(ProfileId(self.profiles.len() as u32 - 1))
    }

    /// Joins two nodes of this topology. The name keys the link's draws, and outages select by it.
    pub fn add_link(&mut self, name: &str, a: NodeId, b: NodeId, profile: ProfileId) {
        self.link_names.push((name.to_owned(), self.links.len()));
        self.links.push(Link::new(self.seed.named("link").named(name), a, b, profile));
    }

    /// Joins a host to a node by a link that goes by the host's name, and so stores none.
    pub fn add_access_link(&mut self, host: HostId, node: NodeId, profile: ProfileId) {
        let draws = self.seed.named("access link").with(self.host_keys[host.index()].bits());
        self.links.push(Link::new(draws, host.into(), node, profile));
    }
}

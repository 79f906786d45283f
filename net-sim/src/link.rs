//! Links, and their two directions.

use gridwitness_sim_core::random::Key;

use crate::{NodeId, ProfileId};

/// One direction of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port(u32);

impl Port {
    /// That of a frame which has no link left to cross.
    pub(crate) const NONE: Self = Self(u32::MAX);

    /// The direction from a link's first end to its second.
    pub(crate) fn forward(link: usize) -> Self {
        Self(2 * link as u32)
    }

    #[inline]
    pub(crate) fn reverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    #[inline]
    pub(crate) fn link(self) -> usize {
        self.0 as usize / 2
    }

    /// The exclusive or of two ports' positions.
    pub(crate) fn mix(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }

    /// 0 if it is forward, and otherwise 1.
    #[inline]
    pub(crate) fn direction(self) -> usize {
        self.0 as usize % 2
    }
}

/// All that a hop needs to know of its link, in half a cache line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) ends: [NodeId; 2],
    pub(crate) profile: ProfileId,
    pub(crate) draws: Key,
    /// The district that keeps its transmitters, or [`Link::HUB`].
    pub(crate) region: u32,
    /// Its position among that region's links.
    pub(crate) slot: u32,
    /// By direction, the stage in which its frames are forwarded.
    pub(crate) stages: [u8; 2],
    pub(crate) is_in_cell: bool,
}

impl Link {
    pub(crate) const HUB: u32 = u32::MAX;

    pub(crate) fn new(draws: Key, ends: [NodeId; 2], profile: ProfileId) -> Self {
        Self { ends, profile, draws, region: Self::HUB, slot: 0, stages: [0; 2], is_in_cell: false }
    }

    /// The node that transmits at `port`, which is one of this link's.
    #[inline]
    pub(crate) fn near_end(&self, port: Port) -> NodeId {
        self.ends[port.direction()]
    }

    #[inline]
    pub(crate) fn far_end(&self, port: Port) -> NodeId {
        self.near_end(port.reverse())
    }

    /// The position of `port` among those of its region.
    #[inline]
    pub(crate) fn transmitter(&self, port: Port) -> usize {
        2 * self.slot as usize + port.direction()
    }
}

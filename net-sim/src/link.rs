//! Links, and the transmitter at each end.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::random::Key;

use crate::agenda::Turn;
use crate::frame::Line;
use crate::{NodeId, ProfileId};

/// One direction of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Port(u32);

impl Port {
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

    /// Its position among the ports of all links.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn is_forward(self) -> bool {
        self.0.is_multiple_of(2)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Transmitter {
    pub(crate) far_end: NodeId,
    /// When the latest transmission ends. That is an event only if a frame is waiting for it.
    pub(crate) busy_until: Turn,
    pub(crate) waiting: Line,
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) draws: Key,
    pub(crate) profile: ProfileId,
    transmitters: [Transmitter; 2],
}

impl Link {
    pub(crate) fn new(draws: Key, a: NodeId, b: NodeId, profile: ProfileId) -> Self {
        let idle = |far_end| Transmitter {
            far_end,
            busy_until: Turn::default(),
            waiting: Line::default(),
        };
        Self { draws, profile, transmitters: [idle(b), idle(a)] }
    }

    pub(crate) fn ends(&self) -> [NodeId; 2] {
        [self.transmitters[1].far_end, self.transmitters[0].far_end]
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &Line> {
        self.transmitters.iter().map(|transmitter| &transmitter.waiting)
    }
}

impl Index<Port> for [Link] {
    type Output = Transmitter;

    #[inline]
    fn index(&self, port: Port) -> &Transmitter {
        &self[port.link()].transmitters[port.0 as usize % 2]
    }
}

impl IndexMut<Port> for [Link] {
    #[inline]
    fn index_mut(&mut self, port: Port) -> &mut Transmitter {
        &mut self[port.link()].transmitters[port.0 as usize % 2]
    }
}

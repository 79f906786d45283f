//! Links, and the transmitter at each end.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::random::Key;

use crate::frame::Line;
use crate::lanes::Turn;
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

    /// The exclusive or of two ports' positions.
    pub(crate) fn mix(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }

    /// Its position among the ports of all links.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn is_forward(self) -> bool {
        self.direction() == 0
    }

    #[inline]
    fn direction(self) -> usize {
        self.0 as usize % 2
    }
}

/// All that a hop needs to know of its port, in half a cache line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transmitter {
    pub(crate) far_end: NodeId,
    pub(crate) profile: ProfileId,
    /// When the latest transmission ends. That is an event only if a frame is waiting for it.
    pub(crate) busy_until: Turn,
    pub(crate) waiting: Line,
}

/// All links, by index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    /// The two directions lie apart, since a burst of traffic mostly takes only one.
    transmitters: [Vec<Transmitter>; 2],
    draws: Vec<Key>,
}

impl Links {
    pub(crate) fn reserve_exact(&mut self, links: usize) {
        self.transmitters.iter_mut().for_each(|direction| direction.reserve_exact(links));
        self.draws.reserve_exact(links);
    }

    pub(crate) fn push(&mut self, draws: Key, a: NodeId, b: NodeId, profile: ProfileId) {
        for (direction, far_end) in self.transmitters.iter_mut().zip([b, a]) {
            let (busy_until, waiting) = Default::default();
            direction.push(Transmitter { far_end, profile, busy_until, waiting });
        }
        self.draws.push(draws);
    }

    pub(crate) fn len(&self) -> usize {
        self.draws.len()
    }

    #[inline]
    pub(crate) fn draws(&self, link: usize) -> Key {
        self.draws[link]
    }

    #[inline]
    pub(crate) fn ends(&self, link: usize) -> [NodeId; 2] {
        [self.transmitters[1][link].far_end, self.transmitters[0][link].far_end]
    }

    /// The ends of each link in turn.
    pub(crate) fn all_ends(&self) -> impl Iterator<Item = [NodeId; 2]> {
        (0..self.len()).map(|link| self.ends(link))
    }
}

impl Index<Port> for Links {
    type Output = Transmitter;

    #[inline]
    fn index(&self, port: Port) -> &Transmitter {
        &self.transmitters[port.direction()][port.link()]
    }
}

impl IndexMut<Port> for Links {
    #[inline]
    fn index_mut(&mut self, port: Port) -> &mut Transmitter {
        &mut self.transmitters[port.direction()][port.link()]
    }
}

//! Links: their timing, their draws, and the transmitter at each end.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Invalid};

use crate::agenda::Turn;
use crate::frame::Line;
use crate::{LinkSettings, NodeId, ProfileId};

/// Checked settings, which any number of links share.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    bits_per_second: u64,
    delay: Duration,
    jitter: Duration,
    loss: f64,
    pub(crate) queue_limit: u32,
    /// The latest frame size and its transmission time. Sizes repeat, and division is slow.
    latest: (u64, Duration),
}

impl Profile {
    pub(crate) fn new(settings: &LinkSettings) -> Result<Self, Invalid> {
        let &LinkSettings { rate, delay, jitter, loss, queue } = settings;
        let help = "give a rate such as \"1 Mb/s\"";
        Invalid::unless(rate.0 >= 1.0, "rate", "must be at least 1 b/s", help)?;
        check_probability("loss", loss)?;
        Ok(Self {
            bits_per_second: rate.0.round() as u64,
            delay,
            jitter,
            loss,
            queue_limit: queue.unwrap_or(u32::MAX),
            latest: (0, Duration::from_nanos(1)),
        })
    }

    #[inline]
    pub(crate) fn has_jitter(&self) -> bool {
        self.jitter > Duration::ZERO
    }

    /// To the nearest nanosecond, halves down as in ns-3, but never zero.
    #[inline]
    pub(crate) fn transmission(&mut self, frame_bytes: u64) -> Duration {
        if frame_bytes != self.latest.0 {
            let rate = u128::from(self.bits_per_second);
            let nanos = (u128::from(frame_bytes) * 8_000_000_000 + (rate - 1) / 2) / rate;
            self.latest =
                (frame_bytes, Duration::from_nanos(nanos.clamp(1, u64::MAX.into()) as u64));
        }
        self.latest.1
    }

    /// How long a packet takes to cross `link` once transmitted, and whether it is lost there.
    #[inline]
    pub(crate) fn crossing(&self, link: Key, identity: impl FnOnce() -> Key) -> (Duration, bool) {
        if !self.has_jitter() && self.loss == 0.0 {
            return (self.delay, false);
        }
        let draw = link.with(identity().bits());
        let jitter = Duration::from_nanos(draw.below(self.jitter.as_nanos()));
        (self.delay + jitter, self.loss > 0.0 && draw.with(0).unit() < self.loss)
    }
}

pub(crate) fn check_probability(key: &str, value: f64) -> Result<(), Invalid> {
    let help = "write a probability as a fraction, such as 0.05 for 5%";
    Invalid::unless((0.0..=1.0).contains(&value), key, "must be from 0 to 1", help)
}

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

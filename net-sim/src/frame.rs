//! The packets in flight. Each is stored once; events and queues hold its number.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, SimTime};

use crate::multicast::Target;
use crate::{DropCause, Packet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FrameId(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame<P> {
    pub(crate) from: HostId,
    pub(crate) target: Target,
    pub(crate) bytes: u32,
    pub(crate) kind: u8,
    pub(crate) identity: Key,
    pub(crate) sent: SimTime,
    /// Why it will be dropped when it next arrives.
    pub(crate) doom: Option<DropCause>,
    /// The frame after this one in its [`Line`].
    behind: FrameId,
    pub(crate) payload: P,
}

impl<P> Frame<P> {
    #[inline]
    pub(crate) fn new(sent: SimTime, packet: Packet<P>, target: Target) -> Self {
        let Packet { from, bytes, kind, identity, payload, .. } = packet;
        let behind = FrameId::default();
        Self { from, target, bytes, kind, identity, sent, doom: None, behind, payload }
    }
}

/// A first-in, first-out list threaded through its frames, so that a queue allocates nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line {
    first: FrameId,
    last: FrameId,
    len: u32,
}

impl Line {
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.len
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Frames<P> {
    slots: Vec<Frame<P>>,
    vacant: Vec<FrameId>,
}

impl<P: Copy> Frames<P> {
    pub(crate) fn new() -> Self {
        Self { slots: Vec::new(), vacant: Vec::new() }
    }

    #[inline]
    pub(crate) fn insert(&mut self, frame: Frame<P>) -> FrameId {
        if let Some(id) = self.vacant.pop() {
            self[id] = frame;
            return id;
        }
        let id = u32::try_from(self.slots.len()).expect("fewer than 2^32 frames are in flight");
        self.slots.push(frame);
        FrameId(id)
    }

    /// Stores a copy of a frame, bound for `target`.
    #[inline]
    pub(crate) fn copy(&mut self, id: FrameId, target: Target) -> FrameId {
        self.insert(Frame { target, ..self[id] })
    }

    #[inline]
    pub(crate) fn remove(&mut self, id: FrameId) -> Frame<P> {
        let frame = self[id];
        self.vacant.push(id);
        // Starting afresh lays out the next burst in the order it is sent, which caches like.
        if self.vacant.len() == self.slots.len() {
            self.vacant.clear();
            self.slots.clear();
        }
        frame
    }

    #[inline]
    pub(crate) fn join(&mut self, line: &mut Line, id: FrameId) {
        match line.len {
            0 => line.first = id,
            _ => self[line.last].behind = id,
        }
        line.last = id;
        line.len += 1;
    }

    /// Takes the first frame out of `line`, which must have one.
    #[inline]
    pub(crate) fn leave(&self, line: &mut Line) -> FrameId {
        line.len -= 1;
        let second = self[line.first].behind;
        std::mem::replace(&mut line.first, second)
    }

    pub(crate) fn in_line(&self, line: &Line) -> impl Iterator<Item = FrameId> {
        (0..line.len).scan(*line, |rest, _| Some(self.leave(rest)))
    }
}

impl<P> Index<FrameId> for Frames<P> {
    type Output = Frame<P>;

    #[inline]
    fn index(&self, id: FrameId) -> &Frame<P> {
        &self.slots[id.0 as usize]
    }
}

impl<P> IndexMut<FrameId> for Frames<P> {
    #[inline]
    fn index_mut(&mut self, id: FrameId) -> &mut Frame<P> {
        &mut self.slots[id.0 as usize]
    }
}

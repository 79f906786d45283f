//! The packets in flight, in two parts.
//!
//! A small [`Frame`] travels through events and queues with all that forwarding needs. The rest
//! stays put in a [`Payload`] until delivery, so that a hop of a large run misses no cache for it.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, SimTime};

use crate::multicast::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Frame {
    pub(crate) target: Target,
    pub(crate) bytes: u32,
    /// Its own, shared with no copy.
    pub(crate) parcel: Slot,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Payload<P> {
    pub(crate) from: HostId,
    pub(crate) kind: u8,
    pub(crate) identity: Key,
    pub(crate) sent: SimTime,
    pub(crate) payload: P,
}

/// A place in a [`Pool`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

/// Storage whose places are reused.
#[derive(Clone, Debug)]
pub(crate) struct Pool<T> {
    items: Vec<T>,
    vacant: Vec<Slot>,
}

impl<T: Copy> Pool<T> {
    pub(crate) fn new() -> Self {
        Self { items: Vec::new(), vacant: Vec::new() }
    }

    /// How many places have been used since it was last empty.
    #[inline]
    pub(crate) fn extent(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, item: T) -> Slot {
        if let Some(slot) = self.vacant.pop() {
            self[slot] = item;
            return slot;
        }
        let slot = u32::try_from(self.items.len()).expect("fewer than 2^32 frames are in flight");
        self.items.push(item);
        Slot(slot)
    }

    #[inline]
    pub(crate) fn copy(&mut self, slot: Slot) -> Slot {
        self.insert(self[slot])
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, slot: Slot) -> T {
        let item = self[slot];
        self.vacant.push(slot);
        // Starting afresh lays out the next burst in the order it comes, which caches like.
        if self.vacant.len() == self.items.len() {
            self.vacant.clear();
            self.items.clear();
        }
        item
    }
}

impl<T> Index<Slot> for Pool<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: Slot) -> &T {
        &self.items[slot.0 as usize]
    }
}

impl<T> IndexMut<Slot> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.items[slot.0 as usize]
    }
}

/// A frame in a [`Line`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    frame: Frame,
    behind: Slot,
}

/// A first-in, first-out list in a pool that all lines share, so that none allocates its own. The
/// place of its first frame is kept by the event that the frame waits for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line {
    last: Slot,
    len: u32,
}

impl Line {
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.len
    }

    /// Adds a frame. Gives its place if it is the first.
    #[inline(always)]
    pub(crate) fn push(&mut self, frame: Frame, pool: &mut Pool<Waiting>) -> Option<Slot> {
        let slot = pool.insert(Waiting { frame, behind: Slot::default() });
        let before = std::mem::replace(self, Self { last: slot, len: self.len + 1 });
        if before.len == 0 {
            return Some(slot);
        }
        pool[before.last].behind = slot;
        None
    }

    /// Takes the `first` frame. Gives it, and the place of the next if there is one.
    #[inline(always)]
    pub(crate) fn pop(&mut self, first: Slot, pool: &mut Pool<Waiting>) -> (Frame, Option<Slot>) {
        let Waiting { frame, behind } = pool.remove(first);
        self.len -= 1;
        (frame, (self.len > 0).then_some(behind))
    }

    pub(crate) fn iter(&self, first: Slot, pool: &Pool<Waiting>) -> impl Iterator<Item = Frame> {
        (0..self.len).scan(first, |slot, _| {
            let Waiting { frame, behind } = pool[*slot];
            *slot = behind;
            Some(frame)
        })
    }
}

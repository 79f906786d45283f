//! A first-in, first-out queue in one piece of memory.

use std::ops::{Deref, DerefMut};

const LEAST: usize = 16;

/// A queue that reads as a slice, first item first.
///
/// It takes far fewer instructions than a `VecDeque`, since no index wraps around. The room of the
/// items that were taken is won back when it is full.
#[derive(Clone, Debug)]
pub struct Lane<T> {
    items: Vec<T>,
    taken: usize,
    /// How many it had when it last freed its memory.
    expected: usize,
}

impl<T: Copy> Lane<T> {
    /// Adds an item at the back.
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.items.len() == self.items.capacity() {
            self.make_room();
        }
        self.items.push(item);
    }

    #[cold]
    fn make_room(&mut self) {
        self.items.drain(..std::mem::take(&mut self.taken));
        // The next move is then paid for by as many pushes as it has items.
        self.items.reserve(self.items.len().max(self.expected).max(LEAST));
    }

    /// Takes the first item.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.pop_in_place().copied()
    }

    /// Takes the first item without moving it, which is faster for a large one.
    #[inline(always)]
    pub fn pop_in_place(&mut self) -> Option<&T> {
        let item = self.items.get(self.taken)?;
        self.taken += 1;
        Some(item)
    }

    /// Drops the first `count` items.
    #[inline]
    pub fn discard(&mut self, count: usize) {
        self.taken = self.items.len().min(self.taken + count);
    }

    /// The first item.
    #[inline(always)]
    pub fn peek(&self) -> Option<&T> {
        self.items.get(self.taken)
    }

    /// Drops all items, and [releases](Self::release) their memory.
    #[inline]
    pub fn recycle(&mut self) {
        self.taken = self.items.len();
        self.release();
    }

    /// If it is empty and not small, frees its memory, to ask for as much at the next push. Each
    /// district has its own, and the allocator hands the next district the same memory while that
    /// is still in the cache.
    #[inline]
    pub fn release(&mut self) {
        if self.items.capacity() > LEAST && self.is_empty() {
            *self = Self { expected: self.items.len(), ..Self::default() };
        }
    }

    /// Empties the queue, and gives its storage to be filled.
    #[inline]
    pub(super) fn restart(&mut self) -> &mut Vec<T> {
        self.taken = 0;
        self.items.clear();
        &mut self.items
    }
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self { items: Vec::new(), taken: 0, expected: 0 }
    }
}

impl<T> Deref for Lane<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[self.taken..]
    }
}

impl<T> DerefMut for Lane<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.taken..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_never_empties_keeps_its_order_and_its_size() {
        let mut lane = Lane::default();
        for item in 0..100_000_u32 {
            lane.push(item);
            if let Some(due) = item.checked_sub(100) {
                assert_eq!(lane.pop(), Some(due));
            }
        }
        assert_eq!((lane.len(), lane.peek()), (100, Some(&99_900)));
        assert!(lane.items.capacity() <= 400, "{}", lane.items.capacity());
    }
}

//! A hierarchical timing wheel: a stable radix sort of events by time, done as late as possible.
//!
//! An event sits at the level of the highest digit in which its time differs from `base`, in the
//! slot for that digit. Opening the first slot moves `base` into it. Its events are then sorted in
//! one go or, if they are too many, move to lower levels. Equal times always share a slot, in the
//! order they were pushed.

use std::ops::Range;

use super::sort;
use crate::SimTime;

const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
/// Slots borrow memory this many events at a time, so it follows the bursts from slot to slot.
const CHUNK: usize = 32;
/// So few events are not worth counting before they are sorted.
const FEW: usize = 6;

/// A list of chunks, all full but the last.
#[derive(Clone, Copy, Debug)]
struct Slot {
    earliest: SimTime,
    latest: SimTime,
    len: usize,
    first_chunk: u32,
    last_chunk: u32,
}

impl Slot {
    const EMPTY: Self = Self {
        earliest: SimTime::NEVER,
        latest: SimTime::ZERO,
        len: 0,
        first_chunk: 0,
        last_chunk: 0,
    };

    /// Takes off the first chunk. Gives its number, and the positions of its events.
    #[inline]
    fn shorten(&mut self, next_chunk: &[u32]) -> Option<(u32, Range<usize>)> {
        let (chunk, len) = (self.first_chunk as usize, self.len.min(CHUNK));
        (len > 0).then(|| {
            (self.first_chunk, self.len) = (next_chunk[chunk], self.len - len);
            (chunk as u32, chunk * CHUNK..chunk * CHUNK + len)
        })
    }

    #[inline]
    fn parts<'a, E>(
        mut self,
        events: &'a [E],
        next_chunk: &'a [u32],
    ) -> impl Iterator<Item = &'a [E]> + Clone {
        std::iter::from_fn(move || Some(&events[self.shorten(next_chunk)?.1]))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Wheel<T> {
    /// No event is earlier, and none will be pushed earlier.
    base: u64,
    /// By level. Many queues never need them.
    slots: Vec<[Slot; DIGITS]>,
    /// A bit for each slot of each level, and one for each level.
    occupied: [u64; LEVELS],
    occupied_levels: u16,
    events: Vec<(SimTime, T)>,
    next_chunk: Vec<u32>,
    spare_chunks: Vec<u32>,
    /// Room for sorting.
    counts: Vec<u16>,
}

impl<T: Copy> Wheel<T> {
    pub(super) fn new() -> Self {
        Self {
            base: 0,
            slots: Vec::new(),
            occupied: [0; LEVELS],
            occupied_levels: 0,
            events: Vec::new(),
            next_chunk: Vec::new(),
            spare_chunks: Vec::new(),
            counts: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, at: SimTime, event: T) {
        if self.slots.is_empty() {
            std::hint::cold_path();
            self.slots = vec![[Slot::EMPTY; DIGITS]; LEVELS];
        }
        let level = ((at.as_nanos() ^ self.base) | 1).ilog2() / DIGIT_BITS;
        let digit = (at.as_nanos() >> (level * DIGIT_BITS)) as usize % DIGITS;
        let level = level as usize;
        if self.slots[level][digit].len.is_multiple_of(CHUNK) {
            self.lengthen(level, digit, (at, event));
        }
        let slot = &mut self.slots[level][digit];
        let position = slot.last_chunk as usize * CHUNK + slot.len % CHUNK;
        (slot.earliest, slot.latest) = (slot.earliest.min(at), slot.latest.max(at));
        slot.len += 1;
        self.events[position] = (at, event);
    }

    /// Gives a slot another chunk.
    #[inline(never)]
    fn lengthen(&mut self, level: usize, digit: usize, filler: (SimTime, T)) {
        let chunk = self.spare_chunks.pop().unwrap_or_else(|| {
            self.events.resize(self.events.len() + CHUNK, filler);
            self.next_chunk.push(0);
            u32::try_from(self.next_chunk.len() - 1).expect("fewer than 2^37 events wait")
        });
        let slot = &mut self.slots[level][digit];
        match slot.len {
            0 => slot.first_chunk = chunk,
            _ => self.next_chunk[slot.last_chunk as usize] = chunk,
        }
        slot.last_chunk = chunk;
        self.occupied[level] |= 1 << digit;
        self.occupied_levels |= 1 << level;
    }

    /// The level and digit of the slot with the earliest events.
    #[inline]
    fn first_slot(&self) -> Option<(usize, usize)> {
        let level = self.occupied_levels.trailing_zeros() as usize;
        Some((level, self.occupied.get(level)?.trailing_zeros() as usize))
    }

    #[inline]
    pub(super) fn next_time(&self) -> SimTime {
        self.first_slot().map_or(SimTime::NEVER, |(level, digit)| self.slots[level][digit].earliest)
    }

    /// Moves some of the earliest events, in order, into the empty `sorted`. All that stay are
    /// strictly later. Nothing may then be pushed before the first that moved.
    pub(super) fn open(&mut self, sorted: &mut Vec<(SimTime, T)>) {
        while let Some((level, digit)) = self.first_slot() {
            let mut slot = std::mem::replace(&mut self.slots[level][digit], Slot::EMPTY);
            self.occupied[level] &= !(1 << digit);
            self.occupied_levels &= !(u16::from(self.occupied[level] == 0) << level);
            self.base = slot.earliest.as_nanos();
            if slot.len <= sort::LIMIT || slot.earliest == slot.latest {
                return self.sort(slot, sorted);
            }
            while let Some((chunk, positions)) = slot.shorten(&self.next_chunk) {
                for position in positions {
                    let (at, event) = self.events[position];
                    self.push(at, event);
                }
                self.spare_chunks.push(chunk);
            }
        }
    }

    fn sort(&mut self, mut slot: Slot, sorted: &mut Vec<(SimTime, T)>) {
        let (parts, tied) =
            (slot.parts(&self.events, &self.next_chunk), slot.earliest == slot.latest);
        if tied || slot.len <= FEW {
            parts.for_each(|part| sorted.extend_from_slice(part));
        } else {
            sorted.resize(slot.len, self.events[0]);
            let span = (slot.earliest, slot.latest);
            sort::spread(parts, (span.0.into(), span.1.into()), &mut self.counts, sorted);
        }
        if !tied {
            sort::finish(sorted);
        }
        while let Some((chunk, _)) = slot.shorten(&self.next_chunk) {
            self.spare_chunks.push(chunk);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(SimTime, T)> {
        let slots = self.slots.iter().flatten();
        slots.flat_map(|slot| slot.parts(&self.events, &self.next_chunk)).flatten()
    }

    /// How many events fit in the memory taken so far.
    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.events.len()
    }
}

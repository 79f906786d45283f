//! A hierarchical timing wheel: a stable radix sort of events by time, done as late as possible.
//!
//! An event sits at the level of the highest digit in which its time differs from `base`, in the
//! slot for that digit. Opening the first slot moves `base` into it and its events to lower levels.
//! Equal times always share a slot, in the order they were pushed.

use std::collections::VecDeque;
use std::ops::Range;

use crate::SimTime;

const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
/// Slots borrow memory this many events at a time, so it follows the bursts from slot to slot.
const CHUNK: usize = 16;

/// A list of chunks. It means nothing unless marked as occupied.
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    earliest: SimTime,
    first_chunk: usize,
    /// One past the last event.
    end: usize,
}

impl Slot {
    /// The positions of this slot's events in `chunk`, and whether they are its last.
    #[inline]
    fn part(&self, chunk: usize) -> (Range<usize>, bool) {
        let (start, last) = (chunk * CHUNK, chunk == (self.end - 1) / CHUNK);
        (start..if last { self.end } else { start + CHUNK }, last)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Wheel<T> {
    /// No event is earlier, and none will be pushed earlier.
    base: u64,
    slots: Box<[[Slot; DIGITS]; LEVELS]>,
    /// A bit for each slot of each level, and one for each level.
    occupied: [u64; LEVELS],
    occupied_levels: u16,
    events: Vec<(SimTime, T)>,
    next_chunk: Vec<usize>,
    spare_chunks: Vec<usize>,
}

impl<T: Copy> Wheel<T> {
    pub(super) fn new() -> Self {
        Self {
            base: 0,
            slots: Box::new([[Slot::default(); DIGITS]; LEVELS]),
            occupied: [0; LEVELS],
            occupied_levels: 0,
            events: Vec::new(),
            next_chunk: Vec::new(),
            spare_chunks: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, at: SimTime, event: T) {
        let level = ((at.as_nanos() ^ self.base) | 1).ilog2() / DIGIT_BITS;
        let digit = (at.as_nanos() >> (level * DIGIT_BITS)) as usize % DIGITS;
        let level = level as usize;
        let mut slot = self.slots[level][digit];
        if self.occupied[level] & (1 << digit) == 0 {
            self.occupied[level] |= 1 << digit;
            self.occupied_levels |= 1 << level;
            let chunk = self.borrow_chunk((at, event));
            slot = Slot { earliest: at, first_chunk: chunk, end: chunk * CHUNK };
        } else if slot.end.is_multiple_of(CHUNK) {
            let chunk = self.borrow_chunk((at, event));
            self.next_chunk[slot.end / CHUNK - 1] = chunk;
            slot.end = chunk * CHUNK;
        }
        self.events[slot.end] = (at, event);
        self.slots[level][digit] =
            Slot { earliest: slot.earliest.min(at), end: slot.end + 1, ..slot };
    }

    #[inline]
    fn borrow_chunk(&mut self, filler: (SimTime, T)) -> usize {
        self.spare_chunks.pop().unwrap_or_else(|| self.grow(filler))
    }

    #[cold]
    fn grow(&mut self, filler: (SimTime, T)) -> usize {
        self.events.extend([filler; CHUNK]);
        self.next_chunk.push(0);
        self.next_chunk.len() - 1
    }

    /// The level and digit of the slot with the earliest events.
    #[inline]
    fn first_slot(&self) -> Option<(usize, usize)> {
        let level = self.occupied_levels.trailing_zeros() as usize;
        Some((level, self.occupied.get(level)?.trailing_zeros() as usize))
    }

    #[inline]
    pub(super) fn next_time(&self) -> Option<SimTime> {
        self.first_slot().map(|(level, digit)| self.slots[level][digit].earliest)
    }

    /// Moves some of the earliest events, in order, into the empty `sorted`. All that stay are
    /// strictly later. Nothing may then be pushed before the first that moved.
    pub(super) fn open(&mut self, sorted: &mut VecDeque<(SimTime, T)>) {
        let Some((level, digit)) = self.first_slot() else { return };
        let slot = self.slots[level][digit];
        self.occupied[level] &= !(1 << digit);
        self.occupied_levels &= !(u16::from(self.occupied[level] == 0) << level);
        self.base = slot.earliest.as_nanos();

        let mut chunk = slot.first_chunk;
        if let (few, true) = slot.part(chunk) {
            let few = &mut self.events[few];
            few.sort_by_key(|&(at, _)| at);
            sorted.extend(&*few);
            return self.spare_chunks.push(chunk);
        }
        loop {
            let (positions, last) = slot.part(chunk);
            for position in positions {
                match self.events[position] {
                    (at, event) if at == slot.earliest => sorted.push_back((at, event)),
                    (at, event) => self.push(at, event),
                }
            }
            self.spare_chunks.push(chunk);
            if last {
                return;
            }
            chunk = self.next_chunk[chunk];
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(SimTime, T)> {
        let places = (0..LEVELS).flat_map(|level| (0..DIGITS).map(move |digit| (level, digit)));
        let occupied = places.filter(|&(level, digit)| self.occupied[level] & (1 << digit) != 0);
        occupied.flat_map(move |(level, digit)| {
            let slot = self.slots[level][digit];
            let after = move |&chunk: &usize| (!slot.part(chunk).1).then(|| self.next_chunk[chunk]);
            let chunks = std::iter::successors(Some(slot.first_chunk), after);
            chunks.flat_map(move |chunk| &self.events[slot.part(chunk).0])
        })
    }

    /// How many events fit in the memory taken so far.
    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.events.len()
    }
}

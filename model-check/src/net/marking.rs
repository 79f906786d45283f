//! A marking as a count for each slot, which is a place together with a token that it can hold.
//!
//! As bytes, each marking has exactly one form, and no count has a ceiling.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::varint::{read_number, write_number};

/// A place and a token, numbered when they were first met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot(pub(super) u32);

impl Slot {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Every slot that has been met.
#[derive(Clone, Debug, Default)]
pub(super) struct Slots(IndexSet<(usize, Vec<i64>), FxBuildHasher>);

impl Slots {
    pub(super) fn number(&mut self, place: usize, token: Vec<i64>) -> Slot {
        Slot(self.0.insert_full((place, token)).0 as u32)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn place(&self, slot: Slot) -> usize {
        self.0[slot.index()].0
    }

    pub(super) fn token(&self, slot: Slot) -> &[i64] {
        &self.0[slot.index()].1
    }
}

/// How the count of a slot changes.
pub(super) type Change = (Slot, i64);

/// Sorts `changes` by slot, and leaves one for each slot whose count does change.
pub(super) fn sum_up(changes: &mut Vec<Change>) {
    changes.sort_unstable();
    changes.dedup_by(|(slot, more), (kept, sum)| {
        let is_same = slot == kept;
        if is_same {
            *sum += *more;
        }
        is_same
    });
    changes.retain(|&(_, change)| change != 0);
}

/// An unpacked marking. It is reused from state to state, at a cost that follows the tokens.
#[derive(Clone, Debug, Default)]
pub(super) struct Marking {
    /// By slot. Those past the end are empty.
    counts: Vec<u64>,
    /// The slots that have tokens, in order.
    occupied: Vec<Slot>,
    /// The same by place, once [`Marking::group`] has been called.
    places: Vec<Vec<Slot>>,
    is_grouped: bool,
}

impl Marking {
    pub(super) fn new(places: usize) -> Self {
        Self { places: vec![Vec::new(); places], ..Self::default() }
    }

    pub(super) fn clear(&mut self, slots: &Slots) {
        if std::mem::take(&mut self.is_grouped) {
            self.occupied.iter().for_each(|&slot| self.places[slots.place(slot)].clear());
        }
        self.occupied.drain(..).for_each(|slot| self.counts[slot.index()] = 0);
        self.counts.resize(slots.len(), 0);
    }

    /// Fills the next occupied slot.
    #[inline]
    pub(super) fn push(&mut self, slot: Slot, count: u64) {
        self.counts[slot.index()] = count;
        self.occupied.push(slot);
    }

    /// Sorts the slots into their places, which a plain net can fire without.
    pub(super) fn group(&mut self, slots: &Slots) {
        if !std::mem::replace(&mut self.is_grouped, true) {
            self.occupied.iter().for_each(|&slot| self.places[slots.place(slot)].push(slot));
        }
    }

    #[inline]
    pub(super) fn count(&self, slot: Slot) -> u64 {
        self.counts.get(slot.index()).copied().unwrap_or(0)
    }

    pub(super) fn occupied(&self) -> &[Slot] {
        &self.occupied
    }

    /// The occupied slots of one place.
    pub(super) fn within(&self, place: usize) -> &[Slot] {
        debug_assert!(self.is_grouped);
        &self.places[place]
    }

    /// The changes that leave `place` empty.
    pub(super) fn emptying(&self, place: usize) -> impl Iterator<Item = Change> {
        self.within(place).iter().map(|&slot| (slot, -(self.count(slot) as i64)))
    }

    /// How many tokens match.
    pub(super) fn matching(&self, Pattern { place, fields }: &Pattern, slots: &Slots) -> u64 {
        let fits = |&&slot: &&Slot| {
            (fields.iter().zip(slots.token(slot)))
                .all(|(field, &word)| field.is_none_or(|f| f == word))
        };
        self.within(*place).iter().filter(fits).map(|&slot| self.count(slot)).sum()
    }
}

/// The tokens of a place that have the given values. A field with none matches any.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub(super) place: usize,
    pub(super) fields: Vec<Option<i64>>,
}

/// How all the markings of one net are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    /// Plane `k` is `width` bytes that hold bit `k` of each slot's count. Empty planes at the end
    /// are left out, except the first. A safe net thus costs a bit a slot, and a firing flips a
    /// few bits in a copy.
    Planes { width: usize },
    /// For each occupied slot, twice its distance from the one before, plus one if its count
    /// follows because it is above one. Both are LEB128 numbers.
    Sparse,
}

impl Packing {
    /// The better form for a net that has `slots` at most, of which `occupied` are so at first.
    pub(super) fn choose(slots: u64, occupied: usize) -> Self {
        const ALWAYS_SMALL: u64 = 16;
        match slots.div_ceil(8).max(1) {
            width if width <= ALWAYS_SMALL.max(2 * occupied as u64) => {
                Self::Planes { width: width as usize }
            }
            _ => Self::Sparse,
        }
    }

    /// The marking that has no tokens.
    pub(super) fn empty(self) -> Vec<u8> {
        match self {
            Self::Planes { width } => vec![0; width],
            Self::Sparse => Vec::new(),
        }
    }

    /// Visits each occupied slot in order, with its count.
    #[inline]
    pub(super) fn unpack(self, state: &[u8], visit: impl FnMut(Slot, u64)) {
        match self {
            Self::Planes { width } => unpack_planes(state, width, visit),
            Self::Sparse => unpack_sparse(state, visit),
        }
    }

    /// Appends what `state`, which is `marking` packed, becomes after the summed-up `changes`.
    #[inline]
    pub(super) fn pack(
        self,
        state: &[u8],
        marking: &Marking,
        changes: &[Change],
        to: &mut Vec<u8>,
    ) {
        match self {
            Self::Planes { width } => pack_planes(state, width, marking, changes, to),
            Self::Sparse => pack_sparse(marking, changes, to),
        }
    }
}

/// The positions of the ones in `word`, lowest first.
#[inline]
pub(super) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

#[inline]
fn unpack_planes(state: &[u8], width: usize, mut visit: impl FnMut(Slot, u64)) {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    for start in (0..width).step_by(8) {
        let slot = |bit| Slot((start * 8 + bit) as u32);
        let bytes = start..width.min(start + 8);
        if state.len() == width {
            ones(word(&state[bytes])).for_each(|bit| visit(slot(bit), 1));
            continue;
        }
        let planes = state.chunks_exact(width);
        let occupied = planes.clone().fold(0, |any, plane| any | word(&plane[bytes.clone()]));
        for bit in ones(occupied) {
            let digit = |plane: &[u8]| u64::from(plane[start + bit / 8] >> (bit % 8) & 1);
            visit(slot(bit), planes.clone().rfold(0, |count, plane| count << 1 | digit(plane)));
        }
    }
}

#[inline]
fn pack_planes(
    state: &[u8],
    width: usize,
    marking: &Marking,
    changes: &[Change],
    to: &mut Vec<u8>,
) {
    let start = to.len();
    to.extend_from_slice(state);
    for &(slot, change) in changes {
        let count = marking.count(slot);
        for plane in ones(count ^ count.saturating_add_signed(change)) {
            let plane = start + plane * width;
            if plane >= to.len() {
                to.resize(plane + width, 0);
            }
            to[plane + slot.index() / 8] ^= 1 << (slot.index() % 8);
        }
    }
    while to.len() > start + width && to[to.len() - width..].iter().all(|&byte| byte == 0) {
        to.truncate(to.len() - width);
    }
}

fn unpack_sparse(mut state: &[u8], mut visit: impl FnMut(Slot, u64)) {
    let mut next = 0;
    while !state.is_empty() {
        let head = read_number(&mut state);
        let slot = next + (head >> 1) as u32;
        visit(Slot(slot), if head & 1 == 1 { read_number(&mut state) } else { 1 });
        next = slot + 1;
    }
}

fn pack_sparse(marking: &Marking, changes: &[Change], to: &mut Vec<u8>) {
    let mut next = 0;
    let mut write = |slot: Slot, change| {
        let count = marking.count(slot).saturating_add_signed(change);
        if count > 0 {
            write_number(u64::from(slot.0 - next) << 1 | u64::from(count > 1), to);
            next = slot.0 + 1;
        }
        if count > 1 {
            write_number(count, to);
        }
    };
    let mut occupied = marking.occupied().iter().copied().peekable();
    for &(changed, change) in changes {
        while let Some(slot) = occupied.next_if(|&slot| slot < changed) {
            write(slot, 0);
        }
        occupied.next_if_eq(&changed);
        write(changed, change);
    }
    occupied.for_each(|slot| write(slot, 0));
}

#[cfg(test)]
mod tests {

    use super::*;

    /// Walks through many markings, and compares each with the same one packed from nothing.
    #[test]
    fn a_marking_has_one_form_however_it_was_reached() {
        const SLOTS: usize = 150;
        let mut slots = Slots::default();
        let all: Vec<_> = (0..SLOTS).map(|place| slots.number(place, Vec::new())).collect();
        for packing in [Packing::Planes { width: SLOTS.div_ceil(8) }, Packing::Sparse] {
            let (mut counts, mut state) = ([0; SLOTS], packing.empty());
            let mut marking = Marking::new(SLOTS);
            for step in 0..2000_usize {
                let slot = step * step % 13 * 12;
                let count = [0, 1, 0, 2, 0, 1, 300, 0, 1 << 40, 0, 1][step * 7 % 11];
                let change = count - std::mem::replace(&mut counts[slot], count);
                let mut next = Vec::new();
                packing.pack(&state, &marking, &[(all[slot], change)], &mut next);
                state = next;

                marking.clear(&slots);
                let whole: Vec<_> = all.iter().copied().zip(counts).collect();
                let mut fresh = Vec::new();
                packing.pack(&packing.empty(), &marking, &whole, &mut fresh);
                assert_eq!(state, fresh);

                packing.unpack(&state, |slot, count| marking.push(slot, count));
                assert!(whole.iter().all(|&(slot, count)| marking.count(slot) == count as u64));
            }
        }
    }
}

//! The set of states that have been found.

use std::hash::Hasher;
use std::hint::black_box;

use rustc_hash::FxHasher;

use super::StateId;
use super::arena::Arena;

/// The most states whose numbers leave a slot a bit of their hash.
pub(super) const MAX_STATES: usize = 3 << 29;

const EMPTY: u32 = 0;

/// States in an arena, and a table over them with linear probing.
///
/// A slot's low bits are a state's number plus one. There are fewer states than slots, so the bits
/// above are free to hold part of its hash, and a probe seldom reads a state that is not the one.
#[derive(Debug)]
pub(super) struct Store {
    states: Arena,
    slots: Vec<u32>,
}

/// Where a state that is absent would go. It is good until the next insertion.
pub(super) struct Vacancy {
    slot: usize,
    tag: u32,
}

#[inline]
pub(super) fn hash(state: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(state);
    hasher.finish()
}

impl Store {
    pub(super) fn new(initial: &[u8]) -> Self {
        let mut store = Self { states: Arena::default(), slots: Vec::new() };
        store.states.push(initial);
        store.rebuild(Self::slots_for(1));
        store
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.states.len()
    }

    #[inline]
    pub(super) fn get(&self, id: StateId) -> &[u8] {
        self.states.get(id.index())
    }

    /// The bytes that it takes once it has room for `more` states.
    pub(super) fn memory(&self, more: usize) -> usize {
        let slots = Self::slots_for(self.len() + more).max(self.slots.len());
        self.states.memory() + slots * size_of::<u32>()
    }

    /// Makes room for `more` states. It must come before they are inserted.
    pub(super) fn reserve(&mut self, more: usize) {
        let slots = Self::slots_for(self.len() + more);
        if slots > self.slots.len() {
            self.rebuild(slots);
        }
    }

    /// Brings the slots of `hashes` into the cache. These reads wait for memory all at once, where
    /// those of [`Self::find`] would each wait for the one before.
    #[inline]
    pub(super) fn prefetch(&self, hashes: &[u64]) {
        black_box(hashes.iter().fold(0, |all, &hash| all ^ self.slots[self.home(hash).slot]));
    }

    #[inline]
    pub(super) fn find(&self, state: &[u8], hash: u64) -> Result<StateId, Vacancy> {
        let (mask, Vacancy { mut slot, tag }) = (self.slots.len() - 1, self.home(hash));
        while self.slots[slot] != EMPTY {
            let number = self.slots[slot] ^ tag;
            if number as usize <= mask && same(self.get(StateId(number - 1)), state) {
                return Ok(StateId(number - 1));
            }
            slot = (slot + 1) & mask;
        }
        Err(Vacancy { slot, tag })
    }

    #[inline]
    pub(super) fn insert(&mut self, state: &[u8], Vacancy { slot, tag }: Vacancy) -> StateId {
        let id = StateId(self.len() as u32);
        self.states.push(state);
        self.slots[slot] = tag | (id.0 + 1);
        id
    }

    #[inline]
    fn home(&self, hash: u64) -> Vacancy {
        let mask = self.slots.len() - 1;
        Vacancy { slot: (hash >> 32) as usize & mask, tag: hash as u32 & !(mask as u32) }
    }

    /// Keeps the table at most three quarters full.
    fn slots_for(states: usize) -> usize {
        (states.min(MAX_STATES) * 4).div_ceil(3).next_power_of_two()
    }

    /// Fills a new table from the arena, so the old one is gone before the new one is touched.
    fn rebuild(&mut self, slots: usize) {
        const BATCH: usize = 256;
        self.slots = Vec::new();
        self.slots = vec![EMPTY; slots];
        let mut hashes = Vec::with_capacity(BATCH);
        for first in (0..self.len()).step_by(BATCH) {
            let numbers = first..self.len().min(first + BATCH);
            hashes.clear();
            hashes.extend(numbers.clone().map(|number| hash(self.states.get(number))));
            self.prefetch(&hashes);
            for (number, &hash) in numbers.zip(&hashes) {
                let Vacancy { mut slot, tag } = self.home(hash);
                while self.slots[slot] != EMPTY {
                    slot = (slot + 1) & (slots - 1);
                }
                self.slots[slot] = tag | (number as u32 + 1);
            }
        }
    }
}

/// `a == b`, without the call to `memcmp` that would cost more than comparing a short state.
#[inline]
fn same(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        length if length != b.len() => false,
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_of_every_length_keep_their_numbers_as_the_table_grows() {
        let state = |number: u32| {
            let padding = |length| vec![0; length as usize];
            [padding(number % 11), number.to_le_bytes()[..2].to_vec(), padding(number % 13)]
                .concat()
        };
        let mut states = Vec::from_iter((0..20_000).map(state));
        states.sort();
        states.dedup();
        let mut store = Store::new(&[]);
        for state in &states {
            store.reserve(1);
            let vacancy = store.find(state, hash(state)).expect_err("it is new");
            store.insert(state, vacancy);
        }
        for (number, state) in (1..).zip(&states) {
            assert_eq!(store.find(state, hash(state)).ok(), Some(StateId(number)));
        }
        assert_eq!(store.find(&[], hash(&[])).ok(), Some(StateId::INITIAL));
    }
}

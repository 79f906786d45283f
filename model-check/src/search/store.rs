//! The states that have been found, and which each was first reached from.

use std::hash::Hasher;
use std::hint::black_box;

use rustc_hash::FxHasher;

use super::StateId;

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

/// How many strings share a base, so that an offset fits in four bytes.
const BLOCK: usize = 64;

/// While all its strings are of one length, it stores nothing but their bytes.
#[derive(Debug, Default)]
struct Arena {
    bytes: Vec<u8>,
    len: usize,
    /// The length of each of the first `uniform` strings.
    width: usize,
    uniform: usize,
    /// Where each block of the later strings starts, and where each of them ends in its block.
    bases: Vec<usize>,
    ends: Vec<u32>,
}

impl Arena {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, number: usize) -> &[u8] {
        let Some(later) = number.checked_sub(self.uniform) else {
            return &self.bytes[number * self.width..][..self.width];
        };
        let start = if later % BLOCK == 0 { 0 } else { self.ends[later - 1] };
        &self.bytes[self.bases[later / BLOCK]..][start as usize..self.ends[later] as usize]
    }

    #[inline]
    pub(super) fn push(&mut self, string: &[u8]) {
        if self.len == 0 {
            self.width = string.len();
        }
        if self.ends.is_empty() && string.len() == self.width {
            self.uniform += 1;
        } else {
            if self.ends.len().is_multiple_of(BLOCK) {
                self.bases.push(self.bytes.len());
            }
            let end = self.bytes.len() + string.len() - self.bases[self.ends.len() / BLOCK];
            self.ends.push(end.try_into().expect("a state is under 64 MiB"));
        }
        self.bytes.extend_from_slice(string);
        self.len += 1;
    }

    pub(super) fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&self.bases[..]) + size_of_val(&self.ends[..])
    }
}

/// The tree of a breadth-first search, as a LOUDS bit string: a one for each state that it
/// found, and a zero each time it moved on to expand the next. So the parent of the `n`th state to
/// be found is the number of zeros before the `n`th one.
#[derive(Debug, Default)]
pub(super) struct Tree {
    words: Vec<u64>,
    /// For each word, the ones in the words before it.
    ones_before: Vec<u32>,
    ones: u32,
}

impl Tree {
    /// Notes that the next state was found from `parent`, which is no earlier than the last one's.
    #[inline]
    pub(super) fn push(&mut self, parent: StateId) {
        let bit = parent.index() + self.ones as usize;
        while self.words.len() <= bit / 64 {
            self.words.push(0);
            self.ones_before.push(self.ones);
        }
        self.words[bit / 64] |= 1 << (bit % 64);
        self.ones += 1;
    }

    pub(super) fn parent(&self, child: StateId) -> Option<StateId> {
        let earlier = child.0.checked_sub(1)?;
        let word = self.ones_before.partition_point(|&ones| ones <= earlier) - 1;
        let rest = (self.ones_before[word]..earlier).fold(self.words[word], |w, _| w & (w - 1));
        let bit = word * 64 + rest.trailing_zeros() as usize;
        Some(StateId((bit - earlier as usize) as u32))
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.ones_before[..])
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

    #[test]
    fn strings_read_back_before_and_after_their_lengths_differ() {
        let string = |number: usize| vec![number as u8; if number < 70 { 3 } else { number % 5 }];
        let mut arena = Arena::default();
        (0..70).for_each(|number| arena.push(&string(number)));
        assert_eq!(arena.memory(), 70 * 3);
        (70..300).for_each(|number| arena.push(&string(number)));
        assert!((0..300).all(|number| arena.get(number) == string(number)));
    }

    #[test]
    fn parents_read_back_across_long_runs_of_children_and_of_leaves() {
        let parents = [vec![0; 300], vec![1, 1, 2, 290], (291..600).collect()].concat();
        let mut tree = Tree::default();
        parents.iter().for_each(|&parent| tree.push(StateId(parent)));
        assert_eq!(tree.parent(StateId::INITIAL), None);
        for (child, &parent) in (1..).zip(&parents) {
            assert_eq!(tree.parent(StateId(child)), Some(StateId(parent)));
        }
    }
}

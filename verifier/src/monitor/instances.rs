//! Where instances are kept, and how a key finds its own.
//!
//! A key whose first word is small, such as a host's number, starts at the slot with that number
//! and follows a short chain. So a sweep over the homes is a sweep over memory. Any other key, and
//! one whose chain is full, goes through a hash map.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;
use rustc_hash::FxHashMap;

use super::table::Row;

/// The most slots in a chain. A home that misses every deadline keeps three keys at a time.
const CHAIN: usize = 4;
/// In [`Instance::next`]: the chain ends here.
const LAST: u32 = u32::MAX;
/// In [`Instance::next`]: the slot is in no chain.
const HASHED: u32 = u32::MAX - 1;

/// The contents of a slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instance<const N: usize> {
    /// A wildcard marks a vacant slot, since no instance has one.
    pub(super) key: [Word; N],
    /// The last instant at which it can finish or, once violated, at which it is remembered.
    pub(super) deadline: SimTime,
    pub(super) row: Row,
    /// How many events it has accepted.
    pub(super) steps: u32,
    /// Changes when the slot is released, which cancels its timer.
    pub(super) generation: u32,
    next: u32,
}

impl<const N: usize> Instance<N> {
    const VACANT: Self = Self {
        key: [Word::ABSENT; N],
        deadline: SimTime::ZERO,
        row: Row::VIOLATED,
        steps: 0,
        generation: 0,
        next: LAST,
    };

    #[inline]
    fn is_vacant(&self) -> bool {
        self.key[0] == Word::ABSENT
    }

    /// Whether it has neither held nor been violated.
    pub(super) fn is_live(&self) -> bool {
        !self.is_vacant() && self.row != Row::VIOLATED
    }
}

#[derive(Debug)]
pub(super) struct Instances<const N: usize> {
    slots: Vec<Instance<N>>,
    /// How many slots, from the first, begin chains.
    dense: usize,
    hashed: FxHashMap<[Word; N], u32>,
    /// Vacant slots that are in no chain.
    spare: Vec<u32>,
    occupied: usize,
}

impl<const N: usize> Instances<N> {
    pub(super) fn new(dense: usize) -> Self {
        let slots = vec![Instance::VACANT; dense];
        Self { slots, dense, hashed: FxHashMap::default(), spare: Vec::new(), occupied: 0 }
    }

    /// How many instances there are, live or remembered.
    #[inline]
    pub(super) fn occupied(&self) -> usize {
        self.occupied
    }

    #[inline]
    pub(super) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// The live instances, with their slots.
    pub(super) fn live(&self) -> impl Iterator<Item = (usize, &Instance<N>)> {
        self.slots.iter().enumerate().filter(|(_, instance)| instance.is_live())
    }

    /// The key of every instance, live or remembered.
    pub(super) fn keys(&self) -> impl Iterator<Item = [Word; N]> {
        self.slots.iter().filter(|instance| !instance.is_vacant()).map(|instance| instance.key)
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.slots.capacity() + self.hashed.capacity() + self.spare.capacity()
    }

    #[inline]
    fn chain_of(&self, key: &[Word; N]) -> Option<usize> {
        (key[0].0 < self.dense as u64).then_some(key[0].0 as usize)
    }

    /// The slot of the instance with `key`.
    #[inline]
    pub(super) fn find(&self, key: [Word; N]) -> Option<usize> {
        // A key that has no chain may walk another's, but can only ever find itself there.
        let mut slot = key[0].0 as usize;
        while let Some(instance) = self.slots.get(slot) {
            if instance.key.iter().zip(key).all(|(&own, part)| own == part) {
                return Some(slot);
            }
            slot = instance.next as usize;
        }
        if self.hashed.is_empty() { None } else { self.find_hashed(key) }
    }

    #[inline(never)]
    fn find_hashed(&self, key: [Word; N]) -> Option<usize> {
        self.hashed.get(&key).map(|&slot| slot as usize)
    }

    /// A slot for the new `key`. Only a violated instance may be past its deadline at `now`.
    #[inline]
    pub(super) fn claim(&mut self, key: [Word; N], now: SimTime) -> usize {
        let slot = match self.chain_of(&key) {
            Some(first) if self.slots[first].is_vacant() => first,
            Some(first) => self.vacancy_in_chain(first, now).unwrap_or_else(|| self.hash(key)),
            None => self.hash(key),
        };
        self.slots[slot].key = key;
        self.occupied += 1;
        slot
    }

    fn vacancy_in_chain(&mut self, mut slot: usize, now: SimTime) -> Option<usize> {
        for length in 1..=CHAIN {
            let instance = self.slots[slot];
            if instance.is_vacant() {
                return Some(slot);
            }
            // Its timer may be a whole `within` away; waiting for that would lengthen the chain.
            if instance.deadline < now {
                self.release(slot);
                return Some(slot);
            }
            if instance.next == LAST && length < CHAIN {
                self.slots[slot].next = self.push(LAST);
            }
            slot = self.slots[slot].next as usize;
        }
        None
    }

    fn hash(&mut self, key: [Word; N]) -> usize {
        let slot = self.spare.pop().unwrap_or_else(|| self.push(HASHED));
        self.hashed.insert(key, slot);
        slot as usize
    }

    fn push(&mut self, next: u32) -> u32 {
        self.slots.push(Instance { next, ..Instance::VACANT });
        self.slots.len() as u32 - 1
    }

    /// Forgets the instance in `slot`. A slot in a chain stays there for the next key.
    #[inline]
    pub(super) fn release(&mut self, slot: usize) {
        let instance = &mut self.slots[slot];
        if instance.next == HASHED {
            self.hashed.remove(&instance.key);
            self.spare.push(slot as u32);
        }
        instance.key[0] = Word::ABSENT;
        instance.generation = instance.generation.wrapping_add(1);
        self.occupied -= 1;
    }
}

impl<const N: usize> Index<usize> for Instances<N> {
    type Output = Instance<N>;

    #[inline]
    fn index(&self, slot: usize) -> &Instance<N> {
        &self.slots[slot]
    }
}

impl<const N: usize> IndexMut<usize> for Instances<N> {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut Instance<N> {
        &mut self.slots[slot]
    }
}

//! Finds the live instances that a partial key matches, without looking at any other.
//!
//! The first key with a given pattern of wildcards builds an index for that pattern. A run with no
//! broadcast pays for none.

use gridwitness_sim_core::observe::Word;
use rustc_hash::FxHashMap;

use super::instances::Instances;
use super::{project, wildcards};

#[derive(Debug, Default)]
pub(super) struct PartialKeyIndex<const N: usize>(Vec<Index<N>>);

impl<const N: usize> PartialKeyIndex<N> {
    /// Notes a new live instance.
    #[inline]
    pub(super) fn insert(&mut self, slot: usize, key: [Word; N]) {
        for index in &mut self.0 {
            index.insert(slot, key);
        }
    }

    /// Notes that an instance has held or been violated.
    #[inline]
    pub(super) fn remove(&mut self, slot: usize) {
        for index in &mut self.0 {
            index.remove(slot);
        }
    }

    /// The slots of the live instances that match `partial`.
    pub(super) fn of(&mut self, partial: [Word; N], instances: &Instances<N>) -> &[u32] {
        let wildcards = wildcards(partial);
        let known = self.0.iter().position(|index| index.wildcards == wildcards);
        let position = known.unwrap_or_else(|| {
            self.0.push(Index::new(wildcards, instances));
            self.0.len() - 1
        });
        let Index { by_key, buckets, .. } = &self.0[position];
        by_key.get(&partial).map_or(&[], |&bucket| &buckets[bucket as usize].members)
    }
}

/// The live instances, divided by the parts of their keys that are not `wildcards`.
#[derive(Debug)]
struct Index<const N: usize> {
    wildcards: [bool; N],
    buckets: Vec<Bucket<N>>,
    by_key: FxHashMap<[Word; N], u32>,
    /// The buckets that have emptied.
    spare: Vec<u32>,
    /// The bucket last joined. A round's instances open together, and so skip the hash map.
    latest: u32,
    /// By slot.
    positions: Vec<BucketPosition>,
}

#[derive(Debug)]
struct Bucket<const N: usize> {
    partial: [Word; N],
    members: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BucketPosition {
    bucket: u32,
    position: u32,
}

impl<const N: usize> Index<N> {
    fn new(wildcards: [bool; N], instances: &Instances<N>) -> Self {
        let mut index = Self {
            wildcards,
            buckets: Vec::new(),
            by_key: FxHashMap::default(),
            spare: Vec::new(),
            latest: 0,
            positions: vec![BucketPosition::default(); instances.slot_count()],
        };
        instances.live().for_each(|(slot, instance)| index.insert(slot, instance.key));
        index
    }

    #[inline(never)]
    fn insert(&mut self, slot: usize, key: [Word; N]) {
        let partial = project(key, self.wildcards);
        let latest = self.buckets.get(self.latest as usize);
        if latest.is_none_or(|latest| latest.partial != partial || latest.members.is_empty()) {
            self.latest = self.bucket(partial);
        }
        if self.positions.len() <= slot {
            self.positions.resize(slot + 1, BucketPosition::default());
        }
        let members = &mut self.buckets[self.latest as usize].members;
        self.positions[slot] =
            BucketPosition { bucket: self.latest, position: members.len() as u32 };
        members.push(slot as u32);
    }

    fn bucket(&mut self, partial: [Word; N]) -> u32 {
        *self.by_key.entry(partial).or_insert_with(|| {
            let bucket = self.spare.pop().unwrap_or_else(|| {
                self.buckets.push(Bucket { partial, members: Vec::new() });
                self.buckets.len() as u32 - 1
            });
            self.buckets[bucket as usize].partial = partial;
            bucket
        })
    }

    #[inline(never)]
    fn remove(&mut self, slot: usize) {
        /// Room that an emptied bucket keeps, so that small ones are reused without allocating.
        const KEPT: usize = 4;
        let place = self.positions[slot];
        let Bucket { partial, members } = &mut self.buckets[place.bucket as usize];
        members.swap_remove(place.position as usize);
        if let Some(&moved) = members.get(place.position as usize) {
            self.positions[moved as usize] = place;
        } else if members.is_empty() {
            members.shrink_to(KEPT);
            self.by_key.remove(partial);
            self.spare.push(place.bucket);
        }
    }
}

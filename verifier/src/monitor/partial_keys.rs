//! Keys with wildcards: the live instances that a broadcast reaches, and the samples that an
//! instance sees.
//!
//! The first key with a given pattern of wildcards builds an index for that pattern. A run with no
//! broadcast pays for none.
//!
//! A broadcast does not prolong the time for which a violated key is ignored.

use gridwitness_sim_core::observe::Word;
use rustc_hash::FxHashMap;

use super::instances::Instances;
use super::{Sample, project, wildcards};
use crate::OwnedValue;
use crate::automaton::{Automaton, GuardSet, members};

#[derive(Debug, Default)]
pub(super) struct PartialKeyIndex<const N: usize>(Vec<Partition<N>>);

impl<const N: usize> PartialKeyIndex<N> {
    /// Notes a new live instance.
    #[inline]
    pub(super) fn insert(&mut self, slot: usize, key: [Word; N]) {
        for partition in &mut self.0 {
            partition.insert(slot, key);
        }
    }

    /// Notes that an instance has held or been violated.
    #[inline]
    pub(super) fn remove(&mut self, slot: usize) {
        for partition in &mut self.0 {
            partition.remove(slot);
        }
    }

    /// The slots of the live instances that match `partial`.
    pub(super) fn of(&mut self, partial: [Word; N], instances: &Instances<N>) -> &[u32] {
        let wildcards = wildcards(partial);
        let known = self.0.iter().position(|partition| partition.wildcards == wildcards);
        let position = known.unwrap_or_else(|| {
            self.0.push(Partition::new(wildcards, instances));
            self.0.len() - 1
        });
        let Partition { by_key, buckets, .. } = &self.0[position];
        by_key.get(&partial).map_or(&[], |&bucket| &buckets[bucket as usize].members)
    }
}

/// The live instances, divided by the parts of their keys that are not `wildcards`.
#[derive(Debug)]
struct Partition<const N: usize> {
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

impl<const N: usize> Partition<N> {
    fn new(wildcards: [bool; N], instances: &Instances<N>) -> Self {
        let mut partition = Self {
            wildcards,
            buckets: Vec::new(),
            by_key: FxHashMap::default(),
            spare: Vec::new(),
            latest: 0,
            positions: vec![BucketPosition::default(); instances.slot_count()],
        };
        instances.live().for_each(|(slot, instance)| partition.insert(slot, instance.key));
        partition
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

#[derive(Debug)]
pub(crate) struct Samples<const N: usize> {
    series: Vec<Series<N>>,
    count: u64,
    /// Each value, as one instance sees it.
    seen: Vec<Option<OwnedValue>>,
}

/// The samples of one value.
#[derive(Debug, Default)]
struct Series<const N: usize> {
    /// By key, with each one's place in the order of arrival.
    latest: FxHashMap<[Word; N], (u64, OwnedValue)>,
    /// Which parts those keys have left open.
    wildcards: Vec<[bool; N]>,
    /// Whether a guard has read it for an instance that had no sample.
    was_missed: bool,
}

impl<const N: usize> Series<N> {
    fn seen_by(&self, key: &[Word; N]) -> Option<&OwnedValue> {
        let matches =
            self.wildcards.iter().filter_map(|&open| self.latest.get(&project(*key, open)));
        matches.max_by_key(|(order, _)| order).map(|(_, value)| value)
    }
}

impl<const N: usize> Samples<N> {
    pub(crate) fn new(values: usize) -> Self {
        let series = (0..values).map(|_| Series::default()).collect();
        Self { series, count: 0, seen: vec![None; values] }
    }

    pub(crate) fn record(&mut self, Sample { name, key, value, .. }: Sample<N>) {
        let (series, open) = (&mut self.series[name], wildcards(key));
        if !series.wildcards.contains(&open) {
            series.wildcards.push(open);
        }
        self.count += 1;
        series.latest.insert(key, (self.count, value));
    }

    /// The latest sample of the value at `name` that matches `key`.
    pub(crate) fn seen_by(&self, key: &[Word; N], name: usize) -> Option<&OwnedValue> {
        self.series[name].seen_by(key)
    }

    /// Which of `guards` are true for the instance with `key`.
    pub(super) fn evaluate(
        &mut self,
        guards: GuardSet,
        key: &[Word; N],
        automaton: &Automaton,
    ) -> GuardSet {
        let is_true = |&guard: &usize| {
            let guard = &automaton.guards[guard];
            for &value in &guard.reads {
                let seen = self.series[value].seen_by(key).cloned();
                self.series[value].was_missed |= seen.is_none();
                self.seen[value] = seen;
            }
            guard.condition.holds(&self.seen)
        };
        members(guards).filter(is_true).map(|guard| 1 << guard).sum()
    }

    /// Which guards are true for the instance with `key`, for a report and not for a step.
    pub(super) fn preview(&self, key: &[Word; N], automaton: &Automaton) -> GuardSet {
        let seen = Vec::from_iter(self.series.iter().map(|series| series.seen_by(key)));
        let guards = automaton.guards.iter().enumerate();
        guards.filter(|(_, guard)| guard.condition.holds(&seen)).map(|(at, _)| 1 << at).sum()
    }

    /// The values that the instance with `key` sees, by name.
    pub(super) fn named(
        &self,
        key: &[Word; N],
        automaton: &Automaton,
    ) -> Vec<(String, OwnedValue)> {
        let named = automaton.values().iter().zip(&self.series);
        named
            .filter_map(|(name, series)| Some((name.clone(), series.seen_by(key)?.clone())))
            .collect()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = [Word; N]> {
        self.series.iter().flat_map(|series| series.latest.keys().copied())
    }

    /// A line for each value that was read before it was sampled.
    pub(super) fn notes(&self, automaton: &Automaton) -> impl Iterator<Item = String> {
        let missed = automaton.values().iter().zip(&self.series).filter(|(_, it)| it.was_missed);
        missed.map(|(name, _)| {
            format!("a guard read `{name}` when it had no sample, so its comparison was false")
        })
    }
}

//! Finds the live instances that a partial key matches, without looking at any other.
//!
//! The first key with a given pattern of wildcards builds an index for that pattern. A run with no
//! broadcast pays for none.

use gridwitness_sim_core::observe::Word;
use rustc_hash::FxHashMap;

use super::instances::Instances;
use super::{project, wildcards};

#[derive(Debug, Default)]
pub(super) struct Audiences<const N: usize>(Vec<Pattern<N>>);

impl<const N: usize> Audiences<N> {
    /// Notes a new live instance.
    #[inline]
    pub(super) fn join(&mut self, slot: usize, key: [Word; N]) {
        for pattern in &mut self.0 {
            pattern.join(slot, key);
        }
    }

    /// Notes that an instance has held or been violated.
    #[inline]
    pub(super) fn leave(&mut self, slot: usize) {
        for pattern in &mut self.0 {
            pattern.leave(slot);
        }
    }

    /// The slots of the live instances that match `partial`.
    pub(super) fn of(&mut self, partial: [Word; N], instances: &Instances<N>) -> &[u32] {
        let wildcards = wildcards(partial);
        let known = self.0.iter().position(|pattern| pattern.wildcards == wildcards);
        let position = known.unwrap_or_else(|| {
            self.0.push(Pattern::new(wildcards, instances));
            self.0.len() - 1
        });
        let Pattern { by_key, audiences, .. } = &self.0[position];
        by_key.get(&partial).map_or(&[], |&audience| &audiences[audience as usize].members)
    }
}

/// The live instances, divided by the parts of their keys that are not `wildcards`.
#[derive(Debug)]
struct Pattern<const N: usize> {
    wildcards: [bool; N],
    audiences: Vec<Audience<N>>,
    by_key: FxHashMap<[Word; N], u32>,
    /// The audiences that have emptied.
    spare: Vec<u32>,
    /// The audience last joined. A round's instances open together, and so skip the hash map.
    latest: u32,
    /// By slot.
    seats: Vec<Seat>,
}

#[derive(Debug)]
struct Audience<const N: usize> {
    partial: [Word; N],
    members: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Seat {
    audience: u32,
    position: u32,
}

impl<const N: usize> Pattern<N> {
    fn new(wildcards: [bool; N], instances: &Instances<N>) -> Self {
        let mut pattern = Self {
            wildcards,
            audiences: Vec::new(),
            by_key: FxHashMap::default(),
            spare: Vec::new(),
            latest: 0,
            seats: vec![Seat::default(); instances.slot_count()],
        };
        instances.live().for_each(|(slot, instance)| pattern.join(slot, instance.key));
        pattern
    }

    #[inline(never)]
    fn join(&mut self, slot: usize, key: [Word; N]) {
        let partial = project(key, self.wildcards);
        let latest = self.audiences.get(self.latest as usize);
        if latest.is_none_or(|latest| latest.partial != partial || latest.members.is_empty()) {
            self.latest = self.audience(partial);
        }
        if self.seats.len() <= slot {
            self.seats.resize(slot + 1, Seat::default());
        }
        let members = &mut self.audiences[self.latest as usize].members;
        self.seats[slot] = Seat { audience: self.latest, position: members.len() as u32 };
        members.push(slot as u32);
    }

    fn audience(&mut self, partial: [Word; N]) -> u32 {
        *self.by_key.entry(partial).or_insert_with(|| {
            let audience = self.spare.pop().unwrap_or_else(|| {
                self.audiences.push(Audience { partial, members: Vec::new() });
                self.audiences.len() as u32 - 1
            });
            self.audiences[audience as usize].partial = partial;
            audience
        })
    }

    #[inline(never)]
    fn leave(&mut self, slot: usize) {
        /// Room that an emptied audience keeps, so that small ones are reused without allocating.
        const KEPT: usize = 4;
        let seat = self.seats[slot];
        let Audience { partial, members } = &mut self.audiences[seat.audience as usize];
        members.swap_remove(seat.position as usize);
        if let Some(&moved) = members.get(seat.position as usize) {
            self.seats[moved as usize] = seat;
        } else if members.is_empty() {
            members.shrink_to(KEPT);
            self.by_key.remove(partial);
            self.spare.push(seat.audience);
        }
    }
}

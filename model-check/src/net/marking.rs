//! A marking as a count for each slot, which is a place together with a token that it can hold.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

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

//! A shortcut for small plain nets. While no slot has two tokens a marking is one word, enabling is
//! one test, and firing is one exclusive or.

use super::firing::Firing;
use super::marking::Slot;
use super::packing::ones;
use crate::Action;

/// Every firing is tried in every marking, which pays only while they are few.
const MOST_FIRINGS: usize = 512;

/// The firings of a net as sets of slots, by action.
#[derive(Clone, Debug)]
pub(super) struct Masks {
    /// The bytes in a plane.
    width: usize,
    needs: Vec<u128>,
    effects: Vec<Effect>,
}

#[derive(Clone, Copy, Debug)]
struct Effect {
    gains: u128,
    losses: u128,
}

impl Masks {
    /// Nothing unless each firing moves at most one token of a slot, and has no fault.
    pub(super) fn new(width: usize, firings: &[Firing]) -> Option<Self> {
        let is_simple = |firing: &Firing| {
            firing.fault.is_none()
                && firing.needs.iter().all(|&(_, count)| count == 1)
                && firing.changes.iter().all(|&(_, change)| change.abs() == 1)
        };
        let is_small = width <= size_of::<u128>() && firings.len() <= MOST_FIRINGS;
        (is_small && firings.iter().all(is_simple)).then(|| Self {
            width,
            needs: firings.iter().map(|firing| mask(&firing.needs, 1)).collect(),
            effects: (firings.iter())
                .map(|f| Effect { gains: mask(&f.changes, 1), losses: mask(&f.changes, -1) })
                .collect(),
        })
    }

    /// The occupied slots of `state`, if it has one plane.
    #[inline]
    pub(super) fn word(&self, state: &[u8]) -> Option<u128> {
        let word = || state.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
        (state.len() == self.width).then(word)
    }

    /// Visits each action that `word` enables, with the word that it leads to. There is none if a
    /// slot would get a second token.
    #[inline]
    pub(super) fn fire_each(&self, word: u128, mut visit: impl FnMut(Action, Option<u128>)) {
        for (first, needs) in (0..).step_by(64).zip(self.needs.chunks(64)) {
            // Gathered without a branch, since which are enabled cannot be predicted.
            let enabled = needs.iter().rfold(0, |all, n| all << 1 | u64::from(n & !word == 0));
            for action in ones(enabled).map(|bit| first + bit) {
                let Effect { gains, losses } = self.effects[action];
                visit(Action(action as u32), (word & gains == 0).then_some(word ^ gains ^ losses));
            }
        }
    }

    /// Appends `word` as a plane.
    #[inline]
    pub(super) fn write(&self, word: u128, to: &mut Vec<u8>) {
        let end = to.len() + self.width;
        to.extend_from_slice(&word.to_le_bytes());
        to.truncate(end);
    }
}

/// The slots whose amount is `wanted`.
fn mask<T: PartialEq>(amounts: &[(Slot, T)], wanted: T) -> u128 {
    let slots = amounts.iter().filter(|(_, amount)| *amount == wanted);
    slots.fold(0, |mask, (slot, _)| mask | 1 << slot.0)
}

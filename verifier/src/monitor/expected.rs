//! The instances that must exist, and which of them have begun.

use std::ops::Range;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Duration, SimTime};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{project, wildcards};

/// The members of a set of keys, each of which must begin an instance: once, or in every round.
#[derive(Debug)]
pub(crate) struct Expected<const N: usize> {
    key_set: KeySet<N>,
    round: Option<Round>,
    /// By member: one more than the latest round in which it began an instance, or zero.
    begun: Vec<u64>,
}

#[derive(Debug)]
enum KeySet<const N: usize> {
    /// This word of the key takes each of these values.
    Numbered(usize, Range<u64>),
    /// Keys with wildcards, and which words those leave open.
    Listed(IndexSet<[Word; N], FxBuildHasher>, IndexSet<[bool; N]>),
}

/// The round that is under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Round {
    /// Where a key has its number.
    pub(crate) word: usize,
    pub(crate) number: u64,
    pub(crate) ends: SimTime,
    pub(crate) length: Duration,
}

impl<const N: usize> Expected<N> {
    pub(crate) fn numbered(word: usize, values: Range<u64>, round: Option<Round>) -> Self {
        let begun = vec![0; (values.end - values.start) as usize];
        Self { key_set: KeySet::Numbered(word, values), round, begun }
    }

    pub(crate) fn listed(keys: impl Iterator<Item = [Word; N]>, round: Option<Round>) -> Self {
        let keys = IndexSet::from_iter(keys);
        let shapes = keys.iter().map(|&key| wildcards(key)).collect();
        Self { begun: vec![0; keys.len()], key_set: KeySet::Listed(keys, shapes), round }
    }

    /// Takes note that the instance with `key` has begun.
    #[inline]
    pub(super) fn note(&mut self, key: &[Word; N]) {
        let mark = self.round.map_or(1, |round| key[round.word].0.saturating_add(1));
        let mut note = |member: usize| {
            if let Some(begun) = self.begun.get_mut(member) {
                *begun = mark.max(*begun);
            }
        };
        match &self.key_set {
            KeySet::Numbered(word, values) => {
                note(key[*word].0.wrapping_sub(values.start) as usize)
            }
            KeySet::Listed(keys, shapes) => {
                for &open in shapes {
                    keys.get_index_of(&project(*key, open)).into_iter().for_each(&mut note);
                }
            }
        }
    }

    /// When the present round ends. With no rounds, never.
    pub(super) fn due(&self) -> SimTime {
        self.round.map_or(SimTime::NEVER, |round| round.ends)
    }

    /// The keys of those that have not begun: in the present round, if there are rounds.
    pub(super) fn missing(&self) -> Vec<[Word; N]> {
        let number = self.round.map_or(0, |round| round.number);
        let absent = self.begun.iter().enumerate().filter(|&(_, &begun)| begun <= number);
        Vec::from_iter(absent.map(|(member, _)| {
            let mut key = [Word::ABSENT; N];
            match &self.key_set {
                KeySet::Numbered(word, values) => key[*word] = Word(values.start + member as u64),
                KeySet::Listed(keys, _) => key = keys[member],
            }
            self.round.into_iter().for_each(|round| key[round.word] = Word(number));
            key
        }))
    }

    /// Moves on to the next round. Of a long gap before `now`, only the last rounds are judged.
    pub(super) fn next_round(&mut self, now: SimTime) {
        const LONGEST_GAP: u64 = 1000;
        let Some(round) = &mut self.round else { return };
        let behind = (now - round.ends).as_nanos() / round.length.as_nanos();
        let rounds = behind.saturating_sub(LONGEST_GAP).max(1);
        round.number += rounds;
        round.ends = round.ends + round.length * rounds;
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = [Word; N]> {
        let listed = match &self.key_set {
            KeySet::Listed(keys, _) => Some(keys),
            KeySet::Numbered(..) => None,
        };
        listed.into_iter().flatten().copied()
    }
}

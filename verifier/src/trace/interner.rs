//! Turns the names in a log into numbers and back, and forgets those that are no longer in use.

use std::fmt::{self, Display};
use std::sync::Arc;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Duration, SimTime};
use rustc_hash::FxHashMap;

use super::key::Part;
use crate::Origin;
use crate::automaton::EventId;
use crate::mapping::{ANY, Mapping};
use crate::monitor::Names;

pub(super) const WIDTH: usize = Mapping::MAX_PARTS;
pub(super) type Key = [Word; WIDTH];

/// Fills a key after its last part.
pub(super) const UNUSED: Word = Word(u64::MAX);
/// Marks a word as the number of a name. No [`Part::Count`] is as large.
const NAMED: u64 = 1 << 63;
/// Marks an origin as a position in [`Interner::entries`]. Any other is a line of a log.
const ENTRY: u32 = 1 << 31;
/// How many names are kept before any is forgotten.
const FEW: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Interner {
    numbers: FxHashMap<Arc<str>, u32>,
    /// By number, with the last instant at which an instance may have it bound as a thread.
    names: Vec<Option<(Arc<str>, Option<SimTime>)>>,
    vacant: Vec<u32>,
    /// How many names survived the last sweep.
    survivors: usize,
    pub(super) part_count: usize,
    pub(super) files: Vec<String>,
    /// The entries of the mapping, each with the event that it gives.
    pub(super) entries: Vec<(Origin, Option<EventId>)>,
}

/// Where a record is: its file's position among those being read, and its line.
pub(super) type Place = (usize, usize);

pub(super) fn log_origin(file: &str, line: usize) -> Origin {
    Origin::new("the log", file, line)
}

impl Interner {
    fn number(&mut self, name: &str) -> u32 {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let number = self.vacant.pop().unwrap_or_else(|| {
            self.names.push(None);
            self.names.len() as u32 - 1
        });
        let name = Arc::<str>::from(name);
        self.names[number as usize] = Some((name.clone(), None));
        self.numbers.insert(name, number);
        number
    }

    /// The words of `parts`, then `filler`.
    pub(super) fn key(&mut self, parts: &[Part<'_>], filler: Word) -> Key {
        let mut key = [filler; WIDTH];
        for (word, part) in key.iter_mut().zip(parts) {
            *word = match part {
                Part::Any => Word::ABSENT,
                Part::Count(count) => Word(*count),
                Part::Name(name) => Word(NAMED | u64::from(self.number(name))),
            };
        }
        key
    }

    /// The number of a thread seen `at` this time, by an instance that has `within` to live.
    pub(super) fn thread_number(&mut self, name: &str, at: SimTime, within: Duration) -> u32 {
        let number = self.number(name);
        if let Some((_, bound_until)) = &mut self.names[number as usize] {
            *bound_until = Some(at + within);
        }
        number
    }

    /// The line of the log if there is one and it fits, or else the mapping's `entry`.
    pub(super) fn origin_number(&self, place: Option<Place>, entry: usize) -> u32 {
        let packed = place.map(|(file, line)| line.saturating_mul(self.files.len()) + file);
        packed.filter(|&packed| packed < ENTRY as usize).map_or(ENTRY | entry as u32, |n| n as u32)
    }

    /// Whether enough names have come since the last sweep to pay for another.
    pub(super) fn needs_sweep(&self) -> bool {
        self.numbers.len() > 2 * self.survivors + FEW
    }

    /// The numbers of the names in `keys`.
    pub(super) fn names_in(keys: impl Iterator<Item = Key>) -> Vec<u32> {
        let named = keys.flatten().filter(|&word| word != UNUSED && word.0 & NAMED != 0);
        named.map(|word| word.0 as u32).collect()
    }

    /// Forgets every name that is neither `in_use` nor possibly bound as a thread.
    pub(super) fn sweep(&mut self, in_use: &[u32], now: SimTime) {
        let mut kept = vec![false; self.names.len()];
        in_use.iter().for_each(|&number| kept[number as usize] = true);
        for (number, slot) in self.names.iter_mut().enumerate() {
            if let Some((name, _)) = slot.take_if(|(_, bound)| !kept[number] && *bound < Some(now))
            {
                self.numbers.remove(&name);
                self.vacant.push(number as u32);
            }
        }
        self.survivors = self.numbers.len().max(in_use.len() / WIDTH);
    }

    fn name(&self, number: u32) -> &str {
        self.names[number as usize].as_ref().map_or("?", |(name, _)| name)
    }
}

impl Names for Interner {
    fn instance(&self, key: &[Word]) -> impl Display {
        let given = key.iter().rposition(|word| ![UNUSED, Word::ABSENT].contains(word));
        let shown = given.map_or(0, |last| last + 1).max(self.part_count);
        let words = key.iter().take(shown).take_while(|&&word| word != UNUSED);
        fmt::from_fn(move |f| {
            words.clone().enumerate().try_for_each(|(position, &word)| {
                f.write_str(if position == 0 { "" } else { "/" })?;
                match word {
                    Word::ABSENT => f.write_str(ANY),
                    Word(named) if named & NAMED != 0 => f.write_str(self.name(named as u32)),
                    Word(count) => write!(f, "{count}"),
                }
            })
        })
    }

    fn thread(&self, thread: u32) -> impl Display {
        self.name(thread)
    }

    fn origin(&self, origin: u32) -> Origin {
        let position = (origin & !ENTRY) as usize;
        if origin & ENTRY == 0 {
            return log_origin(
                &self.files[position % self.files.len()],
                position / self.files.len(),
            );
        }
        let unplaced = || log_origin(&self.files.join(", "), 0);
        self.entries.get(position).map_or_else(unplaced, |(origin, _)| origin.clone())
    }

    fn usual_origin(&self, event: EventId) -> Option<u32> {
        let entry = self.entries.iter().position(|(_, given)| *given == Some(event))?;
        Some(ENTRY | entry as u32)
    }
}

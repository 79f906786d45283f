//! The automaton of a [`Goal`], after Couvreur's "On-the-fly verification of linear temporal logic".
//!
//! A state is a set of duties and what the past operators remember. It is expanded for one letter
//! at a time, when the model first shows it that letter, so no alternative is ever written down that
//! the letter rules out. A run is accepted if it puts off no `until` for ever.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::goal::{Duties, Goal, Part};
use crate::Limit;
use crate::vocabulary::Letter;

/// The most ways in which one position may meet a formula.
const MAX_WAYS: usize = 1024;

/// A state of the automaton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Phase(pub(super) u32);

impl Phase {
    /// Before the first position.
    pub(super) const START: Self = Self(0);
    /// With nothing left to do.
    pub(super) const DONE: Self = Self(1);
}

/// An edge of the automaton.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub(super) to: Phase,
    /// The `until`s that it leaves unfulfilled.
    pub(super) postponed: Duties,
}

pub(super) struct Tableau<'a> {
    goal: &'a Goal,
    phases: IndexSet<(Duties, Box<[bool]>)>,
    turns: Vec<Turn>,
    expanded: FxHashMap<(Phase, Letter), Range<u32>>,
}

impl<'a> Tableau<'a> {
    pub(super) fn new(goal: &'a Goal) -> Self {
        let blank = || vec![false; goal.circuit.memory_size()].into();
        let phases = IndexSet::from([(1, blank()), (0, blank())]);
        Self { goal, phases, turns: Vec::new(), expanded: FxHashMap::default() }
    }

    /// The numbers of the turns from a phase on a letter.
    #[inline]
    pub(super) fn turns(&mut self, from: Phase, letter: Letter) -> Result<Range<u32>, Limit> {
        match self.expanded.get(&(from, letter)) {
            Some(turns) => Ok(turns.clone()),
            None => self.expand(from, letter),
        }
    }

    #[inline]
    pub(super) fn turn(&self, number: u32) -> Turn {
        self.turns[number as usize]
    }

    /// The duties of a phase, and what it remembers.
    pub(super) fn phase(&self, phase: Phase) -> (Duties, &[bool]) {
        let (duties, remembered) = &self.phases[phase.0 as usize];
        (*duties, remembered)
    }

    /// Roughly the bytes that it takes.
    pub(super) fn memory(&self) -> usize {
        self.phases.len() * (64 + self.phases[0].1.len())
            + size_of_val(&self.turns[..])
            + self.expanded.capacity() * size_of::<((Phase, Letter), Range<u32>)>()
    }

    #[cold]
    fn expand(&mut self, from: Phase, letter: Letter) -> Result<Range<u32>, Limit> {
        let (goal, (duties, remembered)) = (self.goal, &self.phases[from.0 as usize]);
        let (levels, memory) = goal.circuit.step(letter, remembered);
        let mut position = Position { goal, levels, known: vec![None; goal.parts.len()] };
        let mut ways = vec![Way::FREE];
        for (_, &part) in goal.duties.iter().enumerate().filter(|(bit, _)| duties >> bit & 1 == 1) {
            ways = both(&ways, &position.ways(part)?)?;
        }
        let first = self.turns.len() as u32;
        for Way { next, postponed } in ways {
            let to = match next {
                0 => Phase::DONE,
                _ => Phase(self.phases.insert_full((next, memory.clone())).0 as u32),
            };
            self.turns.push(Turn { to, postponed });
        }
        let turns = first..self.turns.len() as u32;
        self.expanded.insert((from, letter), turns.clone());
        Ok(turns)
    }
}

/// One way to meet something at a position: what it leaves to the next.
#[derive(Clone, Copy, Debug)]
struct Way {
    next: Duties,
    postponed: Duties,
}

impl Way {
    const FREE: Self = Self { next: 0, postponed: 0 };

    fn asks_no_more_than(self, other: Self) -> bool {
        self.next & !other.next == 0 && self.postponed & !other.postponed == 0
    }
}

/// A position of a run, at which every gate has its level.
struct Position<'a> {
    goal: &'a Goal,
    levels: Vec<bool>,
    known: Vec<Option<Vec<Way>>>,
}

impl Position<'_> {
    fn ways(&mut self, part: usize) -> Result<Vec<Way>, Limit> {
        if let Some(ways) = &self.known[part] {
            return Ok(ways.clone());
        }
        let duties = &self.goal.duties;
        let duty = |part| 1 << duties.get_index_of(&part).expect("every duty was gathered");
        let later = |part| Way { next: duty(part), postponed: 0 };
        let ways = match self.goal.parts[part] {
            Part::Now(wire) if wire.is_high(&self.levels) => vec![Way::FREE],
            Part::Now(..) => Vec::new(),
            Part::And(a, b) => both(&self.ways(a)?, &self.ways(b)?)?,
            Part::Or(a, b) => either(self.ways(a)?, self.ways(b)?)?,
            Part::Next(a) => vec![later(a)],
            Part::Until(a, b) => {
                let put_off = Way { postponed: duty(part), ..later(part) };
                either(self.ways(b)?, both(&self.ways(a)?, &[put_off])?)?
            }
            Part::Release(a, b) => both(&self.ways(b)?, &either(self.ways(a)?, [later(part)])?)?,
        };
        Ok(self.known[part].insert(ways).clone())
    }
}

/// The ways of both lists, without any that asks more than another.
fn either(mut ways: Vec<Way>, others: impl IntoIterator<Item = Way>) -> Result<Vec<Way>, Limit> {
    for new in others {
        if !ways.iter().any(|old| old.asks_no_more_than(new)) {
            ways.retain(|&old| !new.asks_no_more_than(old));
            ways.push(new);
        }
        if ways.len() > MAX_WAYS {
            return Err(Limit::Formula);
        }
    }
    Ok(ways)
}

fn both(left: &[Way], right: &[Way]) -> Result<Vec<Way>, Limit> {
    let join = |a: Way, b: Way| Way { next: a.next | b.next, postponed: a.postponed | b.postponed };
    either(Vec::new(), left.iter().flat_map(|&a| right.iter().map(move |&b| join(a, b))))
}

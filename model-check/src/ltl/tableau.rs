//! The automaton of a [`Goal`], after Couvreur's "On-the-fly verification of linear temporal logic".
//!
//! A state is a set of obligations and what the past operators remember. It is expanded for one
//! letter at a time, when the model first shows it that letter, so no alternative is ever written
//! down that the letter rules out. A run is accepted if it puts off no `until` for ever.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::goal::{Goal, Obligations, Part};
use crate::Limit;
use crate::ltl::goal::Letter;

/// The most ways in which one position may meet a formula.
const MAX_COVERS: usize = 1024;

/// A state of the automaton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct AutomatonState(pub(super) u32);

impl AutomatonState {
    /// Before the first position.
    pub(super) const START: Self = Self(0);
    /// With nothing left to do.
    pub(super) const DONE: Self = Self(1);
}

/// An edge of the automaton.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transition {
    pub(super) to: AutomatonState,
    /// The `until`s that it leaves unfulfilled.
    pub(super) postponed: Obligations,
}

pub(super) struct Tableau<'a> {
    goal: &'a Goal,
    automaton_states: IndexSet<(Obligations, Box<[bool]>)>,
    transitions: Vec<Transition>,
    expanded: FxHashMap<(AutomatonState, Letter), Range<u32>>,
}

impl<'a> Tableau<'a> {
    pub(super) fn new(goal: &'a Goal) -> Self {
        let blank = || vec![false; goal.circuit.memory_size()].into();
        let automaton_states = IndexSet::from([(1, blank()), (0, blank())]);
        Self { goal, automaton_states, transitions: Vec::new(), expanded: FxHashMap::default() }
    }

    /// The numbers of the transitions from a state on a letter.
    #[inline]
    pub(super) fn transitions(
        &mut self,
        from: AutomatonState,
        letter: Letter,
    ) -> Result<Range<u32>, Limit> {
        match self.expanded.get(&(from, letter)) {
            Some(transitions) => Ok(transitions.clone()),
            None => self.expand(from, letter),
        }
    }

    #[inline]
    pub(super) fn transition(&self, number: u32) -> Transition {
        self.transitions[number as usize]
    }

    /// The obligations of a state, and what it remembers.
    pub(super) fn automaton_state(
        &self,
        automaton_state: AutomatonState,
    ) -> (Obligations, &[bool]) {
        let (obligations, remembered) = &self.automaton_states[automaton_state.0 as usize];
        (*obligations, remembered)
    }

    /// Roughly the bytes that it takes.
    pub(super) fn memory(&self) -> usize {
        self.automaton_states.len() * (64 + self.automaton_states[0].1.len())
            + size_of_val(&self.transitions[..])
            + self.expanded.capacity() * size_of::<((AutomatonState, Letter), Range<u32>)>()
    }

    #[cold]
    fn expand(&mut self, from: AutomatonState, letter: Letter) -> Result<Range<u32>, Limit> {
        let (goal, (obligations, remembered)) =
            (self.goal, &self.automaton_states[from.0 as usize]);
        let (levels, memory) = goal.circuit.step(letter, remembered);
        let mut position = Position { goal, levels, known: vec![None; goal.parts.len()] };
        let mut covers = vec![Cover::FREE];
        for (_, &part) in
            goal.obligations.iter().enumerate().filter(|(bit, _)| obligations >> bit & 1 == 1)
        {
            covers = both(&covers, &position.covers(part)?)?;
        }
        let first = self.transitions.len() as u32;
        for Cover { next, postponed } in covers {
            let to = match next {
                0 => AutomatonState::DONE,
                _ => AutomatonState(
                    self.automaton_states.insert_full((next, memory.clone())).0 as u32,
                ),
            };
            self.transitions.push(Transition { to, postponed });
        }
        let transitions = first..self.transitions.len() as u32;
        self.expanded.insert((from, letter), transitions.clone());
        Ok(transitions)
    }
}

/// One way to meet something at a position: what it leaves to the next.
#[derive(Clone, Copy, Debug)]
struct Cover {
    next: Obligations,
    postponed: Obligations,
}

impl Cover {
    const FREE: Self = Self { next: 0, postponed: 0 };

    fn asks_no_more_than(self, other: Self) -> bool {
        self.next & !other.next == 0 && self.postponed & !other.postponed == 0
    }
}

/// A position of a run, at which every gate has its level.
struct Position<'a> {
    goal: &'a Goal,
    levels: Vec<bool>,
    known: Vec<Option<Vec<Cover>>>,
}

impl Position<'_> {
    fn covers(&mut self, part: usize) -> Result<Vec<Cover>, Limit> {
        if let Some(covers) = &self.known[part] {
            return Ok(covers.clone());
        }
        let obligations = &self.goal.obligations;
        let obligation =
            |part| 1 << obligations.get_index_of(&part).expect("every duty was gathered");
        let later = |part| Cover { next: obligation(part), postponed: 0 };
        let covers = match self.goal.parts[part] {
            Part::Now(wire) if wire.is_high(&self.levels) => vec![Cover::FREE],
            Part::Now(..) => Vec::new(),
            Part::And(a, b) => both(&self.covers(a)?, &self.covers(b)?)?,
            Part::Or(a, b) => either(self.covers(a)?, self.covers(b)?)?,
            Part::Next(a) => vec![later(a)],
            Part::Until(a, b) => {
                let put_off = Cover { postponed: obligation(part), ..later(part) };
                either(self.covers(b)?, both(&self.covers(a)?, &[put_off])?)?
            }
            Part::Release(a, b) => {
                both(&self.covers(b)?, &either(self.covers(a)?, [later(part)])?)?
            }
        };
        Ok(self.known[part].insert(covers).clone())
    }
}

/// The ways of both lists, without any that asks more than another.
fn either(
    mut covers: Vec<Cover>,
    others: impl IntoIterator<Item = Cover>,
) -> Result<Vec<Cover>, Limit> {
    for new in others {
        if !covers.iter().any(|old| old.asks_no_more_than(new)) {
            covers.retain(|&old| !new.asks_no_more_than(old));
            covers.push(new);
        }
        if covers.len() > MAX_COVERS {
            return Err(Limit::Formula);
        }
    }
    Ok(covers)
}

fn both(left: &[Cover], right: &[Cover]) -> Result<Vec<Cover>, Limit> {
    let join =
        |a: Cover, b: Cover| Cover { next: a.next | b.next, postponed: a.postponed | b.postponed };
    either(Vec::new(), left.iter().flat_map(|&a| right.iter().map(move |&b| join(a, b))))
}

/// The most automaton states that are followed at once.
const MAX_STATES: usize = 1024;

pub(crate) struct RunTracker<'a> {
    goal: &'a Goal,
    tableau: Tableau<'a>,
    /// Those that the run may be in. Nothing, once there have been too many.
    automaton_states: Option<Vec<AutomatonState>>,
}

impl<'a> RunTracker<'a> {
    pub(crate) fn new(goal: &'a Goal) -> Self {
        Self {
            goal,
            tableau: Tableau::new(goal),
            automaton_states: Some(vec![AutomatonState::START]),
        }
    }

    /// Takes the next position.
    pub(crate) fn step(&mut self, letter: Letter) {
        self.automaton_states = self.automaton_states.take().and_then(|automaton_states| {
            let mut next = Vec::new();
            for automaton_state in automaton_states {
                let transitions = self.tableau.transitions(automaton_state, letter).ok()?;
                next.extend(transitions.map(|number| self.tableau.transition(number).to));
            }
            next.sort_unstable_by_key(|automaton_state| automaton_state.0);
            next.dedup();
            (next.len() <= MAX_STATES).then_some(next)
        });
    }

    /// Whether the run meets the goal by repeating `letter` for ever, if that can be told. It must
    /// have repeated it until the past has settled: then every later position is alike.
    pub(crate) fn is_met_by_repeating(&self, letter: Letter) -> Option<bool> {
        Some(self.automaton_states.as_ref()?.iter().any(|&automaton_state| {
            let (obligations, remembered) = self.tableau.automaton_state(automaton_state);
            let (levels, _) = self.goal.circuit.step(letter, remembered);
            let met = self.obligations_where(|part, is| match part {
                Part::Now(wire) => wire.is_high(&levels),
                Part::And(a, b) => is[a] && is[b],
                Part::Or(a, b) => is[a] || is[b],
                Part::Next(last) | Part::Until(_, last) | Part::Release(_, last) => is[last],
            });
            obligations & !met == 0
        }))
    }

    /// Whether the run may yet meet the goal in a way that no finite part of it would show.
    pub(crate) fn may_be_met_endlessly(&self) -> bool {
        let endless = self.obligations_where(|part, is| match part {
            Part::Now(..) => false,
            Part::And(a, b) | Part::Or(a, b) | Part::Until(a, b) => is[a] || is[b],
            Part::Next(a) => is[a],
            Part::Release(..) => true,
        });
        match &self.automaton_states {
            Some(automaton_states) => {
                automaton_states.iter().any(|&it| self.tableau.automaton_state(it).0 & endless != 0)
            }
            None => endless != 0,
        }
    }

    /// The obligations that pass `test`, which is told what it said of each earlier part.
    fn obligations_where(&self, test: impl Fn(Part, &[bool]) -> bool) -> Obligations {
        let mut passes = Vec::with_capacity(self.goal.parts.len());
        for &part in &self.goal.parts {
            passes.push(test(part, &passes));
        }
        let obligations = self.goal.obligations.iter().enumerate();
        obligations.map(|(bit, &part)| Obligations::from(passes[part]) << bit).sum()
    }
}

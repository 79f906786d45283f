//! Follows one run with the automaton of a [`Goal`], to say what its end leaves open.

use super::goal::{Goal, Obligations, Part};
use super::tableau::{AutomatonState, Tableau};
use crate::vocabulary::Letter;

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

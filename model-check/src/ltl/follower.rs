//! Follows one run with the automaton of a [`Goal`], to say what its end leaves open.

use super::goal::{Duties, Goal, Part};
use super::tableau::{Phase, Tableau};
use crate::vocabulary::Letter;

/// The most phases that are followed at once.
const MAX_PHASES: usize = 1024;

pub(crate) struct Follower<'a> {
    goal: &'a Goal,
    tableau: Tableau<'a>,
    /// Those that the run may be in. Nothing, once there have been too many.
    phases: Option<Vec<Phase>>,
}

impl<'a> Follower<'a> {
    pub(crate) fn new(goal: &'a Goal) -> Self {
        Self { goal, tableau: Tableau::new(goal), phases: Some(vec![Phase::START]) }
    }

    /// Takes the next position.
    pub(crate) fn step(&mut self, letter: Letter) {
        self.phases = self.phases.take().and_then(|phases| {
            let mut next = Vec::new();
            for phase in phases {
                let turns = self.tableau.turns(phase, letter).ok()?;
                next.extend(turns.map(|number| self.tableau.turn(number).to));
            }
            next.sort_unstable_by_key(|phase| phase.0);
            next.dedup();
            (next.len() <= MAX_PHASES).then_some(next)
        });
    }

    /// Whether the run meets the goal by repeating `letter` for ever, if that can be told. It must
    /// have repeated it until the past has settled: then every later position is alike.
    pub(crate) fn is_met_by_repeating(&self, letter: Letter) -> Option<bool> {
        Some(self.phases.as_ref()?.iter().any(|&phase| {
            let (duties, remembered) = self.tableau.phase(phase);
            let (levels, _) = self.goal.circuit.step(letter, remembered);
            let met = self.duties_where(|part, is| match part {
                Part::Now(wire) => wire.is_high(&levels),
                Part::And(a, b) => is[a] && is[b],
                Part::Or(a, b) => is[a] || is[b],
                Part::Next(last) | Part::Until(_, last) | Part::Release(_, last) => is[last],
            });
            duties & !met == 0
        }))
    }

    /// Whether the run may yet meet the goal in a way that no finite part of it would show.
    pub(crate) fn may_be_met_endlessly(&self) -> bool {
        let endless = self.duties_where(|part, is| match part {
            Part::Now(..) => false,
            Part::And(a, b) | Part::Or(a, b) | Part::Until(a, b) => is[a] || is[b],
            Part::Next(a) => is[a],
            Part::Release(..) => true,
        });
        match &self.phases {
            Some(phases) => phases.iter().any(|&it| self.tableau.phase(it).0 & endless != 0),
            None => endless != 0,
        }
    }

    /// The duties that pass `test`, which is told what it said of each earlier part.
    fn duties_where(&self, test: impl Fn(Part, &[bool]) -> bool) -> Duties {
        let mut passes = Vec::with_capacity(self.goal.parts.len());
        for &part in &self.goal.parts {
            passes.push(test(part, &passes));
        }
        let duties = self.goal.duties.iter().enumerate();
        duties.map(|(bit, &part)| Duties::from(passes[part]) << bit).sum()
    }
}

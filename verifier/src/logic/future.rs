//! The part of a formula that later steps decide. Each step rewrites what is still owed.

use gridwitness_sim_core::{Duration, SimTime};

use super::Window;
use super::debt::{Debt, Duty, MAX_CLAUSES, Outlook};
use super::past::{Levels, Wire};

/// A formula whose negations have been pushed down into its wires. Operands are positions in
/// [`Goals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    /// Stands for a wire whose level was unknown. No step pays it, and none breaks it.
    Unknown,
    Now(Wire),
    And(usize, usize),
    Or(usize, usize),
    /// `otherwise` is its truth if the next step is outside the window.
    Next {
        operand: usize,
        window: Window,
        otherwise: bool,
    },
    Until(usize, usize, Window),
    Release(usize, usize, Window),
}

/// Goals, each after its operands.
#[derive(Clone, Debug)]
pub(super) struct Goals {
    pub(super) goals: Vec<Goal>,
    /// For each, whether it reads a sampled value.
    of_values: Vec<bool>,
}

impl Default for Goals {
    fn default() -> Self {
        Self { goals: vec![Goal::Unknown], of_values: vec![false] }
    }
}

impl Goals {
    /// Adds a goal, unless it is there already, and gives its position.
    pub(super) fn add(&mut self, goal: Goal) -> usize {
        self.goals.iter().position(|&other| other == goal).unwrap_or_else(|| {
            self.of_values.push(match goal {
                Goal::Unknown | Goal::Now(_) => false,
                Goal::Next { operand, .. } => self.of_values[operand],
                Goal::And(a, b)
                | Goal::Or(a, b)
                | Goal::Until(a, b, _)
                | Goal::Release(a, b, _) => self.of_values[a] || self.of_values[b],
            });
            self.goals.push(goal);
            self.goals.len() - 1
        })
    }

    pub(super) fn mark_as_of_values(&mut self, goal: usize) {
        self.of_values[goal] = true;
    }

    /// What `duty` asks of its window, if the values in force between steps bear on that.
    fn watched(&self, duty: &Duty) -> Option<(usize, Window)> {
        match self.goals[duty.goal] {
            Goal::Until(_, b, window) | Goal::Release(_, b, window) if self.of_values[b] => {
                Some((b, window))
            }
            _ => None,
        }
    }

    /// The earliest time after which `debt` changes with no step.
    pub(super) fn next_change(&self, debt: &Debt) -> SimTime {
        let Debt::Open(clauses) = debt else { return SimTime::NEVER };
        let of_duty = |duty: &Duty| match duty.from != SimTime::ZERO && self.watched(duty).is_some()
        {
            true => duty.from,
            false => duty.to,
        };
        clauses.iter().flatten().map(of_duty).min().unwrap_or(SimTime::NEVER)
    }

    /// What `goal` owes before any step, if its windows count from `start`.
    pub(super) fn anchor(&self, goal: usize, start: SimTime) -> Debt {
        match self.goals[goal] {
            Goal::And(a, b) => self.and(self.anchor(a, start), || self.anchor(b, start)),
            Goal::Or(a, b) => self.or(self.anchor(a, start), || self.anchor(b, start)),
            Goal::Until(.., window) | Goal::Release(.., window) => {
                Debt::owing(goal, window.after(start))
            }
            _ => Debt::owing(goal, Self::FIRST_STEP),
        }
    }

    /// In place of a window, marks a duty that begins at the first step, whenever that is.
    const FIRST_STEP: (SimTime, SimTime) = (SimTime::NEVER, SimTime::NEVER);

    /// What is owed after this step if `goal` must hold at it.
    pub(super) fn begin(&self, goal: usize, now: SimTime, levels: &Levels) -> Debt {
        let begin = |goal| self.begin(goal, now, levels);
        match self.goals[goal] {
            Goal::Unknown => Debt::unknown(),
            Goal::Now(wire) => levels.of(wire).map_or_else(Debt::unknown, Debt::Settled),
            Goal::And(a, b) => self.and(begin(a), || begin(b)),
            Goal::Or(a, b) => self.or(begin(a), || begin(b)),
            Goal::Next { window, .. } => Debt::owing(goal, window.after(now)),
            Goal::Until(.., window) | Goal::Release(.., window) => {
                let (from, to) = window.after(now);
                self.serve(Duty { goal, from, to }, now, levels)
            }
        }
    }

    /// What is left of `debt` after a step. No deadline of it is before `now`.
    pub(super) fn step(&self, debt: &Debt, now: SimTime, levels: &Levels) -> Debt {
        self.rewrite(debt, |duty| self.serve(duty, now, levels))
    }

    /// What is left of `debt` once the windows that open at `now`, where there is no step, have
    /// seen the values in force.
    pub(super) fn open(&self, debt: &Debt, now: SimTime, levels: &Levels) -> Debt {
        self.rewrite(debt, |duty| {
            let opens = duty.from != SimTime::ZERO && duty.from <= now;
            let Some((operand, window)) = self.watched(&duty).filter(|_| opens) else {
                return Debt::owing(duty.goal, (duty.from, duty.to));
            };
            let rest = || Debt::owing(duty.goal, (SimTime::ZERO, duty.to));
            match (self.begin(operand, now, levels), self.goals[duty.goal]) {
                // A window that opens with its slice waits for the first samples.
                (first, _) if window.from == Duration::ZERO && first.involves_unknown() => rest(),
                (first, Goal::Until(..)) => self.or(first, rest),
                (first, _) => self.and(first, rest),
            }
        })
    }

    /// What is left of `debt` once the instant `deadline` is over, with `levels` in force.
    pub(super) fn lapse(&self, debt: &Debt, deadline: SimTime, levels: &Levels) -> Debt {
        let is_unknown = |(operand, _)| self.begin(operand, deadline, levels).involves_unknown();
        self.rewrite(debt, |duty| match self.goals[duty.goal] {
            _ if duty.to > deadline => Debt::owing(duty.goal, (duty.from, duty.to)),
            _ if self.watched(&duty).is_some_and(is_unknown) => Debt::unknown(),
            Goal::Next { otherwise, .. } => Debt::Settled(otherwise),
            goal => Debt::Settled(matches!(goal, Goal::Release(..))),
        })
    }

    pub(super) fn outlook(&self, debt: &Debt) -> Outlook {
        let Debt::Open(clauses) = debt else { return Outlook::OpenEnded };
        let of_duty = |duty: &Duty| match self.goals[duty.goal] {
            Goal::Release(..) => Outlook::Safe,
            Goal::Next { otherwise: true, .. } => Outlook::Safe,
            Goal::Until(..) if duty.to == SimTime::NEVER => Outlook::OpenEnded,
            Goal::Unknown => Outlook::Undecided,
            _ => Outlook::InTime,
        };
        let of_clause = |clause: &Vec<Duty>| clause.iter().map(of_duty).max();
        clauses.iter().filter_map(of_clause).min().unwrap_or(Outlook::OpenEnded)
    }

    /// Whether paying `debt` is sure to pay `other` too.
    pub(super) fn covers(&self, debt: &Debt, other: &Debt) -> bool {
        let (Debt::Open(ours), Debt::Open(theirs)) = (debt, other) else { return debt == other };
        ours.iter().all(|ours| theirs.iter().any(|theirs| self.clause_implies(ours, theirs)))
    }

    fn serve(&self, duty: Duty, now: SimTime, levels: &Levels) -> Debt {
        let begin = |goal| self.begin(goal, now, levels);
        let is_open = duty.from <= now;
        let rest =
            || Debt::owing(duty.goal, (if is_open { SimTime::ZERO } else { duty.from }, duty.to));
        let if_open =
            |goal, otherwise| if is_open { begin(goal) } else { Debt::Settled(otherwise) };
        match self.goals[duty.goal] {
            Goal::Until(a, b, _) => self.or(if_open(b, false), || self.and(begin(a), rest)),
            Goal::Release(a, b, _) => self.and(if_open(b, true), || self.or(begin(a), rest)),
            Goal::Next { operand, otherwise, .. } if (duty.from, duty.to) != Self::FIRST_STEP => {
                if_open(operand, otherwise)
            }
            _ => begin(duty.goal),
        }
    }

    fn rewrite(&self, debt: &Debt, replace: impl Fn(Duty) -> Debt) -> Debt {
        let Debt::Open(clauses) = debt else { return debt.clone() };
        let all = |clause: &[Duty]| {
            clause.iter().fold(Debt::Settled(true), |all, &duty| self.and(all, || replace(duty)))
        };
        clauses.iter().fold(Debt::Settled(false), |any, clause| self.or(any, || all(clause)))
    }

    fn or(&self, left: Debt, right: impl FnOnce() -> Debt) -> Debt {
        if left == Debt::Settled(true) {
            return left;
        }
        match (left, right()) {
            (Debt::Settled(false), other) | (other, Debt::Settled(false)) => other,
            (_, Debt::Settled(true)) => Debt::Settled(true),
            (Debt::Open(left), Debt::Open(right)) => self.extend(left, right.into_iter()),
            _ => Debt::Abandoned,
        }
    }

    fn and(&self, left: Debt, right: impl FnOnce() -> Debt) -> Debt {
        if left == Debt::Settled(false) {
            return left;
        }
        match (left, right()) {
            (Debt::Settled(true), other) | (other, Debt::Settled(true)) => other,
            (_, Debt::Settled(false)) => Debt::Settled(false),
            (Debt::Open(left), Debt::Open(right)) => {
                let pairs = left.iter().flat_map(|a| right.iter().map(move |b| self.both(a, b)));
                self.extend(Vec::new(), pairs)
            }
            _ => Debt::Abandoned,
        }
    }

    fn both(&self, left: &[Duty], right: &[Duty]) -> Vec<Duty> {
        let mut clause = left.to_vec();
        for duty in right {
            if !clause.iter().any(|other| self.implies(other, duty)) {
                clause.retain(|other| !self.implies(duty, other));
                clause.push(*duty);
            }
        }
        clause.sort_unstable();
        clause
    }

    fn extend(&self, mut clauses: Vec<Vec<Duty>>, more: impl Iterator<Item = Vec<Duty>>) -> Debt {
        for clause in more {
            if !clauses.iter().any(|other| self.clause_implies(&clause, other)) {
                clauses.retain(|other| !self.clause_implies(other, &clause));
                clauses.push(clause);
            }
            if clauses.len() > MAX_CLAUSES {
                return Debt::Abandoned;
            }
        }
        clauses.sort_unstable();
        Debt::Open(clauses)
    }

    fn clause_implies(&self, clause: &[Duty], other: &[Duty]) -> bool {
        other.iter().all(|wanted| clause.iter().any(|duty| self.implies(duty, wanted)))
    }

    fn implies(&self, duty: &Duty, other: &Duty) -> bool {
        let is_inside = |a: &Duty, b: &Duty| b.from <= a.from && a.to <= b.to;
        duty.goal == other.goal
            && (duty.from == other.from || self.watched(duty).is_none())
            && match self.goals[duty.goal] {
                Goal::Until(..) => is_inside(duty, other),
                Goal::Release(..) => is_inside(other, duty),
                _ => duty == other,
            }
    }
}

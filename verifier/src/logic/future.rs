//! The part of a formula that later steps decide. Each step rewrites what is still owed.

use gridwitness_sim_core::SimTime;

use super::Window;
use super::past::{Levels, Wire};

/// A formula whose negations have been pushed down into its wires. Operands are positions in
/// [`Goals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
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

/// A goal that is under way, with its window fixed in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Duty {
    goal: usize,
    /// Zero once the window has opened, so that duties which mean the same are equal.
    from: SimTime,
    to: SimTime,
}

/// What is still owed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Debt {
    Settled(bool),
    /// All the duties of any one clause. None implies another, which bounds their number.
    Open(Vec<Vec<Duty>>),
    /// It had more than [`MAX_CLAUSES`], and is no longer followed.
    Abandoned,
}

pub(super) const MAX_CLAUSES: usize = 256;

/// What an open debt amounts to when no more steps come, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outlook {
    /// It only forbids, and nothing forbidden came.
    Safe,
    /// It awaits something that still had time.
    InTime,
    /// It awaits something with no deadline.
    Unknown,
}

impl Debt {
    /// The earliest time after which it changes with no step.
    pub(super) fn deadline(&self) -> SimTime {
        let Self::Open(clauses) = self else { return SimTime::NEVER };
        clauses.iter().flatten().map(|duty| duty.to).min().unwrap_or(SimTime::NEVER)
    }

    fn owing(goal: usize, (from, to): (SimTime, SimTime)) -> Self {
        Self::Open(vec![vec![Duty { goal, from, to }]])
    }
}

/// Goals, each after its operands.
#[derive(Clone, Debug, Default)]
pub(super) struct Goals(pub(super) Vec<Goal>);

impl Goals {
    /// What `goal` owes before any step, if its windows count from `start`.
    pub(super) fn anchor(&self, goal: usize, start: SimTime) -> Debt {
        match self.0[goal] {
            Goal::And(a, b) => self.and(self.anchor(a, start), || self.anchor(b, start)),
            Goal::Or(a, b) => self.or(self.anchor(a, start), || self.anchor(b, start)),
            Goal::Until(.., window) | Goal::Release(.., window) => {
                Debt::owing(goal, window.after(start))
            }
            Goal::Now(_) | Goal::Next { .. } => Debt::owing(goal, Self::FIRST_STEP),
        }
    }

    /// In place of a window, marks a duty that begins at the first step, whenever that is.
    const FIRST_STEP: (SimTime, SimTime) = (SimTime::NEVER, SimTime::NEVER);

    /// What is owed after this step if `goal` must hold at it.
    pub(super) fn begin(&self, goal: usize, now: SimTime, levels: &Levels) -> Debt {
        let begin = |goal| self.begin(goal, now, levels);
        match self.0[goal] {
            Goal::Now(wire) => Debt::Settled(levels.of(wire)),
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

    /// What is left of `debt` once the instant `deadline` is over.
    pub(super) fn lapse(&self, debt: &Debt, deadline: SimTime) -> Debt {
        self.rewrite(debt, |duty| match self.0[duty.goal] {
            _ if duty.to > deadline => Debt::owing(duty.goal, (duty.from, duty.to)),
            Goal::Next { otherwise, .. } => Debt::Settled(otherwise),
            goal => Debt::Settled(matches!(goal, Goal::Release(..))),
        })
    }

    pub(super) fn outlook(&self, debt: &Debt) -> Outlook {
        let Debt::Open(clauses) = debt else { return Outlook::Unknown };
        let of_duty = |duty: &Duty| match self.0[duty.goal] {
            Goal::Release(..) => Outlook::Safe,
            Goal::Until(..) if duty.to == SimTime::NEVER => Outlook::Unknown,
            _ => Outlook::InTime,
        };
        let of_clause = |clause: &Vec<Duty>| clause.iter().map(of_duty).max();
        clauses.iter().filter_map(of_clause).min().unwrap_or(Outlook::Unknown)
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
        match self.0[duty.goal] {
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
            && match self.0[duty.goal] {
                Goal::Until(..) => is_inside(duty, other),
                Goal::Release(..) => is_inside(other, duty),
                _ => duty == other,
            }
    }
}

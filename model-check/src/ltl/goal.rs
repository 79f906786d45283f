//! A formula in negation normal form, with its past and present apart from its future.

use gridwitness_verifier::expr::ExprError;
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix, Prefix};
use indexmap::IndexSet;

use crate::System;
use crate::vocabulary::{Letter, Vocabulary};

/// A set of a goal's [duties](Goal::duties), as a mask.
pub(super) type Duties = u64;

/// A truth that the run so far decides. Operands are positions in [`Goal::gates`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Constant(bool),
    /// A bit of the letter.
    Atom(usize),
    Not(usize),
    And(usize, usize),
    Pre(usize),
    Since(usize, usize),
}

/// Something to be met from some position on. Operands are positions in [`Goal::parts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// This gate has this level.
    Now(usize, bool),
    And(usize, usize),
    Or(usize, usize),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

/// What a run is sought for. Operands come before what uses them, and equal ones are shared.
#[derive(Debug, Default)]
pub(crate) struct Goal {
    pub(super) vocabulary: Vocabulary,
    pub(super) gates: IndexSet<Gate>,
    pub(super) parts: IndexSet<Part>,
    /// The parts that one position can leave to the next. The first is the whole goal.
    pub(super) duties: IndexSet<usize>,
}

/// The parts of a formula and of its negation.
type Signed = [usize; 2];

impl Goal {
    /// The goal of satisfying `formula` at the first position.
    pub(crate) fn compile(formula: &Formula, system: &mut dyn System) -> Result<Self, ExprError> {
        let mut goal = Self::default();
        let [whole, _] = goal.signed(formula, system)?;
        goal.duties.insert(whole);
        goal.gather_duties(whole, &mut vec![false; goal.parts.len()]);
        if goal.duties.len() > Duties::BITS as usize {
            let message = format!("this property has over {} future operators", Duties::BITS - 1);
            return Err(ExprError::new(&formula.span, message, "split it into several"));
        }
        Ok(goal)
    }

    /// Whether every run that meets it has done so after finitely many steps.
    pub(super) fn is_finite(&self) -> bool {
        !self.duties.iter().any(|&duty| matches!(self.parts[duty], Part::Release(..)))
    }

    /// Whether some run might.
    pub(super) fn may_be_finite(&self) -> bool {
        let mut may = Vec::<bool>::new();
        for &part in &self.parts {
            may.push(match part {
                Part::Now(gate, level) => self.gates[gate] != Gate::Constant(!level),
                Part::And(a, b) | Part::Release(a, b) => may[a] && may[b],
                Part::Or(a, b) => may[a] || may[b],
                Part::Next(last) | Part::Until(_, last) => may[last],
            });
        }
        may[self.duties[0]]
    }

    /// The level of each gate at a position with this `letter`, given what it `remembers` of the last.
    pub(super) fn levels(&self, letter: Letter, remembers: &[bool]) -> Vec<bool> {
        let mut levels = Vec::<bool>::with_capacity(self.gates.len());
        for (&gate, &before) in self.gates.iter().zip(remembers) {
            levels.push(match gate {
                Gate::Constant(level) => level,
                Gate::Atom(bit) => letter >> bit & 1 == 1,
                Gate::Not(a) => !levels[a],
                Gate::And(a, b) => levels[a] && levels[b],
                Gate::Pre(_) => before,
                Gate::Since(a, b) => levels[b] || (levels[a] && before),
            });
        }
        levels
    }

    /// What each gate must remember of a position with these `levels`.
    pub(super) fn memory(&self, levels: &[bool]) -> Box<[bool]> {
        let remember = |(&gate, &level)| match gate {
            Gate::Pre(a) => levels[a],
            Gate::Since(..) => level,
            _ => false,
        };
        self.gates.iter().zip(levels).map(remember).collect()
    }

    fn gather_duties(&mut self, part: usize, seen: &mut [bool]) {
        if std::mem::replace(&mut seen[part], true) {
            return;
        }
        let (duty, operands) = match self.parts[part] {
            Part::Now(..) => return,
            Part::And(a, b) | Part::Or(a, b) => (None, [a, b]),
            Part::Next(a) => (Some(a), [a, a]),
            Part::Until(a, b) | Part::Release(a, b) => (Some(part), [a, b]),
        };
        self.duties.extend(duty);
        operands.into_iter().for_each(|operand| self.gather_duties(operand, seen));
    }

    fn signed(&mut self, formula: &Formula, system: &mut dyn System) -> Result<Signed, ExprError> {
        if !formula.looks_ahead() {
            let gate = self.circuit(formula, system)?;
            return Ok(self.now(gate));
        }
        let (first, others) = formula.operands().split_first().expect("an atom looks nowhere");
        let a = self.signed(first, system)?;
        let b = others.first().map_or(Ok(a), |second| self.signed(second, system))?;
        let truth = self.gate(Gate::Constant(true));
        let truth = self.now(truth);
        Ok(match formula.kind {
            FormulaKind::Prefix(Prefix::Not, _) => not(a),
            FormulaKind::Prefix(Prefix::Next(_), _) => self.pair(a.map(Part::Next)),
            FormulaKind::Prefix(Prefix::Eventually(_), _) => self.until(truth, a),
            FormulaKind::Prefix(Prefix::Always(_), _) => not(self.until(truth, not(a))),
            FormulaKind::Infix(Infix::And, _) => not(self.or(not(a), not(b))),
            FormulaKind::Infix(Infix::Or, _) => self.or(a, b),
            FormulaKind::Infix(Infix::Implies, _) => self.or(not(a), b),
            FormulaKind::Infix(Infix::Iff, _) => {
                let (not_both, either) = (self.or(not(a), not(b)), self.or(a, b));
                self.or(not(not_both), not(either))
            }
            FormulaKind::Infix(Infix::Until(_), _) => self.until(a, b),
            FormulaKind::Infix(Infix::Release(_), _) => not(self.until(not(a), not(b))),
            FormulaKind::Infix(Infix::WeakUntil(_), _) => {
                let either = self.or(a, b);
                not(self.until(not(b), not(either)))
            }
            _ => {
                let help =
                    "a past operator can be inside a future one, but not the other way round";
                let message = "this looks ahead inside a past operator";
                return Err(ExprError::new(&formula.span, message, help));
            }
        })
    }

    /// The gate of a formula that does not look ahead.
    fn circuit(&mut self, formula: &Formula, system: &mut dyn System) -> Result<usize, ExprError> {
        let Some((first, others)) = formula.operands().split_first() else {
            let gate = match formula.kind {
                FormulaKind::Constant(level) => Gate::Constant(level),
                _ => Gate::Atom(self.vocabulary.bit(formula, system)?),
            };
            return Ok(self.gate(gate));
        };
        let a = self.circuit(first, system)?;
        let b = others.first().map_or(Ok(a), |second| self.circuit(second, system))?;
        let [truth, not_a, not_b] =
            [Gate::Constant(true), Gate::Not(a), Gate::Not(b)].map(|gate| self.gate(gate));
        let (gate, is_negated) = match formula.kind {
            FormulaKind::Prefix(Prefix::Not, _) => return Ok(not_a),
            FormulaKind::Prefix(Prefix::Pre, _) => (Gate::Pre(a), false),
            FormulaKind::Prefix(Prefix::Once(_), _) => (Gate::Since(truth, a), false),
            FormulaKind::Prefix(Prefix::Historically(_), _) => (Gate::Since(truth, not_a), true),
            FormulaKind::Infix(Infix::Since(_), _) => (Gate::Since(a, b), false),
            FormulaKind::Infix(Infix::And, _) => (Gate::And(a, b), false),
            FormulaKind::Infix(Infix::Or, _) => (Gate::And(not_a, not_b), true),
            FormulaKind::Infix(Infix::Implies, _) => (Gate::And(a, not_b), true),
            FormulaKind::Infix(Infix::Iff, _) => {
                let [a, b] = [Gate::And(a, not_b), Gate::And(not_a, b)].map(|gate| self.gate(gate));
                (Gate::And(self.gate(Gate::Not(a)), self.gate(Gate::Not(b))), false)
            }
            _ => unreachable!("every other operator looks ahead"),
        };
        let gate = self.gate(gate);
        Ok(if is_negated { self.gate(Gate::Not(gate)) } else { gate })
    }

    fn gate(&mut self, gate: Gate) -> usize {
        self.gates.insert_full(gate).0
    }

    fn now(&mut self, gate: usize) -> Signed {
        self.pair([Part::Now(gate, true), Part::Now(gate, false)])
    }

    fn or(&mut self, a: Signed, b: Signed) -> Signed {
        self.pair([Part::Or(a[0], b[0]), Part::And(a[1], b[1])])
    }

    fn until(&mut self, a: Signed, b: Signed) -> Signed {
        self.pair([Part::Until(a[0], b[0]), Part::Release(a[1], b[1])])
    }

    fn pair(&mut self, parts: [Part; 2]) -> Signed {
        parts.map(|part| self.parts.insert_full(part).0)
    }
}

fn not([part, negation]: Signed) -> Signed {
    [negation, part]
}

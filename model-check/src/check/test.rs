//! A formula that one state decides.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::ExprError;
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix, Prefix};

use crate::{Atom, System};

/// Conditions joined by connectives.
#[derive(Debug)]
pub(crate) enum StateFormula {
    Constant(bool),
    Atom(Atom),
    Not(Box<Self>),
    Both(Box<[Self; 2]>),
    Either(Box<[Self; 2]>),
    Alike(Box<[Self; 2]>),
}

impl StateFormula {
    /// Nothing, if `formula` speaks of an event or of another position.
    pub(super) fn compile(
        formula: &Formula,
        system: &mut dyn System,
    ) -> Result<Option<Self>, ExprError> {
        let mut operands = Vec::new();
        for operand in formula.operands() {
            let Some(test) = Self::compile(operand, system)? else { return Ok(None) };
            operands.push(test);
        }
        let not = |test| Self::Not(Box::new(test));
        Ok(match (&formula.kind, operands.pop(), operands.pop()) {
            (FormulaKind::Constant(truth), ..) => Some(Self::Constant(*truth)),
            (FormulaKind::Condition(expr), ..) => Some(Self::Atom(system.atom(expr)?)),
            (FormulaKind::Prefix(Prefix::Not, _), only, _) => only.map(not),
            (FormulaKind::Infix(operator, _), Some(right), Some(left)) => match operator {
                Infix::And => Some(Self::Both(Box::new([left, right]))),
                Infix::Or => Some(Self::Either(Box::new([left, right]))),
                Infix::Implies => Some(Self::Either(Box::new([not(left), right]))),
                Infix::Iff => Some(Self::Alike(Box::new([left, right]))),
                _ => None,
            },
            _ => None,
        })
    }

    pub(super) fn passes(&self, system: &mut dyn System, state: &[u8]) -> Result<bool, Diagnostic> {
        let mut passes = |test: &Self| test.passes(system, state);
        Ok(match self {
            Self::Constant(truth) => *truth,
            Self::Atom(atom) => system.holds(*atom, state)?,
            Self::Not(test) => !passes(test)?,
            Self::Both(sides) => passes(&sides[0])? && passes(&sides[1])?,
            Self::Either(sides) => passes(&sides[0])? || passes(&sides[1])?,
            Self::Alike(sides) => passes(&sides[0])? == passes(&sides[1])?,
        })
    }
}

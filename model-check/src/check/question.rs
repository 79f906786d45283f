//! Turns a requirement into things to look for.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::ExprError;
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix, Prefix, Window};

use super::test::StateFormula;
use crate::ltl::Goal;
use crate::search::StateId;
use crate::{Claim, Requirement, System};

/// A requirement for one value of each of its parts.
pub(super) struct Query {
    /// Those values, as in `i = 2`.
    pub(super) instance: String,
    /// A witness of a reachable, or else a counterexample.
    pub(super) target: Target,
    /// The left side of its `always (a -> b)`, without which it says nothing.
    pub(super) trigger: Option<Target>,
}

/// Something to look for.
pub(super) enum Target {
    /// A state, and the nearest that has been found.
    State(StateFormula, Option<StateId>),
    Run(Box<Goal>),
}

impl Query {
    pub(super) fn all(
        requirement: &Requirement,
        system: &mut dyn System,
    ) -> Result<Vec<Self>, Diagnostic> {
        let instances = requirement.instances(system)?.into_iter();
        let ask = |(instance, formula)| Self::new(instance, formula, requirement.claim, system);
        instances.map(ask).collect::<Result<_, _>>().map_err(|error| requirement.locate(error))
    }

    fn new(
        instance: String,
        formula: Formula,
        claim: Claim,
        system: &mut dyn System,
    ) -> Result<Self, ExprError> {
        if claim == Claim::Reachable {
            return Ok(Self {
                instance,
                target: Target::position(formula, system)?,
                trigger: None,
            });
        }
        let body = match formula.kind {
            FormulaKind::Prefix(Prefix::Always(_), body) => *body,
            _ if !formula.looks_ahead() => formula,
            _ => {
                let goal = Goal::compile(&formula.under(Prefix::Not), system)?;
                return Ok(Self { instance, target: Target::Run(Box::new(goal)), trigger: None });
            }
        };
        let trigger = match &body.kind {
            FormulaKind::Infix(Infix::Implies, sides) if !sides[0].looks_ahead() => {
                Some(Target::position(sides[0].clone(), system)?)
            }
            _ => None,
        };
        Ok(Self { instance, target: Target::position(body.under(Prefix::Not), system)?, trigger })
    }

    pub(super) fn targets(&mut self) -> impl Iterator<Item = &mut Target> {
        std::iter::once(&mut self.target).chain(&mut self.trigger)
    }
}

impl Target {
    /// A position at which `formula` holds.
    fn position(formula: Formula, system: &mut dyn System) -> Result<Self, ExprError> {
        if let Some(test) = StateFormula::compile(&formula, system)? {
            return Ok(Self::State(test, None));
        }
        let goal = Goal::compile(&formula.under(Prefix::Eventually(Window::ALL)), system)?;
        Ok(Self::Run(Box::new(goal)))
    }
}

/// Fails on each of `requirements` that `system` cannot give a meaning.
pub(crate) fn validate(
    requirements: &[Requirement],
    system: &mut dyn System,
) -> Result<(), Diagnostic> {
    Diagnostic::gather(requirements.iter().filter_map(|it| Query::all(it, system).err()))
}

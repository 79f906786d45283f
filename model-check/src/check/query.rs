//! Turns a requirement into states and runs to look for, and finds the states in one pass.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::ExprError;
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix, Prefix, Window};

use crate::deadlock::MovingParts;
use crate::ltl::Goal;
use crate::search::{Edges, StateId, Visit, Visitor};
use crate::system::is_deadlock;
use crate::{Atom, Claim, Requirement, System};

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

/// Conditions joined by connectives.
#[derive(Debug)]
pub(super) enum StateFormula {
    Constant(bool),
    Atom(Atom),
    Not(Box<Self>),
    Both(Box<[Self; 2]>),
    Either(Box<[Self; 2]>),
    Alike(Box<[Self; 2]>),
}

impl StateFormula {
    /// Nothing, if `formula` speaks of an event or of another position.
    fn compile(formula: &Formula, system: &mut dyn System) -> Result<Option<Self>, ExprError> {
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

    fn passes(&self, system: &mut dyn System, state: &[u8]) -> Result<bool, Diagnostic> {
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

#[derive(Default)]
pub(super) struct StateScan<'a> {
    /// The tests that no state has passed yet, each with where to note the first that does.
    open: Vec<(&'a StateFormula, &'a mut Option<StateId>, &'a Requirement)>,
    /// The edges, if a run is sought or the system has parts.
    pub(super) kept: Option<Edges>,
    pub(super) moving_parts: Option<MovingParts>,
    pub(super) edges: u64,
    pub(super) deadlocks: u64,
    pub(super) partial_deadlocks: u64,
    pub(super) first_deadlock: Option<StateId>,
    pub(super) is_cut_short: bool,
    /// By action, whether some state enables it.
    pub(super) enabled: Vec<bool>,
}

impl<'a> StateScan<'a> {
    pub(super) fn new(
        targets: impl Iterator<Item = (&'a Requirement, &'a mut Target)>,
        moving_parts: Option<MovingParts>,
    ) -> Self {
        let (mut open, mut kept) = (Vec::new(), moving_parts.as_ref().map(|_| Edges::default()));
        for (requirement, target) in targets {
            match target {
                Target::State(test, found) => open.push((&*test, found, requirement)),
                Target::Run(_) => kept = Some(Edges::default()),
            }
        }
        Self { open, kept, moving_parts, ..Self::default() }
    }
}

impl Visitor for StateScan<'_> {
    #[inline]
    fn visit(&mut self, system: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic> {
        let Visit { id, state, edges } = visit;
        for edge in edges {
            let action = edge.action.0 as usize;
            if self.enabled.len() <= action {
                self.enabled.resize(action + 1, false);
            }
            self.enabled[action] = true;
            self.edges += u64::from(edge.to().is_some());
        }
        let is_stuck = edges.is_empty();
        if is_deadlock(system, state, is_stuck)? {
            self.partial_deadlocks += u64::from(!is_stuck);
            self.is_cut_short |= system.is_cut_short(state);
            self.deadlocks += 1;
            self.first_deadlock.get_or_insert(id);
        }
        for position in (0..self.open.len()).rev() {
            let (test, _, requirement) = self.open[position];
            if test.passes(system, state).map_err(|fault| requirement.locate_fault(fault))? {
                *self.open.swap_remove(position).1 = Some(id);
            }
        }
        let Some(kept) = &mut self.kept else { return Ok(()) };
        kept.visit(system, visit)?;
        self.moving_parts.as_mut().map_or(Ok(()), |moving_parts| moving_parts.visit(system, visit))
    }

    fn memory(&self) -> usize {
        self.enabled.len()
            + self.kept.as_ref().map_or(0, Edges::memory)
            + self.moving_parts.as_ref().map_or(0, MovingParts::memory)
    }
}

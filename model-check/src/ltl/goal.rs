//! A formula in negation normal form, and which of its atoms are true at a position of a run.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, ExprError};
use gridwitness_verifier::logic::{
    Circuit, Formula, FormulaKind, Signed, Translator, Window, Wire,
};
use indexmap::IndexSet;

use crate::system::unknown_event;
use crate::{Action, Atom, System};

/// A set of a goal's [obligations](Goal::obligations), as a mask.
pub(super) type Obligations = u64;

/// Something to be met from some position on. Operands are positions in [`Goal::parts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// This wire of the circuit is high.
    Now(Wire),
    And(usize, usize),
    Or(usize, usize),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

/// What a run is sought for. Operands come before what uses them, and equal ones are shared.
#[derive(Debug)]
pub(crate) struct Goal {
    pub(super) alphabet: Alphabet,
    /// Its inputs are the bits of a letter.
    pub(super) circuit: Circuit,
    pub(super) parts: IndexSet<Part>,
    /// The parts that one position can leave to the next. The first is the whole goal.
    pub(super) obligations: IndexSet<usize>,
}

impl Goal {
    /// The goal of satisfying `formula` at the first position.
    pub(crate) fn compile(formula: &Formula, system: &mut dyn System) -> Result<Self, ExprError> {
        let (alphabet, parts, obligations) = Default::default();
        let mut goal = Self { alphabet, circuit: Circuit::new(formula), parts, obligations };
        let [whole, _] = Compiler { goal: &mut goal, system }.translate(formula)?;
        goal.obligations.insert(whole);
        goal.gather_obligations(whole, &mut vec![false; goal.parts.len()]);
        if goal.obligations.len() > Obligations::BITS as usize {
            let message =
                format!("this property has over {} future operators", Obligations::BITS - 1);
            return Err(ExprError::new(&formula.span, message, "split it into several"));
        }
        Ok(goal)
    }

    /// Whether every run that meets it has done so after finitely many steps.
    pub(super) fn is_finite(&self) -> bool {
        !self
            .obligations
            .iter()
            .any(|&obligation| matches!(self.parts[obligation], Part::Release(..)))
    }

    /// Whether some run might.
    pub(super) fn may_be_finite(&self) -> bool {
        let mut may = Vec::<bool>::new();
        for &part in &self.parts {
            may.push(match part {
                Part::Now(wire) => wire != Wire::FALSE,
                Part::And(a, b) | Part::Release(a, b) => may[a] && may[b],
                Part::Or(a, b) => may[a] || may[b],
                Part::Next(last) | Part::Until(_, last) => may[last],
            });
        }
        may[self.obligations[0]]
    }

    fn gather_obligations(&mut self, part: usize, seen: &mut [bool]) {
        if std::mem::replace(&mut seen[part], true) {
            return;
        }
        let (obligation, operands) = match self.parts[part] {
            Part::Now(..) => return,
            Part::And(a, b) | Part::Or(a, b) => (None, [a, b]),
            Part::Next(a) => (Some(a), [a, a]),
            Part::Until(a, b) | Part::Release(a, b) => (Some(part), [a, b]),
        };
        self.obligations.extend(obligation);
        operands.into_iter().for_each(|operand| self.gather_obligations(operand, seen));
    }
}

struct Compiler<'a> {
    goal: &'a mut Goal,
    system: &'a mut dyn System,
}

impl Compiler<'_> {
    fn pair(&mut self, parts: [Part; 2]) -> Result<Signed, ExprError> {
        Ok(parts.map(|part| self.goal.parts.insert_full(part).0))
    }
}

/// A model has no clock, so its formulas have no windows.
impl Translator for Compiler<'_> {
    fn circuit(&mut self) -> &mut Circuit {
        &mut self.goal.circuit
    }

    fn atom(&mut self, atom: &Formula) -> Result<Wire, ExprError> {
        let bit = self.goal.alphabet.bit(atom, self.system)?;
        self.goal.circuit.input(1 << bit)
    }

    fn now(&mut self, formula: &Formula) -> Result<Signed, ExprError> {
        if formula.looks_ahead() {
            formula.operands().iter().try_for_each(|operand| self.translate(operand).map(drop))?;
            return Err(formula.future_inside_past());
        }
        let wire = self.wire(formula)?;
        self.pair([Part::Now(wire), Part::Now(!wire)])
    }

    fn or(&mut self, a: Signed, b: Signed) -> Result<Signed, ExprError> {
        self.pair([Part::Or(a[0], b[0]), Part::And(a[1], b[1])])
    }

    fn next(&mut self, a: Signed, _: Window) -> Result<Signed, ExprError> {
        self.pair(a.map(Part::Next))
    }

    fn until(&mut self, a: Signed, b: Signed, _: Window) -> Result<Signed, ExprError> {
        self.pair([Part::Until(a[0], b[0]), Part::Release(a[1], b[1])])
    }

    /// With no window it is `b release (a or b)`, which needs just one temporal operator.
    fn weak_until(
        &mut self,
        [a, b]: [Signed; 2],
        _: Signed,
        _: Window,
    ) -> Result<Signed, ExprError> {
        let either = self.or(a, b)?;
        self.pair([Part::Release(b[0], either[0]), Part::Until(b[1], either[1])])
    }
}

/// The atoms that are true at a position, as a mask. The top bit is never one.
pub(crate) type Letter = u64;

const MAX_ATOMS: usize = Letter::BITS as usize - 1;

/// The distinct atoms of a formula, each with its bit.
#[derive(Debug, Default)]
pub(crate) struct Alphabet {
    conditions: Vec<(usize, Atom, Expr)>,
    events: Vec<(usize, Event)>,
}

impl Alphabet {
    pub(crate) fn len(&self) -> usize {
        self.conditions.len() + self.events.len()
    }

    /// The bit of a condition or an event, which `system` must know.
    pub(crate) fn bit(
        &mut self,
        atom: &Formula,
        system: &mut dyn System,
    ) -> Result<usize, ExprError> {
        let new = self.len();
        match &atom.kind {
            FormulaKind::Condition(expr) => {
                let mut bare = expr.clone();
                bare.rewrite(&mut |part| part.span = 0..0);
                if let Some(&(bit, ..)) = self.conditions.iter().find(|known| known.2 == bare) {
                    return Ok(bit);
                }
                self.conditions.push((new, system.atom(expr)?, bare));
            }
            FormulaKind::Event(event) => {
                if let Some(&(bit, _)) = self.events.iter().find(|known| known.1 == *event) {
                    return Ok(bit);
                }
                if let Some((message, help)) = unknown_event(event, &system.events()) {
                    return Err(ExprError::new(&atom.span, message, help));
                }
                self.events.push((new, event.clone()));
            }
            _ => unreachable!("only conditions and events have bits"),
        }
        if new == MAX_ATOMS {
            let message = format!("this property has over {MAX_ATOMS} conditions and events");
            return Err(ExprError::new(
                &atom.span,
                message,
                "join conditions in one pair of braces",
            ));
        }
        Ok(new)
    }
}

/// Works out letters. A position's is that of its state together with that of the step into it.
pub(crate) struct Labeller<'a> {
    alphabet: &'a Alphabet,
    by_action: Vec<Option<Letter>>,
}

impl<'a> Labeller<'a> {
    pub(crate) fn new(alphabet: &'a Alphabet) -> Self {
        Self { alphabet, by_action: Vec::new() }
    }

    pub(crate) fn conditions(
        &self,
        system: &mut dyn System,
        state: &[u8],
    ) -> Result<Letter, Diagnostic> {
        self.alphabet.conditions.iter().try_fold(0, |letter, &(bit, atom, _)| {
            Ok(letter | Letter::from(system.holds(atom, state)?) << bit)
        })
    }

    #[inline]
    pub(crate) fn events(&mut self, system: &dyn System, Action(number): Action) -> Letter {
        let (events, index) = (&self.alphabet.events, number as usize);
        if events.is_empty() {
            return 0;
        }
        if self.by_action.len() <= index {
            self.by_action.resize(index + 1, None);
        }
        *self.by_action[index].get_or_insert_with(|| {
            let messages = system.step(Action(number)).messages;
            let happens = |atom| messages.iter().any(|it| it.event.is_instance_of(atom));
            events.iter().map(|(bit, atom)| Letter::from(happens(atom)) << bit).sum()
        })
    }
}

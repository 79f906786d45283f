//! The atoms of a property, and which of them are true at a position of a run.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, ExprError};
use gridwitness_verifier::logic::{Formula, FormulaKind};

use crate::step::unknown_event;
use crate::{Action, Atom, System};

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

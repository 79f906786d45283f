//! Shows a run to the verifier's monitors, one step of theirs for each position.
//!
//! A position can have several events at once, and a step of a monitor only one. So every atom, event
//! or condition, becomes a flag that is sampled at each position, and position `n` is nanosecond `n`.

use std::cell::Cell;
use std::fmt::Display;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime};
use gridwitness_verifier::automaton::EventId;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};
use gridwitness_verifier::logic::{
    Formula, FormulaKind, Prefix, Property, PropertyMonitors, Window,
};
use gridwitness_verifier::monitor::{Limits, Names, Sample};
use gridwitness_verifier::{Listener, Origin, Verdict, ViolationView};

use crate::vocabulary::{Letter, Speller, Vocabulary};
use crate::{Action, Claim, Requirement, System};

/// A requirement for one value of each of its parts, ready to be monitored.
pub(super) struct Subject {
    /// Those values, as in `i = 2`.
    pub(super) instance: String,
    vocabulary: Vocabulary,
    property: Property,
    /// How often a stuck run repeats its last state before its monitor has nothing more to learn.
    echoes: usize,
    was_violated: Cell<bool>,
}

impl Subject {
    pub(super) fn all(
        requirement: &Requirement,
        system: &mut dyn System,
    ) -> Result<Vec<Self>, Diagnostic> {
        let instances = requirement.instances(system)?.into_iter();
        let subjects = instances.map(|(instance, mut formula): (_, Formula)| {
            if requirement.claim == Claim::Reachable {
                formula = formula.under(Prefix::Not).under(Prefix::Always(Window::ALL));
            }
            let mut vocabulary = Vocabulary::default();
            flag_atoms(&mut formula, &mut vocabulary, system)?;
            let echoes = 1 + shifts(&formula);
            let property = Property::from_formula(&requirement.name, formula)?;
            Ok(Self { instance, vocabulary, property, echoes, was_violated: Cell::new(false) })
        });
        subjects.collect::<Result<_, _>>().map_err(|error| requirement.locate(error))
    }

    /// A monitor for a new run.
    pub(super) fn monitor(&self) -> Monitor<'_> {
        let monitors =
            PropertyMonitors::new("", self.property.clone(), &Limits::default(), Unnamed);
        Monitor {
            subject: self,
            monitors: monitors.expect("it is sliced by nothing"),
            speller: Speller::new(&self.vocabulary),
            conditions: 0,
            now: SimTime::ZERO,
            first: FirstViolation(None),
        }
    }

    pub(super) fn was_ever_violated(&self) -> bool {
        self.was_violated.get()
    }
}

/// Turns each atom into a value that is named after its bit. Bits and values are both numbered in
/// order of first use, so they agree.
fn flag_atoms(
    formula: &mut Formula,
    vocabulary: &mut Vocabulary,
    system: &mut dyn System,
) -> Result<(), ExprError> {
    match &mut formula.kind {
        FormulaKind::Constant(_) => Ok(()),
        FormulaKind::Condition(_) | FormulaKind::Event(_) => {
            let kind = ExprKind::Name(vocabulary.bit(formula, system)?.to_string());
            formula.kind = FormulaKind::Condition(Expr { kind, span: formula.span.clone() });
            Ok(())
        }
        FormulaKind::Prefix(_, operand) => flag_atoms(operand, vocabulary, system),
        FormulaKind::Infix(_, sides) => {
            sides.iter_mut().try_for_each(|side| flag_atoms(side, vocabulary, system))
        }
    }
}

/// The deepest nesting of `next` and `pre`.
fn shifts(formula: &Formula) -> usize {
    let own = matches!(formula.kind, FormulaKind::Prefix(Prefix::Next(_) | Prefix::Pre, _));
    usize::from(own) + formula.operands().iter().map(shifts).max().unwrap_or(0)
}

pub(super) struct Monitor<'a> {
    subject: &'a Subject,
    monitors: PropertyMonitors<1, Unnamed>,
    speller: Speller<'a>,
    /// Those that are true in the latest state.
    conditions: Letter,
    now: SimTime,
    first: FirstViolation,
}

impl Monitor<'_> {
    /// Shows it the next position: a `state`, and the `action` that led there.
    pub(super) fn step(
        &mut self,
        system: &mut dyn System,
        state: &[u8],
        action: Option<Action>,
    ) -> Result<(), Diagnostic> {
        if self.first.0.is_none() {
            self.conditions = self.speller.conditions(system, state)?;
            let events = action.map_or(0, |action| self.speller.events(system, action));
            self.sample(self.conditions | events);
        }
        Ok(())
    }

    /// Its verdict, and the position of its first violation.
    pub(super) fn finish(mut self, is_stuck: bool) -> (Verdict, Option<u64>) {
        if is_stuck {
            (0..self.subject.echoes).for_each(|_| self.sample(self.conditions));
        }
        let verdict = self.monitors.finish(self.now, &mut self.first).verdict;
        self.subject.was_violated.update(|before| before || verdict == Verdict::Violated);
        (verdict, self.first.0.map(|at| (at - SimTime::ZERO).as_nanos()))
    }

    fn sample(&mut self, letter: Letter) {
        for name in 0..self.subject.vocabulary.len() {
            let value = (letter >> name & 1) as f64;
            let sample = Sample { at: self.now, name, key: [Word::ABSENT], value };
            self.monitors.sample(sample, &mut self.first);
        }
        self.now = self.now + Duration::from_nanos(1);
    }
}

struct FirstViolation(Option<SimTime>);

impl Listener for FirstViolation {
    fn violation(&mut self, violation: &ViolationView<'_>) {
        self.0.get_or_insert(violation.at);
    }
}

/// A model's run has no instances, threads or sites to name.
struct Unnamed;

impl Names for Unnamed {
    fn instance(&self, _: &[Word]) -> impl Display {
        ""
    }

    fn thread(&self, _: u32) -> impl Display {
        ""
    }

    fn origin(&self, _: u32) -> Origin {
        Origin { name: String::new(), file: String::new(), line: 0 }
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

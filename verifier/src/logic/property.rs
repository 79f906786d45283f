//! A property as its user states it: how to slice the run, and what each slice must satisfy.
//!
//! The named patterns and their scopes follow Dwyer, Avrunin and Corbett. Each expands to a
//! formula.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Duration, Source, composed};

use super::Infix::{And, Implies, Since, Until};
use super::Prefix::{Always, Eventually, Not, Once, Pre};
use super::compile::Program;
use super::parse::Parser;
use super::{Formula, FormulaKind, Window};
use crate::automaton::{Direction, Event, EventId, FieldUse};
use crate::expr::{ExprError, ValueUse};
use crate::monitor::Limits;

/// The part of a key that is known to pass, never to return.
pub(crate) const ROUND: &str = "round";

/// The text of a property, parsed. Its atoms have no meaning yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// The parts that `for each` names.
    pub parts: Vec<String>,
    /// How long a slice outlives its last step, if `idle` says.
    pub idle: Option<Duration>,
    /// The formula, with any pattern expanded.
    pub formula: Formula,
}

impl Statement {
    /// Parses the whole of `text`.
    pub fn parse(text: &str) -> Result<Self, ExprError> {
        Self::read(Parser::new(text))
    }

    fn read(mut parser: Parser<'_>) -> Result<Self, ExprError> {
        let (parts, idle) = parser.slicing()?;
        let formula = parser.statement()?;
        parser.end().map(|()| Self { parts, idle, formula })
    }
}

/// A formula or a named pattern, perhaps `for each` of some parts of the key.
#[derive(Clone, Debug)]
pub struct Property {
    source: Source,
    span: Range<usize>,
    text: String,
    parts: Vec<String>,
    idle: Option<Duration>,
    formula: Formula,
    pub(super) program: Box<Program>,
}

impl Property {
    /// Parses a source that is one property.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        Self::parse_in(source, 0..source.text().len(), source.text())
    }

    /// Parses `text`, which `source` holds at `span`, perhaps in quotes.
    pub fn parse_in(source: &Source, span: Range<usize>, text: &str) -> Result<Self, Diagnostic> {
        let text = &*composed(text);
        let read = || {
            let mut parser = Parser::new(text);
            parser.has_fields = true;
            let Statement { parts, idle, formula } = Statement::read(parser)?;
            Ok(Self {
                source: source.clone(),
                span: span.clone(),
                text: Vec::from_iter(text.split_whitespace()).join(" "),
                program: Box::new(Program::compile(&formula)?),
                parts,
                idle,
                formula,
            })
        };
        read().map_err(|error: ExprError| error.locate(source, span.clone(), text))
    }

    /// A property with no slices, of a `formula` that a program has built.
    pub fn from_formula(name: &str, formula: Formula) -> Result<Self, ExprError> {
        Ok(Self {
            source: Source::new(name, name),
            span: 0..name.len(),
            text: name.to_owned(),
            parts: Vec::new(),
            idle: None,
            program: Box::new(Program::compile(&formula)?),
            formula,
        })
    }

    /// What was written, on one line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The formula, with any pattern expanded.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// The parts of the key that `for each` names.
    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    /// The events that it names. A component that it leaves open is empty.
    pub fn events(&self) -> &[Event] {
        &self.program.events
    }

    /// The event that names this component or, failing that, leaves it open.
    pub fn find_event(
        &self,
        direction: Direction,
        component: &str,
        interaction: &str,
    ) -> Option<EventId> {
        EventId::covering(self.events(), direction, component, interaction)
    }

    /// The sampled values that it reads.
    pub fn values(&self) -> &[String] {
        &self.program.values
    }

    /// The fields of events that its `where`s read.
    pub fn fields(&self) -> &[String] {
        &self.program.filters.fields
    }

    pub(crate) fn fields_of(&self, event: EventId) -> Vec<FieldUse> {
        self.program.filters.fields_of(&self.events()[event.index()])
    }

    /// Whether it reads fields or previous values.
    pub(crate) fn has_data(&self) -> bool {
        !self.fields().is_empty() || self.program.circuit.previous != 0
    }

    /// How it reads the value at `position`, now or as it was.
    pub(crate) fn value_use(&self, position: usize) -> ValueUse {
        let [now, before] = [position, self.values().len() + position]
            .map(|position| self.program.circuit.value_use(position));
        ValueUse {
            as_number: now.as_number || before.as_number,
            as_text: now.as_text || before.as_text,
        }
    }

    /// The name of its file.
    pub(crate) fn source_name(&self) -> &str {
        self.source.name()
    }

    /// The line of that file on which it begins.
    pub fn line(&self) -> usize {
        self.source.line(self.span.start)
    }

    /// `error`, placed at its text.
    pub(crate) fn locate(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.source, self.span.clone())
    }

    /// The word of the key that each of its parts is.
    pub(super) fn words(&self, limits: &Limits) -> Result<Vec<usize>, Diagnostic> {
        limits.words(&self.parts).map_err(|error| self.locate(error))
    }

    /// If its slices end: which of its parts passes, and how long a slice outlives its last step.
    pub(super) fn expiring(&self, limits: &Limits) -> Option<(usize, Duration)> {
        let round = self.parts.iter().position(|part| part == ROUND);
        let idle = self.idle.or(round.map(|_| limits.round_lifetime()))?;
        Some((round.unwrap_or(self.parts.len() - 1), idle.max(self.program.reach)))
    }
}

impl Parser<'_> {
    /// Reads `for each home, round idle 10min:`, if it is there.
    fn slicing(&mut self) -> Result<(Vec<String>, Option<Duration>), ExprError> {
        const HELP: &str = "write it like `for each home: ...` or `for each home, round: ...`";
        let mut parts = Vec::new();
        if !self.eat("for each") {
            return Ok((parts, None));
        }
        while parts.is_empty() || self.eat(",") || self.eat("and") {
            let missing = self.expected("a part of the instance", HELP);
            parts.push(self.name()?.ok_or(missing)?.to_owned());
        }
        let idle = self.eat("idle").then(|| self.duration(&[":"])).transpose()?;
        self.expect(":", HELP).map(|()| (parts, idle))
    }

    /// Reads a formula or a pattern, and any scope.
    fn statement(&mut self) -> Result<Formula, ExprError> {
        let pattern = self.pattern()?;
        Ok(self.scope()?.expand(pattern))
    }

    fn pattern(&mut self) -> Result<Pattern, ExprError> {
        if self.eat("never") {
            return Ok(Pattern::Absence(self.formula()?));
        }
        let first = self.formula()?;
        Ok(if self.eat("leads to") {
            Pattern::Response { trigger: first, response: self.formula()?, window: self.within()? }
        } else if self.eat("precedes") {
            Pattern::Precedence { cause: first, effect: self.formula()?, window: self.within()? }
        } else if self.eat("at most") {
            Pattern::AtMost(first, self.times()?)
        } else {
            match first.kind {
                FormulaKind::Prefix(Eventually(Window::ALL), goal) => {
                    Pattern::Existence(*goal, self.within()?)
                }
                FormulaKind::Prefix(Eventually(window), goal) => Pattern::Existence(*goal, window),
                _ => Pattern::Plain(first),
            }
        })
    }

    fn within(&mut self) -> Result<Window, ExprError> {
        let to = self.eat("within").then(|| self.duration(&["after", "before", "between"]));
        Ok(Window { to: to.transpose()?, ..Window::ALL })
    }

    fn times(&mut self) -> Result<usize, ExprError> {
        if self.eat("once") {
            return Ok(1);
        }
        let help = "write it like `at most 3 times` or `at most once`";
        let refusal = self.expected(&format!("a count from 0 to {MAX_TIMES}"), help);
        let count = self.name()?.and_then(|count| count.parse().ok());
        let count = count.filter(|&count| count <= MAX_TIMES).ok_or(refusal)?;
        if !self.eat("time") {
            self.expect("times", help)?;
        }
        Ok(count)
    }

    fn scope(&mut self) -> Result<Scope, ExprError> {
        let mut scope = Scope::default();
        if self.eat("after") {
            scope.opens = Some(self.formula()?);
        } else if self.eat("before") {
            scope.closes = Some(self.formula()?);
        } else if self.eat("between") {
            scope.opens = Some(self.single()?);
            self.expect("and", "write `between A and B`, with brackets round a compound A")?;
            scope.closes = Some(self.formula()?);
        }
        Ok(scope)
    }
}

/// The highest count of `at most`. Each occurrence adds a layer to the formula.
const MAX_TIMES: usize = 30;

enum Pattern {
    /// A formula, which with a scope is universality.
    Plain(Formula),
    Absence(Formula),
    Existence(Formula, Window),
    Response {
        trigger: Formula,
        response: Formula,
        window: Window,
    },
    Precedence {
        cause: Formula,
        effect: Formula,
        window: Window,
    },
    AtMost(Formula, usize),
}

/// The stretches of a run in which a pattern applies: from a step that opens one, up to but not
/// including a step that closes it.
#[derive(Default)]
struct Scope {
    opens: Option<Formula>,
    closes: Option<Formula>,
}

impl Scope {
    fn expand(&self, pattern: Pattern) -> Formula {
        let body = match pattern {
            Pattern::Plain(formula) if self.inside().is_none() => return formula,
            Pattern::Plain(Formula { kind: FormulaKind::Prefix(Always(window), body), .. }) => {
                return self.throughout(*body).under(Always(window));
            }
            Pattern::Plain(formula) if !formula.looks_ahead() => self.throughout(formula),
            Pattern::Plain(formula) => return self.at_each_start(formula),
            Pattern::Absence(formula) => self.throughout(formula.under(Not)),
            Pattern::Existence(goal, window) => {
                return self.at_each_start(self.reach(goal, window));
            }
            Pattern::Response { trigger, response, window } => {
                self.restrict(trigger).join(Implies, self.reach(response, window))
            }
            Pattern::Precedence { cause, effect, window } => {
                self.restrict(effect).join(Implies, self.seen(cause, window))
            }
            Pattern::AtMost(formula, times) => {
                let occurs = match formula.kind {
                    FormulaKind::Event(_) | FormulaKind::EventWhere(..) => self.restrict(formula),
                    _ => rise(self.restrict(formula)),
                };
                let one_too_many = (0..times).fold(occurs.clone(), |earlier, _| {
                    occurs.clone().join(And, self.seen(earlier, Window::ALL).under(Pre))
                });
                self.throughout(one_too_many.under(Not))
            }
        };
        body.under(Always(Window::ALL))
    }

    /// What holds at just the steps in scope, unless that is all of them.
    fn inside(&self) -> Option<Formula> {
        Some(match (self.opens.clone(), self.closes.clone()) {
            (None, None) => return None,
            (Some(opens), None) => opens.under(Once(Window::ALL)),
            (None, Some(closes)) => closes.under(Once(Window::ALL)).under(Not),
            (Some(opens), Some(closes)) => {
                let stays = closes.under(Not);
                stays.clone().join(Since(Window::ALL), opens.join(And, stays))
            }
        })
    }

    fn restrict(&self, formula: Formula) -> Formula {
        self.inside().into_iter().fold(formula, |formula, inside| formula.join(And, inside))
    }

    fn throughout(&self, formula: Formula) -> Formula {
        self.inside().into_iter().fold(formula, |formula, inside| inside.join(Implies, formula))
    }

    fn at_each_start(&self, formula: Formula) -> Formula {
        match self.inside().filter(|_| self.opens.is_some()) {
            Some(inside) => rise(inside).join(Implies, formula).under(Always(Window::ALL)),
            None => formula,
        }
    }

    /// `goal` comes in the window, and no later than the step that closes this stretch.
    fn reach(&self, goal: Formula, window: Window) -> Formula {
        match self.closes.clone() {
            Some(closes) => closes.under(Not).join(Until(window), goal),
            None => goal.under(Eventually(window)),
        }
    }

    /// `formula` held in the window, and in this stretch.
    fn seen(&self, formula: Formula, window: Window) -> Formula {
        match self.inside() {
            Some(inside) => inside.join(Since(window), self.restrict(formula)),
            None => formula.under(Once(window)),
        }
    }
}

/// `formula` holds, and did not at the step before.
fn rise(formula: Formula) -> Formula {
    formula.clone().join(And, formula.under(Pre).under(Not))
}

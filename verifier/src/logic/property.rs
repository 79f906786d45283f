//! A property as its user states it: how to slice the run, and what each slice must satisfy.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Duration, Source, composed};

use super::Formula;
use super::compile::Program;
use super::parse::Parser;
use crate::automaton::{Direction, Event, EventId};
use crate::expr::ExprError;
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
        let mut parser = Parser::new(text);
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
            let Statement { parts, idle, formula } = Statement::parse(text)?;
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

    /// The name of its file.
    pub(crate) fn source_name(&self) -> &str {
        self.source.name()
    }

    /// The line of that file on which it begins.
    pub fn line(&self) -> usize {
        self.source.line(self.span.start)
    }

    /// The word of the key that each of its parts is.
    pub(super) fn words(&self, limits: &Limits) -> Result<Vec<usize>, Diagnostic> {
        limits.words(&self.parts).map_err(|error| error.at(&self.source, self.span.clone()))
    }

    /// If its slices end: which of its parts passes, and how long a slice outlives its last step.
    pub(super) fn expiring(&self, limits: &Limits) -> Option<(usize, Duration)> {
        let round = self.parts.iter().position(|part| part == ROUND);
        let idle = self.idle.or(round.map(|_| limits.within))?;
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
}

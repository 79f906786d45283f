//! What is asked of a model, and the `[properties]` table that asks it in any model file.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::{ExprError, ExprKind};
use gridwitness_verifier::logic::{Formula, FormulaKind, Statement, Window};
use gridwitness_verifier::mapping::table::{Table, Text, Value};
use serde::Serialize;

use crate::System;
use crate::search::is_too_wide;

/// The most instances of one `for each`.
const MAX_INSTANCES: usize = 10_000;

/// A named claim about a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Requirement {
    /// Its name, or its id in a formula file.
    pub name: String,
    /// What is claimed of the formula.
    pub claim: Claim,
    /// The parts that `for each` names. The claim is made for each value in their domains.
    pub(crate) parts: Vec<String>,
    /// The formula. As in a run, one with no future operator is claimed of every position.
    pub(crate) formula: Formula,
    /// Whether other verdicts rest on it, so that it stays when other properties replace the file's.
    pub is_standing: bool,
    /// The file that holds its text, where, and that text.
    written: Option<(Source, Range<usize>, String)>,
}

/// What a [`Requirement`] says of its formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Claim {
    /// Every run satisfies it.
    EveryRun,
    /// Every weakly fair run satisfies it.
    EveryFairRun,
    /// It is true at some position of some run.
    Reachable,
}

impl Requirement {
    /// A requirement of a `formula` that a program has built.
    pub fn new(name: impl Into<String>, claim: Claim, formula: Formula) -> Self {
        Self {
            name: name.into(),
            claim,
            parts: Vec::new(),
            formula,
            is_standing: false,
            written: None,
        }
    }

    /// Parses a formula or a pattern. `source` holds its `text` at `span`, perhaps in quotes.
    pub fn parse(
        name: impl Into<String>,
        claim: Claim,
        source: &Source,
        span: Range<usize>,
        text: &str,
    ) -> Result<Self, Diagnostic> {
        let statement = Statement::parse(text).and_then(timeless);
        let Statement { parts, formula, .. } =
            statement.map_err(|error| error.locate(source, span.clone(), text))?;
        let written = Some((source.clone(), span, text.to_owned()));
        Ok(Self { parts, written, ..Self::new(name, claim, formula) })
    }

    /// Places a fault in its formula.
    pub(crate) fn locate(&self, error: ExprError) -> Diagnostic {
        match &self.written {
            Some((source, span, text)) => error.locate(source, span.clone(), text),
            None => Diagnostic::new(format!("in `{}`: {error}", self.name)).help(error.help),
        }
    }

    /// Places a fault that one of its conditions shows in some state.
    #[cold]
    pub(crate) fn blame(&self, fault: Diagnostic) -> Diagnostic {
        if fault.place().is_some() || is_too_wide(&fault) {
            return fault;
        }
        let help = fault.remedy().unwrap_or_default();
        self.locate(ExprError::new(&self.formula.span, fault.message(), help))
    }

    /// The formula for each value of its parts, with those values in words, as in `i = 2`.
    pub(crate) fn instances(
        &self,
        system: &dyn System,
    ) -> Result<Vec<(String, Formula)>, Diagnostic> {
        let refuse = |message, help| {
            self.locate(ExprError::new(&(0..self.formula.span.start), message, help))
        };
        let mut instances = vec![(Vec::new(), self.formula.clone())];
        for part in &self.parts {
            let domain = system.domain(part).ok_or_else(|| {
                let message = format!("the model has no `{part}` to range over");
                refuse(message, "name a type with finitely many values")
            })?;
            if instances.len() * domain.len() > MAX_INSTANCES {
                let message = format!("this property has over {MAX_INSTANCES} instances");
                return Err(refuse(message, "state it for a few values instead"));
            }
            let earlier = std::mem::take(&mut instances);
            for ((words, formula), value) in
                earlier.iter().flat_map(|it| domain.iter().map(move |v| (it, v)))
            {
                let (mut words, mut formula) = (words.clone(), formula.clone());
                words.push(format!("{part} = {}", literal(value)));
                substitute(&mut formula, part, value);
                instances.push((words, formula));
            }
        }
        Ok(instances.into_iter().map(|(words, formula)| (words.join(", "), formula)).collect())
    }
}

/// The `[properties]` of a TOML file, whose other keys are left alone.
#[doc(hidden)]
pub fn read_properties(source: &Source) -> Result<Vec<Requirement>, Diagnostic> {
    let properties = Table::parse(source)?.entries().find(|(key, _)| key.text == "properties");
    properties.map_or(Ok(Vec::new()), |(_, table)| read_table(&table.table()?))
}

/// Reads a table of properties, and reports all of its faults together.
pub(crate) fn read_table(table: &Table<'_>) -> Result<Vec<Requirement>, Diagnostic> {
    let (mut requirements, mut faults) = (Vec::new(), Vec::new());
    for (name, value) in table.entries() {
        let read = read_entry(value).and_then(|(claim, Text { text, span })| {
            Requirement::parse(name.text, claim, table.source, span, &text)
        });
        match read {
            Ok(requirement) => requirements.push(requirement),
            Err(fault) => faults.push(fault),
        }
    }
    Diagnostic::gather(faults).map(|()| requirements)
}

fn read_entry(value: Value<'_>) -> Result<(Claim, Text), Diagnostic> {
    if value.is_text() {
        return Ok((Claim::EveryRun, value.text()?));
    }
    let (span, table) = (value.span(), value.table()?);
    match table.take(["property", "fair", "reachable"])? {
        [Some(property), fair, None] => {
            let is_fair = fair.map_or(Ok(false), Value::flag)?;
            Ok((if is_fair { Claim::EveryFairRun } else { Claim::EveryRun }, property.text()?))
        }
        [None, None, Some(reachable)] => Ok((Claim::Reachable, reachable.text()?)),
        _ => Err(table
            .source
            .error(span, "a property has `property`, perhaps with `fair`, or `reachable` alone")
            .help("write `{ property = \"...\", fair = true }` or `{ reachable = \"...\" }`")),
    }
}

/// Refuses whatever speaks of time.
fn timeless(statement: Statement) -> Result<Statement, ExprError> {
    fn timed(formula: &Formula) -> Option<Range<usize>> {
        let has_window = formula.window().is_some_and(|window| window != Window::ALL);
        let inner = formula.operands().iter().find_map(timed);
        inner.or_else(|| has_window.then(|| formula.span.clone()))
    }
    let idle = statement.idle.map(|_| 0..statement.formula.span.start);
    match idle.or_else(|| timed(&statement.formula)) {
        None => Ok(statement),
        Some(span) => {
            let help =
                "leave out the window, `within` or `idle`, or count time in the model's state";
            Err(ExprError::new(&span, "a model has no clock to time this by", help))
        }
    }
}

fn substitute(formula: &mut Formula, part: &str, value: &ExprKind) {
    match &mut formula.kind {
        FormulaKind::Constant(_) | FormulaKind::Event(_) => {}
        FormulaKind::Condition(expr) => expr.rewrite(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Name(name) if name == part) {
                expr.kind = value.clone();
            }
        }),
        FormulaKind::Prefix(_, operand) => substitute(operand, part, value),
        FormulaKind::Infix(_, sides) => {
            sides.iter_mut().for_each(|side| substitute(side, part, value))
        }
    }
}

fn literal(value: &ExprKind) -> String {
    match value {
        ExprKind::Bool(truth) => truth.to_string(),
        ExprKind::Integer(number) => number.to_string(),
        ExprKind::Text(text) | ExprKind::Name(text) => text.clone(),
        other => format!("{other:?}"),
    }
}

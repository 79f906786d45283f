//! Conditions on markings: `money`, `request(_, 2)`, `count(think, eat) <= 3`, `enabled(pay)`.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Names, Term};

use super::Type;
use super::marking::{Marking, Pattern, Slots};
use super::signature::{Signature, closed};

/// A term whose variables are questions about a marking.
#[derive(Clone, Debug)]
pub(super) struct Condition {
    term: Term,
    questions: Vec<Question>,
}

#[derive(Clone, Debug)]
enum Question {
    Marked(Pattern),
    Count(Vec<Pattern>),
    Enabled(Vec<usize>),
}

impl Condition {
    pub(super) fn new(
        expr: &Expr,
        signature: &mut Signature,
        transitions: &[String],
    ) -> Result<Self, ExprError> {
        let mut scope = Scope { signature, transitions, questions: Vec::new() };
        let term = Term::compile_as(expr, Kind::Bool, &mut scope)?;
        Ok(Self { term, questions: scope.questions })
    }

    pub(super) fn asks_what_is_enabled(&self) -> bool {
        self.questions.iter().any(|question| matches!(question, Question::Enabled(_)))
    }

    /// `enabled` tells of each transition, if the condition asks.
    pub(super) fn holds(
        &self,
        marking: &Marking,
        slots: &Slots,
        enabled: &[bool],
    ) -> Result<bool, ExprError> {
        let count = |pattern| marking.matching(pattern, slots) as i64;
        let answer = |question: usize| match &self.questions[question] {
            Question::Marked(pattern) => (count(pattern) > 0).into(),
            Question::Count(patterns) => patterns.iter().map(count).sum(),
            Question::Enabled(transitions) => transitions.iter().any(|&t| enabled[t]).into(),
        };
        Ok(self.term.evaluate(&answer)? != 0)
    }
}

struct Scope<'a> {
    signature: &'a mut Signature,
    transitions: &'a [String],
    questions: Vec<Question>,
}

impl Scope<'_> {
    fn ask(&mut self, question: Question) -> Term {
        let kind = if let Question::Count(_) = question { Kind::Integer } else { Kind::Bool };
        self.questions.push(question);
        Term::variable(self.questions.len() - 1, kind)
    }

    fn pattern(
        &mut self,
        place: usize,
        arguments: &[Expr],
        span: &Range<usize>,
    ) -> Result<Pattern, ExprError> {
        if !arguments.is_empty() {
            self.signature.places[place].check_length(arguments.len(), span)?;
        }
        for (sort, argument) in self.signature.places[place].fields.iter().zip(arguments) {
            if let (Type::Text, ExprKind::Text(text)) = (&sort.declared, &argument.kind) {
                self.signature.strings.check_spelling(text).map_err(|help| {
                    ExprError::new(&argument.span, format!("unknown string `{text}`"), help)
                })?;
            }
        }
        let scope = &mut self.signature.scope(&[]);
        let field =
            |(field, expr)| scope.field(place, field, expr)?.as_ref().map(closed).transpose();
        let fields = arguments.iter().enumerate().map(field).collect::<Result<_, _>>()?;
        Ok(Pattern { place, fields })
    }

    /// An argument of `count`.
    fn counted(&mut self, expr: &Expr) -> Result<Pattern, ExprError> {
        let name = node_name(expr).ok_or_else(|| {
            ExprError::new(&expr.span, "expected a place", "write `count(p)` or `count(p(_, 1))`")
        })?;
        let names = &self.signature.names;
        let place = *names.get(name).ok_or_else(|| {
            let message = format!("unknown place `{name}`");
            ExprError::new(&expr.span, message, suggest(name, names.keys()))
        })?;
        self.pattern(place, expr.operands(), &expr.span)
    }

    /// An argument of `enabled`.
    fn transition(&self, expr: &Expr) -> Result<usize, ExprError> {
        let (ExprKind::Name(name) | ExprKind::Text(name)) = &expr.kind else {
            return Err(ExprError::new(
                &expr.span,
                "expected a transition",
                "write its name alone",
            ));
        };
        self.transitions.iter().position(|known| known == name).ok_or_else(|| {
            let message = format!("unknown transition `{name}`");
            ExprError::new(&expr.span, message, suggest(name, self.transitions))
        })
    }
}

/// Quotes allow a name that is not a word, such as `'P-1'`.
pub(crate) fn node_name(expr: &Expr) -> Option<&String> {
    match &expr.kind {
        ExprKind::Name(name) | ExprKind::Text(name) | ExprKind::Call(name, _) => Some(name),
        _ => None,
    }
}

impl Names for Scope<'_> {
    fn name(&mut self, name: &str) -> Result<Term, String> {
        let Signature { names, constants, .. } = &*self.signature;
        if let Some(&place) = names.get(name) {
            return Ok(self.ask(Question::Marked(Pattern { place, fields: Vec::new() })));
        }
        constants.get(name).cloned().ok_or_else(|| {
            match self.transitions.iter().any(|known| known == name) {
                true => format!("that is a transition: write `enabled({name})`"),
                false => suggest(name, names.keys().chain(constants.keys())),
            }
        })
    }

    fn text(&mut self, text: &str) -> Result<i64, String> {
        self.signature.strings.check_spelling(text)?;
        Ok(self.signature.strings.number(text))
    }

    fn call(
        &mut self,
        function: &str,
        arguments: &[Expr],
        span: &Range<usize>,
    ) -> Result<Option<Term>, ExprError> {
        let names = &self.signature.names;
        // A place may be called `count` too. Its arguments are values, never places or transitions.
        let is_node = |name| names.contains_key(name) || self.transitions.contains(name);
        let is_function = matches!(function, "count" | "enabled")
            && arguments.first().and_then(node_name).is_some_and(is_node);
        let question = match (function, names.get(function).filter(|_| !is_function)) {
            (_, Some(&place)) => Question::Marked(self.pattern(place, arguments, span)?),
            ("count" | "enabled", _) if arguments.is_empty() => {
                let help = "write `count(place)` or `enabled(transition)`";
                return Err(ExprError::new(span, format!("`{function}` needs an argument"), help));
            }
            ("count", _) => Question::Count(
                arguments.iter().map(|expr| self.counted(expr)).collect::<Result<_, _>>()?,
            ),
            ("enabled", _) => Question::Enabled(
                arguments.iter().map(|expr| self.transition(expr)).collect::<Result<_, _>>()?,
            ),
            _ => return Ok(None),
        };
        Ok(Some(self.ask(question)))
    }

    fn functions(&self) -> Vec<String> {
        self.signature.names.keys().cloned().chain(["count", "enabled"].map(String::from)).collect()
    }
}

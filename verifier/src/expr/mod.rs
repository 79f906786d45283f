//! The expression language: booleans, integers, numbers and strings, with comparison, arithmetic
//! and logic.
//!
//! Text is parsed to an [`Expr`], which gives names no meaning. [`Condition::compile`] then binds
//! the names through the caller's [`Scope`] and checks the types, so evaluation cannot fail.
//!
//! ```
//! use gridwitness_sim_core::Hosts;
//! use gridwitness_sim_core::observe::{Field, FieldValue};
//! use gridwitness_verifier::expr::{Condition, Expr, FieldScope};
//!
//! let fields = [Field::of::<u32>("outbox"), Field::of::<f64>("price")];
//! let scope = FieldScope { fields: &fields, hosts: &Hosts::default() };
//! let condition = Condition::compile(&Expr::parse("outbox > 0 and price < 0.1")?, &scope)?;
//! assert!(condition.holds(&[1.word(), 0.07.word()]));
//! # Ok::<(), gridwitness_verifier::expr::ExprError>(())
//! ```

mod bind;
mod condition;
mod lex;
mod parse;
mod reading;

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};

pub(crate) use bind::describe;
pub use bind::{FieldScope, Scope};
pub use condition::Condition;
pub(crate) use condition::Intervals;
pub(crate) use reading::Reading;

/// A parsed expression, at most [`Expr::MAX_DEPTH`] operators deep.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Its bytes in the text that was parsed.
    pub span: Range<usize>,
}

impl Expr {
    /// Visits each use of a name, left to right.
    pub(crate) fn each_name(&self, visit: &mut impl FnMut(&str)) {
        match &self.kind {
            ExprKind::Name(name) => visit(name),
            ExprKind::Not(inner) | ExprKind::Negate(inner) => inner.each_name(visit),
            ExprKind::Binary(_, sides) => sides.iter().for_each(|side| side.each_name(visit)),
            _ => {}
        }
    }
}

/// The forms of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A number with a point or an exponent.
    Number(f64),
    /// A string, without its quotes.
    Text(String),
    /// A name, for a [`Scope`] to bind.
    Name(String),
    /// `not a` or `!a`.
    Not(Box<Expr>),
    /// `-a`.
    Negate(Box<Expr>),
    /// `a op b`.
    Binary(Operator, Box<[Expr; 2]>),
}

/// What joins two expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `or` or `||`.
    Or,
    /// `and` or `&&`.
    And,
    /// Two values to a boolean.
    Compare(Comparison),
    /// Two numbers to a third.
    Calculate(Arithmetic),
}

/// A comparison. All are false if a side is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

/// An arithmetic operation. Its result is absent if a side is, or if there is no such number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, which never rounds to an integer.
    Divide,
    /// `%`, which is never negative.
    Remainder,
}

/// A fault in an expression, placed in the expression's own text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ExprError {
    /// The bytes at fault.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
}

impl ExprError {
    pub(crate) fn new(
        span: &Range<usize>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self { span: span.clone(), message: message.into(), help: help.into() }
    }

    /// Places the fault in the file that holds the expression `text`, perhaps quoted, at `span`.
    pub fn locate(self, source: &Source, span: Range<usize>, text: &str) -> Diagnostic {
        // Escapes shift the offsets, so a text that has any is marked whole.
        let start = source.text()[span.clone()].find(text).map(|offset| span.start + offset);
        let span = start.map_or(span, |start| start + self.span.start..start + self.span.end);
        source.error(span, self.message).help(self.help)
    }
}

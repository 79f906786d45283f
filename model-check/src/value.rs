//! The values of constants, variables and the fields of tokens, in every kind of model.

use std::fmt;

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_verifier::expr::{ExprKind, Kind, Term};
use indexmap::{IndexMap, IndexSet};

use crate::form::Constants;

/// What a constant, a variable or one field of a token holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A string.
    Text(String),
}

impl Value {
    /// Its type in an expression.
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Integer(_) => Kind::Integer,
            Self::Text(_) => Kind::Text,
        }
    }
}

impl From<Value> for ExprKind {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(flag) => Self::Bool(flag),
            Value::Integer(integer) => Self::Integer(integer),
            Value::Text(text) => Self::Text(text),
        }
    }
}

/// A string is shown without quotes.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Turns values into the words that terms compute with, and back. A string is its position here.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings(pub(crate) IndexSet<String>);

impl Strings {
    pub(crate) fn number(&mut self, text: &str) -> i64 {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.to_owned()).0) as i64
    }

    /// Refuses a string of a condition that nearly matches one of the model's, with the remedy. One
    /// that is like none may be a value that only other constants bring about.
    pub(crate) fn check_spelling(&self, text: &str) -> Result<(), String> {
        let meant = if self.0.contains(text) { None } else { nearest(text, &self.0) };
        meant.map_or(Ok(()), |meant| Err(format!("did you mean `{meant}`?")))
    }

    pub(crate) fn word(&mut self, value: &Value) -> i64 {
        match value {
            &Value::Bool(flag) => flag.into(),
            &Value::Integer(integer) => integer,
            Value::Text(text) => self.number(text),
        }
    }

    pub(crate) fn constant(&mut self, value: &Value) -> Term {
        Term::constant(self.word(value), value.kind())
    }

    /// Each of `constants` as a term.
    pub(crate) fn constants(&mut self, constants: &Constants) -> IndexMap<String, Term> {
        constants.iter().map(|(name, value)| (name.clone(), self.constant(value))).collect()
    }

    pub(crate) fn value(&self, word: i64, kind: Kind) -> Value {
        match kind {
            Kind::Bool => Value::Bool(word != 0),
            Kind::Integer => Value::Integer(word),
            Kind::Text => Value::Text(self.0[word as usize].clone()),
            Kind::Number => unreachable!("only a statechart has doubles"),
        }
    }
}

//! The values of constants, variables and the fields of tokens, in every kind of model.

use std::fmt;

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_verifier::expr::{ExprKind, Kind};
use indexmap::IndexSet;

/// What a constant, a variable or one field of a token holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(hidden)]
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

/// Refuses a string of a condition that nearly matches one of the model's, with the remedy. One
/// that is like none may be a value that only other constants bring about.
pub(crate) fn check_spelling(text: &str, known: &IndexSet<String>) -> Result<(), String> {
    let meant = if known.contains(text) { None } else { nearest(text, known) };
    meant.map_or(Ok(()), |meant| Err(format!("did you mean `{meant}`?")))
}

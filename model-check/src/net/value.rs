//! The values in a token's fields, and their types.

use std::fmt;
use std::ops::RangeInclusive;

use gridwitness_verifier::expr::{ExprKind, Kind};

/// What one field of a token holds.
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

/// The values that a field or a variable can take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// `false` and `true`.
    Bool,
    /// Any integer.
    Integer,
    /// These integers.
    Range(RangeInclusive<i64>),
    /// Any string.
    Text,
    /// These strings.
    Enumeration(Vec<String>),
    /// The integers from zero, each shown by its name, as in PNML's ordered enumerations.
    Ordinal(Vec<String>),
}

impl Type {
    /// The type of its values in an expression.
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::Integer | Self::Range(_) | Self::Ordinal(_) => Kind::Integer,
            Self::Text | Self::Enumeration(_) => Kind::Text,
        }
    }

    /// How many values it has, if it is finite.
    pub(crate) fn size(&self) -> Option<u64> {
        match self {
            Self::Bool => Some(2),
            Self::Integer | Self::Text => None,
            Self::Range(range) if range.is_empty() => Some(0),
            Self::Range(range) => range.end().abs_diff(*range.start()).checked_add(1),
            Self::Enumeration(names) | Self::Ordinal(names) => Some(names.len() as u64),
        }
    }

    /// Its values in order, if it is finite.
    pub(crate) fn values(&self) -> Option<impl Iterator<Item = Value>> {
        Some((0..self.size()?).map(move |index| match self {
            Self::Bool => Value::Bool(index == 1),
            Self::Range(range) => Value::Integer(range.start().wrapping_add_unsigned(index)),
            Self::Enumeration(names) => Value::Text(names[index as usize].clone()),
            _ => Value::Integer(index as i64),
        }))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer => f.write_str("int"),
            Self::Range(range) => write!(f, "{}..{}", range.start(), range.end()),
            Self::Text => f.write_str("string"),
            Self::Enumeration(names) | Self::Ordinal(names) => {
                write!(f, "{{{}}}", names.join(", "))
            }
        }
    }
}

//! The types of a token's fields.

use std::fmt;
use std::ops::RangeInclusive;

use gridwitness_verifier::expr::Kind;

use crate::Value;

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

//! One line of a log, or one event of a program, as fields with names.

use std::borrow::Cow;
use std::fmt;

use crate::Number;

/// Something that a [`LogMapping`](super::LogMapping) can query.
pub trait Record {
    /// The value of the field `name`, if there is one.
    fn field(&self, name: &str) -> Option<Value<'_>>;

    /// Why it has no field `name`, if no record of its source can have one.
    fn why_absent(&self, _name: &str) -> Option<String> {
        None
    }
}

impl<const N: usize> Record for [(&str, Value<'_>); N] {
    fn field(&self, name: &str) -> Option<Value<'_>> {
        self.iter().find(|(own, _)| *own == name).map(|&(_, value)| value)
    }
}

/// A field's value. Logs are loose about types, so the text `7` and the integer 7 are the same.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// Text, which may spell any of the others.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// True or false.
    Bool(bool),
}

impl<'a> Value<'a> {
    pub(super) fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            other => other.to_string().into(),
        }
    }

    pub(super) fn number(self) -> Option<Number> {
        match self {
            Self::Text(text) => text.trim().parse().ok(),
            Self::Integer(integer) => Some(Number::Integer(integer)),
            Self::Number(real) => real.is_finite().then_some(real.into()),
            Self::Bool(_) => None,
        }
    }

    pub(super) fn flag(self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(flag),
            Self::Text(text) if text.eq_ignore_ascii_case("true") => Some(true),
            Self::Text(text) if text.eq_ignore_ascii_case("false") => Some(false),
            _ => [false, true].into_iter().find(|&flag| self.number() == Some(flag.into())),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
        }
    }
}

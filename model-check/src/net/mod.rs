//! Predicate/transition nets.
//!
//! Every reader makes a [`Net`], which is plain data, and `NetSystem` checks and fires it. It
//! numbers each pair of a place and a token as a *slot*, so a marking is a count for each slot, and
//! a transition under a binding is a short list of changes to them. A coloured net therefore fires
//! as fast as its unfolding, even where that would be infinite.
//!
//! Nothing in a [`Net`] is checked yet, and every span counts from the start of its file.

mod actions;
mod condition;
mod marking;
mod rule;
mod signature;
mod system;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::{Range, RangeInclusive};

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, Kind};
use indexmap::IndexMap;

use crate::Value;
pub(crate) use condition::node_name;
pub(crate) use system::NetSystem;

/// A predicate/transition net. A place/transition net is one whose tokens have no fields.
#[derive(Clone, Debug)]
pub struct Net {
    pub(crate) source: Source,
    /// Values that any expression can name.
    pub constants: IndexMap<String, Value>,
    /// Named types, which `for each` can range over if they are finite.
    pub(crate) types: IndexMap<String, Type>,
    /// Where tokens lie.
    pub places: Vec<Place>,
    pub(crate) transitions: Vec<Transition>,
    /// A condition on markings in which the net is meant to stop, so that it is not deadlocked.
    pub(crate) end: Option<Expr>,
}

impl Net {
    /// The error for what its file has at `span`.
    pub(crate) fn fault(
        &self,
        span: &Range<usize>,
        problem: impl Into<String>,
        help: impl Into<String>,
    ) -> Diagnostic {
        self.source.error(span.clone(), problem).help(help)
    }

    /// A net with nothing in it yet.
    pub(crate) fn new(source: Source) -> Self {
        Self {
            source,
            constants: IndexMap::new(),
            types: IndexMap::new(),
            places: Vec::new(),
            transitions: Vec::new(),
            end: None,
        }
    }
}

/// A multiset of tokens, which are tuples of one shape.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub(crate) name: String,
    /// Other names that conditions may use, such as those of the ports that it joins.
    pub(crate) aliases: Vec<String>,
    /// The type of each field of a token.
    pub(crate) fields: Vec<Type>,
    /// What it holds at first. `_` stands for every value of a finite field.
    pub(crate) initial: Vec<Tokens>,
    pub(crate) span: Range<usize>,
}

/// Some copies of one token.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tokens {
    /// How many. A negative weight subtracts from the other tokens of the same place and role.
    pub(crate) weight: i64,
    /// An expression for each field.
    pub(crate) tuple: Vec<Expr>,
    pub(crate) span: Range<usize>,
}

/// Tokens that pass between a place and a transition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Arc {
    /// Its position among [`Net::places`].
    pub(crate) place: usize,
    pub(crate) tokens: Tokens,
}

/// A rule that takes and puts tokens. It fires under a binding: a value for each of its variables.
///
/// A name that is no constant and stands alone in a field of an input or output is a variable of
/// that field's type. Inputs bind variables to the tokens at hand, and any other variable takes
/// each value of its type, which must be finite.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transition {
    pub(crate) name: String,
    /// Who fires it. Empty if the net has no parts.
    pub(crate) component: String,
    /// Variables whose type is declared.
    pub(crate) variables: Vec<Variable>,
    /// What must be true of the binding.
    pub(crate) guard: Option<Expr>,
    /// What it takes. Each `_` is a variable of its own.
    pub(crate) inputs: Vec<Arc>,
    /// What it puts. `_` puts a token for every value of a finite field.
    pub(crate) outputs: Vec<Arc>,
    /// It cannot fire while `weight` or more tokens match one of these. `_` matches any value, and
    /// an empty tuple any token.
    pub(crate) inhibitors: Vec<Arc>,
    /// The places that it empties, after it takes and before it puts.
    pub(crate) resets: Vec<usize>,
    /// What it receives and sends, in order.
    pub(crate) messages: Vec<Message>,
    pub(crate) span: Range<usize>,
}

/// A declared variable of a transition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    pub(crate) name: String,
    /// The values that it can take.
    pub(crate) values: Type,
    pub(crate) span: Range<usize>,
}

/// A label that makes a firing an event, for properties and sequence diagrams.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Message {
    /// Who sends or receives what.
    pub(crate) event: Event,
    /// What it carries.
    pub(crate) content: Vec<Expr>,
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

//! A net as it was written. Nothing here is checked yet, and every span counts from the start of
//! the net's file.

use std::ops::Range;

use gridwitness_sim_core::Source;
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::Expr;
use indexmap::IndexMap;

use super::Type;
use crate::Value;

/// A predicate/transition net. A place/transition net is one whose tokens have no fields.
#[derive(Clone, Debug)]
pub struct Net {
    /// The file that it was read from.
    pub(crate) source: Source,
    /// Values that any expression can name.
    pub constants: IndexMap<String, Value>,
    /// Named types, which `for each` can range over if they are finite.
    pub(crate) types: IndexMap<String, Type>,
    /// Where tokens lie.
    pub places: Vec<Place>,
    /// What moves them.
    pub(crate) transitions: Vec<Transition>,
    /// A condition on markings in which the net is meant to stop, so that it is not deadlocked.
    pub(crate) end: Option<Expr>,
}

impl Net {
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
    /// What it is called.
    pub(crate) name: String,
    /// Other names that conditions may use, such as those of the ports that it joins.
    pub(crate) aliases: Vec<String>,
    /// The type of each field of a token.
    pub(crate) fields: Vec<Type>,
    /// What it holds at first. `_` stands for every value of a finite field.
    pub(crate) initial: Vec<Tokens>,
    /// Where it is declared.
    pub(crate) span: Range<usize>,
}

/// Some copies of one token.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tokens {
    /// How many. A negative weight subtracts from the other tokens of the same place and role.
    pub(crate) weight: i64,
    /// An expression for each field.
    pub(crate) tuple: Vec<Expr>,
    /// Where they are written.
    pub(crate) span: Range<usize>,
}

/// Tokens that pass between a place and a transition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Arc {
    /// Its position among [`Net::places`].
    pub(crate) place: usize,
    /// What passes.
    pub(crate) tokens: Tokens,
}

/// A rule that takes and puts tokens. It fires under a binding: a value for each of its variables.
///
/// A name that is no constant and stands alone in a field of an input or output is a variable of
/// that field's type. Inputs bind variables to the tokens at hand, and any other variable takes
/// each value of its type, which must be finite.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transition {
    /// What it is called.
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
    /// Where it is declared.
    pub(crate) span: Range<usize>,
}

/// A declared variable of a transition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    /// What expressions call it.
    pub(crate) name: String,
    /// The values that it can take.
    pub(crate) values: Type,
    /// Where it is declared.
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

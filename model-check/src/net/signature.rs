//! The names and types that all of a net's expressions share. A type is a set of words.

use std::ops::{Range, RangeInclusive};

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::{counted, suggest};
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Names, Operator, Term};
use indexmap::{IndexMap, IndexSet};

use super::{Net, Type};
use crate::value::{Strings, Value};

/// The places and constants of a net.
#[derive(Clone, Debug, Default)]
pub(super) struct Signature {
    pub(super) strings: Strings,
    pub(super) constants: IndexMap<String, Term>,
    pub(super) places: Vec<Shape>,
    /// The place that each name or alias stands for.
    pub(super) names: IndexMap<String, usize>,
}

/// What a place can hold.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub(super) name: String,
    pub(super) fields: Vec<Sort>,
}

/// The variables of a transition, in the order of a binding. Those that were `_` have no name.
pub(super) type Variables = Vec<(String, Sort)>;

impl Signature {
    pub(super) fn new(net: &Net) -> Result<Self, ExprError> {
        let mut signature = Self::of_constants(net);
        for (position, place) in net.places.iter().enumerate() {
            for name in [&place.name].into_iter().chain(&place.aliases) {
                if *signature.names.entry(name.clone()).or_insert(position) != position {
                    let message = format!("two places are called `{name}`");
                    return Err(ExprError::new(&place.span, message, "rename one of them"));
                }
            }
            let fields = place.fields.iter().map(|field| Sort::new(field, &mut signature.strings));
            signature.places.push(Shape { name: place.name.clone(), fields: fields.collect() });
        }
        Ok(signature)
    }

    fn of_constants(net: &Net) -> Self {
        let mut strings = Strings::default();
        let constants = strings.constants(&net.constants);
        Self { strings, constants, ..Self::default() }
    }

    pub(super) fn scope<'a>(&'a mut self, variables: &'a [(String, Sort)]) -> Scope<'a> {
        Scope { signature: self, variables }
    }

    /// A token as it is written after the name of its place, without the brackets.
    pub(super) fn show(&self, place: usize, token: &[i64]) -> String {
        let fields = self.places[place].fields.iter().zip(token);
        fields.map(|(sort, &word)| sort.show(word, &self.strings)).collect::<Vec<_>>().join(", ")
    }
}

impl Shape {
    /// The place with the types of its fields, as in `request(int, 1..3)`.
    pub(super) fn declaration(&self) -> String {
        let fields: Vec<_> = self.fields.iter().map(|sort| sort.declared.to_string()).collect();
        match fields.is_empty() {
            true => self.name.clone(),
            false => format!("{}({})", self.name, fields.join(", ")),
        }
    }

    pub(super) fn admits(&self, token: &[i64]) -> bool {
        self.fields.iter().zip(token).all(|(sort, &word)| sort.contains(word))
    }

    pub(super) fn check_length(&self, length: usize, span: &Range<usize>) -> Result<(), ExprError> {
        if length == self.fields.len() {
            return Ok(());
        }
        let fields = counted(self.fields.len(), "field");
        let message = format!("a token of `{}` has {fields}, but this has {length}", self.name);
        Err(ExprError::new(span, message, format!("the place is `{}`", self.declaration())))
    }
}

/// The signature, with the variables of one transition.
pub(super) struct Scope<'a> {
    signature: &'a mut Signature,
    variables: &'a [(String, Sort)],
}

impl Scope<'_> {
    /// Compiles a field of a token of `place`. `_` gives nothing.
    pub(super) fn field(
        &mut self,
        place: usize,
        field: usize,
        expr: &Expr,
    ) -> Result<Option<Term>, ExprError> {
        let sort = &self.signature.places[place].fields[field];
        let kind = sort.kind();
        match (&expr.kind, &sort.declared) {
            (ExprKind::Any, _) => return Ok(None),
            (ExprKind::Text(text), Type::Ordinal(names)) => {
                return Ok(Some(Term::constant(member(text, names, expr)? as i64, kind)));
            }
            (ExprKind::Text(text), Type::Enumeration(names)) => _ = member(text, names, expr)?,
            (&ExprKind::Integer(integer), range @ (Type::Range(_) | Type::Ordinal(_)))
                if !sort.contains(integer) =>
            {
                let help = format!("the place is `{}`", self.signature.places[place].declaration());
                let message = format!("{integer} is not in {range}");
                return Err(ExprError::new(&expr.span, message, help));
            }
            _ => {}
        }
        Term::compile_as(expr, kind, self).map(Some)
    }

    /// Refuses a comparison of a variable with a string that it can never be.
    pub(super) fn check_spelling(&self, expr: &Expr) -> Result<(), ExprError> {
        if let ExprKind::Binary(Operator::Compare(_), sides) = &expr.kind {
            for (one, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                if let (ExprKind::Name(name), ExprKind::Text(text)) = (&one.kind, &other.kind)
                    && let Some((_, sort)) = self.variables.iter().find(|(known, _)| known == name)
                    && let Type::Enumeration(names) = &sort.declared
                {
                    member(text, names, other)?;
                }
            }
        }
        expr.operands().iter().try_for_each(|operand| self.check_spelling(operand))
    }
}

fn member(text: &str, names: &[String], expr: &Expr) -> Result<usize, ExprError> {
    names.iter().position(|name| name == text).ok_or_else(|| {
        let message = format!("`{text}` is not a value of this type");
        ExprError::new(&expr.span, message, suggest(text, names))
    })
}

impl Names for Scope<'_> {
    fn name(&mut self, name: &str) -> Result<Term, String> {
        let Signature { constants, strings, .. } = &*self.signature;
        if let Some(number) = self.variables.iter().position(|(known, _)| known == name) {
            return Ok(Term::variable(number, self.variables[number].1.kind()));
        }
        constants.get(name).cloned().ok_or_else(|| {
            let variables = self.variables.iter().map(|(name, _)| name);
            let known = variables.filter(|name| !name.is_empty()).chain(constants.keys());
            match strings.0.contains(name) {
                true => format!("to mean the string, quote it: '{name}'"),
                false => suggest(name, known),
            }
        })
    }

    fn text(&mut self, text: &str) -> Result<i64, String> {
        Ok(self.signature.strings.number(text))
    }
}

impl Net {
    /// The value of an expression over the net's constants.
    pub(crate) fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        let mut signature = Signature::of_constants(self);
        let value = Term::compile(expr, &mut signature.scope(&[]))
            .and_then(|term| Ok(signature.strings.value(closed(&term)?, term.kind())));
        value.map_err(|error| error.in_file(&self.source))
    }
}

/// The value of a term that was compiled without variables.
pub(super) fn closed(term: &Term) -> Result<i64, ExprError> {
    term.evaluate(&|_| unreachable!("the term has no variables"))
}

/// A type, with the words of its values.
#[derive(Clone, Debug)]
pub(super) struct Sort {
    pub(super) declared: Type,
    words: Words,
}

#[derive(Clone, Debug)]
enum Words {
    Between(RangeInclusive<i64>),
    Listed(IndexSet<i64>),
}

impl Sort {
    pub(super) fn new(declared: &Type, strings: &mut Strings) -> Self {
        let words = match declared {
            Type::Bool => Words::Between(0..=1),
            Type::Integer | Type::Text => Words::Between(i64::MIN..=i64::MAX),
            Type::Range(range) => Words::Between(range.clone()),
            Type::Ordinal(names) => Words::Between(0..=names.len() as i64 - 1),
            Type::Enumeration(names) => {
                Words::Listed(names.iter().map(|name| strings.number(name)).collect())
            }
        };
        Self { declared: declared.clone(), words }
    }

    pub(super) fn kind(&self) -> Kind {
        self.declared.kind()
    }

    pub(super) fn contains(&self, word: i64) -> bool {
        match &self.words {
            Words::Between(range) => range.contains(&word),
            Words::Listed(words) => words.contains(&word),
        }
    }

    /// Its words in order. Only for a finite type.
    pub(super) fn words(&self) -> impl Iterator<Item = i64> {
        let (between, listed) = match &self.words {
            Words::Between(range) => (Some(range.clone()), None),
            Words::Listed(words) => (None, Some(words.iter().copied())),
        };
        between.into_iter().flatten().chain(listed.into_iter().flatten())
    }

    pub(super) fn show(&self, word: i64, strings: &Strings) -> String {
        match &self.declared {
            Type::Ordinal(names) if self.contains(word) => names[word as usize].clone(),
            _ => strings.value(word, self.kind()).to_string(),
        }
    }
}

/// How many tuples have a value of each sort. `u64::MAX` stands for that many or more.
pub(super) fn combinations<'a>(sorts: impl IntoIterator<Item = &'a Sort>) -> u64 {
    let sizes = sorts.into_iter().map(|sort| sort.declared.size().unwrap_or(u64::MAX));
    sizes.fold(1, u64::saturating_mul)
}

/// Every tuple that takes one word from each of `choices`, in dictionary order.
pub(super) fn tuples(choices: impl IntoIterator<Item = Vec<i64>>) -> Vec<Vec<i64>> {
    choices.into_iter().fold(vec![Vec::new()], |heads, words| {
        let longer = |head| words.iter().map(move |word| [head, &[*word][..]].concat());
        heads.iter().map(Vec::as_slice).flat_map(longer).collect()
    })
}

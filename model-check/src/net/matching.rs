//! Finds the bindings of a transition that the tokens at hand suggest.

use std::ops::Range;

use gridwitness_verifier::expr::{ExprError, Term};

use super::marking::{Marking, Slots};
use super::rule::{Flow, MOST_CHOICES};
use super::signature::Variables;
use super::sort::combinations;

/// The most steps of matching in one marking: tokens and values tried, and words of bindings kept.
pub(super) const MOST_EFFORT: usize = 1 << 25;

/// The order in which the variables of a transition get their values.
///
/// It finds every enabled binding, and may find others, or one twice: the firing has the last word.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// The places that cannot be empty.
    sources: Vec<usize>,
    choices: Vec<Choice>,
}

#[derive(Clone, Debug)]
enum Choice {
    /// Each token of a place that fits.
    Token(usize, Vec<Field>),
    /// Each value of a variable that no input binds.
    Value(usize),
}

#[derive(Clone, Debug)]
enum Field {
    Binds(usize),
    Equals(Term),
    /// It is computed from a variable that has no value yet.
    Unknown,
}

impl Plan {
    pub(super) fn new(
        inputs: &[Flow],
        variables: &Variables,
        span: &Range<usize>,
    ) -> Result<Self, ExprError> {
        // A token need not be there if another arc may subtract it.
        let lessened: Vec<_> = inputs.iter().filter(|f| f.weight < 0).map(|f| f.place).collect();
        let needed = inputs.iter().filter(|f| f.weight > 0 && !lessened.contains(&f.place));
        let mut sources: Vec<_> = needed.clone().map(|flow| flow.place).collect();
        sources.dedup();

        let mut bound = vec![false; variables.len()];
        let mut choices = Vec::new();
        for flow in needed {
            let field = |term: &Term| match term.as_variable() {
                Some(variable) if !std::mem::replace(&mut bound[variable], true) => {
                    Field::Binds(variable)
                }
                _ if term.reads(&|variable| !bound[variable]) => Field::Unknown,
                _ => Field::Equals(term.clone()),
            };
            let fields: Vec<_> = flow.fields.iter().flatten().map(field).collect();
            if fields.iter().any(|field| matches!(field, Field::Binds(_))) {
                choices.push(Choice::Token(flow.place, fields));
            }
        }

        let free = (0..variables.len()).filter(|&variable| !bound[variable]);
        let sorts = || free.clone().map(|variable| &variables[variable]);
        if let Some((name, sort)) = sorts().find(|(_, sort)| sort.declared.size().is_none()) {
            let message = format!("no input binds `{name}`, and `{}` is infinite", sort.declared);
            let help = "let it stand alone in a field of an input, or give it a finite type";
            return Err(ExprError::new(span, message, help));
        }
        if combinations(sorts().map(|(_, sort)| sort)) > MOST_CHOICES {
            let message =
                format!("the variables that no input binds have over {MOST_CHOICES} values");
            return Err(ExprError::new(span, message, "give them smaller types"));
        }
        choices.extend(free.map(Choice::Value));
        Ok(Self { sources, choices })
    }

    /// Replaces what `found` holds with the bindings, or with some if [`MOST_EFFORT`] is passed.
    pub(super) fn bindings(
        &self,
        variables: &Variables,
        marking: &Marking,
        slots: &Slots,
        found: &mut Bindings,
    ) {
        (found.count, found.length) = (0, variables.len());
        if self.sources.iter().all(|&place| !marking.within(place).is_empty()) {
            found.words.clear();
            found.words.resize(found.length, 0);
            Search { variables, marking, slots, found }.choose(&self.choices);
        }
    }
}

/// Bindings of one transition, in a buffer that is reused.
#[derive(Clone, Debug, Default)]
pub(super) struct Bindings {
    /// The binding that is being made, then the finished ones.
    words: Vec<i64>,
    length: usize,
    count: usize,
    /// The steps that have been taken for the marking at hand.
    pub(super) effort: usize,
}

impl Bindings {
    pub(super) fn iter(&self) -> impl Iterator<Item = &[i64]> {
        (1..=self.count).map(|number| &self.words[number * self.length..][..self.length])
    }
}

struct Search<'a> {
    variables: &'a Variables,
    marking: &'a Marking,
    slots: &'a Slots,
    found: &'a mut Bindings,
}

impl Search<'_> {
    fn choose(&mut self, choices: &[Choice]) {
        let Self { variables, marking, slots, .. } = *self;
        if self.found.effort > MOST_EFFORT {
            return;
        }
        match choices {
            [] => {
                self.found.effort += self.found.length;
                self.found.words.extend_from_within(..self.found.length);
                self.found.count += 1;
            }
            [Choice::Token(place, fields), rest @ ..] => {
                self.found.effort += marking.within(*place).len();
                for &slot in marking.within(*place) {
                    if fields.iter().zip(slots.token(slot)).all(|(f, &word)| self.fits(f, word)) {
                        self.choose(rest);
                    }
                }
            }
            [Choice::Value(variable), rest @ ..] => {
                for word in variables[*variable].1.words() {
                    self.found.words[*variable] = word;
                    self.found.effort += 1;
                    self.choose(rest);
                }
            }
        }
    }

    fn fits(&mut self, field: &Field, word: i64) -> bool {
        let binding = &mut self.found.words;
        match field {
            &Field::Binds(variable) => {
                binding[variable] = word;
                self.variables[variable].1.contains(word)
            }
            // A fault is left for the firing to report.
            Field::Equals(term) => term.evaluate(&|v| binding[v]).ok().is_none_or(|v| v == word),
            Field::Unknown => true,
        }
    }
}

//! A transition's variables and types, and the bindings that the tokens at hand suggest.

use std::collections::BTreeSet;
use std::ops::Range;

use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Term};

use super::marking::{Marking, Slots};
use super::signature::{Signature, Sort, Variables, combinations, tuples};
use super::{Arc, Tokens, Transition, Type};

/// The most tokens that a `_` may stand for, and the most bindings of the free variables.
pub(super) const MOST_CHOICES: u64 = 1 << 20;

/// Matching recurses once for each variable.
const MOST_VARIABLES: usize = 256;

/// So that no run is long enough for a count to overflow.
const HEAVIEST: u64 = u32::MAX as u64;

/// A well-typed transition.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub(super) variables: Variables,
    pub(super) guard: Option<Term>,
    pub(super) inputs: Vec<Flow>,
    pub(super) outputs: Vec<Flow>,
    pub(super) inhibitors: Vec<Flow>,
    pub(super) resets: Vec<usize>,
    /// The content of each message.
    pub(super) contents: Vec<Vec<Term>>,
    pub(super) plan: Plan,
}

/// A well-typed arc.
#[derive(Clone, Debug)]
pub(super) struct Flow {
    pub(super) place: usize,
    pub(super) weight: i64,
    /// Nothing stands for `_`.
    pub(super) fields: Vec<Option<Term>>,
    pub(super) span: Range<usize>,
}

impl Rule {
    pub(super) fn new(
        transition: &Transition,
        signature: &mut Signature,
    ) -> Result<Self, ExprError> {
        let Transition { guard, outputs, inhibitors, resets, messages, span, .. } = transition;
        let variables = &mut variables(transition, signature)?;
        let inputs = (transition.inputs.iter())
            .map(|arc| Flow::input(arc, variables, signature))
            .collect::<Result<Vec<_>, _>>()?;
        if variables.len() > MOST_VARIABLES {
            let message = format!("this transition has more than {MOST_VARIABLES} variables");
            return Err(ExprError::new(span, message, "split it in two"));
        }
        let outputs = (outputs.iter())
            .map(|arc| Flow::output(arc.place, &arc.tokens, variables, signature))
            .collect::<Result<_, _>>()?;
        let inhibitors = (inhibitors.iter())
            .map(|arc| Flow::inhibitor(arc, variables, signature))
            .collect::<Result<_, _>>()?;

        let scope = &mut signature.scope(variables);
        guard.iter().try_for_each(|guard| scope.check_spelling(guard))?;
        let guard = guard.as_ref().map(|guard| Term::compile_as(guard, Kind::Bool, scope));
        let contents = (messages.iter())
            .map(|message| message.content.iter().map(|expr| Term::compile(expr, scope)).collect())
            .collect::<Result<_, _>>()?;
        Ok(Self {
            plan: Plan::new(&inputs, variables, span)?,
            variables: std::mem::take(variables),
            guard: guard.transpose()?,
            inputs,
            outputs,
            inhibitors,
            resets: Vec::from_iter(BTreeSet::from_iter(resets.iter().copied())),
            contents,
        })
    }
}

/// The declared variables, then each other name that stands alone in an input or output.
fn variables(transition: &Transition, signature: &mut Signature) -> Result<Variables, ExprError> {
    let mut variables = Variables::new();
    let is_known = |name: &String, variables: &Variables, signature: &Signature| {
        signature.constants.contains_key(name) || variables.iter().any(|(known, _)| known == name)
    };
    for variable in &transition.variables {
        if is_known(&variable.name, &variables, signature) {
            let message = format!("`{}` is already a constant or a variable", variable.name);
            return Err(ExprError::new(&variable.span, message, "give it another name"));
        }
        variables
            .push((variable.name.clone(), Sort::new(&variable.values, &mut signature.strings)));
    }
    for Arc { place, tokens } in transition.inputs.iter().chain(&transition.outputs) {
        let shape = &signature.places[*place];
        shape.check_length(tokens.tuple.len(), &tokens.span)?;
        for (expr, sort) in tokens.tuple.iter().zip(&shape.fields) {
            let ExprKind::Name(name) = &expr.kind else { continue };
            if is_known(name, &variables, signature) {
                continue;
            }
            if matches!(&sort.declared, Type::Enumeration(names) if names.contains(name)) {
                let message = format!("`{name}` would be a variable, which matches any value");
                let help = format!("to mean the string, quote it: '{name}'");
                return Err(ExprError::new(&expr.span, message, help));
            }
            variables.push((name.clone(), sort.clone()));
        }
    }
    Ok(variables)
}

impl Flow {
    fn new(
        place: usize,
        Tokens { weight, tuple, span }: &Tokens,
        variables: &Variables,
        signature: &mut Signature,
    ) -> Result<Self, ExprError> {
        if weight.unsigned_abs() > HEAVIEST {
            let help = format!("the most is {HEAVIEST}");
            return Err(ExprError::new(span, "these are too many tokens at once", help));
        }
        let scope = &mut signature.scope(variables);
        let field = |(field, expr): (usize, &Expr)| {
            scope.check_spelling(expr)?;
            scope.field(place, field, expr)
        };
        let fields = tuple.iter().enumerate().map(field).collect::<Result<_, _>>()?;
        Ok(Self { place, weight: *weight, fields, span: span.clone() })
    }

    /// Makes a variable of each `_`.
    fn input(
        arc: &Arc,
        variables: &mut Variables,
        signature: &mut Signature,
    ) -> Result<Self, ExprError> {
        let mut flow = Self::new(arc.place, &arc.tokens, variables, signature)?;
        for (field, sort) in flow.fields.iter_mut().zip(&signature.places[arc.place].fields) {
            field.get_or_insert_with(|| {
                variables.push((String::new(), sort.clone()));
                Term::variable(variables.len() - 1, sort.kind())
            });
        }
        Ok(flow)
    }

    pub(super) fn output(
        place: usize,
        tokens: &Tokens,
        variables: &Variables,
        signature: &mut Signature,
    ) -> Result<Self, ExprError> {
        signature.places[place].check_length(tokens.tuple.len(), &tokens.span)?;
        let flow = Self::new(place, tokens, variables, signature)?;
        let fields = flow.fields.iter().zip(&signature.places[place].fields);
        let open = fields.filter_map(|(field, sort)| field.is_none().then_some(sort));
        if combinations(open) > MOST_CHOICES {
            let message = format!("`_` stands for every value here: over {MOST_CHOICES} tokens");
            let help = "write a value, or give the field a smaller type";
            return Err(ExprError::new(&flow.span, message, help));
        }
        Ok(flow)
    }

    fn inhibitor(
        Arc { place, tokens }: &Arc,
        variables: &Variables,
        signature: &mut Signature,
    ) -> Result<Self, ExprError> {
        if !tokens.tuple.is_empty() {
            signature.places[*place].check_length(tokens.tuple.len(), &tokens.span)?;
        }
        if tokens.weight < 1 {
            let message = "this inhibitor would always block its transition";
            return Err(ExprError::new(&tokens.span, message, "give it a weight of 1 or more"));
        }
        Self::new(*place, tokens, variables, signature)
    }

    /// The value of each field under `binding`, or nothing for `_`.
    pub(super) fn pattern(&self, binding: &[i64]) -> Result<Vec<Option<i64>>, ExprError> {
        let value = |term: &Term| term.evaluate(&|variable| binding[variable]);
        self.fields.iter().map(|field| field.as_ref().map(value).transpose()).collect()
    }

    /// The tokens that it stands for under `binding`.
    pub(super) fn tokens(
        &self,
        binding: &[i64],
        signature: &Signature,
    ) -> Result<Vec<Vec<i64>>, ExprError> {
        let fields = self.pattern(binding)?.into_iter().zip(&signature.places[self.place].fields);
        Ok(tuples(
            fields.map(|(word, sort)| word.map_or_else(|| sort.words().collect(), |w| vec![w])),
        ))
    }
}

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

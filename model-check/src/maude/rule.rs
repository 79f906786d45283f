//! A transition as a rewrite rule.

use std::collections::{BTreeMap, BTreeSet};

use gridwitness_verifier::expr::{Expr, ExprKind};

use super::vocabulary::{Scope, Vocabulary, apply, distinct_words, literal, sort, string};
use crate::net::{Arc, NetSystem, Transition, Type};

/// The most copies of a token that a left-hand side spells out.
const MOST_SPELT: u64 = 4;

/// `{ taken M } => { given rest } if conditions`.
pub(super) struct Rule {
    pub(super) index: usize,
    /// The operator that tells whether it applies.
    pub(super) enabled: String,
    label: String,
    taken: String,
    given: String,
    rest: String,
    conditions: Vec<String>,
    events: String,
}

impl Rule {
    pub(super) fn new(index: usize, system: &NetSystem, words: &mut Vocabulary) -> Self {
        let transition = &words.net.transitions[index];
        let (label, enabled) = (words.transitions[index].clone(), words.enabled(index));
        let variables = system.variables(index);
        let spellings = distinct_words(variables.iter().map(|(name, _)| &**name));
        let spelt = variables.iter().zip(spellings).map(|((name, values), word)| {
            (name.clone(), format!("{word}:{}", sort(values.kind())))
        });
        let spelt = &spelt.collect();
        let mut builder = RuleBuilder {
            words,
            spelt,
            matched: BTreeSet::new(),
            ranges: Vec::new(),
            tests: Vec::new(),
            blanks: 0,
        };

        let (taken, also_taken) = builder.inputs(transition);
        for (name, values) in &variables {
            let is_matched = builder.matched.contains(name);
            if !is_matched || transition.variables.iter().any(|declared| declared.name == *name) {
                builder.confine(&spelt[name], values, is_matched);
            }
        }
        let scope = Scope::Rule(spelt);
        if let Some(guard) = &transition.guard {
            builder.tests.insert(0, builder.words.term(guard, scope));
        }
        let mut rest = "M".to_owned();
        if let Some(more) = also_taken {
            builder.tests.push(format!("without({more}, M) == null"));
            rest = format!("without(M, {more})");
        }
        for Arc { place, tokens } in &transition.inhibitors {
            let count = builder.words.count(*place, &tokens.tuple, scope, &format!("{taken}M"));
            builder.tests.push(format!("{count} < {}", tokens.weight));
        }
        for &place in &transition.resets {
            rest = builder.words.emptied(place, &rest);
        }
        let given = builder.outputs(transition);
        let events = transition.messages.iter().map(|message| {
            let (component, event) = (&message.event.component, message.event.to_string());
            format!("did({}, {}) ", string(component), string(&event))
        });
        let conditions = [builder.ranges, builder.tests].concat();
        Self { index, enabled, label, taken, given, rest, conditions, events: events.collect() }
    }

    pub(super) fn rewrite(&self) -> String {
        self.rewrite_to(&self.rest)
    }

    pub(super) fn rewrite_with_events(&self) -> String {
        self.rewrite_to(&format!("{}forget({})", self.events, self.rest))
    }

    fn rewrite_to(&self, rest: &str) -> String {
        let Self { label, taken, given, .. } = self;
        let (c, condition) = self.condition();
        format!("\n  {c}rl [{label}] : {{ {taken}M }}\n    => {{ {given}{rest} }}{condition} .\n")
    }

    /// The definition of [`Self::enabled`].
    pub(super) fn enabling(&self) -> String {
        let Self { enabled, taken, .. } = self;
        let (c, condition) = self.condition();
        format!(
            "\n  op {enabled} : Marking -> Bool .\n  {c}eq {enabled}({taken}M) = true{condition} .\n  \
             eq {enabled}(M) = false [owise] .\n"
        )
    }

    /// What makes `rl` a `crl`, and what ends it.
    fn condition(&self) -> (&'static str, String) {
        match self.conditions.join("\n    /\\ ") {
            none if none.is_empty() => ("", none),
            conditions => ("c", format!("\n    if {conditions}")),
        }
    }
}

struct RuleBuilder<'a, 'net> {
    words: &'a mut Vocabulary<'net>,
    spelt: &'a BTreeMap<String, String>,
    /// The variables that the left-hand side binds.
    matched: BTreeSet<String>,
    /// The conditions that bind the other variables, and so come first.
    ranges: Vec<String>,
    tests: Vec<String>,
    blanks: usize,
}

impl RuleBuilder<'_, '_> {
    /// The tokens that a pattern can match, and those that must be reckoned: the bulk of a heavy
    /// arc, and all that is taken from a place if an arc subtracts.
    fn inputs(&mut self, transition: &Transition) -> (String, Option<String>) {
        let (mut taken, mut more) = (String::new(), Sum::default());
        let inputs = transition.inputs.iter().filter(|arc| arc.tokens.weight != 0);
        for Arc { place, tokens } in inputs.clone() {
            let subtracts = inputs.clone().any(|arc| arc.place == *place && arc.tokens.weight < 0);
            let fields = tokens.tuple.iter().zip(&self.words.net.places[*place].fields);
            let fields =
                Vec::from_iter(fields.map(|(field, values)| self.field(field, values, !subtracts)));
            let weight = tokens.weight.unsigned_abs();
            let spelt = if subtracts { 0 } else { weight.min(MOST_SPELT) };
            taken += &format!("{} ", self.words.tokens(*place, fields.clone(), 1))
                .repeat(spelt as usize);
            if weight > spelt {
                more.add(self.words.tokens(*place, fields, weight - spelt), tokens.weight);
            }
        }
        (taken, more.finish())
    }

    /// A pattern has only variables and literals, so anything else becomes a variable and a test.
    fn field(&mut self, field: &Expr, values: &Type, is_pattern: bool) -> String {
        if field.kind == ExprKind::Any {
            let blank = self.blank(values);
            if !is_pattern {
                self.confine(&blank, values, false);
            }
            return blank;
        }
        let term = self.words.term(field, Scope::Rule(self.spelt));
        if let (ExprKind::Name(name), true) = (&field.kind, is_pattern) {
            self.matched.insert(name.clone());
        }
        if !is_pattern || field.operands().is_empty() {
            return term;
        }
        let blank = self.blank(values);
        self.tests.push(format!("{blank} == {term}"));
        blank
    }

    fn blank(&mut self, values: &Type) -> String {
        self.blanks += 1;
        format!("?{}:{}", self.blanks, sort(values.kind()))
    }

    /// Keeps `variable` to its type. One that no token gives a value takes each in turn.
    fn confine(&mut self, variable: &str, values: &Type, is_matched: bool) {
        let all = match values {
            Type::Range(range) if is_matched => {
                let (first, last) = (range.start(), range.end());
                return self.tests.push(format!("{first} <= {variable} and {variable} <= {last}"));
            }
            Type::Range(range) => format!("values({}, {})", range.start(), range.end()),
            _ => match values.values() {
                Some(each) => each.fold("null".to_owned(), |all, value| {
                    all + " " + &apply("value", [literal(&value)])
                }),
                None => return,
            },
        };
        let others = self.ranges.len() + 1;
        self.ranges.push(format!("value({variable}) Others{others}:Marking := {all}"));
    }

    fn outputs(&mut self, transition: &Transition) -> String {
        let mut given = Sum::default();
        for Arc { place, tokens } in &transition.outputs {
            let mut tuples = vec![Vec::new()];
            for (field, values) in tokens.tuple.iter().zip(&self.words.net.places[*place].fields) {
                let choices = match field.kind {
                    ExprKind::Any => {
                        values.values().into_iter().flatten().map(|v| literal(&v)).collect()
                    }
                    _ => vec![self.words.term(field, Scope::Rule(self.spelt))],
                };
                let longer = tuples.iter().flat_map(|tuple| {
                    choices.iter().map(move |choice| [tuple, std::slice::from_ref(choice)].concat())
                });
                tuples = longer.collect();
            }
            for tuple in tuples {
                given.add(
                    self.words.tokens(*place, tuple, tokens.weight.unsigned_abs()),
                    tokens.weight,
                );
            }
        }
        given.finish().map_or(String::new(), |given| given + " ")
    }
}

/// Tokens, less others.
#[derive(Default)]
struct Sum {
    added: Vec<String>,
    subtracted: Vec<String>,
}

impl Sum {
    fn add(&mut self, tokens: String, sign: i64) {
        if sign < 0 { &mut self.subtracted } else { &mut self.added }.push(tokens);
    }

    fn finish(self) -> Option<String> {
        let (added, subtracted) = (self.added.join(" "), self.subtracted.join(" "));
        match (added.is_empty(), subtracted.is_empty()) {
            (true, _) => None,
            (false, true) => Some(added),
            (false, false) => Some(format!("without({added}, {subtracted})")),
        }
    }
}

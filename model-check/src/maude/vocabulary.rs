//! What Maude calls the places, values and expressions of a net.

use std::collections::{BTreeMap, BTreeSet};

use gridwitness_verifier::expr::{Arithmetic, Comparison, Expr, ExprKind, Kind, Operator};

use crate::Value;
use crate::net::{Net, node_name};

/// The names in use, and the operators that the text so far has needed.
pub(super) struct Vocabulary<'a> {
    pub(super) net: &'a Net,
    places: Vec<String>,
    pub(super) transitions: Vec<String>,
    /// Each definition, by the name of its operator.
    helpers: BTreeMap<String, String>,
    asked_if_enabled: BTreeSet<usize>,
}

/// What the names of an expression are, besides constants.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    /// The variables of a rule, each with its spelling.
    Rule(&'a BTreeMap<String, String>),
    /// The places of the marking `M`.
    Marking,
}

impl<'a> Vocabulary<'a> {
    pub(super) fn new(net: &'a Net) -> Self {
        Self {
            net,
            places: distinct_words(net.places.iter().map(|place| &*place.name)),
            transitions: distinct_words(net.transitions.iter().map(|transition| &*transition.name)),
            helpers: BTreeMap::new(),
            asked_if_enabled: BTreeSet::new(),
        }
    }

    /// `count` copies of a token. The `@` keeps a place apart from Maude's own operators.
    pub(super) fn tokens(
        &self,
        place: usize,
        fields: impl IntoIterator<Item = String>,
        count: u64,
    ) -> String {
        let token = apply(&format!("@{}", self.places[place]), fields);
        if count == 1 { token } else { format!("copies({count}, {token})") }
    }

    /// How many tokens of `marking` match `tuple`, which may have `_`s or be empty.
    pub(super) fn count(
        &mut self,
        place: usize,
        tuple: &[Expr],
        scope: Scope,
        marking: &str,
    ) -> String {
        let given = Vec::from_iter((0..tuple.len()).filter(|&at| tuple[at].kind != ExprKind::Any));
        let suffix = String::from_iter(given.iter().map(|at| format!("/{}", at + 1)));
        let name = format!("#{}{suffix}", self.places[place]);
        let fields = &self.net.places[place].fields;
        let sorts =
            String::from_iter(given.iter().map(|&at| format!("{} ", sort(fields[at].kind()))));
        let any = Vec::from_iter(self.any_fields(place));
        let call = |marking: &str| {
            apply(&name, given.iter().map(|&at| any[at].clone()).chain([marking.to_owned()]))
        };
        let (with_one, without) =
            (call(&format!("{} M", self.tokens(place, any.clone(), 1))), call("M"));
        let definition = format!(
            "\n  op {name} : {sorts}Marking -> Int .\n  eq {with_one} = 1 + {without} .\n  \
             eq {without} = 0 [owise] .\n"
        );
        self.helpers.insert(name.clone(), definition);
        let values = Vec::from_iter(given.iter().map(|&at| self.term(&tuple[at], scope)));
        apply(&name, values.into_iter().chain([marking.to_owned()]))
    }

    /// `marking` with nothing in `place`.
    pub(super) fn emptied(&mut self, place: usize, marking: &str) -> String {
        let name = format!("empty-{}", self.places[place]);
        let token = self.tokens(place, self.any_fields(place), 1);
        let definition = format!(
            "\n  op {name} : Marking -> Marking .\n  eq {name}({token} M) = {name}(M) .\n  \
             eq {name}(M) = M [owise] .\n"
        );
        self.helpers.insert(name.clone(), definition);
        format!("{name}({marking})")
    }

    /// Whether the marking `M` satisfies `condition`.
    pub(super) fn condition(&mut self, condition: &Expr) -> String {
        self.term(condition, Scope::Marking)
    }

    /// The place's own predicate, if `condition` only asks for one token.
    pub(super) fn predicate(&mut self, condition: &Expr) -> Option<String> {
        let (ExprKind::Name(name) | ExprKind::Call(name, _)) = &condition.kind else { return None };
        let (place, tuple) = (self.place(name)?, condition.operands());
        let values = tuple.iter().map(|field| self.net.evaluate(field).ok());
        let values = values.collect::<Option<Vec<_>>>()?;
        (values.len() == self.net.places[place].fields.len())
            .then(|| apply(&format!("P@{}", self.places[place]), values.iter().map(literal)))
    }

    /// A well-typed expression, with every operation in brackets.
    pub(super) fn term(&mut self, expr: &Expr, scope: Scope) -> String {
        match &expr.kind {
            ExprKind::Bool(flag) => flag.to_string(),
            ExprKind::Integer(integer) => integer.to_string(),
            ExprKind::Text(text) => string(text),
            ExprKind::Name(name) => match (self.net.constants.get(name), scope) {
                (Some(value), _) => literal(value),
                (None, Scope::Rule(variables)) => variables[name].clone(),
                (None, Scope::Marking) => format!("({} > 0)", self.count_named(expr)),
            },
            ExprKind::Call(name, arguments) => {
                if let Scope::Marking = scope
                    && let Some(answer) = self.question(name, expr)
                {
                    return answer;
                }
                let arguments = Vec::from_iter(arguments.iter().map(|one| self.term(one, scope)));
                match (&**name, &arguments[..]) {
                    ("if", [test, then, other]) => {
                        format!("(if {test} then {then} else {other} fi)")
                    }
                    ("div", _) => apply("divided", arguments),
                    _ => apply(name, arguments),
                }
            }
            ExprKind::Not(inner) => format!("(not {})", self.term(inner, scope)),
            ExprKind::Negate(inner) => format!("(- {})", self.term(inner, scope)),
            ExprKind::Binary(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| self.term(side, scope));
                match symbol(*operator) {
                    Some(symbol) => format!("({left} {symbol} {right})"),
                    None => apply("modulo", [left, right]),
                }
            }
            _ => unreachable!("the net's types were checked"),
        }
    }

    /// Translates a call if it asks about the marking. A place may itself be called `count`.
    fn question(&mut self, function: &str, call: &Expr) -> Option<String> {
        let transition = |expr| {
            let name = node_name(expr)?;
            self.net.transitions.iter().position(|transition| transition.name == *name)
        };
        let arguments = call.operands();
        let first = arguments.first();
        if function == "enabled" && first.and_then(transition).is_some() {
            let transitions = Vec::from_iter(arguments.iter().filter_map(transition));
            self.asked_if_enabled.extend(&transitions);
            let each = transitions.iter().map(|&index| format!("{}(M)", self.enabled(index)));
            return Some(format!("({})", Vec::from_iter(each).join(" or ")));
        }
        if function == "count"
            && first.and_then(node_name).and_then(|name| self.place(name)).is_some()
        {
            let each = Vec::from_iter(arguments.iter().map(|place| self.count_named(place)));
            return Some(format!("({})", each.join(" + ")));
        }
        self.place(function).map(|_| format!("({} > 0)", self.count_named(call)))
    }

    fn count_named(&mut self, pattern: &Expr) -> String {
        let place = node_name(pattern).and_then(|name| self.place(name));
        self.count(place.expect("the names were checked"), pattern.operands(), Scope::Marking, "M")
    }

    fn place(&self, name: &str) -> Option<usize> {
        let mut places = self.net.places.iter();
        places
            .position(|place| place.name == name || place.aliases.iter().any(|alias| alias == name))
    }

    /// The operator that tells whether a marking enables `transition`.
    pub(super) fn enabled(&self, transition: usize) -> String {
        format!("enabled-{}", self.transitions[transition])
    }

    pub(super) fn asks_if_enabled(&self, transition: usize) -> bool {
        self.asked_if_enabled.contains(&transition)
    }

    /// A variable for each field of `place`.
    fn any_fields(&self, place: usize) -> impl Iterator<Item = String> + use<'a> {
        let fields = self.net.places[place].fields.iter().zip(1..);
        fields.map(|(field, number)| format!("F{number}:{}", sort(field.kind())))
    }

    fn domain(&self, place: usize) -> String {
        let fields = self.net.places[place].fields.iter();
        fields.map(|field| format!("{} ", sort(field.kind()))).collect()
    }

    /// The declaration of each place.
    pub(super) fn places(&self) -> String {
        let declare =
            |(place, name)| format!("  op @{name} : {}-> Token [ctor] .\n", self.domain(place));
        self.places.iter().enumerate().map(declare).collect()
    }

    /// For each place, the predicate that it holds a given token.
    pub(super) fn predicates(&self) -> String {
        let define = |(place, name)| {
            let (domain, token) =
                (self.domain(place), self.tokens(place, self.any_fields(place), 1));
            format!(
                "\n  op P@{name} : {domain}-> Prop .\n  eq {{ {token} M }} |= P{token} = true ."
            )
        };
        self.places.iter().enumerate().map(define).collect()
    }

    /// The definitions of the operators that count tokens and empty places.
    pub(super) fn helpers(&self) -> String {
        self.helpers.values().map(String::as_str).collect()
    }
}

/// Maude's infix symbol. Its `rem` is not our `%`, which has none.
fn symbol(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::Or => "or-else",
        Operator::And => "and-then",
        Operator::Compare(Comparison::Equal) => "==",
        Operator::Compare(Comparison::NotEqual) => "=/=",
        Operator::Compare(Comparison::Less) => "<",
        Operator::Compare(Comparison::AtMost) => "<=",
        Operator::Compare(Comparison::Greater) => ">",
        Operator::Compare(Comparison::AtLeast) => ">=",
        Operator::Calculate(Arithmetic::Add) => "+",
        Operator::Calculate(Arithmetic::Subtract) => "-",
        Operator::Calculate(Arithmetic::Multiply) => "*",
        Operator::Calculate(Arithmetic::Remainder) => return None,
        _ => unreachable!("a model has no fractions"),
    })
}

pub(super) fn apply(operator: &str, arguments: impl IntoIterator<Item = String>) -> String {
    match Vec::from_iter(arguments).join(", ") {
        none if none.is_empty() => operator.to_owned(),
        arguments => format!("{operator}({arguments})"),
    }
}

pub(super) fn sort(kind: Kind) -> &'static str {
    match kind {
        Kind::Bool => "Bool",
        Kind::Integer => "Int",
        Kind::Text => "String",
        Kind::Number => unreachable!("only a statechart has doubles"),
    }
}

pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::Text(text) => string(text),
        other => other.to_string(),
    }
}

pub(super) fn string(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// `name` as one token that begins with a letter. Maude reads `_` as the place of an argument.
pub(super) fn word(name: &str) -> String {
    let parts = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
    let word = Vec::from_iter(parts).join("-");
    if word.starts_with(|c: char| c.is_ascii_alphabetic()) { word } else { format!("x{word}") }
}

/// A [`word`] for each of `names`, primed if an earlier one has taken it.
pub(super) fn distinct_words<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut uses = BTreeMap::<String, usize>::new();
    let distinct = |name| {
        let word = word(name);
        match *uses.entry(word.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => word,
            count => format!("{word}'{count}"),
        }
    };
    names.into_iter().map(distinct).collect()
}

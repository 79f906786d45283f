//! Past-time metric logic against a verdict for every step of every trace.

use std::fmt::Display;

use gridwitness::sim_core::observe::Word;
use gridwitness::sim_core::{Duration, SimTime, Source};
use gridwitness::verifier::Origin;
use gridwitness::verifier::automaton::EventId;
use gridwitness::verifier::expr::{Comparison, Expr, ExprKind, Operator};
use gridwitness::verifier::logic::{
    Formula, FormulaKind, Infix, Prefix, Property, PropertyMonitors,
};
use gridwitness::verifier::monitor::{Limits, Names, Sample};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Case {
    name: String,
    formula: String,
    tree: Value,
    steps: u64,
}

#[test]
#[ignore = "needs the reference data"]
fn mtl() {
    let text = std::fs::read_to_string(crate::folder("mtl/cases.json")).unwrap();
    let cases: Vec<Case> = serde_json::from_str(&text).unwrap();
    assert_eq!(cases.len(), crate::files("mtl", "csv").len());
    cases.iter().for_each(check);
    println!("{} verdicts agree", cases.iter().map(|case| case.steps).sum::<u64>());
}

fn check(Case { name, formula, tree: expected, steps }: &Case) {
    let property = Property::parse(&Source::new(name.as_str(), formula.as_str())).unwrap();
    assert_eq!(tree(property.formula()), with_floats(expected), "{name}");

    let mut reader = csv::Reader::from_path(crate::folder(&format!("mtl/{name}.csv"))).unwrap();
    let headers = reader.headers().unwrap().clone();
    let column = |name: &str| headers.iter().position(|header| header == name).unwrap();
    let columns = Vec::from_iter(property.values().iter().map(|value| column(value)));
    let mut monitors = PropertyMonitors::new(name, property, &Limits::default(), Nameless).unwrap();
    let (key, mut step) = ([Word::ABSENT], 0);
    for row in reader.records().map(Result::unwrap) {
        let at = SimTime::ZERO + Duration::from_secs(step);
        for (name, &column) in columns.iter().enumerate() {
            monitors.sample(Sample { at, name, key, value: row[column].parse().unwrap() }, &mut ());
        }
        let verdict = &row[column("verdict")] == "1";
        assert_eq!(monitors.holds(key, &mut ()), Some(verdict), "{name} at step {step}");
        step += 1;
    }
    assert_eq!(step, *steps, "{name}");
}

/// A formula as the cases write it, where a chain of `and` or `or` is one node.
fn tree(formula: &Formula) -> Value {
    let name = match &formula.kind {
        FormulaKind::Condition(expr) => return atom(expr),
        FormulaKind::Prefix(Prefix::Not, _) => "not",
        FormulaKind::Prefix(Prefix::Pre, _) => "pre",
        FormulaKind::Prefix(Prefix::Once(_), _) => "once",
        FormulaKind::Prefix(Prefix::Historically(_), _) => "historically",
        FormulaKind::Infix(Infix::And, _) => "and",
        FormulaKind::Infix(Infix::Or, _) => "or",
        FormulaKind::Infix(Infix::Implies, _) => "implies",
        FormulaKind::Infix(Infix::Since(_), _) => "since",
        other => panic!("the cases have no form for {other:?}"),
    };
    let mut node = vec![json!(name)];
    if let Some(window) = formula.window() {
        node.extend(
            [Some(window.from), window.to].map(|end| json!(end.map(Duration::as_secs_f64))),
        );
    }
    node.extend(formula.operands().iter().map(tree));
    flattened(node)
}

fn atom(expr: &Expr) -> Value {
    match &expr.kind {
        ExprKind::Name(name) => json!(["atom", name]),
        ExprKind::Integer(number) => json!(*number as f64),
        ExprKind::Number(number) => json!(number),
        ExprKind::Negate(inner) => json!(-atom(inner).as_f64().unwrap()),
        ExprKind::Binary(Operator::Compare(comparison), sides) => {
            let symbol = match comparison {
                Comparison::Equal => "==",
                Comparison::NotEqual => "!=",
                Comparison::Less => "<",
                Comparison::AtMost => "<=",
                Comparison::Greater => ">",
                Comparison::AtLeast => ">=",
            };
            json!(["cmp", atom(&sides[0])[1], symbol, atom(&sides[1])])
        }
        other => panic!("the cases have no form for {other:?}"),
    }
}

fn with_floats(tree: &Value) -> Value {
    match tree {
        Value::Array(node) => flattened(node.iter().map(with_floats).collect()),
        Value::Number(number) => json!(number.as_f64()),
        other => other.clone(),
    }
}

fn flattened(node: Vec<Value>) -> Value {
    let name = node[0].clone();
    let items = |item| match item {
        Value::Array(inner) if inner[0] == name && (name == "and" || name == "or") => {
            inner[1..].to_vec()
        }
        other => vec![other],
    };
    node.into_iter().flat_map(items).collect()
}

/// A run of samples with no slices has nothing to name.
struct Nameless;

impl Names for Nameless {
    fn instance(&self, _: &[Word]) -> impl Display {
        ""
    }

    fn thread(&self, thread: u32) -> impl Display {
        thread
    }

    fn origin(&self, _: u32) -> Origin {
        unreachable!("only events have an origin")
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

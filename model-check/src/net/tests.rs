//! The firing rule. Each net is fired both unfolded and by matching, which must agree.

use std::collections::BTreeSet;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::Expr;
use indexmap::IndexSet;

use super::{Net, NetSystem};
use crate::{Design, Successors, System};

fn net(text: &str) -> Result<Net, Diagnostic> {
    Ok(Design::read(&Source::new("net.toml", text), &[])?.net)
}

/// A net of one transition, `t`, whose keys are `rule`.
fn one_rule(initial: &str, rule: &str) -> String {
    format!(
        "initial = \"{initial}\"\n\
         [types]\nDigit = '0..3'\nColour = ['red', 'green']\n\
         [places]\na = []\nb = []\nd = 'Digit'\ne = 'Digit'\nc = 'Colour'\n\
         n = 'Int'\npair = ['Digit', 'Digit']\n\
         [transitions.t]\n{}",
        rule.replace("; ", "\n")
    )
}

fn show(system: &NetSystem, state: &[u8]) -> String {
    let places =
        system.describe(state).into_iter().map(|(name, tokens)| format!("{name} {tokens}"));
    places.collect::<Vec<_>>().join("; ")
}

/// The marking that each binding leads to from the first.
fn successors(text: &str) -> Result<Vec<String>, Diagnostic> {
    let net = net(text)?;
    let [unfolded, matched] = [1024, 0].map(|few| {
        let mut system = NetSystem::unfolding(&net, few).map_err(|e| e.in_file(&net.source))?;
        let (state, mut next) = (system.initial()?, Successors::default());
        system.successors(&state, &mut next)?;
        let mut shown: Vec<_> = next.iter().map(|(_, state)| show(&system, state)).collect();
        shown.sort();
        Ok(shown)
    });
    assert_eq!(unfolded, matched, "{text}");
    unfolded
}

#[test]
fn each_binding_gives_one_successor() {
    for (initial, rule, expected) in [
        ("3 * a", "take = '2 * a'; give = 'b'", &["a 1; b 1"][..]),
        ("a", "take = '2 * a'", &[]),
        ("2 * d(1) + d(2)", "take = 'd(x)'", &["d (1), (2)", "d 2 * (1)"]),
        ("d(1)", "take = 'd(x) + d(y)'", &[]),
        ("d(1) + d(2)", "take = 'd(_) + d(_)'", &["", ""]),
        ("pair(1, 1) + pair(1, 2)", "take = 'pair(x, x)'", &["pair (1, 2)"]),
        ("pair(2, 1) + pair(3, 1)", "take = 'pair(x + 1, x)'", &["pair (3, 1)"]),
        ("d(3) + e(0)", "take = 'd(x) + e(x + 1)'", &[]),
        (
            "d(1) + d(2)",
            "take = 'd(x)'; guard = 'x > 1'; give = 'n(x * 500)'",
            &["d (1); n (1000)"],
        ),
        ("a", "take = 'a'; choose = { x = 'Colour' }; give = 'c(x)'", &["c (green)", "c (red)"]),
        ("a", "take = 'a'; give = 'c(_)'", &["c (green), (red)"]),
        ("d(1) + d(2) + e(1)", "take = 'd(x)'; inhibit = 'e(x)'", &["d (1); e (1)"]),
        ("a + pair(1, 2)", "take = 'a'; inhibit = 'pair(_, 2)'", &[]),
        ("a + d(1)", "take = 'a'; inhibit = '2 * d(_)'", &["d (1)"]),
        ("a + d(1) + d(2)", "take = 'a'; inhibit = '2 * d(_)'", &[]),
        ("5 * d(1) + d(2)", "take = 'd(1)'; reset = ['d']; give = 'd(2)'", &["d (2)"]),
        // A fault is none until its binding is enabled.
        ("d(1)", "take = 'd(x)'; guard = 'div(2, x) == 2'; give = 'd(x + 1)'", &["d (2)"]),
    ] {
        assert_eq!(successors(&one_rule(initial, rule)).unwrap(), expected, "{rule}");
    }
}

#[test]
fn a_safe_net_can_stop_being_so() {
    let text = "initial = 'a + b'\n[places]\na = []\nb = []\n\
                [transitions]\nt = { take = 'a', give = 'b' }\nu = { take = 'b' }";
    assert_eq!(successors(text).unwrap(), ["a 1", "b 2"]);
}

#[test]
fn a_fault_names_its_cause_and_its_line() {
    for (initial, rule, cause) in [
        ("d(3)", "take = 'd(x)'; give = 'd(x + 1)'", "cannot hold (4) when `t` fires with x = 3"),
        ("d(0)", "take = 'd(x)'; guard = '1 % x == 0'", "divides by zero"),
        ("n(9223372036854775807)", "take = 'n(x)'; give = 'n(x + 1)'", "64 bits"),
        ("a", "take = 'pair(x)'", "2 fields"),
        ("a", "take = 'd(x)'; give = 'c(x)'", "expected a string"),
        ("a", "take = 'd(x)'; guard = 'x + 1'", "expected a boolean"),
        ("a", "take = 'd(x)'; guard = 'y > 1'", "unknown name `y`"),
        ("a", "take = 'd(x)'; give = 'n(x / 2)'", "fraction"),
        ("a", "take = 'd(7)'", "7 is not in 0..3"),
        ("a", "take = 'c(red)'", "would be a variable"),
        ("a", "take = 'c(x)'; guard = \"x == 'rde'\"", "`rde` is not a value"),
    ] {
        let text = one_rule(initial, rule);
        let error = successors(&text).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(error.place(), Some(("net.toml", text.lines().count())), "{error}");
    }
    let error = successors(&one_rule("a", "choose = { x = 'Int' }; give = 'n(x)'")).unwrap_err();
    assert!(error.message().contains("no input binds `x`"), "{error}");
}

#[test]
fn matching_and_unfolding_reach_the_same_markings() {
    let net = net(include_str!("philosophers.toml")).unwrap();
    let [unfolded, matched] = [1024, 0].map(|few| {
        let mut system = NetSystem::unfolding(&net, few).unwrap();
        let mut states = IndexSet::from([system.initial().unwrap()]);
        let (mut done, mut edges) = (0, 0);
        while let Some(state) = states.get_index(done) {
            let mut next = Successors::default();
            system.successors(state, &mut next).unwrap();
            states.extend(next.iter().map(|(_, state)| state.to_vec()));
            (done, edges) = (done + 1, edges + next.iter().len());
        }
        assert_eq!((states.len(), edges), (243, 945));
        states.iter().map(|state| show(&system, state)).collect::<BTreeSet<_>>()
    });
    assert_eq!(unfolded, matched);
}

#[test]
fn conditions_ask_about_tokens_and_transitions() {
    let text = one_rule("2 * a + pair(1, 2) + pair(3, 2) + c('red')", "take = 'a'");
    let mut system = NetSystem::new(&net(&text).unwrap()).unwrap();
    let state = system.initial().unwrap();
    let mut ask = |text| {
        let atom = system.atom(&Expr::parse(text).unwrap()).map_err(|error| error.message)?;
        Ok::<_, String>(system.holds(atom, &state).unwrap())
    };
    for text in [
        "a and not b",
        "pair(_, 2) and not pair(2, _)",
        "c('red') and not c('green')",
        "count(a, 'b', pair(_, 1 + 1)) === 4",
        "enabled(t)",
        "if(b, 0, max(abs(-7), min(1, 2))) == 7 and div(-7, 2) == -4",
    ] {
        assert_eq!(ask(text), Ok(true), "{text}");
    }
    for (text, cause) in [
        ("pari", "unknown name"),
        ("pair(1)", "2 fields"),
        ("a > 1", "expected an integer"),
        ("count(z) > 1", "unknown place"),
        ("enabled(u)", "unknown transition"),
        ("min(1) > 0", "takes 2 arguments"),
    ] {
        assert!(ask(text).unwrap_err().contains(cause), "{text}");
    }
}

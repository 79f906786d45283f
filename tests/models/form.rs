//! The TOML form of a net.

use gridwitness_model_check::Design;
use gridwitness_sim_core::Source;

use crate::{assert_refused, failures, parse, refusal, search};

const BUFFER: &str = include_str!("fixtures/buffer.toml");

#[test]
fn every_kind_of_arc_has_its_meaning() {
    let findings = search(parse(BUFFER));
    assert_eq!(
        failures(&findings),
        ["tight", "always_drains", "stops", "no_alarm", "can_overdraw", "stops_fairly"]
    );
}

#[test]
fn clauses_and_weights_size_a_marking() {
    let findings = search(parse(
        r#"
        initial = ["for i in 1..n: for c in Colour: if i != 2: i * (p(i, c) + q)", "if n > 9: q"]
        constants = { n = 3 }
        types = { Colour = ["red", "a: b"] }
        places = { p = ["Int", "Colour"], q = [] }
        properties.exact = "always {count(q) == 8 and count(p(3, 'a: b')) == 3 and not p(2, _)}"
        "#,
    ));
    assert_eq!(failures(&findings), [""; 0]);
}

#[test]
fn a_read_arc_puts_back_the_token_that_it_matched() {
    let findings = search(parse(
        r#"
        initial = "p(1) + p(2)"
        places.p = "0..9"
        transitions.look.read = "p(_)"
        "#,
    ));
    assert_eq!((findings.states, findings.edges), (1, 2));
}

#[test]
fn a_mistake_is_placed_and_has_a_remedy() {
    let cases: &[(_, &[&str])] = &[
        (("[constants]", "[constant]"), &["unknown key", "`constants`"]),
        (("inhibit =", "inhibits ="), &["unknown key", "`inhibit`"]),
        (("last = 3", "last = 3.5"), &["whole number"]),
        (("\"0..1\"", "\"0..lats\""), &["`lats`", "`last`"]),
        (("\"0..1\"", "\"0..true\""), &["expected an integer"]),
        (("[\"run\", \"stop\"]", "[\"run\", \"run\"]"), &["twice"]),
        (("mode = \"Mode\"", "mode = \"Mod\""), &["unknown type", "`Mode`"]),
        (("[\"Int\", \"Lane\"]", "\"Int, Lane\""), &["unknown type", "list the fields"]),
        (("credit = []", "credit = 3"), &["needs a list"]),
        (("credit = []", "my-credit = []"), &["cannot name a place"]),
        (("credit = []", "last = []"), &["already"]),
        (("\"next(n)\"", "\"nxt(n)\""), &["unknown place", "`next`"]),
        (("\"next(n)\"", "\"if false: nxt(n)\""), &["unknown place"]),
        (("\"next(n)\"", "\"next(n), credit\""), &["join tokens with `+`"]),
        (("\"next(n)\"", "\"next(n) - credit\""), &["not a token"]),
        (("\"next(n)\"", "\"next(n, 1)\""), &["`next`"]),
        (("6 * credit", "-6 * credit"), &["-6 copies"]),
        (("6 * credit", "for i in Int: credit"), &["more than"]),
        (("6 * credit", "for i in 1..999: for j in 1..999: credit"), &["more than"]),
        (("6 * credit", "for i in Lane credit"), &["no `:`"]),
        (("6 * credit", "if last: credit"), &["expected a boolean"]),
        (("n <= last", "n <= 'last'"), &["expected an integer"]),
        (("n <= last", "n <= "), &["expected a value"]),
        (("next(n + 1)", "next(true)"), &["integer"]),
        (("next(n + 1)", "next(lasst)"), &["no input binds", "`last`", "`choose`"]),
        (("reset = \"buffer\"", "reset = \"bufer\""), &["`buffer`"]),
        (("count(buffer) <= 4", "count(bufer) <= 4"), &["`buffer`"]),
        (("last = 3", "last = "), &["TOML"]),
    ];
    for (change, words) in cases {
        assert_refused(BUFFER, *change, words);
    }
    assert!(refusal("").message().contains("no places"));
}

#[test]
fn a_constant_is_set_in_the_type_that_the_file_gives_it() {
    let source = Source::new("a.toml", "places.p = []\nconstants = { n = 1, on = false, s = 'a' }");
    let read = |argument: &str| Design::read(&source, &[argument.to_owned()]);
    for (name, text, value) in
        [("n", " -1_000", "-1000"), ("on", "True", "true"), ("s", "12", "12")]
    {
        let design = read(&format!("constants.{name}={text}")).unwrap();
        assert_eq!(design.net.constants[name].to_string(), value);
    }
    for (argument, words) in [
        ("constants.n=many", "needs an integer"),
        ("constants.onn=true", "did you mean `constants.on`"),
        ("n=2", "did you mean `constants.n`"),
        ("constants.n", "KEY=VALUE"),
    ] {
        let error = read(argument).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

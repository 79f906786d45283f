//! The expression language: what it computes and what it refuses.

use gridwitness_sim_core::observe::{Field, FieldKind, FieldValue, Word};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, Hosts};
use gridwitness_verifier::expr::{Condition, Expr, ExprError, FieldScope};

const FIELDS: [Field; 5] = [
    Field::of::<i64>("n"),
    Field::of::<f64>("price"),
    Field::of::<bool>("on"),
    Field::of::<HostId>("host"),
    Field { name: "message", kind: FieldKind::Label(&["Bid", "BidRsp"]) },
];

fn compile(text: &str) -> Result<Condition, ExprError> {
    let mut hosts = Hosts::default();
    hosts.add_group("suburb", 30);
    Condition::compile(&Expr::parse(text)?, &FieldScope { fields: &FIELDS, hosts: &hosts })
}

fn values() -> [Word; 5] {
    [7.word(), 0.5.word(), true.word(), HostId(7).word(), 1.word()]
}

#[test]
fn conditions_and_their_negations() {
    for text in [
        "on",
        "on == TRUE AND n != 8",
        "n > 6 && n >= 7 && n < 8 && n <= 7 && -1 < n",
        "1 + 2 * 3 == n and (1 + 2) * 3 == 9 and 10 - 2 - 1 == n",
        "n / 2 == 3.5 and n % 4 == 3 and -n % 4 == 1 and 7.5 % 2 == 1.5",
        "price < 1 and price * 14 == n and price == 5e-1 and -price == -.5 and 1_000 > n",
        "true or false and false",
        "not n == 8 and !false || false",
        "message == \"BidRsp\" and 'Bid' != message",
        "host == 'suburb-7' and host == host and 'a' != 'b'",
        "9007199254740993 > 9007199254740992",
    ] {
        assert!(compile(text).unwrap().holds(&values()), "{text}");
        assert!(!compile(&format!("not ({text})")).unwrap().holds(&values()), "{text}");
    }
}

#[test]
fn a_comparison_with_an_absent_value_is_false() {
    for text in ["n == 0", "n != 0", "n > 0", "n == n", "n + 1 != 0", "price != 1", "on"]
        .into_iter()
        .chain(["message != 'Bid'", "host != 'suburb-1'"])
    {
        assert!(!compile(text).unwrap().holds(&[Word::ABSENT; 5]), "{text}");
        assert!(compile(&format!("not {text}")).unwrap().holds(&[Word::ABSENT; 5]), "{text}");
    }
    for text in ["n / 0 != 0", "n % 0 != 1", "n != 1 % 0", "n * 9223372036854775807 != 0"] {
        assert!(!compile(text).unwrap().holds(&values()), "{text}");
    }
}

#[test]
fn integer_comparisons_are_exact_at_the_extremes() {
    let edges = [i64::MIN + 1, -1, 0, 1, i64::MAX - 1, i64::MAX];
    for (n, bound) in edges.into_iter().flat_map(|n| edges.map(|bound| (n, bound))) {
        let truths = [n == bound, n != bound, n < bound, n <= bound, n > bound, n >= bound];
        for (symbol, truth) in ["==", "!=", "<", "<=", ">", ">="].into_iter().zip(truths) {
            // The second form is not an interval, so it takes the general path.
            for text in [format!("n {symbol} {bound}"), format!("n + 0 {symbol} {bound}")] {
                assert_eq!(compile(&text).unwrap().holds(&[n.word()]), truth, "{text} with {n}");
            }
        }
    }
}

#[test]
fn a_fault_is_marked_and_explained() {
    for (text, marked, message, help) in [
        ("", "", "the expression ends", "a name"),
        ("n = 1", "=", "no meaning", "`==`"),
        ("on & on", "&", "no meaning", "`and`"),
        ("price > 0,5", ",", "no meaning", "decimal point"),
        ("message == “Bid”", "“", "no meaning", "straight quotes"),
        ("message == 'Bid", "'Bid", "not closed", "end it"),
        ("n > 5kW", "5kW", "as a number", "no unit"),
        ("n > 99999999999999999999", "99999999999999999999", "as a number", "64 bits"),
        ("0 < n < 9", "<", "chained", "and"),
        ("(on", "", "expected `)`", "close"),
        ("on)", ")", "closes nothing", "remove"),
        ("on on", "on", "expected an operator", "and"),
        ("prise > 0", "prise", "unknown name", "`price`?"),
        ("message == Bid", "Bid", "unknown name", "quote it"),
        ("message == 'bid'", "'bid'", "unknown label", "`Bid`?"),
        ("host == 'town-1'", "'town-1'", "unknown host", "suburb-0 to suburb-29"),
        ("n + 1", "n + 1", "expected a condition", "compare"),
        ("host < 3", "host", "this is a host", "`==`"),
        ("on and host == 3", "host == 3", "a host with an integer", "quotes"),
        ("n == '7'", "'7'", "an integer with a string", "remove the quotes"),
        ("'a' + 1 > 0", "'a'", "a string cannot", "compare"),
    ] {
        let error = compile(text).unwrap_err();
        assert_eq!(&text[error.span.clone()], marked, "{text}");
        assert!(error.message.contains(message) && error.help.contains(help), "{text}: {error:?}");
    }
}

#[test]
fn depth_is_bounded() {
    for (before, after) in [("(", ")"), ("not ", ""), ("", " or on"), ("(", " or on or on)")] {
        let nested = |times| format!("{}on{}", before.repeat(times), after.repeat(times));
        assert!(compile(&nested(Expr::MAX_DEPTH / 4)).unwrap().holds(&values()));
        assert!(compile(&nested(100_000)).unwrap_err().message.contains("operators deep"));
    }
}

#[test]
fn jumbled_tokens_compile_or_are_refused_in_place() {
    let tokens =
        Vec::from_iter("n price on host 'Bid' 0 1e 2.5 é ( ) - / % == < ! or '".split(' '));
    let mut compiled = 0;
    for case in 0..20_000 {
        let key = Key::new(case);
        let token = |place| tokens[key.with(place).below(tokens.len() as u64) as usize];
        let text = String::from_iter((0..=key.below(6)).map(token));
        match compile(&text) {
            Ok(condition) => compiled += u32::from(condition.holds(&values())),
            Err(error) => assert!(text.get(error.span).is_some(), "{text}"),
        }
    }
    assert!(compiled > 100, "{compiled}");
}

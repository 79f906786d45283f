//! Text, previous values and the fields of events, in properties.

use super::*;

#[test]
fn samples_may_be_text() {
    expect(
        property("always {status == 'Accepted' or status == 'Idle'}"),
        &[
            ("status=Idle; status=Accepted", "held"),
            ("status=Idle; status=Blocked", "2: status = 'Blocked'"),
        ],
    );
    expect(property("always {v == '1.10'}"), &[("v=\"1.10\"", "held"), ("v=1.1", "1: v = 1.1")]);
    expect(
        property("always (send S -> {a == b})"),
        &[("a=x; b=x; A!S", "held"), ("a=x; b=y; A!S", "3: a = 'x', b = 'y'")],
    );
    expect(
        diagram("opt {mode == 'eco'}\nA ->] : M\nend"),
        &[("mode=eco; A!M", "held"), ("mode=x; A!M", "2: mode = 'x'")],
    );
    let report = as_run(&property("never {x > 5}").unwrap(), &[], "x=1; x=high");
    assert_eq!(outcome(&report), "pending");
}

#[test]
fn the_previous_value_is_that_of_the_slice() {
    for text in [
        "always {wh > previous(wh)}",
        "never {wh <= previous(wh)}",
        "historically {wh > previous(wh)}",
    ] {
        expect(
            property(&format!("for each id: {text}")),
            &[
                ("wh=5; wh=1 id=2; wh=6; wh=2 id=2; wh=0 id=3", "held"),
                ("wh=5; wh=6; wh=6", "3: wh = 6, previous(wh) = 6"),
                ("wh=9007199254740992; wh=9007199254740993", "held"),
            ],
        );
    }
    expect(
        property("always (send M -> {n == previous(n) + 1})"),
        &[("n=1; A!M; n=2; A!M", "held"), ("n=1; A!M; n=3; A!M", "4: n = 3, previous(n) = 1")],
    );
    expect(
        property("{s != previous(s)} leads to send Told within 1s"),
        &[
            ("s=a; s=a; s=b; A!Told; s=b; s=b", "held"),
            ("s=a; A!Told; s=b; s=b; s=b", "4: s = 'b', previous(s) = 'b'"),
        ],
    );
    expect(
        property("eventually {n > previous(n)} within 3s"),
        &[("n=2; n=3", "held"), ("n=3; n=2; n=1; n=0", "3: n = 1, previous(n) = 2")],
    );
}

#[test]
fn a_where_picks_events_by_their_fields() {
    expect(
        property("never receive Stop where {tx <= 0}"),
        &[
            ("H?Stop tx=1", "held"),
            ("H?Stop tx=1; H?Stop tx=0", "2: tx = 0"),
            ("H?Stop tx=1; H?Stop", "pending"),
        ],
    );
    expect(
        property("for each id: send R where {s == 'ok'} precedes C send Start"),
        &[("H!R s=ok; C!Start", "held"), ("H!R s=no; H!R s=ok id=2; C!Start", "3:")],
    );
    expect(
        property("send R where {n > 1} at most once"),
        &[("H!R n=2; H!R n=1", "held"), ("H!R n=2; H!R n=3", "2: n = 3")],
    );
}

#[test]
fn misuse_is_refused() {
    for (text, expected) in [
        ("never send S where tx > 0", "expected `{`"),
        ("never send S where {tx == Grant.tx}", "only the fields of its own event"),
        ("always {x > previous(x + 1)}", "takes the name of one sample"),
        ("always {x > previous(previous(x))}", "takes the name of one sample"),
    ] {
        let error = property(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let for_a_model = gridwitness_verifier::logic::Statement::parse("never send S where {x > 0}");
    assert!(for_a_model.unwrap_err().message.contains("no fields"));
}

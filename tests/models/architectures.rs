//! Structural checks, and what flattening makes of ports.

use crate::{assert_refused, failures, parse, refusal, search};

const PUBLISH_SUBSCRIBE: &str = include_str!("../../models/publish-subscribe.toml");

/// A meter inside a home, whose readings a connector copies to two listeners.
const NESTED: &str = r#"
initial = "Home.Meter.due(7)"
end = "Billing.seen and Grid.seen"
connectors.Radio.pipes.copy = "Home.uplink -> Billing.reading, Grid.reading"

[properties]
both_hear = "Meter send reading leads to {Billing.seen(7) and Grid.seen(7)}"
one_place = "always {Home.uplink == Home.Meter.reading}"

[components.Home]
out.uplink = "Int"
attach = "Meter.reading -> uplink"
properties.sends = "{enabled(Meter.report)} leads to {uplink(7)}"

[components.Home.components.Meter]
out.reading = "Int"
places.due = "Int"
transitions.report = { take = "due(kw)", give = "reading(kw)" }
properties.silent = "never {reading}"

[components.Billing]
in.reading = "Int"
places.seen = "Int"
transitions.book = { take = "reading(kw)", give = "seen(kw)" }

[components.Grid]
in.reading = "Int"
places.seen = "Int"
transitions.note = { take = "reading(kw)", give = "seen(kw)" }
"#;

#[test]
fn nested_parts_become_one_net_with_all_their_properties() {
    let findings = search(parse(NESTED));
    assert_eq!((findings.states, findings.has_deadlock()), (6, Some(false)));
    assert_eq!(findings.properties.len(), 4);
    assert_eq!(failures(&findings), ["Home.Meter.silent"]);
}

#[test]
fn a_fault_in_the_wiring_is_placed() {
    let cases: &[(_, &[&str])] = &[
        (("Grid.reading\"", "Grid.readings\""), &["unknown port", "`Grid.reading`"]),
        (("Home.uplink ->", "Home.Meter.reading ->"), &["unknown port"]),
        (("Home.uplink ->", "Grid.reading ->"), &["cannot come from `Grid.reading`"]),
        (("Meter.reading -> uplink", "uplink -> Meter.reading"), &["cannot come from `uplink`"]),
        (("Meter.reading -> uplink", "Meter.reading"), &["no `->`"]),
        (
            ("out.uplink = \"Int\"", "out = { uplink = \"Int\", spare = [] }"),
            &["`Home.spare` is not attached"],
        ),
        (("take = \"due(kw)\"", "take = \"reading(kw)\""), &["takes from `reading`", "`out` port"]),
        (("give = \"seen(kw)\"", "give = \"reading(kw)\""), &["gives to `reading`", "`in` port"]),
        (("give = \"seen(kw)\"", "give = \"Grid.seen(kw)\""), &["unknown place"]),
        (("take = \"due(kw)\"", "take = \"due(kw)\", reset = \"reading\""), &["resets `reading`"]),
        (("never {reading}", "never Grid receive reading"), &["no step of `Home.Meter`"]),
        (("never {reading}", "never {seen}"), &["unknown name `seen`"]),
    ];
    for (change, words) in cases {
        assert_refused(NESTED, *change, words);
    }
}

#[test]
fn all_structural_faults_are_reported_together() {
    let broken = NESTED.replace("attach = \"Meter.reading -> uplink\"", "").replacen(
        "in.reading = \"Int\"",
        "in.reading = \"Bool\"",
        1,
    );
    let error = refusal(&broken);
    let faults = [&error].into_iter().chain(error.others()).map(|fault| fault.message());
    assert_eq!(
        Vec::from_iter(faults),
        [
            "`Home.uplink` carries (int), but `Billing.reading` carries (bool)",
            "port `Home.uplink` leads to no part inside",
            "port `Home.Meter.reading` is not attached",
        ]
    );
}

#[test]
fn attachments_cannot_join_ports_that_were_not_meant_to_meet() {
    let error = refusal(
        r#"
        attach = ["A.p -> X.p, Y.p", "B.p -> Y.p"]
        components = { A.out.p = [], B.out.p = [], X.in.p = [], Y.in.p = [] }
        "#,
    );
    assert_eq!(error.message(), "this also lets tokens from `B.p` reach `X.p`");
}

#[test]
fn publish_subscribe_is_held_to_its_style() {
    let cases: &[(_, &[&str])] = &[
        (("\"publish-subscribe\"", "\"publish_subscribe\""), &["`publish-subscribe`"]),
        (("-> Bus.message", "-> Channel.notice"), &["no `Publisher` send to a `Channel`"]),
        (("-> Channel.notice", "-> Channel.notice, Subscriber.delivery"), &["attached twice"]),
        (("kind = \"Channel\"", "kind = \"Chanel\""), &["no kind", "`Channel`"]),
        (("kind = \"Channel\"", "kind = \"EventBus\""), &["kind of connector"]),
    ];
    for (change, words) in cases {
        assert_refused(PUBLISH_SUBSCRIBE, *change, words);
    }
    let error = refusal(&PUBLISH_SUBSCRIBE.replace("kind = \"Subscriber\"", "")).to_string();
    assert!(
        error.contains("needs 1 part of kind `Subscriber`") && error.contains("needs a `kind`")
    );
}

#[test]
fn a_model_can_state_its_own_style() {
    let layers = r#"
        attach = "Screen.call -> Store.call"
        style = { Upper = { to = "Lower" }, Lower = { at_least = 1 } }
        components.Screen = { kind = "Upper", out.call = [] }
        components.Store = { kind = "Lower", in.call = [] }
    "#;
    parse(layers);
    let upside_down = layers.replace("{ to = \"Lower\" }", "{}");
    assert!(refusal(&upside_down).message().contains("no `Upper` send to a `Lower`"));
    assert_refused(layers, ("to = \"Lower\"", "to = \"Lowr\""), &["`Lower`"]);
}

#[test]
fn the_events_in_a_property_are_those_of_its_own_part() {
    let findings = search(parse(
        r#"
        attach = "W.m -> A.m"
        properties = { outer = "never W send m", inner = "never 'A.W' receive m" }
        [components.W]
        initial = "a"
        places.a = []
        out.m = []
        transitions.t = { take = "a", give = "m", sends = "Hello" }
        [components.A]
        in.m = []
        attach = "m -> W.m"
        properties.named = "never W send Hello"
        properties.open = "never send Hello"
        properties.deaf = "never W receive m"
        [components.A.components.W]
        in.m = []
        transitions.one.take = "m"
        transitions.two = { take = "2 * m", sends = "Hello" }
        properties.own = "never W send Hello"
        "#,
    ));
    assert_eq!(failures(&findings), ["outer", "inner", "A.deaf"]);
}

//! The `where` of a diagram's messages.

use gridwitness_verifier::Cause;

use super::*;

const SESSION: &str = "H ->> C : Grant(tx)\nC ->> H : Stop(tx) where {tx == Grant.tx}";

fn session(tx: [&str; 4]) -> String {
    let ends = ["H!Grant", "C?Grant", "C!Stop", "H?Stop"].into_iter().zip(tx);
    Vec::from_iter(ends.map(|(end, tx)| format!("{end} {tx}"))).join(";")
}

#[test]
fn a_condition_is_judged_at_both_ends_against_what_was_sent() {
    let (big, next) = ("tx=9007199254740993", "tx=9007199254740992");
    expect(
        diagram(SESSION),
        &[
            (&session(["tx=7", "tx=7", "tx=7.0", "tx=\"7\""]), "held"),
            (&session(["tx=a7", "tx=a7", "tx=A7", "tx=A7"]), "3: tx = 'A7', Grant.tx = 'a7'"),
            (&session(["tx=7", "tx=8", "tx=8", "tx=8"]), "3: tx = 8, Grant.tx = 7"),
            (&session(["tx=7", "tx=7", "tx=7", "tx=8"]), "4: tx = 8, Grant.tx = 7"),
            (
                &session([big, big, next, next]),
                "3: tx = 9007199254740992, Grant.tx = 9007199254740993",
            ),
        ],
    );
    let report = as_run(&diagram(SESSION).unwrap(), &[], &session(["tx=7", "tx=7", "tx=8", ""]));
    assert_eq!((report.violations[0].cause, report.violations[0].first.line), (Cause::Data, 3));
    let text = report.to_string();
    assert!(text.contains("observed send Stop, where {tx == Grant.tx} was false"), "{text}");
    assert!(text.contains("values: tx = 8, Grant.tx = 7"), "{text}");
    assert_eq!(serde_json::from_value::<CheckReport>(json!(report)).unwrap(), report);
}

#[test]
fn two_texts_are_equal_only_if_they_are_the_same_text() {
    for (granted, stopped) in [("00E123", "00E456"), ("007", "7"), ("1.10", "1.1"), ("7", "7.0")] {
        let expected = format!("3: tx = '{stopped}', Grant.tx = '{granted}'");
        let [granted, stopped] = [granted, stopped].map(|tx| format!("tx=\"{tx}\""));
        expect(
            diagram(SESSION),
            &[
                (&session([&granted, &granted, &stopped, &stopped]), &expected),
                (&session([&*granted; 4]), "held"),
            ],
        );
    }
}

#[test]
fn a_condition_that_is_only_prose_gets_a_note() {
    let notes = |label| match diagram(&format!("A ->> B : {label}")).unwrap() {
        Specification::Diagram(automaton) => automaton.notes().concat(),
        _ => unreachable!(),
    };
    for label in ["Stop() {tx == G.tx}", "Stop() when {ok}", "Stop(where {tx == G.tx})"] {
        assert!(notes(label).contains("}` is prose"), "{label}");
    }
    assert_eq!(notes("GET /meters/{id}"), "");
}

#[test]
fn a_reference_that_can_never_resolve_is_refused() {
    for (body, expected) in [
        ("H ->> C : Stop where {Stop.tx > 0}", "own field as `tx`"),
        ("H ->> C : G where {tx == Stop.tx}\nC ->> H : Stop", "no `Stop` can come earlier"),
        ("alt\nH ->> C : G\nelse\nH ->> C : S where {G.tx > 0}\nend", "d.puml:5"),
        ("H ->> C : Set-Limit\nC ->> H : S where {Set-Limit.tx > 0}", "its name has `-`"),
    ] {
        let error = diagram(body).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    diagram("loop\nH ->> C : G where {tx > Stop.tx}\nC ->> H : Stop\nend").unwrap();
}

#[test]
fn a_field_that_is_missing_or_no_number_gives_no_pass() {
    expect(
        diagram(SESSION),
        &[
            (&session(["tx=7", "tx=7", "", ""]), "3: Grant.tx = 7"),
            (&session(["", "", "tx=7", "tx=7"]), "3: tx = 7"),
            (&session(["tx=7", "tx=7", "tx=7", ""]), "4: Grant.tx = 7"),
            (&session(["tx=7", "", "tx=7", "tx=7"]), "held"),
        ],
    );
    expect(diagram("A ->] : M where {not x < 0}"), &[("A!M", "1:"), ("A!M x=low", "1: x = 'low'")]);
    let either = "alt\nA ->] : R where {ok and tx > 0}\nelse\nA ->] : R where {not ok}\nend";
    expect(diagram(either), &[("A!R ok=false", "held"), ("A!R ok=true", "1: ok = true")]);
    expect(diagram("loop\nA ->] : M where {whh >= M.wh}\nend"), &[("A!M wh=1", "pending")]);
    let report = as_run(&diagram("A ->] : M where {x != 'a'}").unwrap(), &[], "A!M");
    assert_eq!(report.violations[0].reason.as_deref(), Some("where {x != 'a'} lacked `x`"));
}

#[test]
fn only_what_reads_a_message_that_never_came_holds_for_that() {
    expect(
        diagram("opt\nA ->] : G\nend\nA ->] : S where {not tx != G.tx and tx > 0}"),
        &[
            ("A!S tx=1", "held"),
            ("A!S tx=0", "1: tx = 0"),
            ("A!G tx=2; A!S tx=1", "2: tx = 1, G.tx = 2"),
        ],
    );
}

#[test]
fn a_message_in_flight_is_judged_by_what_came_before_its_send() {
    expect(
        diagram("loop\nA ->> B : M where {wh > M.wh}\nend"),
        &[
            ("A!M wh=1; A!M wh=2; A!M wh=3; B?M wh=1; B?M wh=2; B?M wh=3", "held"),
            ("A!M wh=1; A!M wh=2; A!M wh=3; B?M wh=3; B?M wh=1; B?M wh=2", "held"),
            ("A!M wh=5; B?M wh=5; A!M wh=6; A!M wh=7; B?M wh=4", "5: wh = 4, M.wh = 5"),
            ("A!M wh=5; B?M wh=5; A!M wh=5", "3: wh = 5, M.wh = 5"),
        ],
    );
}

#[test]
fn a_reference_is_to_the_latest_send_whoever_has_received_it() {
    let stop = "C ->] : Stop where {tx == Grant.tx}";
    let overtaken = "H!Grant tx=1; H!Grant tx=2; C?Grant tx=2; C?Grant tx=1; C!Stop";
    expect(
        diagram(&format!("loop\nH ->> C : Grant\nend\n{stop}")),
        &[
            (&format!("{overtaken} tx=2"), "held"),
            (&format!("{overtaken} tx=1"), "5: tx = 1, Grant.tx = 2"),
        ],
    );
    for second in ["H ->x C : Grant", "H ->] : Grant"] {
        expect(
            diagram(&format!("H ->> C : Grant\n{second}\n{stop}")),
            &[("H!Grant tx=1; C?Grant tx=1; H!Grant tx=2; C!Stop tx=1", "4: tx = 1, Grant.tx = 2")],
        );
    }
    expect(
        diagram(
            "loop\nalt\nA -> H : M where {n > M.n}\nelse\nB -> H : M where {n > M.n}\nend\nend",
        ),
        &[("A!M n=1; H?M n=1; B!M n=5; H?M n=5; A!M n=2", "5: n = 2, M.n = 5")],
    );
    let ordered = "A ->> B : R where {x == 1}\nA ->> B : R where {x == 2}";
    expect(diagram(ordered), &[("A!R x=1; A!R x=2; B?R x=2", "3: x = 2")]);
    let lost = "M ->> H : P\nM ->x H : Q\nH ->] : act() where {p == Q.p}";
    expect(diagram(lost), &[("M!P; M!Q p=2; H?P; H!act p=1", "4: p = 1, Q.p = 2")]);
}

#[test]
fn conditions_choose_among_operands() {
    let reply =
        "alt\nA ->> B : R where {s == 'ok'}\nB ->] : On\nelse\nA ->> B : R where {s == 'no'}\nend";
    expect(
        diagram(reply),
        &[
            ("A!R s=ok; B?R s=ok; B!On", "held"),
            ("A!R s=no; B?R s=no", "held"),
            ("A!R s=no; B?R s=no; B!On", "3:"),
            ("A!R s=no; B?R s=ok", "2: s = 'ok'"),
            ("A!R s=eh", "1: s = 'eh'"),
        ],
    );
    assert_eq!(both(&diagram(reply).unwrap(), &["A!R"], "B?R s=no; B!On"), "2:");
    expect(
        diagram("loop\nalt\nA ->> B : R where {x > 0}\nelse\nA ->> B : R where {x < 0}\nend\nend"),
        &[
            ("A!R x=1; A!R x=-1; B?R x=-1; B?R x=1", "held"),
            ("A!R x=1; B?R x=0", "2: x = 0"),
            ("A!R x=1; B?R x=-1", "2: x = -1"),
        ],
    );
    expect(
        diagram("alt {hot}\nA ->] : R where {x > 0}\nelse\nA ->] : R where {x < 0}\nend"),
        &[("hot=1; A!R x=1", "held"), ("hot=0; A!R x=1", "2: x = 1, hot = 0")],
    );
}

#[test]
fn a_message_whose_send_is_hidden_is_taken_as_it_was_received() {
    let (session_diagram, script) =
        (diagram(SESSION).unwrap(), session(["tx=7", "tx=8", "tx=8", "tx=8"]));
    assert_eq!(both(&session_diagram, &["H!Grant"], &script), "held");
    assert_eq!(both(&session_diagram, &["C?Grant", "C!Stop"], &script), "4: tx = 8, Grant.tx = 7");
    let report = as_run(&session_diagram, &["H!Grant", "C?Grant"], &script);
    assert!(report.notes[0].contains("as far as it reads the hidden `Grant`"), "{report}");
}

#[test]
fn instances_share_nothing_but_broadcasts() {
    expect(
        diagram("A ->] : Start\nloop\nA ->] : M where {wh >= M.wh}\nend"),
        &[("A!Start; A!M wh=9; A!Start; A!M wh=1", "held")],
    );
    expect(
        diagram("H ->] : Bid\n[-> H : P\nH ->] : act where {p == P.p}"),
        &[("H!Bid; H!Bid id=b; H?P p=3 id=*; H!act p=3; H!act p=4 id=b", "5: p = 4, P.p = 3")],
    );
    let rising = diagram("loop\nA ->] : M where {wh >= M.wh}\nend").unwrap();
    let script = "A!M wh=9; A!M wh=1 id=2.0; A!M wh=0 id=\"2\"";
    assert_eq!(outcome(&as_run(&rising, &[], script)), "3: wh = 0, M.wh = 1");
}

#[test]
fn a_partial_instance_is_judged_by_what_was_seen_of_it() {
    let text = "A ->] : G\nloop\nA ->> B : M where {wh > M.wh and tx == G.tx}\nend\nA ->] : Stop";
    let partial = |script| {
        let options = Options::default().with_skip_partial(true);
        as_trace(&diagram(text).unwrap(), options, script)
    };
    let report =
        partial("A!M wh=2 tx=1; B?M wh=1 tx=1; A!M wh=3 tx=1; B?M wh=2 tx=1; B?M wh=3 tx=1");
    assert_eq!((report.skipped, report.violated), (1, 0), "{report}");
    assert_eq!(outcome(&partial("B?M wh=2 tx=1; A!M wh=1 tx=1")), "2: wh = 1, M.wh = 2, tx = 1");
}

#[test]
fn names_may_have_dots_and_other_braces_are_text() {
    let dotted = "A ->] : S\nA ->] : S.conf\nA ->] : M(q where {a}) {b} where {info.n == S.conf.n and s != '}'}";
    expect(
        diagram(dotted),
        &[("A!S n=1; A!S.conf n=2; A!M info.n=1 s=a", "3: info.n = 1, S.conf.n = 2, s = 'a'")],
    );
    let Specification::Diagram(prose) = diagram("A ->> B : M() where x > 0").unwrap() else {
        panic!()
    };
    assert!(prose.notes()[0].contains("`where x > 0` is prose"), "{:?}", prose.notes());
}

#[test]
fn a_bad_condition_is_refused_at_its_place() {
    for (label, expected) in [
        ("M where {tx == Grnt.tx}", "d.puml:3:27"),
        ("M where {tx == Grnt.tx}", "did you mean `Grant`"),
        ("M where {tx = 1}", "`=` has no meaning"),
        ("M where {tx + 1}", "expected a condition"),
        ("M where {tx > 'a'}", "a string cannot be used here"),
        ("M where {Grant. > 1}", "names no field"),
        ("M where {}", "expected a value"),
        ("M where {tx > 1", "has no end"),
        ("M where {a} and {b}", "text follows"),
        ("M where {a > previous(a)}", "in a property's braces"),
        ("where {a}", "a message without a name"),
    ] {
        let error =
            diagram(&format!("A ->> B : Grant\nB -->> A : {label}")).unwrap_err().to_string();
        assert!(error.contains(expected), "{label}\n{error}");
    }
    let arrows = |joint| {
        Vec::from_iter((0..65).map(|n| format!("A ->] : M where {{x == {n}}}\n"))).join(joint)
    };
    assert!(diagram(&arrows("")).unwrap_err().message().contains("over 64 different conditions"));
    let rivals =
        Vec::from_iter((0..9).map(|n| format!("A ->] : M where {{x == {n}}}\n"))).join("else\n");
    assert!(
        diagram(&format!("alt\n{rivals}end")).unwrap_err().message().contains("over 8 conditions")
    );
}

#[test]
fn a_mapping_names_or_computes_the_fields_that_a_site_lacks() {
    let run = |values: &str| {
        let (mut probe, mut hosts) = (Probe::default(), Hosts::default());
        let (home, location) = (hosts.add("home"), Location::caller());
        let fields =
            vec![Field::of::<gridwitness_sim_core::HostId>("host"), Field::of::<Scalar>("w")];
        let (kind, caller) = (SiteKind::Call, None);
        let site =
            probe.expose(Site { kind, type_name: "T", method: "m", caller, fields, location });
        let text =
            format!("instance = []\n[[event]]\nsend = 'M'\ncomponent = 'A'\nsite = {{}}\n{values}");
        let mapping = Mapping::parse(&Source::new("m.toml", text))?;
        let specification = diagram("A ->] : M where {kw < 2 and host == 'home'}")?;
        let mut check = Check::new("c", specification, &mapping, WITHIN, &mut probe, &hosts)?;
        probe.hit(site, |record| record.put([home.word(), Scalar::Integer(2500).word()]));
        check.observe(probe.log(), &mut ());
        Ok::<_, Diagnostic>(outcome(&check.finish(SimTime::ZERO, &mut ())))
    };
    assert_eq!(run("values = { kw = 'w / 1000' }").unwrap(), "0: kw = 2.5, host = 'home'");
    assert_eq!(run("values.kw = 'w - 2499'\nwhen = 'w > 7 and w != 0.5 and w'").unwrap(), "held");
    assert!(run("").unwrap_err().message().contains("has no field `kw`"));
    assert!(run("values.kw = 'ww'").unwrap_err().message().contains("unknown name `ww`"));
}

#[test]
fn the_fields_that_a_check_reads_are_known_beforehand() {
    let names = Check::fields_read(&diagram(SESSION).unwrap(), &Mapping::new(&["home"]).unwrap());
    assert_eq!(Vec::from_iter(names), ["home", "host", "tx"]);
}

//! Mappings and whole checks: from sites to reports, and what is refused before time zero.

use crate::market::{AUCTION, At, MAPPING, Market, second};
use gridwitness_sim_core::observe::{Field, Probe, Site, SiteId, SiteKind, Word};
use gridwitness_sim_core::{Duration, Hosts, Source};
use gridwitness_verifier::automaton::{Automaton, Direction};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::{
    Check, CheckReport, EventView, Listener, Mapping, Verdict, ViolationView,
};
use serde_json::json;

#[derive(Default)]
struct Lines {
    events: Vec<String>,
    violations: Vec<String>,
}

impl Listener for Lines {
    fn violation(&mut self, violation: &ViolationView<'_>) {
        let ViolationView { at, instance, component, expected, observed, .. } = violation;
        self.violations.push(format!("{at} {instance} {component} {expected:?} {observed:?}"));
    }

    fn wants_events(&self) -> bool {
        true
    }

    fn event(&mut self, view: &EventView<'_>) {
        let thread = view.thread.map(ToString::to_string).unwrap_or_default();
        self.events.push(format!("{} {} {thread}", view.event, view.instance));
    }
}

fn run(mapping: &str, script: impl FnOnce(&mut Market)) -> (CheckReport, Lines) {
    let (mut market, mut lines) = (Market::new(), Lines::default());
    let mut check = market.check(mapping).unwrap();
    script(&mut market);
    check.observe(market.probe.log(), &mut lines);
    (check.finish(second(86_400), &mut lines), lines)
}

fn clean_round(market: &mut Market) {
    market.exchange(0, 7, 168);
    market.hit(55, At::Setpoint, [7, 168]);
}

/// The paper's bug: the controller reads a late reply and bids again.
fn rebids(market: &mut Market) {
    for round in 168..180 {
        market.exchange(round * 300, 7, round);
        market.hit(round * 300 + 55, At::Commit, [7, round, 1]);
    }
}

#[test]
fn sites_become_events_in_file_order() {
    let (report, lines) = run(MAPPING, clean_round);
    assert_eq!(report.to_string(), "check round: held (1 held, 0 violated, 0 pending; 6 events)");
    let expected = [
        "send Bid suburb-7/168 suburb-7",
        "receive Bid suburb-7/168 auction",
        "send BidRsp suburb-7/168 auction",
        "receive BidRsp suburb-7/168 suburb-7",
        "send adjustThermostat suburb-7/168 suburb-7",
        "receive adjustThermostat suburb-7/168 suburb-7",
    ];
    assert_eq!(lines.events, expected);
}

#[test]
fn the_papers_bug_is_reported_with_its_evidence() {
    let (report, lines) = run(MAPPING, rebids);
    let site = report.violations[0].first.site.as_ref().unwrap();
    let expected = format!(
        "\
check round: violated (0 held, 12 violated, 0 pending; 60 events)

  12 violations in Controller: expected send adjustThermostat, observed send Bid
    first in suburb-7/168 at +14:00:55 from the start
      +14:00:00  Controller    send Bid        line 2
      +14:00:01  AuctionHouse  receive Bid     line 2
      +14:00:10  AuctionHouse  send BidRsp     line 3
      +14:00:55  Controller    receive BidRsp  line 3
    > +14:00:55  Controller    send Bid
    diagram: round.puml:4
    site: tick ControllerInterface::commit (verifier/tests/suite/market.rs:{})",
        site.line
    );
    assert_eq!(report.to_string(), expected);
    assert_eq!(report.violations[0].further.len(), 4);
    assert_eq!(lines.violations.len(), 12);
    let last = r#"14:55:55 suburb-7/179 Controller ["send adjustThermostat"] Some("send Bid")"#;
    assert_eq!(lines.violations[11], last);
}

#[test]
fn a_report_has_the_fields_of_the_summary_and_reads_back() {
    let (report, _) = run(MAPPING, |market| market.hit(2, At::Commit, [7, 0, 1]));
    let json = serde_json::to_value(&report).unwrap();
    for (pointer, value) in [
        ("/name", json!("round")),
        ("/verdict", json!("violated")),
        ("/events", json!(1)),
        ("/held", json!(0)),
        ("/violated", json!(1)),
        ("/pending", json!(0)),
        ("/violations/0/component", json!("AuctionHouse")),
        ("/violations/0/expected", json!(["receive Bid"])),
        ("/violations/0/observed", json!(null)),
        ("/violations/0/count", json!(1)),
        ("/violations/0/first/time_s", json!(302.0)),
        ("/violations/0/first/instance", json!("suburb-7/0")),
        ("/violations/0/first/trace/0/event", json!("send Bid")),
        ("/violations/0/first/site/name", json!("return Port::poll in AuctionInterface")),
    ] {
        assert_eq!(json.pointer(pointer), Some(&value), "{pointer}");
    }
    assert_eq!(serde_json::from_value::<CheckReport>(json).unwrap(), report);
    assert!(report.to_string().contains("expected receive Bid, missed the deadline of 5min"));
}

#[test]
fn an_absent_or_starred_part_is_a_broadcast() {
    let starred = MAPPING.replace(r#"home = "to""#, r#"home = "*""#);
    for (mapping, to) in [(MAPPING, Word::ABSENT.0), (&starred, 0)] {
        let (report, lines) = run(mapping, |market| {
            for home in 0..3 {
                market.hit(0, At::Commit, [home, 0, 1]);
                market.hit(0, At::AuctionPoll, [AUCTION, 0, home, 0]);
            }
            market.hit(10, At::Reply, [AUCTION, 0, to]);
            for home in 0..3 {
                market.hit(11, At::HomePoll, [home, 0, AUCTION, 1]);
                market.hit(11, At::Setpoint, [home, 0]);
            }
        });
        assert_eq!((report.verdict, report.held), (Verdict::Held, 3));
        assert_eq!(lines.events[6], "send BidRsp */0 auction");
    }
}

#[test]
fn a_key_can_have_any_order_and_length() {
    let with_key = |parts: &str, fields: &str| {
        let mapping = MAPPING.replace(r#""home", "round""#, parts);
        mapping.replace(r#"home = "host""#, &format!(r#"home = "host"{fields}"#))
    };
    for (mapping, instance) in [
        (with_key(r#""round", "home""#, ""), "168/suburb-7"),
        (with_key(r#""home""#, ""), "suburb-7"),
        (with_key(r#""round", "again", "home""#, r#", again = "round""#), "168/168/suburb-7"),
    ] {
        assert_eq!(run(&mapping, clean_round).0.held, 1);
        assert_eq!(run(&mapping, rebids).0.violations[0].first.instance, instance);
    }
}

#[test]
fn a_thread_can_come_from_another_field() {
    let mapping =
        MAPPING.replace(r#"receive = "BidRsp""#, "receive = \"BidRsp\"\nthread = \"from\"");
    let text = run(&mapping, clean_round).0.to_string();
    assert!(text.contains("observed send adjustThermostat on the wrong thread"), "{text}");
    assert!(text.contains("on thread suburb-7 instead of auction"), "{text}");
}

#[test]
fn checks_share_a_log_and_select_only_their_sites() {
    let mut market = Market::new();
    let silent = MAPPING.replace("outbox > 0", "outbox > 0 and host != 'suburb-7'");
    let checks = [MAPPING, &silent].map(|mapping| market.check(mapping).unwrap());
    assert!(!market.probe.is_selected(SiteId(At::Unmapped as u32)));
    clean_round(&mut market);
    let verdicts = checks.map(|mut check| {
        check.observe(market.probe.log(), &mut ());
        check.finish(second(60), &mut ()).verdict
    });
    assert_eq!(verdicts, [Verdict::Held, Verdict::Violated]);
}

#[test]
fn misses_are_logged_only_for_an_entry_that_could_match_one() {
    for (when, logged) in [("result", 0), ("not result", 1)] {
        let (mut probe, hosts) = (Probe::default(), Hosts::default());
        let poll = probe.expose(Site {
            kind: SiteKind::Return,
            type_name: "Port",
            method: "poll",
            caller: None,
            fields: vec![Field::of::<bool>("result")],
            location: std::panic::Location::caller(),
        });
        let diagram = Source::new("poll.puml", "@startuml\nA ->> B : poll\n@enduml");
        let automaton = Automaton::compile(&Diagram::parse(&diagram).unwrap()).unwrap();
        let text = format!(
            "instance = []\n[[event]]\nsend = 'poll'\ncomponent = 'A'\nsite.type = 'Port'\nwhen = '{when}'"
        );
        let mapping = Mapping::parse(&Source::new("poll.toml", text)).unwrap();
        let mapping = mapping.hide((Direction::Receive, "B", "poll"));
        let mut check =
            Check::new("poll", automaton, &mapping, Duration::ZERO, &mut probe, &hosts).unwrap();
        probe.miss(poll);
        assert_eq!(probe.observations().count() as u64, logged);
        check.observe(probe.log(), &mut ());
        assert_eq!(check.finish(second(1), &mut ()).held, logged);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}{}", MAPPING.replace('\n', " \r\n"));
    assert_eq!(run(&saved, rebids).0, run(MAPPING, rebids).0);
}

#[test]
fn a_bad_mapping_is_refused_with_its_line_and_a_remedy() {
    let last_entry = &MAPPING[MAPPING.rfind("[[event]]").unwrap()..];
    let nine_parts = r#""home", "round", "a", "b", "c", "d", "e", "f", "g""#;
    for (old, new, line, message, remedy) in [
        ("instance", "instanse", 1, "unknown key `instanse`", "`instance`?"),
        (r#"instance = ["home", "round"]"#, "", 1, "`instance` is missing", "add a line"),
        (r#"["home", "round"]"#, r#""home""#, 1, "needs a list", r#"["home", "round"]"#),
        (r#""round"]"#, r#""home"]"#, 1, "`home` twice", "remove one"),
        (r#""home", "round""#, nine_parts, 1, "at most 8 parts", "keep only"),
        ("{ home = \"host\"", "{ hom = \"host\"", 2, "`hom` is not a part", "`home`?"),
        ("send = \"Bid\"", "send = Bid", 5, "quoted", "in straight quotes"),
        ("send = \"Bid\"", "", 4, "`send` or `receive` is missing", "send ="),
        ("send = \"Bid\"", "send = \"Bid\"\nreceive = \"Bid\"", 6, "both", "its own"),
        ("send = \"Bid\"", "send = \"Bids\"", 5, "no event `send Bids`", "`send Bid`?"),
        ("\"Controller\"", "\"Controler\"", 6, "component `Controler`", "`Controller`?"),
        ("method = \"commit\"", "methd = \"commit\"", 7, "unknown key", "`method`?"),
        ("\"tick\"", "\"tik\"", 7, "unknown kind", "`tick`?"),
        ("\"tick\"", "\"call\"", 7, "and kind `call`", "`tick`"),
        ("\"commit\"", "\"comit\"", 7, "no site has type", "`commit`?"),
        ("\"outbox > 0\"", "3", 8, "`when` needs a string", "quotes"),
        ("outbox > 0", "outbox >", 8, "expected a value", "a number"),
        ("outbox > 0", "outbx > 0", 8, "tick ControllerInterface::commit", "`outbox`?"),
        ("outbox > 0", "host == 'suburb-30'", 8, "unknown host", "suburb-0 to suburb-29"),
        ("when = \"outbox > 0\"", "thread = \"round\"", 8, "a thread is a host", "`host`"),
        ("'Bid'", "'Bids'", 14, "unknown label `Bids`", "`Bid`?"),
        ("\"from\"", "\"form\"", 13, "has no field `form`", "`from`?"),
        ("\"from\"", "\"round\"", 13, "an earlier site gives a host", "fields ="),
        ("\"AuctionInterface\" }", "\"Auction*\" }", 20, "`tick Auction::sync` cannot", "fields"),
        (
            last_entry,
            "",
            32,
            "`receive adjustThermostat` of AirConditioner, at round.puml:4",
            "add",
        ),
    ] {
        let mut market = Market::new();
        let error = market.check(&MAPPING.replacen(old, new, 1)).unwrap_err();
        assert_eq!(error.place(), Some(("round.toml", line)), "{error}");
        assert!(error.message().contains(message), "{error}");
        assert!(error.remedy().unwrap().contains(remedy), "{error}");
        assert!(!market.probe.is_selected(SiteId(At::Commit as u32)), "{error}");
    }
}

#[test]
fn a_fault_in_a_condition_is_marked_inside_the_string() {
    let error = Market::new().check(&MAPPING.replace("outbox > 0", "0 < outbx")).unwrap_err();
    let text = error.to_string();
    assert!(text.contains("round.toml:8:13") && text.contains(" ^^^^^\n"), "{text}");
}

#[test]
fn a_truncated_mapping_is_never_accepted() {
    for end in 0..MAPPING.trim_end().len() {
        assert!(Market::new().check(&MAPPING[..end]).is_err(), "{end}");
    }
}

#[test]
fn an_entry_s_names_are_the_diagram_s_however_their_accents_are_stored() {
    let diagram = Source::new("d.puml", "@startuml\nopt {süd > 0}\nZü ->> B : Prü\nend\n@enduml");
    let automaton = Automaton::compile(&Diagram::parse(&diagram).unwrap()).unwrap();
    let text = "instance = ['tür']\nfields.'tu\u{308}r' = 'host'\n\
                sample = [{ name = 'su\u{308}d', site = {} }]\n\
                event = [{ send = 'Pru\u{308}', component = 'Zu\u{308}', site = {} }]";
    let mapping = Mapping::parse(&Source::new("m.toml", text)).unwrap();
    let surveys =
        mapping.hide((Direction::Receive, "B", "Pru\u{308}")).matches(&automaton.into(), &[]);
    assert_eq!(Vec::from_iter(surveys.iter().map(|matches| matches.is_used)), [true; 3]);
}

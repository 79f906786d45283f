//! `validate`, on scenarios and on diagrams.

use crate::{Desk, assert_has};

#[test]
fn a_scenario_is_sized_and_not_run() {
    let desk = Desk::new();
    assert_has(&desk.expect(0, "validate small.toml").stdout, &["3 homes, 12 rounds"]);
    assert_eq!(desk.json(0, "validate scale --set homes.city.count=2_000")["homes"], 2000);
    assert_eq!(desk.files(".").len(), 1);
}

#[test]
fn paths_are_relative_to_the_file_and_in_set_to_the_working_directory() {
    let desk = Desk::empty();
    desk.write("study/day.toml", "[homes.a]\n[checks.round]\ndiagram = \"round.puml\"");
    desk.write("study/round.puml", include_str!("../../scenarios/market-bid.puml"));
    desk.expect(0, "validate study/day.toml");
    desk.expect(0, "validate study/day.toml --set checks.round.diagram=study/round.puml");
    desk.expect(2, "validate study/day.toml --set checks.round.diagram=round.puml");
}

#[test]
fn a_diagram_is_known_by_its_ending_or_its_text() {
    let desk = Desk::empty();
    for name in ["ping.PUML", "ping.txt"] {
        desk.write(name, "@startuml\nA ->> B : ping\n@enduml\n");
        let json = desk.json(0, &format!("validate {name}"));
        let count = |key| json[key].as_array().unwrap().len();
        assert_eq!((count("participants"), count("messages")), (2, 1));
    }
    desk.expect(2, "validate ping.txt --set seed=1");
}

#[test]
fn a_diagram_that_cannot_be_compiled_is_still_listed() {
    let desk = Desk::empty();
    let pairs: String = (0..40).map(|n| format!("A{n} ->> B{n} : ping\n")).collect();
    desk.write("wide.puml", format!("@startuml\n{pairs}@enduml\n"));
    let json = desk.json(2, "validate wide.puml");
    assert_eq!(json["messages"].as_array().unwrap().len(), 40);
    assert!(json["error"]["message"].is_string());
}

#[test]
fn a_malformed_diagram_is_refused_at_its_line() {
    let desk = Desk::empty();
    desk.write("bad.puml", "@startuml\nA -> B : ping\nelse\n@enduml\n");
    assert_has(&desk.expect(2, "validate bad.puml").stderr, &["bad.puml:3", "else"]);
}

#[test]
fn an_automaton_is_sized_and_drawn_with_its_names_as_text() {
    let desk = Desk::empty();
    desk.write("a.puml", "@startuml\nopt {price > 1}\nA ->> B : say \"&lt;\\\\N\nend\n@enduml\n");
    assert_has(&desk.expect(0, "validate a.puml").stdout, &["3 states, 2 transitions", "price"]);
    let label = r#"label="send say \"&amp;lt;\\N\nA, line 3\nif {price > 1}""#;
    assert_has(&desk.expect(0, "validate a.puml --dot").stdout, &[label, "doublecircle"]);
    assert_has(&desk.expect(2, "validate market-bid --dot").stderr, &["is not one"]);
}

#[test]
fn a_mapping_is_known_for_one() {
    let desk = Desk::empty();
    desk.write("good.toml", include_str!("../../scenarios/market-bid.map.toml"));
    assert_has(&desk.expect(0, "validate good.toml").stdout, &["is a mapping"]);
    desk.write("bad.toml", "instance = []\n[[event]]\nsned = \"Bid\"\n");
    assert_has(&desk.expect(2, "validate bad.toml").stderr, &["bad.toml:3", "sned"]);
}

#[test]
fn mappings_of_logs_and_of_tests_are_read_as_such() {
    let desk = Desk::empty();
    for (text, of) in [
        (include_str!("../../scenarios/market-bid.map.toml"), "sites"),
        (include_str!("../../examples/ns3/log.map.toml"), "log"),
        (include_str!("../../examples/helics/pair.map.toml"), "log"),
        (include_str!("../../models/market-protocol.tests.toml"), "tests"),
    ] {
        desk.write("good.toml", text);
        assert_eq!(desk.json(0, "validate good.toml")["of"], of);
        desk.write("bad.toml", format!("colour = 1\n{text}"));
        assert_has(&desk.expect(2, "validate bad.toml").stderr, &["bad.toml:1", "`colour`"]);
    }
}

#[test]
fn another_kind_of_file_is_not_read_as_a_scenario() {
    let desk = Desk::empty();
    desk.write("a.glm", "clock {}");
    desk.write("a.EPW", "LOCATION,Yakima");
    desk.write("tab.toml", r#"weather.file = "data\town.csv""#);
    for (line, says) in [
        ("run a.glm", "gridwitness import"),
        ("validate a.EPW", "weather.file"),
        ("hunt coffee-machine", "gridwitness model check"),
        ("run delay-vs-timeout", "gridwitness sweep"),
        ("run tab.toml", "forward slashes"),
    ] {
        assert_has(&desk.expect(2, line).stderr, &[says]);
    }
}

#[test]
fn a_scenario_gets_the_warnings_that_its_run_would_begin_with() {
    let desk = Desk::empty();
    let line = "validate delayed-bid-response --set duration=1h";
    assert_has(&desk.expect(0, line).stdout, &["warning  ", "slow_replies"]);
    assert_eq!(desk.json(0, line)["warnings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_feeder_is_known_for_one() {
    let desk = Desk::empty();
    let town = include_str!("../../scenarios/small-town.feeder.toml");
    desk.write("town.toml", town);
    desk.write("lines.DSS", include_str!("../../power-sim/tests/feeder/opendss/lines.dss"));
    for name in ["town.toml", "lines.DSS"] {
        assert_has(&desk.expect(0, &format!("validate {name}")).stdout, &["is a valid feeder"]);
        let solved = desk.json(0, &format!("feeder {name}"));
        let nodes = solved["voltages"].as_array().unwrap().len();
        assert_eq!(desk.json(0, &format!("validate {name}"))["nodes"], nodes);
    }
    assert_has(&desk.expect(2, "validate town.toml --set seed=1").stderr, &["is a feeder"]);
    desk.write("bad.toml", town.replace("x_over_r", "x_ovr_r"));
    assert_has(&desk.expect(2, "validate bad.toml").stderr, &["bad.toml:", "`x_over_r`"]);
    desk.write("island.dss", "new circuit.a bus1=a\nnew load.far bus1=b\n");
    assert_has(&desk.expect(2, "validate island.dss").stderr, &["island.dss:2"]);
}

#[test]
fn a_scenario_with_a_key_of_a_feeder_is_still_a_scenario() {
    let desk = Desk::empty();
    desk.write("day.toml", "[homes.a]\n[loads.pump]\n");
    assert_has(&desk.expect(2, "validate day.toml").stderr, &["unknown key `loads`"]);
}

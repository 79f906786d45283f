//! `init`: copies that work, and that never cost the user a file.

use gridwitness::scenario::Builtin;

use crate::{Desk, assert_has};

#[test]
fn every_built_in_can_be_copied_into_one_folder() {
    let desk = Desk::empty();
    let mut listed = 0;
    for name in Builtin::Scenario.names() {
        let written = desk.json(0, &format!("init {name}"));
        let validate = |scenario| desk.json(0, &format!("validate {scenario}"));
        assert_eq!(validate(written["scenario"].as_str().unwrap()), validate(name));
        listed += written["files"].as_array().unwrap().len();
    }
    assert_eq!(desk.files(".").len(), listed);
}

#[test]
fn edits_to_the_copies_take_effect() {
    let desk = Desk::empty();
    assert_has(&desk.expect(0, "init").stdout, &["gridwitness run market-bid.toml"]);
    let run = "run market-bid.toml --set duration=1h";
    assert_eq!(desk.json(0, run), desk.json(0, "run market-bid --set duration=1h --out built-in"));

    let optional = desk.read("market-bid.puml");
    let required = optional.lines().filter(|line| !line.starts_with("opt") && *line != "end");
    desk.write("market-bid.puml", required.collect::<Vec<_>>().join("\n"));
    assert_has(&desk.expect(1, run).stdout, &["turnedOn"]);

    desk.write("market-bid.map.toml", "not a mapping");
    assert_has(&desk.expect(2, run).stderr, &["market-bid.map.toml:1"]);
}

#[test]
fn nothing_is_written_if_any_file_exists() {
    for name in ["market-bid.toml", "market-bid.puml", "market-bid.map.toml"] {
        let desk = Desk::empty();
        desk.write(name, "mine");
        assert_has(&desk.expect(2, "init").stderr, &[name, "already exists"]);
        assert_eq!(desk.files("."), [(name.to_owned(), "mine".to_owned())].into());
    }
}

#[test]
fn an_unknown_name_gets_the_list() {
    let desk = Desk::empty();
    assert_has(&desk.expect(2, "init scael").stderr, &["scale", "dropped-reply"]);
    assert!(desk.files(".").is_empty());
}

#[test]
fn a_sweep_is_copied_and_validated() {
    let desk = Desk::empty();
    let next = "gridwitness sweep delay-vs-timeout.sweep.toml";
    assert_has(&desk.expect(0, "init delay-vs-timeout").stdout, &[next]);
    let copy = desk.json(0, "validate delay-vs-timeout.sweep.toml");
    assert_eq!(copy, desk.json(0, "validate delay-vs-timeout"));
    assert_eq!(copy["cases"], 60);
    let fixed = desk.expect(0, "validate delay-vs-timeout --set controller.response_timeout=30s");
    assert_has(&fixed.stdout, &["is a valid sweep: 12 cases"]);

    desk.write("grid.toml", "[vary]\ncontroller.on_timeot = 'wait,rebid'\n");
    assert_has(&desk.expect(2, "validate grid.toml").stderr, &["grid.toml:2", "`on_timeout`"]);
}

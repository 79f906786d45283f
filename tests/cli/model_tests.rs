//! `model tests`, `model check --scenario`, and a net as the controller.

use serde_json::json;

use crate::{Desk, assert_has};

const REBID: &str = "model check market-protocol --set constants.on_timeout=rebid";

/// `never` cannot fire, and nothing bounds `up`.
const COUNTER: &str = r#"
initial = "at(0)"
constants.top = 3
places.at = "Int"
transitions.up = { take = "at(n)", guard = "n != top", give = "at(n + 1)" }
transitions.never = { read = "at(-1)" }
"#;

#[test]
fn one_command_turns_the_counterexample_into_a_scenario_that_shows_it() {
    let desk = Desk::empty();
    let printed = desk.expect(1, &format!("{REBID} --scenario found/bug.toml"));
    assert_has(&printed.stdout, &["gridwitness run found/bug.toml"]);
    assert_has(&desk.read("found/bug.toml"), &["on_timeout = \"rebid\"", "kind = \"delay\""]);

    let violations = &desk.json(1, "run found/bug.toml")["checks"][0]["violations"];
    assert_eq!(violations.as_array().unwrap().len(), 1);
    assert_eq!(violations[0]["observed"], "send Bid");
    assert_eq!(violations[0]["expected"], json!(["send adjustThermostat"]));
    desk.expect(0, "run found/bug.toml --set controller.on_timeout=wait");
}

#[test]
fn a_scenario_needs_a_counterexample_and_a_mapping_and_replaces_only_its_like() {
    let desk = Desk::new();
    assert!(desk.json(0, "model check market-protocol --scenario bug.toml")["scenario"].is_null());
    assert!(!desk.path("bug.toml").exists());
    for _ in 0..2 {
        assert_eq!(desk.json(1, &format!("{REBID} --scenario bug.toml"))["scenario"], "bug.toml");
    }
    assert_has(&desk.expect(2, &format!("{REBID} --scenario small.toml")).stderr, &["exists"]);
    assert_eq!(desk.read("small.toml"), crate::SMALL);
    desk.write("counter.toml", COUNTER);
    for line in ["check counter.toml --scenario bug.toml", "tests counter.toml --run"] {
        assert_has(&desk.expect(2, &format!("model {line}")).stderr, &["has no mapping"]);
    }
}

#[test]
fn the_tests_are_scenarios_that_pass_and_a_rerun_replaces_them() {
    let desk = Desk::empty();
    desk.expect(0, "init market-protocol");
    let all = desk.json(0, "model tests market-protocol.toml --run --out t");
    assert_eq!((&all["uncovered"], &all["failed"]), (&json!([]), &json!(0)));
    let scenarios = || desk.files("t").into_keys().filter(|name| name.ends_with(".toml")).count();
    assert_eq!(all["passed"], scenarios());
    desk.expect(0, "validate t/test-1.toml");

    desk.expect(
        0,
        "model tests market-protocol --coverage goal --set constants.on_timeout=wait --out t",
    );
    assert_eq!(scenarios(), 1);
    assert_has(&desk.expect(2, "run --out t").stderr, &["a test suite"]);
}

#[test]
fn a_test_fails_where_the_implementation_differs() {
    let line = "model tests market-protocol --run --set constants.on_timeout=wait \
                --set controller.on_timeout=rebid";
    let parts =
        ["expected Controller send adjustThermostat", "observed Controller send Bid", "1 failed"];
    assert_has(&Desk::empty().expect(1, line).stdout, &parts);
}

#[test]
fn with_no_mapping_it_lists_sequences_and_names_what_is_left() {
    let desk = Desk::empty();
    desk.write("counter.toml", COUNTER);
    let tests =
        |status, rest: &str| desk.expect(status, &format!("model tests counter.toml {rest}"));
    assert_has(&tests(0, "").stdout, &["test-1  up(n = 0)\n", "which leaves never"]);
    assert_has(&tests(0, "--coverage state").stdout, &["1 test with 3 steps, for 4 states"]);
    assert_has(&tests(0, "--coverage depth --depth 2").stdout, &["1 test with 2 steps"]);
    assert_has(&tests(0, "--goal {at(2)}").stdout, &["1 test with 2 steps, for 1 goal"]);
    assert_has(&tests(1, "--goal {at(7)}").stdout, &["which leaves {at(7)}"]);
    assert_has(&tests(4, "--set constants.top=-1 --max-states 50").stdout, &["not never", "limit"]);
    assert_has(&tests(4, "--max-tests 0").stdout, &["limit on tests"]);
    assert_has(&tests(2, "--goal {att(2)}").stderr, &["--goal", "did you mean `at`?"]);
    assert_has(&tests(2, "--coverage goal").stderr, &["no goal"]);
    assert_has(&tests(2, "--coverage depth").stderr, &["--depth"]);
    assert!(!desk.path("results").exists());
}

#[test]
fn a_goal_that_holds_at_the_start_predicts_nothing() {
    let line = "model tests market-protocol --run --goal {calendar(0)}";
    assert_has(&Desk::empty().expect(0, line).stdout, &["no step", "4 passed"]);
}

#[test]
fn a_misspelt_policy_is_bad_input() {
    let line = "model check market-protocol --set constants.on_timeout=rebd";
    assert_has(&Desk::empty().expect(2, line).stderr, &["rebd"]);
}

#[test]
fn a_sequence_that_no_timing_allows_is_inconclusive() {
    let line = "model tests market-protocol --run --set controller.response_timeout=5s";
    assert_has(&Desk::empty().expect(4, line).stdout, &["cannot be run: no timing lets step"]);
}

#[test]
fn a_net_controls_the_homes_in_a_run_a_hunt_and_a_sweep() {
    let desk = Desk::new();
    desk.expect(0, "init market-controller");
    // The net's own bug, which the built-in controller does not have under these settings.
    let net = desk.read("market-controller.toml").replace("on_timeout == 'wait'\"", "false\"");
    desk.write("nets/buggy.toml", net.replace("\"on_timeout == 'rebid'\"", "\"true\""));
    desk.write("nets/day.toml", format!("{}[controller]\nmodel = 'buggy.toml'\n", crate::SMALL));

    assert_eq!(
        desk.json(0, "run nets/day.toml")["digest"],
        desk.json(0, "run small.toml")["digest"]
    );
    let finding = &desk.json(1, "hunt nets/day.toml --runs 4")["findings"][0];
    assert_eq!(finding["observed"], "send Bid");
    desk.expect(1, "run results/day-hunt/finding-1.toml");

    let late = "--set faults.late.kind=delay --set faults.late.by=20s";
    let vary = "--vary controller.model=market-controller.toml,nets/buggy.toml";
    desk.expect(1, &format!("sweep small.toml {late} {vary} --out s"));
    let verdicts =
        Vec::from_iter(desk.rows("s/sweep.csv").iter().map(|row| row["verdict"].clone()));
    assert_eq!(verdicts, ["held", "violated"]);
}

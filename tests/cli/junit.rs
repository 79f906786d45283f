//! `--junit`

use quick_junit::{NonSuccessKind, Report, TestCaseStatus};

use crate::{Desk, assert_has};

/// Each test case of the command's report, as its name and what became of it.
#[track_caller]
fn cases(desk: &Desk, status: i32, line: &str) -> Vec<String> {
    desk.expect(status, &format!("{line} --junit ci/junit.xml"));
    let report = Report::deserialize_from_str(&desk.read("ci/junit.xml")).unwrap();
    Vec::from_iter(report.test_suites[0].test_cases.iter().map(|case| {
        let outcome = match case.status {
            TestCaseStatus::Success { .. } => "passed",
            TestCaseStatus::NonSuccess { kind: NonSuccessKind::Failure, .. } => "failure",
            _ => "error",
        };
        format!("{} {outcome}", case.name.as_str())
    }))
}

#[test]
fn a_run_has_a_case_for_each_check() {
    let desk = Desk::new();
    let checks = "checks.hot.property = 'never {air_degc > 0}'\n\
                  checks.odd.property = '{air_degc > 99} leads to send Bid'\n";
    desk.write("three.toml", checks.to_owned() + &desk.read("small.toml"));
    assert_eq!(cases(&desk, 1, "run three.toml"), ["hot failure", "odd error", "round passed"]);
    assert_has(&desk.read("ci/junit.xml"), &["air_degc &gt; 0"]);
    assert_eq!(cases(&desk, 0, "run small.toml --no-verify"), ["run passed"]);
}

#[test]
fn bad_input_leaves_no_earlier_pass() {
    let desk = Desk::new();
    assert_eq!(cases(&desk, 0, "run small.toml"), ["round passed"]);
    assert_eq!(cases(&desk, 2, "run small.toml --set sead=1"), ["run error"]);
    assert_eq!(cases(&desk, 2, "run small.toml --seed x"), ["usage error"]);
}

#[test]
fn another_file_is_never_replaced() {
    let desk = Desk::new();
    let refusal = desk.expect(2, "run small.toml --junit small.toml").stderr;
    assert_has(&refusal, &["`small.toml` exists, and is no JUnit report"]);
    desk.expect(0, "validate small.toml");
}

#[test]
fn logs_hunts_and_models_have_cases_too() {
    let desk = Desk::new();
    desk.write("t.csv", "time_s,event,name,value\n0,sample,x,1\n");
    let check = "check t.csv --property {x<2} --property {x>2}";
    assert_eq!(cases(&desk, 1, check), ["property-1 passed", "property-2 failure"]);

    assert_eq!(cases(&desk, 0, "hunt small.toml --runs 20"), ["round passed"]);
    let found = cases(&desk, 1, "hunt small.toml --runs 20 --set controller.on_timeout=rebid");
    assert_eq!(found[0], "round: finding 1 failure");

    desk.write("net.toml", "places.pile = []\ntransitions.add.give = 'pile'\n");
    let model = cases(&desk, 1, "model check net.toml --max-states 9 --property {count(pile)<3}");
    assert_eq!(model[0], "no deadlock error");
    assert!(model[1].ends_with("failure"), "{model:?}");
}

//! `bench`: what it reports and what it refuses. No test looks at how long anything took.

use crate::{Desk, SMALL, assert_has};

#[test]
fn each_check_is_listed_with_the_events_and_digest_of_a_run() {
    let desk = Desk::empty();
    let cool = "[checks.cool]\nproperty = \"for each home: always {air_degc < 0}\"\n";
    desk.write("two.toml", format!("{SMALL}{cool}"));
    let bench = desk.json(0, "bench two.toml --repeats 2 --seed 7 --set homes.street.count=20");
    assert_eq!(desk.files(".").len(), 1);

    let run = desk.json(1, "run two.toml --seed 7 --set homes.street.count=20");
    for key in ["seed", "homes", "rounds", "digest"] {
        assert_eq!(bench[key], run[key], "{key}");
    }
    assert_eq!(bench["repeats"], 2);
    let checks = bench["checks"].as_array().unwrap();
    assert_eq!(checks.len(), 2);
    for (cost, report) in checks.iter().zip(run["checks"].as_array().unwrap()) {
        for key in ["name", "verdict", "events"] {
            assert_eq!(cost[key], report[key], "{key}");
        }
    }
    let events: u64 = checks.iter().map(|check| check["events"].as_u64().unwrap()).sum();
    assert_eq!(bench["overhead"]["events"], events);
    for cost in checks.iter().chain([&bench["overhead"]]) {
        let [low, high] = [0, 1].map(|end| cost["interval_percent"][end].as_f64().unwrap());
        assert!((low..=high).contains(&cost["percent"].as_f64().unwrap()), "{cost}");
    }
}

#[test]
fn it_is_told_in_words_and_a_debug_build_warns() {
    let printed = Desk::new().expect(0, "bench small.toml --repeats 2");
    let parts = ["3 homes, 12 rounds", "round  held", "95% interval", "ns an event", "on and off"];
    assert_has(&printed.stdout, &parts);
    assert_eq!(printed.stderr.contains("debug build"), cfg!(debug_assertions));
}

#[test]
fn what_cannot_be_measured_is_refused() {
    let desk = Desk::new();
    desk.write("other.puml", "@startuml\nA ->> B : ping\n@enduml\n");
    for (arguments, says) in [
        ("--repeats 1", "2 or more"),
        ("--repeats -3", "2 or more"),
        ("--set checks.round=false", "nothing to measure"),
        ("--set checks.round.diagram=other.puml", "ping"),
        ("--set duration=0s", "`duration`"),
    ] {
        let line = format!("bench small.toml {arguments}");
        assert_has(&desk.expect(2, &line).stderr, &[says]);
        assert!(desk.json(2, &line)["error"]["message"].is_string());
    }
}

use std::sync::Mutex;

use gridwitness::hunt::Needs;
use gridwitness::output::Folder;
use gridwitness::sweep::{Plan, Sweep};
use gridwitness::verifier::Verdict;
use gridwitness::{RunOptions, Scenario, Study};

use super::{LoadControl, RETRY_AFTER, Settings, Simulation, run, source};

const SMALL: [&str; 3] = ["homes.street.count=4", "duration=1h", "network.access.loss=0"];

fn small(setting: &str) -> Scenario<Settings> {
    let overrides = Vec::from_iter(SMALL.into_iter().chain([setting]).map(String::from));
    Scenario::parse(source(), ".", &overrides).unwrap()
}

fn study<'a>(threads: usize) -> Study<'a, LoadControl> {
    Study::new(&RunOptions::default().with_threads(threads))
}

#[test]
fn every_command_is_obeyed_or_tried_three_times() {
    let summary = run(&[]).unwrap();
    assert_eq!((summary.verdict, summary.checks[0].held), (Verdict::Held, 20 * 96));
    assert!(summary.application.repeats > 0);
    assert!(summary.energy.hvac_kwh < run(&["setback=0 K".into()]).unwrap().energy.hvac_kwh);
}

#[test]
fn an_acknowledgement_that_was_taken_for_lost_must_not_arrive() {
    let slow = r#"faults.slow={ kind = "delay", message = "Ack", by = "25s" }"#;
    let summary = run(&[slow.into(), "network.access.loss=0".into()]).unwrap();
    let violation = &summary.checks[0].violations[0];
    assert_eq!(violation.observed.as_deref(), Some("receive Ack"));
    assert_eq!(summary.checks[0].violated, 20 * 96);
}

#[test]
fn a_hunt_finds_the_least_delay_that_passes_for_a_loss() {
    let scenario = small("hunt={ runs = 4, messages = ['Ack'] }");
    let hunt = study(2).hunt(&scenario).unwrap();
    assert_eq!(hunt, study(1).hunt(&scenario).unwrap());
    assert_eq!((hunt.verdict, hunt.runs), (Verdict::Violated, 4));
    let finding = &hunt.findings[0];
    assert_eq!(
        (finding.needs, finding.size.homes, finding.size.rounds),
        (Needs::AddedFaults, 1, 1)
    );
    let by = finding.faults[0].by.unwrap().as_secs_f64();
    assert!((RETRY_AFTER.as_secs_f64() - by).abs() <= 0.2, "{by}");

    let out = tempfile::tempdir().unwrap();
    let mut folder = Folder::create(out.path()).unwrap();
    finding.write(&mut folder).unwrap();
    folder.commit().unwrap();
    let path = out.path().join(&finding.scenario);
    let reproducer = Scenario::<Settings>::load(path.to_str().unwrap(), &[]).unwrap();
    assert_eq!(reproducer.application.setback, scenario.application.setback);
    let again = Simulation::<LoadControl>::new(&reproducer, &RunOptions::default()).unwrap();
    let checks = again.run(None, |_| {}).unwrap().checks;
    assert_eq!(checks[0].violations[0].observed, finding.violation.observed);
}

#[test]
fn a_sweep_shows_where_the_repeats_begin() {
    let mut plan = Plan::parse::<LoadControl>(source(), ".").unwrap();
    SMALL.into_iter().for_each(|setting| plan.set(setting));
    plan.set("faults.slow={ kind = 'delay', message = 'Ack', by = '1s' }");
    plan.vary("faults.slow.by=5s..25s:10s").unwrap();
    plan.set_seeds("2").unwrap();
    let shares = Mutex::new(Vec::new());
    let study = study(2).with_progress(|share| shares.lock().unwrap().push(share));
    let rows = study.sweep(&Sweep::new(plan).unwrap()).unwrap();

    let found = Vec::from_iter(rows.iter().map(|row| {
        (
            row.text("faults.slow.by").unwrap(),
            row.verdict().unwrap(),
            row.number("repeats").unwrap(),
        )
    }));
    let points =
        [("5s", Verdict::Held, 0.0), ("15s", Verdict::Held, 0.0), ("25s", Verdict::Violated, 16.0)];
    assert_eq!(found, points.map(|point| [point; 2]).concat());
    let shares = shares.lock().unwrap();
    assert!(shares.len() == 6 && shares.contains(&1.0), "{shares:?}");
}

#[test]
fn a_comparison_sees_the_traffic_that_loss_adds() {
    let [sound, lossy] = ["network.access.loss=0", "network.access.loss=0.5"].map(small);
    let seeds = Vec::from_iter(1..=8);
    let comparison = study(2).compare(&sound, &lossy, &seeds).unwrap();
    let dropped = comparison.metric("network.dropped").unwrap();
    assert!(dropped.detectable && dropped.a == 0.0 && dropped.difference.low > 0.0);
    let error = study(1).compare(&sound, &lossy, &[1, 2, 1]).unwrap_err();
    assert!(error.to_string().contains("seed 1 is given twice"), "{error}");
}

use gridwitness::verifier::Verdict;

use super::run;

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

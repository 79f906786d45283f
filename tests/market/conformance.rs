//! What the verifier makes of the shipped scenarios.

use gridwitness::verifier::Verdict;

use crate::{Recorded, run, violations};

const DELAYED: &str = "delayed-bid-response";

#[test]
fn an_ordinary_day_holds() {
    for (reply, sends) in [("market.reply=unicast", 8640), ("market.reply=broadcast", 288)] {
        let summary = run("market-bid", &[reply]);
        let check = &summary.checks[0];
        assert_eq!(
            (summary.verdict, check.held, check.violated, check.pending),
            (Verdict::Held, 8640, 0, 0)
        );
        assert_eq!(summary.network.delivered, 2 * 8640);
        assert!(check.events > 7 * 8640 + sends, "no unit ever reported turning on");
    }
}

#[test]
fn the_delayed_bid_response_bug_is_caught() {
    let run = Recorded::new(DELAYED, &[]);
    assert_eq!(violations(&run.summary), ["360 × send adjustThermostat ← send Bid"]);
    assert_eq!(run.summary.checks[0].held, 8280);
    assert_eq!(run.rows("violations.csv").len(), 360);

    let group = &run.summary.checks[0].violations[0];
    assert_eq!(group.component, "Controller");
    assert!(group.first.instance.ends_with("/168"));
    assert!((50_455.0..50_455.1).contains(&group.first.time_s));
    assert!(group.first.site.as_ref().unwrap().file.ends_with("interface.rs"));
}

#[test]
fn resending_is_caught_before_the_reply() {
    assert_eq!(
        violations(&run(DELAYED, &["controller.on_timeout=resend"])),
        ["360 × receive BidRsp ← send Bid"]
    );
}

#[test]
fn the_bug_needs_both_the_behaviour_and_the_delay() {
    for cure in ["controller.on_timeout=wait", "faults.slow_replies=false"] {
        assert_eq!(run(DELAYED, &[cure]).checks[0].held, 8640, "{cure}");
    }
}

#[test]
fn a_dropped_reply_misses_its_deadline() {
    let summary = run("dropped-reply", &[]);
    assert_eq!(violations(&summary), ["1 × receive BidRsp ← nothing"]);
    assert_eq!(summary.checks[0].violations[0].first.instance, "suburb-7/168");
    assert_eq!(summary.network.dropped, 1);
}

#[test]
fn a_reply_that_comes_in_the_next_round_is_one_missed_deadline() {
    let summary = run(DELAYED, &["controller.on_timeout=wait", "faults.slow_replies.by=5min"]);
    assert_eq!(violations(&summary), ["360 × receive BidRsp ← nothing"]);
}

#[test]
fn a_duplicated_reply_is_one_violation() {
    let fault =
        r#"faults.echo={ kind = "duplicate", message = "BidRsp", until = "5min", by = "1s" }"#;
    let summary = run("market-bid", &["duration=1h", fault]);
    assert_eq!(violations(&summary), ["30 × send Bid, send turnedOn ← receive BidRsp"]);
}

#[test]
fn retries_on_a_congested_backhaul_add_traffic_and_delay() {
    let [resending, waiting] = ["resend", "wait"].map(|behaviour| {
        Recorded::new("congested-backhaul", &[&format!("controller.on_timeout={behaviour}")])
    });
    assert_eq!(resending.summary.verdict, Verdict::Violated);
    assert_eq!(waiting.summary.verdict, Verdict::Held);
    assert!(resending.summary.network.sent > 2 * waiting.summary.network.sent);

    // A round's first bids are the same in both runs; only others' retries can make them late.
    let [crowded, alone] = [resending, waiting].map(|run| run.column("clearings.csv", "bids"));
    assert_eq!(crowded[0], alone[0]);
    assert!(crowded[1..].iter().zip(&alone[1..]).all(|(crowded, alone)| crowded < alone));
}

#[test]
fn a_run_judges_its_last_round_as_a_longer_run_would() {
    let counts = |settings: &[&str]| {
        let summary = run("market-bid", &[&["network.access.loss=0.3"], settings].concat());
        let check = &summary.checks[0];
        ([check.held, check.violated, check.pending], summary.network.sent)
    };
    let (whole, sent) = counts(&["duration=5min"]);
    assert!(whole[0] > 0 && whole[1] > 0 && whole[0] + whole[1] == 30, "{whole:?}");
    let (cut, sent_when_cut) = counts(&["duration=5s"]);
    assert_eq!(cut, whole);
    assert!(sent_when_cut < sent, "what is played out is outside the totals");
    let until_the_second = r#"faults.f={ kind = "drop", from = "5min" }"#;
    assert_eq!(counts(&["duration=10min", until_the_second]).0, [whole[0], whole[1] + 30, 0]);
}

#[test]
fn a_fault_that_begins_after_the_end_is_pointed_out() {
    let warnings = run(DELAYED, &["duration=1h"]).warnings;
    assert_eq!(warnings, ["the fault `slow_replies` never acts: it begins 14h into a run of 1h"]);
}

#[test]
fn only_a_controller_that_retries_satisfies_the_lossy_diagram() {
    let retrying = run("lossy-market", &[]);
    assert_eq!((retrying.verdict, retrying.checks[0].held), (Verdict::Held, 8640));
    let lost = retrying.network.dropped as f64 / retrying.network.sent as f64;
    assert!((0.19..0.21).contains(&lost), "{lost}");
    for behaviour in
        ["controller.on_timeout=wait", "controller.on_timeout=resend", "controller.attempts=2"]
    {
        assert_eq!(run("lossy-market", &[behaviour]).verdict, Verdict::Violated, "{behaviour}");
    }
}

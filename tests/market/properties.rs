//! Temporal properties of real runs, over the shipped mapping's events and samples.

use gridwitness::verifier::{CheckReport, Verdict};
use gridwitness::{MarketBid, RunOptions, Simulation};

use crate::{run, scenario};

fn setting(property: &str) -> String {
    format!("checks.mine.property=\"{property}\"")
}

fn check(property: &str) -> CheckReport {
    let summary = run("market-bid", &["duration=2h", &setting(property)]);
    summary.checks.into_iter().find(|check| check.name == "mine").unwrap()
}

#[test]
fn each_sampled_value_can_hold_or_break_a_property() {
    for (slicing, range) in [
        ("for each home:", "air_degc > 10 and air_degc < 40"),
        ("for each home:", "setpoint_degc > 10 and setpoint_degc < 40"),
        ("for each home:", "hvac_kw >= 0 and hvac_kw <= total_kw"),
        ("for each home:", "hvac_w >= 0 and load_kw <= total_load_kw and mass_degf > 50"),
        ("for each home:", "bill >= 0"),
        ("for each home:", "price >= 0"),
        ("", "price >= 0"),
        ("", "outdoor_degc > 0"),
    ] {
        let held = check(&format!("{slicing} always {{{range}}}"));
        assert_eq!(held.verdict, Verdict::Held, "{held}");
        let broken = check(&format!("{slicing} never {{{range}}}"));
        assert_eq!(broken.violated, if slicing.is_empty() { 1 } else { 30 }, "{broken}");
        assert!(!broken.violations[0].first.values.is_empty());
    }
}

#[test]
fn a_property_sees_the_totals_with_which_the_run_ends() {
    let summary = run("market-bid", &["duration=2h", "homes.suburb.count=1"]);
    let (kwh, bill) = (summary.energy.total_kwh, summary.application.market.mean_bill);
    for (name, last) in [("total_kwh", kwh), ("bill", bill)] {
        let [above, below] = [last + 1e-5, last - 1e-5].map(|bound| {
            let property = setting(&format!("for each home: always {{{name} < {bound}}}"));
            run("market-bid", &["duration=2h", "homes.suburb.count=1", &property]).verdict
        });
        assert_eq!([above, below], [Verdict::Held, Verdict::Violated], "{name}");
    }
}

#[test]
fn a_bill_goes_on_growing_while_the_checks_play_out() {
    let home = "homes.suburb.count=1";
    let bill = run("market-bid", &["duration=90min", home]).application.market.mean_bill;
    for (within, verdict) in [("90min", Verdict::Held), ("85min", Verdict::Violated)] {
        let property =
            format!("for each home: eventually {{bill > {}}} within {within}", bill - 1e-5);
        assert_eq!(run("market-bid", &["duration=1h", home, &setting(&property)]).verdict, verdict);
    }
}

#[test]
fn the_supply_goes_on_changing_while_the_checks_play_out() {
    let spike = r#"market.wholesale_price.daily={ "00:00" = 0.05, "01:15" = 0.5 }"#;
    for (within, verdict) in [("90min", Verdict::Held), ("70min", Verdict::Violated)] {
        let property = setting(&format!("eventually {{price > 0.4}} within {within}"));
        assert_eq!(run("market-bid", &["duration=1h", spike, &property]).verdict, verdict);
    }
}

#[test]
fn a_feeder_is_judged_at_every_solve_under_each_of_its_names() {
    let verdict = |property: &str| {
        let summary = run("small-town", &["duration=1h", &setting(property)]);
        let check = summary.checks.iter().find(|check| check.name == "mine").unwrap();
        (check.verdict, check.events)
    };
    let same = "feeder_load_kw == source_kw and feeder_load_w > 999 * source_kw";
    assert_eq!(verdict(&format!("always {{{same}}}")).0, Verdict::Held);
    let solves = verdict("always {source_kw > 0}");
    assert!(solves.1 >= 60, "{solves:?}");
    assert_eq!(verdict("always {feeder_load_w > 0}"), solves);
}

#[test]
fn checks_share_a_quantity_on_any_number_of_threads() {
    let scenario = scenario(
        "market-bid",
        &[
            "duration=30min",
            "homes.suburb.count=1200",
            &setting("for each home: always {hvac_kwh < 0.3}"),
            "checks.other.property=\"for each home: always {hvac_kwh < 0.3 or total_kwh < 0}\"",
        ],
    );
    let counts = [1, 2].map(|threads| {
        let options = RunOptions::default().with_threads(threads);
        let run = Simulation::<MarketBid>::new(&scenario, &options).unwrap().run(None, |_| {});
        Vec::from_iter(run.unwrap().checks.iter().map(|check| check.violated))
    });
    assert_eq!(counts[0], counts[1]);
    assert!(matches!(counts[0][..], [mine @ 1..1200, other, 0] if mine == other), "{counts:?}");
}

#[test]
fn every_bid_is_answered_but_not_at_once() {
    let answered = |within| {
        check(&format!("for each home, round: send Bid leads to receive BidRsp within {within}"))
    };
    let (in_time, too_soon) = (answered("5min"), answered("1ms"));
    assert_eq!((in_time.verdict, in_time.held), (Verdict::Held, 30 * 24), "{in_time}");
    assert_eq!(too_soon.violated, 30 * 24, "{too_soon}");
    assert_eq!(too_soon.violations[0].first.time_s, 0.001);
}

#[test]
fn what_never_comes_is_not_a_pass() {
    assert_eq!(check("eventually {price < 0}").verdict, Verdict::Pending);
    let untriggered = check("for each home: {air_degc > 90} leads to {hvac_kw > 0} within 10min");
    assert_eq!(untriggered.verdict, Verdict::Unexercised);
}

#[test]
fn a_home_that_hears_nothing_is_judged_too() {
    let property = setting("for each home: eventually receive BidRsp within 10min");
    let summary = run("market-bid", &["duration=1h", "network.access.loss=1", &property]);
    let check = summary.checks.iter().find(|check| check.name == "mine").unwrap();
    assert_eq!((check.events, check.violated), (0, 30), "{check}");
}

#[test]
fn a_bad_property_is_refused_before_the_run() {
    for (property, cause) in [
        ("always {price >}", "expected a value"),
        ("always {prise > 0}", "`prise` is no quantity"),
        ("for each house: always {price > 0}", "no part `house`"),
    ] {
        let scenario = scenario("market-bid", &[&setting(property)]);
        let error = Simulation::<MarketBid>::new(&scenario, &RunOptions::default()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

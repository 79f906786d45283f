//! Prices, setpoints, loads and bills.

use gridwitness::verifier::Verdict;

use crate::{Recorded, run};

#[test]
fn setpoints_follow_a_price_that_varies_and_never_hits_the_cap() {
    let day = Recorded::new("market-bid", &["record.homes=true"]);
    let market = &day.summary.application.market;
    assert!(market.max_price > 1.5 * market.min_price && market.max_price < 1.0, "{market:?}");
    assert!(day.summary.energy.switches > 30 * 20, "the units hardly cycle");

    let (prices, means) =
        (day.column("clearings.csv", "price"), day.column("clearings.csv", "price_mean"));
    let mut rounds: Vec<_> = (prices.iter().zip(means).map(|(price, mean)| price - mean))
        .zip(day.column("homes.csv", "setpoint_degc").into_iter().step_by(30))
        .collect();
    // In the last round the deviation changes, and with it the ramp's scale.
    rounds.pop();
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert!(rounds.is_sorted_by_key(|round| round.1));
    assert!(rounds[286].1 - rounds[0].1 > 0.5);
}

#[test]
fn a_total_and_its_parts_share_timestamps_and_add_up() {
    let day = Recorded::new("market-bid", &["record.homes=true", "record.interval=7min"]);
    let (times, parts) = (day.column("homes.csv", "time_s"), day.column("homes.csv", "hvac_kw"));
    assert_eq!(Vec::from_iter(times.into_iter().step_by(30)), day.column("load.csv", "time_s"));
    for (parts, total) in parts.chunks(30).zip(day.column("load.csv", "hvac_kw")) {
        assert!((parts.iter().sum::<f64>() - total).abs() < 1e-4);
    }
}

#[test]
fn homes_pay_each_rounds_price_even_if_they_never_hear_it() {
    let day =
        Recorded::new("market-bid", &[r#"faults.deaf={ kind = "drop", message = "BidRsp" }"#]);
    let rounds =
        day.column("clearings.csv", "price").into_iter().zip(day.column("load.csv", "total_kw"));
    let owed: f64 = rounds.map(|(price, kw)| price * kw / 12.0).sum();
    let billed: f64 = day.column("bills.csv", "bill").iter().sum();
    assert!(owed > 0.0 && (billed - owed).abs() < 1e-5, "{billed} against {owed}");
}

#[test]
fn the_baseline_sends_nothing_and_keeps_its_setpoints() {
    let baseline = Recorded::new("market-bid", &["controller.enabled=false", "record.homes=true"]);
    assert_eq!((baseline.summary.network.sent, baseline.summary.verdict), (0, Verdict::Unchecked));
    let setpoints = baseline.column("homes.csv", "setpoint_degc");
    assert!(setpoints.chunks(30).all(|round| round == &setpoints[..30]));

    let (baseline, controlled) =
        (baseline.summary.application.market, run("market-bid", &[]).application.market);
    assert!(baseline.max_price > baseline.min_price, "its load does not reach the auction");
    assert!(baseline.mean_discomfort_degc_h < controlled.mean_discomfort_degc_h);
}

#[test]
fn a_bid_of_an_earlier_round_never_enters_the_book() {
    let late = r#"faults.late={ kind = "delay", message = "Bid", by = "301s" }"#;
    let run = Recorded::new("market-bid", &["duration=1h", late]);
    assert_eq!(run.column("clearings.csv", "bids"), [0.0; 12]);
    let demand = run.column("clearings.csv", "demand_kw");
    assert_eq!(demand, run.column("clearings.csv", "unresponsive_kw"));
    assert_eq!(run.summary.application.market.late_bids, 11 * 30);
}

#[test]
fn a_late_bid_gets_its_rounds_price_at_once() {
    let summary = run(
        "market-bid",
        &["duration=1h", r#"faults.late={ kind = "delay", message = "Bid", by = "20s" }"#],
    );
    assert_eq!((summary.checks[0].held, summary.application.market.late_bids), (360, 360));
}

#[test]
fn the_baseline_is_priced_like_controllers_that_never_yield() {
    let rigid = run("market-bid", &["homes.suburb.range_low=0 K", "homes.suburb.range_high=0 K"]);
    let baseline = run("market-bid", &["controller.enabled=false"]);
    assert_eq!(baseline.energy, rigid.energy);
    let [baseline, rigid] = [baseline, rigid].map(|run| run.application.market.mean_bill);
    assert!((baseline / rigid - 1.0).abs() < 1e-3, "{baseline} against {rigid}");
}

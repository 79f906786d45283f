//! Same scenario and seed, same bytes.

use gridwitness::{MarketBid, RunOptions, Simulation};

use crate::{Recorded, run, scenario};

const SHORT: &str = "duration=15h";

#[test]
fn one_seed_run_twice_in_one_process_gives_identical_traces() {
    let overrides = [SHORT, "homes.suburb.count=5", "record.events=true", "record.homes=true"];
    let [first, second] = [(); 2].map(|()| Recorded::new("delayed-bid-response", &overrides));
    for file in
        ["events.jsonl", "homes.csv", "clearings.csv", "load.csv", "bills.csv", "violations.csv"]
    {
        assert!(first.text(file).lines().count() > 1, "{file} is empty");
        assert!(first.text(file) == second.text(file), "{file} differs");
    }
}

#[test]
fn a_trace_changes_nothing_that_the_checks_find() {
    let faults = [
        "duration=1h",
        "homes.city.count=700",
        "controller.on_timeout=rebid",
        "controller.response_timeout=10050ms",
        "network.access.loss=0.05",
    ];
    let [plain, traced] = ["record.events=false", "record.events=true"]
        .map(|events| Recorded::new("scale", &[&faults[..], &[events]].concat()));
    let summary = serde_json::to_string(&plain.summary).unwrap();
    assert!(summary.contains("wrong_event") && summary.contains("missed_deadline"), "{summary}");
    assert!(plain.summary == traced.summary);
    assert!(plain.text("violations.csv") == traced.text("violations.csv"));
}

#[test]
fn checks_and_recorders_leave_the_digest_alone() {
    let plain = run("delayed-bid-response", &[SHORT]).digest;
    let options = RunOptions::default().with_verify(false);
    let unchecked =
        Simulation::<MarketBid>::new(&scenario("delayed-bid-response", &[SHORT]), &options)
            .unwrap();
    assert_eq!(unchecked.run(None, |_| {}).unwrap().digest, plain);
    let recorded =
        Recorded::new("delayed-bid-response", &[SHORT, "record.interval=47s", "record.homes=true"]);
    assert_eq!(recorded.summary.digest, plain);
}

#[test]
fn the_digest_sees_homes_market_and_network() {
    let plain = run("market-bid", &["duration=1h"]).digest;
    for change in [
        "seed=2",
        "homes.suburb.base_load=1.001kW",
        "market.initial_price=0.0901",
        "network.core.delay=2ms",
    ] {
        assert_ne!(run("market-bid", &["duration=1h", change]).digest, plain, "{change}");
    }
}

#[test]
fn a_new_group_changes_nobody_elses_draws() {
    let suburb = |overrides: &[&str]| {
        let run = Recorded::new(
            "market-bid",
            &[overrides, &["controller.enabled=false", SHORT]].concat(),
        );
        let mut bills = run.rows("bills.csv");
        bills.retain(|row| row["home"].starts_with("suburb"));
        bills.iter().map(|row| row["energy_kwh"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(suburb(&["homes={ annex = { count = 3 }, suburb = { count = 30 } }"]), suburb(&[]));
}

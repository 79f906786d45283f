//! Same scenario and seed, same bytes.

use gridwitness::output::Folder;
use gridwitness::{MarketBid, RunOptions, Simulation};
use tempfile::TempDir;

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

/// Every file of a run that is long enough for its checks to be given their thread.
fn files(threads: usize, overrides: &[&str]) -> (String, Vec<Vec<u8>>) {
    let overrides = [&["duration=2h", "homes.city.count=200"], overrides].concat();
    let options = RunOptions::default().with_threads(threads);
    let simulation = Simulation::<MarketBid>::new(&scenario("scale", &overrides), &options);
    let directory = TempDir::new().unwrap();
    let mut folder = Folder::create(directory.path()).unwrap();
    let summary = simulation.unwrap().run(Some(&mut folder), |_| {}).unwrap();
    folder.commit().unwrap();
    let read = |file| std::fs::read(directory.path().join(file)).unwrap_or_default();
    (serde_json::to_string(&summary).unwrap(), ["violations.csv", "events.jsonl"].map(read).into())
}

#[test]
fn neither_a_second_thread_nor_a_trace_changes_what_the_checks_find() {
    let faults = [
        "controller.on_timeout=rebid",
        "controller.response_timeout=10050ms",
        "network.access.loss=0.05",
    ];
    let traced = [&faults[..], &["record.events=true"]].concat();
    let (summary, texts) = files(1, &traced);
    assert!(summary.contains("wrong_event") && summary.contains("missed_deadline"), "{summary}");
    assert!(texts.iter().all(|text| text.len() > 10_000));
    assert!(files(2, &traced) == (summary.clone(), texts.clone()));
    for threads in [1, 2] {
        let (own_summary, own_texts) = files(threads, &faults);
        assert!(own_summary == summary && own_texts[0] == texts[0], "{threads} threads");
    }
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

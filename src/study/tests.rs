//! Comparisons and sweeps of the market, and what the tests of all studies share.

use gridwitness_market_bid::Settings;
use gridwitness_verifier::Verdict;

use crate::sweep::{Journal, Plan, Row, Shard, Sweep};
use crate::{MarketBid, RunOptions, Scenario, Simulation, Study};

pub(crate) fn scenario(name: &str, overrides: &[&str]) -> Scenario<Settings> {
    let overrides = Vec::from_iter(overrides.iter().map(|text| text.to_string()));
    Scenario::load(name, &overrides).unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn study(threads: usize) -> Study<'static, MarketBid> {
    Study::new(&RunOptions::default().with_threads(threads))
}

#[test]
fn chaos_alone_is_no_detectable_difference() {
    let side = |nudge| {
        let small = ["homes.suburb.count=3", "start=2026-07-21T12:00:00", "duration=3h", nudge];
        scenario("market-bid", &small)
    };
    // B is a second placebo, as harmless as the comparison's own but not the same.
    let [a, b] = ["nudge=0 K", "nudge=0.003 K"].map(side);
    let study = Study::<MarketBid>::new(&RunOptions { verify: false, threads: 2 });
    for first in [1, 101, 201, 301] {
        let found = study.compare(&a, &b, &Vec::from_iter(first..first + 6)).unwrap();
        let bill = found.metric("market.mean_bill").unwrap();
        assert!(bill.difference.low < bill.difference.high && bill.placebo.low < bill.placebo.high);
        assert!(found.metrics.iter().all(|metric| !metric.detectable), "{:#?}", found.metrics);
        assert!(found.homes.metrics.iter().all(|metric| metric.higher + metric.lower == 0));
    }
}

#[test]
fn rows_made_elsewhere_fill_the_table_even_if_a_case_panics() {
    let mut plan = Plan::read::<MarketBid>("market-bid").unwrap();
    plan.set("duration=10min");
    plan.vary("homes.suburb.count=1..3").unwrap();
    let sweep = Sweep::<MarketBid>::new(plan).unwrap();
    let choosy = study(1).built_by(|scenario, options| {
        assert!(scenario.common.homes["suburb"].count != Some(2), "two is too many");
        Ok(Simulation::new(scenario, options)?)
    });
    let out = tempfile::tempdir().unwrap();
    let journal = Journal::open(out.path(), &sweep, Shard::WHOLE, false).unwrap();
    for case in journal.remaining(false).unwrap().into_iter().rev() {
        let sent = serde_json::to_string(&choosy.run_case(&sweep, case)).unwrap();
        journal.append(&serde_json::from_str::<Row>(&sent).unwrap()).unwrap();
    }
    let overview = journal.merge(&sweep, "", |folder| folder.commit()).unwrap();
    let held = Some((Verdict::Held, 0));
    assert_eq!(overview.outcomes, [held, None, held]);
    let table = std::fs::read_to_string(out.path().join("sweep.csv")).unwrap();
    assert!(table.lines().nth(2).unwrap().starts_with("1,2,1,failed,panicked: two is too many,"));

    // A later success takes a failure's place.
    study(1).sweep_into(&sweep, &journal.remaining(true).unwrap(), &journal).unwrap();
    assert_eq!(journal.merge(&sweep, "", |folder| folder.commit()).unwrap().failed, 0);
}

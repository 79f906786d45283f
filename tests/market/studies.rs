//! Comparisons and sweeps through the library, and under runners of their caller's.

use gridwitness::compare::{self, Side};
use gridwitness::market_bid::Settings;
use gridwitness::simulation::Details;
use gridwitness::sweep::{Journal, Plan, Row, Shard, Sweep};
use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, Scenario, study};

use crate::scenario;

#[test]
fn chaos_alone_is_no_detectable_difference() {
    let side = |nudge| {
        let small = ["homes.suburb.count=3", "start=2026-07-21T12:00:00", "duration=3h", nudge];
        Side { label: String::new(), scenario: scenario("market-bid", &small) }
    };
    // B is a second placebo, as harmless as the comparison's own but not the same.
    let (sides, runner) =
        ([side("nudge=0 K"), side("nudge=0.003 K")], study::simulate::<MarketBid>(false));
    for first in [1, 101, 201, 301] {
        let seeds = Vec::from_iter(first..first + 6);
        let found = compare::run::<MarketBid>(&sides, &seeds, 2, &runner, |_| {}).unwrap();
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
    let runner = |scenario: &Scenario<Settings>, details: Option<&mut Details>| {
        assert!(scenario.common.homes["suburb"].count != Some(2), "two is too many");
        study::simulate::<MarketBid>(true)(scenario, details)
    };
    let out = tempfile::tempdir().unwrap();
    let journal = Journal::open(out.path(), &sweep, Shard::WHOLE, false).unwrap();
    for case in journal.remaining(false).unwrap().into_iter().rev() {
        let sent = serde_json::to_string(&sweep.run_case(case, &runner)).unwrap();
        journal.append(&serde_json::from_str::<Row>(&sent).unwrap()).unwrap();
    }
    let overview = journal.merge(&sweep, "", |folder| folder.commit()).unwrap();
    let held = Some((Verdict::Held, 0));
    assert_eq!(overview.outcomes, [held, None, held]);
    let table = std::fs::read_to_string(out.path().join("sweep.csv")).unwrap();
    assert!(table.lines().nth(2).unwrap().starts_with("1,2,1,failed,panicked: two is too many,"));

    // A later success takes a failure's place.
    let (failed, runner) = (journal.remaining(true).unwrap(), study::simulate::<MarketBid>(true));
    sweep.run(&failed, &journal, 1, &runner, |_| {}).unwrap();
    assert_eq!(journal.merge(&sweep, "", |folder| folder.commit()).unwrap().failed, 0);
}

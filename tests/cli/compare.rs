//! `compare`, on a few homes for the hours around a price spike.

use serde_json::Value;

use crate::{Desk, assert_has};

const SPIKE: &str = "price-spike --set homes.suburb.count=4 --set start=2026-07-21T13:30:00 \
                     --set duration=2h --set faults.slow_replies.from=30min \
                     --set faults.slow_replies.until=90min";

fn metric<'a>(document: &'a Value, name: &str) -> &'a Value {
    let mut metrics = document["metrics"].as_array().unwrap().iter();
    metrics.find(|metric| metric["name"] == name).unwrap()
}

#[test]
fn the_bug_costs_money_across_a_spike() {
    let desk = Desk::new();
    let found = desk.json(1, &format!("compare {SPIKE} --seeds 12 --out out"));
    assert_eq!(found, serde_json::from_str::<Value>(&desk.read("out/compare.json")).unwrap());
    assert_eq!([&found["verdict_a"], &found["verdict_b"]], ["held", "violated"]);
    for name in ["market.mean_bill", "network.sent", "network.latency.BidRsp.mean_s"] {
        let metric = metric(&found, name);
        assert!(
            metric["detectable"] == true && metric["b"].as_f64() > metric["a"].as_f64(),
            "{metric}"
        );
    }
    // In each of 12 rounds, each of 4 homes bids 6 more times, and all are answered.
    assert_eq!(metric(&found, "network.sent")["difference"]["low"], 576.0);
    assert_eq!(metric(&found, "network.dropped")["detectable"], false);

    let homes = desk.rows("out/homes.csv");
    let mean = homes.iter().map(|home| home["bill_difference"].parse::<f64>().unwrap() / 4.0);
    let whole = metric(&found, "market.mean_bill")["difference"]["mean"].as_f64().unwrap();
    assert!((mean.sum::<f64>() - whole).abs() < 1e-9);
    assert_eq!(desk.rows("out/series.csv").len(), 3 * 24);
}

#[test]
fn each_arm_is_a_run_that_can_be_repeated() {
    let desk = Desk::new();
    let found = desk.json(1, &format!("compare {SPIKE} --seeds 5,7,9 --out out"));
    let runs = desk.rows("out/runs.csv");
    let placebo = "--set faults={} --set nudge=0.001K";
    for (row, status, change) in [(3, 0, "--set faults={}"), (4, 1, ""), (5, 0, placebo)] {
        let alone = desk.json(status, &format!("run {SPIKE} --seed 7 {change}"));
        assert_eq!(alone["digest"], runs[row]["digest"]);
    }
    assert_ne!(runs[3]["digest"], runs[5]["digest"]);

    // The series' load adds up to the energy.
    let series = desk.rows("out/series.csv");
    let b = series.iter().filter(|row| row["arm"] == "b");
    let kwh: f64 = b.map(|row| row["total_kw"].parse::<f64>().unwrap() / 12.0).sum();
    assert!((kwh - metric(&found, "energy.total_kwh")["b"].as_f64().unwrap()).abs() < 1e-6);

    let command = found["command"].as_str().unwrap().trim_start_matches("gridwitness");
    desk.expect(1, &format!("{command} --out again --threads 1"));
    assert_eq!(desk.files("again"), desk.files("out"));
}

#[test]
fn a_scenario_does_not_differ_from_itself() {
    let text = Desk::new().expect(0, "compare small.toml small.toml --seeds 3").stdout;
    assert_has(&text, &["result   no detectable difference", "the very same results"]);
}

#[test]
fn each_side_takes_its_own_settings() {
    let desk = Desk::new();
    let line = "compare small.toml --seeds 3 --set duration=30min --set-a controller.enabled=false \
                --set-b homes.street.count=4 --no-verify";
    let found = desk.json(0, line);
    assert_eq!(found["b"], "small with homes.street.count=4");
    assert_eq!(
        [&metric(&found, "network.sent")["a"], &metric(&found, "network.sent")["b"]],
        [0.0, 48.0]
    );
    // No message of A's arrives, so it has no latency to compare.
    assert!(!found["metrics"].to_string().contains("latency"));
    assert_has(&found["warnings"].to_string(), &["only one side has (1)"]);
    assert_eq!(desk.rows("results/small-compare/homes.csv").len(), 3);
}

#[test]
fn names_stay_text() {
    let desk = Desk::empty();
    desk.write(
        "odd.toml",
        "duration = \"10min\"\nhomes.\"=1+1\".count = 1\nhomes.\"<script>\".count = 1",
    );
    desk.expect(0, "compare odd.toml odd.toml --seeds 3 --out out");
    let homes = desk.rows("out/homes.csv");
    assert_eq!([&homes[0]["home"], &homes[1]["home"]], ["<script>-0", "'=1+1-0"]);
}

#[test]
fn bad_input_is_refused_and_leaves_no_result() {
    let desk = Desk::new();
    for (line, says) in [
        ("small.toml", "no faults to take out"),
        ("small.toml --set-b duraton=2h", "did you mean `duration`"),
        ("small.toml --set-b market.period=0s", "market.period"),
        ("small.toml --set-b nudge=-1K", "`nudge` must be from 0"),
        ("small.toml --set-a seed=5", "--set-a cannot change `seed`"),
        ("small.toml --set-b seed=5", "--set-b cannot change `seed`"),
        ("small.toml smal.toml", "no scenario `smal.toml`"),
        ("small.toml small.toml --seeds 2", "at least 3 seeds"),
        ("small.toml small.toml --seeds 1,2,2", "given twice"),
    ] {
        assert_has(&desk.expect(2, &format!("compare {line} --out out")).stderr, &[says]);
        assert!(!desk.path("out").exists() || desk.files("out").is_empty());
    }
}

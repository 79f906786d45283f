//! Homes on a feeder.

use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, RunOptions, Simulation};
use tempfile::TempDir;

use crate::{Recorded, highest, run, scenario, simulation};

const TOWN: &str = include_str!("../../scenarios/small-town.feeder.toml");
const AFTERNOON: [&str; 2] = ["start=2026-07-21T14:00:00", "duration=2h"];
const UNLIMITED: &str = "market.limit_to_substation=false";

fn afternoon(overrides: &[&str]) -> Recorded {
    Recorded::new("small-town", &[&AFTERNOON, overrides].concat())
}

/// The override that puts the town's feeder, with one edit, in the place of its own.
fn edited(folder: &TempDir, from: &str, to: &str) -> String {
    assert!(TOWN.contains(from), "the town has no {from}");
    let path = folder.path().join("edited.toml");
    std::fs::write(&path, TOWN.replacen(from, to, 1)).unwrap();
    format!("feeder.file={}", path.display())
}

#[test]
fn the_small_town_holds_its_checks_for_a_day() {
    let summary = run("small-town", &[]);
    let checks = Vec::from_iter(summary.checks.iter().map(|check| (&*check.name, check.verdict)));
    assert_eq!(checks, ["voltage", "loading", "round"].map(|name| (name, Verdict::Held)));
    let feeder = summary.feeder.unwrap();
    assert!((0.01..0.05).contains(&(feeder.losses_kwh / feeder.source_kwh)), "{feeder}");
    assert!(feeder.source_kwh > summary.energy.total_kwh && feeder.tap_steps > 0, "{feeder}");
}

#[test]
fn the_profile_runs_outward_and_has_the_lowest_voltage() {
    let run = afternoon(&[]);
    let (rows, lowest) =
        (run.rows("profile.csv"), run.summary.feeder.clone().unwrap().lowest_voltage);
    let (lowest, row) = (lowest.unwrap(), |node: &str| rows.iter().find(|row| row["node"] == node));
    assert!(
        (row(&lowest.place).unwrap()["voltage_pu"].parse::<f64>().unwrap() - lowest.value).abs()
            < 1e-6
    );
    let end = row("ash-end.C").unwrap();
    assert_eq!((&*end["from"], &*end["distance_km"]), ("ash.C", "2.98"));
}

#[test]
fn the_tables_agree_with_each_other_and_with_the_summary() {
    let run = afternoon(&["record.feeder=true", "record.interval=1min"]);
    let feeder = run.summary.feeder.as_ref().unwrap();
    let kwh = |column| run.column("feeder.csv", column).iter().sum::<f64>() / 60.0;
    assert!((kwh("source_kw") - feeder.source_kwh).abs() < 1e-5);
    assert!((kwh("losses_kw") - feeder.losses_kwh).abs() < 1e-5);
    // Solves see the homes once a minute, and their meters see every switch.
    assert!((kwh("homes_kw") / run.summary.energy.total_kwh - 1.0).abs() < 0.01);
    assert!((kwh("loads_kw") / (2.0 * 23.0) - 1.0).abs() < 0.02);
    let branch_losses = run.column("branches.csv", "losses_kw").iter().sum::<f64>() / 60.0;
    assert!((branch_losses - feeder.losses_kwh).abs() < 1e-4);

    let lowest = feeder.lowest_voltage.as_ref().unwrap();
    let voltages = run.rows("voltages.csv");
    let pu = |row: usize| voltages[row]["voltage_pu"].parse::<f64>().unwrap();
    let row = (0..voltages.len()).min_by(|&a, &b| pu(a).total_cmp(&pu(b))).unwrap();
    assert!((pu(row) - lowest.value).abs() < 1e-6 && voltages[row]["node"] == lowest.place);
    let loading = highest(run.column("feeder.csv", "highest_loading"));
    assert!((loading - feeder.highest_loading.as_ref().unwrap().value).abs() < 1e-6);
}

#[test]
fn the_digest_sees_the_feeder_but_not_its_recording_and_one_way_homes_do_not_feel_it() {
    let afternoon =
        |overrides: &[&str]| afternoon(&[&[UNLIMITED, "feeder.two_way=false"], overrides].concat());
    let plain = afternoon(&[]);
    assert!(!plain.folder.path().join("voltages.csv").exists());
    let recorded = afternoon(&["record.feeder=true", "record.interval=47s", "checks={}"]);
    assert_eq!(recorded.summary.digest, plain.summary.digest);

    for change in ["feeder.power_factor=0.9", "feeder={}"] {
        let changed = afternoon(&[change]);
        assert_ne!(changed.summary.digest, plain.summary.digest, "{change}");
        assert_eq!(changed.text("bills.csv"), plain.text("bills.csv"), "{change}");
    }
}

#[test]
fn the_substation_s_overload_is_what_its_solves_add_up_to() {
    let run = afternoon(&["controller.enabled=false", "record.interval=1min", "warmup=30min"]);
    let totals = run.summary.feeder.as_ref().unwrap().substation.unwrap();
    let loadings = run.column("feeder.csv", "substation_loading").split_off(30);
    let powers = run.column("feeder.csv", "source_kw").split_off(30);
    let over = Vec::from_iter(loadings.iter().zip(powers).filter(|(loading, _)| **loading > 1.0));
    let kwh: f64 = over.iter().map(|(loading, kw)| kw * (1.0 - 1.0 / *loading) / 60.0).sum();
    assert!(kwh > 1.0 && (totals.overload_kwh - kwh).abs() < 1e-3, "{totals:?} against {kwh}");
    assert!((totals.overload_h * 60.0 - over.len() as f64).abs() < 1e-9);
    assert!((totals.peak_loading - highest(loadings)).abs() < 1e-6);
}

#[test]
fn the_limit_allows_for_loads_that_rise_during_the_round_or_are_not_in_the_book() {
    let rise = r#"feeder.load_scale.daily={ "00:00" = 0.8, "15:32" = 1.2 }"#;
    for settings in [rise, "market.bid_base_load=false"] {
        let totals = afternoon(&[settings]).summary.feeder.unwrap().substation.unwrap();
        assert!((0.97..=1.0).contains(&totals.peak_loading), "{settings}: {totals:?}");
    }
}

#[test]
fn a_warmup_is_left_out_of_the_totals() {
    let warm = afternoon(&["warmup=1h"]);
    let feeder = warm.summary.feeder.as_ref().unwrap();
    let second_hour = warm.column("feeder.csv", "source_kw")[12..].iter().sum::<f64>() / 12.0;
    assert!((feeder.source_kwh - second_hour).abs() < 1e-5);
    assert!(feeder.lowest_voltage.as_ref().unwrap().time_s >= 3600.0);
}

#[test]
fn each_of_its_values_can_hold_or_break_a_property() {
    let ranges = [
        ("for each home:", "voltage_pu", 0.9, 1.1),
        ("", "lowest_voltage_pu", 0.9, 1.02),
        ("", "highest_voltage_pu", 1.0, 1.1),
        ("", "source_kw", 50.0, 200.0),
        ("", "source_kvar", 0.0, 80.0),
        ("", "losses_kw", 0.3, 10.0),
        ("", "substation_loading", 0.3, 1.5),
        ("", "transformer_loading", 0.3, 1.5),
        ("", "line_loading", 0.02, 1.0),
        ("", "line_current_a", 5.0, 300.0),
    ];
    let checks = ranges.iter().flat_map(|(slicing, name, low, high)| {
        ["always", "never"].map(|pattern| {
            let range = format!("{{{name} >= {low} and {name} <= {high}}}");
            format!("checks.{pattern}-{name}.property=\"{slicing} {pattern} {range}\"")
        })
    });
    let checks = Vec::from_iter(checks);
    let summary = afternoon(&Vec::from_iter(checks.iter().map(String::as_str))).summary;
    assert_eq!(summary.checks.len(), 3 + checks.len());
    for check in summary.checks {
        let forbids = check.name.starts_with("never");
        assert_eq!(
            check.verdict,
            if forbids { Verdict::Violated } else { Verdict::Held },
            "{check}"
        );
    }
}

#[test]
fn a_long_street_breaks_the_voltage_check_of_the_homes_at_its_end() {
    let folder = TempDir::new().unwrap();
    let run = afternoon(&[&edited(&folder, "\"110 m\"", "\"700 m\"")]);
    let rows = run.rows("violations.csv").into_iter().filter(|row| row["check"] == "voltage");
    let mut homes = Vec::from_iter(rows.map(|row| row["instance"].replace("/*", "")));
    homes.sort();
    homes.dedup();
    assert_eq!(homes, ["town-0", "town-12", "town-18", "town-24", "town-6"]);
    assert_eq!(run.summary.feeder.unwrap().lowest_voltage.unwrap().place, "elm-end.A");
}

#[test]
fn without_a_feeder_its_properties_are_unexercised_and_the_run_says_why() {
    let summary = afternoon(&["feeder={}", UNLIMITED]).summary;
    assert_eq!((summary.verdict, summary.feeder), (Verdict::Unexercised, None));
    assert!(summary.warnings[0].contains("no `feeder.file`"), "{:?}", summary.warnings);
    assert!(run("market-bid", &["duration=10min"]).warnings.is_empty());
}

#[test]
fn the_auction_sells_no_more_than_the_substation_carries() {
    let folder = TempDir::new().unwrap();
    let small = edited(&folder, "\"130 kVA\"", "\"100 kVA\"");
    let (limited, free) = (afternoon(&[&small]), afternoon(&[&small, UNLIMITED]));
    // The town's own loads take 23 kW of the rating, and losses and vars take a little more.
    let sold = highest(limited.column("clearings.csv", "quantity_kw"));
    assert!((68.0..77.0).contains(&sold), "{sold}");
    assert!(highest(free.column("clearings.csv", "quantity_kw")) > 77.0);

    let [limited, free] = [limited, free].map(|run| {
        let Recorded { summary, .. } = run;
        (summary.application.market.mean_price, summary.feeder.unwrap().source_kwh)
    });
    assert!(limited.0 > free.0 && limited.1 < free.1, "{limited:?} against {free:?}");
}

#[test]
fn a_built_in_feeder_is_found_from_the_scenario_that_a_run_writes() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("scenario.toml");
    std::fs::write(&path, scenario("small-town", &AFTERNOON).resolved()).unwrap();
    assert_eq!(run(path.to_str().unwrap(), &[]).digest, run("small-town", &AFTERNOON).digest);
}

#[test]
fn an_opendss_script_serves_too_and_what_it_passes_over_is_a_warning() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("lane.dss");
    let script = "New Circuit.lane basekv=12.47\n\
                  New Line.lane bus1=sourcebus bus2=end r1=0.3 x1=0.6 length=2 units=km\n\
                  Show voltages\n";
    std::fs::write(&path, script).unwrap();
    let file = format!("feeder.file={}", path.display());
    let summary = afternoon(&[&file, "feeder.homes.town=[end.2]", UNLIMITED]).summary;
    assert!(summary.warnings[0].contains("lane.dss:3"), "{:?}", summary.warnings);
    assert_eq!(summary.feeder.unwrap().lowest_voltage.unwrap().place, "end.B");
}

#[test]
fn a_feeder_that_cannot_carry_its_load_ends_the_run_and_names_the_bus() {
    let folder = TempDir::new().unwrap();
    let far = edited(&folder, "\"110 m\"", "\"30 km\"");
    let error = simulation("small-town", &[&far]).run(None, |_| {}).unwrap_err().to_string();
    assert!(error.contains("does not converge") && error.contains("`elm-end`"), "{error}");
}

#[test]
fn a_mistake_is_refused_at_its_place() {
    let folder = TempDir::new().unwrap();
    let island = edited(&folder, "from = \"gate\"", "from = \"gaet\"");
    for (mistake, expected) in [
        (&*island, "edited.toml:"),
        ("feeder.file=nowhere.toml", "nowhere.toml"),
        ("feeder.homes.town=[elm-edn.A]", "did you mean `elm-end`?"),
        ("homes.farm.count=2", "`farm-0` no place"),
        ("feeder.powerfactor=1", "power_factor"),
        ("feeder.homes.town=[grid]", "limit_to_substation"),
    ] {
        let error = gridwitness::Scenario::load("small-town", &[mistake.to_owned()])
            .and_then(|scenario| Simulation::<MarketBid>::new(&scenario, &RunOptions::default()));
        let error = error.err().expect(mistake).to_string();
        assert!(error.contains(expected), "{error}");
    }
    let no_file = scenario("market-bid", &["feeder.homes.suburb=[mill]"]);
    let error = Simulation::<MarketBid>::new(&no_file, &RunOptions::default()).err().unwrap();
    assert!(error.to_string().contains("`feeder.file` is missing"), "{error}");
}

#[test]
fn a_regulator_out_of_taps_and_a_misrated_load_are_warnings() {
    assert!(run("small-town", &AFTERNOON).warnings.is_empty());
    let folder = TempDir::new().unwrap();
    let high = edited(&folder, "123.5 V", "140 V");
    let warnings = afternoon(&[&high]).summary.warnings;
    assert!(warnings[0].contains("`tap-changer` was out of its band at its tap limit in 120 of"));
    assert!(afternoon(&[&high, "feeder.regulate=false"]).summary.warnings.is_empty());
    let slip = edited(&folder, r#""208 V", power"#, r#""4.16 kV", power"#);
    let warnings = afternoon(&[&slip]).summary.warnings;
    assert!(warnings[0].contains("load `bakery` is rated 4160 V"), "{warnings:?}");
}

#[test]
fn a_limit_needs_a_transformer_that_supplies_a_home() {
    let ahead = scenario("small-town", &["feeder.homes.town=[grid]"]);
    let error = Simulation::<MarketBid>::new(&ahead, &RunOptions::default()).err().unwrap();
    assert!(error.message().contains("no transformer of the feeder supplies a home"), "{error}");
}

//! GridLAB-D's own model files, imported and run, against what it made of them.

use std::path::Path;

use gridwitness::import::Import;
use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, MarketSummary, RunOptions, Scenario, Simulation, Summary};
use jiff::{SignedDuration, civil::DateTime, tz::TimeZone};
use serde_json::Value;
use tempfile::TempDir;

/// Imports a model, which must lose nothing that matters, and reads the record beside it.
fn imported(model: &Path) -> (TempDir, Value) {
    let import = Import::read(model).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(import.unallowed(&[]).next(), None);
    let folder = TempDir::new().unwrap();
    import.write(folder.path()).unwrap();
    (folder, serde_json::from_slice(&std::fs::read(model.with_extension("json")).unwrap()).unwrap())
}

fn load(folder: &TempDir, overrides: &[&str]) -> Scenario<gridwitness::market_bid::Settings> {
    let overrides = Vec::from_iter(overrides.iter().map(ToString::to_string));
    Scenario::load(folder.path().join(Import::SCENARIO).to_str().unwrap(), &overrides).unwrap()
}

fn run(folder: &TempDir, overrides: &[&str]) -> Summary<MarketSummary> {
    let simulation = Simulation::<MarketBid>::new(&load(folder, overrides), &RunOptions::default());
    simulation.unwrap().run(None, |_| {}).unwrap()
}

fn number(record: &Value, pointer: &str) -> f64 {
    record.pointer(pointer).and_then(Value::as_f64).expect(pointer)
}

#[test]
#[ignore = "needs the reference data"]
fn import_houses() {
    for model in crate::files("gridlabd/house", "glm") {
        let (folder, record) = imported(&model);
        let energy = run(&folder, &[]).energy;
        let theirs = number(&record, "/summary/hvac_kwh");
        let plugs = number(&record, "/plug_load/kw") * number(&record, "/duration_s") / 3600.0;
        let (name, ours) = (model.file_stem().unwrap().display(), energy.hvac_kwh);
        println!("{name}: {ours:.4} kWh against {theirs:.4}");
        assert!((ours - theirs).abs() <= 1e-3 * theirs, "{name}");
        assert!((energy.total_kwh - ours - plugs).abs() < 1e-6, "{name}");
    }
}

#[test]
#[ignore = "needs the reference data"]
fn import_devices() {
    const HOUSE: &str = "module residential { implicit_enduses NONE; } object house { parent meter; thermostat_mode OFF; }";
    for (model, record, more, ours, theirs, allowed) in [
        ("water_heater/w4_house", "w4_house", "", "water_heater_kwh", "kwh", 0.05),
        ("ev/e1_level2", "e1_level2", "", "ev_kwh", "kwh", 5e-4),
        ("ev/e2_level1", "e2_level1", "", "ev_kwh", "kwh", 5e-4),
        ("battery/b1_full_cycle", "b1_full_cycle", HOUSE, "battery_kwh", "meter_kwh", 1e-3),
        ("battery/b2_reserve", "b2_reserve", HOUSE, "battery_kwh", "meter_kwh", 1e-3),
        ("pv/gridlabd_south_summer", "gridlabd_south", HOUSE, "pv_kwh", "summer/kwh", 0.01),
        ("pv/gridlabd_south_winter", "gridlabd_south", HOUSE, "pv_kwh", "winter/kwh", 0.07),
    ] {
        let (path, copies) = (crate::folder("devices").join(model), TempDir::new().unwrap());
        // The models run on past their last whole day, for their recorders' sake.
        let text = std::fs::read_to_string(path.with_extension("glm")).unwrap();
        let text = text.replace("00:02:00'", "00:00:00'").replace("02:00:00'", "00:00:00'");
        let text = text.replace("../../weather", crate::folder("weather").to_str().unwrap());
        let copy = copies.path().join("model.glm");
        std::fs::write(&copy, text + more).unwrap();
        std::fs::copy(path.with_file_name(format!("{record}.json")), copy.with_extension("json"))
            .unwrap();
        let (folder, record) = imported(&copy);
        let ours = number(&serde_json::json!(run(&folder, &[]).energy), &format!("/{ours}"));
        let theirs = number(&record, &format!("/summary/{theirs}"));
        println!("{model}: {ours:.4} kWh against {theirs:.4}");
        assert!((ours / theirs - 1.0).abs() <= allowed, "{model}");
    }
}

#[test]
#[ignore = "needs the reference data"]
fn import_market() {
    crate::files("gridlabd/market", "glm").iter().for_each(|model| compare_market(model));
}

fn compare_market(model: &Path) {
    let (folder, record) = imported(model);
    compare_parameters(&folder, &record);

    let summary = run(&folder, &[&format!("duration={}s", record["duration_s"])]);
    assert_eq!(summary.verdict, Verdict::Held);
    let theirs = number(&record, "/summary/tick_60s/hvac_kwh");
    let name = model.file_stem().unwrap().display();
    println!("{name}, in closed loop: {:.2} kWh against {theirs:.2}", summary.energy.hvac_kwh);

    let late = r#"faults.late={ kind = "delay", message = "BidRsp", by = "45s" }"#;
    assert_eq!(run(&folder, &[late]).verdict, Verdict::Held);
    let summary = run(&folder, &[late, "controller.on_timeout=rebid"]);
    assert_eq!(summary.verdict, Verdict::Violated);
    assert_eq!(summary.checks[0].violations[0].observed.as_deref(), Some("send Bid"));
}

/// When the model starts, with any hour of the United States' daylight saving taken off.
fn standard_start(record: &Value) -> DateTime {
    let local: DateTime = record["start_local"].as_str().unwrap().parse().unwrap();
    let zone = record["timezone"].as_str().unwrap();
    let zone =
        TimeZone::posix(&format!("{zone},M3.2.0,M11.1.0")).or(TimeZone::posix(zone)).unwrap();
    let is_summer = zone.to_offset_info(zone.to_timestamp(local).unwrap()).dst().is_dst();
    local - SignedDuration::from_hours(is_summer.into())
}

fn compare_parameters(folder: &TempDir, record: &Value) {
    let scenario = load(folder, &[]);
    let (market, group) = (&scenario.application.market, &scenario.common.homes["houses"]);
    assert_eq!(scenario.common.start, standard_start(record));
    let supply = record["auction"]["supply"].as_array().unwrap();
    let theirs = supply.iter().map(|step| (number(step, "/price"), number(step, "/quantity_kw")));
    let ours = market.supply.iter().map(|step| (step.price, step.quantity.0 / 1e3));
    assert_eq!(Vec::from_iter(ours), Vec::from_iter(theirs));
    for (ours, theirs) in [
        (group.devices.hvac.poll_interval.as_secs_f64(), "/tick_s"),
        (group.window_shgc.as_constant().unwrap(), "/every_house/window_shading"),
        (group.heat_gain_fraction.as_constant().unwrap(), "/every_house/plug_heatgain_fraction"),
        (market.period.as_secs_f64(), "/auction/period_s"),
        (market.price_cap, "/auction/price_cap"),
        (market.initial_price, "/auction/init_price"),
        (market.initial_deviation, "/auction/init_stdev"),
        (market.statistics_window.as_secs_f64(), "/auction/statistics_window_s"),
    ] {
        assert_eq!(ours, number(record, theirs), "{theirs}");
    }

    let mut table = csv::Reader::from_path(folder.path().join("houses.csv")).unwrap();
    let rows: Vec<Value> = table.deserialize().map(|row| Value::Object(row.unwrap())).collect();
    let houses = record["houses"].as_array().unwrap();
    assert_eq!(rows.len(), houses.len());
    for (row, house) in rows.iter().zip(houses) {
        assert_eq!(row["name"], house["name"]);
        for (theirs, ours) in crate::market::COLUMNS {
            assert_eq!(row[ours].as_f64(), house[theirs].as_f64(), "{theirs} of {}", house["name"]);
        }
    }
    // The model's one buyer at the cap stands for the plugs, which our book has by itself.
    let plugs: f64 = rows.iter().map(|row| row["base_load (kW)"].as_f64().unwrap()).sum();
    assert_eq!(plugs, number(record, "/auction/unresponsive_kw"));
    assert!(market.bid_base_load && market.other_load.is_none());
}

//! GridLAB-D's homes under its ramp controllers, replayed with the prices that it recorded.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use gridwitness::{MarketBid, RunOptions, Scenario, Simulation};
use serde_json::Value;
use tempfile::TempDir;

/// Our heading for each of a house's fields.
pub(crate) const COLUMNS: [(&str, &str); 18] = [
    ("name", "name"),
    ("floor_area", "floor_area (ft2)"),
    ("UA", "ua (Btu/(h degF))"),
    ("Ca", "air_heat_capacity (Btu/degF)"),
    ("Cm", "mass_heat_capacity (Btu/degF)"),
    ("Hm", "mass_conductance (Btu/(h degF))"),
    ("design_cooling_capacity", "cooling_capacity (Btu/h)"),
    ("cooling_COP", "cooling_cop"),
    ("fan_design_power", "fan_power (W)"),
    ("deadband", "deadband (degF)"),
    ("base_setpoint", "setpoint (degF)"),
    ("air0", "air_temperature (degF)"),
    ("mass0", "mass_temperature (degF)"),
    ("plug_kw", "base_load (kW)"),
    ("range_low", "range_low (degF)"),
    ("range_high", "range_high (degF)"),
    ("ramp_low", "ramp_low"),
    ("ramp_high", "ramp_high"),
];

/// Writes the study as a user would: a scenario, a table of homes, and the weather.
fn write_study(model: &Value, reference: &Path, folder: &Path) {
    let mut homes = Vec::from_iter(COLUMNS.iter().map(|column| column.1)).join(",");
    for house in model["houses"].as_array().unwrap() {
        let cells = Vec::from_iter(COLUMNS.iter().map(|(field, _)| house[field].to_string()));
        write!(homes, "\n{}", cells.join(",")).unwrap();
    }
    let weather = std::fs::read_to_string(reference.join("weather.csv")).unwrap();
    let (_, hours) = weather.split_once('\n').unwrap();
    let weather = format!("time_s,outdoor (degF),rh (%),incident solar (Btu/h/ft2)\n{hours}");

    let (auction, every) = (&model["auction"], &model["every_house"]);
    let supply = auction["supply"].as_array().unwrap().iter().map(|step| {
        format!(r#"{{ price = {}, quantity = "{} kW" }}"#, step["price"], step["quantity_kw"])
    });
    let scenario = format!(
        r#"duration = "{}s"
weather.file = "weather.csv"
controller.dispatch = "setpoint"
homes.town = {{ table = "homes.csv", window_shgc = {}, heat_gain_fraction = {} }}

[market]
period = "{}s"
bid_window = "0.5s"
price_cap = {}
initial_price = {}
initial_deviation = {}
statistics_window = "{}s"
supply = [{}]
"#,
        model["duration_s"],
        every["window_shading"],
        every["plug_heatgain_fraction"],
        auction["period_s"],
        auction["price_cap"],
        auction["init_price"],
        auction["init_stdev"],
        auction["statistics_window_s"],
        Vec::from_iter(supply).join(", "),
    );
    for (name, text) in [("homes.csv", homes), ("weather.csv", weather), ("town.toml", scenario)] {
        std::fs::write(folder.join(name), text).unwrap();
    }
}

fn hvac_kwh(folder: &Path, overrides: &[String]) -> f64 {
    let scenario = Scenario::load(folder.join("town.toml").to_str().unwrap(), overrides);
    let simulation = scenario
        .and_then(|scenario| Simulation::<MarketBid>::new(&scenario, &RunOptions::default()));
    let simulation = simulation.unwrap_or_else(|error| panic!("{error}"));
    simulation.run(None, |_| {}).unwrap().energy.hvac_kwh
}

/// With `GRIDWITNESS_STUDY` set to a folder, the study is left there, to run in closed loop.
#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn market() {
    let (reference, scratch) = (crate::folder("gridlabd/market"), TempDir::new().unwrap());
    let folder = std::env::var_os("GRIDWITNESS_STUDY").map_or(scratch.path().into(), PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    for path in crate::files("gridlabd/market", "json") {
        let model: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        write_study(&model, &reference, &folder);
        for (run, file, poll) in
            [("tick_1s", "clearing_tick1.csv", "1s"), ("tick_60s", "clearing.csv", "60s")]
        {
            let replay = [
                format!("homes.town.poll_interval={poll}"),
                r#"market.supply=[{ price = 0, quantity = "1 MW" }]"#.to_owned(),
                format!("market.wholesale_price.file={}", reference.join(file).display()),
                "market.wholesale_price.column=price".to_owned(),
            ];
            let (ours, theirs) =
                (hvac_kwh(&folder, &replay), model["summary"][run]["hvac_kwh"].as_f64().unwrap());
            let percent = (ours / theirs - 1.0) * 100.0;
            println!("market, {run}: {ours:.2} kWh against {theirs:.2}, {percent:+.3}%");
            assert!(percent.abs() <= 0.5);
        }
    }
}

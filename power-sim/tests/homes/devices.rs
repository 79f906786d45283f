//! Devices under their own rules, daily shapes, and weather between its rows.

use gridwitness_power_sim::WeatherSettings;
use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::quantities::{self, Reader};

use super::*;

fn read(homes: &Homes, name: &str, home: HostId, second: u64) -> Option<f64> {
    let Reader::Home(read) = quantities::all().find(|it| it.name == name)?.reader else {
        return None;
    };
    read(homes, home, at(second))
}

#[test]
fn a_tank_conserves_energy_and_its_draws_take_their_daily_volume() {
    let tables =
        "a = { count = 40, water_heater = { daily_use = '50 gal', setpoint = '130 degF' } }";
    let mut run = Run::new(draw(tables).unwrap(), Steering(&[]));
    let each = |homes: &Homes, name, second| {
        Vec::from_iter(homes.hosts().iter().map(|home| read(homes, name, home, second).unwrap()))
    };
    let before = each(run.through(0), "tank_heat_kwh", 0);
    let homes = run.through(5 * DAY);
    let [used, water, lost, stored] =
        ["water_heater_kwh", "hot_water_kwh", "tank_loss_kwh", "tank_heat_kwh"]
            .map(|name| each(homes, name, 5 * DAY));
    for home in 0..40 {
        assert!((used[home] + before[home] - water[home] - lost[home] - stored[home]).abs() < 1e-5);
    }
    // 50 gallons of 8.34 lb, warmed by 70 °F.
    let daily = water.iter().sum::<f64>() / 200.0;
    assert!((daily / 8.56 - 1.0).abs() < 0.06 && water[0] != water[1], "{daily}");
}

#[test]
fn a_table_says_which_homes_have_a_device_only_if_the_group_has_its_keys() {
    let table = r#"table = "name,ev,ev_charger (kW),ev_arrival\nx,yes,11,13:15\ny,no,,\n""#;
    let keys = "ev = { time_spread = '0s' }";
    let mut run = Run::new(draw(&format!("[a]\n{table}\n{keys}")).unwrap(), Steering(&[]));
    assert_eq!(run.through(4499).device_power(HOME, Kind::Ev).0, 0.0);
    assert_eq!(run.through(4500).device_power(HOME, Kind::Ev).0, 11e3);
    assert_eq!(read(run.through(4500), "has_ev", HostId(1), 4500), Some(0.0));
    assert!(!draw(&format!("[a]\n{table}")).unwrap().has_appliances());
}

#[test]
fn a_battery_stores_what_its_panels_would_export() {
    let tables = "a = { count = 1, cooling_capacity = '0 W', pv.capacity = '4 kW', battery.initial_charge = 0.2 }";
    let mut exported = 0.0_f64;
    let homes = run(draw(tables).unwrap(), Steering(&[]), 9 * 3600, |homes, _| {
        exported = exported.max(homes.load(HOME).0.abs());
    });
    assert!(exported < 0.01 && homes.device_power(HOME, Kind::Battery).0 == -1e3, "{exported}");
}

#[test]
fn panels_need_weather_that_has_the_sun() {
    let error = draw_under("a.pv = {}", &spells(&[(0, 20.0)])).unwrap_err();
    assert!(error.to_string().contains("a.pv` needs weather"), "{error}");
}

#[test]
fn a_residential_base_load_keeps_its_mean_and_peaks_in_the_evening() {
    let tables = "a = { count = 300, base_load_shape = 'residential', cooling_capacity = '0 W' }";
    let mut run = Run::new(draw(tables).unwrap(), Steering(&[]));
    let [evening, night] = [7, 15].map(|hours| run.through(hours * 3600).total_load().0 / 300e3);
    assert!((1.5..1.7).contains(&evening) && (0.5..0.65).contains(&night), "{evening} {night}");
    let mean = run.through(DAY).total_energy(at(DAY)) / DAY as f64 / 300e3;
    assert!((mean - 1.0).abs() < 0.02, "{mean}");
}

#[test]
fn interpolated_weather_takes_small_steps_and_keeps_its_mean() {
    let [hourly, smooth] = ["", "interpolate = true"].map(|keys| {
        let weather = toml::from_str::<WeatherSettings>(keys).unwrap().load(&inputs()).unwrap();
        Vec::from_iter((12..300).map(|step| weather.at(NOON, at(300 * step)).0.temperature.0))
    });
    let largest = |all: &[f64]| all.windows(2).map(|it| (it[1] - it[0]).abs()).fold(0.0, f64::max);
    assert!(largest(&smooth) < largest(&hourly) / 11.0);
    assert!((smooth.iter().sum::<f64>() - hourly.iter().sum::<f64>()).abs() / 288.0 < 0.01);
}

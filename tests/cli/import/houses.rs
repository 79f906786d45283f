//! Houses whose properties GridLAB-D reads in ways of its own.

use serde_json::json;

use super::{IMPORT, column, energy, run};
use crate::{Desk, assert_has};

/// Three days of one house at a steady temperature `outdoors`, from a Friday on.
fn desk(outdoors: u8, residential: &str, house: &str) -> Desk {
    let desk = Desk::empty();
    let model = format!(
        "clock {{ timezone PST+8PDT; starttime '2021-07-23 00:00:00'; stoptime '2021-07-26 00:00:00'; }}
         module residential {{ {residential} }}
         schedule away {{ * 0-11 * * * 300; * 12-23 * * * 75; }}
         schedule use {{ * 0-11 * * * 0.5; * 12-23 * * * 2; }}
         object climate {{ latitude 46.5; longitude -120.5; temperature {outdoors}; humidity 0.4; }}
         object house {{ air_temperature 72; mass_temperature 72; {house} }}"
    );
    desk.write("model.glm", model);
    desk
}

const BARE: &str = "implicit_enduses NONE;";

/// The kWh are those of GridLAB-D 6.0.0.
#[test]
fn a_house_uses_the_energy_that_it_does_in_gridlabd() {
    for (outdoors, residential, house, theirs) in [
        (95, BARE, "airchange_per_hour 0;", 63.44),
        (95, BARE, "airchange_per_hour -1; Rwall -3; cooling_COP -2;", 157.99),
        (95, BARE, "UA 0; object ZIPload { base_power 1; };", 72.00),
        (95, BARE, "fan_design_power 0;", 84.02),
        (
            95,
            BARE,
            "heating_system_type NONE; auxiliary_system_type NONE; design_heating_capacity 2e5;",
            96.46,
        ),
        (95, BARE, "heating_system_type GAS; auxiliary_heat_capacity 2e5;", 96.46),
        (20, BARE, "cooling_system_type NONE; design_cooling_capacity 90000;", 350.03),
        (20, BARE, "cooling_system_type NONE;", 589.86),
        (
            20,
            BARE,
            "cooling_system_type NONE; auxiliary_system_type NONE; object ZIPload { base_power 1; };",
            72.00,
        ),
        (95, BARE, "system_type GAS|AIRCONDITIONING;", 84.02),
        (95, BARE, "design_internal_gains 20000; duct_pressure_drop 1;", 97.32),
        (
            95,
            BARE,
            "object ZIPload { base_power 2; heatgain_fraction 0.1; heat_fraction 0.9; };",
            289.17,
        ),
        (
            95,
            BARE,
            "object ZIPload { base_power use; heat_fraction 0; }; object ZIPload { base_power 1; };",
            281.29,
        ),
        (95, BARE, "cooling_setpoint away; heating_setpoint 1;", 70.93),
        (95, "", "", 419.35),
        (20, "implicit_enduses DISHWASHER|DRYER; implicit_enduse_source RBSA2014;", "", 377.62),
    ] {
        let ours = energy(&run(&desk(outdoors, residential, house)), "total_kwh");
        assert!((ours / theirs - 1.0).abs() < 0.002, "{ours} kWh for {residential} {house}");
    }
}

#[test]
fn a_breaker_is_named_only_if_it_can_trip() {
    let load =
        |rest: &str| format!("object ZIPload {{ base_power use*1.5; breaker_val 15; {rest} }};");
    for (outdoors, house, subject) in [
        (95, load(""), Some("ZIPload.breaker_val")),
        (95, load("is_240 TRUE;"), None),
        (95, load("is_240 TRUE; power_pf 0.8;"), Some("ZIPload.breaker_val")),
        (95, "object ZIPload { base_power 121; };".into(), Some("ZIPload.breaker_val")),
        (95, "hvac_breaker_rating 10;".into(), Some("house.hvac_breaker_rating")),
        (95, "hvac_breaker_rating 30;".into(), None),
        (20, "hvac_breaker_rating 30;".into(), Some("house.hvac_breaker_rating")),
    ] {
        let imported =
            desk(outdoors, BARE, &house).json(if subject.is_some() { 2 } else { 0 }, IMPORT);
        assert_eq!(imported["unallowed"][0], json!(subject), "{house}");
    }
}

#[test]
fn a_setpoint_switches_equipment_off_only_if_the_air_cannot_reach_it() {
    let off = desk(60, BARE, "heating_setpoint 1; cooling_setpoint 300;");
    assert_eq!(energy(&run(&off), "hvac_kwh"), 0.0);
    assert_eq!(column(&off, "houses.csv", "thermostat_mode"), ["off"]);
    for (house, subject) in [
        ("heating_setpoint 30;", "house.heating_setpoint"),
        ("cooling_setpoint 130; object ZIPload { base_power 30; };", "house.cooling_setpoint"),
        ("UA 0; air_temperature 80;", "house.UA"),
    ] {
        assert_eq!(desk(20, BARE, house).json(2, IMPORT)["unallowed"], json!([subject]));
    }
}

#[test]
fn a_heating_band_that_overlaps_the_cooling_band_is_lowered_and_named() {
    desk(20, BARE, "cooling_setpoint 72;").expect(0, IMPORT);
    let desk = desk(20, BARE, "cooling_setpoint 71;");
    assert_eq!(desk.json(2, IMPORT)["unallowed"], json!(["house.heating_setpoint"]));
    desk.expect(0, &format!("{IMPORT} --allow house.heating_setpoint"));
    assert_eq!(column(&desk, "houses.csv", "heating_setpoint (degF)"), ["69"]);
}

#[test]
fn an_end_use_with_no_figures_is_refused() {
    let refusal = desk(95, "implicit_enduses LIGHTS|OCCUPANCY;", "").expect(2, IMPORT).stderr;
    assert_has(&refusal, &["model.glm:2", "`OCCUPANCY`"]);
}

//! Water heaters, cars, solar panels and batteries.

use serde_json::json;

use super::{IMPORT, MARKET, column, desk, energy, run};
use crate::assert_has;

const METERS: &str = "\
object triplex_meter { name main; phases AS; nominal_voltage 120; }
object triplex_meter { name shed; parent main; phases AS; nominal_voltage 120; }
object house { name other; }
object house { name owner; parent main; }
";

fn battery(inverter: &str) -> String {
    format!(
        "object inverter {{ parent shed; inverter_type FOUR_QUADRANT; rated_power 3 kVA; {inverter}
           object battery {{ use_internal_battery_model TRUE; battery_capacity 20 kWh; }}; }}"
    )
}

#[test]
fn each_heater_follows_its_own_draws() {
    let house = |demand: &str| {
        format!(
            "object house {{ object waterheater {{ tank_setpoint 130; thermostat_deadband 4;
               temperature 130; location INSIDE; {demand} }}; }}"
        )
    };
    let kwh = |demands: &[&str]| {
        let houses = String::from_iter(demands.iter().map(|demand| house(demand)));
        let model = format!("schedule bath {{ 0-9 12 * * * 1; }} object house {{}} {houses}");
        energy(&run(&desk(&model)), "water_heater_kwh")
    };
    let demands = ["", "water_demand bath*2; schedule_skew 600;", "water_demand 0.2 gpm;"];
    let [idle, bath, steady] = demands.map(|demand| kwh(&[demand]));
    // Twenty gallons that are warmed by 70 degF take 3.4 kWh.
    assert!(idle == 0.0 && (3.4..4.0).contains(&bath) && steady > 3.0, "{idle} {bath} {steady}");
    assert!((kwh(&demands) - bath - steady).abs() < 0.02);
}

#[test]
fn a_key_that_the_table_gives_for_every_owner_gets_a_warning() {
    let car =
        |miles| format!("object house {{ object evcharger_det {{ travel_distance {miles}; }}; }}");
    let desk = desk(&format!("{} {} object house {{}}", car(10), car(20)));
    desk.expect(0, IMPORT);
    let warnings = |key| {
        let run = format!("run study/scenario.toml --set homes.houses.ev.{key}");
        desk.json(0, &run)["warnings"].to_string()
    };
    assert_has(&warnings("distance=5mi"), &["`homes.houses.ev.distance` has no effect"]);
    assert!(!warnings("charger=1kW").contains("no effect"));
}

#[test]
fn an_inverter_goes_to_the_house_on_its_own_meter() {
    let meters = METERS.replace("name other;", "name other; parent shed;");
    let battery = battery("four_quadrant_control_mode CONSTANT_PQ;").replace("shed", "main");
    let desk = desk(&format!("{meters}{battery}"));
    desk.expect(0, IMPORT);
    assert_eq!(column(&desk, "houses.csv", "battery"), ["false", "true"]);
}

#[test]
fn a_car_keeps_its_hours_on_the_models_clock() {
    let desk = desk(
        "object house { object evcharger_det { arrival_at_home 1330; arrival_at_work 130; battery_SOC 50; }; }
         object house {}",
    );
    assert!((energy(&run(&desk), "ev_kwh") - 0.85).abs() < 1e-6);
    assert_has(&desk.read("study/scenario.toml"), &["arrival = \"12:30\""]);
}

#[test]
fn a_battery_belongs_to_the_house_on_its_meter_and_follows_its_request() {
    for (request, kwh) in [("", 0.0), ("P_Out 2000;", -4.0), ("P_Out 5 kW;", -6.0)] {
        let battery = battery(&format!("four_quadrant_control_mode CONSTANT_PQ; {request}"));
        let desk = desk(&format!("{METERS}{battery}"));
        assert!((energy(&run(&desk), "battery_kwh") - kwh).abs() < 1e-6, "{request}");
        assert_eq!(column(&desk, "houses.csv", "battery"), ["false", "true"]);
    }
}

#[test]
fn panels_get_their_sun_from_a_weather_file_that_is_given_later() {
    let panels =
        "object inverter { parent shed; object solar { orientation FIXED_AXIS; area 200; }; }";
    let desk = desk(&format!("{METERS}{panels}"));
    assert_has(&desk.expect(2, IMPORT).stdout, &["panels need a climate with a direct sun"]);

    let mut year = "1,SITE,WA,-8.0,46.5,-120.5,300\nDate (MM/DD/YYYY),Time (HH:MM),DNI (W/m^2),\
                    DHI (W/m^2),Dry-bulb (C),RHum (%)\n"
        .to_owned();
    for day in jiff::civil::date(2001, 1, 1).series(jiff::Span::new().days(1)).take(365) {
        for hour in 1..=24 {
            let sun = if (10..=15).contains(&hour) { "800,100" } else { "0,0" };
            year += &format!("{},{hour:02}:00,{sun},25,40\n", day.strftime("%m/%d/%Y"));
        }
    }
    desk.write("year.tmy3", year);
    desk.expect(0, &format!("{IMPORT} -D climate::tmyfile=year.tmy3"));
    let kwh = energy(&desk.json(0, "run study/scenario.toml"), "pv_kwh");
    assert!((4.5..6.0).contains(&kwh), "{kwh}");
}

#[test]
fn a_device_that_cannot_be_carried_as_it_is_stops_the_import() {
    let house = |inside: &str| format!("object house {{ {inside} }}");
    let follower = battery("four_quadrant_control_mode LOAD_FOLLOWING;");
    for (model, subject) in [
        (house("object waterheater { heat_mode GASHEAT; };"), "waterheater"),
        (house("object waterheater {}; object waterheater {};"), "waterheater"),
        (house("") + "object waterheater {}", "waterheater"),
        (house("object evcharger_det { arrival_at_home 1800; };"), "evcharger_det.arrival_at_home"),
        (
            house("object evcharger_det { maximum_charge_rate 3300; };"),
            "evcharger_det.breaker_amps",
        ),
        (format!("{METERS}{follower}"), "inverter.four_quadrant_control_mode"),
        (MARKET.replace("COOL;", "COOL; object waterheater {};"), "waterheater.controller"),
    ] {
        assert_eq!(desk(&model).json(2, IMPORT)["unallowed"], json!([subject]), "{model}");
    }
}

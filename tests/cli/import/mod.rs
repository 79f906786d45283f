//! `gridwitness import`

mod devices;
mod feeder;
mod houses;
mod weather;

use serde_json::Value;

use crate::{Desk, assert_has};

/// Two hours of a summer's day, which starts at 11:00 standard time. It takes three lines.
const PREAMBLE: &str = "\
clock { timezone PST+8PDT; starttime '2021-07-20 12:00:00'; stoptime '2021-07-20 14:00:00'; }
module residential { implicit_enduses NONE; }
object climate { temperature 95; humidity 0.4; }
";

const MARKET: &str = "\
object auction { name m; unit MW; period 300; price_cap 1000; warmup 0; init_price 90; init_stdev 30; }
object stub_bidder { market m; role SELLER; bid_period 300; price 60; quantity 0.05; }
object house:..3 {
  thermostat_mode COOL;
  object ZIPload { base_power 1; };
  object controller {
    market m; setpoint cooling_setpoint; base_setpoint 77; average_target current_price_mean_1h;
    range_low -2; range_high 4; ramp_low 2; ramp_high 3;
  };
}
";

const IMPORT: &str = "import model.glm --out study";

fn desk(objects: &str) -> Desk {
    let desk = Desk::empty();
    desk.write("model.glm", format!("{PREAMBLE}{objects}\n"));
    desk
}

/// Imports the model, and runs the scenario to its summary.
fn run(desk: &Desk) -> Value {
    desk.expect(0, IMPORT);
    desk.json(0, "run study/scenario.toml")
}

fn energy(summary: &Value, field: &str) -> f64 {
    summary["energy"][field].as_f64().unwrap()
}

fn column(desk: &Desk, file: &str, heading: &str) -> Vec<String> {
    desk.rows(&format!("study/{file}")).iter().map(|row| row[heading].clone()).collect()
}

/// A column of the profiles, as times of day and values.
fn profile(desk: &Desk, name: &str) -> String {
    let rows = desk.rows("study/profiles.csv");
    let rows = rows.iter().map(|row| format!("{} {}", &row["time"][11..16], row[name]));
    Vec::from_iter(rows).join(", ")
}

#[test]
fn houses_with_no_market_run_under_their_own_names_in_standard_time() {
    let desk = desk(
        "object house { name Mill; floor_area 100 m^2; object ZIPload { base_power 1500 W; }; }
         object house { name auction; thermal_integrity_level LITTLE; }
         object recorder { parent Mill; property air_temperature; }",
    );
    assert_has(&desk.expect(0, IMPORT).stdout, &["harmless", "recorder", "model.glm:6", "2 homes"]);
    assert_has(&desk.read("study/scenario.toml"), &["start = 2021-07-20T11:00:00", "\"2h\""]);
    assert_eq!(column(&desk, "houses.csv", "name"), ["Mill", "auction_home"]);
    assert_eq!(column(&desk, "houses.csv", "floor_area (ft2)"), ["1076.39104167", "2500"]);

    let summary = run(&desk);
    assert!(energy(&summary, "hvac_kwh") > 1.0);
    assert!((energy(&summary, "total_kwh") - energy(&summary, "hvac_kwh") - 3.0).abs() < 1e-9);
}

#[test]
fn overrides_and_predictive_bids_carry_over_for_all_homes_or_for_each() {
    let mut digests = Vec::new();
    for (properties, dispatch, predictive) in [
        ("", "setpoint", false),
        ("use_predictive_bidding TRUE; deadband thermostat_deadband;", "setpoint", true),
        ("use_override ON; override override;", "award", false),
        ("use_override ON; override override; use_predictive_bidding 1;", "award", true),
        ("use_override ON;", "setpoint", false),
    ] {
        let desk = desk(&MARKET.replace("ramp_high 3;", &format!("ramp_high 3; {properties}")));
        digests.push(run(&desk)["digest"].to_string());
        let keys =
            [format!("dispatch = \"{dispatch}\""), format!("predictive_bidding = {predictive}")];
        assert_has(&desk.read("study/scenario.toml"), &[&keys[0], &keys[1]]);
    }
    assert_eq!(std::collections::BTreeSet::from_iter(digests).len(), 4);

    let (_, house) = MARKET.split_once("object house:..3").unwrap();
    let overridden =
        house.replace("ramp_high 3;", "ramp_high 3; use_override ON; override override;");
    let mixed = desk(&format!("{MARKET}object house{overridden}"));
    run(&mixed);
    assert_eq!(
        column(&mixed, "houses.csv", "dispatch"),
        ["setpoint", "setpoint", "setpoint", "award"]
    );
}

#[test]
fn prices_that_the_model_never_gave_are_owned_up_to() {
    let plain = desk("object house {}");
    assert_has(&plain.expect(0, IMPORT).stdout, &["no market", "default supply"]);
    assert_has(&plain.read("study/scenario.toml"), &["no market", "default supply"]);
    let printed = plain.expect(0, "run study/scenario.toml").stdout;
    assert!(!printed.contains("price") && !printed.contains("mean bill"), "{printed}");
    assert!(!desk(MARKET).expect(0, IMPORT).stdout.contains("default supply"));
}

#[test]
fn what_changes_results_stops_the_import_unless_it_is_allowed() {
    let desk = desk(
        "object house { fan_type TWO_SPEED;
           object dryer { name tank; }; }
         class widget { intrinsic init(object parent) { return 1; }; }",
    );
    let printed = desk.expect(2, IMPORT);
    assert_has(&printed.stdout, &["changes results", "model.glm:5  tank", "inline C++"]);
    assert_has(&printed.stderr, &["--allow 'house.fan_type,dryer,class'"]);
    let refusal = desk.json(2, &format!("{IMPORT} --allow dryer,house"));
    assert_eq!(refusal["unallowed"], serde_json::json!(["class"]));
    assert!(!desk.path("study").exists());

    let imported = desk.json(0, &format!("{IMPORT} --allow all"));
    assert_eq!(imported["passed_over"][1]["effect"], "changes_results");
    assert_eq!(column(&desk, "passed-over.csv", "line"), ["4", "5", "6"]);
}

#[test]
fn an_edited_scenario_is_never_replaced() {
    let desk = desk("object house {}");
    desk.expect(0, IMPORT);
    desk.expect(0, IMPORT);
    desk.write("study/scenario.toml", "seed = 7\n");
    let before = desk.files("study");
    assert_has(&desk.expect(2, IMPORT).stderr, &["scenario.toml", "in the way"]);
    assert_eq!(desk.files("study"), before);
}

#[test]
fn schedules_follow_the_models_clock_in_one_group() {
    let desk = desk(
        "schedule use { * 0-12 * * * 1; * 13-23 * * * 3; }
         object house { name a; cooling_setpoint use+75; object ZIPload { base_power use*2; }; }
         object house { name b; cooling_setpoint use*2+77; object ZIPload { base_power use-0.5; }; }
         object house { name c; object ZIPload { base_power use+1; schedule_skew 1800; }; }",
    );
    let base_kwh = |summary: &Value| energy(summary, "total_kwh") - energy(summary, "hvac_kwh");
    assert!((base_kwh(&run(&desk)) - (8.0 + 3.0 + 5.0)).abs() < 1e-9);
    assert_eq!(column(&desk, "houses.csv", "setpoint (degF)"), ["76", "79", "75"]);
    assert_eq!(profile(&desk, "use_change"), "10:30 0, 12:00 2, 13:00 2");
    assert_eq!(column(&desk, "profile-terms.csv", "setpoint (degF)"), ["1", "", "2", "", ""]);

    let doubled = desk.json(0, "run study/scenario.toml --set homes.houses.base_load_scale=2");
    assert!((base_kwh(&doubled) - 32.0).abs() < 1e-9);
}

#[test]
fn a_value_that_holds_on_a_sunday_is_not_taken_for_a_skipped_hour() {
    let desk = Desk::empty();
    let hours = (0..24).map(|hour| format!("* {hour} * * * {};", if hour == 2 { 1 } else { hour }));
    let model = format!(
        "clock {{ timezone PST8; starttime '2021-03-14 00:00:00'; stoptime '2021-03-15 00:00:00'; }}
         module residential {{ implicit_enduses NONE; }}
         schedule s {{ {} }}
         object house {{ thermostat_mode OFF; object ZIPload {{ base_power s; }}; }}",
        String::from_iter(hours)
    );
    desk.write("model.glm", model);
    assert!((energy(&run(&desk), "total_kwh") - 275.0).abs() < 1e-9);
}

#[test]
fn every_skew_is_kept_to_the_second() {
    let house = |skew| {
        format!("object house {{ object ZIPload {{ base_power s; schedule_skew {skew}; }}; }}\n")
    };
    let houses = String::from_iter((-200..=1000).map(house));
    let desk = desk(&format!("schedule s {{ * 13-23 * * * 3.6; }}\n{houses}"));
    let summary = run(&desk);
    let expected = (-200..=1000).map(|skew| f64::from(3600 - skew) / 1e3).sum::<f64>();
    let base_kwh = energy(&summary, "total_kwh") - energy(&summary, "hvac_kwh");
    assert!((base_kwh - expected).abs() < 1e-6, "{base_kwh}");
    assert_eq!(desk.read("study/scenario.toml").matches("[homes.").count(), 1);
}

#[test]
fn a_player_loops_over_its_relative_times() {
    let desk = desk(
        "object house { object ZIPload { base_power 9;
           object player { property base_power; file \"data/load.player\"; loop 1; }; }; }",
    );
    desk.write(
        "data/load.player",
        "# kW\r\n2021-07-20 12:10:00 PDT,1\r\n+20m;2\r\n\"+600s\",\"+3\"\r\n",
    );
    desk.expect(0, IMPORT);
    let expected = "11:00 9, 11:10 1, 11:30 2, 11:40 3, 12:00 2, 12:10 3, 13:00 3";
    assert_eq!(profile(&desk, "load"), expected);

    desk.write("data/load.player", "+1h,1\nnoon,2\n");
    assert_has(&desk.expect(2, IMPORT).stderr, &["load.player:2", "time"]);
}

#[test]
fn a_player_that_gridlabd_plays_otherwise_than_it_is_meant_is_named() {
    let desk = desk(
        "object house { object ZIPload { object player { property base_power; file p; }; }; }",
    );
    for (file, said) in [
        ("2021-07-20 13:00:00,1\n2021-07-20 13:00:00,2", "line 2 of its file repeats a time"),
        ("2021-07-20 20:00:00 UTC,1", "line 1 of its file is not in the clock's time zone"),
        ("2021-07-20 13:00:00,1\n+60,2", "line 2 of its file has no unit"),
        ("+1h,1\n+1h,2", "counts from 1970"),
    ] {
        desk.write("p", file);
        assert_has(&desk.expect(2, IMPORT).stdout, &["player.file", said]);
    }
    desk.write("p", "2021-07-20 13:00:00 EDT,1");
    assert_has(&desk.expect(2, IMPORT).stderr, &["p:1", "`EDT` is not the time zone"]);

    desk.write("p", "2021-07-20 12:10:00,1\n2021-07-20 13:00:00,1\n2021-07-20 12:30:00,2");
    desk.expect(0, &format!("{IMPORT} --allow player.file"));
    assert_eq!(profile(&desk, "p"), "11:00 0, 11:10 1, 12:00 2, 13:00 2");
}

#[test]
fn a_time_before_the_zone_is_in_utc_as_in_gridlabd() {
    let desk = Desk::empty();
    let late = PREAMBLE.replace("timezone PST+8PDT;", "") + "clock { timezone US/WA/Seattle; }";
    desk.write("model.glm", late + "object house {}");
    assert_has(&desk.expect(2, IMPORT).stdout, &["clock.timezone: it comes after `starttime`"]);
    desk.expect(0, &format!("{IMPORT} --allow clock.timezone"));
    assert_has(&desk.read("study/scenario.toml"), &["start = 2021-07-20T04:00:00"]);
}

#[test]
fn macros_can_be_defined_on_the_command_line() {
    let desk = desk("#ifdef MANY\nobject house:..${COUNT} {}\n#endif\nobject house {}");
    assert_has(&desk.expect(2, &format!("{IMPORT} -D MANY")).stderr, &["`-D COUNT=...`"]);
    let defined = "-D MANY -D COUNT=4 -D minimum_timestep=15 -D CUONT=1";
    let imported = desk.json(0, &format!("{IMPORT} {defined}"));
    assert_eq!(imported["homes"], 5);
    assert_eq!(imported["passed_over"][0]["name"], "CUONT");
    assert_has(&desk.read("study/scenario.toml"), &["poll_interval = \"15s\""]);
    assert_has(&desk.expect(2, &format!("{IMPORT} -D =4")).stderr, &["NAME=VALUE"]);

    let node = "object node { name n; phases A; bustype SWING; nominal_voltage ${V}; }
        object load { name l; phases A; nominal_voltage ${V}; }
        object switch { from n; to l; phases A; }";
    desk.write("feeder.glm", node);
    assert_eq!(desk.json(0, "feeder feeder.glm -D V=2400")["voltages"][0]["base_v"], 2400.0);
    assert_has(&desk.expect(2, "feeder feeder.dss -D V=1").stderr, &["only a `.glm` file"]);
}

#[test]
fn every_faulty_house_is_listed() {
    let desk = desk(
        "object house { floor_area 2; }
         object house { cooling_setpoint comfort; }
         object house {}
         object house:..60 { cooling_setpoint 67; }
         object house { cooling_COP 90; }
         object house { heating_setpoint 79; }",
    );
    let said = desk.expect(2, IMPORT).stderr;
    assert_has(&said, &["glm:4:", "glm:5:", "glm:7:", "glm:8:", "glm:9:"]);
    assert_eq!(said.matches("error:").count(), 5, "{said}");
}

#[test]
fn a_furnace_draws_only_its_fan_and_a_thermostat_can_rule_it_out() {
    let kwh = |house: &str| {
        let desk = Desk::empty();
        let house = format!("object house {{ air_temperature 40; fan_design_power 250; {house} }}");
        let small = house.replace('}', "design_heating_capacity 5000; }");
        desk.write("model.glm", PREAMBLE.replace("95", "10") + &small);
        energy(&run(&desk), "hvac_kwh")
    };
    assert!((kwh("heating_system_type GAS;") - 0.5).abs() < 1e-3);
    assert!(kwh("heating_system_type RESISTANCE;") > 3.0);
    assert_eq!(kwh("heating_system_type RESISTANCE; thermostat_mode COOL;"), 0.0);
}

#[test]
fn a_market_comes_over_per_kilowatt_and_is_checked() {
    let desk = desk(MARKET);
    assert_eq!(run(&desk)["verdict"], "held");
    let expected = [
        "setpoint = \"77 degF\"",
        "range_low = \"-2 degF\"",
        "price_cap = 1.0",
        "initial_deviation = 0.03",
        "statistics_window = \"1h\"",
        "supply = [{ price = 0.06, quantity = \"50 kW\" }]",
    ];
    assert_has(&desk.read("study/scenario.toml"), &expected);
}

#[test]
fn the_book_has_only_the_load_that_the_model_bids() {
    for (megawatts, kilowatts) in [(0.0, 0.0), (0.001, 1.0), (0.003, 3.0), (0.01, 10.0)] {
        let buyer =
            format!("market m; role BUYER; bid_period 300; price 1000; quantity {megawatts};");
        let desk = desk(&format!("{MARKET}object stub_bidder {{ {buyer} }}"));
        desk.expect(0, IMPORT);
        desk.expect(0, "run study/scenario.toml --set record.bids=true --out results");
        let bids = desk.rows("results/bids.csv");
        let first = bids.iter().find(|row| row["kind"] == "unresponsive");
        assert_eq!(first.map_or(0.0, |row| row["quantity_kw"].parse().unwrap()), kilowatts);
    }
}

#[test]
fn what_the_market_cannot_express_is_named() {
    for (from, to, subject) in [
        ("warmup 0;", "", "auction.warmup"),
        ("thermostat_mode COOL;", "", "controller.setpoint"),
        ("base_setpoint 77;", "control_mode DOUBLE_RAMP;", "house.controller"),
        ("mean_1h", "mean_soon", "controller.average_target"),
        ("ramp_low 2; ramp_high 3;", "slider_setting 0.5;", "controller.ramp_high"),
        ("range_low -2;", "range_low 2;", "controller.range_low"),
        ("role SELLER;", "role BUYER;", "stub_bidder"),
        ("price 60;", "price 60; count 3;", "stub_bidder.count"),
    ] {
        assert_has(&desk(&MARKET.replace(from, to)).expect(2, IMPORT).stderr, &[subject]);
    }
}

#[test]
fn a_slider_on_a_heating_setpoint_is_named_for_its_sign() {
    let heating = (MARKET.replace("COOL", "HEAT").replace("cooling_setpoint", "heating_setpoint"))
        .replace(
            "range_high 4; ramp_low 2; ramp_high 3;",
            "range_high 2; ramp_low -2; ramp_high -2;",
        );
    desk(&heating).expect(0, IMPORT);
    let slid = desk(&heating.replace("ramp_high -2;", "ramp_high -2; slider_setting 0.5;"));
    assert_eq!(slid.json(2, IMPORT)["unallowed"], serde_json::json!(["controller.slider_setting"]));
}

#[test]
fn bad_input_is_refused_at_its_place_in_the_model() {
    for (objects, parts) in [
        ("#frobnicate", &["model.glm:4", "unknown directive"][..]),
        ("#include \"model.glm\"", &["model.glm:4", "cycle"]),
        ("object house { floor_area 3 kW; }", &["model.glm:4", "`sf`"]),
        ("object house { cooling_setpoint comfort+2; }", &["model.glm:4", "no schedule"]),
        ("object house {}\nobject house { floor_area 2; }", &["model.glm:5", "floor_area"]),
        ("object house:..2 { floor_area 2; }", &["model.glm:4", "floor_area"]),
        ("schedule s { * * * * * 9; }\nobject house { cooling_setpoint s; }", &["model.glm:5"]),
        ("object house { heating_setpoint 130; }", &["model.glm:4", "`heating_setpoint`"]),
        ("object house { object ZIPload { base_power -1; }; }", &["model.glm:4", "`base_load`"]),
        ("object house { object ZIPload { power_pf 2; }; }", &["model.glm:4", "power factor"]),
        ("object house { cooling_setpoint 67; }", &["model.glm:4", "deadband"]),
        ("object house {}\nobject ZIPload { parent huose; }", &["model.glm:5", "no object"]),
        ("clock { stoptime '2021-07-20 12:00:00'; }", &["model.glm:4", "must stop after"]),
        ("clock { timezone Mars/Olympus; }", &["model.glm:4", "time zone"]),
        ("", &["no house"]),
    ] {
        let desk = desk(objects);
        assert_has(&desk.expect(2, IMPORT).stderr, parts);
        assert!(!desk.path("study").exists());
    }
}

#[test]
fn values_that_are_not_read_as_gridlabd_reads_them_are_named() {
    for (objects, subject) in [
        ("object house { floor_area -100; }", "house.floor_area"),
        ("object house { thermostat_deadband 1 degC; }", "house.thermostat_deadband"),
        ("object house {} object triplex_node { power_12 1000; }", "triplex_node"),
    ] {
        assert_eq!(desk(objects).json(2, IMPORT)["unallowed"], serde_json::json!([subject]));
    }
    let desk = desk(
        "object house { floor_area 0; air_temperature -5; thermostat_deadband 1 degF; }
         object triplex_node { power_12 0; }",
    );
    desk.expect(0, IMPORT);
    assert_eq!(column(&desk, "houses.csv", "air_temperature (degF)"), ["-5"]);
}

#[test]
fn a_schedule_outlasts_a_number_that_follows_it() {
    let desk = desk(
        "schedule s { * 13 * * * 2; }
         object house { cooling_setpoint s+75;
           cooling_setpoint 80; }",
    );
    assert_has(&desk.expect(0, IMPORT).stdout, &["schedule overrides it", "model.glm:6"]);
    assert_eq!(column(&desk, "houses.csv", "setpoint (degF)"), ["75"]);
    assert_eq!(profile(&desk, "s_change"), "11:00 0, 12:00 2, 13:00 0");
}

#[test]
fn a_design_temperature_counts_only_with_no_climate() {
    let desk = desk("object house { cooling_design_temperature 85; }");
    assert_has(&desk.expect(0, IMPORT).stdout, &["house.cooling_design_temperature"]);
    assert!(!desk.read("study/houses.csv").contains("design_temperature"));
    let climate = PREAMBLE.lines().last().unwrap();
    desk.write("model.glm", desk.read("model.glm").replace(climate, ""));
    assert_has(&desk.expect(0, IMPORT).stdout, &["the model has no climate"]);
    assert_eq!(column(&desk, "houses.csv", "design_temperature (degF)"), ["85"]);
}

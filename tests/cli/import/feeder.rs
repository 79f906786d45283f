//! Players and schedules on the objects of a feeder.

use super::{IMPORT, desk, energy, run};
use crate::{Desk, assert_has};

/// A house behind the node `yard`, which a switch joins to the source `head`.
const FEEDER: &str = "\
module powerflow { solver_method NR; }
object meter { name head; phases ABCN; bustype SWING; nominal_voltage 7200; }
object switch { name tie; phases ABCN; from head; to yard; }
object node { name yard; phases ABCN; nominal_voltage 7200; }
object transformer { phases AS; from yard; to service; configuration object transformer_configuration {
  connect_type SINGLE_PHASE_CENTER_TAPPED; powerA_rating 50; primary_voltage 7200; secondary_voltage 120;
  impedance 0.01+0.02j;
}; }
object triplex_meter { name service; phases AS; nominal_voltage 120; }
object house { parent service; power_fraction 1; impedance_fraction 0; }
";

/// The feeder with `more`, and a file `p.player` that has a value for each of the two hours.
fn played(more: &str, [first, second]: [&str; 2]) -> Desk {
    let desk = desk(&format!("{FEEDER}{more}"));
    desk.write("p.player", format!("2021-07-20 12:00:00,{first}\n+1h,{second}\n"));
    desk
}

fn player(parent: &str, property: &str) -> String {
    format!("object player {{ parent {parent}; property {property}; file p.player; }}")
}

/// Runs the imported scenario, and gives a column of `feeder.csv` in the middle of each hour.
fn hourly(desk: &Desk, heading: &str) -> [f64; 2] {
    desk.expect(0, "run study/scenario.toml --out out");
    let rows = desk.rows("out/feeder.csv");
    [1800.0, 5400.0].map(|seconds| {
        let row = rows.iter().find(|row| row["time_s"].parse() == Ok(seconds)).unwrap();
        row[heading].parse().unwrap()
    })
}

#[track_caller]
fn assert_near(actual: [f64; 2], expected: [f64; 2], case: &str) {
    let is_near = actual.iter().zip(expected).all(|(one, other)| (one - other).abs() < 1e-3);
    assert!(is_near, "{actual:?} is not {expected:?}: {case}");
}

#[test]
fn a_load_follows_its_player_or_schedule_and_one_power_flow_is_at_the_start() {
    let load = |more: &str| format!("object load {{ name shop; parent yard; {more} }}");
    let named = "object player { name P; file p.player; }";
    let schedule = "schedule hours { * 12 * * * 1; * 13 * * * 3; }";
    for (more, values, kw) in [
        (load("") + &player("shop", "constant_power_B"), ["0", "30+10j kVA"], [0.0, 30.0]),
        (
            load("constant_power_B 5000+900j;") + &player("shop", "constant_power_B_real"),
            ["7000", "0"],
            [7.0, 0.0],
        ),
        (load("") + &player("shop", "constant_impedance_C"), ["5184", "2592"], [10.0, 20.0]),
        (load("base_power_A P.value*0.05; power_pf_A 0.9;") + named, ["4e5", "2e5"], [18.0, 9.0]),
        (load("base_power_A 10 kVA;") + &player("shop", "power_pf_A"), ["0.8", "-0.6"], [8.0, 6.0]),
        (
            load("base_power_A hours*2000+500; current_fraction_A 0.4;") + schedule,
            ["", ""],
            [2.5, 6.5],
        ),
    ] {
        let desk = played(&more, values);
        desk.expect(0, IMPORT);
        assert_near(hourly(&desk, "loads_kw"), kw, &more);

        let flow = desk.json(0, "feeder model.glm --allow house");
        assert_near([flow["source_kw"].as_f64().unwrap(); 2], [kw[0]; 2], &more);
        assert_has(&flow["notices"].to_string(), &["taken at `starttime`"]);
    }
}

#[test]
fn a_load_is_as_written_until_its_player_begins() {
    let load = "object load { name shop; parent yard; constant_power_A 4000; }";
    let more = [load, &player("shop", "constant_power_A"), &player("shop", "constant_power_B")];
    let desk = played(&more.concat(), ["", ""]);
    desk.write("p.player", "2021-07-20 13:00:00,9000\n");
    desk.expect(0, IMPORT);
    assert_near(hourly(&desk, "loads_kw"), [4.0, 18.0], "");
}

#[test]
fn a_meter_draws_what_it_uses_itself() {
    let meter = "object meter { parent yard; phases ABCN; meter_power_consumption 300+15j; }";
    let desk = played(meter, ["", ""]);
    desk.expect(0, IMPORT);
    assert_near(hourly(&desk, "loads_kw"), [0.3; 2], "");
}

#[test]
fn the_source_follows_its_player() {
    let desk = played(&player("head", "positive_sequence_voltage"), ["7344", "7056+10d"]);
    desk.expect(0, IMPORT);
    assert_near(hourly(&desk, "highest_voltage_pu"), [1.02, 0.98], "");
}

#[test]
fn a_house_follows_its_voltage_as_its_fractions_say() {
    let load = |fractions| format!("object ZIPload {{ base_power 2; is_240 TRUE; {fractions} }};");
    let kwh = |house: &str| {
        let low = FEEDER.replace("bustype SWING;", "bustype SWING; voltage_A 6480;");
        let low = low.replace("impedance 0.01+0.02j", "impedance 1e-5+1e-5j");
        let house = format!("thermostat_mode OFF; {house}");
        energy(&run(&desk(&low.replace("impedance_fraction 0;", &house))), "total_kwh")
    };
    for (fractions, share) in [
        ("power_fraction 1;", 1.0),
        ("power_fraction 0; current_fraction 1;", 0.9),
        ("power_fraction 0.5; impedance_fraction 0.5; impedance_pf -0.9;", 0.905),
    ] {
        let ours = kwh(&format!("impedance_fraction 0; {}", load(fractions)));
        assert!((ours - 4.0 * share).abs() < 1e-3, "{ours} kWh with {fractions}");
    }
}

#[test]
fn a_default_house_imports_but_fractions_that_exceed_the_whole_do_not() {
    let usual = desk(&FEEDER.replace("power_fraction 1; impedance_fraction 0;", ""));
    usual.write("model.glm", usual.read("model.glm").replace("implicit_enduses NONE;", ""));
    run(&usual);
    assert_eq!(usual.rows("study/houses.csv")[0]["hvac_impedance_fraction"], "0.2");

    let more = desk(&FEEDER.replace("impedance_fraction 0;", ""));
    assert_has(&more.expect(2, IMPORT).stderr, &["house.impedance_fraction"]);
}

#[test]
fn a_change_that_a_scenario_cannot_follow_stops_the_import() {
    let bank = "object capacitor { name bank; parent yard; phases A; capacitor_A 1e5; }";
    for (more, [first, second], subject) in [
        (player("tie", "status"), ["CLOSED", "OPEN"], "switch.status"),
        (player("bank", "switchA") + bank, ["CLOSED", "OPEN"], "capacitor.switchA"),
        (player("head", "voltage_A"), ["7200", "7000"], "meter.voltage_A"),
    ] {
        assert_has(&played(&more, [first, second]).expect(2, IMPORT).stderr, &[subject]);
        played(&more, [first, first]).expect(0, IMPORT);
    }
}

#[test]
fn what_an_import_allows_on_a_feeder_its_scenario_does_too() {
    let bank =
        "object capacitor { parent yard; phases A; capacitor_A 1e5; control VAR; pt_phase A; }";
    let desk = played(bank, ["", ""]);
    assert_has(&desk.expect(2, IMPORT).stderr, &["capacitor.control"]);
    desk.expect(0, &format!("{IMPORT} --allow capacitor.control"));
    desk.expect(0, "run study/scenario.toml");
}

#[test]
fn a_players_bad_value_is_refused_at_its_line() {
    let desk = played(&player("tie", "status"), ["CLOSED", "AJAR"]);
    assert_has(&desk.expect(2, IMPORT).stderr, &["p.player:2", "no value for `status`"]);
}

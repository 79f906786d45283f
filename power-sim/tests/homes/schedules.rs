//! Setpoints and base loads that follow the clock. Every run starts at noon.

use gridwitness_power_sim::Mode::{Cooling, Heating};
use gridwitness_sim_core::quantity::{KILOWATT_HOUR, Power};

use super::*;

const HOUR: u64 = 3600;

#[test]
fn a_steered_setpoint_keeps_its_offset_when_the_schedule_moves() {
    let tables = "[a]\ncount = 1\nsetpoint_offset = '1 K'\n\
                  setpoint_schedule.daily = { '08:00' = '27 degC', '17:00' = '23 degC' }";
    let mut run = Run::new(draw(tables).unwrap(), Steering(&[(1000, Cooling, 28.5)]));
    for (second, base, steered) in [
        (0, 28.0, 28.0),
        (5 * HOUR - 1, 28.0, 28.5),
        (5 * HOUR, 24.0, 24.5),
        (20 * HOUR, 28.0, 28.5),
    ] {
        let homes = run.through(second);
        assert_eq!((homes.base_setpoint(HOME, Cooling).0, homes.setpoint(HOME).0), (base, steered));
        assert!(second != 5 * HOUR || homes.is_running(HOME), "the unit answers at once");
    }
}

#[test]
fn both_setpoints_may_move_past_where_the_other_was() {
    let tables = "[a]\ncount = 1\nheating = 'heat_pump'\n\
        setpoint_schedule.daily = { '12:00' = '18 degC', '13:00' = '28 degC', '14:00' = '18 degC' }\n\
        heating_setpoint_schedule.daily = { '12:00' = '15 degC', '13:00' = '25 degC', '14:00' = '15 degC' }";
    let mut run = Run::new(draw(tables).unwrap(), Steering(&[]));
    for (second, setpoints) in [(HOUR, [25.0, 28.0]), (2 * HOUR, [15.0, 18.0])] {
        let homes = run.through(second);
        assert_eq!([Heating, Cooling].map(|mode| homes.steered_setpoint(HOME, mode).0), setpoints);
    }
    let crossing = tables.replace("'13:00' = '25", "'12:59' = '25");
    assert_eq!(draw(&crossing).unwrap_err().key, ["a", "heating_setpoint"]);
}

#[test]
fn energy_and_peak_follow_a_scheduled_base_load() {
    let tables = "a = { count = 1, cooling_capacity = '0 W' }\n\
        [b]\ncount = 2\ncooling_capacity = '0 W'\nbase_load_scale = 2\n\
        base_load_schedule = { file = \"time_s,load_kw\\n0,1\\n3600,3\\n7200,0.5\", after_end = 'hold' }";
    let mut homes = draw(tables).unwrap();
    let mut peak = gridwitness_power_sim::PeakLoad::follow(&mut homes);
    let mut run = Run::new(homes, Steering(&[]));
    assert_eq!(run.through(HOUR).load(HostId(2)), Power(6000.0));
    let (homes, now) = (run.through(4 * HOUR), at(4 * HOUR));
    let kwh =
        Vec::from_iter(homes.hosts().iter().map(|home| homes.energy(home, now) / KILOWATT_HOUR));
    assert_eq!(kwh, [4.0, 10.0, 10.0]);
    assert!((homes.total_energy(now) / KILOWATT_HOUR - 24.0).abs() < 1e-12);
    assert_eq!(
        (homes.total_base_load(), peak.until(now, [homes])),
        (Power(3000.0), Power(13_000.0))
    );
    peak.restart();
    assert_eq!(peak.until(at(5 * HOUR), [run.through(5 * HOUR)]), Power(3000.0));
}

#[test]
fn faulty_schedules_are_refused_by_key() {
    for (setting, key) in [
        ("setpoint_schedule.daily = { '06:00' = '75 degC' }", "a.setpoint_schedule.daily.06:00"),
        ("setpoint_schedule = {}", "a.setpoint_schedule"),
        (
            "base_load = '2 kW'\nbase_load_schedule.daily = { '06:00' = '1 kW' }",
            "a.base_load_schedule",
        ),
        ("heating_setpoint_schedule.daily = { '06:00' = '20 degC' }", "a.heating"),
    ] {
        assert_eq!(draw(&format!("[a]\n{setting}")).unwrap_err().key.join("."), key);
    }
}

const PROFILED: &str = r#"[a]
table = "name,base_load (kW)\nmill,1\nbarn,0\nshed,2"
cooling_capacity = '0 W'
setpoint = '25 degC'
profiles = "time,use,hour\nDAY 11:00,1,0\nDAY 12:00,2,0\nDAY 13:00,4,3\n2026-07-23 00:00,4,3"
profile_terms = """name,profile,delay (s),base_load (kW),setpoint (K),heat_gain_fraction
mill,use,1800,0.5,,0
mill,hour,-600,,1,
barn,use,0,1,,1"""
"#;

fn profiled(from: &str, to: &str) -> Result<Homes, Invalid> {
    draw(&PROFILED.replace(from, to).replace("DAY", &NOON.date().to_string()))
}

#[test]
fn each_home_follows_its_own_sum_of_delayed_profiles() {
    let mut run = Run::new(profiled("", "").unwrap(), Steering(&[]));
    for (second, kilowatts, setpoint) in [
        (0, [1.5, 2.0, 2.0], 25.0),
        (1800, [2.0, 2.0, 2.0], 25.0),
        (2999, [2.0, 2.0, 2.0], 25.0),
        (3000, [2.0, 2.0, 2.0], 28.0),
        (HOUR, [2.0, 4.0, 2.0], 28.0),
        (5400, [3.0, 4.0, 2.0], 28.0),
    ] {
        let homes = run.through(second);
        assert_eq!([0, 1, 2].map(|home| homes.base_load(HostId(home)).0 / 1e3), kilowatts);
        assert_eq!(homes.base_setpoint(HOME, Cooling).0, setpoint);
    }
    assert_eq!(run.through(2 * HOUR).energy(HOME, at(2 * HOUR)) / KILOWATT_HOUR, 4.25);
}

#[test]
fn a_term_with_no_heat_leaves_the_air_as_it_would_be() {
    let air = |from, to| {
        let mut run = Run::new(profiled(from, to).unwrap(), Steering(&[]));
        run.through(3 * HOUR).air(HOME, at(3 * HOUR)).0
    };
    assert!((air("", "") - air("1800,0.5", "1800,5")).abs() < 1e-9);
    assert!(air(",,0\n", ",,1\n") > air("", "") + 0.1);
}

#[test]
fn profiles_that_cannot_be_followed_are_refused() {
    for (from, to, problem) in [
        ("barn,use", "bran,use", "no home `bran`"),
        ("barn,use", "barn,sue", "no column `sue`"),
        ("1800,0.5", "7200,0.5", "begins at"),
        ("1800,0.5", "1800,-0.5", "`base_load` of `mill` leaves"),
        (",,1,\n", ",,9,\n", "`setpoint` of `mill` leaves"),
        ("2026-07-23 00:00", "DAY 14:00", "cover the run"),
        ("DAY 13:00,4", "DAY 13:00,", "plain number"),
        ("delay (s)", "delay", "in seconds"),
        ("profiles =", "# profiles =", "needs `profiles`"),
        ("setpoint = '25 degC'", "setpoint_schedule.daily.'12:00' = '25 degC'", "with a schedule"),
    ] {
        let error = profiled(from, to).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

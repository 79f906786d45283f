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

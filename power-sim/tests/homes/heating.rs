//! Heat pumps, auxiliary heat, and homes that both heat and cool.

use gridwitness_power_sim::Mode::{Cooling, Heating};
use gridwitness_power_sim::Operation;
use gridwitness_sim_core::quantity::Power;

use super::*;

const BOTH: &str = "[a]\ncount = 1\nheating = 'heat_pump'\nheating_setpoint = '20 degC'\n\
                    setpoint = '25 degC'\ndeadband = '1 K'\n";

#[test]
fn a_thermostat_that_heats_and_cools_acts_as_if_it_read_the_air_every_second() {
    let weather = spells(&[(0, 5.0), (15_000, -25.0), (30_000, 38.0), (70_000, -5.0)]);
    let homes = draw_under("a = { count = 4, heating = 'heat_pump' }", &weather).unwrap();
    let steering = Steering(&[(4_000_500, Heating, 15.0), (9_000_250, Heating, 21.0)]);
    let (mut expected, mut seen) = ([(Operation::Off, 0); 4], [false; 4]);
    run(homes, steering, DAY, |homes, second| {
        for (home, (operation, free_at)) in homes.hosts().iter().zip(&mut expected) {
            let (air, band) = (homes.air(home, at(second)).0, homes.deadband(home).0);
            let [warm, cold] =
                [Cooling, Heating].map(|mode| (air - homes.steered_setpoint(home, mode).0) / band);
            let next = match *operation {
                Operation::Off | Operation::Heating if cold < -1.5 => Operation::Auxiliary,
                Operation::Off if cold < -0.5 => Operation::Heating,
                Operation::Off if warm > 0.5 => Operation::Cooling,
                Operation::Heating | Operation::Auxiliary if cold > 0.5 => Operation::Off,
                Operation::Cooling if warm < -0.5 => Operation::Off,
                same => same,
            };
            if next != *operation && second >= *free_at {
                (*operation, *free_at) = (next, second + 120);
            }
            assert_eq!(homes.operation(home), *operation, "{home:?} at {second} s");
            assert_eq!(homes.is_running(home), *operation != Operation::Off);
            seen[*operation as usize] = true;
        }
    });
    assert_eq!(seen, [true; 4]);
}

#[test]
fn the_mode_and_the_setpoint_in_force_follow_the_season() {
    let homes = draw_under(BOTH, &spells(&[(0, 0.0), (20_000, 38.0)])).unwrap();
    let mut run = Run::new(homes, Steering(&[]));
    for (second, mode, celsius) in
        [(0, Heating, 20.0), (19_000, Heating, 20.0), (DAY, Cooling, 25.0)]
    {
        let homes = run.through(second);
        assert_eq!((homes.mode(HOME, at(second)), homes.setpoint(HOME).0), (mode, celsius));
    }
}

#[test]
fn demand_is_what_runs_without_its_fan() {
    let cold_start = format!("{BOTH}air_temperature = '10 degC'\nfan_power = '200 W'");
    let mut seen = [false; 4];
    run(
        draw_under(&cold_start, &spells(&[(0, 5.0)])).unwrap(),
        Steering(&[]),
        20_000,
        |homes, _| {
            seen[homes.operation(HOME) as usize] = true;
            let (demand, drawn) = (homes.demand(HOME, Heating).0, homes.hvac_power(HOME).0);
            assert!(
                demand > 1000.0
                    && (!homes.is_running(HOME) || (drawn - demand - 200.0).abs() < 1e-3)
            );
        },
    );
    assert_eq!(seen, [true, false, true, true]);
}

#[test]
fn no_steering_makes_the_bands_cross() {
    let steering = Steering(&[(1000, Heating, 1e9), (2000, Cooling, 22.0), (3000, Cooling, -1e9)]);
    let mut run = Run::new(draw(BOTH).unwrap(), steering);
    for (second, setpoints) in [(1, [24.0, 25.0]), (2, [21.0, 22.0]), (3, [20.0, 21.0])] {
        let homes = run.through(second);
        assert_eq!([Heating, Cooling].map(|mode| homes.steered_setpoint(HOME, mode).0), setpoints);
    }
}

#[test]
fn a_home_ignores_the_mode_that_it_lacks() {
    let tables = "a = { count = 1, setpoint = '24 degC' }\n\
        b = { count = 1, heating = 'resistance', heating_setpoint = '27 degC', cooling_capacity = '0 W' }";
    let mut run =
        Run::new(draw(tables).unwrap(), Steering(&[(0, Heating, 30.0), (1000, Cooling, 22.0)]));
    let setpoints = |homes: &Homes| [0, 1].map(|home| homes.setpoint(HostId(home)));
    assert_eq!(setpoints(run.through(0)), [24.0, 30.0].map(Temperature));
    let homes = run.through(7200);
    assert_eq!(setpoints(homes), [22.0, 30.0].map(Temperature));
    assert_eq!([HOME, HostId(1)].map(|home| homes.mode(home, at(7200))), [Cooling, Heating]);
    assert_eq!([homes.demand(HOME, Heating), homes.demand(HostId(1), Cooling)], [Power(0.0); 2]);
}

#[test]
fn resistance_heat_draws_what_it_gives_and_has_no_second_stage() {
    let tables = "a = { count = 1, heating = 'resistance', air_temperature = '5 degC' }";
    let mut run = Run::new(draw_under(tables, &spells(&[(0, -10.0)])).unwrap(), Steering(&[]));
    let homes = run.through(0);
    assert_eq!(homes.operation(HOME), Operation::Heating);
    assert!((homes.hvac_power(HOME).0 - homes.hvac_heat(HOME).0).abs() < 1e-3);
}

#[test]
fn discomfort_begins_beyond_the_bands() {
    for (air, kelvins) in [(18.0, 1.5), (19.5, 0.0), (22.5, 0.0), (27.0, 1.5)] {
        let homes = draw(&format!("{BOTH}air_temperature = '{air} degC'")).unwrap();
        assert!((homes.discomfort(HOME, at(0)).0 - kelvins).abs() < 1e-9, "{air}");
    }
    let overcooled =
        "a = { setpoint = '25 degC', deadband = '1 K', air_temperature = '22.5 degC' }";
    assert!((draw(overcooled).unwrap().discomfort(HOME, at(0)).0 - 2.0).abs() < 1e-9);
}

#[test]
fn heating_that_would_fight_the_cooling_or_do_nothing_is_refused() {
    let bands = |heating| {
        format!(
            "a = {{ heating = 'heat_pump', setpoint = '72 degF', heating_setpoint = '{heating} degF' }}"
        )
    };
    assert!(draw(&bands(70)).is_ok());
    assert_eq!(draw(&bands(71)).unwrap_err().key, ["a", "heating_setpoint"]);
    assert_eq!(draw("a.heating_setpoint = '20 degC'").unwrap_err().key, ["a", "heating"]);
}

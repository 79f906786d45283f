//! What must hold of any house, whatever it does and however it is watched.

use super::*;

const BUSY: &str = "[a]\ncount = 1\nheating = 'heat_pump'\nua = '250 W/K'\n\
    air_heat_capacity = '1500 kJ/K'\nmass_heat_capacity = '9000 kJ/K'\nsolar_aperture = '8 m2'\n\
    heating_setpoint_schedule.daily = { '06:00' = '21 degC', '22:00' = '16 degC' }\n\
    base_load_schedule.daily = { '07:00' = '2 kW', '19:30' = '400 W' }\nsetpoint = '24 degC'";

/// A day from frost to heat and back, with sun.
fn changeable() -> Weather {
    let hours = (0..24).map(|hour| {
        let warmth = 1.0 - (hour as f64 / 6.0 - 1.0).abs().min(1.0);
        let temperature = Temperature(-5.0 + 45.0 * warmth);
        (at(3600 * hour), Outdoors::new(temperature, 0.4, 400.0 * warmth))
    });
    Weather::series(hours.collect()).unwrap()
}

#[test]
fn recording_every_second_or_every_hour_gives_the_same_temperatures() {
    let hourly = |interval| {
        let mut run = Run::new(draw_under(BUSY, &changeable()).unwrap(), Steering(&[]));
        let readings = (0..=DAY).step_by(interval).map(|second| {
            let (homes, now) = (run.through(second), at(second));
            (second, homes.air(HOME, now), homes.mass(HOME, now), homes.energy(HOME, now))
        });
        Vec::from_iter(readings.filter(|(second, ..)| second % 3600 == 0))
    };
    assert_eq!(hourly(1), hourly(3600));
}

#[test]
fn the_energy_balance_closes() {
    let weather = changeable();
    let homes = draw_under(BUSY, &weather).unwrap();
    let stored =
        |homes: &Homes, now| 1.5e6 * homes.air(HOME, now).0 + 9e6 * homes.mass(HOME, now).0;
    let (before, mut net, mut heated, mut cooled) = (stored(&homes, at(0)), 0.0, 0.0, 0.0);
    let homes = run(homes, Steering(&[]), DAY, |homes, second| {
        let (outdoors, _) = weather.at(NOON, at(second));
        let air = homes.air(HOME, at(second) + Duration::from_millis(500));
        let equipment = homes.hvac_heat(HOME).0;
        let gains = 0.9 * homes.base_load(HOME).0 + 8.0 * outdoors.irradiance;
        net += equipment + gains - 250.0 * (air.0 - outdoors.temperature.0);
        (heated, cooled) = (heated + equipment.max(0.0), cooled - equipment.min(0.0));
    });
    let residual = (stored(&homes, at(DAY)) - before - net).abs();
    println!("{residual:.4} J unaccounted for, of {:.0} J moved by the equipment", heated + cooled);
    assert!(heated > 1e7 && cooled > 1e7);
    assert!(residual < 1e-8 * (heated + cooled));
}

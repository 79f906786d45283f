//! Air-conditioned homes, and how they are drawn.

use gridwitness_power_sim::Mode::Cooling;

use super::*;

#[test]
fn a_thermostat_acts_as_if_it_read_the_air_every_second() {
    let steering = Steering(&[
        (900_250, Cooling, 21.0),
        (2_000_700, Cooling, 27.0),
        (2_030_100, Cooling, 18.0),
        (5_000_001, Cooling, 24.0),
    ]);
    let mut expected = [(false, 0); 5];
    let homes = run(draw("a.count = 5").unwrap(), steering, DAY, |homes, second| {
        for (home, (running, free_at)) in homes.hosts().iter().zip(&mut expected) {
            let error = homes.air(home, at(second)).0 - homes.setpoint(home).0;
            let beyond = if *running { -error } else { error } > homes.deadband(home).0 / 2.0;
            if beyond && second >= *free_at {
                (*running, *free_at) = (!*running, second + 120);
            }
            assert_eq!(homes.is_running(home), *running, "{home:?} at {second} s");
        }
    });
    assert!(homes.switches() > 300);
}

#[test]
fn anticipation_brings_the_first_switch_forward_by_as_much() {
    let first_switch = |lead| {
        let group = format!(
            "a.count = 1\na.setpoint = '24 degC'\na.air_temperature = '23.5 degC'\na.anticipation = '{lead}s'"
        );
        let mut first = None;
        run(draw(&group).unwrap(), Steering(&[]), DAY, |homes, second| {
            first = first.or((homes.switches() > 0).then_some(second));
        });
        first.unwrap()
    };
    assert_eq!(first_switch(0) - first_switch(5), 5);
}

#[test]
fn totals_are_the_sums_of_their_parts() {
    let (mut peak, mut joules) = (0f64, 0.0);
    let mut homes = draw("a.count = 10").unwrap();
    let mut followed = gridwitness_power_sim::PeakLoad::follow(&mut homes);
    let mut homes = run(homes, Steering(&[]), 7200, |homes, _| {
        let parts =
            homes.hosts().iter().map(|home| homes.hvac_power(home).0 + homes.base_load(home).0);
        let load: f64 = parts.sum();
        assert!((load - homes.total_hvac_power().0 - homes.total_base_load().0).abs() < 1e-6);
        (peak, joules) = (peak.max(load), joules + load);
    });
    let end = at(7200);
    let metered: f64 = homes.hosts().iter().map(|home| homes.energy(home, end)).sum();
    assert!((followed.until(end, [&mut homes]).0 - peak).abs() < 1e-6);
    assert!((homes.total_energy(end) - joules).abs() < 1e-3 && (metered - joules).abs() < 1e-3);
}

#[test]
fn like_homes_do_not_cycle_in_step() {
    let alike = "a = { count = 40, floor_area = '2000 ft2', setpoint = '75 degF' }";
    let mut starts = Vec::new();
    run(draw(alike).unwrap(), Steering(&[]), 600, |homes, _| starts.push(homes.switches()));
    starts.dedup();
    assert!(starts.len() > 30, "{starts:?}");
}

#[test]
fn a_home_without_cooling_never_switches_and_no_homes_use_nothing() {
    for tables in ["a.cooling_capacity = '0 W'", "a.count = 0"] {
        let homes = run(draw(tables).unwrap(), Steering(&[]), 7200, |_, _| {});
        assert_eq!((homes.switches(), homes.total_hvac_energy(at(7200))), (0, 0.0));
    }
}

#[test]
fn other_homes_change_nobody_s_draws() {
    let (alone, crowded) =
        (draw("b.count = 2").unwrap(), draw("a.count = 3\nb.count = 9").unwrap());
    let traits =
        |homes: &Homes, home| (homes.base_setpoint(home, Cooling), homes.air(home, at(600)));
    assert_eq!(traits(&alone, HostId(1)), traits(&crowded, HostId(4)));
    assert_ne!(traits(&alone, HostId(1)), traits(&crowded, HostId(1)));
}

#[test]
fn impossible_homes_are_refused_by_key() {
    for (setting, key) in [
        ("floor_area = '-5 m2'", "floor_area"),
        ("setpoint = '75 degC'", "setpoint"),
        ("ua = { uniform = ['0 W/K', '9 W/K'] }", "ua"),
        ("cooling_cop = nan", "cooling_cop"),
        ("poll_interval = '0s'", "poll_interval"),
        ("window_wall_ratio = 1", "window_wall_ratio"),
        ("thermal_mass = '1 kJ/(m2 K)'", "thermal_mass"),
    ] {
        assert_eq!(draw(&format!("[a]\n{setting}")).unwrap_err().key, ["a", key]);
    }
}

#[test]
fn settings_read_back_as_they_were_written() {
    let group: HomeGroup =
        toml::from_str("ua = { uniform = ['200 W/K', '500 Btu/(h degF)'] }").unwrap();
    assert_eq!(toml::from_str(&toml::to_string(&group).unwrap()), Ok(group));
}

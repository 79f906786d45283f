//! Outlets that follow their voltage, and inverters on them.

use gridwitness_power_sim::feeder::{Curves, Inverter, NoSolution, Outlet};

use super::*;

/// IEEE 1547's default curves, written out apart from the solver's.
fn on_curves(rating: f64, available: f64, pu: f64) -> Complex {
    let ramp = |from: f64, to: f64| ((pu - from) / (to - from)).clamp(0.0, 1.0);
    let vars = rating * 0.44 * (ramp(0.98, 0.92) - ramp(1.02, 1.08));
    let limit = rating * (1.0 - 0.8 * ramp(1.06, 1.1));
    Complex::new(available.min(limit).min((rating * rating - vars * vars).sqrt()), vars)
}

/// Ten lines in a row, with two inverters of `rating` on each phase of each bus.
fn street(rating: f64) -> (Feeder, Vec<(Outlet, Inverter)>) {
    let (mut model, bus) = (source(KV), |at: u8| format!("pole{at}"));
    model.lines.push(line("source", &bus(0), ABC));
    model.lines.extend((1..10).map(|at| line(&bus(at - 1), &bus(at), ABC)));
    let (mut feeder, mut inverters) = (Feeder::prepare(&model).unwrap(), Vec::new());
    for (at, phase) in (0..10).flat_map(|at| [1, 2, 3].map(|phase| (at, phase))) {
        let outlet = feeder.attach(&bus(at), Some(phase)).unwrap();
        for _ in 0..2 {
            let inverter = feeder.attach_inverter(outlet, rating, &Curves::ieee_1547(true, true));
            inverters.push((outlet, inverter));
        }
    }
    (feeder, inverters)
}

#[test]
fn an_outlet_draws_each_part_at_its_own_voltage() {
    let mut feeder = Feeder::prepare(&two_buses()).unwrap();
    feeder.set_tolerance(1e-10);
    feeder.scale_loads(0.0);
    let outlet = feeder.attach("end", Some(2)).unwrap();
    let parts = [(200e3, 20e3), (100e3, -30e3), (50e3, 10e3)].map(|(w, var)| Complex::new(w, var));
    feeder.set_outlet_parts(outlet, parts);
    feeder.solve(Control::Fixed).unwrap();
    let pu = feeder.outlet_voltage(outlet);
    assert!(pu < 0.98);
    assert_near(feeder.outlet_power(outlet), parts[0] * pu * pu + parts[1] * pu + parts[2], 1e-6);
    assert_near(consumed(&feeder), feeder.outlet_power(outlet) / 1e3, 1e-3);
}

#[test]
fn an_inverter_without_curves_supplies_what_it_has_up_to_its_rating() {
    let mut feeder = solved(&two_buses(), Control::Fixed);
    let outlet = feeder.attach("end", None).unwrap();
    let inverter = feeder.attach_inverter(outlet, 300e3, &Curves::ieee_1547(false, false));
    for (available, is_connected, kw) in
        [(200e3, true, 200.0), (400e3, true, 300.0), (-400e3, true, -300.0), (200e3, false, 0.0)]
    {
        feeder.set_available(inverter, available);
        feeder.set_connected(inverter, is_connected);
        feeder.solve(Control::Fixed).unwrap();
        assert_near(feeder.inverter_output(inverter), kw * 1e3, 1e-6);
        assert_near(consumed(&feeder), Complex::new(900.0 - kw, 300.0), 1e-3);
        assert_eq!(feeder.outlet_power(outlet), Complex::ZERO);
    }
}

/// The largest inverters move their voltage about ten times as far as it moved them.
#[test]
fn inverters_settle_on_their_curves_after_any_jump() {
    for (rating, mean) in [(5e3, 20), (20e3, 30), (50e3, 100)] {
        let (mut feeder, inverters) = street(rating);
        let mut iterations = 0;
        for case in 0..40 {
            let spread = |step: f64| (f64::from(case) * step).fract();
            let available = rating * spread(0.618_034);
            feeder.set_source_voltage(0.95 + 0.13 * spread(0.414_214));
            for (at, &(outlet, inverter)) in inverters.iter().enumerate() {
                feeder.set_available(inverter, available);
                let watts = 2e3 * spread(0.732_051) * (1 + at / 2 % 3) as f64;
                feeder.set_outlet(outlet, Complex::new(watts, watts / 3.0));
            }
            feeder.solve(Control::Regulate).unwrap_or_else(|e| panic!("{rating}, {case}: {e}"));
            iterations += feeder.iterations();
            for &(outlet, inverter) in &inverters {
                let expected = on_curves(rating, available, feeder.outlet_voltage(outlet));
                assert_near(feeder.inverter_output(inverter), expected, 3e-5 * rating);
            }
        }
        assert!(iterations < 40 * mean, "{rating}: {iterations}");
    }
}

#[test]
fn inverters_in_their_dead_band_cost_no_iteration() {
    let iterations = |is_connected| {
        let (mut feeder, inverters) = street(5e3);
        for &(outlet, inverter) in &inverters {
            feeder.set_outlet(outlet, Complex::new(1e3, 0.0));
            feeder.set_connected(inverter, is_connected);
        }
        feeder.solve(Control::Fixed).unwrap();
        feeder.iterations()
    };
    assert_eq!(iterations(true), iterations(false));
}

#[test]
fn a_slow_drift_takes_few_iterations() {
    let (mut feeder, inverters) = street(20e3);
    feeder.set_source_voltage(1.04);
    let mut iterations = 0;
    for minute in 0..200 {
        let watts = 100.0 * f64::from(minute);
        inverters.iter().for_each(|&(_, inverter)| feeder.set_available(inverter, watts));
        feeder.solve(Control::Fixed).unwrap();
        iterations += feeder.iterations();
    }
    assert!(iterations < 200 * 13, "{iterations}");
}

#[test]
fn an_overload_is_not_blamed_on_the_inverters_and_can_be_taken_back() {
    let (mut feeder, inverters) = street(5e3);
    let (outlet, inverter) = inverters[59];
    feeder.set_outlet(outlet, Complex::new(2e6, 0.0));
    assert!(matches!(feeder.solve(Control::Fixed), Err(NoSolution::Diverged { .. })));
    feeder.set_outlet(outlet, Complex::new(50e3, 0.0));
    feeder.solve(Control::Fixed).unwrap();
    let expected = on_curves(5e3, 0.0, feeder.outlet_voltage(outlet));
    assert_near(feeder.inverter_output(inverter), expected, 0.1);
}

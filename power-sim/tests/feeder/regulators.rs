//! Taps and their controls.

use gridwitness_power_sim::feeder::NoSolution;

use gridwitness_sim_core::{Duration, SimTime};

use super::*;

#[test]
fn each_phase_is_brought_into_its_band_and_stays() {
    let mut feeder = solved(&regulated(), Control::Fixed);
    assert!(feeder.taps().all(|tap| tap.tap == 0 && !tap.in_band));
    feeder.solve(Control::Regulate).unwrap();
    for (phase, tap) in (1..).zip(feeder.taps()) {
        assert!(tap.in_band);
        assert_near(node(&feeder, "out", phase).voltage.norm() / 20.0, 122.0, 1.0);
    }
    feeder.solve(Control::Regulate).unwrap();
    assert_eq!(feeder.iterations(), 1);
}

#[test]
fn a_compensator_set_to_the_line_sees_its_far_end() {
    let mut model = regulated();
    let ohms = Complex::new(0.1, 0.2);
    model.lines[1].impedance = Matrix::from_sequence(3, ohms, ohms);
    model.regulators.iter_mut().for_each(|each| each.compensation = ohms * 700.0 / 20.0);
    let feeder = solved(&model, Control::Regulate);
    for (phase, tap) in (1..).zip(feeder.taps()) {
        assert_near(tap.relay_volts, node(&feeder, "end", phase).voltage.norm() / 20.0, 1e-6);
    }
}

#[test]
fn a_regulator_stops_at_the_end_of_its_range() {
    for (target, end) in [(150.0, 16), (90.0, -16)] {
        let mut model = regulated();
        model.regulators[1].target = target;
        let feeder = solved(&model, Control::Regulate);
        let tap = feeder.taps().nth(1).unwrap();
        assert_eq!((tap.tap, tap.in_band), (end, false));
    }
}

#[test]
fn a_band_narrower_than_a_step_ends_on_the_nearest_step() {
    let mut model = regulated();
    model.regulators.iter_mut().for_each(|each| each.band = 0.01);
    let feeder = solved(&model, Control::Regulate);
    feeder.taps().for_each(|tap| assert_near(tap.relay_volts, 122.0, 0.375));
}

#[test]
fn a_regulator_that_overshoots_for_ever_is_named() {
    // A source far above the rating makes each step several times as large as the control expects.
    let mut model = regulated();
    model.sources[0].per_unit = 3.0;
    model.loads.clear();
    model.regulators.truncate(1);
    (model.regulators[0].target, model.regulators[0].band) = (361.4, 0.1);
    let error = Feeder::prepare(&model).unwrap().solve(Control::Regulate).unwrap_err();
    assert_eq!(error, NoSolution::Hunting { regulator: "a".into(), bus: "out".into() });
}

#[test]
fn setting_a_tap_equals_writing_it_in_the_model() {
    let mut model = regulated();
    let mut feeder = solved(&model, Control::Fixed);
    feeder.set_tap("B", 1, 1.05).unwrap();
    feeder.solve(Control::Fixed).unwrap();
    model.transformers[1].windings[1].tap = 1.05;
    let expected = solved(&model, Control::Fixed);
    assert_near(node(&feeder, "end", 2).pu, node(&expected, "end", 2).pu, 1e-8);
    assert_eq!(feeder.taps().map(|tap| tap.tap).collect::<Vec<_>>(), [0, 8, 0]);

    for (name, winding, ratio) in [("d", 1, 1.0), ("a", 2, 1.0), ("a", 1, 0.0), ("a", 1, f64::NAN)]
    {
        assert!(feeder.set_tap(name, winding, ratio).is_err());
    }
}

#[test]
fn a_delay_runs_over_several_solves_and_starts_again_in_the_band() {
    let mut model = regulated();
    model.regulators.iter_mut().for_each(|each| each.delay = 150.0);
    let mut feeder = solved(&model, Control::Regulate);
    let first = feeder.taps().next().unwrap().tap;
    let minute = |count| SimTime::ZERO + Duration::from_secs(60) * count;
    let moved = (0..).zip([0.2, 0.2, 1.0, 0.2, 0.2, 0.2]).map(|(count, scale)| {
        feeder.scale_loads(scale);
        feeder.solve(Control::During(minute(count), minute(count + 1))).unwrap();
        feeder.taps().next().unwrap().tap != first
    });
    assert_eq!(Vec::from_iter(moved), [false, false, false, false, false, true]);
    assert!(feeder.taps().all(|tap| tap.in_band));
}

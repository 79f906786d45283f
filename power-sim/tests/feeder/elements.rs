//! Each kind of element. Figures said to be OpenDSS's come from DSS C-API 0.14.5.

use gridwitness_power_sim::feeder::Capacitor;

use super::*;

#[test]
fn an_interlaced_centre_tap_has_its_whole_impedance_across_both_legs() {
    let mut model = source(KV);
    let whole = Complex::new(0.012, 0.018);
    let windings = [winding("source", &[2, 0], KV / 3f64.sqrt()), winding("pole", &[1, 0], 120.0)];
    let mut unit = Transformer { anti_float: 0.0, ..transformer("t", windings) };
    unit.windings[1].terminal.nodes = vec![1, 2, 0];
    model.transformers.push(unit.with_centre_tap(Transformer::interlaced(whole)));
    let range = load("pole", &[1, 2], 1000.0, 0.0);
    model.loads.push(Load {
        voltage: 240.0,
        curve: Curve::unbounded(LoadModel::Impedance),
        ..range
    });

    let feeder = solved(&model, Control::Fixed);
    let [one, two] = [1, 2].map(|leg| node(&feeder, "pole", leg));
    let primary = node(&feeder, "source", 2);
    assert_near(one.voltage / one.base, primary.voltage / primary.base / (1.0 + whole), 1e-9);
    assert_near(two.voltage, -one.voltage, 1e-6);
    assert!(one.is_leg && !primary.is_leg);
}

#[test]
fn loads_follow_the_curves_of_opendss() {
    // kW of a 100 kW load at 0.4, 0.8, 0.97 and 1.1 pu, and kvar of its 50 at 0.97 pu.
    for (curve, kw, kvar) in [
        (LoadModel::Power, [16.0, 69.4737, 100.0, 109.7506], 50.0),
        (LoadModel::Impedance, [16.0, 64.0, 94.09, 121.0], 47.045),
        (LoadModel::Exponents([1.0, 2.0]), [16.0, 69.4737, 97.0, 109.7506], 47.045),
        (LoadModel::Current, [16.0, 66.6667, 97.0, 115.2381], 48.5),
    ] {
        for (per_unit, kw) in [0.4, 0.8, 0.97, 1.1].into_iter().zip(kw) {
            let mut model = source(KV);
            model.sources[0].per_unit = per_unit;
            let rated = load("source", WYE, 100.0, 50.0);
            let curve = Curve { model: curve, min_pu: 0.95, max_pu: 1.05, ..rated.curve };
            model.loads.push(Load { curve, ..rated });
            let kvar = if per_unit == 0.97 { kvar } else { kw / 2.0 };
            assert_near(consumed(&solved(&model, Control::Fixed)), Complex::new(kw, kvar), 1e-3);
        }
    }
}

#[test]
fn transformers_step_up_and_down_as_in_opendss() {
    // The secondary's rating, then the volts and degrees from its phase A to B.
    for (primary, secondary, rated, volts, degrees) in [
        (WYE, WYE, 4160.0, 3906.588, 27.7315),
        (ABC, ABC, 4160.0, 3906.588, 27.7315),
        (ABC, WYE, 4160.0, 3906.588, -2.2685),
        (WYE, ABC, 4160.0, 3906.588, -2.2685),
        (ABC, WYE, 34500.0, 32398.384, 57.7315),
        (WYE, ABC, 34500.0, 32398.384, 57.7315),
    ] {
        let mut model = source(12470.0);
        (model.sources[0].z1, model.sources[0].z0) =
            (Complex::new(0.1, 0.5), Complex::new(0.3, 1.5));
        let high = Winding { tap: 1.025, ..winding("source", primary, 12470.0) };
        let low = Winding { tap: 0.975, ..winding("b", secondary, rated) };
        let magnetising = Complex::new(0.003, -0.01);
        model.transformers.push(Transformer { magnetising, ..transformer("t", [high, low]) });
        let connection = Connection::Delta;
        model.loads.push(Load { connection, voltage: rated, ..load("b", &[1, 2], 300.0, 100.0) });
        model.capacitors.push(Capacitor {
            name: "c".into(),
            place: Place::default(),
            terminal: Terminal::new("b", ABC),
            phases: 3,
            connection,
            voltage: rated,
            vars: 150e3,
            steps: 1,
            steps_on: 1,
        });

        let feeder = solved(&model, Control::Fixed);
        let across = node(&feeder, "b", 1).voltage - node(&feeder, "b", 2).voltage;
        assert_near(across.norm(), volts, 2e-3);
        assert_near(across.arg().to_degrees(), degrees, 1e-4);
        assert_near(feeder.losses().re, 4918.76, 0.01);
        assert_near(node(&feeder, "b", 1).base, rated / 3f64.sqrt(), 1e-9);
        let loading = feeder.branches().next().unwrap().loading.unwrap();
        assert_near(loading, feeder.source_power().norm() / 1e6, 1e-6);
    }
}

#[test]
fn a_floating_star_point_meets_millmans_theorem_at_any_scale() {
    let mut model = source(KV);
    let kw = [100.0, 200.0, 400.0];
    for (phase, kw) in (1..).zip(kw) {
        let (name, rated) = (phase.to_string(), load("source", &[phase, 4], kw, 0.0));
        model.loads.push(Load { name, curve: Curve::unbounded(LoadModel::Impedance), ..rated });
    }
    let mut feeder = solved(&model, Control::Fixed);
    for scale in [0.01, 5.0] {
        feeder.scale_loads(scale);
        feeder.solve(Control::Fixed).unwrap();
        let pulls = (1..).zip(kw).map(|(phase, kw)| node(&feeder, "source", phase).voltage * kw);
        let star = node(&feeder, "source", 4);
        assert_near(star.voltage, pulls.sum::<Complex>() / 700.0, 1e-4);
        assert!(!star.is_phase());
    }
}

#[test]
fn an_open_delta_bank_gives_three_phases() {
    let mut model = source(KV);
    for (name, primary, secondary) in [("lead", [1, 0], [1, 2]), ("lag", [2, 0], [2, 3])] {
        let high = winding("source", &primary, KV / 3f64.sqrt());
        let unit = transformer(name, [high, winding("shop", &secondary, 240.0)]);
        model.transformers.push(Transformer { anti_float: 0.0, ..unit });
    }
    let feeder = solved(&model, Control::Fixed);
    let open_side = node(&feeder, "shop", 3).voltage - node(&feeder, "shop", 1).voltage;
    assert_near(open_side.norm(), 240.0, 1e-3);
    assert_eq!(feeder.bank("lag").unwrap().rating, 2e6);
}

#[test]
fn an_unloaded_line_gives_its_charging_vars() {
    let mut model = source(KV);
    let capacitance = Matrix::from_sequence(3, 1e-6.into(), 0.5e-6.into());
    model.lines.push(Line { capacitance, ..line("source", "end", ABC) });
    let vars = std::f64::consts::TAU * 60.0 * 1e-6 * KV * KV;
    assert_near(solved(&model, Control::Fixed).source_power().im, -vars, 1e-3 * vars);
}

#[test]
fn a_closed_switch_conducts_and_an_open_one_does_not() {
    let mut model = two_buses();
    model.lines[0].to.bus = "pole".into();
    model.switches = vec![switch("pole", "end", true), switch("source", "end", false)];
    let (switched, plain) = (solved(&model, Control::Fixed), solved(&two_buses(), Control::Fixed));
    assert_near(node(&switched, "end", 1).pu, node(&plain, "end", 1).pu, 1e-6);
    let [line, switch] = switched.branches().collect::<Vec<_>>()[..] else { panic!() };
    assert_near(switch.amperes[0], line.amperes[0], 1e-3);
    assert_eq!(switch.loading, None);
}

#[test]
fn transformers_in_series_are_no_bank_and_each_sets_a_base() {
    let mut model = source(12470.0);
    let service = transformer("service", [winding("mid", WYE, KV), winding("low", WYE, 480.0)]);
    let main = transformer("main", [winding("mid", WYE, KV), winding("source", ABC, 12470.0)]);
    model.transformers = vec![service, Transformer { rating: 5e6, ..main }];
    model.voltage_bases = vec![12470.0, 4000.0, 480.0];
    let feeder = solved(&model, Control::Fixed);
    assert_eq!(feeder.bank("Main").unwrap().rating, 5e6);
    assert_near(node(&feeder, "mid", 1).pu, 1.04, 1e-6);
    assert_near(node(&feeder, "low", 1).degrees(), -30.0, 1e-4);
}

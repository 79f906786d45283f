//! Solving, outlets and results.

use gridwitness_power_sim::feeder::{BranchKind, NoSolution};

use super::*;

#[test]
fn a_balanced_load_meets_the_closed_form() {
    // |V|⁴ + (2 (R P + X Q) − E²) |V|² + |Z|² |S|² = 0, for one phase.
    let (z, s, e) = (Complex::new(0.3, 0.6), Complex::new(3e5, 1e5), KV / 3f64.sqrt());
    let half = e * e / 2.0 - (z.re * s.re + z.im * s.im);
    let volts = (half + (half * half - z.norm_sqr() * s.norm_sqr()).sqrt()).sqrt();
    let amperes = s.norm() / volts;

    let feeder = solved(&two_buses(), Control::Fixed);
    assert_near(node(&feeder, "end", 2).pu, volts / e, 1e-7);
    assert_near(feeder.losses(), 3.0 * amperes * amperes * z, 0.01);
    assert_near(consumed(&feeder), Complex::new(900.0, 300.0), 1e-3);
    let flow = feeder.branches().next().unwrap();
    assert_eq!((flow.name, flow.kind), ("source-end", BranchKind::Line));
    flow.amperes.into_iter().for_each(|phase| assert_near(phase, amperes, 1e-4));
    assert_near(flow.loading.unwrap(), amperes / 400.0, 1e-6);
}

#[test]
fn the_order_direction_and_spelling_of_elements_change_nothing() {
    let (model, mut shuffled) = (regulated(), regulated());
    shuffled.lines = vec![line("END", "Out", ABC), line("IN", "Source", ABC)];
    shuffled.transformers.reverse();
    let (a, b) = (solved(&model, Control::Regulate), solved(&shuffled, Control::Regulate));
    assert_eq!(a.nodes().count(), 12);
    for (a, b) in a.nodes().zip(b.nodes()) {
        assert_eq!((a.bus, a.node), (&*b.bus.to_lowercase(), b.node));
        assert_near(a.voltage, b.voltage, 1e-5);
    }
    let backwards = b.branches().find(|flow| flow.name == "IN-Source").unwrap();
    assert_near(backwards.power, a.source_power(), 1.0);
}

#[test]
fn a_square_mesh_is_symmetric_about_its_diagonal() {
    let (mut model, side) = (source(KV), 30);
    let bus = |x, y| if x + y == 0 { "source".to_owned() } else { format!("{x},{y}") };
    for (x, y) in (0..side).flat_map(|x| (1..side).map(move |y| (x, y))) {
        let ends = [[bus(x, y - 1), bus(x, y)], [bus(y - 1, x), bus(y, x)]];
        model.lines.extend(ends.map(|[from, to]| line(&from, &to, ABC)));
    }
    model.loads.push(load("29,29", &[1, 0], 50.0, 10.0));
    let feeder = solved(&model, Control::Fixed);
    assert_near(node(&feeder, "3,20", 1).voltage, node(&feeder, "20,3", 1).voltage, 1e-6);
    // Corner to corner, such a grid has 4.41 times the impedance of one side of a square.
    let current = (Complex::new(5e4, 1e4) / node(&feeder, "29,29", 1).voltage).conj();
    let drop = node(&feeder, "source", 1).voltage - node(&feeder, "29,29", 1).voltage;
    assert_near(drop / current / model.lines[0].impedance[(0, 0)], 4.41, 0.005);
}

#[test]
fn a_delta_stays_centred_behind_a_nano_ohm() {
    let mut model = source(KV);
    let windings = [winding("source", WYE, KV), winding("delta", ABC, 13_800.0)];
    model.transformers.push(transformer("t", windings));
    model.switches.push(Switch { resistance: 1e-9, ..switch("delta", "far", true) });
    let feeder = solved(&model, Control::Fixed);
    assert_near(
        [1, 2, 3].map(|phase| node(&feeder, "far", phase).voltage).iter().sum::<Complex>(),
        0.0,
        0.01,
    );
}

#[test]
fn the_losses_of_the_branches_add_up() {
    let feeder = solved(&regulated(), Control::Regulate);
    assert_near(feeder.branches().map(|flow| flow.losses).sum::<Complex>(), feeder.losses(), 1e-3);
    assert_near(consumed(&feeder), Complex::new(950.0, 950.0 / 3.0), 1e-2);
}

#[test]
fn outlets_draw_as_constant_power_loads_do_and_are_not_scaled() {
    let mut model = two_buses();
    let mut feeder = solved(&model, Control::Fixed);
    let (all, one) = (feeder.attach("END", None).unwrap(), feeder.attach("end", Some(2)).unwrap());
    feeder.scale_loads(0.0);
    feeder.set_outlet(all, Complex::new(9e5, 3e5));
    feeder.set_outlet(one, Complex::new(-5e4, 1e4));
    feeder.solve(Control::Fixed).unwrap();

    model.loads.push(Load { name: "solar".into(), ..load("end", &[2, 0], -50.0, 10.0) });
    let expected = solved(&model, Control::Fixed);
    let pu = [1, 2, 3].map(|phase| node(&expected, "end", phase).pu);
    assert_near(feeder.outlet_voltage(one), pu[1], 1e-8);
    assert_near(feeder.outlet_voltage(all), pu.iter().sum::<f64>() / 3.0, 1e-8);
}

#[test]
fn scaling_the_loads_equals_rating_them_so() {
    let mut feeder = solved(&two_buses(), Control::Fixed);
    for scale in [1.1, 0.3, 0.0, -0.5, 2.0] {
        feeder.scale_loads(scale);
        feeder.solve(Control::Fixed).unwrap();
        assert_near(consumed(&feeder), Complex::new(900.0, 300.0) * scale, 1e-2);
    }
}

#[test]
fn a_solve_starts_from_the_previous_one() {
    let mut feeder = solved(&two_buses(), Control::Fixed);
    assert!(feeder.iterations() > 3);
    feeder.solve(Control::Fixed).unwrap();
    assert_eq!(feeder.iterations(), 1);
}

#[test]
fn solving_and_reading_allocate_nothing_even_when_taps_move() {
    let mut feeder = Feeder::prepare(&regulated()).unwrap();
    let outlet = feeder.attach("end", None).unwrap();
    let mut taps = [0; 3];
    let counted = allocation_counter::measure(|| {
        for (scale, tap) in [0.2, 1.0, 1.4].into_iter().zip(&mut taps) {
            feeder.scale_loads(scale);
            feeder.set_outlet(outlet, Complex::new(1e4, 0.0));
            feeder.solve(Control::Regulate).unwrap();
            *tap = feeder.taps().next().unwrap().tap;
            std::hint::black_box((feeder.nodes().last(), feeder.branches().last()));
            std::hint::black_box((consumed(&feeder), feeder.outlet_voltage(outlet)));
        }
    });
    assert_eq!(counted.count_total, 0);
    assert!(taps[0] < taps[1] && taps[1] < taps[2], "{taps:?}");
}

#[test]
fn an_overload_names_its_bus_and_leaves_the_feeder_usable() {
    let mut model = two_buses();
    model.lines.extend([line("end", "far", &[1]), line("far", "beyond", &[1])]);
    model.lines.push(line("source", "side", ABC));
    let mut feeder = solved(&model, Control::Fixed);
    let (before, outlet) = (feeder.source_power(), feeder.attach("far", None).unwrap());

    feeder.set_outlet(outlet, Complex::new(5e6, 0.0));
    let error = feeder.solve(Control::Fixed).unwrap_err();
    assert!(matches!(&error, NoSolution::Diverged { bus, .. } if bus == "far"), "{error}");
    assert_eq!(feeder.source_power(), before);

    feeder.set_outlet(outlet, Complex::new(f64::NAN, 0.0));
    assert!(feeder.solve(Control::Fixed).is_err());

    feeder.set_outlet(outlet, Complex::ZERO);
    feeder.solve(Control::Fixed).unwrap();
    assert_near(feeder.source_power(), before, 1.0);
}

#[test]
fn a_chain_of_ten_thousand_sections_equals_one_line() {
    let mut model = two_buses();
    let bus = |index| match index {
        0 => "source".to_owned(),
        10_000 => "end".to_owned(),
        _ => format!("b{index}"),
    };
    let section = |index| {
        let whole = line(&bus(index), &bus(index + 1), ABC);
        Line { impedance: whole.impedance.scaled(1e-4), ..whole }
    };
    model.lines = (0..10_000).map(section).collect();
    let (chain, single) = (solved(&model, Control::Fixed), solved(&two_buses(), Control::Fixed));
    assert_near(node(&chain, "end", 3).voltage, node(&single, "end", 3).voltage, 1e-3);
}

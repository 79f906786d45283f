//! Branches that open and close between solves.

use gridwitness_power_sim::feeder::Curves;
use gridwitness_sim_core::Source;

use super::*;

fn set_open(feeder: &mut Feeder, name: &str, is_open: bool) {
    feeder.set_open(feeder.find_branch(name).unwrap(), is_open);
}

#[track_caller]
fn assert_same_voltages(feeder: &Feeder, other: &Feeder) {
    for it in other.nodes() {
        assert_near(node(feeder, it.bus, it.node).voltage, it.voltage, 1e-4);
    }
}

#[test]
fn all_behind_an_open_branch_is_dead_until_it_closes() {
    let mut feeder = solved(&regulated(), Control::Fixed);
    let outlet = feeder.attach("end", Some(1)).unwrap();
    let inverter = feeder.attach_inverter(outlet, 50e3, &Curves::ieee_1547(true, true));
    feeder.set_outlet_parts(outlet, [Complex::new(10e3, 2e3); 3]);
    feeder.set_available(inverter, 20e3);
    feeder.solve(Control::Regulate).unwrap();
    let before = feeder.clone();

    set_open(&mut feeder, "source-in", true);
    assert!(!feeder.has_power(outlet));
    feeder.solve(Control::Regulate).unwrap();
    assert!(feeder.nodes().all(|it| (it.pu == 0.0) == (it.bus != "source")));
    assert!(feeder.nodes().map(|it| it.bus).eq(before.nodes().map(|it| it.bus)));
    assert!(feeder.taps().map(|it| it.tap).eq(before.taps().map(|it| it.tap)));
    assert!(feeder.branches().all(|it| it.power == Complex::ZERO));
    assert_eq!([feeder.outlet_power(outlet), feeder.inverter_output(inverter)], [Complex::ZERO; 2]);
    assert_near(feeder.source_power(), 0.0, 0.1);

    set_open(&mut feeder, "source-in", false);
    assert!(feeder.has_power(outlet));
    feeder.solve(Control::Regulate).unwrap();
    assert_same_voltages(&feeder, &before);
}

#[test]
fn one_open_unit_of_a_bank_leaves_the_other_phases_as_if_it_were_not_there() {
    let mut model = regulated();
    let mut feeder = solved(&model, Control::Fixed);
    let outlets = [Some(1), Some(3), None].map(|phase| feeder.attach("end", phase).unwrap());
    set_open(&mut feeder, "c", true);
    feeder.set_tap("c", 1, 1.05).unwrap();
    feeder.solve(Control::Fixed).unwrap();
    assert_eq!(outlets.map(|outlet| feeder.has_power(outlet)), [true, false, false]);
    assert_eq!(node(&feeder, "end", 3).pu, 0.0);

    model.transformers.pop();
    model.regulators.pop();
    model.loads.pop();
    assert_same_voltages(&feeder, &solved(&model, Control::Fixed));
}

#[test]
fn a_mesh_keeps_its_power_until_the_last_way_opens() {
    let mut model = two_buses();
    model.lines.push(line("source", "side", ABC));
    model.switches.push(switch("side", "end", true));
    let mut feeder = solved(&model, Control::Fixed);
    let outlet = feeder.attach("end", None).unwrap();
    set_open(&mut feeder, "side-end", true);
    feeder.solve(Control::Fixed).unwrap();
    assert_same_voltages(&feeder, &solved(&two_buses(), Control::Fixed));
    set_open(&mut feeder, "source-end", true);
    assert!(!feeder.has_power(outlet));
    set_open(&mut feeder, "side-end", false);
    feeder.solve(Control::Fixed).unwrap();
    assert_near(consumed(&feeder), Complex::new(900.0, 300.0), 1e-2);
}

#[test]
fn an_open_transformer_leaves_no_floating_star_point() {
    let mut model = source(KV);
    let windings = [winding("source", &[1, 2, 3, 4], KV), winding("low", ABC, 480.0)];
    model.transformers.push(transformer("step", windings));
    let mut feeder = solved(&model, Control::Fixed);
    set_open(&mut feeder, "step", true);
    feeder.solve(Control::Fixed).unwrap();
    assert_eq!(node(&feeder, "low", 1).pu, 0.0);
}

#[test]
fn a_branch_is_found_by_its_name_or_with_its_kind() {
    let mut model = regulated();
    model.lines[0].name = "A".to_owned();
    let feeder = Feeder::prepare(&model).unwrap();
    assert_eq!(["B", "line.a"].map(|name| feeder.find_branch(name).unwrap()), [1, 3]);
    let refusal = |name| format!("{:?}", feeder.find_branch(name).unwrap_err());
    assert!(refusal("a").contains("`transformer.a` or `line.A`"));
    assert!(refusal("out-edn").contains("`out-end`"));
}

/// Among them are neutrals, deltas, centre taps, open conductors and a mesh.
#[test]
fn any_branch_of_the_recorded_circuits_can_open_and_close() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/feeder/opendss");
    for name in "cables controls inverters lines loads mesh services transformers".split(' ') {
        let script = folder.join(name).with_extension("dss");
        let before = solved(&Model::read(&script, Source::read).unwrap(), Control::Fixed);
        let mut feeder = before.clone();
        feeder.set_tolerance(1e-8);
        for (branch, flow) in before.branches().enumerate() {
            feeder.set_open(branch, true);
            feeder.solve(Control::Fixed).unwrap_or_else(|e| panic!("{name}, {}: {e}", flow.name));
            assert!(feeder.nodes().all(|it| it.pu < 2.0), "{name}, {}", flow.name);
            assert!(feeder.losses().is_finite(), "{name}, {}", flow.name);
            feeder.set_open(branch, false);
            feeder.solve(Control::Fixed).unwrap();
            for (it, was) in feeder.nodes().zip(before.nodes()) {
                assert_near(it.voltage, was.voltage, 1e-5 * it.base);
            }
        }
    }
}

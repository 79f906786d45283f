//! Feeders that cannot be solved say why, and where.

use gridwitness_sim_core::Source;

use super::*;

#[track_caller]
fn refused(change: impl FnOnce(&mut Model), parts: &[&str]) {
    let mut model = regulated();
    change(&mut model);
    let error = Feeder::prepare(&model).expect_err("it should be refused");
    assert!(error.remedy().is_some(), "{error}");
    parts.iter().for_each(|part| assert!(error.to_string().contains(part), "{error}"));
}

#[test]
fn an_island_is_refused_at_its_line() {
    let file = Source::new("town.dss", "new circuit.town\nnew load.ennd\n");
    let stray = Load { place: Place::new(&file, 21..30), ..load("ennd", WYE, 1.0, 0.0) };
    let parts = ["load `ennd` is on an island", "town.dss:2", "did you mean bus `end`?"];
    refused(|model| model.loads.push(stray), &parts);
    let wrong_phase = |model: &mut Model| {
        model.lines.push(line("end", "x", &[1]));
        model.loads.push(load("x", &[3, 0], 1.0, 0.0));
    };
    refused(wrong_phase, &["phase C of bus `x`", "only the phases that reach"]);
}

#[test]
fn a_neutral_that_nothing_holds_is_refused() {
    let stray = [line("end", "x", &[1]), Line { name: "n".into(), ..line("end", "x", &[4]) }];
    refused(|model| model.lines.extend(stray), &["nothing fixes", "bus `end`"]);
}

#[test]
fn bad_values_are_refused_by_element() {
    refused(|m| m.frequency = 0.0, &["frequency of 0"]);
    refused(|m| m.sources[0].z0 = Complex::ZERO, &["the source needs an impedance"]);
    refused(|m| m.sources[0].terminal.nodes[2] = 0, &["must feed one to three phases"]);
    refused(|m| m.lines[0].impedance = Matrix::zeros(3), &["line `source-in`", "singular"]);
    refused(|m| m.lines[0].impedance[(0, 1)] *= 2.0, &["not symmetric"]);
    refused(|m| m.lines[0].impedance[(1, 1)].re = -1.0, &["negative resistance"]);
    refused(|m| m.lines[0].capacitance = Matrix::zeros(2), &["different sizes"]);
    refused(|m| m.lines[0].to.nodes.truncate(2), &["3 conductors, but names 2 nodes of `in`"]);
    refused(|m| m.lines[0].to.nodes[1] = 1, &["a phase of `in` twice"]);
    refused(|m| m.lines[1].name = "SOURCE-IN".into(), &["defined twice"]);
    refused(|m| m.transformers[0].rating = -5.0, &["transformer `a` has a rating of -5"]);
    refused(|m| m.transformers[0].phases = 4, &["4 phases"]);
    refused(|m| m.transformers[0].impedances[0] = Complex::ZERO, &["zero or negative impedance"]);
    refused(|m| m.regulators[0].transformer = "z".into(), &["unknown transformer `z`"]);
    refused(|m| m.regulators[0].transformer = "b".into(), &["`b` moves transformer `B`, as `a`"]);
    refused(|m| m.regulators[0].phase = Pick::Phase(1), &["regulator `a` watches a phase"]);
    refused(|m| m.regulators[0].winding = 2, &["unknown winding"]);
    refused(|m| m.regulators[0].max_tap = f64::NAN, &["highest tap"]);
    refused(|m| m.loads[0].power.re = f64::INFINITY, &["load `a` has no finite power"]);
    refused(|m| m.loads[0].terminal.nodes[0] = 0, &["both ends of a phase"]);
    refused(|m| m.loads[0].curve.min_pu = 2.0, &["empty range"]);
}

#[test]
fn an_outlet_needs_a_known_bus_a_live_phase_and_a_ground() {
    let mut model = two_buses();
    model.lines.extend([line("end", "lateral", &[2]), line("delta", "mill", ABC)]);
    let windings = [winding("end", WYE, KV), winding("delta", ABC, 480.0)];
    model.transformers.push(transformer("t", windings));
    let windings = [winding("mill", ABC, 480.0), winding("office", WYE, 208.0)];
    model.transformers.push(transformer("u", windings));
    let mut feeder = Feeder::prepare(&model).unwrap();

    assert_eq!(feeder.attach("laterl", None).unwrap_err().help, "did you mean `lateral`?");
    assert_eq!(feeder.attach("lateral", Some(1)).unwrap_err().help, "it has phase B");
    assert!(feeder.attach("mill", None).unwrap_err().problem.contains("ungrounded"));
    assert!(feeder.attach("office", Some(3)).is_ok());
}

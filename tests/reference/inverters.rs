//! Inverters on the curves of IEEE 1547, against OpenDSS: as its scripts have them, and on outlets
//! as homes have them.

use std::collections::BTreeMap;
use std::path::Path;

use gridwitness_power_sim::feeder::{Complex, Control, Curves, Feeder, Model};
use gridwitness_sim_core::Source;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const WITHIN_PU: f64 = 1e-5;
const WITHIN_SHARE_OF_KVA: f64 = 2e-4;

#[derive(Deserialize)]
struct Case {
    control: String,
    points: BTreeMap<String, Point>,
    inverters: BTreeMap<String, Unit>,
}

#[derive(Deserialize)]
struct Point {
    source_pu: f64,
    irradiance: f64,
    load_scale: f64,
}

#[derive(Deserialize)]
struct Unit {
    bus: String,
    phases: Vec<u8>,
    kva: f64,
    array_kw: f64,
}

/// The per-unit voltage and the watts + j vars of each inverter, by name.
type Outputs = BTreeMap<String, (f64, Complex)>;

/// The rows of a table, after their point and their control.
fn rows<T: DeserializeOwned>(case: &Path, table: &str, at: (&str, &str)) -> Vec<T> {
    let mut reader = csv::Reader::from_path(case.with_extension(table)).unwrap();
    let all = reader.deserialize::<(String, String, T)>().map(Result::unwrap);
    let rows = Vec::from_iter(all.filter(|row| (&*row.0, &*row.1) == at).map(|row| row.2));
    assert!(!rows.is_empty(), "{}: no {table} at {at:?}", case.display());
    rows
}

/// The case's circuit at a point, with `more` commands in place of its `solve`.
fn prepare(case: &Path, point: &Point, more: &str) -> Feeder {
    let script = std::fs::read_to_string(case.with_extension("dss")).unwrap();
    let Point { source_pu, irradiance, load_scale } = point;
    let script = format!(
        "{}\nvsource.source.pu={source_pu}\nbatchedit pvsystem..* irradiance={irradiance}\n\
         set loadmult={load_scale}\n{more}",
        script.trim_end().strip_suffix("solve").unwrap()
    );
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("case.dss");
    std::fs::write(&file, script).unwrap();
    let model = Model::read(&file, Source::read);
    Feeder::prepare(&model.unwrap_or_else(|error| panic!("{error}"))).unwrap()
}

fn as_scripted(path: &Path, _: &Case, point: &Point, is_on: bool) -> (Feeder, Outputs) {
    let mut feeder = prepare(path, point, if is_on { "" } else { "disable invcontrol.*" });
    feeder.solve(Control::Regulate).unwrap();
    let outputs =
        feeder.resources().map(|it| (it.name.replace("pvsystem.", ""), (it.pu, it.power)));
    let outputs = outputs.collect();
    (feeder, outputs)
}

fn on_outlets(path: &Path, case: &Case, point: &Point, is_on: bool) -> (Feeder, Outputs) {
    let mut feeder = prepare(path, point, "disable pvsystem.*");
    let has = |curve: &str| is_on && [curve, "both"].contains(&&*case.control);
    let curves = Curves::ieee_1547(has("volt_var"), has("volt_watt"));
    let attached = Vec::from_iter(case.inverters.iter().map(|(name, unit)| {
        let phase = (unit.phases.len() == 1).then(|| unit.phases[0]);
        let outlet = feeder.attach(&unit.bus, phase).unwrap();
        let inverter = feeder.attach_inverter(outlet, unit.kva * 1e3, &curves);
        feeder.set_available(inverter, unit.array_kw * point.irradiance * 1e3);
        (name.clone(), outlet, inverter)
    }));
    feeder.solve(Control::Fixed).unwrap();
    let outputs = attached.into_iter().map(|(name, outlet, inverter)| {
        (name, (feeder.outlet_voltage(outlet), feeder.inverter_output(inverter)))
    });
    let outputs = outputs.collect();
    (feeder, outputs)
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn devices_inverter() {
    for path in super::files("devices/inverter", "json") {
        let case: Case = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let (mut worst_pu, mut worst_share, mut iterations) = (0.0, 0.0, 0);
        let points = case.points.iter().flat_map(|point| [(point, "off"), (point, "on")]);
        for ((name, point), control) in points {
            for solve in [as_scripted, on_outlets] {
                let (feeder, outputs) = solve(&path, &case, point, control == "on");
                let (at, label) =
                    ((&**name, control), format!("{}, {name}, {control}", path.display()));
                for (node, pu, degrees) in rows::<(String, f64, f64)>(&path, "voltages.csv", at) {
                    let own = feeder.nodes().find(|it| format!("{}.{}", it.bus, it.node) == node);
                    let own = own.map(|it| it.voltage / it.base).unwrap();
                    let error = (own - Complex::from_polar(pu, degrees.to_radians())).norm();
                    assert!(error <= WITHIN_PU, "{label}: {node} is off by {error:.1e} pu");
                    worst_pu = error.max(worst_pu);
                }
                for (unit, pu, kw, kvar) in
                    rows::<(String, f64, f64, f64)>(&path, "inverters.csv", at)
                {
                    let (own_pu, power) = outputs[&unit];
                    assert!((own_pu - pu).abs() <= WITHIN_PU, "{label}: {unit} reads {own_pu}");
                    let error =
                        (power / 1e3 - Complex::new(kw, kvar)).norm() / case.inverters[&unit].kva;
                    assert!(error <= WITHIN_SHARE_OF_KVA, "{label}: {unit} gives {power}");
                    worst_share = error.max(worst_share);
                }
                iterations = iterations.max(feeder.iterations());
            }
        }
        println!(
            "{}: {worst_pu:.1e} pu, {worst_share:.1e} of kVA, at most {iterations} iterations",
            path.file_stem().unwrap().display()
        );
    }
}

//! The IEEE test feeders, read from their OpenDSS scripts, against OpenDSS's own solutions; and
//! GridLAB-D's test feeders against the values that they assert.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gridwitness_power_sim::feeder::{Complex, Control, Feeder, Model};
use gridwitness_power_sim::glm::{Document, GlmFeeder, Object};
use gridwitness_sim_core::{InputFiles, Source};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const WITHIN_PU: f64 = 0.0002;
const WITHIN_DEGREES: f64 = 0.02;
const WITHIN_SHARE: f64 = 0.001;

#[derive(Deserialize)]
struct Summary {
    case: String,
    mode: String,
    source_kw: f64,
    loss_kw: f64,
}

#[derive(Deserialize)]
struct Voltage {
    bus: String,
    phase: char,
    base_v: f64,
    v_volts: f64,
    angle_deg: f64,
}

#[derive(Deserialize)]
struct Tap {
    case: String,
    mode: String,
    transformer: String,
    ratio: f64,
}

/// The per-unit phasor of each phase of each bus.
type Phasors = BTreeMap<(String, char), Complex>;

fn rows<T: DeserializeOwned>(name: &str) -> Vec<T> {
    let path = super::folder("feeders/expected").join(name);
    let reader = csv::Reader::from_path(&path);
    let mut reader = reader.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    reader.deserialize().map(Result::unwrap).collect()
}

/// The script that defines the circuit, in the case's folder: `4Bus-YY-Bal` for `ieee4_yy`.
fn master(case: &str) -> PathBuf {
    let lowercase = |path: &Path| path.file_name().unwrap().to_string_lossy().to_lowercase();
    let entries = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let size = case.trim_start_matches("ieee");
    let prefix = match size.split_once('_') {
        Some((size, variant)) => format!("{size}bus-{variant}-"),
        None => format!("{size}bus"),
    };
    let is_master = |path: &PathBuf| {
        lowercase(path).ends_with(".dss")
            && Source::read(path).unwrap().text().to_lowercase().lines().any(|line| {
                line.starts_with("new circuit.") || line.starts_with("new object=circuit.")
            })
    };
    let folders = entries(super::folder("feeders/opendss"));
    let mut files = folders.filter(|path| lowercase(path).starts_with(&prefix)).flat_map(entries);
    files.find(is_master).unwrap_or_else(|| panic!("no script for {case}"))
}

/// The worst errors in per unit and in degrees, line to line where no winding grounds the bus.
fn voltage_errors(feeder: &Feeder, expected: &[Voltage]) -> (f64, f64) {
    let ours: Phasors = (feeder.nodes())
        .map(|node| {
            let phase = char::from(b"ABCN"[usize::from(node.node) - 1]);
            ((node.bus.to_lowercase(), phase), node.voltage / node.base)
        })
        .collect();
    let theirs: Phasors = (expected.iter())
        .map(|row| {
            let phasor = Complex::from_polar(row.v_volts / row.base_v, row.angle_deg.to_radians());
            ((row.bus.clone(), row.phase), phasor)
        })
        .collect();
    assert!(ours.keys().eq(theirs.keys()), "the nodes differ");

    let (mut probe, mut pu, mut degrees) = (feeder.clone(), 0.0_f64, 0.0_f64);
    for key @ (bus, phase) in theirs.keys() {
        let is_behind_delta = probe.attach(bus, None).is_err();
        let [ours, theirs] = [&ours, &theirs].map(|phasors| match "ABC".find(*phase) {
            Some(at) if is_behind_delta => {
                (phasors[key] - phasors[&(bus.clone(), ['B', 'C', 'A'][at])]) / 3f64.sqrt()
            }
            _ => phasors[key],
        });
        if *phase == 'N' {
            // A neutral is near zero, where an angle means little: its whole phasor must agree.
            pu = pu.max((ours - theirs).norm());
        } else {
            pu = pu.max((ours.norm() - theirs.norm()).abs());
            degrees = degrees.max((ours / theirs).arg().to_degrees().abs());
        }
    }
    (pu, degrees)
}

/// Whether the feeder agrees with OpenDSS at the taps that OpenDSS had.
fn agrees(mut feeder: Feeder, expected: &Summary, taps: &[&Tap]) -> bool {
    let Summary { case, mode, source_kw, loss_kw } = expected;
    taps.iter().for_each(|tap| feeder.set_tap(&tap.transformer, 1, tap.ratio).unwrap());
    feeder.solve(Control::Fixed).unwrap();
    let (pu, degrees) = voltage_errors(&feeder, &rows(&format!("{case}_{mode}_voltages.csv")));
    let losses = (feeder.losses().re / 1e3 / loss_kw - 1.0).abs();
    let source = (feeder.source_power().re / 1e3 / source_kw - 1.0).abs();
    println!(
        "{case:12} {mode:6} {pu:.1e} pu, {degrees:.1e} degrees, losses {:.1e}%, source {:.1e}%",
        losses * 100.0,
        source * 100.0
    );
    pu <= WITHIN_PU && degrees <= WITHIN_DEGREES && losses <= WITHIN_SHARE && source <= WITHIN_SHARE
}

/// Whether the regulators, left to themselves, all end inside their bands.
fn regulates(mut feeder: Feeder, case: &str, taps: &[&Tap]) -> bool {
    feeder.solve(Control::Regulate).unwrap();
    let in_band = feeder.taps().filter(|tap| tap.in_band).count();
    let same = feeder.taps().zip(taps).filter(|(a, b)| (a.ratio - b.ratio).abs() < 1e-6).count();
    let count = feeder.taps().count();
    println!("{case:12} of {count} regulators {in_band} are in band, {same} on OpenDSS's tap");
    count == taps.len() && in_band == count
}

/// What GridLAB-D calls `target` in `object`: a node's `voltage_A`, or a link's `power_in_B`.
fn measure(object: Object, target: &str, glm: &GlmFeeder, feeder: &Feeder) -> Complex {
    let (quantity, phase) = target.rsplit_once('_').unwrap();
    let phase = "ABC".find(phase).or_else(|| "12".find(phase)).unwrap();
    if quantity == "voltage" {
        let bus = glm.place(&object).unwrap();
        let found = feeder.nodes().find(|it| it.bus == bus && usize::from(it.node) == phase + 1);
        // GridLAB-D gives zero for a phase that is not there, and counts leg 2 the other way.
        let sign = |is_leg| if is_leg && phase == 1 { -1.0 } else { 1.0 };
        return found.map_or(Complex::ZERO, |node| node.voltage * sign(node.is_leg));
    }
    let branch = feeder.branches().position(|branch| branch.name == object.label()).unwrap();
    let [entering, leaving] = feeder.branch_phases(branch).unwrap().map(|end| end[phase]);
    match quantity {
        "current_in" => entering.current,
        "current_out" => leaving.current,
        "power_in" => entering.power,
        "power_out" => leaving.power,
        "power_losses" => entering.power - leaving.power,
        _ => panic!("`{target}` of {object} cannot be measured"),
    }
}

/// Whether a GridLAB-D model meets each of its `complex_assert` objects, which bound the errors in
/// the real and the imaginary part.
fn meets_its_asserts(path: &Path) -> bool {
    let model = Model::read(path, Source::read).unwrap_or_else(|error| panic!("{error}"));
    let mut feeder = Feeder::prepare(&model).unwrap_or_else(|error| panic!("{error}"));
    feeder.set_tolerance(1e-9);
    feeder.solve(Control::Regulate).unwrap();

    let document = Document::read(path, &InputFiles::default()).unwrap();
    let glm = GlmFeeder::read(&document).unwrap().unwrap();
    let (mut count, mut met, mut worst) = (0, 0, 0.0_f64);
    for assert in document.objects().filter(|object| object.is("complex_assert")) {
        let given = |name| assert.require(name).unwrap();
        let (object, target) = (assert.parent().unwrap().unwrap(), given("target").text());
        let (value, within) =
            (given("value").complex("").unwrap(), given("within").number("").unwrap());
        assert_eq!(assert.properties().count(), 3, "{object} has another kind of assert");
        let miss = measure(object, target, &glm, &feeder) - value;
        let share = miss.re.abs().max(miss.im.abs()) / within;
        if share > 1.0 {
            println!("  `{target}` of {object} is off by {miss:.3}, and may be by {within}");
        }
        (count, met, worst) = (count + 1, met + usize::from(share <= 1.0), worst.max(share));
    }
    println!(
        "{:38} meets {met} of {count} asserts; the worst uses {:.0}% of its tolerance",
        model.name,
        100.0 * worst
    );
    count > 0 && met == count
}

/// GridLAB-D's test models, but not the files that they include.
fn gridlabd_models(folder: &Path) -> Vec<PathBuf> {
    let mut models = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            models.extend(gridlabd_models(&path));
        } else if path.file_name().unwrap().to_string_lossy().starts_with("test_") {
            models.push(path);
        }
    }
    models.sort();
    models
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn feeders() {
    let (cases, taps) = (rows::<Summary>("summary.csv"), rows::<Tap>("taps.csv"));
    assert!(!cases.is_empty(), "no cases in summary.csv");
    let mut failed = Vec::new();
    for expected @ Summary { case, mode, .. } in &cases {
        let feeder = Model::read(&master(case), Source::read).and_then(|m| Feeder::prepare(&m));
        let feeder = feeder.unwrap_or_else(|error| panic!("{error}"));
        let taps = Vec::from_iter(taps.iter().filter(|tap| (&tap.case, &tap.mode) == (case, mode)));
        let agrees = agrees(feeder.clone(), expected, &taps);
        let regulates = mode == "fixed" || regulates(feeder, case, &taps);
        if !(agrees && regulates) {
            failed.push(format!("{case} ({mode})"));
        }
    }
    let models = gridlabd_models(&super::folder("feeders/gridlabd"));
    assert!(!models.is_empty(), "no GridLAB-D models");
    let missed = models.iter().filter(|path| !meets_its_asserts(path));
    failed.extend(missed.map(|path| path.display().to_string()));
    assert!(failed.is_empty(), "out of tolerance: {}", failed.join(", "));
}

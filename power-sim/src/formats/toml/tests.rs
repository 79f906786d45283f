use super::*;
use crate::feeder::{Complex, Connection, LoadModel};

const TOWN: &str = include_str!("town.toml");

/// `text` after a source on the first line.
fn feeder(text: &str) -> Read<Model> {
    let source = "source = { bus = 'a', voltage = '10 kV' }";
    read(&Source::new("mill.feeder.toml", format!("{source}\n{text}")))
}

/// The matrices of a mile of `code`, on `phases`.
fn mile(code: &str, phases: &str) -> crate::feeder::Line {
    let line = format!("from = 'a', to = 'b', phases = '{phases}', code = 'C', length = '1 mi'");
    feeder(&format!("lines.l = {{ {line} }}\n[codes.c]\n{code}")).unwrap().lines.remove(0)
}

#[track_caller]
fn assert_near(found: Complex, re: f64, im: f64, tolerance: f64) {
    assert!((found - Complex::new(re, im)).l1_norm() < tolerance, "{found} is not {re} + {im}j");
}

#[test]
fn the_small_town_has_thirty_elements_however_it_is_saved() {
    let town = |text: String| read(&Source::new("town.toml", text)).unwrap();
    let clean = town(TOWN.to_owned());
    let series = clean.lines.len() + clean.transformers.len() + clean.switches.len();
    assert_eq!(series + clean.regulators.len() + clean.capacitors.len() + clean.loads.len(), 29);
    let typed = TOWN.replace('\n', "\r\n").replace(" kV", "KV").replace("ohm/", "Ω per ");
    let typed = town(format!("\u{feff}{}", typed.replace("\"delta\"", "\" Delta \"")));
    let values = |model: Model| {
        let lines = Vec::from_iter(model.lines.into_iter().map(|line| line.impedance));
        (lines, Vec::from_iter(model.transformers.into_iter().map(|each| each.windings)))
    };
    assert_eq!(values(typed), values(clean));
}

#[test]
fn a_source_is_as_stiff_as_its_short_circuit_power() {
    let text = "[source]\nbus = 'a'\nvoltage = '10 kV'\nshort_circuit = '20 MVA'\nx_over_r = 0.75";
    let model = read(&Source::new("folder/mill.feeder.toml", text)).unwrap();
    assert_near(model.sources[0].z1, 4.0, 3.0, 1e-12);
    assert_eq!((model.name.as_str(), model.sources[0].z0), ("mill", model.sources[0].z1));
}

#[test]
fn sequence_values_and_matrices_give_the_same_line() {
    let sequence =
        "r1 = '1 ohm/mi'\nx1 = '2 ohm/mi'\nr0 = '4 ohm/mi'\nx0 = '8 ohm/mi'\nc1 = '5 nF/mi'";
    let matrices = "resistance = { unit = 'ohm/mi', rows = [[2], [1, 2]] }
        reactance = { unit = 'ohm/mi', rows = [[4, 2], [2, 4]] }
        capacitance = { unit = 'nF/mi', rows = [[5], [0, 5]] }";
    for line in [sequence, matrices].map(|code| mile(code, "CA")) {
        assert_eq!(line.to.nodes, [3, 1]);
        assert_near(line.impedance[(1, 1)], 2.0, 4.0, 1e-12);
        assert_near(line.impedance[(0, 1)], 1.0, 2.0, 1e-12);
        assert_near(line.capacitance[(0, 0)], 5e-9, 0.0, 1e-20);
    }
}

/// The pole and the impedances published with the IEEE 4-node feeder.
#[test]
fn a_geometry_gives_the_published_matrix() {
    let code = "conductors = [
          { wire = 'phase', x = '-4 ft', height = '28 ft' },
          { wire = 'phase', x = '-1.5 ft', height = '28 ft' },
          { wire = 'phase', x = '3 ft', height = '28 ft' },
        ]
        neutrals = [{ wire = 'neutral', x = '0 ft', height = '24 ft' }]
        [wires]
        phase = { resistance = '0.306 ohm/mi', gmr = '0.0244 ft', diameter = '0.721 in' }
        neutral = { resistance = '0.592 ohm/mi', gmr = '0.00814 ft', diameter = '0.563 in' }";
    let line = mile(code, "ABC");
    assert_near(line.impedance[(0, 0)], 0.4576, 1.0780, 5e-4);
    assert_near(line.impedance[(1, 2)], 0.1580, 0.4236, 5e-4);
}

#[test]
fn connections_become_nodes() {
    for (keys, nodes, phases, connection) in [
        ("phases = 'b'", &[2, 0][..], 1, Connection::Wye),
        ("connection = 'ungrounded-wye'", &[1, 2, 3, 4], 3, Connection::Wye),
        ("connection = 'delta'", &[1, 2, 3], 3, Connection::Delta),
        ("connection = 'delta', phases = 'CA'", &[3, 1], 1, Connection::Delta),
    ] {
        let draw = "power = '4 kW', power_factor = -0.8, model = 'Current'";
        let text = format!("loads.l = {{ bus = 'a', voltage = '10 kV', {draw}, {keys} }}");
        let load = feeder(&text).unwrap().loads.remove(0);
        assert_eq!(
            (&*load.terminal.nodes, load.phases, load.connection),
            (nodes, phases, connection)
        );
        assert_eq!(load.curve.model, LoadModel::Current);
        assert_near(load.power, 4e3, -3e3, 1e-9);
    }
}

#[test]
fn each_mistake_gets_its_line_and_a_remedy() {
    for (right, wrong, expected) in [
        ("[capacitors", "[capacitor", "did you mean `capacitors`?"),
        ("length = \"400 m\"", "lenght = \"400 m\"", "did you mean `length`?"),
        (", length = \"400 m\"", "", "has no `length`"),
        ("\"400 m\"", "400", "has no unit"),
        ("\"400 m\"", "\"1,400 m\"", "has a comma"),
        ("\"400 m\"", "\"400 kW\"", "unknown unit `kW`"),
        ("\"400 m\"", "\"-400 m\"", "must be above zero"),
        ("\"400 m\"", "\"1e999 m\"", "out of range"),
        ("\"400 m\"", "400 m", "not valid TOML"),
        ("\"130 kVA\"", "\"130 mVA\"", "unknown unit"),
        ("code = \"trunk\"", "code = \"trunc\"", "did you mean `trunk`?"),
        ("code = \"trunk\"", "code = \"trunk\", phases = \"A\"", "1-phase line with a 3-phase"),
        ("phases = \"A\"", "phases = \"AD\"", "must name phases"),
        ("phases = \"A\"", "phases = \"AA\"", "must name phases"),
        ("to = \"mill\"", "to = \"mill.1\"", "has a dot"),
        ("x_over_r = 4", "x_over_r = nan", "finite"),
        ("short_circuit =", "r1 = \"1 ohm\"\nshort_circuit =", "cannot go with `r1`"),
        ("power_factor = 0.85", "power_factor = 85", "from -1 to 1"),
        ("transformer = \"substation\"", "transformer = \"sub\"", "cannot be `sub`"),
        ("[0.06, 0.38]", "[0.06]", "1 numbers in row 2"),
        ("[[0.38],", "[[0.38, 0.07, 0.06],", "not symmetric"),
        ("gmr = \"3.8 mm\"", "gmr = \"3.8 m\"", "more than the wire's radius"),
    ] {
        let at = TOWN.find(right).unwrap_or_else(|| panic!("the town has no {right}"));
        let source = Source::new("town.toml", TOWN.replacen(right, wrong, 1));
        let error = read(&source).expect_err(wrong);
        assert!(error.to_string().contains(expected) && error.remedy().is_some(), "{error}");
        let line = source.line(at + wrong.len());
        assert_eq!(error.place(), Some(("town.toml", line)), "{error}");
    }
}

#[test]
fn an_empty_file_and_twin_names_are_refused() {
    let empty = read(&Source::new("empty.toml", "")).unwrap_err();
    assert_eq!(empty.message(), "the feeder has no `source`");
    let twins = "switches.S = { from = 'a', to = 'b' }\nswitches.s = { from = 'b', to = 'c' }";
    assert!(feeder(twins).unwrap_err().message().contains("letter case"));
}

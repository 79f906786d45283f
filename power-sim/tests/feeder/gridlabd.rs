//! Feeders in `.glm` files.

use std::path::Path;

use gridwitness_power_sim::glm::{Document, Effect, GlmFeeder};
use gridwitness_sim_core::{Diagnostic, Duration, SimTime, Source};

use super::*;

const MODELS: [&str; 8] = [
    "lines",
    "loads",
    "services",
    "transformers",
    "switches",
    "regulators",
    "capacitors",
    "meshes",
];
/// A line to the node `end`. What a test adds starts on line 5.
const HEAD: &str = "module powerflow { solver_method NR; }
    object node { name head; phases ABCN; bustype SWING; nominal_voltage 7200; }
    object overhead_line { phases ABC; from head; to end; length 1 mile; configuration object line_configuration { z11 1+1j; z22 1+1j; z33 1+1j; }; }
    object node { name end; phases ABCN; nominal_voltage 7200; }\n";

/// One of [`MODELS`], as `gridlabd/record.py` has GridLAB-D solve it.
fn recorded(model: &str, method: &str) -> Document {
    let main = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/feeder/gridlabd/main.glm");
    let text = format!(
        "module powerflow {{ solver_method {method}; line_capacitance true; }}\n#include \"{model}.glm\""
    );
    Document::parse(&Source::new(main.to_str().unwrap(), text)).unwrap()
}

fn document(more: &str) -> Document {
    Document::parse(&Source::new("a.glm", [HEAD, more].concat())).unwrap()
}

fn read(document: &Document) -> Model {
    Model::from_glm(document).unwrap_or_else(|error| panic!("{error}"))
}

/// The subjects of what was passed over and changes results.
fn missed(document: &Document) -> Vec<String> {
    let all = document.passed_over().into_iter();
    all.filter(|it| it.effect == Effect::ChangesResults).map(|it| it.subject).collect()
}

#[test]
fn each_kind_of_element_gets_the_voltages_that_gridlabd_gives() {
    let mut answers = csv::Reader::from_reader(&include_bytes!("gridlabd/voltages.csv")[..]);
    let rows: Vec<(String, String, String, u8, f64, f64)> =
        answers.deserialize().map(Result::unwrap).collect();
    let mut misses = Vec::new();
    for case in rows.chunk_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1)) {
        let (model, method, ..) = &case[0];
        let document = recorded(model, method);
        let feeder = solved(&read(&document), Control::Regulate);
        assert_eq!(missed(&document), [""; 0], "{model}");
        assert_eq!(case.len(), feeder.nodes().count(), "{model}");
        for (.., bus, number, re, im) in case {
            let node = node(&feeder, bus, *number);
            let sign = if node.is_leg && *number == 2 { -1.0 } else { 1.0 };
            let error = (sign * node.voltage - Complex::new(*re, *im)).norm() / node.base;
            if error > 1e-5 {
                misses
                    .push(format!("{model} by {method}: {bus}.{number} is off by {error:.1e} pu"));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn the_flat_text_is_the_same_feeder_with_nothing_left_over() {
    for model in MODELS {
        let whole = GlmFeeder::read(&recorded(model, "NR")).unwrap().unwrap();
        let flat = Document::parse(&Source::new("flat.glm", whole.text)).unwrap();
        let [before, after] = [whole.model, read(&flat)].map(|it| solved(&it, Control::Regulate));
        assert!(before.nodes().eq(after.nodes()), "{model}");
        assert_eq!(missed(&flat), [""; 0], "{model}");
    }
}

#[test]
fn a_positive_triplex_matrix_is_read_as_meant_and_listed_once() {
    let text = GlmFeeder::read(&recorded("services", "NR")).unwrap().unwrap().text;
    let positive = text.replace("-0.56-0.38j", "0.56+0.38j").replace("-1.53-0.67j", "1.53+0.67j");
    let document = Document::parse(&Source::new("a.glm", positive)).unwrap();
    assert_eq!(GlmFeeder::read(&document).unwrap().unwrap().text, text);
    assert_eq!(missed(&document), ["triplex_line_configuration.z22"]);
    let [ours, meant] =
        [document, recorded("services", "NR")].map(|it| solved(&read(&it), Control::Fixed));
    assert!(ours.nodes().eq(meant.nodes()));
}

#[test]
fn an_open_pole_cuts_off_its_phase_and_an_open_switch_all_behind_it() {
    let behind =
        "object load { name shop; phases ABCN; constant_power_A 1000; constant_power_B 2000; }";
    for (state, kw, notices) in [
        ("status CLOSED", 3.0, 0),
        ("operating_mode INDIVIDUAL; phase_B_state OPEN", 1.0, 0),
        ("phase_B_state OPEN", 3.0, 0),
        ("phase_B_state OPEN; phase_C_state OPEN", 0.0, 1),
        ("status OPEN", 0.0, 1),
    ] {
        let document = document(&format!(
            "object switch {{ phases ABC; from end; to shop; {state}; }}{behind}"
        ));
        let model = read(&document);
        assert_near(consumed(&solved(&model, Control::Fixed)), kw, 1e-4);
        assert_eq!((model.notices.len(), missed(&document)), (notices, vec![]), "{state}");
    }
}

#[test]
fn a_regulator_of_either_type_reaches_its_band_on_a_whole_tap() {
    let by_drop = "Control LINE_DROP_COMP; band_center 125; band_width 0.8; power_transducer_ratio 60; \
                   current_transducer_ratio 100";
    let by_volts = "Control OUTPUT_VOLTAGE; band_center 7500; band_width 44";
    for (control, count, tap, ratio) in [
        (format!("{by_volts}; Type A"), 3, 7, 1.0 + 7.0 * 0.00625),
        (by_drop.to_owned(), 3, 6, 1.0 / (1.0 - 6.0 * 0.00625)),
        (format!("{by_volts}; control_level BANK; PT_phase B"), 1, 6, 1.0 / (1.0 - 6.0 * 0.00625)),
    ] {
        let document = document(&format!(
            "object regulator {{ phases ABC; from end; to out; configuration c; }}
             object node {{ name out; }}
             object regulator_configuration {{
                name c; connect_type WYE_WYE; raise_taps 16; lower_taps 16; regulation 0.1; {control};
             }}"
        ));
        let feeder = solved(&read(&document), Control::Regulate);
        assert_eq!(
            feeder.taps().filter(|it| it.in_band && it.tap == tap).count(),
            count,
            "{control}"
        );
        assert_near(node(&feeder, "out", 3).pu, ratio, 1e-6);
    }
}

#[test]
fn a_child_is_at_the_bus_of_its_parent_and_a_lone_meter_is_nowhere() {
    let document = document(
        "object meter { name m; parent end; object load { name l; constant_power_C 5 kW; }; }
         object triplex_meter { name lone; phases AS; bustype SWING; }",
    );
    let glm = GlmFeeder::read(&document).unwrap().unwrap();
    let place = |name| glm.place(&document.find(name).unwrap());
    assert_eq!((place("l"), place("lone")), (Some("end".to_owned()), None));
    assert_near(consumed(&solved(&glm.model, Control::Fixed)), 5.0, 1e-4);
}

#[test]
fn what_is_not_modelled_counts_as_changing_results_and_stays_out_of_the_flat_text() {
    for (more, subject) in [
        ("object node { parent end; GFA_enable true; }", "node.GFA_enable"),
        ("object load { parent end; constant_powre_A 5; }", "load.constant_powre_A"),
        ("object load { parent end; object player { property constant_power_A; }; }", "player"),
        ("object inverter { parent end; }", "inverter"),
        (
            "module powerflow { enable_impedance_conversion true; }",
            "powerflow.enable_impedance_conversion",
        ),
    ] {
        let document = document(more);
        let glm = GlmFeeder::read(&document).unwrap().unwrap();
        assert_eq!(missed(&document), [subject]);
        assert!(!glm.text.contains(subject.rsplit('.').next().unwrap()), "{}", glm.text);
    }
}

#[test]
fn a_control_that_cannot_be_followed_is_listed() {
    let capacitor = |more: &str| {
        format!(
            "object fuse {{ name tie; phases ABC; from end; to x; }} object node {{ name x; }}
             object capacitor {{ parent x; phases ABC; capacitor_A 1e5; control VAR; {more} }}"
        )
    };
    let bank = |more: &str| {
        format!(
            "object regulator {{ phases ABC; from end; to x; configuration c; }} object node {{ name x; }}
             object regulator_configuration {{
                name c; connect_type WYE_WYE; raise_taps 16; lower_taps 16; regulation 0.1;
                Control LINE_DROP_COMP; power_transducer_ratio 60; band_center 120; band_width 2;
                control_level BANK; PT_phase A; {more}
             }}"
        )
    };
    for (more, subject) in [
        (capacitor("pt_phase A;"), "capacitor.control"),
        (capacitor("pt_phase AB; control_level BANK; remote_sense tie;"), "capacitor.control"),
        (bank("CT_phase B;"), "regulator_configuration.CT_phase"),
        (bank("tap_pos_B 3;"), "regulator.tap"),
    ] {
        let document = document(&more);
        read(&document);
        assert_eq!(missed(&document), [subject], "{more}");
    }
}

#[test]
fn a_fuse_past_its_limit_and_a_regulator_that_would_lock_are_found() {
    let fuse = |limit| {
        format!("object fuse {{ name f; phases B; from end; to x; current_limit {limit}; }}")
    };
    let regulator = "object regulator { name r; phases B; from end; to x; configuration c; }
        object regulator_configuration {
            name c; connect_type WYE_WYE; raise_taps 16; lower_taps 16; regulation 0.1;
            Control OUTPUT_VOLTAGE; band_center 7200; band_width 120; reverse_flow_control LOCK_NEUTRAL;
        }";
    for (link, kw, outcome) in [
        (fuse(9), 72, Some("fuse `f` would blow: it sees 10 A, past 9 A")),
        (fuse(11), 72, None),
        (fuse(0), 72, None),
        (regulator.to_owned(), 72, None),
        (regulator.to_owned(), -72, Some("reverse flow would lock the taps of regulator `r`")),
    ] {
        let load = format!("object load {{ name x; phases B; constant_power_B {kw} kW; }}");
        let feeder = solved(&read(&document(&(link + &load))), Control::Regulate);
        let found =
            feeder.trips().next().map(|trip| feeder.explain_trip(trip).message().to_owned());
        assert_eq!(found.is_some(), outcome.is_some(), "{found:?}");
        assert!(found.unwrap_or_default().starts_with(outcome.unwrap_or_default()));
    }
}

#[test]
fn a_regulator_waits_before_its_first_step_and_between_steps() {
    let document = document(
        "object regulator { phases A; from end; to x; configuration c; } object node { name x; }
         object regulator_configuration {
            name c; connect_type WYE_WYE; raise_taps 16; lower_taps 16; regulation 0.1; tap_pos_A 0;
            Control OUTPUT_VOLTAGE; band_center 7600; band_width 60; time_delay 30; dwell_time 10;
         }",
    );
    let mut feeder = solved(&read(&document), Control::Fixed);
    let taps = [[0, 35], [35, 45], [45, 75], [75, 135]].map(|span| {
        let [from, until] = span.map(|seconds| SimTime::ZERO + Duration::from_secs(seconds));
        feeder.solve(Control::During(from, until)).unwrap();
        feeder.taps().next().unwrap().tap
    });
    assert_eq!(taps, [0, 1, 2, 4]);
}

#[test]
fn a_standby_source_supplies_only_what_no_other_does() {
    for (status, sources) in [("CLOSED", 1), ("OPEN", 2)] {
        let document = document(&format!(
            "object fault_check {{ grid_association true; strictly_radial false; }}
             object switch {{ phases ABC; from end; to x; status {status}; }}
             object node {{ name x; phases ABC; nominal_voltage 7200; bustype SWING_PQ; }}"
        ));
        let glm = GlmFeeder::read(&document).unwrap().unwrap();
        let flat = read(&Document::parse(&Source::new("flat.glm", glm.text)).unwrap());
        assert_eq!([glm.model.sources.len(), flat.sources.len()], [sources; 2], "{status}");
        assert_eq!(missed(&document), [""; 0]);
    }
}

#[test]
fn two_lines_side_by_side_drop_what_one_of_half_the_length_does() {
    let line = |miles| {
        format!(
            "object overhead_line {{ phases A; from head; to x; length {miles} mile;
             configuration object line_configuration {{ z11 1+1j; }}; }}"
        )
    };
    let [two, one] = [line(2) + &line(2), line(1)].map(|lines| {
        let document =
            document(&(lines + "object load { name x; phases A; constant_power_A 1 MW; }"));
        node(&solved(&read(&document), Control::Fixed), "x", 1).pu
    });
    assert!(one < 0.99);
    assert_near(two, one, 1e-9);
}

#[test]
fn what_gridlabds_sweep_cannot_solve_is_listed() {
    for more in [
        "object switch { phases ABC; from head; to end; }",
        "object switch { phases ABC; from x; to end; } object node { name x; }",
        "object switch { phases ABC; from end; to x; }
         object node { name x; phases ABC; nominal_voltage 7200; bustype SWING; }",
    ] {
        for (method, subjects) in [("FBS", &["switch.to"][..]), ("NR", &[])] {
            let document =
                document(&format!("{more} module powerflow {{ solver_method {method}; }}"));
            read(&document);
            assert_eq!(missed(&document), subjects, "{more}");
        }
    }
}

#[test]
fn a_line_of_no_length_drops_no_voltage() {
    let document = document(
        "object overhead_line { phases A; from head; to x; length 0; configuration object line_configuration { z11 1+1j; }; }
         object load { name x; phases A; constant_power_A 1 MW; }",
    );
    assert_near(node(&solved(&read(&document), Control::Fixed), "x", 1).pu, 1.0, 1e-7);
}

#[test]
fn latitudes_and_longitudes_become_a_map_that_keeps_its_shape() {
    let model = read(&document(
        "object meter { parent head; latitude 59N30; longitude 120W15:36; }
         object meter { parent end; latitude 60.5; longitude -120; }",
    ));
    let [(head, one), (end, other)] = &model.coordinates[..] else { panic!() };
    assert_eq!([head, end], ["head", "end"]);
    assert_near(Complex::new(one[0], one[1]), Complex::new(-60.13, 59.5), 1e-9);
    assert_near(Complex::new(other[0], other[1]), Complex::new(-60.0, 60.5), 1e-9);
}

#[test]
fn a_bad_feeder_is_refused_at_its_line() {
    let link = |class: &str, more: &str| {
        format!("object {class} {{ from end; to x; {more} }} object node {{ name x; }}")
    };
    let capacitor = |more: &str| {
        format!("object capacitor {{ parent end; phases A; capacitor_A 1e5; {more} }}")
    };
    let service = "configuration object transformer_configuration { connect_type 5; powerA_rating 25; \
                   primary_voltage 7200; secondary_voltage 120; impedance 0.01+0.02j; };";
    for (more, problem) in [
        ("object load { name x; phases A; constant_power_A 5; }".to_owned(), "on an island"),
        ("object node { name END; }".to_owned(), "only in letter case"),
        (
            "object node { name x; parent y; } object node { name y; parent x; }".to_owned(),
            "in a circle",
        ),
        (capacitor("control VOLT;"), "has no `pt_phase`"),
        (capacitor("control VOLT; pt_phase AD;"), "watches no voltage between"),
        (capacitor("control VOLT; pt_phase A; voltage_set_low 7000;"), "above its high one"),
        ("object load { parent end; base_power_A 5; power_pf_A 90; }".to_owned(), "cannot be 90"),
        (link("switch", "phases AX;"), "cannot be `AX`"),
        (link("fuse", ""), "has no `phases`"),
        (
            link("overhead_line", "phases A; length 5; configuration head;"),
            "cannot be the node `head`",
        ),
        (link("transformer", &format!("phases BS; {service}")), "where it has no rating"),
        (link("transformer", &format!("phases A; {service}")), "do not suit"),
    ] {
        let prepared = Model::from_glm(&document(&more)).and_then(|model| Feeder::prepare(&model));
        let error: Diagnostic = prepared.expect_err(problem);
        assert!(error.message().contains(problem), "{error}");
        assert!(error.place() == Some(("a.glm", 5)), "{error}");
    }
}

#[test]
fn no_missing_property_causes_a_panic() {
    for model in MODELS {
        let text = GlmFeeder::read(&recorded(model, "FBS")).unwrap().unwrap().text;
        for (end, _) in text.match_indices(';') {
            let start = text[..end].rfind([';', '{']).unwrap();
            let cut = Source::new("a.glm", [&text[..=start], &text[end + 1..]].concat());
            let model = Document::parse(&cut).and_then(|document| Model::from_glm(&document));
            _ = model.and_then(|model| Feeder::prepare(&model));
        }
    }
}

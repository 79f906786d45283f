//! `model deps`

use serde_json::json;

use crate::{Desk, assert_has};

#[test]
fn deps_gives_rates_locations_and_direct_calls() {
    let desk = Desk::empty();
    let parts = ["20 Hz", "3 locations", "direct call", "channel: correlated", "No cycles."];
    assert_has(&desk.expect(0, "model deps modal-sp").stdout, &parts);

    let json = desk.json(0, "model deps modal-sp --graph");
    let instances = json["instances"].as_array().unwrap();
    let steering = instances.iter().find(|it| it["name"] == "NavSteering").unwrap();
    assert_eq!(steering["location"], "l3");
    assert_eq!(steering["ports"]["outDataAvailable"], 20);
    let lazy = json!({
        "from": "AirFrame.dataOut",
        "to": "AirFrame.dataIn",
        "kind": "trigger",
        "when": "dataStatus = stale",
    });
    assert!(json["dependences"].as_array().unwrap().contains(&lazy));
}

#[test]
fn commas_join_slices_and_repeats_intersect_them() {
    let desk = Desk::empty();
    let left_out =
        |flags| desk.json(0, &format!("model deps modal-sp {flags}"))["left_out"].clone();
    assert_eq!(left_out("--forward GPS,Navigator"), json!(["PilotControl"]));
    assert_eq!(
        left_out("--forward GPS --forward Navigator"),
        json!([
            "Navigator",
            "PilotControl",
            "GPS",
            "AirFrame",
            "NavSteeringPoints",
            "TacticalSteering"
        ]),
    );
    let line = "model deps market-assembly --backward Thermostat --mode Bidder=wait";
    assert_has(&desk.expect(0, line).stdout, &["Left out: Meter, Alarm, Accounts", "No cycles."]);
}

#[test]
fn a_wrong_name_or_kind_of_file_is_refused() {
    let desk = Desk::empty();
    for (arguments, words) in [
        ("modal-sp --forward GSP", "no instance `GSP`"),
        ("modal-sp --backward GPS.dataOt", "did you mean `dataOut`"),
        ("modal-sp --mode NavSteering", "INSTANCE.VARIABLE=VALUE"),
        ("modal-sp --mode NavSteering.mode=enabled", "`NavSteering.modeVar`"),
        ("modal-sp --mode NavSteering=off", "no mode `off`"),
        ("modal-sp --mode NavSteering=enabled,NavSteering=disabled", "already `enabled`"),
        ("coffee-machine", "not an assembly"),
    ] {
        assert_has(&desk.expect(2, &format!("model deps {arguments}")).stderr, &[words]);
    }
}

#[test]
fn names_stay_text_in_a_drawing() {
    let desk = Desk::empty();
    let text = r#"
        name = 'a"]; x -> y; \N <b>&lt;'
        events.E = {}
        component_types.graph = { consumes.node = "E", publishes.edge = "E" }
        instances.digraph = { type = "graph", location = 'c:\', connect.node = "digraph.edge" }
    "#;
    desk.write("odd.toml", text);
    let dot = desk.expect(0, "model deps odd.toml --dot").stdout;
    assert_has(
        &dot,
        &[r#"label="a\"]; x -> y; \\N <b>&amp;lt;";"#, r#""digraph\ngraph at c:\\";"#],
    );
    assert_eq!(desk.json(0, "model deps odd.toml --dot")["dot"], dot);
}

#[test]
fn a_very_long_cell_overhangs_its_column() {
    let desk = Desk::empty();
    let name = "x".repeat(70_000);
    desk.write("long.toml", format!("component_types.T = {{}}\ninstances.{name}.type = 'T'"));
    assert!(desk.expect(0, "model deps long.toml").stdout.len() < 71_000);
}

/// A call sets the mode that decides whether the gate publishes.
const GATE: &str = r#"
    events.T = {}
    interfaces.Set.writes = ["set"]
    instances.G = { type = "Gate", connect.tick.timer = 5 }
    [component_types.Gate]
    consumes.tick = "T"
    provides.switch = "Set"
    publishes.out = "T"
    modes.power = ["on", "off"]
    triggers.switch = []
    when.power.on.triggers.tick = ["out"]
    behaviour."switch.set(power)" = ""
"#;

#[test]
fn a_feed_that_is_not_declared_is_told_of_and_followed() {
    let desk = Desk::empty();
    let notice = "`switch` feeds `out` through `power`";
    let chain = "if power == off {} else ".repeat(2_000);
    for script in [String::new(), format!("behaviour.tick = '{chain}{{ publish out }}'")] {
        desk.write("gate.toml", format!("{GATE}{script}"));
        for command in ["model deps gate.toml", "validate gate.toml"] {
            assert_has(&desk.expect(0, command).stderr, &[notice]);
            assert_has(desk.json(0, command)["notices"][0].as_str().unwrap(), &[notice]);
        }
        let slice = desk.json(0, "model deps gate.toml --forward G.switch");
        assert!(slice["instances"][0]["ports"].get("out").is_some(), "{slice}");
    }
    desk.write("gate.toml", format!("{GATE}feeds.switch = ['out']"));
    assert_eq!(desk.json(0, "model deps gate.toml")["notices"], json!([]));
}

#[test]
fn an_assembly_keeps_frames_end_beside_the_properties_that_are_asked() {
    let desk = Desk::empty();
    desk.write("gate.toml", format!("{GATE}[properties]\nown = 'false'"));
    let found = desk.json(0, "model check gate.toml --property true");
    assert_eq!(found["formulas"], json!({ "property-1": true, "frames_end": true }));
}

//! The file of an assembly, and its faults.

use gridwitness_model_check::Format;
use gridwitness_model_check::assembly::{Assembly, Choice};
use gridwitness_sim_core::Source;

use crate::{assert_refused, refusal};

const GOOD: &str = r##"
rates = [5, 20]
locations = ["near", "far"]
constants = { fast = 20, label = "x" }
events = { Tick = {}, Ready = { size = 2 } }
interfaces = { Read = { reads = ["get"] }, Write = { writes = ["set"] } }

[component_types.Sensor]
consumes = { tick = "Tick" }
publishes = { ready = "Ready", beat = "Tick" }
provides = { data = "Read", gain = "Write" }
default_dependences = "none"

[component_types.Gauge]
consumes = { wake = "Ready" }
uses = { input = "Read" }
modes = { power = ["on", "off"] }
when.power.on.triggers = { wake = ["input"] }
feeds = { wake = ["input"] }

[instances.G]
type = "Gauge"
location = "near"
modes = { power = "off" }
connect.wake = { from = "A.ready and (B.ready or A.ready)", rate = "#r" }
connect.input = "A.data"

[instances.A]
type = "Sensor"
connect.tick = { timer = "fast" }

[instances.B]
type = "Sensor"
location = "#there"
connect.tick = ["A.beat", { timer = 5 }]
"##;

fn read(text: &str, overrides: &[String]) -> Assembly {
    Assembly::read(&Source::new("test.toml", text), overrides).unwrap_or_else(|e| panic!("{e}"))
}

#[test]
fn rates_and_locations_are_given_shared_or_open() {
    let assembly = read(GOOD, &[]);
    let rates = Vec::from_iter(assembly.subscriptions.iter().map(|it| it.rate.clone()));
    let shared = Choice::Shared("r".into());
    assert_eq!(rates, [shared, Choice::Fixed(20), Choice::Open, Choice::Fixed(5)]);
    let locations = Vec::from_iter(assembly.instances.values().map(|it| it.location.clone()));
    assert_eq!(locations, [Choice::Fixed(0), Choice::Open, Choice::Shared("there".into())]);
    assert_eq!(assembly.instances["G"].modes, [1]);

    let slower = read(GOOD, &["constants.fast=5".into()]);
    assert_eq!(slower.subscriptions[1].rate, Choice::Fixed(5));
}

#[test]
fn an_assembly_is_not_taken_for_an_architecture() {
    let format = |text: &str| Format::of(&Source::new("test.toml", text));
    assert_eq!(format(GOOD), Some(Format::Assembly));
    assert_eq!(format(include_str!("../../models/coffee-machine.toml")), Some(Format::Toml));
    // The other form's word, in a file that is otherwise an assembly.
    let slip = ("[component_types.Sensor]", "[components.Sensor]");
    assert_refused(GOOD, slip, &["unknown key `components`", "`component_types`"]);
}

#[test]
fn faults_in_types_have_a_place_and_a_cause() {
    let cases: &[(_, &[_])] = &[
        (("size = 2", "size = 0"), &["a size cannot be 0"]),
        (("{ reads = [\"get\"] }", "{}"), &["`Read` has no methods"]),
        (("[\"get\"]", "[\"get\"], writes = [\"get\"]"), &["`get` is listed twice"]),
        (("tick = \"Tick\"", "tick = \"Tock\""), &["no event type `Tock`", "`Tick`"]),
        (("tick = \"Tick\"", "tick = \"Read\""), &["is an interface", "`provides` or `uses`"]),
        (("input = \"Read\"", "input = \"Tick\""), &["is an event type"]),
        (("data = \"Read\"", "tick = \"Read\""), &["already consumes a port `tick`"]),
        (("beat = ", "\"a.b\" = "), &["cannot name a port"]),
        (("= \"none\"", "= \"some\""), &["no default `some`"]),
        (("[\"on\", \"off\"]", "[]"), &["`power` has no values"]),
        (("when.power.on", "when.powr.on"), &["no mode variable `powr`", "`power`"]),
        (("when.power.on", "when.power.dim"), &["no mode `dim`"]),
        (("triggers = { wake", "triggers = { input"), &["`input`, which `Gauge` uses, cannot"]),
        (("feeds = { wake = [\"input\"]", "feeds = { wake = [\"wake\"]"), &["cannot be fed"]),
        (("feeds = { wake", "feeds = { woke"), &["no port `woke`"]),
    ];
    cases.iter().for_each(|(change, words)| assert_refused(GOOD, *change, words));
}

#[test]
fn faults_in_instances_and_connections_have_a_place_and_a_cause() {
    let cases: &[(_, &[_])] = &[
        (("type = \"Gauge\"", "type = \"Gage\""), &["no component type `Gage`", "`Gauge`"]),
        (("[instances.A]\ntype = \"Sensor\"", "[instances.A]"), &["`A` has no `type`"]),
        (("location = \"near\"", "location = \"nearr\""), &["no location `nearr`"]),
        (("\"#there\"", "\"#\""), &["cannot name an open rate or location"]),
        (("power = \"off\"", "power = \"of\""), &["no mode `of`"]),
        (("\"A.data\"", "\"C.data\""), &["no instance `C`"]),
        (("\"A.data\"", "\"A.dat\""), &["`A` has no port `dat`", "`data`"]),
        (("\"A.data\"", "\"A\""), &["`A` is an instance"]),
        (("\"A.data\"", "\"A.gain\""), &["uses `Read`", "provides `Write`", "mean `A.data`"]),
        (("\"A.data\"", "\"A.data or B.data\""), &["calls one provided port"]),
        (("(B.ready", "(B.beat"), &["consumes `Ready`", "publishes `Tick`"]),
        (("(B.ready", "(not B.ready"), &["no correlation"]),
        (("\"#r\"", "7"), &["no rate group 7"]),
        (("timer = \"fast\"", "timer = \"label\""), &["a rate cannot be this"]),
        (("timer = \"fast\"", "timer = \"fest\""), &["no constant `fest`"]),
        (("timer = 5", "timer = 2.5"), &["whole number"]),
        (("timer = 5", "timer = 5, from = \"A.beat\""), &["either"]),
        (("{ timer = 5 }", "\"A.beat\""), &["listed twice"]),
        (("connect.tick = { timer", "connect.ready = { timer"), &["`A` publishes `ready`"]),
    ];
    cases.iter().for_each(|(change, words)| assert_refused(GOOD, *change, words));
}

#[test]
fn faults_are_reported_together_but_not_without_end() {
    let broken = |count| {
        let instance = |n| format!("[instances.x{n}]\ntype = 'Gauge'\nconnect.input = 'A.gone'\n");
        refusal(&(GOOD.to_owned() + &String::from_iter((0..count).map(instance))))
    };
    assert_eq!(broken(3).others().len(), 2);
    let many = broken(5_000);
    assert_eq!(many.others().len(), 20);
    assert!(many.others()[19].message().contains("more faults"));
}

#[test]
fn a_short_file_cannot_ask_for_a_huge_graph() {
    let ports = |prefix: char| String::from_iter((0..1000).map(|n| format!("{prefix}{n} = 'E'\n")));
    let text = format!(
        "events.E = {{}}\ninstances = {{ a.type = 'T', b.type = 'T', c.type = 'T' }}\n\
         [component_types.T.consumes]\n{}[component_types.T.publishes]\n{}",
        ports('i'),
        ports('o'),
    );
    assert!(refusal(&text).message().contains("over 5000000 ports and dependences"));
}

//! The page of OpenDSS properties, from the reader's tables and from what it refuses.

use std::fs;
use std::path::Path;

use gridwitness::power_sim::feeder::Model;
use gridwitness::power_sim::{OPENDSS_CLASSES, OpenDssClass};
use gridwitness::sim_core::Source;

use super::Page;

/// Those that mean the same in every class, and so are described once.
const COMMON: [&str; 4] = ["like", "enabled", "basefreq", "frequency"];

const BINARY: &str = "`sngfile` and `dblfile` are refused if anything needs their values.";

/// What the lists cannot say: which values of a property are taken, and which have no effect.
const NOTES: &[(&str, &str)] = &[
    ("load", "As in OpenDSS's power flow, `rneut` grounds nothing. `cvrcurve` is passed over."),
    (
        "vsource",
        "These are also the properties of a `circuit`. `bus2` must be the ground, and `z2` and \
         `puz2` must equal `z1` and `puz1`. Shapes are passed over with a notice.",
    ),
    ("regcontrol", "`reversible`, `cogen` and `revthreshold` only say when it would reverse."),
    ("capacitor", "Its steps must all have one size, and a filter cannot be switched."),
    ("reactor", "`z2` must equal `z1`."),
    ("fault", "One with an `ontime` above zero is passed over with a notice."),
    ("generator", "`model` must be 1, 2, 4 or 5."),
    ("pvsystem", "`model` must be 1 or 2."),
    (
        "storage",
        "`model` must be 1 or 2, and `dispmode` must be `default`, `follow` or `external`. \
         `%idlingkvar` and `varfollowinverter` have no effect.",
    ),
    ("invcontrol", "`mode` must be `voltvar` or `voltwatt`."),
    ("loadshape", BINARY),
    ("tshape", BINARY),
    ("xycurve", BINARY),
    ("relay", "`type` must be `current`, `voltage` or `reversepower`."),
];

/// Whether the reader calls `property` unsupported, both with a number and with a bus for a value.
/// Any other answer, even an error in the value, shows that the reader takes it.
fn is_refused(script: &Path, class: &str, property: &str) -> bool {
    // A regulator takes `tapnum` only once it has its transformer.
    let before = if class == "regcontrol" { "transformer=t" } else { "" };
    ["2", "b.0.0.0"].iter().all(|value| {
        let element = format!("new {class}.x {before} {property}={value}");
        fs::write(script, format!("new circuit.c\nnew transformer.t\n{element}\n")).unwrap();
        let refusal = format!("has the unsupported `{property}=");
        Model::read(script, Source::read).is_err_and(|error| error.message().contains(&refusal))
    })
}

fn add_class(page: &mut Page, class: &OpenDssClass, script: &Path) {
    let [mut read, mut unused, mut fixed, mut refused]: [Vec<String>; 4] = Default::default();
    for name in class.properties.split_whitespace().filter(|name| !COMMON.contains(name)) {
        if let Some((_, value)) = class.only.iter().find(|(only, _)| *only == name) {
            fixed.push(format!("`{name}={value}`"));
        } else if class.harmless.split_whitespace().any(|it| it == name) {
            unused.push(format!("`{name}`"));
        } else if is_refused(script, class.name, name) {
            refused.push(format!("`{name}`"));
        } else {
            read.push(format!("`{name}`"));
        }
    }
    page.require(class.name, &read.concat());
    page.heading(2, &format!("`{}`", class.name));
    let lists = [("Read", read), ("Not used", unused), ("Only as", fixed), ("Refused", refused)];
    for (title, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
        let item = format!("**{title}:** {}", names.join(", "));
        page.text += &super::markdown::wrap(&item, "- ", "  ");
    }
    page.text += "\n";
    if let Some((_, note)) = NOTES.iter().find(|(name, _)| *name == class.name) {
        page.paragraph(note);
    }
}

pub(super) fn page() -> Page {
    let mut page = Page::new("OpenDSS properties", "the reader");
    page.paragraph(
        "This page has every class that the [OpenDSS reader](opendss.md) models, and what becomes \
         of each property. Those that are *not used* are accepted, but cannot change the power \
         flow. One that is *refused*, or that has another value than the *only* one shown, is an \
         error that gives its line.",
    );
    page.paragraph(
        "Every class but `storage` and `invcontrol` also takes `like`, and every element of the \
         circuit takes `enabled`. `basefreq` and `frequency` must be the circuit's frequency.",
    );
    let folder = tempfile::tempdir().unwrap();
    let mut classes = Vec::from_iter(OPENDSS_CLASSES);
    classes.sort_by_key(|class| class.name);
    for class in classes {
        add_class(&mut page, class, &folder.path().join("probe.dss"));
    }
    page
}

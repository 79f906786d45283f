//! Which kind of file `validate` was given.

use std::path::Path;

use gridwitness_model_check::Format;
use gridwitness_sim_core::Source;

use crate::scenario::Builtin;
use crate::studies::sweep;

/// The endings that PlantUML files go by.
const DIAGRAM_ENDINGS: [&str; 5] = ["puml", "plantuml", "pu", "iuml", "wsd"];
/// Keys that only a mapping has.
const MAPPING_KEYS: [&str; 3] = ["instance", "event", "sample"];
/// Keys that only the entries of a site mapping have.
const SITE_KEYS: [&str; 3] = ["site", "style", "sequence"];
/// Keys that only a tester has.
const TESTER_KEYS: [&str; 2] = ["good", "bad"];
/// Keys that only a feeder has.
const FEEDER_KEYS: [&str; 5] = ["source", "lines", "switches", "transformers", "loads"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Scenario,
    Sweep,
    Diagram,
    Mapping(Mapped),
    Tester,
    Feeder,
    Model,
}

/// What a mapping maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mapped {
    Sites,
    Log,
    /// A model's sequences, to scenarios.
    Tests,
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Scenario => "scenario",
            Self::Sweep => "sweep",
            Self::Diagram => "diagram",
            Self::Mapping(_) => "mapping",
            Self::Tester => "tester",
            Self::Feeder => "feeder",
            Self::Model => "model",
        }
    }

    /// Goes by the file's ending, and then by its text. Whatever is left is a scenario.
    pub(super) fn of(path: &Path) -> Self {
        let ends_in =
            |ending| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
        if DIAGRAM_ENDINGS.into_iter().any(ends_in) {
            return Self::Diagram;
        }
        if ends_in("dss") || ends_in("glm") {
            return Self::Feeder;
        }
        match path.to_str().and_then(Builtin::of).filter(|_| !path.is_file()) {
            Some(Builtin::Sweep) => return Self::Sweep,
            Some(Builtin::Model) => return Self::Model,
            _ if ends_in("pnml") => return Self::Model,
            _ => {}
        }
        // A pipe can be read only once.
        let Some(Ok(source)) = path.is_file().then(|| Source::read(path)) else {
            return Self::Scenario;
        };
        if source.text().lines().any(|line| line.trim().starts_with("@startuml")) {
            return Self::Diagram;
        }
        if Format::of(&source).is_some() {
            return Self::Model;
        }
        let table = source.text().parse::<toml::Table>().unwrap_or_default();
        let has_any = |keys: &[&str]| keys.iter().any(|&key| table.contains_key(key));
        if table.get("scenario").is_some_and(toml::Value::is_table) && !has_any(&["vary"]) {
            Self::Mapping(Mapped::Tests)
        } else if has_any(&MAPPING_KEYS) {
            Self::Mapping(if names_sites(&table) { Mapped::Sites } else { Mapped::Log })
        } else if has_any(&TESTER_KEYS) {
            Self::Tester
        } else if has_any(&FEEDER_KEYS) && !table.contains_key("homes") {
            Self::Feeder
        } else if sweep::is_sweep(&source) {
            Self::Sweep
        } else {
            Self::Scenario
        }
    }
}

fn names_sites(mapping: &toml::Table) -> bool {
    let mut entries = mapping.values().filter_map(toml::Value::as_array).flatten();
    entries.any(|entry| SITE_KEYS.iter().any(|key| entry.get(key).is_some()))
}

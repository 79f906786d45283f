//! A scenario as a TOML table that holds only what differs from the defaults, and its text.

use gridwitness_net_sim::FaultSettings;
use gridwitness_sim_core::{Duration, InputFiles, Source};
use indexmap::IndexMap;
use jiff::civil::DateTime;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::case::Faults;
use super::words::{self, time};
use crate::scenario::{Record, Scenario, toml_text};

/// A scenario that lacks only its duration, and perhaps some faults.
pub(crate) struct Base {
    pub(super) seed: u64,
    pub(super) start: DateTime,
    /// See [`essentials`].
    pub(super) settings: Table,
    pub(super) faults: Faults,
    /// The files that the settings name.
    pub(crate) inputs: InputFiles,
}

impl Base {
    pub(crate) fn of<S: Clone + Serialize + DeserializeOwned + JsonSchema>(
        scenario: &Scenario<S>,
    ) -> Self {
        let (common, settings) = (&scenario.common, essentials(scenario));
        let (faults, inputs) = (common.faults.clone(), scenario.files());
        Self { seed: common.seed, start: common.start, settings, faults, inputs }
    }

    /// Its TOML, with `more` faults after its own, and each of them put into words.
    pub(crate) fn text(
        &self,
        duration: Duration,
        more: impl IntoIterator<Item = (String, FaultSettings)>,
    ) -> String {
        let (seed, start, duration) = (self.seed, self.start, time(duration));
        let mut whole = format!("seed = {seed}\nstart = {start}\nduration = \"{duration}\"\n");
        whole += &text(&self.settings);
        for (name, fault) in self.faults.clone().into_iter().chain(more) {
            let comment = comment(&words::sentence(&words::fault(&fault)));
            let section = IndexMap::from([("faults", IndexMap::from([(name, keys(&fault))]))]);
            whole += &format!("\n{comment}{}", toml_text(&section).trim_start());
        }
        whole
    }
}

/// The keys of `fault`, with times as a person would write them.
fn keys(fault: &FaultSettings) -> Table {
    let mut keys = Table::try_from(fault).expect("a fault can be written as TOML");
    let from = (fault.from.as_nanos() > 0).then_some(fault.from);
    for (key, value) in [("by", fault.by), ("from", from), ("until", fault.until)] {
        keys.retain(|known, _| known != key);
        keys.extend(value.map(|value| (key.to_owned(), time(value).into())));
    }
    keys
}

/// The settings of `scenario` that bear on its checks, but for its seed, times and faults.
/// Their paths are absolute.
pub(super) fn essentials<S>(scenario: &Scenario<S>) -> Table
where
    S: Clone + Serialize + DeserializeOwned + JsonSchema,
{
    let mut scenario = scenario.clone();
    let common = &mut scenario.common;
    // A seed can be too large for the TOML library's tables.
    (common.seed, common.hunt) = Default::default();
    common.record = Record { interval: common.record.interval, ..Record::default() };
    let whole = table(&scenario.resolved());
    let resolve = |document: &Table| {
        let source = Source::new("resolved", text(document));
        Scenario::<S>::parse(source, "", &[]).ok().map(|scenario| table(&scenario.resolved()))
    };

    let groups = scenario.common.homes.keys().map(|name| (name.clone(), Table::new().into()));
    let bare = Table::from_iter([("homes".to_owned(), Table::from_iter(groups).into())]);
    let mut short = difference(&whole, &resolve(&bare).unwrap_or_default());
    let mut groups = bare["homes"].clone();
    for (name, group) in short.get("homes").and_then(Value::as_table).into_iter().flatten() {
        groups[name] = group.clone();
    }
    short.insert("homes".to_owned(), groups);
    // A default can depend on other keys, so that leaving it out would change it.
    let mut document = if resolve(&short).as_ref() == Some(&whole) { short } else { whole };
    document.retain(|key, _| !["seed", "start", "duration", "warmup", "faults"].contains(&key));
    if let Some(Value::Table(record)) = document.get_mut("record") {
        record.retain(|key, _| key == "interval");
    }
    document
}

fn table(resolved: &str) -> Table {
    resolved.parse().expect("a resolved scenario is TOML")
}

fn difference(table: &Table, defaults: &Table) -> Table {
    let entries = table.iter().filter_map(|(key, value)| match (value, defaults.get(key)) {
        (_, Some(default)) if default == value => None,
        (Value::Table(inner), Some(Value::Table(defaults))) => {
            Some((key.clone(), difference(inner, defaults).into()))
        }
        _ => Some((key.clone(), value.clone())),
    });
    entries.collect()
}

/// The TOML of `document`, with the homes as its first tables and no empty section.
fn text(document: &Table) -> String {
    let mut entries = Vec::from_iter(document);
    entries.retain(|(_, value)| !value.as_table().is_some_and(Table::is_empty));
    entries.sort_by_key(|(name, _)| *name != "homes");
    toml_text(&IndexMap::<_, _>::from_iter(entries))
}

/// `text` as comment lines, whatever is in it.
pub(crate) fn comment(text: &str) -> String {
    let marked = text.lines().map(|line| format!("# {}", line.replace(char::is_control, " ")));
    marked.map(|line| line.trim_end().to_owned() + "\n").collect()
}

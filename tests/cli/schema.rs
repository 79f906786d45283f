//! `schema`, and the manual's reference of scenario keys, which must agree with it.

use std::collections::{BTreeMap, BTreeSet};

use gridwitness::sim_core::Source;
use gridwitness::{Application, MarketBid, Scenario};
use serde_json::Value;

use crate::Desk;

/// The page and heading of each part of the reference, and the tables whose keys it gives.
/// `*KEY` is every table that has that key.
const REFERENCE: &[(&str, &str, &[&str])] = &[
    ("scenarios", "Top-level keys", &[""]),
    ("scenarios", "Checks", &["checks.NAME"]),
    ("scenarios", "Record", &["record"]),
    ("feeders", "`[feeder]`", &["feeder"]),
    ("helics", "Joining a federation", &["helics"]),
    ("helics", "Values", &["helics"]),
    ("homes", "Keys", &["homes.NAME"]),
    ("devices", "Water heater", &["homes.NAME.water_heater"]),
    ("devices", "Electric car", &["homes.NAME.ev"]),
    ("devices", "Solar panels", &["homes.NAME.pv"]),
    ("devices", "Battery", &["homes.NAME.battery"]),
    ("market", "Tariffs", &["homes.NAME.tariff"]),
    ("weather", "Keys", &["weather"]),
    ("hunt", "Budget and envelope", &["hunt"]),
    ("market", "`[market]`", &["market"]),
    ("market", "`[controller]`", &["controller"]),
    ("market", "The ramp", &["homes.NAME"]),
    ("network", "Links", &["*jitter"]),
    ("network", "Cells", &["*homes_per_cell"]),
    ("faults", "Keys", &["faults.NAME"]),
    ("protocol", "Declaring participants", &["participants.NAME"]),
    ("series", "Keys", &["*daily"]),
    ("series", "Keys for rows and times", &["*stamped"]),
];

/// The same for keys that a page gives in its text or its examples.
const IN_TEXT: &[(&str, &[&str])] = &[
    ("homes", &["homes.NAME", "*uniform", "*deviation"]),
    ("market", &["market.supply"]),
    ("network", &["network", "network.retransmit", "*good", "*bytes", "*between", "*node"]),
];

/// Defaults that the network's page gives in its text, each with the table that it is in.
const NETWORK_DEFAULTS: &[(&str, &str)] = &[
    ("network", "homes_per_router = 50"),
    ("network", r#"access = { rate = "1 Mb/s", delay = "5ms", jitter = "50ms" }"#),
    ("network", r#"backhaul = { rate = "100 Mb/s", delay = "2ms" }"#),
    ("network", r#"core = { rate = "1 Gb/s", delay = "1ms" }"#),
    ("network", r#"retransmit = { timeout = "1s", backoff = 2, retries = 5 }"#),
];

/// The defaults that are not checked: one needs a federation, and the other a year of weather.
const UNCHECKED: [&str; 2] = ["helics.auction.endpoint", "weather.delay"];

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{name}.md", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The schema of every key, by its dotted name.
struct Keys(BTreeMap<String, Value>);

impl Keys {
    fn new() -> Self {
        let mut keys = Self(BTreeMap::new());
        keys.add("", &Desk::empty().json(0, "schema"));
        keys
    }

    fn add(&mut self, table: &str, schema: &Value) {
        let forms = ["anyOf", "oneOf", "allOf"].map(|keyword| schema[keyword].as_array());
        for form in forms.into_iter().flatten().flatten().chain(schema.get("items")) {
            self.add(table, form);
        }
        if let Some(fixed) = schema["properties"].as_object() {
            assert_eq!(schema["additionalProperties"], false, "`{table}` takes a misspelt key");
            for (name, entry) in fixed {
                self.0.insert(join(table, name), entry.clone());
                self.add(&join(table, name), entry);
            }
        } else if let Some(entry) = schema.get("additionalProperties") {
            self.add(&join(table, "NAME"), entry);
        }
    }

    fn tables(&self, patterns: &[&str]) -> Vec<String> {
        let matching = |pattern: &&str| match pattern.strip_prefix('*') {
            Some(key) => Vec::from_iter(
                self.0.keys().map(|it| split(it)).filter(|it| it.1 == key).map(|it| it.0.into()),
            ),
            None => vec![pattern.to_string()],
        };
        patterns.iter().flat_map(matching).collect()
    }
}

fn join(table: &str, key: &str) -> String {
    format!("{table}.{key}").trim_start_matches('.').to_owned()
}

fn split(key: &str) -> (&str, &str) {
    key.rsplit_once('.').unwrap_or(("", key))
}

/// Each key in the tables under `heading`, with what they give as its default.
fn documented(page: &str, heading: &str) -> Vec<(String, String)> {
    let is_heading = |line: &&str| line.starts_with("##");
    let lines = page.lines().skip_while(|it| !(is_heading(it) && it.ends_with(heading))).skip(1);
    let lines = Vec::from_iter(lines.take_while(|line| !is_heading(line)));
    let mut found = Vec::new();
    for table in lines.split(|line| !line.starts_with('|')).filter(|table| !table.is_empty()) {
        let cells = |line| Vec::from_iter(str::split(line, '|').skip(1).map(str::trim));
        let titles = cells(table[0]);
        let default = titles.iter().position(|&it| it == "Default" || it == "Unless given above");
        let prefix = match titles[0] {
            "Key" | "Table" => "",
            title if title.ends_with(".`") => title.trim_matches('`'),
            _ => continue,
        };
        for row in table[2..].iter().map(|line| cells(line)) {
            let names = Vec::from_iter(row[0].split('`').skip(1).step_by(2));
            let default = default.map_or("", |column| row[column]);
            let each = Vec::from_iter(default.split(", "));
            for (index, name) in names.iter().enumerate() {
                // `a.b`, `.c` is short for `a.b`, `a.c`.
                let stem = if name.starts_with('.') { split(names[0]).0 } else { "" };
                let name = name.trim_matches(['[', ']']);
                let name = name.trim_end_matches(".NAME").trim_end_matches(".*");
                let own = if each.len() == names.len() { each[index] } else { default };
                found.push((format!("{prefix}{stem}{name}"), own.to_owned()));
            }
        }
    }
    assert!(!found.is_empty(), "no keys under {heading}");
    found
}

#[test]
fn every_key_is_documented_and_every_documented_key_exists() {
    let keys = Keys::new();
    let mut covered = BTreeSet::new();
    for (name, heading, tables) in REFERENCE {
        for (key, _) in documented(&page(name), heading) {
            let mut whole = Vec::from_iter(keys.tables(tables).iter().map(|it| join(it, &key)));
            whole.retain(|key| keys.0.contains_key(key));
            assert!(!whole.is_empty(), "{name}.md has the unknown key `{key}`");
            covered.extend(whole);
        }
    }
    for (name, tables) in IN_TEXT {
        let (page, tables) = (page(name), keys.tables(tables));
        let code = page.split('`').skip(1).step_by(2);
        let words = code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words = BTreeSet::from_iter(words);
        let is_given = |(table, key)| tables.iter().any(|it| it == table) && words.contains(key);
        covered.extend(keys.0.keys().filter(|key| is_given(split(key))).cloned());
    }
    let is_table_of_covered =
        |key: &str| covered.iter().any(|it| it.starts_with(&format!("{key}.")));
    let is_wrapper = |key: &&String| key.starts_with("helics.") && is_table_of_covered(key);
    let missing = keys.0.keys().filter(|key| !covered.contains(*key) && !is_wrapper(key));
    assert_eq!(Vec::from_iter(missing), [""; 0], "keys that the manual lacks");
}

/// The scenario with these settings and every default, if they can be read.
fn resolved(settings: &[String]) -> Option<String> {
    type Settings = <MarketBid as Application>::Settings;
    let scenario = Scenario::<Settings>::parse(Source::new("empty.toml", ""), "", settings);
    scenario.ok().map(|scenario| scenario.resolved())
}

/// What `--set` would take for a cell that is a value, and nothing for one that is prose.
fn value(key: &str, cell: &str) -> Option<String> {
    if let Some((low, rest)) = cell.strip_prefix("uniform, ").and_then(|it| it.split_once(" to ")) {
        return Some(match rest.split_once(' ') {
            Some((high, unit)) => format!("{{ uniform = ['{low} {unit}', '{high} {unit}'] }}"),
            None => format!("{{ uniform = [{low}, {rest}] }}"),
        });
    }
    if cell.contains("[market-bid.toml]") {
        let scenario: toml::Table =
            include_str!("../../scenarios/market-bid.toml").parse().unwrap();
        return Some(scenario["market"][key].to_string());
    }
    if (key, cell) == ("from", "the whole run") {
        return Some("0s".into());
    }
    if cell.contains("`, `") {
        return Some(format!("[{}]", cell.replace('`', "")));
    }
    let cell = cell.split(", or ").next().unwrap();
    let code = cell.strip_prefix('`').and_then(|code| code.strip_suffix('`'));
    let is_number = cell.starts_with(|c: char| c.is_ascii_digit());
    let value = code.or((is_number || cell == "true" || cell == "false").then_some(cell))?;
    // The page gives the unit of R-values once, above its table.
    let unit = if key.starts_with("r_") { " ft2 degF h/Btu" } else { "" };
    Some(format!("{value}{unit}"))
}

/// Whether `setting` changes nothing in a command that heeds it. This is for a default that is
/// chosen only as the run is built.
fn changes_nothing(setting: &str) -> bool {
    let desk = Desk::empty();
    desk.write("a.toml", "duration = '10min'\nhomes.NAME = {}\nfaults.NAME.kind = 'duplicate'");
    let line = match setting.starts_with("hunt.") {
        true => "hunt a.toml --out out --json --set faults={} --set homes.NAME.count=2",
        false => "run a.toml --out out --json",
    };
    let [usual, given] = [&[][..], &["--set", setting]]
        .map(|arguments| desk.command(line).args(arguments).output().unwrap());
    assert!(matches!(usual.status.code(), Some(0 | 1)), "{usual:?}");
    usual.stdout == given.stdout
}

#[test]
fn the_documented_defaults_are_the_real_ones() {
    let keys = Keys::new();
    let mut wrong = Vec::new();
    for (name, heading, tables) in REFERENCE {
        let table = match tables[0] {
            "*jitter" => "network.backhaul",
            "*homes_per_cell" => "network.access",
            "*daily" | "*stamped" => "market.wholesale_price",
            table => table,
        };
        let base = match table {
            "faults.NAME" => vec![format!("{table}.kind=drop")],
            "" => vec![],
            _ => vec![format!("{table}={{}}")],
        };
        let usual = resolved(&base).unwrap();
        for (key, cell) in documented(&page(name), heading) {
            let whole = join(table, &key);
            let default = &keys.0.get(&whole).expect(&whole)["default"];
            let given = value(&key, &cell).map(|value| format!("{whole}={value}"));
            let read = |given: String| {
                Some((resolved(&[&base[..], std::slice::from_ref(&given)].concat())?, given))
            };
            let agrees = match given.and_then(read) {
                _ if UNCHECKED.contains(&whole.as_str()) => true,
                Some((scenario, given)) => {
                    scenario == usual || default.is_null() && changes_nothing(&given)
                }
                // A key of another application.
                None if *default == cell.trim_matches(['`', '"']) => true,
                None => default.is_null() || ["[]", "{}"].contains(&default.to_string().as_str()),
            };
            if !agrees {
                wrong.push(format!("{name}.md: {whole} is {default}, not {cell}"));
            }
        }
    }
    for (table, line) in NETWORK_DEFAULTS {
        assert!(page("network").contains(line), "{line}");
        assert_eq!(resolved(&[format!("{table}.{line}")]), resolved(&[]), "{line}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_schema_explains_every_key_and_is_the_same_as_json() {
    let desk = Desk::empty();
    assert_eq!(desk.expect(0, "schema").stdout, desk.expect(0, "schema --json").stdout);
    let keys = Keys::new();
    assert_eq!(keys.0["start"]["default"], "2026-07-21T00:00:00");
    let is_form = |key: &str| matches!(split(key).1, "uniform" | "normal");
    let bare = keys.0.iter().filter(|(key, it)| !is_form(key) && it["description"].is_null());
    assert_eq!(Vec::from_iter(bare.map(|(key, _)| key)), [""; 0]);
}

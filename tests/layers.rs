//! Which crate may depend on which, as `docs/architecture.md` has it.

use std::fs;
use std::path::Path;

use toml::{Table, Value};

/// Each member's folder, and the packages of ours that it may name, without their prefix.
const RULES: &[(&str, &[&str])] = &[
    ("sim-core/macros", &[]),
    ("sim-core", &["macros"]),
    ("power-sim", &["sim-core"]),
    ("net-sim", &["sim-core"]),
    ("middleware", &["sim-core"]),
    ("market-bid", &["sim-core", "power-sim", "net-sim", "middleware"]),
    ("verifier", &["sim-core"]),
    ("model-check", &["sim-core", "verifier"]),
];

fn manifest(folder: &str) -> Table {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("Cargo.toml");
    fs::read_to_string(path).unwrap().parse().unwrap()
}

/// Every package that `table` names: for the build, for tests, and for any target.
fn dependencies(table: &Table) -> Vec<String> {
    let lists = table.iter().filter(|(key, _)| key.ends_with("dependencies"));
    let own = lists.flat_map(|(_, list)| list.as_table().unwrap()).map(|(name, entry)| {
        entry.get("package").and_then(Value::as_str).unwrap_or(name).to_owned()
    });
    let targets = table.get("target").and_then(Value::as_table).into_iter().flatten();
    own.chain(targets.flat_map(|(_, target)| dependencies(target.as_table().unwrap()))).collect()
}

#[test]
fn each_crate_depends_only_on_the_layers_below_it() {
    for member in manifest(".")["workspace"]["members"].as_array().unwrap() {
        let folder = member.as_str().unwrap();
        let rule = RULES.iter().find(|(known, _)| *known == folder);
        let (_, allowed) = rule.unwrap_or_else(|| panic!("`{folder}` has no rule"));
        for name in dependencies(&manifest(folder)) {
            if let Some(ours) = name.strip_prefix("gridwitness") {
                let ours = ours.trim_start_matches('-');
                assert!(allowed.contains(&ours), "`{folder}` must not depend on `{name}`");
            }
        }
    }
}

#[test]
fn only_the_crate_with_the_sockets_has_a_runtime() {
    let folders = RULES.iter().map(|(folder, _)| *folder).chain(["."]);
    let has_runtime = |folder: &&str| dependencies(&manifest(folder)).contains(&"tokio".into());
    assert_eq!(Vec::from_iter(folders.filter(has_runtime)), ["middleware"]);
}

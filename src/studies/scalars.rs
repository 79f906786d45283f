//! A run's summary as one flat row.

use gridwitness_verifier::CheckReport;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::simulation::Summary;

/// The verdict and the instances of all checks together, every scalar under its dotted name, the
/// warnings, and the digest.
pub(crate) fn scalars<S: Serialize>(summary: &Summary<S>) -> Map<String, Value> {
    let total = |of: fn(&CheckReport) -> u64| summary.checks.iter().map(of).sum::<u64>();
    let mut tree = json!({
        "verdict": summary.verdict,
        "held": total(|check| check.held),
        "violated": total(|check| check.violated),
        "pending": total(|check| check.pending),
    });
    let placed_apart = ["format", "seed", "checks", "warnings", "digest"];
    for (name, value) in json!(summary).as_object().into_iter().flatten() {
        if !placed_apart.contains(&name.as_str()) {
            tree[name] = value.clone();
        }
    }
    for CheckReport { name, verdict, events, held, violated, pending, .. } in &summary.checks {
        tree["checks"][name] = json!({
            "verdict": verdict, "events": events, "held": held, "violated": violated, "pending": pending,
        });
    }
    // A summary gives a latency of zero where nothing arrived, which would read as instant delivery.
    for (kind, _) in summary.network.latency.iter().filter(|(_, latency)| latency.count == 0) {
        let fields = tree["network"]["latency"][kind].as_object_mut().into_iter().flatten();
        fields.filter(|(name, _)| *name != "count").for_each(|(_, time)| *time = Value::Null);
    }
    tree["warnings"] = summary.warnings.join("; ").into();
    tree["digest"] = summary.digest.as_str().into();
    let mut row = Map::new();
    flatten(String::new(), tree, &mut row);
    row
}

fn flatten(name: String, value: Value, row: &mut Map<String, Value>) {
    match value {
        Value::Object(fields) => fields.into_iter().for_each(|(field, value)| {
            flatten(if name.is_empty() { field } else { format!("{name}.{field}") }, value, row);
        }),
        Value::Array(_) => {}
        scalar => _ = row.insert(name, scalar),
    }
}

//! `[properties]`, which any model file may have.

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::mapping::table::{Table, Text, Value};

use crate::{Claim, Requirement};

/// The `[properties]` of a TOML file, whose other keys are left alone.
#[doc(hidden)]
pub fn read_properties(source: &Source) -> Result<Vec<Requirement>, Diagnostic> {
    let properties = Table::parse(source)?.entries().find(|(key, _)| key.text == "properties");
    properties.map_or(Ok(Vec::new()), |(_, table)| read_requirements(&table.table()?))
}

/// Reads a table of properties, and reports all of its faults together.
pub(crate) fn read_requirements(table: &Table<'_>) -> Result<Vec<Requirement>, Diagnostic> {
    let (mut requirements, mut faults) = (Vec::new(), Vec::new());
    for (name, value) in table.entries() {
        let read = read_entry(value).and_then(|(claim, Text { text, span })| {
            Requirement::parse_at(name.text, claim, table.source, span, &text)
        });
        match read {
            Ok(requirement) => requirements.push(requirement),
            Err(fault) => faults.push(fault),
        }
    }
    Diagnostic::gather(faults).map(|()| requirements)
}

fn read_entry(value: Value<'_>) -> Result<(Claim, Text), Diagnostic> {
    if value.is_text() {
        return Ok((Claim::EveryRun, value.text()?));
    }
    let (span, table) = (value.span(), value.table()?);
    match table.take(["property", "fair", "reachable"])? {
        [Some(property), fair, None] => {
            let is_fair = fair.map_or(Ok(false), Value::flag)?;
            Ok((if is_fair { Claim::EveryFairRun } else { Claim::EveryRun }, property.text()?))
        }
        [None, None, Some(reachable)] => Ok((Claim::Reachable, reachable.text()?)),
        _ => Err(table
            .source
            .error(span, "a property has `property`, perhaps with `fair`, or `reachable` alone")
            .help("write `{ property = \"...\", fair = true }` or `{ reachable = \"...\" }`")),
    }
}

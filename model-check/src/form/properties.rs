//! `[properties]`, which any model file may have.

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::mapping::table::{Table, Text, Value};

use super::all;
use crate::{Claim, Requirement};

/// The `[properties]` of a TOML file, whose other keys are left alone.
pub fn read_properties(source: &Source) -> Result<Vec<Requirement>, Diagnostic> {
    let properties = Table::parse(source)?.entries().find(|(key, _)| key.text == "properties");
    properties.map_or(Ok(Vec::new()), |(_, table)| read_requirements(&table.table()?))
}

/// Reads a table of properties, and reports all of its faults together.
pub(crate) fn read_requirements(table: &Table<'_>) -> Result<Vec<Requirement>, Diagnostic> {
    all(table.entries().map(|(name, value)| {
        let (claim, Text { text, span }) = read_entry(value)?;
        Requirement::parse_at(name.text, claim, table.source, span, &text)
    }))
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

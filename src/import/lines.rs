//! The lines of a player's or a weather reader's file.

use std::ops::Range;

use gridwitness_sim_core::Source;

/// The lines that are neither blank nor comments, each with its place.
pub(super) fn data_lines(source: &Source) -> impl Iterator<Item = (Range<usize>, &str)> {
    let lines = source.text().split_inclusive(['\n', '\r']).scan(0, |end, line| {
        let start = std::mem::replace(end, *end + line.len());
        Some((
            start..*end,
            line.split('#').next().unwrap_or(line).trim().trim_end_matches([',', ';']),
        ))
    });
    lines.filter(|(_, line)| !line.is_empty())
}

/// GridLAB-D splits a line at commas. A spreadsheet may have saved it otherwise, and with quotes.
pub(super) fn cells(line: &str) -> Vec<&str> {
    // A tab may also align cells, or be inside a time.
    let is_tabbed = line.split_once('\t').is_some_and(|(first, rest)| {
        let next = rest.trim_start().split('\t').next().unwrap_or_default();
        !line.contains(',')
            || !first.contains(',') && !next.starts_with(',') && number(next).is_some()
    });
    let separator = match line.contains(';') {
        true => ';',
        false if is_tabbed => '\t',
        false => ',',
    };
    let cells = line.split(separator);
    cells.map(|cell| cell.trim().trim_matches(['"', '\''])).collect()
}

/// The finite number in a cell. A comma is a decimal one, unless it could mark thousands.
pub(super) fn number(cell: &str) -> Option<f64> {
    let is_unclear = cell.split_once(',').is_some_and(|(whole, rest)| {
        rest.len() == 3 && whole.trim_start_matches(['+', '-']) != "0"
    });
    cell.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite() && !is_unclear)
}

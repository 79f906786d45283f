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
    let separator = [';', '\t'].into_iter().find(|&it| line.contains(it) && !line.contains(','));
    let cells = line.split(separator.unwrap_or(','));
    cells.map(|cell| cell.trim().trim_matches(['"', '\''])).collect()
}

//! What commands print beside their results: aligned tables, notices and progress bars.

use std::io::{self, Write};

use gridwitness_sim_core::Diagnostic;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// `rows` in columns: the first `left` of them flush left, and the rest flush right.
pub(super) fn columns(rows: &[Vec<String>], left: usize) -> String {
    /// A longer cell overhangs, rather than widen every row.
    const WIDEST: usize = 100;
    let width = |at| {
        let cells = rows.iter().filter_map(|row| row.get(at));
        cells.map(|cell: &String| cell.chars().take(WIDEST).count()).max()
    };
    let widths = Vec::from_iter((0..).map_while(width));
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).enumerate().map(|(at, (cell, width))| match at < left {
                true => format!("{cell:<width$}"),
                false => format!("{cell:>width$}"),
            });
        Vec::from_iter(cells).join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Prints on standard error what was passed over or looks like a slip, and returns it.
pub(super) fn tell_notices(notices: &[Diagnostic]) -> Vec<String> {
    let notices: Vec<_> = notices.iter().map(Diagnostic::in_one_line).collect();
    for notice in &notices {
        // A closed standard error is no reason to withhold the answer.
        _ = writeln!(io::stderr(), "notice: {notice}");
    }
    notices
}

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub(super) fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left");
    ProgressBar::new(length)
        .with_style(style.expect("the template is well formed"))
        .with_finish(ProgressFinish::AndClear)
}

/// The same, as a function that is told what share is done, from 0 to 1.
pub(super) fn share_bar() -> impl Fn(f64) + Sync {
    const STEPS: u64 = 1_000_000;
    let bar = progress_bar(STEPS);
    move |share| bar.set_position((share * STEPS as f64) as u64)
}

//! The bar that shows how far a command has come.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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

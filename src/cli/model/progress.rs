//! Progress on a terminal, and Ctrl-C.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use gridwitness_model_check::Progress;
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};

use crate::cli::signals::SoftInterrupt;

/// Quicker work shows nothing, and longer work is redrawn this often.
const PAUSE: Duration = Duration::from_millis(200);

/// While it lives, the first Ctrl-C asks the work to stop and report what it has.
pub(super) struct SearchProgress {
    bar: ProgressBar,
    shown: Instant,
    patience: SoftInterrupt,
}

impl SearchProgress {
    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let bar =
            ProgressBar::new_spinner().with_style(style.expect("the template is well formed"));
        Self { bar, shown: Instant::now(), patience: SoftInterrupt::begin() }
    }

    pub(super) fn show(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        if !self.bar.is_hidden() && self.shown.elapsed() >= PAUSE {
            self.shown = Instant::now();
            self.bar.set_message(describe(progress));
            self.bar.tick();
        }
        if self.patience.has_run_out() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Drop for SearchProgress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn describe(progress: Progress<'_>) -> String {
    let count = |count: usize| HumanCount(count as u64);
    match progress {
        Progress::Exploring { states, waiting, depth, memory, .. } => {
            let (states, waiting, memory) =
                (count(states), count(waiting), HumanBytes(memory as u64));
            format!("{states} states, {waiting} waiting, depth {depth}, {memory}")
        }
        Progress::Checking { property, visited, .. } => {
            format!("{property}: {} visited", count(visited))
        }
        Progress::Simulating { runs, steps, .. } => {
            format!("{} runs, {} steps", HumanCount(runs), HumanCount(steps))
        }
        _ => String::new(),
    }
}

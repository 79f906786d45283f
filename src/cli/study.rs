//! The options that `compare` and `sweep` share.

use crate::report::command_line;
use crate::study::Seeds;
use clap::Args;

use super::Overrides;
use super::listen::Listen;
use super::run::cores;

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    overrides: Overrides,
    /// Replace the scenario's seed, from which a count of --seeds goes up
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<u64>,
    /// The most runs at once; results do not depend on it [default: all cores]
    #[arg(long, value_name = "N", value_parser = super::run::threads)]
    #[arg(allow_negative_numbers = true)]
    threads: Option<usize>,
    /// Simulate without checking
    #[arg(long)]
    pub(super) no_verify: bool,
    #[command(flatten)]
    pub(super) listen: Listen,
}

impl Options {
    pub(super) fn threads(&self) -> usize {
        self.threads.unwrap_or_else(cores)
    }

    /// Each `KEY=VALUE` that applies to every run.
    pub(super) fn settings(&self) -> Vec<String> {
        let seed = self.seed.map(|seed| format!("seed={seed}"));
        self.overrides.set.iter().cloned().chain(seed).collect()
    }

    /// The command that gives the same results. It leaves out what cannot change them.
    pub(super) fn command<'a>(
        &self,
        start: impl IntoIterator<Item = &'a str>,
        repeated: &[(&str, &[String])],
        seeds: Option<&Seeds>,
    ) -> String {
        let mut words = vec!["gridwitness".to_owned()];
        words.extend(start.into_iter().map(str::to_owned));
        for (flag, values) in [("--set", self.settings().as_slice())].iter().chain(repeated) {
            words.extend(values.iter().flat_map(|value| [flag.to_string(), value.clone()]));
        }
        words.extend(seeds.into_iter().flat_map(|seeds| ["--seeds".into(), seeds.to_string()]));
        words.extend(self.no_verify.then(|| "--no-verify".to_owned()));
        command_line(words)
    }
}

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

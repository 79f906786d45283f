//! What `hunt`, `compare` and `sweep` share.

use crate::cosim::Venue;
use crate::report::command_line;
use crate::simulation::Application;
use crate::simulation::RunOptions;
use crate::studies::{Seeds, Study};
use clap::Args;

use super::Overrides;
use super::listen::Listen;
use super::progress::share_bar;
use super::threads::Threads;

/// A study whose runs meet their participants at `venue`. It has a progress bar until it is dropped.
pub(super) fn study<'a, A: Application>(venue: &'a Venue<A>, options: &RunOptions) -> Study<'a, A> {
    let study = Study::new(options).with_progress(share_bar());
    study.built_by(|scenario, options| venue.simulation(scenario, options))
}

#[derive(Args)]
pub(super) struct Options {
    #[command(flatten)]
    overrides: Overrides,
    /// Replace the scenario's seed, from which a count of --seeds goes up
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<u64>,
    #[command(flatten)]
    threads: Threads,
    /// Simulate without checking
    #[arg(long)]
    pub(super) no_verify: bool,
    #[command(flatten)]
    pub(super) listen: Listen,
}

impl Options {
    pub(super) fn for_runs(&self) -> RunOptions {
        RunOptions { verify: !self.no_verify, threads: self.threads.most() }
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

//! The arguments with which `run`, `hunt`, `bench` and `sites` name their scenario.

use std::path::Path;

use clap::Args;
use gridwitness_sim_core::{Diagnostic, InputFiles};

use super::{DEFAULT_SCENARIO, Overrides};
use crate::scenario::{ApplicationName, Origin, Scenario};
use crate::simulation::Application;

#[derive(Args)]
pub(super) struct ScenarioArgs {
    /// A scenario file, or the name of a built-in
    #[arg(default_value = DEFAULT_SCENARIO)]
    scenario: String,
    #[command(flatten)]
    overrides: Overrides,
    /// Replace the scenario's seed, which fixes every random draw
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<u64>,
}

impl ScenarioArgs {
    pub(super) fn application(
        &self,
        files: &InputFiles,
    ) -> Result<Option<ApplicationName>, Diagnostic> {
        Origin::read(&self.scenario, files)?.application(None, &self.overrides.set)
    }

    /// Applies each `--set`, then each `KEY=VALUE` of `further`, then `--seed`.
    pub(super) fn load<A: Application>(
        &self,
        files: &InputFiles,
        further: impl IntoIterator<Item = String>,
    ) -> Result<Scenario<A::Settings>, Diagnostic> {
        let overrides = Vec::from_iter(self.overrides.set.iter().cloned().chain(further));
        let Origin { source, folder } = Origin::read(&self.scenario, files)?;
        let mut scenario = Scenario::parse(source, folder, &overrides)?;
        scenario.common.seed = self.seed.unwrap_or(scenario.common.seed);
        Ok(scenario)
    }

    /// Where its file is, unless it is a built-in.
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.scenario)
    }

    /// The arguments that choose it again.
    pub(super) fn words(&self) -> Vec<String> {
        // So that it is not taken for an option.
        let folder = if self.scenario.starts_with('-') { "./" } else { "" };
        let mut words = vec![format!("{folder}{}", self.scenario)];
        words.extend(self.overrides.set.iter().flat_map(|set| ["--set".to_owned(), set.clone()]));
        words.extend(self.seed.iter().flat_map(|seed| ["--seed".to_owned(), seed.to_string()]));
        words
    }
}

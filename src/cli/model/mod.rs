//! `gridwitness model`

mod check;
mod deps;
mod evidence;
mod export;
mod meter;
mod options;
mod reproduce;
mod simulate;
mod tester;
mod tests;

use clap::Subcommand;

use super::report::{Failure, Report};
use meter::Meter;
use options::{Bounds, ModelFile, Questions};

#[derive(Subcommand)]
pub(super) enum ModelCommand {
    /// Search every state of a model for deadlocks and for counterexamples to its properties
    #[command(after_help = "Example: gridwitness model check coffee-machine --out results/coffee")]
    Check(check::Check),
    /// Judge a model's properties on random runs, where a search would be too large
    #[command(after_help = "Example: gridwitness model simulate coffee-machine --runs 1000")]
    Simulate(simulate::Simulate),
    /// Generate firing sequences that cover a model, and run them against the implementation
    #[command(after_help = "Example: gridwitness model tests market-protocol --run")]
    Tests(tests::Tests),
    /// Slice an assembly's port dependences, and suggest its rates, locations and direct calls
    #[command(after_help = "Example: gridwitness model deps market-assembly --backward Thermostat")]
    Deps(deps::Deps),
    /// Write a model and its properties for the Maude system, or a BOM as SCXML
    #[command(after_help = "Example: gridwitness model export philosophers --out table.maude")]
    Export(export::Export),
}

impl ModelCommand {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        match self {
            Self::Check(check) => check.junit.clone().record("model check", || check.execute()),
            Self::Simulate(simulate) => simulate.execute(),
            Self::Tests(tests) => tests.execute(),
            Self::Deps(deps) => deps.execute(),
            Self::Export(export) => export.execute(),
        }
    }
}

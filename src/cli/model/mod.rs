//! `gridwitness model`

mod check;
mod deps;
mod evidence;
mod export;
mod options;
mod progress;
mod reproduce;
mod simulate;
mod tester;
mod tests;

use clap::Subcommand;
use gridwitness_sim_core::Diagnostic;

use super::junit::Junit;
use super::report::{Failure, Report};
use crate::apps::TESTED_MODEL;
use crate::scenario::ApplicationName;
use crate::simulation::Application;
use options::{Bounds, ModelFile, Questions};
use progress::SearchProgress;

#[derive(Subcommand)]
pub(super) enum ModelCommand {
    /// Search every state of a model for deadlocks and for counterexamples to its properties
    #[command(after_help = "Example: gridwitness model check coffee-machine --out results/coffee")]
    Check(check::Check),
    /// Judge a model's properties on random runs, where a search would be too large
    #[command(after_help = "Example: gridwitness model simulate coffee-machine --runs 1000")]
    Simulate(simulate::Simulate),
    /// Generate firing sequences that cover a model, and run them against the implementation
    #[command(after_help = format!("Example: gridwitness model tests {TESTED_MODEL} --run"))]
    Tests(tests::Tests),
    /// Slice an assembly's port dependences, and suggest its rates, locations and direct calls
    #[command(after_help = "Example: gridwitness model deps modal-sp")]
    Deps(deps::Deps),
    /// Write a model and its properties for the Maude system, or a BOM as SCXML
    #[command(after_help = "Example: gridwitness model export philosophers --out table.maude")]
    Export(export::Export),
}

impl ModelCommand {
    pub(super) fn junit(&self) -> Option<(&'static str, Junit)> {
        let Self::Check(check) = self else { return None };
        Some(("model check", check.junit.clone()))
    }

    /// The application of the scenarios that it makes.
    pub(super) fn application(&self) -> Result<Option<ApplicationName>, Diagnostic> {
        let mapping = match self {
            Self::Check(check) => check.reproduce.mapping(&check.model.file)?,
            Self::Tests(tests) => tests.mapping()?,
            _ => None,
        };
        mapping.map_or(Ok(None), |mapping| mapping.application())
    }

    pub(super) fn execute<A: Application>(self) -> Result<Report, Failure> {
        match self {
            Self::Check(check) => check.execute::<A>(),
            Self::Simulate(simulate) => simulate.execute(),
            Self::Tests(tests) => tests.execute::<A>(),
            Self::Deps(deps) => deps.execute(),
            Self::Export(export) => export.execute(),
        }
    }
}

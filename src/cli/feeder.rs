//! Placeholder.
use super::report::{Failure, Report};
#[derive(clap::Args)]
pub(super) struct Feeder {}
impl Feeder {
    pub(super) fn execute(self) -> Result<Report, Failure> { Err(gridwitness_sim_core::Diagnostic::new("placeholder").into()) }
}

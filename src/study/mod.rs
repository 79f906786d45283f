//! What [`compare`](crate::compare) and [`sweep`](crate::sweep) share: the way to run one
//! scenario, the seeds, and a summary as a flat row.

mod scalars;
mod seeds;

use std::io;

use gridwitness_sim_core::Diagnostic;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::simulation::Details;
use crate::{Application, RunError, RunOptions, Scenario, Simulation, Summary};
pub(crate) use scalars::scalars;
pub use seeds::Seeds;

/// Why a study, or one of its runs, did not reach its end.
#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    /// A scenario, or what was asked of it, is at fault.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// A run failed, or the results could not be written.
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<io::Error> for StudyError {
    fn from(error: io::Error) -> Self {
        Self::Run(error.into())
    }
}

/// A way to run one scenario of `A`, which fills in the [`Details`] if it is given them.
/// It is [`simulate`], or any closure of this shape.
pub trait Runner<A: Application>:
    Fn(&Scenario<A::Settings>, Option<&mut Details>) -> Result<Summary<A::Summary>, StudyError> + Sync
{
}

impl<A: Application, F> Runner<A> for F where
    F: Fn(&Scenario<A::Settings>, Option<&mut Details>) -> Result<Summary<A::Summary>, StudyError>
        + Sync
{
}

/// Runs each scenario in this process on one thread, under its checks if `verify`.
pub fn simulate<A: Application>(verify: bool) -> impl Runner<A> {
    move |scenario: &Scenario<A::Settings>, details: Option<&mut Details>| {
        let simulation = Simulation::<A>::new(scenario, &RunOptions { verify, threads: 1 })?;
        Ok(simulation.run_in_detail(None, details, |_| {})?)
    }
}

/// As many threads as are allowed and can be kept busy by `runs`.
pub(crate) fn pool(threads: usize, runs: usize) -> io::Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads.min(runs).max(1));
    builder.build().map_err(|error| io::Error::other(format!("cannot start threads: {error}")))
}

//! A grid of settings and seeds, run into one table.
//!
//! A [`Plan`] says what is wanted, and a [`Sweep`] is a plan that has been checked. Its cases are
//! numbered, and each gives a [`Row`]. Resuming, shards and the page are the `sweep` command's.

mod file;
mod grid;
mod journal;
mod plan;
mod table;
mod values;

use std::io;
use std::panic::{self, AssertUnwindSafe};

use rayon::prelude::*;

use crate::simulation::{Application, StudyError};
use crate::studies::{self, Study};
use plan::Axis;

pub(crate) use file::is_sweep;
pub use grid::{Case, Sweep};
pub(crate) use journal::Shard;
pub(crate) use journal::{Journal, Start};
pub use plan::Plan;
pub(crate) use table::Overview;
pub use table::Row;

impl<A: Application> Study<'_, A> {
    /// A row for every case, in order. Whatever goes wrong in a case, even a panic, ends up in
    /// [its row](Row::error), and the others go on.
    pub fn sweep(&self, sweep: &Sweep<A>) -> Result<Vec<Row>, StudyError> {
        let count = sweep.cases().len();
        let ended = self.counter(count);
        let rows =
            (0..count).into_par_iter().with_max_len(1).map(|case| self.run_case(sweep, case));
        Ok(self.pool(count)?.install(|| rows.inspect(|_| ended()).collect()))
    }

    /// Runs `cases`, nearly in order, and puts each row into `journal` as soon as it is known.
    /// Only a failure to write stops it.
    pub(crate) fn sweep_into(
        &self,
        sweep: &Sweep<A>,
        cases: &[usize],
        journal: &Journal,
    ) -> io::Result<()> {
        let ended = self.counter(cases.len());
        let run = |&case| journal.append(&self.run_case(sweep, case)).map(|()| ended());
        self.pool(cases.len())?.install(|| cases.iter().par_bridge().try_for_each(run))
    }

    pub(crate) fn run_case(&self, sweep: &Sweep<A>, case: usize) -> Row {
        let run = || {
            Ok(studies::scalars(&self.run(&sweep.scenario(case)?, self.options.verify, None)?))
        };
        let outcome = match panic::catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(scalars)) => Ok(scalars),
            Ok(Err(StudyError::Input(error))) => Err(error.message().to_owned()),
            Ok(Err(error)) => Err(error.to_string()),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                Err(format!("panicked: {}", text.unwrap_or("no message")))
            }
        };
        Row::new(sweep.case(case), outcome)
    }
}

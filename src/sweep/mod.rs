//! A grid of settings and seeds, run into one table.
//!
//! A [`Plan`] says what is wanted, and a [`Sweep`] is a plan that has been checked. Its cases are
//! numbered, and each can be run alone, anywhere, to give a [`Row`]. A [`Journal`] keeps the rows
//! through any interruption, and makes the table once it has them all.
//!
//! ```
//! use gridwitness::sweep::{Plan, Sweep};
//! use gridwitness::{MarketBid, study};
//!
//! let mut plan = Plan::read::<MarketBid>("market-bid")?;
//! plan.set("duration=10min");
//! plan.vary("homes.suburb.count=1..3")?;
//! let sweep = Sweep::<MarketBid>::new(plan)?;
//! assert_eq!(sweep.cases().len(), 3);
//! let row = sweep.run_case(2, &study::simulate::<MarketBid>(true));
//! assert_eq!(row.0["homes"], 3);
//! # Ok::<(), gridwitness::sim_core::Diagnostic>(())
//! ```

mod builtin;
mod file;
mod grid;
mod journal;
mod line;
mod plan;
mod row;
mod shard;
mod table;
mod values;

use std::io;

use rayon::prelude::*;

use crate::Application;
use crate::study::{self, Runner};
pub(crate) use builtin::BUILT_IN;
pub(crate) use file::is_sweep;
pub use grid::{Case, Sweep};
pub use journal::Journal;
pub use plan::{Axis, Plan};
pub use row::Row;
pub use shard::Shard;
pub use table::Overview;

impl<A: Application<Settings: Sync>> Sweep<A> {
    /// Runs `cases`, nearly in order, and puts each row into `journal` as soon as it is known.
    /// Only a failure to write stops it.
    pub fn run(
        &self,
        cases: &[usize],
        journal: &Journal,
        threads: usize,
        runner: &impl Runner<A>,
        progress: impl Fn(&Row) + Sync,
    ) -> io::Result<()> {
        study::pool(threads, cases.len())?.install(|| {
            cases.iter().par_bridge().try_for_each(|&case| {
                let row = self.run_case(case, runner);
                journal.append(&row).map(|()| progress(&row))
            })
        })
    }
}

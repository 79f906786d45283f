//! The output folder, and the tables that are streamed into it.
//!
//! ```
//! use gridwitness::output::{Cell, Folder};
//! use gridwitness_sim_core::SimTime;
//!
//! let results = tempfile::tempdir()?;
//! let mut folder = Folder::create(results.path())?;
//! let mut load = folder.table("load.csv", &["time_s", "total_kw"])?;
//! load.row(&[Cell::Time(SimTime::ZERO), Cell::Number(1.5)])?;
//! load.close()?;
//! folder.commit()?;
//! assert_eq!(std::fs::read(results.path().join("load.csv"))?, b"time_s,total_kw\n0,1.5\n");
//! # Ok::<(), std::io::Error>(())
//! ```

mod destination;
mod earlier;
mod folder;
mod interrupt;
mod kind;
mod ledger;
mod stream;
mod table;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use gridwitness_sim_core::Diagnostic;

pub(crate) use destination::Destination;
pub use folder::Folder;
pub(crate) use interrupt::abandon;
pub(crate) use kind::Kind;
pub(crate) use ledger::first_changed;
pub(crate) use stream::Stream;
pub use table::{Cell, Table};
pub(crate) use table::{is_formula, push_text};

/// The diagnostic, if `error` says that the folder is a bad choice rather than that I/O failed.
pub(crate) fn refusal(error: &io::Error) -> Option<&Diagnostic> {
    error.get_ref()?.downcast_ref()
}

pub(crate) fn refuse(path: &Path, problem: &str, help: &str) -> io::Error {
    io::Error::other(Diagnostic::new(format!("`{}` {problem}", path.display())).help(help))
}

/// Puts the name of the file into an error.
pub(crate) fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot write `{}`: {error}", path.display()))
}

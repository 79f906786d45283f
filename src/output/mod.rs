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

mod earlier;
mod folder;
mod kind;
mod ledger;
mod table;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gridwitness_sim_core::Diagnostic;

pub use folder::Folder;
pub(crate) use kind::Kind;
pub(crate) use ledger::first_changed;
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

/// An output folder, and who chose it.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    /// The user has not named it, and so has not agreed to lose what it holds.
    pub(crate) is_default: bool,
}

impl Destination {
    /// The folder of `--out`, or else `results/NAME`.
    pub(crate) fn new(out: Option<&Path>, name: &str) -> Self {
        out.map_or_else(
            || Self { path: Path::new("results").join(name), is_default: true },
            Self::named,
        )
    }

    /// A folder that the user has named.
    pub(crate) fn named(path: &Path) -> Self {
        Self { path: path.to_owned(), is_default: false }
    }
}

/// The open folders. Whoever opens one, stages, commits or discards holds the lock meanwhile.
static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn open_folders() -> MutexGuard<'static, Vec<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for any commit that is under way, discards what every [`Folder`] has
/// staged, and calls `exit`, until the end of which no folder can stage or commit.
pub(crate) fn abandon(exit: impl FnOnce()) {
    let folders = open_folders();
    // What cannot be removed now is removed by the next run.
    folders.iter().for_each(|folder| _ = folder::discard_staged(folder));
    exit();
}

/// An unbuffered file in a [`Folder`].
#[derive(Debug)]
pub(crate) struct Stream {
    file: File,
    /// The name that it will have once committed.
    path: PathBuf,
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(naming(&self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(naming(&self.path))
    }
}

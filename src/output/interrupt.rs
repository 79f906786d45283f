//! Lets a program that is told to stop do so between commits, and leave no staged file.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The open folders. Whoever opens one, stages, commits or discards holds the lock meanwhile.
static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(super) fn open_folders() -> MutexGuard<'static, Vec<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for any commit that is under way, discards what every [`Folder`](super::Folder) has
/// staged, and calls `exit`, until the end of which no folder can stage or commit.
pub(crate) fn abandon(exit: impl FnOnce()) {
    let folders = open_folders();
    // What cannot be removed now is removed by the next run.
    folders.iter().for_each(|folder| _ = super::folder::discard_staged(folder));
    exit();
}

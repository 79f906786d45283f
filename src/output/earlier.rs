//! The result that a folder holds: whether replacing it would lose anything, and moving it aside.
//!
//! The same scenario and seed give the same bytes, so results are told apart by their files. That
//! covers every cause of a difference, even a participant's code or the version of the program.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::ledger::{self, Entry, Ledger};
use super::{Folder, Kind, naming};

/// How the name of each folder for an earlier result begins.
const ASIDE: &str = "earlier-";
/// How the names of a hunt's reproducers, their tables and their runs begin.
const FINDING: &str = "finding-";
/// They follow from a result's other files, and quote the command, which can be spelt in many ways.
const DERIVED: [&str; 2] = ["report.html", "run.json"];

/// The files that are never lost: if a new result lacks one, the earlier result is moved aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protected {
    Nothing,
    Scenario,
    Reproducers,
    Everything,
}

impl Protected {
    pub(super) fn covers(self, name: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Scenario => name == Folder::SCENARIO,
            Self::Reproducers => name.starts_with(FINDING),
            Self::Everything => true,
        }
    }
}

/// Whether the file `name` in `folder`, whose ledger has `old`, holds what is not among `new`.
pub(super) fn would_be_lost(folder: &Path, name: &str, old: &[Entry], new: &[Entry]) -> bool {
    let path = folder.join(name);
    let found = path.is_file().then(|| Entry::of(name, &path).ok()).flatten();
    !found.is_some_and(|it| new.contains(&it) || DERIVED.contains(&name) && old.contains(&it))
}

/// Whether the folder `old` holds anything that the result in the folder `new` does not.
pub(super) fn has_more(old: &Path, new: &Path) -> io::Result<bool> {
    let [was, is] = [old, new].map(ledger::read);
    Ok(names(old)?.iter().any(|name| name != ledger::NAME && would_be_lost(old, name, &was, &is)))
}

/// The names of the folders in which the hunt in `folder` ran its reproducers.
pub(super) fn finding_runs(folder: &Path) -> io::Result<Vec<String>> {
    let is_ours = |run: PathBuf| {
        let is_empty = || names(&run).is_ok_and(|names| names.is_empty());
        is_folder(&run) && (run.join(ledger::NAME).exists() || is_empty())
    };
    let mut runs = names(folder)?;
    runs.retain(|name| number(name, FINDING).is_some() && is_ours(folder.join(name)));
    Ok(runs)
}

/// Moves the files of `ledger`, and the paths `more`, from `folder` into a new folder in it.
pub(super) fn move_aside(folder: &Path, ledger: &Ledger, more: &[PathBuf]) -> io::Result<PathBuf> {
    let last = names(folder)?.iter().filter_map(|name| number(name, ASIDE)).max();
    let aside = folder.join(format!("{ASIDE}{}", last.map_or(1, |last| u64::from(last) + 1)));
    fs::create_dir(&aside).map_err(naming(&aside))?;
    // All that needs room on the disk comes before the first file is moved.
    (more.iter().filter_map(|path| path.parent()))
        .try_for_each(|inner| fs::create_dir_all(aside.join(inner)).map_err(naming(&aside)))
        .and_then(|()| Ledger::lock(&aside)?.save(ledger.entries().to_vec()))
        .inspect_err(|_| _ = fs::remove_dir_all(&aside))?;

    // The mark leaves first and arrives last, so that neither folder has it without the rest.
    let (marks, files): (Vec<_>, Vec<_>) =
        ledger.files().into_iter().partition(|name| Kind::is_mark(name));
    let rename = |from: PathBuf, to: PathBuf| fs::rename(from, &to).map_err(naming(&to));
    let hidden = |mark: &str| aside.join(format!(".{mark}"));
    marks.iter().try_for_each(|mark| rename(folder.join(mark), hidden(mark)))?;
    let mut rest = files.iter().map(Path::new).chain(more.iter().map(PathBuf::as_path));
    rest.try_for_each(|path| rename(folder.join(path), aside.join(path)))?;
    marks.iter().try_for_each(|mark| rename(hidden(mark), aside.join(mark)))?;
    Ok(aside)
}

/// Makes the paths in a hunt that was moved to `aside` lead to its own reproducers and tables,
/// rather than to those of the same names in the hunt that took its place.
pub(super) fn correct_paths(aside: &Path) -> io::Result<()> {
    let inner = aside.file_name().unwrap_or_default().display();
    let runs = finding_runs(aside)?;
    let mut moved = names(aside)?;
    moved.retain(|name| name.starts_with(FINDING) && !runs.contains(name));
    let correct = |mut text: String| {
        // The last is a slash in a page.
        for separator in ["/", "\\", "&#x2f;"] {
            let slash = separator.replace('\\', "/");
            for name in &moved {
                let new = format!("{separator}{inner}{slash}{name}");
                text = text.replace(&format!("{separator}{name}"), &new);
            }
        }
        text
    };
    Ledger::lock(aside)?.rewrite(Kind::Hunt.mark(), correct)?;
    for run in runs.iter().map(|run| aside.join(run)).filter(|run| !ledger::read(run).is_empty()) {
        let mut ledger = Ledger::lock(&run)?;
        for name in DERIVED.into_iter().chain([Folder::SCENARIO]) {
            ledger.rewrite(name, correct)?;
        }
    }
    Ok(())
}

/// Whether `path` is a folder, and not a link to one.
pub(super) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

fn names(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder).map_err(naming(folder))?;
    names.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

fn number(name: &str, prefix: &str) -> Option<u32> {
    name.strip_prefix(prefix)?.parse().ok()
}

//! Files that bring in other files, as OpenDSS's `redirect` and GridLAB-D's `#include` do.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

/// Bounds on files that multiply each other, far above what a real model needs.
const DEEPEST: usize = 50;
const MOST_FILES: usize = 10_000;
/// The bound on what repeats may add, which each format counts in its own way.
pub(super) const MOST_ADDED_BYTES: usize = 64 << 20;

pub(super) struct Includes {
    pub(super) files: InputFiles,
    /// What the format calls them.
    noun: &'static str,
    /// The files being read, outermost first.
    reading: Vec<PathBuf>,
    opened: usize,
    seen: HashSet<PathBuf>,
}

impl Includes {
    pub(super) fn new(first: &Path, files: &InputFiles, noun: &'static str) -> Self {
        let reading = vec![identity(first, files)];
        Self { files: files.clone(), noun, reading, opened: 1, seen: HashSet::new() }
    }

    /// Opens `path` until [`Self::leave`], and says whether it has been read before. It is named as
    /// `written` at the place where `error` points.
    pub(super) fn enter(
        &mut self,
        path: &Path,
        written: &str,
        error: impl Fn(String) -> Diagnostic,
    ) -> Result<(Source, bool), Diagnostic> {
        let file = identity(path, &self.files);
        if self.reading.contains(&file) {
            let error = error(format!("`{written}` is already being read"));
            return Err(error.help("the files bring each other in, in a cycle: remove this line"));
        }
        if self.reading.len() == DEEPEST || self.opened == MOST_FILES {
            let help = format!("the most are {MOST_FILES} in all, and {DEEPEST} inside each other");
            return Err(error(format!("there are too many {}", self.noun)).help(help));
        }
        let source = self.files.read(path).map_err(|fault| match fault.place() {
            Some(_) => fault,
            None => error(fault.message().to_owned())
                .help("give its path from this file's folder, in quotes if there are blanks in it"),
        })?;
        self.opened += 1;
        self.reading.push(file.clone());
        Ok((source, !self.seen.insert(file)))
    }

    pub(super) fn leave(&mut self) {
        self.reading.pop();
    }
}

/// The same for all paths to one file.
fn identity(path: &Path, files: &InputFiles) -> PathBuf {
    files.canonical(path).unwrap_or_else(|| path.to_owned())
}

//! Files that bring in other files, as OpenDSS's `redirect` and GridLAB-D's `#include` do.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

/// Bounds on files that multiply each other, far above what a real model needs.
const DEEPEST: usize = 50;
const MOST_FILES: usize = 10_000;
const MOST_ADDED_MIB: usize = 64;

pub(super) struct Includes {
    pub(super) files: InputFiles,
    /// What the format calls them.
    noun: &'static str,
    /// The files being read, outermost first.
    reading: Vec<PathBuf>,
    opened: usize,
    added_bytes: usize,
    seen: HashSet<PathBuf>,
}

impl Includes {
    pub(super) fn new(first: &Path, files: &InputFiles, noun: &'static str) -> Self {
        let reading = vec![identity(first, files)];
        let (files, seen) = (files.clone(), HashSet::new());
        Self { files, noun, reading, opened: 1, added_bytes: 0, seen }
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

    /// Counts `bytes` that repeating has added. Past the limit, it says that the `causes` did.
    pub(super) fn count_added(&mut self, bytes: usize, causes: &str) -> Result<(), String> {
        self.added_bytes += bytes;
        let is_within = self.added_bytes <= MOST_ADDED_MIB << 20;
        if is_within { Ok(()) } else { Err(format!("{causes} add more than {MOST_ADDED_MIB} MiB")) }
    }

    pub(super) fn leave(&mut self) {
        self.reading.pop();
    }
}

/// The same for all paths to one file.
fn identity(path: &Path, files: &InputFiles) -> PathBuf {
    files.canonical(path).unwrap_or_else(|| path.to_owned())
}

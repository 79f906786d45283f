//! The kinds of result. One never replaces another.

use std::io;
use std::path::Path;

use super::{Folder, ledger, refuse};

/// What a sweep has from its start, long before its table.
const JOURNAL: &str = "journal/grid.json";

/// What a folder holds the result of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One simulation.
    Run,
    /// Two scenarios, on the same seeds.
    Comparison,
    /// A grid of settings and seeds.
    Sweep,
    /// A search for violations.
    Hunt,
    /// A search or a simulation of a model.
    Findings,
    /// The tests of a model.
    Tests,
    /// A scenario made from another tool's model.
    Import,
}

impl Kind {
    /// Every kind.
    pub(crate) const ALL: [Self; 7] = [
        Self::Run,
        Self::Comparison,
        Self::Sweep,
        Self::Hunt,
        Self::Findings,
        Self::Tests,
        Self::Import,
    ];

    /// The file that is removed first and put in place last, so it marks a complete result.
    pub(crate) const fn mark(self) -> &'static str {
        match self {
            Self::Run => Folder::SUMMARY,
            Self::Comparison => "compare.json",
            Self::Sweep => "sweep.json",
            Self::Hunt => "hunt.json",
            Self::Findings => Folder::FINDINGS,
            Self::Tests => "tests.json",
            Self::Import => "import.json",
        }
    }

    /// Whether `name` is the [mark](Self::mark) of any kind.
    pub(super) fn is_mark(name: &str) -> bool {
        Self::ALL.iter().any(|kind| kind.mark() == name)
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Comparison => "comparison",
            Self::Sweep => "sweep",
            Self::Hunt => "hunt",
            Self::Findings => "model check",
            Self::Tests => "test suite",
            Self::Import => "model's import",
        }
    }

    /// Refuses a `folder` that holds a result of another kind.
    pub(crate) fn check(self, folder: &Path) -> io::Result<()> {
        self.check_among(&ledger::read(folder), folder)
    }

    /// Whether `folder` holds a finished result of any kind.
    pub(crate) fn is_any_in(folder: &Path) -> bool {
        ledger::read(folder)
            .iter()
            .any(|it| Self::is_mark(&it.name) && folder.join(&it.name).exists())
    }

    /// As [`Self::check`], given the `entries` of its ledger.
    pub(super) fn check_among(self, entries: &[ledger::Entry], folder: &Path) -> io::Result<()> {
        // `rm *` leaves the ledger behind.
        let has_files = entries.iter().any(|entry| folder.join(&entry.name).exists());
        let is_there = |kind: Self| {
            (has_files && entries.iter().any(|entry| entry.name == kind.mark()))
                || (kind == Self::Sweep && folder.join(JOURNAL).exists())
        };
        let Some(other) = Self::ALL.into_iter().find(|&kind| kind != self && is_there(kind)) else {
            return Ok(());
        };
        let problem = format!("holds the results of a {}, not of a {}", other.noun(), self.noun());
        Err(refuse(folder, &problem, "choose another folder with --out, or empty this one"))
    }
}

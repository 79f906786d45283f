//! Reads the files of a result. Tables are streamed, since one may have ten million rows.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use gridwitness_sim_core::{Diagnostic, Source};
use serde::de::DeserializeOwned;

use crate::output::{self, Folder};

const HELP: &str =
    "a page needs the files as gridwitness wrote them: restore this one, or run again";

/// Where the files are.
pub(super) enum Files<'a> {
    /// Under their hidden names, before the commit.
    Staged(&'a Folder),
    /// With the names that have been looked for.
    Finished(&'a Path, RefCell<BTreeSet<String>>),
}

impl fmt::Display for Files<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Staged(_) => f.write_str("the output folder"),
            Self::Finished(folder, _) => write!(f, "`{}`", folder.display()),
        }
    }
}

impl Files<'_> {
    fn find(&self, name: &str) -> Option<PathBuf> {
        match self {
            Self::Staged(folder) => folder.staged_file(name),
            Self::Finished(folder, sought) => {
                sought.borrow_mut().insert(name.to_owned());
                Some(folder.join(name)).filter(|path| path.is_file())
            }
        }
    }

    /// Refuses if a file that was looked for is not as it was written. A table that is cut at a
    /// line's end reads without error. This comes after the reading, whose errors have a place.
    pub(super) fn check_unchanged(&self) -> Result<(), Diagnostic> {
        let Self::Finished(folder, sought) = self else { return Ok(()) };
        let Some(name) = output::first_changed(folder, sought.take()) else { return Ok(()) };
        let path = folder.join(name);
        let how = if path.exists() { "cut short or changed" } else { "removed" };
        let problem = format!("`{}` has been {how} since it was written", path.display());
        Err(Diagnostic::new(problem).help(HELP))
    }

    fn require(&self, name: &str) -> Result<PathBuf, Diagnostic> {
        let missing = || Diagnostic::new(format!("there is no `{name}` in {self}")).help(HELP);
        self.find(name).ok_or_else(missing)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub(super) fn text(&self, name: &str) -> Result<Source, Diagnostic> {
        Source::read(&self.require(name)?)
    }

    pub(super) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T, Diagnostic> {
        let source = self.text(name)?;
        serde_json::from_str(source.text()).map_err(|error| {
            let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = lines.map(str::len).sum();
            source.error(at..at, error.to_string()).help(HELP)
        })
    }

    pub(super) fn rows(&self, name: &str) -> Result<Rows, Diagnostic> {
        let path = self.require(name)?;
        let mut reader = csv::ReaderBuilder::new()
            .flexible(true)
            .from_path(&path)
            .map_err(|error| unreadable(&path, &error))?;
        let header = reader.headers().map_err(|error| unreadable(&path, &error))?.clone();
        Ok(Rows { path, reader, header, row: StringRecord::new() })
    }
}

/// The part of a TOML file that `T` describes.
pub(super) fn toml<T: DeserializeOwned>(source: &Source) -> Result<T, Diagnostic> {
    toml::from_str(source.text()).map_err(|error: toml::de::Error| {
        source.error(error.span().unwrap_or(0..0), error.message()).help(HELP)
    })
}

fn unreadable(path: &Path, error: &csv::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read `{}`: {error}", path.display())).help(HELP)
}

/// A CSV file, at one of its rows.
pub(super) struct Rows {
    path: PathBuf,
    reader: csv::Reader<File>,
    header: StringRecord,
    row: StringRecord,
}

impl Rows {
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        let headings = || self.header.iter().map(|heading| unguarded(heading).trim());
        (headings().position(|heading| heading == name.trim()))
            .or_else(|| headings().position(|heading| heading.eq_ignore_ascii_case(name)))
    }

    pub(super) fn column(&self, name: &str) -> Result<usize, Diagnostic> {
        self.find(name).ok_or_else(|| self.error(&self.header, format!("no column is `{name}`")))
    }

    /// Moves to the next row that is not blank, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool, Diagnostic> {
        loop {
            let read = self.reader.read_record(&mut self.row);
            let found = read.map_err(|error| unreadable(&self.path, &error))?;
            match (self.row.len(), self.header.len()) {
                _ if !found => return Ok(false),
                _ if self.row.as_slice().trim().is_empty() => {}
                (cells, columns) if cells == columns => return Ok(true),
                (cells, columns) => {
                    let problem = format!("the header has {columns} cells, but this row {cells}");
                    return Err(self.error(&self.row, problem));
                }
            }
        }
    }

    pub(super) fn text(&self, column: usize) -> &str {
        unguarded(&self.row[column])
    }

    /// NaN for an empty cell.
    pub(super) fn number(&self, column: usize) -> Result<f64, Diagnostic> {
        match self.row[column].trim() {
            "" => Ok(f64::NAN),
            cell => (cell.parse().ok())
                .filter(|number: &f64| number.abs() < 1e100)
                .ok_or_else(|| self.refuse(column, "a number that can be drawn")),
        }
    }

    /// Says that the cell in `column` is not what is `wanted`.
    pub(super) fn refuse(&self, column: usize, wanted: &str) -> Diagnostic {
        let (cell, heading) = (&self.row[column], &self.header[column]);
        self.error(&self.row, format!("`{cell}` under `{heading}` is not {wanted}"))
    }

    fn error(&self, row: &StringRecord, problem: String) -> Diagnostic {
        let line = row.position().map_or(1, |position| position.line() as usize);
        let text = Vec::from_iter(row).join(",");
        let file = self.path.display().to_string();
        Diagnostic::new(problem).at_line(&file, line, &text, 0..text.len()).help(HELP)
    }
}

/// Without the apostrophe that keeps a spreadsheet from taking it for a formula.
fn unguarded(cell: &str) -> &str {
    let rest = cell.strip_prefix('\'');
    rest.filter(|rest| output::is_formula(rest)).unwrap_or(cell)
}

//! A fault in a setting, before its line is known.

use std::fmt;

use super::Diagnostic;

/// A setting that cannot be used, known by its key. Whoever read the file finds the line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invalid {
    /// The path to the setting, outermost table first; an array's items are numbered from 0.
    pub key: Vec<String>,
    /// What is wrong, to follow the key: "must be above zero".
    pub problem: String,
    /// What to do about it.
    pub help: String,
    /// Set if the fault is inside a file that the setting names, and so has its own place.
    pub in_file: Option<Diagnostic>,
}

impl Invalid {
    /// Faults the setting at the dotted `key`.
    pub fn new(key: &str, problem: impl Into<String>, help: impl Into<String>) -> Self {
        let key = key.split('.').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        Self { key, problem: problem.into(), help: help.into(), in_file: None }
    }

    /// Faults the setting at `key` unless `holds`.
    pub fn unless(holds: bool, key: &str, problem: &str, help: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(key, problem, help)) }
    }

    /// The same fault with another remedy.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// The same fault, seen from outside the table called `table`.
    pub fn under(mut self, table: &str) -> Self {
        self.key.insert(0, table.to_owned());
        self
    }
}

impl From<Diagnostic> for Invalid {
    fn from(error: Diagnostic) -> Self {
        let summary = Self::new("", error.message(), error.remedy().unwrap_or_default());
        Self { in_file: Some(error), ..summary }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.in_file {
            Some(error) => error.fmt(f),
            None => write!(f, "`{}` {}", self.key.join("."), self.problem),
        }
    }
}

impl std::error::Error for Invalid {}

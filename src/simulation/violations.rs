//! `violations.csv`. A run can have a row for every home and round, so what the rows of a group
//! share is put into words once.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

use gridwitness_sim_core::SimTime;
use gridwitness_verifier::ViolationView;

use super::notes::{Density, Slice};
use crate::output::{Folder, Stream, push_text};

const HEADER: &str = "time_s,check,instance,component,expected,observed\n";

pub(super) struct Violations {
    file: BufWriter<Stream>,
    /// By check, then by group.
    wordings: Vec<Vec<Option<Wording>>>,
    /// By check.
    densities: Vec<Density>,
    row: String,
}

/// What comes before the instance in a row, after the time, and what comes after it.
#[derive(Clone)]
struct Wording {
    before: String,
    after: String,
}

impl Violations {
    pub(super) fn open(folder: &mut Folder, checks: usize, end: SimTime) -> io::Result<Self> {
        let mut file =
            BufWriter::with_capacity(1 << 16, folder.file("violations.csv")?.into_parts().0);
        file.write_all(HEADER.as_bytes())?;
        let densities = vec![Density::new(end); checks];
        Ok(Self { file, wordings: vec![Vec::new(); checks], densities, row: String::new() })
    }

    /// Adds a violation of the check at position `check`.
    pub(super) fn add(&mut self, check: usize, violation: &ViolationView<'_>) -> io::Result<()> {
        self.densities[check].add(violation.at);
        let (wordings, row) = (&mut self.wordings[check], &mut self.row);
        if wordings.len() <= violation.group {
            wordings.resize(violation.group + 1, None);
        }
        let wording = wordings[violation.group].get_or_insert_with(|| Wording::of(violation));
        row.clear();
        _ = write!(row, "{}", violation.at.decimal_secs());
        row.push_str(&wording.before);
        push_text(row, violation.instance);
        row.push_str(&wording.after);
        self.file.write_all(row.as_bytes())
    }

    /// When the check at position `check` was violated.
    pub(super) fn slices(&self, check: usize) -> Vec<Slice> {
        self.densities[check].slices()
    }

    pub(super) fn close(mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Wording {
    #[cold]
    fn of(violation: &ViolationView<'_>) -> Self {
        let ViolationView { check, component, expected, observed, .. } = *violation;
        let [check, component, expected, observed] =
            [check, component, &expected.join(" or "), observed.unwrap_or_default()].map(|text| {
                let mut cell = String::new();
                push_text(&mut cell, &text);
                cell
            });
        Self {
            before: format!(",{check},"),
            after: format!(",{component},{expected},{observed}\n"),
        }
    }
}

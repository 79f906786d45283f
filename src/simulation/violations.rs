//! `violations.csv`. A run can have a row for every home and round, so what the rows of a group
//! share is put into words once.

use std::fmt::{Display, Write as _};
use std::io::{self, BufWriter, Write};

use gridwitness_sim_core::SimTime;
use gridwitness_verifier::ViolationView;

use super::notes::{Density, Slice};
use crate::output::{Folder, Stream};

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

/// Appends `text` as a [`Table`](crate::output::Table) would write it.
fn push_text(row: &mut String, text: &dyn Display) {
    let start = row.len();
    _ = write!(row, "{text}");
    if row[start..].trim_start().starts_with(['=', '+', '-', '@']) {
        row.insert(start, '\'');
    }
    if row[start..].bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        let cell = row.split_off(start).replace('"', "\"\"");
        _ = write!(row, "\"{cell}\"");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Cell;

    #[test]
    fn text_is_written_as_in_any_table() {
        let directory = tempfile::tempdir().unwrap();
        let mut folder = Folder::create(directory.path()).unwrap();
        let (mut table, mut own) =
            (folder.table("t.csv", &["a", "b"]).unwrap(), "a,b\n".to_owned());
        for text in ["", "é-1/2", "a,b", "say \"so\"", "a\nb", "a\rb", " =1", "-1,", "@", "+", "#"]
        {
            table.row(&[Cell::Integer(0), Cell::Text(&text)]).unwrap();
            own.push_str("0,");
            push_text(&mut own, &text);
            own.push('\n');
        }
        table.close().unwrap();
        folder.commit().unwrap();
        assert_eq!(own, std::fs::read_to_string(directory.path().join("t.csv")).unwrap());
    }
}

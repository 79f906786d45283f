//! Homes listed in a table, one to a row.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::quantity::Quantity;
use gridwitness_sim_core::table::{Column, Row, Table};
use gridwitness_sim_core::{Diagnostic, Duration, Source};

/// Columns that are there for people.
const REMARKS: [&str; 4] = ["note", "notes", "comment", "comments"];

/// What a spreadsheet calls a row that sums up the others.
const SUMS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// A value for each row, if the table has the column. An empty cell leaves it to the group.
pub type Cells<T> = Option<Vec<Option<T>>>;

/// What a column of a table of homes has in `row`.
pub fn cell<T: Copy>(cells: &Cells<T>, row: usize) -> Option<T> {
    cells.as_ref()?[row]
}

/// A table of homes, which remembers the columns that were asked for.
#[derive(Clone, Debug)]
pub(crate) struct HomeTable {
    table: Table,
    asked: RefCell<Vec<(String, Option<usize>)>>,
}

impl HomeTable {
    pub(super) fn read(source: &Source, parameters: &[&str]) -> Result<Self, Diagnostic> {
        let table = Table::read(source, &[&["name"], parameters].concat())?;
        Ok(Self { table, asked: RefCell::default() })
    }

    pub(super) fn len(&self) -> usize {
        self.table.rows().len()
    }

    /// A diagnostic that points at the row of the home `index`.
    pub(super) fn error(&self, index: usize, message: String) -> Diagnostic {
        self.table.row(index).cell(0).error(message)
    }

    pub(super) fn names(&self) -> Result<Option<Vec<String>>, Diagnostic> {
        let Some(column) = self.mark_read("name", self.table.find_with("name", |_| false)?) else {
            return Ok(None);
        };
        let names = self.table.rows().map(|row| row.cell(column.index)).map(|cell| {
            if cell.is_empty() {
                let help = "name every home, or remove the column to have them numbered";
                return Err(cell.error("this home has no name").help(help));
            }
            if cell.text().contains(['/', '*', '\n']) {
                let help = "leave out `/`, `*` and line breaks, which have a meaning in traces";
                return Err(cell.error("this cannot be a home's name").help(help));
            }
            let name = cell.text().to_lowercase();
            if SUMS.contains(&name.trim_end_matches(':')) || name.starts_with("# ") {
                let help = "every row below the header is a home: remove it, or rename the home";
                return Err(cell.error("this row looks like a sum or a remark").help(help));
            }
            Ok(cell.text().into_owned())
        });
        names.collect::<Result<_, _>>().map(Some)
    }

    pub(crate) fn quantities<Q: Quantity>(
        &self,
        name: &str,
        allowed: &RangeInclusive<Q>,
    ) -> Result<Cells<Q>, Diagnostic> {
        self.cells(name, self.table.find::<Q>(name)?, |column, row| column.within(row, allowed))
    }

    pub(crate) fn durations(&self, name: &str) -> Result<Cells<Duration>, Diagnostic> {
        let is_unit = |unit: &str| format!("1 {unit}").parse::<Duration>().is_ok();
        self.cells(name, self.table.find_with(name, is_unit)?, Column::duration)
    }

    pub(crate) fn choices<T: Copy>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Cells<T>, Diagnostic> {
        let column = self.table.find_with(name, |_| false)?;
        self.cells(name, column, |column, row| column.choice(row, choices))
    }

    pub(crate) fn flags(&self, name: &str) -> Result<Cells<bool>, Diagnostic> {
        let spellings = [["true", "false"], ["yes", "no"], ["1", "0"]];
        self.choices(name, spellings.map(|[yes, no]| [(yes, true), (no, false)]).as_flattened())
    }

    /// Refuses the first column with something in it that nobody has asked for.
    pub(super) fn refuse_unread(&self) -> Result<(), Diagnostic> {
        let asked = self.asked.borrow();
        for (index, heading) in self.table.header().cells().enumerate() {
            let name = heading.text().to_lowercase();
            // A data frame saves its row numbers first, under no heading.
            let is_padding = name.is_empty()
                && (index == 0 || self.table.rows().all(|row| row.cell(index).is_empty()));
            let is_read = asked.iter().any(|&(_, found)| found == Some(index));
            if !(is_read || is_padding || REMARKS.contains(&name.as_str())) {
                let bare = name.split(['(', '[']).next().unwrap_or_default().trim();
                let help = suggest(bare, asked.iter().map(|(name, _)| name));
                let problem = format!("a home has no parameter `{}`", heading.text());
                return Err(heading.error(problem).help(help));
            }
        }
        Ok(())
    }

    fn cells<T>(
        &self,
        name: &str,
        column: Option<Column>,
        read: impl Fn(&Column, Row<'_>) -> Result<T, Diagnostic>,
    ) -> Result<Cells<T>, Diagnostic> {
        let Some(column) = self.mark_read(name, column) else { return Ok(None) };
        let value = |row: Row<'_>| (!row.cell(column.index).is_empty()).then(|| read(&column, row));
        self.table.rows().map(|row| value(row).transpose()).collect::<Result<_, _>>().map(Some)
    }

    fn mark_read(&self, name: &str, column: Option<Column>) -> Option<Column> {
        self.asked.borrow_mut().push((name.to_owned(), column.as_ref().map(|found| found.index)));
        column
    }
}

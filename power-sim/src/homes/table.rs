//! Homes listed in a table, one to a row.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gridwitness_sim_core::diagnostic::{is_near_miss, suggest};
use gridwitness_sim_core::quantity::Quantity;
use gridwitness_sim_core::table::{Column, Heading, Row, Table};
use gridwitness_sim_core::{Diagnostic, Duration, Inputs, Source};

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
    asked: Arc<Mutex<Asked>>,
}

type Asked = Vec<(String, Option<usize>)>;

impl HomeTable {
    fn asked(&self) -> MutexGuard<'_, Asked> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn read(
        source: &Source,
        parameters: &[&str],
        inputs: &Inputs,
    ) -> Result<Self, Diagnostic> {
        let table = inputs.table(source, &[&["name"], parameters].concat())?;
        Ok(Self { table, asked: Arc::default() })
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

    /// The text of a column that every row must fill.
    pub(super) fn words(&self, name: &str) -> Result<Vec<String>, Diagnostic> {
        let column = self.mark_read(name, self.table.find_with(name, |_| false)?);
        let column = column.ok_or_else(|| self.table.lacks(name))?;
        let words = self.table.rows().map(|row| match row.cell(column.index) {
            cell if cell.is_empty() => Err(cell.error(format!("this row has no `{name}`"))),
            cell => Ok(cell.text().into_owned()),
        });
        words.collect()
    }

    /// A column of seconds, from `-most` to `most`.
    pub(super) fn seconds(&self, name: &str, most: f64) -> Result<Cells<f64>, Diagnostic> {
        self.cells(
            name,
            self.table.find_with(name, |unit| unit.eq_ignore_ascii_case("s"))?,
            |column, row| {
                let cell = row.cell(column.index);
                match (cell.number()?, column.unit.as_str()) {
                    ((seconds, "s"), _) | ((seconds, ""), "s" | "S") if seconds.abs() <= most => {
                        Ok(seconds)
                    }
                    _ => Err(cell
                        .error(format!("`{name}` must be in seconds, from -{most} to {most}"))
                        .help(format!("head the column `{name} (s)`"))),
                }
            },
        )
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

    /// Refuses a column that nobody has asked for, if it seems meant for a parameter. Any other is
    /// passed over, with a warning if it has numbers.
    pub(super) fn check_unread(&self) -> Result<Option<String>, Diagnostic> {
        let (asked, mut numeric) = (self.asked(), Vec::new());
        for (index, heading) in self.table.header().cells().enumerate() {
            // A data frame saves its row numbers first, under no heading.
            if asked.iter().any(|&(_, found)| found == Some(index))
                || index == 0 && heading.is_empty()
            {
                continue;
            }
            let cells = self.table.rows().map(|row| row.cell(index));
            let has_numbers = cells.clone().any(|cell| cell.number().is_ok());
            let name = Heading::new(&heading.text()).key();
            let has_words =
                |all: &str, some: &str| format!("_{all}_").contains(&format!("_{some}_"));
            let meant = asked.iter().map(|(key, _)| key).find(|key| {
                is_near_miss(&name, key)
                    || has_numbers
                        && *key != "name"
                        && (has_words(&name, key) || has_words(key, &name))
            });
            if meant.is_some() || heading.is_empty() && has_numbers {
                let help = suggest(&name, asked.iter().map(|(name, _)| name));
                let problem = format!("a home has no parameter `{}`", heading.text());
                return Err(heading.error(problem).help(help));
            }
            numeric.extend(has_numbers.then_some(heading));
        }
        let names = Vec::from_iter(numeric.iter().map(|heading| format!("`{}`", heading.text())));
        let warning = format!("passed over {}: a home has no such parameter", names.join(", "));
        Ok(numeric.first().map(|heading| heading.warning(warning)))
    }

    fn cells<T>(
        &self,
        name: &str,
        column: Option<Column>,
        read: impl Fn(&Column, Row<'_>) -> Result<T, Diagnostic>,
    ) -> Result<Cells<T>, Diagnostic> {
        let Some(column) = self.mark_read(name, column) else { return Ok(None) };
        let value = |row: Row<'_>| (!row.cell(column.index).is_empty()).then(|| read(&column, row));
        let cells = self.table.rows().map(|row| value(row).transpose());
        cells
            .clone()
            .collect::<Result<_, _>>()
            .map(Some)
            .or_else(|_| Diagnostic::gather(cells.filter_map(Result::err)).map(|()| None))
    }

    fn mark_read(&self, name: &str, column: Option<Column>) -> Option<Column> {
        self.asked().push((name.to_owned(), column.as_ref().map(|found| found.index)));
        column
    }
}

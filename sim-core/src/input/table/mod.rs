//! CSV tables, as spreadsheets save them and people type them.
//!
//! A title above the header and empty rows are passed over, and headings match in any letter case,
//! with spaces for underscores. A unit may be in the heading or in the cell. What could be read in
//! two ways is refused, and every error points at its cell.
//!
//! ```
//! use gridwitness_sim_core::{Source, quantity::Power, table::Table};
//!
//! let source = Source::new("loads.csv", "Our street\n\nName;Base load (kW)\nmill;1,5\n");
//! let table = Table::read(&source, &["name", "base_load"])?;
//! let column = table.find::<Power>("base_load")?.unwrap();
//! assert_eq!(column.quantity::<Power>(table.row(0))?, Power(1500.0));
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod heading;
mod number;
mod sheet;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use heading::{Heading, MAX_TITLES, SEARCHED_ROWS, too_many_titles};
pub use number::{Marks, is_grouped};
pub use sheet::{Cell, Row, Sheet};

pub(crate) use self::heading::is_unit;
use self::heading::words;
use super::time::Stamp;
use crate::diagnostic::suggest;
use crate::quantity::Quantity;
use crate::{Diagnostic, Duration, Source};

/// Rows under a header. Clones share the cells.
#[derive(Clone, Debug)]
pub struct Table {
    sheet: Arc<Sheet>,
    header: usize,
    /// Whether the row below the header has units.
    has_units: bool,
    /// Where the totals and remarks below the rows begin.
    footer: usize,
    /// Which rows of the sheet it has, in order.
    rows: Arc<[usize]>,
}

impl Table {
    /// Reads a table of at least one row. The `likely` names of columns tell its header from a title.
    pub fn read(source: &Source, likely: &[&str]) -> Result<Self, Diagnostic> {
        Self::of(Arc::new(Sheet::read(source)?), likely)
    }

    pub(super) fn of(sheet: Arc<Sheet>, likely: &[&str]) -> Result<Self, Diagnostic> {
        let likely = Vec::from_iter(likely.iter().map(|name| words(name)));
        let is_likely = |cell: Cell<'_>| likely.contains(&Heading::new(&cell.text()).name);
        let is_dated = |row: Row<'_>| row.cells().any(|cell| Stamp::is_dated(&cell.text()));
        let dated = Vec::from_iter(sheet.rows().take(MAX_TITLES + 2).map(is_dated));
        let score = |(index, row): (usize, Row<'_>)| {
            if dated.get(index) == Some(&true) {
                return (0, false, 0, Reverse(index));
            }
            let known = row.cells().filter(|&cell| is_likely(cell)).count();
            let worded = row.cells().filter(|cell| !cell.is_empty() && cell.number().is_err());
            let leads_dates = dated.get(index + 1) == Some(&true)
                && dated.get(index + 2) != Some(&false)
                && row.cells().len() >= sheet.row(index + 1).cells().len();
            (known, leads_dates, worded.count(), Reverse(index))
        };
        let scores = Vec::from_iter(sheet.rows().take(SEARCHED_ROWS).enumerate().map(score));
        let (near, far) = scores.split_at(scores.len().min(MAX_TITLES + 1));
        let help = "put the names of the columns in one row, and their values below";
        let Some(&(known, leads_dates, _, Reverse(header))) = near.iter().max() else {
            return Err(sheet.source.error(0..0, "this table is empty").help(help));
        };
        let width = sheet.row(header).cells().len();
        let is_better = |own, worded| own > known || known == 0 && !leads_dates && worded > width;
        if let Some(&(.., Reverse(late))) = far.iter().find(|it| is_better(it.0, it.2)) {
            return Err(sheet.row(late).cell(0).place(too_many_titles(late)));
        }
        if dated[header] {
            return Err(sheet.row(header).cell(0).error("this table has no header").help(help));
        }
        let has_units = header + 2 < sheet.rows().len() && {
            let [units, values] = [1, 2].map(|below| sheet.row(header + below));
            let heads_numbers = |(unit, value): (Cell<'_>, Cell<'_>)| {
                let unit = bare(unit);
                let is_money = ["$", "€", "£"].contains(&unit.as_str());
                // Among homes, a dash would be a row that says nothing.
                let is_series = dated.get(header + 2) == Some(&true);
                (is_money || (is_series || unit != "-") && is_unit(&unit)) && value.number().is_ok()
            };
            units.cells().all(|cell| cell.number().is_err())
                && !Stamp::is_dated(&units.cell(0).text())
                && units.cells().zip(values.cells()).any(heads_numbers)
        };
        let footer = sheet.rows().len();
        let rows = (header + 1 + usize::from(has_units)..footer).collect();
        let table = Self { sheet, header, has_units, footer, rows };
        if table.rows().len() == 0 {
            return Err(table.header().cell(0).error("this table has no rows").help(help));
        }
        if let Some(row) = table.rows().find(|row| row.cells().len() > width) {
            let help = "name its column; or if a comma here is part of a value, quote that value";
            return Err(row.cell(width).error("this row is longer than the header").help(help));
        }
        Ok(table)
    }

    /// The row of headings.
    pub fn header(&self) -> Row<'_> {
        self.sheet.row(self.header)
    }

    /// The rows below the header.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.rows.iter().map(|&index| self.sheet.row(index))
    }

    /// One of [`Self::rows`], counted from 0.
    pub fn row(&self, index: usize) -> Row<'_> {
        self.sheet.row(self.rows[index])
    }

    /// The file that it is in.
    pub fn source(&self) -> &Source {
        &self.sheet.source
    }

    /// The same header over these of its `rows`.
    pub(crate) fn with_rows(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self { rows: rows.map(|row| self.rows[row]).collect(), ..self.clone() }
    }

    /// A series less the totals and remarks at its end.
    pub(crate) fn without_footer(&self) -> Self {
        let label = |row| self.row(row).cell(0).text().to_lowercase();
        let is_footer = |&index: &usize| {
            let (row, own) = (self.row(index), label(index));
            let is_value = |cell: Cell<'_>| cell.number().is_ok_and(|(_, rest)| rest.is_empty());
            let is_remark = row.cells().len() < self.row(0).cells().len()
                && !own.starts_with(char::is_numeric)
                && !row.cells().any(is_value)
                && row.cells().any(|cell| cell.text().contains(' '));
            let is_sum = ["total", "sum", "average", "mean"].iter().any(|it| own.starts_with(it));
            (is_remark || is_sum && own != label(0))
                && !row.cells().any(|cell| Stamp::is_dated(&cell.text()))
        };
        let kept = self.rows.len() - (1..self.rows.len()).rev().take_while(is_footer).count();
        Self { footer: self.rows[kept - 1] + 1, ..self.with_rows(0..kept) }
    }

    /// The rows that have the `wanted` value in each named column, and the places of those columns.
    pub(crate) fn select(
        &self,
        wanted: &BTreeMap<String, String>,
    ) -> Result<(Self, Vec<usize>), Diagnostic> {
        let (mut table, mut columns) = (self.clone(), Vec::new());
        for (name, value) in wanted {
            let index = self.find_with(name, |_| false)?.ok_or_else(|| self.lacks(name))?.index;
            let (cells, wanted) =
                (table.rows().map(|row| row.cell(index).text()), crate::composed(value.trim()));
            let wanted = wanted.to_lowercase();
            let is_wanted = |it: &str| it.chars().flat_map(char::to_lowercase).eq(wanted.chars());
            let rows = cells.clone().enumerate().filter(|(_, it)| is_wanted(it));
            let chosen = table.with_rows(rows.map(|(row, _)| row));
            if chosen.rows.is_empty() {
                let error =
                    self.header().cell(index).error(format!("no row has `{value}` in this column"));
                return Err(error.help(suggest(value, BTreeSet::from_iter(cells))));
            }
            drop(cells);
            table = chosen;
            columns.push(index);
        }
        Ok((table, columns))
    }

    /// What the rows above the header give for one of `labels`, which are in lower case: after a
    /// colon, in the next cell, or below it in a row of labels.
    pub fn stated(&self, labels: &[&str]) -> Option<(Cell<'_>, String)> {
        self.sheet.rows().take(self.header).enumerate().find_map(|(index, row)| {
            row.cells().enumerate().find_map(|(column, cell)| {
                let text = cell.text();
                let (label, value) = text.split_once([':', '=']).unwrap_or((&text, ""));
                labels.contains(&Heading::new(label).name.as_str()).then_some(())?;
                let below = Some(self.sheet.row(index + 1)).filter(|_| index + 1 < self.header);
                let is_labels = row.cells().len() > 2 && row.cells().all(|it| it.number().is_err());
                let cell = match below.filter(|_| is_labels) {
                    _ if !value.trim().is_empty() => return Some((cell, value.trim().to_owned())),
                    Some(below) => below.cell(column),
                    None => row.cell(column + 1),
                };
                (!cell.is_empty()).then(|| (cell, cell.text().into_owned()))
            })
        })
    }

    /// The first cell and the whole text of each row above the header or in the footer.
    pub(crate) fn remarks(&self) -> impl Iterator<Item = (Cell<'_>, String)> {
        let rows = (0..self.header).chain(self.footer..self.sheet.rows().len());
        rows.map(|index| self.sheet.row(index))
            .map(|row| (row.cell(0), Vec::from_iter(row.cells().map(Cell::text)).join(" ")))
    }

    /// Where the first of the remarks is that has `word` in it, in any letter case.
    pub(crate) fn remark_with(&self, word: &str) -> Option<(Cell<'_>, String)> {
        self.remarks().find(|(_, text)| text.to_lowercase().contains(word))
    }

    /// What the row of units has for the column at `index`, if there is such a row.
    pub(crate) fn unit_cell(&self, index: usize) -> Option<Cell<'_>> {
        self.has_units.then(|| self.sheet.row(self.header + 1).cell(index))
    }

    /// The column of `Q` called `name`, as in `load (kW)` or `load_kw`.
    pub fn find<Q: Quantity>(&self, name: &str) -> Result<Option<Column>, Diagnostic> {
        self.find_with(name, |unit| Q::in_unit(1.0, unit).is_ok())
    }

    /// The column called `name`, whose heading may end in a unit that `is_unit` knows.
    pub fn find_with(
        &self,
        name: &str,
        is_unit: impl Fn(&str) -> bool,
    ) -> Result<Option<Column>, Diagnostic> {
        let wanted = Heading::new(name);
        let headings = self.header().cells().map(|cell| Heading::new(&cell.text())).enumerate();
        let found = headings.filter(|(_, heading)| heading.heads(&wanted, &is_unit));
        let mut found = found.map(|(index, Heading { name, unit })| {
            // The name that was asked for may itself end in the unit.
            let mut endings = name.match_indices(' ').map(|(at, _)| &name[at + 1..]);
            let ending = endings.find(|ending| is_unit(ending)).unwrap_or_default();
            let below = self.unit_cell(index).map(bare);
            let unit = below.filter(|below| unit.is_empty() && below != "-").unwrap_or(unit);
            let unit = if unit.is_empty() { ending.to_owned() } else { unit };
            Column { index, name: name.replace(' ', "_"), unit }
        });
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(self.header().cell(second.index).place(wanted.found_twice())),
            (first, None) => Ok(first),
        }
    }

    /// The error for a column that is needed and not there.
    pub fn lacks(&self, name: &str) -> Diagnostic {
        let headings = self.header().cells().filter(|cell| !cell.is_empty()).map(Cell::text);
        let error = self.header().cell(0).error(format!("there is no column `{name}`"));
        error.help(suggest(name, headings))
    }
}

/// What `cell` says, less any brackets around it.
fn bare(cell: Cell<'_>) -> String {
    let text = cell.text();
    let inside = text.strip_prefix(['(', '[']).and_then(|text| text.strip_suffix([')', ']']));
    inside.unwrap_or(&text).to_owned()
}

/// A column of a [`Table`].
#[derive(Clone, Debug)]
pub struct Column {
    /// Its place, counted from 0.
    pub index: usize,
    /// Its heading, less any brackets, as a key is written.
    pub name: String,
    /// The unit of the cells that have none of their own, or nothing.
    pub unit: String,
}

impl Column {
    /// The value in `row`.
    pub fn quantity<Q: Quantity>(&self, row: Row<'_>) -> Result<Q, Diagnostic> {
        let cell = row.cell(self.index);
        let (number, own) = cell.number()?;
        let unit = if own.is_empty() { &self.unit } else { own };
        Q::in_unit(number, unit).map_err(|error| {
            let in_heading =
                if own.is_empty() { "; a heading can give it in brackets" } else { "" };
            cell.error(format!("{error}{in_heading}"))
        })
    }

    /// The value in `row`, which must be among those `allowed`.
    pub fn within<Q: Quantity>(
        &self,
        row: Row<'_>,
        allowed: &RangeInclusive<Q>,
    ) -> Result<Q, Diagnostic> {
        let (least, most) = (allowed.start(), allowed.end());
        let own = row.cell(self.index).number()?.1;
        let unit = if own.is_empty() { &self.unit } else { own };
        if Q::in_unit(1.0, "%").is_ok_and(|percent| Q::in_unit(1.0, unit) == Ok(percent)) {
            // Single precision drops the error of the product.
            let [least, most] = [least, most].map(|share| (100.0 * share.si()) as f32);
            let remedy = format_args!("keep it from {least}% to {most}%");
            return self.limited(row, self.quantity(row)?, allowed, remedy);
        }
        self.limited(
            row,
            self.quantity(row)?,
            allowed,
            format_args!("keep it from {least} to {most}"),
        )
    }

    /// The `value` that `row` gives, or the `remedy` if it is not among those `allowed`.
    pub(crate) fn limited<Q: Quantity>(
        &self,
        row: Row<'_>,
        value: Q,
        allowed: &RangeInclusive<Q>,
        remedy: impl Display,
    ) -> Result<Q, Diagnostic> {
        let cell = row.cell(self.index);
        if allowed.contains(&value) {
            return Ok(value);
        }
        let help = format!("check its unit, and {remedy}");
        Err(cell.error(format!("`{}` is out of range for `{}`", cell.text(), self.name)).help(help))
    }

    /// The span of time in `row`.
    pub fn duration(&self, row: Row<'_>) -> Result<Duration, Diagnostic> {
        let cell = row.cell(self.index);
        let (number, own) = cell.number()?;
        let unit = if own.is_empty() { &self.unit } else { own };
        format!("{number} {unit}").parse().map_err(|error| cell.error(format!("{error}")))
    }

    /// The one of `choices` that `row` names.
    pub fn choice<T: Copy>(&self, row: Row<'_>, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
        let (cell, text) = (row.cell(self.index), row.cell(self.index).text());
        let chosen = choices.iter().find(|(name, _)| words(name) == words(&text));
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            let help = suggest(&text, choices.iter().map(|(name, _)| name));
            cell.error(format!("`{text}` is not one of the choices")).help(help)
        })
    }
}

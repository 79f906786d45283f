//! Missing-value codes in a plain table, which has no standard to name them.
//!
//! Most codes are impossible readings, but 99.9 °F, -99 °F and 999 W/m² are not. What tells such a
//! code from a reading is that the rows around it do not lead up to it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::quantity::Quantity;
use gridwitness_sim_core::series::{Step, TimedRows, outlier_warning, outliers};
use gridwitness_sim_core::table::{Cell, Column, Table};

use super::WeatherSettings;

/// Kelvins. Even a desert's afternoon is seldom this much warmer than the nights on either side.
const WIDEST_SWING: f64 = 30.0;

/// A warning of the temperatures, in °C, that jump away from both their neighbours and back.
/// `cell` gives the place of each one that is used.
pub(super) fn spike_warning<'a>(
    celsius: impl Iterator<Item = Option<f64>>,
    cell: impl Fn(usize) -> Option<Cell<'a>>,
) -> Option<String> {
    outlier_warning(&Vec::from_iter(spikes(celsius).into_iter().filter_map(cell)), "a temperature")
}

/// The places of those temperatures.
pub(super) fn spikes(
    celsius: impl Iterator<Item = Option<f64>>,
) -> impl IntoIterator<Item = usize> {
    outliers(celsius, |own, around| match *around {
        [a, b] => own < a.min(b) - WIDEST_SWING || own > a.max(b) + WIDEST_SWING,
        _ => false,
    })
}

/// The values that a weather quantity can take, in its SI unit, and how fast it can change.
#[derive(Clone, Debug)]
pub struct ValidRange {
    /// All that can be read.
    pub possible: RangeInclusive<f64>,
    /// How far a reading that looks like a code may be from the one next to it.
    max_jump: f64,
}

impl ValidRange {
    /// Of the air.
    pub const TEMPERATURE: Self = Self { possible: -90.0..=70.0, max_jump: 8.0 };
    /// Relative, as a share of 1.
    pub const HUMIDITY: Self = Self { possible: 0.0..=1.1, max_jump: 0.3 };
    /// Sensors read a little below zero at night.
    pub const IRRADIANCE: Self = Self { possible: -20.0..=2000.0, max_jump: 400.0 };
    /// What to do about one of the [codes](Self::codes).
    pub const REMEDY: &str = "no row next to it comes near: put a reading there or remove the \
                              row; if it is a reading, change its last digit";

    /// The positions of the runs of nines that no reading next to them comes near. Each row that
    /// is possible gives its number as it is written, and in the SI unit.
    pub fn codes(&self, rows: impl Iterator<Item = Option<(f64, f64)>>) -> BTreeSet<usize> {
        let (mut codes, mut nines, mut before) = (BTreeSet::new(), Vec::new(), None);
        let mut settle = |nines: &mut Vec<(usize, f64)>, around: [Option<f64>; 2]| {
            let is_near =
                |si: f64| around.iter().flatten().any(|it| (it - si).abs() <= self.max_jump);
            codes.extend(nines.drain(..).filter(|&(_, si)| !is_near(si)).map(|(index, _)| index));
        };
        for (index, row) in rows.enumerate() {
            match row {
                Some((written, si)) if Self::is_missing_code(written) => nines.push((index, si)),
                Some((_, si)) => settle(&mut nines, [before.replace(si), Some(si)]),
                None => {}
            }
        }
        settle(&mut nines, [before, None]);
        codes
    }

    /// Whether it is a number such as 99.9, 9999, -99 or -9900. A mere 99 or 990 is not.
    pub fn is_missing_code(number: f64) -> bool {
        let digits = number.abs().to_string().replace('.', "");
        let nines = if number < 0.0 { digits.trim_end_matches('0') } else { &digits };
        nines.len() >= 3 - usize::from(number < 0.0) && nines.bytes().all(|digit| digit == b'9')
    }
}

/// A column of measurements, which knows the rows that only seem to have one.
pub(super) struct Readings<Q> {
    pub(super) column: Column,
    possible: RangeInclusive<Q>,
    coded: BTreeSet<usize>,
    /// For each row, the one whose reading it takes.
    sources: Vec<usize>,
}

impl<Q: Quantity> Readings<Q> {
    pub(super) fn new(
        timed: &TimedRows<'_>,
        column: Column,
        range: &ValidRange,
        settings: &WeatherSettings,
    ) -> Self {
        let possible = Q::from_si(*range.possible.start())..=Q::from_si(*range.possible.end());
        let table = timed.table();
        let rows = table.rows().filter(|_| settings.detect_missing != Some(false));
        let coded = range.codes(rows.map(|row| {
            let value = column.quantity(row).ok().filter(|value| possible.contains(value))?;
            Some((row.cell(column.index).number().ok()?.0, value.si()))
        }));
        let sources = timed.filled(|index| {
            let (row, cell) = (table.row(index), table.row(index).cell(column.index));
            let is_code =
                cell.number().is_ok_and(|(number, _)| ValidRange::is_missing_code(number));
            let is_impossible = || column.quantity(row).is_ok_and(|it| !possible.contains(&it));
            cell.is_blank() || coded.contains(&index) || is_code && is_impossible()
        });
        Self { column, possible, coded, sources }
    }

    /// For means over the time before each stamp: a row takes the reading of the next.
    pub(super) fn of_time_before(mut self) -> Self {
        self.sources.extend_from_within(self.sources.len() - 1..);
        self.sources.remove(0);
        self
    }

    /// The value of each row that has a reading, in the SI unit.
    pub(super) fn all(&self, table: &Table) -> impl Iterator<Item = Option<f64>> {
        table.rows().enumerate().map(|(index, row)| {
            let value = self.column.quantity::<Q>(row).ok()?;
            (self.possible.contains(&value) && !self.coded.contains(&index)).then(|| value.si())
        })
    }

    pub(super) fn at(&self, table: &Table, step: Step) -> Result<Q, Diagnostic> {
        let (column, index) = (&self.column, self.sources[step.index]);
        let (row, cell) = (table.row(index), table.row(index).cell(column.index));
        cell.refuse_blank()?;
        let value = column.quantity(row)?;
        let help = match self.possible.contains(&value) {
            true if self.coded.contains(&index) => {
                "no row next to it comes near: put a reading there, or set `fill = \"hold\"` to keep \
                 the one before; if it is a reading, set `detect_missing = false`"
            }
            true => return Ok(value),
            false if cell.number().is_ok_and(|(number, _)| ValidRange::is_missing_code(number)) => {
                "put a reading there, or set `fill = \"hold\"` to keep the one before"
            }
            false => return column.within(row, &self.possible),
        };
        let problem = format!("`{}` in `{}` marks a missing value", cell.text(), column.name);
        Err(cell.error(problem).help(help))
    }
}

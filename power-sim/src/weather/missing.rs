//! Missing-value codes in a plain table, which has no standard to name them.
//!
//! Most codes are impossible readings, but 99.9 °F, -99 °F and 999 W/m² are not. What tells such a
//! code from a reading is that the rows around it do not lead up to it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::quantity::Quantity;
use gridwitness_sim_core::series::Step;
use gridwitness_sim_core::table::{Column, Row, Table};

/// A column of measurements, which knows the rows that only seem to have one.
pub(super) struct Readings<Q> {
    column: Column,
    possible: RangeInclusive<Q>,
    coded: BTreeSet<usize>,
}

impl<Q: Quantity> Readings<Q> {
    /// A run of nines is a code unless a reading next to it is within `leap`, in the SI unit.
    pub(super) fn new(
        table: &Table,
        column: Column,
        possible: RangeInclusive<Q>,
        leap: f64,
    ) -> Self {
        let (mut coded, mut nines, mut before) = (BTreeSet::new(), Vec::new(), None);
        let mut settle = |nines: &mut Vec<(usize, f64)>, around: [Option<f64>; 2]| {
            let is_near = |value: f64| around.iter().flatten().any(|it| (it - value).abs() <= leap);
            let far = nines.drain(..).filter(|&(_, value)| !is_near(value));
            coded.extend(far.map(|(index, _)| index));
        };
        for (index, row) in table.rows().enumerate() {
            match column.quantity(row).ok().filter(|value| possible.contains(value)) {
                Some(value) if is_nines(&column, row) => nines.push((index, value.si())),
                Some(value) => settle(&mut nines, [before.replace(value.si()), Some(value.si())]),
                None => {}
            }
        }
        settle(&mut nines, [before, None]);
        Self { column, possible, coded }
    }

    pub(super) fn at(&self, step: Step<'_>) -> Result<Q, Diagnostic> {
        let (column, cell) = (&self.column, step.row.cell(self.column.index));
        let value = column.quantity(step.row)?;
        let help = match self.possible.contains(&value) {
            true if self.coded.contains(&step.index) => {
                "no row next to it comes near: put a reading there or remove the row; \
                 if it is a reading, change its last digit"
            }
            false if is_nines(column, step.row) => "put a reading there, or remove the row",
            _ => return column.within(step.row, &self.possible),
        };
        let problem = format!("`{}` in `{}` marks a missing value", cell.text(), column.name);
        Err(cell.error(problem).help(help))
    }
}

/// Whether the cell is a number such as 99.9, 9999, -99 or -9900. A mere 99 or 990 is not.
fn is_nines(column: &Column, row: Row<'_>) -> bool {
    row.cell(column.index).number().is_ok_and(|(number, _)| {
        let digits = number.abs().to_string().replace('.', "");
        let nines = if number < 0.0 { digits.trim_end_matches('0') } else { &digits };
        nines.len() >= 3 - usize::from(number < 0.0) && nines.bytes().all(|digit| digit == b'9')
    })
}

//! Which column of a table holds a series, and in what unit.

use super::{Step, TimedRows};
use crate::Diagnostic;
use crate::quantity::Quantity;
use crate::table::{Cell, Column, Heading, Table, is_unit};

/// The column called `name`, or else the only one with numbers, in the `unit` that is given.
pub(super) fn find<Q: Quantity>(
    rows: &TimedRows<'_>,
    name: Option<&str>,
    unit: Option<&str>,
) -> Result<Column, Diagnostic> {
    let (table, mut others) = (rows.table(), Vec::from_iter(rows.other_columns()));
    let fits = |unit: &str| Q::in_unit(1.0, unit).is_ok() || rate_of::<Q>(unit).is_some();
    let is_value = |cell: Cell<'_>| cell.number().is_ok_and(|(_, own)| own.is_empty() || fits(own));
    if others.len() > 1 {
        others.retain(|&(index, _)| table.rows().take(100).any(|it| is_value(it.cell(index))));
    }
    let name = match (name, &others[..]) {
        (Some(name), _) => name.into(),
        (None, [(_, only)]) => only.text(),
        (None, []) => {
            let error = table.header().cell(0).error("there is no column beside the time");
            return Err(error.help("add one for the values"));
        }
        (None, _) => {
            let names = Vec::from_iter(others.iter().map(|(_, it)| format!("`{}`", it.text())));
            let help = format!("say which holds the values, with `column`: {}", names.join(", "));
            return Err(others[0].1.error("there are several columns beside the time").help(help));
        }
    };
    let mut column = table.find_with(&name, fits)?.ok_or_else(|| table.lacks(&name))?;
    let heading = table.header().cell(column.index);
    if column.unit.is_empty() {
        let mut words = column.name.split(|it: char| !it.is_alphabetic());
        let in_name = words.find(|word| rate_of::<Q>(word).is_some()).map(str::to_owned);
        column.unit = in_name.or(unit_column(table)?.filter(|it| fits(it))).unwrap_or_default();
    }
    let energy = |text: &str| energy_in(text).filter(|unit| rate_of::<Q>(unit).is_some());
    if let Some(named) = energy(&heading.text()).filter(|_| !is_unit(&column.unit)) {
        named.clone_into(&mut column.unit);
    }
    let is_bare = table.row(0).cell(column.index).number().is_ok_and(|(_, own)| own.is_empty());
    if is_bare
        && column.unit.is_empty()
        && unit.and_then(rate_of::<Q>).is_none()
        && let Some((cell, named)) = table.remarks().find_map(|it| Some((it.0, energy(&it.1)?)))
    {
        let help = format!(
            "if each value is the energy of its interval, set `unit = \"{named}\"`; if it is a \
             power, put its unit in the heading, like `(kW)`"
        );
        return Err(cell
            .error(format!("this speaks of {named}, but a power is needed"))
            .help(help));
    }
    if let Some(unit) = unit {
        let size = |unit| Q::in_unit(1.0, rate_of::<Q>(unit).unwrap_or(unit)).ok();
        let is_energy = rate_of::<Q>(&column.unit).is_some();
        let is_other =
            size(&column.unit) != size(unit) || !is_energy && rate_of::<Q>(unit).is_some();
        if is_other && is_unit(&column.unit) {
            let problem =
                format!("this column is in `{}`, not in `{unit}` as `unit` says", column.unit);
            return Err(heading.error(problem).help("remove `unit`, or choose another `column`"));
        }
        if !is_energy {
            column.unit = unit.to_owned();
        }
    }
    if rate_of::<Q>(&column.unit).is_some() {
        refuse_register(table, &column)?;
    }
    // A price is a plain number, so nothing else would show it to be many times too high.
    let is_plain = unit.is_none()
        && Q::in_unit(1.0, "").is_ok_and(|plain| Q::in_unit(1.0, &column.unit) == Ok(plain));
    let mention = Some(heading).filter(|cell| cell.text().to_lowercase().contains("mwh"));
    if let Some(cell) = mention.or_else(|| Some(table.remark_with("mwh")?.0))
        && is_plain
        && !column.unit.to_lowercase().contains("kwh")
    {
        let help = "say what the values are in, with `unit = \"$/MWh\"` or `unit = \"$/kWh\"`";
        return Err(cell.error("this speaks of MWh, but prices are per kWh").help(help));
    }
    let mut mentions =
        [(heading, heading.text().into())].into_iter().chain(table.remark_with("cents"));
    if let Some((cell, _)) = mentions.find(|(_, text)| is_plain && speaks_of_cents(text)) {
        let help = "say what the values are in, with `unit = \"ct/kWh\"` or `unit = \"$/kWh\"`";
        let problem = "this speaks of cents, but prices are in whole currency";
        return Err(cell.error(problem).help(help));
    }
    Ok(column)
}

/// The value in `row`. Energy is spread over the `step`.
pub(super) fn value<Q: Quantity>(
    table: &Table,
    column: &Column,
    row: usize,
    step: Step,
) -> Result<Q, Diagnostic> {
    let cell = table.row(row).cell(column.index);
    let (number, own) = cell.number()?;
    match rate_of::<Q>(if own.is_empty() { &column.unit } else { own }) {
        None => column.quantity(table.row(row)),
        Some(_) if step.length.is_zero() => {
            Err(cell.error("one row of energy covers no time").help("add the next row"))
        }
        Some(rate) => Q::in_unit(number * 3600.0 / step.length.as_secs_f64(), rate)
            .map_err(|error| cell.error(error.to_string())),
    }
}

/// `kW` for `kWh` and the like, if `Q` is a power.
fn rate_of<Q: Quantity>(unit: &str) -> Option<&str> {
    let is_energy = ["Wh", "kWh", "MWh"].iter().any(|it| it.eq_ignore_ascii_case(unit));
    is_energy.then(|| &unit[..unit.len() - 1]).filter(|rate| Q::in_unit(1.0, rate).is_ok())
}

/// The unit of energy that `text` mentions in any way, unless as part of a rate.
fn energy_in(text: &str) -> Option<&'static str> {
    let text = text.to_lowercase().replace(['-', ' '], "");
    let names = [("kWh", ["kwh", "kilowatthour"]), ("MWh", ["mwh", "megawatthour"])];
    let is_amount = |name: &&str| {
        text.split_once(name).is_some_and(|(before, after)| {
            let per = after.strip_prefix('/').or(after.strip_prefix("per"));
            let is_interval =
                |per: &str| ["hh", "half", "interval"].iter().any(|it| per.starts_with(it));
            !before.ends_with('/') && per.is_none_or(is_interval)
        })
    };
    names.iter().find(|(_, names)| names.iter().any(is_amount)).map(|&(unit, _)| unit)
}

/// What a column of units has in every row.
fn unit_column(table: &Table) -> Result<Option<String>, Diagnostic> {
    let mut keys = table.header().cells().map(|cell| Heading::new(&cell.text()).key()).enumerate();
    let found = keys.find(|(index, key)| {
        let names = ["unit", "units", "uom"];
        // A `unit name` is more often that of a generator.
        let first = table.row(0).cell(*index).text();
        let has_watts =
            first.contains(['W', 'w']) && is_unit(&first) || energy_in(&first).is_some();
        names.contains(&key.as_str()) || has_watts && key.split('_').any(|it| names.contains(&it))
    });
    let Some((index, name)) = found else { return Ok(None) };
    let first = table.row(0).cell(index).text();
    match table.rows().map(|row| row.cell(index)).find(|cell| cell.text() != first) {
        Some(other) if is_unit(&first) => Err(other
            .error(format!("this row is not in `{first}`, as the first is"))
            .help(format!("choose the rows of one unit, with `where.{name}`"))),
        _ => Ok(Some(energy_in(&first).filter(|_| !is_unit(&first)).unwrap_or(&first).to_owned())),
    }
}

/// A meter's register is in kWh too, but counts all that was ever used.
fn refuse_register(table: &Table, column: &Column) -> Result<(), Diagnostic> {
    let numbers = table.rows().filter_map(|row| Some(row.cell(column.index).number().ok()?.0));
    let numbers = Vec::from_iter(numbers);
    let rises = numbers.windows(2).filter(|pair| pair[0] < pair[1]).count();
    if rises < 12 || 2 * rises < numbers.len() || !numbers.is_sorted() {
        return Ok(());
    }
    let error =
        table.header().cell(column.index).error("this energy only rises, like a meter's total");
    Err(error.help("give the energy of each interval, or its mean power"))
}

fn speaks_of_cents(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|letter: char| !letter.is_alphabetic());
    text.contains('¢') || words.any(|word| ["cent", "cents", "ct", "cts", "pence"].contains(&word))
}

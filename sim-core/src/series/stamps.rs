//! The times of a table's rows, and how they line up with a run.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::zone::{self, is_utc};
use super::{AfterEnd, Cycle, Series};
use crate::table::{Cell, Column, Row, Table};
use crate::{Diagnostic, Duration, Inputs, SimTime};

/// What the column of times may be called. Its heading may add a unit, or `UTC`.
pub const TIME_COLUMNS: [&str; 7] =
    ["time", "time_s", "t_s", "timestamp", "datetime", "date time", "date"];

/// No row is further than this from the start, which keeps every span within a [`Duration`].
const REACH: SignedDuration = SignedDuration::from_hours(200 * 366 * 24);

/// A row of a series, and the time that it covers.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The row.
    pub row: Row<'a>,
    /// Its place among the table's rows, counted from 0.
    pub index: usize,
    /// When it begins, in the site's standard time.
    pub from: DateTime,
    /// How long it is until the next. The last is as long as the one before it.
    pub length: SignedDuration,
}

impl<T: Copy> Series<T> {
    /// Makes a step of each row of `table` that the run reaches, with what `value` finds in it.
    pub fn read(
        table: &Table,
        inputs: &Inputs,
        after_end: Option<AfterEnd>,
        mut value: impl FnMut(Step<'_>) -> Result<T, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let clock = Clock::find(table)?;
        let fault =
            |row: usize, problem: String| table.row(row).cell(clock.time.index).error(problem);
        let local = |time| inputs.start.saturating_add(time);
        let date = clock.date.iter().map(|date| table.header().cell(date.index));
        let doubt = zone::doubt(table.titles().chain(date), inputs.utc_offset);
        let mut times = Vec::new();
        for (index, row) in table.rows().enumerate() {
            let time = clock.since_start(row, inputs, doubt.as_ref())?;
            if times.last().is_some_and(|&before| time <= before) {
                let help =
                    "sort the rows by time; if a clock went back, give times their UTC offset";
                return Err(fault(index, "this time is not after the one above".into()).help(help));
            }
            times.push(time);
        }
        let last = times.len() - 1;
        let (first, end) = (times[0], times[last] + (times[last] - times[last.saturating_sub(1)]));
        let nanos = |span: SignedDuration| span.as_nanos().max(0) as u64;
        if first.is_positive() {
            let problem = format!("the series begins at {}, after the run does", local(first));
            return Err(
                fault(0, problem).help(format!("add a row for {}, or start later", inputs.start))
            );
        }
        if after_end.is_none() && nanos(end) < inputs.duration.as_nanos() {
            if last == 0 {
                let help = "add a row, or set `after_end` to \"hold\" to keep this value";
                return Err(fault(0, "a series of one row covers no time".into()).help(help));
            }
            let sooner = match end.is_positive() {
                true => "add rows, shorten the run".to_owned(),
                false => format!("set `start` to {}", local(first)),
            };
            let help = format!("{sooner}, or set `after_end` to \"repeat\" or \"hold\"");
            let problem = format!("the series ends at {}, before the run does", local(end));
            return Err(fault(last, problem).help(help));
        }

        let repeats = after_end == Some(AfterEnd::Repeat) && last > 0;
        let (rows, origin) = if repeats {
            (0..times.len(), first)
        } else {
            let reached = times.partition_point(|&time| nanos(time) < inputs.duration.as_nanos());
            let current = times.partition_point(|time| !time.is_positive()) - 1;
            (current..reached.max(current + 1), SignedDuration::ZERO)
        };
        let steps = rows.map(|index| {
            let (time, next) = (times[index], times.get(index + 1).copied().unwrap_or(end));
            let (row, from) = (table.row(index), local(time));
            let step = Step { row, index, from, length: next - time };
            Ok((SimTime::from_nanos(nanos(time - origin)), value(step)?))
        });
        let cycle = repeats.then(|| Cycle {
            period: Duration::from_nanos(nanos(end - first)),
            phase: Duration::from_nanos(nanos(-first)),
        });
        Ok(Self { steps: steps.collect::<Result<_, Diagnostic>>()?, cycle })
    }
}

/// The place and heading of each column of `table` that has no part in telling the time.
pub fn beside_the_time(table: &Table) -> Result<Vec<(usize, Cell<'_>)>, Diagnostic> {
    let (clock, headings) = (Clock::find(table)?, table.header().cells().enumerate());
    Ok(headings.filter(|(index, cell)| !clock.is_in(*index) && !cell.is_empty()).collect())
}

/// The columns that tell the time.
struct Clock {
    time: Column,
    /// Set if the date has a column to itself.
    date: Option<Column>,
    /// Set if the time zone has one.
    zone: Option<usize>,
}

impl Clock {
    fn find(table: &Table) -> Result<Self, Diagnostic> {
        let is_unit = |unit: &str| is_utc(unit) || seconds_in(unit).is_some();
        let found = TIME_COLUMNS.iter().find_map(|name| table.find_with(name, is_unit).transpose());
        let time = found.ok_or_else(|| {
            let help = "call it `time`, for ISO 8601, or `time_s`, for seconds from the start";
            table.header().cell(0).error("there is no column of times").help(help)
        })??;
        if !time.unit.is_empty() && !is_unit(&time.unit) {
            let problem = format!("`{}` is neither a unit of time nor UTC", time.unit);
            let help = "drop it if these are the site's standard time, or give each its UTC offset";
            return Err(table.header().cell(time.index).error(problem).help(help));
        }
        let date = table.find_with("date", is_utc)?.filter(|date| date.index != time.index);
        Ok(Self { time, date, zone: zone::column(table) })
    }

    fn is_in(&self, column: usize) -> bool {
        [Some(self.time.index), self.date.as_ref().map(|date| date.index), self.zone]
            .contains(&Some(column))
    }

    fn since_start(
        &self,
        row: Row<'_>,
        inputs: &Inputs,
        doubt: Option<&Diagnostic>,
    ) -> Result<SignedDuration, Diagnostic> {
        let cell = row.cell(self.time.index);
        let since = match seconds_in(&self.time.unit) {
            Some(seconds) => match cell.number()? {
                (number, "") => SignedDuration::try_from_secs_f64(number * seconds).ok(),
                _ => {
                    let problem = format!("`{}` is not a number", cell.text());
                    return Err(cell.error(problem).help("for dates, call the column `time`"));
                }
            },
            None => Some(self.local(row, inputs, doubt)?.duration_since(inputs.start)),
        };
        since.filter(|since| (-REACH..REACH).contains(since)).ok_or_else(|| {
            cell.error("this is centuries from the start of the run").help("check its year or unit")
        })
    }

    /// The row's stamp in the site's standard time. One that has no zone fails with any `doubt`.
    fn local(
        &self,
        row: Row<'_>,
        inputs: &Inputs,
        doubt: Option<&Diagnostic>,
    ) -> Result<DateTime, Diagnostic> {
        let (mut cell, mut text) = (row.cell(self.time.index), row.cell(self.time.index).text());
        if let Some(date) = self.date.as_ref().filter(|_| Pieces::parse(&*text).is_err()) {
            cell = row.cell(date.index);
            text = format!("{} {text}", cell.text()).into();
        }
        let iso = as_iso(&text);
        let pieces = Pieces::parse(&iso).map_err(|_| {
            let date = text.split(' ').next().unwrap_or_default();
            let parts = Vec::from_iter(date.split(['/', '.', '-']));
            let why = match parts.len() == 3 && parts[0].len() <= 2 {
                true => "does not start with the year, so the day or the month could come first",
                false => "is not an ISO 8601 date and time",
            };
            let help = match text.parse::<Time>() {
                Ok(_) if text.contains(':') => "add its date, or list times of day under `daily`",
                _ if text.contains("24:00") => "write it as 00:00 of the next day",
                _ => "write it like 2026-07-21 14:00, or give seconds in a column `time_s`",
            };
            cell.error(format!("`{text}` {why}")).help(help)
        })?;
        let stamp = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let in_utc = is_utc(&self.time.unit) || self.date.iter().any(|date| is_utc(&date.unit));
        let own = match (pieces.to_numeric_offset().or(in_utc.then_some(Offset::UTC)), self.zone) {
            (None, Some(column)) => zone::of_cell(row.cell(column), inputs.utc_offset)?,
            (own, _) => own,
        };
        match (own, inputs.utc_offset) {
            (None, _) if pieces.time_zone_annotation().is_some() => {
                Err(cell.error("this time names a zone but no offset").help("add one, like -08:00"))
            }
            (None, _) => doubt.cloned().map_or(Ok(stamp), Err),
            (Some(own), Some(site)) => Ok(stamp.saturating_add(site.duration_since(own))),
            (Some(_), None) => Err(cell
                .error("this time has an offset from UTC, but the site's own is not known")
                .help(
                    "set `weather.utc_offset` to the hours that the site is ahead of UTC, like -8",
                )),
        }
    }
}

/// Undoes what spreadsheets do to a stamp: slashes or dots after the year, and no leading zeros.
fn as_iso(stamp: &str) -> String {
    let (date, time) = stamp.split_once(' ').unwrap_or((stamp, ""));
    let date = match Vec::from_iter(date.split(['/', '.', '-']))[..] {
        [year, month, day] if year.len() == 4 && day.len() <= 2 => {
            format!("{year}-{month:0>2}-{day:0>2}")
        }
        _ => date.to_owned(),
    };
    let zero = if time.find(':') == Some(1) { "0" } else { "" };
    format!("{date} {zero}{time}").trim_end().replace(" UTC", "Z")
}

fn seconds_in(unit: &str) -> Option<f64> {
    format!("1 {unit}").parse().ok().map(Duration::as_secs_f64)
}

//! The TMY3 and EPW formats, which differ only in their headers and the order of their columns.

use std::ops::RangeInclusive;

use csv::StringRecord;
use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::{Diagnostic, Source};
use jiff::civil::{Date, date};

use super::sun::Site;
use super::{LEAP_YEAR, Outdoors};

const WHOLE_YEAR: &str = "give one row for each hour of a year, in order, with hours from 1 to 24";

/// Which columns hold what, counted from 0.
struct Layout {
    /// Latitude, longitude and UTC offset, in the first row.
    site: [usize; 3],
    /// Dry bulb, relative humidity, direct normal and diffuse horizontal radiation.
    weather: [usize; 4],
    /// Reads a row's month, day and hour.
    stamp: fn(&StringRecord) -> Option<[i8; 3]>,
}

const EPW: Layout = Layout {
    site: [6, 7, 8],
    weather: [6, 8, 14, 15],
    stamp: |row| {
        Some([row.get(1)?.parse().ok()?, row.get(2)?.parse().ok()?, row.get(3)?.parse().ok()?])
    },
};

/// Every hour of a leap year.
pub(super) fn read(source: &Source) -> Result<Vec<Outdoors>, Diagnostic> {
    let mut rows = rows(source);
    let (Some(first), Some(second)) = (rows.next(), rows.next()) else {
        return Err(unknown_format(source));
    };
    if first.cells.len() == 1 && first.cells[0].contains([';', '\t']) {
        let problem = "the cells are separated by semicolons or tabs, not by commas";
        return Err(first
            .error(0, problem)
            .help("use the file as published, or save it with commas"));
    }
    let layout = if first.starts_with("location") {
        if !second.starts_with("data periods") && !rows.any(|row| row.starts_with("data periods")) {
            let help = "an EPW header has eight lines, of which that is the last";
            return Err(first.error(0, "this header has no DATA PERIODS line").help(help));
        }
        EPW
    } else if second.starts_with("date") {
        tmy3_layout(&second)?
    } else {
        return Err(unknown_format(source));
    };
    let site = Site::new(
        first.number(layout.site[0], "latitude", -90.0..=90.0)?,
        first.number(layout.site[1], "longitude", -180.0..=180.0)?,
        first.number(layout.site[2], "time zone", -12.0..=14.0)?,
    );

    let mut rows = rows.peekable();
    let mut hours = Vec::new();
    let calendar = date(LEAP_YEAR, 1, 1).series(jiff::Span::new().days(1));
    for day in calendar.take_while(|day| day.year() == LEAP_YEAR) {
        let next_stamp = rows.peek().and_then(|row| (layout.stamp)(&row.cells));
        if day == date(LEAP_YEAR, 2, 29) && next_stamp != Some([2, 29, 1]) {
            hours.extend_from_within(hours.len() - 24..);
            continue;
        }
        for hour in 1..=24 {
            let wanted = || format!("hour {hour} of {}", day.strftime("%-d %B"));
            let Some(row) = rows.next() else {
                let end = source.text().trim_end().len();
                let message = format!("the weather ends before {}", wanted());
                return Err(source.error(end..end, message).help(WHOLE_YEAR));
            };
            if (layout.stamp)(&row.cells) != Some([day.month(), day.day(), hour]) {
                return Err(row.error(0, format!("expected {}", wanted())).help(WHOLE_YEAR));
            }
            hours.push(outdoors(&row, &layout, site, day, hour)?);
        }
    }
    match rows.next() {
        Some(row) => Err(row.error(0, "the weather goes on after 31 December").help(WHOLE_YEAR)),
        None => Ok(hours),
    }
}

fn unknown_format(source: &Source) -> Diagnostic {
    source.error(0..0, "this is neither a TMY3 nor an EPW weather file").help(
        "both are comma-separated: EPW starts with `LOCATION,` and TMY3's second line with `Date`",
    )
}

fn tmy3_layout(header: &Row<'_>) -> Result<Layout, Diagnostic> {
    let column = |name: &str| {
        header.cells.iter().position(|cell| cell.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let help = "keep the column names of the TMY3 format";
            header.error(0, format!("there is no column `{name}`")).help(help)
        })
    };
    Ok(Layout {
        site: [4, 5, 3],
        weather: [
            column("Dry-bulb (C)")?,
            column("RHum (%)")?,
            column("DNI (W/m^2)")?,
            column("DHI (W/m^2)")?,
        ],
        stamp: |row| {
            let part = |column, mark, nth| row.get(column)?.split(mark).nth(nth)?.parse().ok();
            Some([part(0, '/', 0)?, part(0, '/', 1)?, part(1, ':', 0)?])
        },
    })
}

fn outdoors(
    row: &Row<'_>,
    layout: &Layout,
    site: Site,
    day: Date,
    hour: i8,
) -> Result<Outdoors, Diagnostic> {
    // Every missing-value code (-9900 in TMY3; 99.9, 999 and 9999 in EPW) is outside these ranges.
    let [dry_bulb, humidity, direct, diffuse] = layout.weather;
    let temperature = Temperature(row.number(dry_bulb, "dry-bulb temperature", -90.0..=70.0)?);
    let humidity = row.number(humidity, "relative humidity", 0.0..=110.0)?.min(100.0) / 100.0;
    let direct = row.number(direct, "direct normal radiation", 0.0..=2000.0)?;
    let diffuse = row.number(diffuse, "diffuse radiation", 0.0..=2000.0)?;
    // The solar formulas count the days of a common year.
    let day_of_year = day.day_of_year() - i16::from(day.month() > 2);
    let irradiance = site.wall_irradiance(day_of_year, hour, direct, diffuse);
    Ok(Outdoors { temperature, humidity, irradiance })
}

/// The rows that are not blank.
fn rows(source: &Source) -> impl Iterator<Item = Row<'_>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All);
    // Text in memory, in rows of any length, leaves the reader nothing to fail on.
    let records = builder.from_reader(source.text().as_bytes()).into_records().flatten();
    records.filter(|cells| !cells.as_slice().is_empty()).map(|cells| Row { source, cells })
}

struct Row<'a> {
    source: &'a Source,
    cells: StringRecord,
}

impl Row<'_> {
    fn starts_with(&self, word: &str) -> bool {
        self.cells[0].to_lowercase().starts_with(word)
    }

    fn number(
        &self,
        column: usize,
        name: &str,
        possible: RangeInclusive<f64>,
    ) -> Result<f64, Diagnostic> {
        let text = self.cells.get(column).unwrap_or_default();
        let problem = match text.parse() {
            Ok(number) if possible.contains(&number) => return Ok(number),
            Ok(_) => format!("the {name} `{text}` is impossible, or marks a missing value"),
            Err(_) if text.is_empty() => format!("the {name} is missing"),
            Err(_) => format!("the {name} `{text}` is not a number"),
        };
        let (least, most) = possible.into_inner();
        let help = format!("put a number from {least} to {most} in column {}", column + 1);
        Err(self.error(column, problem).help(help))
    }

    /// Points at a cell, or at the end of a row that is too short to have it.
    fn error(&self, column: usize, message: impl Into<String>) -> Diagnostic {
        let text = self.source.text();
        // A record's position is before any line ends that the reader skipped.
        let position = self.cells.position().map_or(0, |position| position.byte() as usize);
        let rest = text[position..].trim_start_matches(['\r', '\n']);
        let mut cells = rest.lines().next().unwrap_or_default().split_inclusive(',');
        let before: usize = cells.by_ref().take(column).map(str::len).sum();
        let start = text.len() - rest.len() + before;
        let width = cells.next().map_or(0, |cell| cell.trim_end_matches(',').len());
        self.source.error(start..start + width, message)
    }
}

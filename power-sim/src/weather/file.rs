//! The TMY3 and EPW formats, which differ only in their headers and the order of their columns.

use std::ops::RangeInclusive;

use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::table::{MAX_TITLES, Row, Sheet};
use gridwitness_sim_core::{Diagnostic, Source};
use jiff::civil::{Date, date};

use super::missing::spike_warning;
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
    stamp: fn(Row<'_>) -> Option<[i8; 3]>,
}

const EPW: Layout = Layout {
    site: [6, 7, 8],
    weather: [6, 8, 14, 15],
    stamp: |row| {
        let part = |column| row.cell(column).text().parse().ok();
        Some([part(1)?, part(2)?, part(3)?])
    },
};

/// A year of weather at one site.
pub(super) struct Year {
    /// Every hour of a leap year.
    pub(super) hours: Vec<Outdoors>,
    /// Hours ahead of UTC.
    pub(super) utc_offset: f64,
    pub(super) warning: Option<String>,
}

/// Reads `source`, unless it is in neither format.
pub(super) fn read(source: &Source) -> Result<Option<Year>, Diagnostic> {
    let sheet = Sheet::read(source)?;
    let pairs = sheet.rows().zip(sheet.rows().skip(1)).take(MAX_TITLES + 1);
    // A plain table may have a column `location`, but not with a number in its heading.
    let is_epw = |row: Row<'_>| {
        starts_with(row, "location") && EPW.site.iter().any(|&at| row.cell(at).number().is_ok())
    };
    let is_tmy3 = |row| starts_with(row, "date (mm/dd");
    if let Some(header) = sheet.rows().next().filter(|&row| is_tmy3(row)) {
        let help = "keep its first line, which gives the time zone, latitude and longitude";
        return Err(header.cell(0).error("this TMY3 file has no line for its site").help(help));
    }
    let mut pairs = pairs.enumerate();
    let Some((titles, (first, second))) = pairs.find(|&(_, (a, b))| is_epw(a) || is_tmy3(b)) else {
        return Ok(None);
    };
    let mut rows = sheet.rows().skip(titles + 2);
    let is_last_of_header = |row| starts_with(row, "data periods");
    let layout = if is_epw(first) {
        if !is_last_of_header(second) && !rows.any(is_last_of_header) {
            let help = "an EPW header has eight lines, of which that is the last";
            return Err(first.cell(0).error("this header has no DATA PERIODS line").help(help));
        }
        EPW
    } else {
        tmy3_layout(second)?
    };
    let latitude = number(first, layout.site[0], "latitude", -90.0..=90.0)?;
    let longitude = number(first, layout.site[1], "longitude", -180.0..=180.0)?;
    let utc_offset = number(first, layout.site[2], "time zone", -12.0..=14.0)?;
    let site = Site::new(latitude, longitude, utc_offset);
    let hours = hours(source, rows.clone(), &layout, site)?;
    // Every row counts, since the year's extremes size the equipment.
    let cells = Vec::from_iter(rows.map(|row| row.cell(layout.weather[0])));
    let celsius = cells.iter().map(|cell| Some(cell.number().ok()?.0));
    let warning = spike_warning(celsius, |index| Some(cells[index]));
    Ok(Some(Year { hours, utc_offset, warning }))
}

fn hours<'a>(
    source: &Source,
    rows: impl Iterator<Item = Row<'a>>,
    layout: &Layout,
    site: Site,
) -> Result<Vec<Outdoors>, Diagnostic> {
    let mut rows = rows.peekable();
    let mut hours = Vec::new();
    let calendar = date(LEAP_YEAR, 1, 1).series(jiff::Span::new().days(1));
    for day in calendar.take_while(|day| day.year() == LEAP_YEAR) {
        let next_stamp = rows.peek().and_then(|&row| (layout.stamp)(row));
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
            if (layout.stamp)(row) != Some([day.month(), day.day(), hour]) {
                return Err(row.cell(0).error(format!("expected {}", wanted())).help(WHOLE_YEAR));
            }
            hours.push(outdoors(row, layout, site, day, hour)?);
        }
    }
    match rows.next() {
        Some(row) => {
            Err(row.cell(0).error("the weather goes on after 31 December").help(WHOLE_YEAR))
        }
        None => Ok(hours),
    }
}

fn tmy3_layout(header: Row<'_>) -> Result<Layout, Diagnostic> {
    let column = |name: &str| {
        header.cells().position(|cell| cell.text().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let help = "keep the column names of the TMY3 format";
            header.cell(0).error(format!("there is no column `{name}`")).help(help)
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
            let part =
                |column, mark, nth| row.cell(column).text().split(mark).nth(nth)?.parse().ok();
            Some([part(0, '/', 0)?, part(0, '/', 1)?, part(1, ':', 0)?])
        },
    })
}

fn outdoors(
    row: Row<'_>,
    layout: &Layout,
    site: Site,
    day: Date,
    hour: i8,
) -> Result<Outdoors, Diagnostic> {
    // Every missing-value code (-9900 in TMY3; 99.9, 999 and 9999 in EPW) is outside these ranges.
    let [dry_bulb, humidity, direct, diffuse] = layout.weather;
    let temperature = Temperature(number(row, dry_bulb, "dry-bulb temperature", -90.0..=70.0)?);
    let humidity = number(row, humidity, "relative humidity", 0.0..=110.0)?.min(100.0) / 100.0;
    let direct = number(row, direct, "direct normal radiation", 0.0..=2000.0)?;
    let diffuse = number(row, diffuse, "diffuse radiation", 0.0..=2000.0)?;
    // The solar formulas count the days of a common year.
    let day_of_year = day.day_of_year() - i16::from(day.month() > 2);
    let irradiance = site.wall_irradiance(day_of_year, hour.into(), direct, diffuse);
    Ok(Outdoors { temperature, humidity, irradiance })
}

fn starts_with(row: Row<'_>, word: &str) -> bool {
    row.cell(0).text().to_lowercase().starts_with(word)
}

fn number(
    row: Row<'_>,
    column: usize,
    name: &str,
    possible: RangeInclusive<f64>,
) -> Result<f64, Diagnostic> {
    let (cell, text) = (row.cell(column), row.cell(column).text());
    let problem = match cell.number() {
        Ok((number, "")) if possible.contains(&number) => return Ok(number),
        Ok((_, "")) => format!("the {name} `{text}` is impossible, or marks a missing value"),
        _ if text.is_empty() => format!("the {name} is missing"),
        Err(unclear) if text.contains(['.', ',']) => return Err(unclear),
        _ => format!("the {name} `{text}` is not a number"),
    };
    let (least, most) = possible.into_inner();
    let help = format!("put a number from {least} to {most} in column {}", column + 1);
    Err(cell.error(problem).help(help))
}

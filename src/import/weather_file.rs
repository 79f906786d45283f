//! The files of GridLAB-D's `csv_reader`: `$name=value` lines, a header, and stamped rows.

use std::collections::HashMap;
use std::ops::Range;

use gridwitness_power_sim::glm::{Object, Value, is_among};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{Diagnostic, Source};
use jiff::civil::DateTime;

use super::Read;
use super::climate::Conditions;
use super::clock::{Clock, civil};
use super::lines::{cells, data_lines, number};
use super::measure::Measure;
use super::property::open;
use super::signal::Steps;

const COLUMNS: [Measure; 4] =
    [Measure::TEMPERATURE, Measure::HUMIDITY, Measure::DIRECT, Measure::DIFFUSE];
/// GridLAB-D's other columns, which no house feels.
const UNFELT: &str = "solar_global global_horizontal_extra wind_speed wind_dir opq_sky_cov \
                      tot_sky_cov rainfall snowdepth pressure month day hour minute second";
/// A leap year, which has a place for every stamp.
const ANY_YEAR: i16 = 2000;

/// The value and the line of each `$name`.
type Settings<'a> = HashMap<&'a str, (&'a str, Range<usize>)>;

struct Row {
    /// Its year does not count.
    stamp: DateTime,
    /// One for each of [`COLUMNS`].
    values: [f64; 4],
    span: Range<usize>,
}

pub(super) fn read(file: Value, reader: Object, clock: &Clock) -> Read<Conditions> {
    reader.take();
    reader.harmless("filename city_name state_name", "the climate's `tmyfile` is what is read");
    let source = open(file)?;
    let (settings, rows) = parse(&source, reader.get("columns"))?;

    // The rows repeat each year, so that last year's last one holds until this year's first.
    let mut samples = Vec::new();
    for year in clock.local(0).year() - 1..=clock.local(clock.seconds).year() {
        let time = |stamp: &DateTime| clock.time_of_local(stamp.with().year(year).build().ok()?);
        samples.extend(rows.iter().filter_map(|row| Some((time(&row.stamp)?, row))));
    }
    samples.sort_by_key(|&(at, _)| at);
    let Some(&(_, first)) = samples.first() else {
        return Err(source.error(0..0, "this file has no rows of weather"));
    };
    let columns = std::array::from_fn(|column| {
        let mut steps = Steps::starting(i64::MIN, first.values[column]);
        samples.iter().for_each(|&(at, row)| steps.push(at, row.values[column]));
        steps
    });
    for (measure, steps) in COLUMNS.iter().zip(&columns) {
        measure.check(steps, clock.seconds, true, |at, problem| {
            let row = samples.iter().rfind(|sample| sample.0 <= at).map_or(first, |it| it.1);
            Ok(source.error(row.span.clone(), problem))
        })?;
    }
    let [temperature, humidity, direct, diffuse] = columns;

    let setting = |name, most: f64| {
        let Some((text, span)) = settings.get(name) else { return reader.number(name, "") };
        let number = number(text).filter(|number| number.abs() <= most);
        let problem = format!("`${name}` must be a number from -{most} to {most}");
        number.map(Some).ok_or_else(|| source.error(span.clone(), problem))
    };
    let angle = |degrees, most, minutes| -> Read<f64> {
        let angle = setting(degrees, most)?.ok_or_else(|| {
            source.error(0..0, format!("this file has a direct sun but no `${degrees}`"))
        })?;
        Ok(angle + (setting(minutes, 60.0)?.unwrap_or(0.0) / 60.0).copysign(angle))
    };
    let site = match direct.iter().any(|(_, sun)| sun > 0.0) {
        true => Some([angle("lat_deg", 90.0, "lat_min")?, angle("long_deg", 180.0, "long_min")?]),
        false => None,
    };
    Ok(Conditions { temperature, humidity, direct, diffuse, site })
}

fn parse<'a>(source: &'a Source, columns: Option<Value<'a>>) -> Read<(Settings<'a>, Vec<Row>)> {
    let (mut settings, mut rows) = (HashMap::new(), Vec::new());
    let mut header = columns.map(|columns| cells(columns.text()));
    if let Some((header, columns)) = header.as_ref().zip(columns) {
        check_header(header, |problem| columns.error(problem))?;
    }
    for (span, line) in data_lines(source) {
        let error = |problem: String| source.error(span.clone(), problem);
        let setting = line.trim_matches('"').strip_prefix('$');
        if let Some((name, value)) = setting.and_then(|setting| setting.split_once('=')) {
            settings.insert(name.trim(), (value.trim(), span));
            continue;
        }
        let cells = cells(line);
        let Some(header) = &header else {
            // Any other line above the rows is a title.
            if cells.iter().any(|name| is_among(name, COLUMNS[0].names)) {
                check_header(&cells, error)?;
                header = Some(cells);
            } else if stamp(cells[0]).is_some() {
                return Err(error(
                    "expected a header with `temperature` above this row".to_owned(),
                ));
            }
            continue;
        };
        if cells.len() != header.len() + 1 {
            return Err(error(format!("expected a time and {}", counted(header.len(), "value"))));
        }
        let stamp = stamp(cells[0]).ok_or_else(|| {
            error("this row has no time".to_owned())
                .help("start it with `2021-07-20 14:00:00`, or `7:20:14:00:00` for any year")
        })?;
        let mut values = [0.0; 4];
        for (name, cell) in header.iter().zip(&cells[1..]) {
            if let Some(column) = COLUMNS.iter().position(|column| is_among(name, column.names)) {
                values[column] = number(cell).ok_or_else(|| {
                    error(format!("`{cell}` in `{name}` is not a plain number"))
                        .help("give a reading with a decimal point, or remove the row")
                })?;
            }
        }
        rows.push(Row { stamp, values, span });
    }
    Ok((settings, rows))
}

/// Refuses a column that GridLAB-D does not know, if it could be meant for one that is missing and
/// would be taken for zero.
fn check_header(header: &[&str], error: impl FnOnce(String) -> Diagnostic) -> Read {
    let is_known = |name: &str| {
        is_among(name, UNFELT) || COLUMNS.iter().any(|column| is_among(name, column.names))
    };
    let missing = COLUMNS.iter().filter(|it| !header.iter().any(|name| is_among(name, it.names)));
    let missing = Vec::from_iter(missing.map(|it| format!("`{}` in {}", it.name(), it.unit)));
    match header.iter().find(|name| !is_known(name)) {
        Some(name) if !missing.is_empty() => {
            Err(error(format!("GridLAB-D's weather has no column `{name}`"))
                .help(format!("remove it, or make it {}", missing.join(" or "))))
        }
        _ => Ok(()),
    }
}

fn stamp(text: &str) -> Option<DateTime> {
    let yearless = || civil(&format!("{ANY_YEAR}:{text}")).map(|(time, _)| time);
    civil(text).map(|(time, _)| time).or_else(yearless)
}

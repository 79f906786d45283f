//! The files of GridLAB-D's `csv_reader`: `$name=value` lines, a header, and stamped rows.

use std::collections::HashMap;

use gridwitness_power_sim::glm::{Object, Value, is_among};
use gridwitness_sim_core::Source;
use gridwitness_sim_core::diagnostic::counted;
use jiff::civil::DateTime;

use super::Read;
use super::climate::Conditions;
use super::clock::{Clock, civil};
use super::model::open;
use super::player::{cells, data_lines};
use super::signal::Steps;

/// The names of the columns that houses feel.
const COLUMNS: [&str; 4] =
    ["temperature", "humidity", "solar_dir solar_direct", "solar_diff solar_diffuse"];
/// A leap year, which has a place for every stamp.
const ANY_YEAR: i16 = 2000;

/// A stamp, whose year does not count, and a value for each of [`COLUMNS`].
type Row = (DateTime, [f64; 4]);

pub(super) fn read(file: Value, reader: Object, clock: &Clock) -> Read<Conditions> {
    reader.take();
    reader.harmless("filename city_name state_name", "the climate's `tmyfile` is what is read");
    let source = open(file)?;
    let (settings, rows) = parse(&source, reader.get("columns").map(Value::text))?;

    // The rows repeat each year, so that last year's last one holds until this year's first.
    let mut samples = Vec::new();
    for year in clock.local(0).year() - 1..=clock.local(clock.seconds).year() {
        let time = |stamp: &DateTime| clock.time_of_local(stamp.with().year(year).build().ok()?);
        samples.extend(rows.iter().filter_map(|(stamp, values)| Some((time(stamp)?, values))));
    }
    samples.sort_by_key(|&(at, _)| at);
    let Some(&(_, first)) = samples.first() else {
        return Err(file.error("this file has no rows of weather"));
    };
    let [temperature, humidity, direct, diffuse] = std::array::from_fn(|column| {
        let mut steps = Steps::starting(i64::MIN, first[column]);
        samples.iter().for_each(|&(at, values)| steps.push(at, values[column]));
        steps
    });

    let angle = |degrees, minutes| -> Read<f64> {
        let setting = |name| Ok(settings.get(name).copied().or(reader.number(name, "")?));
        let minutes = setting(minutes)?.unwrap_or(0.0);
        let missing = || file.error(format!("this file has a direct sun but no `${degrees}`"));
        setting(degrees)?.map(|angle| angle + (minutes / 60.0).copysign(angle)).ok_or_else(missing)
    };
    let site = match direct.iter().any(|(_, sun)| sun > 0.0) {
        true => Some([angle("lat_deg", "lat_min")?, angle("long_deg", "long_min")?]),
        false => None,
    };
    Ok(Conditions { temperature, humidity, direct, diffuse, site })
}

fn parse<'a>(
    source: &'a Source,
    columns: Option<&'a str>,
) -> Read<(HashMap<&'a str, f64>, Vec<Row>)> {
    let (mut settings, mut rows) = (HashMap::new(), Vec::new());
    let mut header = columns.map(cells);
    for (span, line) in data_lines(source) {
        let error = |problem: String| source.error(span.clone(), problem);
        if let Some((name, value)) = line.strip_prefix('$').and_then(|line| line.split_once('=')) {
            settings.extend(value.trim().parse().ok().map(|number: f64| (name.trim(), number)));
            continue;
        }
        let cells = cells(line);
        let Some(header) = &header else {
            if !cells.iter().any(|name| is_among(name, COLUMNS[0])) {
                return Err(error("expected a header with `temperature` in it".to_owned()));
            }
            header = Some(cells);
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
            if let Some(column) = COLUMNS.iter().position(|names| is_among(name, names)) {
                let number = cell.parse().ok().filter(|number: &f64| number.is_finite());
                values[column] =
                    number.ok_or_else(|| error(format!("`{name}` is not a number")))?;
            }
        }
        rows.push((stamp, values));
    }
    Ok((settings, rows))
}

fn stamp(text: &str) -> Option<DateTime> {
    let yearless = || civil(&format!("{ANY_YEAR}:{text}")).map(|(time, _)| time);
    civil(text).map(|(time, _)| time).or_else(yearless)
}

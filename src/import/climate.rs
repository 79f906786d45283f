//! `climate` objects, as the `[weather]` of a scenario.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use gridwitness_power_sim::glm::{Object, Value, is_among};
use gridwitness_power_sim::{ValidRange, Weather};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::quantity::FOOT;
use gridwitness_sim_core::{Diagnostic, Source};
use jiff::civil::DateTime;

use super::Read;
use super::clock::{Clock, civil};
use super::draft::{Draft, csv, is_even, rounded};
use super::model::{Model, expect, open};
use super::player::{self, cells, data_lines, marks, number};
use super::signal::Steps;

/// GridLAB-D moves the sun at every stop of its clock, and a table places it once in each row.
const SUN_STEP: usize = 900;

/// Weather in GridLAB-D's units: °F, a share of 1, and W/ft².
struct Conditions {
    temperature: Steps,
    humidity: Steps,
    direct: Steps,
    diffuse: Steps,
    /// Latitude and longitude, if there is a direct sun to place.
    site: Option<[f64; 2]>,
}

/// Writes the weather, and says whether there is a climate, which then sizes the equipment.
pub(super) fn read<'a>(model: &mut Model<'a>, draft: &mut Draft) -> Read<bool> {
    let Some(climate) = model.all("climate").next() else {
        // GridLAB-D's stand-in for a climate has air that its houses take to be saturated.
        let [temperature, humidity, direct, diffuse] =
            [74.0, 1.0, 0.0, 0.0].map(|value| Steps::starting(0, value));
        write(&Conditions { temperature, humidity, direct, diffuse, site: None }, model, draft);
        return Ok(false);
    };
    climate.take();
    climate.harmless("wind_speed wind_dir pressure solar_global", "houses do not feel it");
    expect(climate, "interpolate", "NONE", "each row of weather holds until the next");
    let conditions = match (climate.get("tmyfile"), climate.reference("reader")?) {
        (Some(file), Some(reader)) => read_csv(file, reader, &model.clock)?,
        (Some(file), None) => return copy_year(file, draft).map(|()| true),
        (None, Some(_)) => {
            return Err(climate.error("this climate has a `reader` but no `tmyfile`"));
        }
        (None, None) => given(model, climate)?,
    };
    write(&conditions, model, draft);
    Ok(true)
}

fn copy_year(file: Value, draft: &mut Draft) -> Read {
    let source = open(file)?;
    Weather::parse_if_year(&source)?.ok_or_else(|| {
        source
            .error(0..0, "this is not a TMY3 file")
            .help("replace a TMY2 file with the site's TMY3; a CSV file needs a `reader`")
    })?;
    draft.attach("weather.file", "weather.tmy3", source.text().to_owned());
    // GridLAB-D applies a row from its stamp on, though it describes the hour before.
    draft.set("weather.delay", "1h");
    Ok(())
}

/// The weather that a climate's own properties give.
fn given<'a>(model: &mut Model<'a>, climate: Object<'a>) -> Read<Conditions> {
    let mut steps = |column: WeatherColumn, usual| -> Read<Steps> {
        let signal = model.signal(climate, column.name(), column.unit, usual)?;
        let (steps, player) = (model.steps(&signal), model.player(climate, column.name()));
        column.check(&steps, model.clock.seconds, player.is_some(), |at, problem| {
            if let Some(player) = player {
                let source = open(player.require("file")?)?;
                if let Some(span) = player::span_at(&source, &model.clock, player, at)? {
                    return Ok(source.error(span, problem));
                }
            }
            Ok(climate.require(column.name())?.error(problem))
        })?;
        Ok(steps)
    };
    expect(climate, "solar_direct", "0", "a direct sun needs a weather file");
    Ok(Conditions {
        temperature: steps(WeatherColumn::TEMPERATURE, 59.0)?,
        humidity: steps(WeatherColumn::HUMIDITY, 0.75)?,
        direct: Steps::starting(0, 0.0),
        diffuse: steps(WeatherColumn::DIFFUSE, 0.0)?,
        site: None,
    })
}

fn write(conditions: &Conditions, model: &Model, draft: &mut Draft) {
    let Conditions { temperature, humidity, direct, diffuse, site } = conditions;
    let end = model.clock.seconds;
    let changes = [temperature, humidity, direct, diffuse].into_iter().flat_map(Steps::iter);
    let sunny = (0..end).step_by(SUN_STEP).filter(|&at| direct.at(at) > 0.0);
    let times = changes.map(|(at, _)| at).filter(|at| (0..end).contains(at)).chain(sunny);

    let mut headings = vec!["time", "temperature (degF)", "humidity (%)"];
    let mut columns =
        vec![(temperature, 1.0), (humidity, 100.0), (diffuse, SQUARE_FEET_IN_A_METRE)];
    match site {
        Some(_) => {
            headings.extend(["dhi (W/m2)", "dni (W/m2)"]);
            columns.push((direct, SQUARE_FEET_IN_A_METRE));
        }
        None => headings.push("wall_irradiance (W/m2)"),
    }
    let mut has_nines = false;
    let times = BTreeSet::from_iter(times.chain([0, end]));
    let rows = times.iter().map(|&at| {
        let values =
            Vec::from_iter(columns.iter().map(|(steps, unit)| rounded(steps.at(at) * unit)));
        has_nines |= values.iter().copied().any(ValidRange::is_missing_code);
        [model.clock.stamp(at)].into_iter().chain(values.into_iter().map(|it| it.to_string()))
    });
    draft.attach("weather.file", "weather.csv", csv(headings, rows));
    if !is_even(times.into_iter()) {
        draft.set("weather.fill", "hold");
    }
    if has_nines {
        // They have been checked against their own neighbours, which the table may lack.
        draft.set("weather.detect_missing", false);
    }
    if let Some([latitude, longitude]) = *site {
        draft.set("weather.latitude", rounded(latitude));
        draft.set("weather.longitude", rounded(longitude));
        draft.set("weather.utc_offset", model.clock.utc_offset());
    }
}

const SQUARE_FEET_IN_A_METRE: f64 = 1.0 / (FOOT * FOOT);

/// One quantity of the weather, as GridLAB-D writes it.
struct WeatherColumn {
    /// What a file's column may be called. The first is also a climate's property.
    names: &'static str,
    unit: &'static str,
    range: ValidRange,
    /// Where the SI scale starts, and how many of its units one of ours is.
    scale: [f64; 2],
}

impl WeatherColumn {
    const TEMPERATURE: Self = Self {
        names: "temperature",
        unit: "degF",
        range: ValidRange::TEMPERATURE,
        scale: [32.0, 5.0 / 9.0],
    };
    const HUMIDITY: Self =
        Self { names: "humidity", unit: "pu", range: ValidRange::HUMIDITY, scale: [0.0, 1.0] };
    const DIRECT: Self = Self {
        names: "solar_direct solar_dir",
        unit: "W/sf",
        range: ValidRange::IRRADIANCE,
        scale: [0.0, SQUARE_FEET_IN_A_METRE],
    };
    const DIFFUSE: Self = Self { names: "solar_diffuse solar_diff", ..Self::DIRECT };

    fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or(self.names)
    }

    /// Refuses the first value before `end` that is impossible, or that marks a missing one in a
    /// series that `is_recorded`. The `error` points at where a time's value is written.
    fn check(
        &self,
        steps: &Steps,
        end: i64,
        is_recorded: bool,
        error: impl FnOnce(i64, String) -> Read<Diagnostic>,
    ) -> Read {
        let ([zero, size], Self { unit, range, .. }) = (self.scale, self);
        let reading = |(_, value)| {
            let si = (value - zero) * size;
            range.possible.contains(&si).then(|| (rounded(value), si))
        };
        let codes = range.codes(steps.iter().map(reading));
        let first = steps.iter().take_while(|&(at, _)| at <= 0).count().saturating_sub(1);
        let mut reached = steps.iter().enumerate().skip(first).take_while(|(_, it)| it.0 < end);
        let Some((index, (at, value))) = reached
            .find(|(index, step)| reading(*step).is_none() || is_recorded && codes.contains(index))
        else {
            return Ok(());
        };
        let (problem, help) = if codes.contains(&index) {
            ("marks a missing value", ValidRange::REMEDY.to_owned())
        } else {
            let [least, most] =
                [range.possible.start(), range.possible.end()].map(|si| si / size + zero);
            let help = format!("give a reading from {least:.1} to {most:.1}, in `{unit}`");
            ("is impossible, or marks a missing value", help)
        };
        let problem = format!("`{}` in `{}` {problem}", rounded(value), self.name());
        Err(error(at.max(0), problem)?.help(help))
    }
}

const COLUMNS: [WeatherColumn; 4] = [
    WeatherColumn::TEMPERATURE,
    WeatherColumn::HUMIDITY,
    WeatherColumn::DIRECT,
    WeatherColumn::DIFFUSE,
];
/// GridLAB-D's other columns, which do not affect a house.
const UNUSED: &str = "solar_global global_horizontal_extra wind_speed wind_dir opq_sky_cov \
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

/// Reads a file of GridLAB-D's `csv_reader`: `$name=value` lines, a header, and stamped rows.
fn read_csv(file: Value, reader: Object, clock: &Clock) -> Read<Conditions> {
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
    for (column, steps) in COLUMNS.iter().zip(&columns) {
        column.check(steps, clock.seconds, true, |at, problem| {
            let row = samples.iter().rfind(|sample| sample.0 <= at).map_or(first, |it| it.1);
            Ok(source.error(row.span.clone(), problem))
        })?;
    }
    let [temperature, humidity, direct, diffuse] = columns;

    let setting = |name, most: f64| {
        let Some((text, span)) = settings.get(name) else { return reader.number(name, "") };
        let number = number(text, marks(&source)).filter(|number| number.abs() <= most);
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
    let (mut settings, mut rows, marks) = (HashMap::new(), Vec::new(), marks(source));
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
                values[column] = number(cell, marks).ok_or_else(|| {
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
        is_among(name, UNUSED) || COLUMNS.iter().any(|column| is_among(name, column.names))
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

//! `climate` objects, as the `[weather]` of a scenario.
//!
//! The run's weather is written as a table if it is interpolated, has 29 February, or is a TMY2
//! file under daylight saving. A model with panels keeps its TMY file, which is then interpolated
//! linearly. A `csv_reader` and players are checked like plain weather, in GridLAB-D's units.
//!
//! A climate with no file and no temperature is listed as changing results, and stays at 59 °F. One
//! with no file and no `latitude` gives GridLAB-D's houses temperatures that are not numbers, but
//! here they are sound. Interpolated weather has a row every five minutes, and 29 February has the
//! weather of 1 March, as in GridLAB-D.
//!
//! A reader's file may have a title, and semicolons or tabs with decimal commas. `70,500`, which
//! could be thousands, is refused. So is a heading that GridLAB-D does not know, such as `RH`, if
//! the humidity or the sun has no column.

use std::collections::HashMap;
use std::ops::Range;

use gridwitness_power_sim::glm::{Effect, Object, Value, is_among};
use gridwitness_power_sim::{ValidRange, Weather};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::quantity::FOOT;
use gridwitness_sim_core::{Diagnostic, SimTime, Source};
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use super::Read;
use super::clock::{Clock, civil};
use super::draft::{Draft, csv, is_even, rounded};
use super::model::{Model, expect, open};
use super::player::{self, cells, data_lines, marks, number};
use super::signal::Steps;

/// GridLAB-D moves the sun at every stop of its clock, and a table places it once in each row.
const SUN_STEP: usize = 900;

/// GridLAB-D interpolates at every stop of its clock, and a table at this interval.
const INTERPOLATION_STEP: i64 = 300;
/// What a scenario sizes equipment for, unless it has a year's file.
const USUAL_DESIGN: [f64; 2] = [95.0, 0.0];

/// What houses need to know of the weather. Temperatures are in °F.
pub(super) struct Climate {
    /// What cooling and heating are sized for, unless each house says so itself.
    pub(super) design: Option<[f64; 2]>,
    /// What the scenario sizes them for, unless it is told.
    pub(super) implied: [f64; 2],
    pub(super) coldest: f64,
    pub(super) hottest: f64,
    /// A bound on the mean irradiance of the walls, in W/ft².
    pub(super) brightest: f64,
    /// What solar panels need, if the scenario's weather has a sun that they can use.
    pub(super) sun: Option<Sun>,
}

pub(super) struct Sun {
    pub(super) latitude: Option<f64>,
    /// The share of its light that the ground reflects.
    pub(super) albedo: f64,
}

impl Sun {
    fn of(climate: Object, latitude: Option<f64>) -> Read<Self> {
        Ok(Self { latitude, albedo: climate.number("ground_reflectivity", "pu")?.unwrap_or(0.3) })
    }
}

/// Weather in GridLAB-D's units: °F, a share of 1, and W/ft².
struct Conditions {
    temperature: Steps,
    humidity: Steps,
    direct: Steps,
    diffuse: Steps,
    /// Latitude and longitude, if there is a direct sun to place.
    location: Option<[f64; 2]>,
}

impl Conditions {
    fn summary(&self, model: &Model, design: Option<[f64; 2]>) -> Climate {
        let in_run = |steps: &Steps| {
            let mut part = Steps::starting(0, steps.at(0));
            let later = steps.iter().filter(|(at, _)| (0..model.clock.seconds).contains(at));
            later.for_each(|(at, value)| part.push(at, value));
            part.extremes()
        };
        let [coldest, hottest] = in_run(&self.temperature);
        // The beam reaches the eight walls with under a third of its strength, on average.
        let brightest = in_run(&self.diffuse)[1] + in_run(&self.direct)[1] / 3.0;
        Climate { design, implied: USUAL_DESIGN, coldest, hottest, brightest, sun: None }
    }
}

/// Writes the weather.
pub(super) fn read<'a>(model: &mut Model<'a>, draft: &mut Draft) -> Read<Climate> {
    let Some(climate) = model.all("climate").next() else {
        if let Some(house) = model.all("house").next() {
            let why =
                "the model has no climate, so the weather is steady and sunless, as in GridLAB-D";
            house.pass_over_default("weather", Effect::Harmless, why);
        }
        let conditions = stand_in(model)?;
        write(&conditions, model, draft);
        return Ok(conditions.summary(model, None));
    };
    climate.take();
    climate.harmless("wind_speed wind_dir pressure solar_global city", "houses do not feel it");
    let is_csv = |file: Value| !file.text().contains(".tmy");
    // So a model that another program feeds can be given its weather without being edited.
    let file = model.setting("climate", "tmyfile").inspect(|_| _ = climate.get("tmyfile"));
    let conditions = match (file.or_else(|| climate.get("tmyfile")), climate.reference("reader")?) {
        (Some(file), Some(reader)) if is_csv(file) => read_csv(file, reader, &model.clock)?,
        (Some(file), reader) => {
            let why = "the climate's `tmyfile` is a TMY file, so GridLAB-D too ignores it";
            reader.into_iter().for_each(|reader| reader.pass_over(Effect::Harmless, why));
            return read_year(climate, file, model, draft);
        }
        (None, Some(_)) => {
            return Err(climate.error("this climate has a `reader` but no `tmyfile`"));
        }
        (None, None) => given(model, climate)?,
    };
    climate.harmless("interpolate", "GridLAB-D interpolates only a TMY file");
    climate.harmless("tz_meridian", "it places no sun");
    write(&conditions, model, draft);
    let high = climate.number("record.high", "degF")?.filter(|&high| high != 0.0);
    let low = climate.number("record.low", "degF")?;
    let design = [high.unwrap_or(USUAL_DESIGN[0]), low.unwrap_or(USUAL_DESIGN[1])];
    let sun =
        conditions.location.map(|[latitude, _]| Sun::of(climate, Some(latitude))).transpose()?;
    Ok(Climate { sun, ..conditions.summary(model, Some(design)) })
}

/// What GridLAB-D's houses have with no climate. They take its humidity of 75 for a share of 1.
fn stand_in(model: &Model) -> Read<Conditions> {
    let setting = |name, unit, usual| {
        model.setting("residential", name).map_or(Ok(usual), |value| value.number(unit))
    };
    let temperature = setting("default_outdoor_temperature", "degF", 74.0)?;
    let humidity = setting("default_humidity", "%", 75.0)?.min(1.0);
    let [temperature, humidity, direct, diffuse] =
        [temperature, humidity, 0.0, 0.0].map(|value| Steps::starting(0, value));
    Ok(Conditions { temperature, humidity, direct, diffuse, location: None })
}

/// Copies a TMY file if a scenario can apply its rows when GridLAB-D does, or else writes them out.
fn read_year(climate: Object, file: Value, model: &Model, draft: &mut Draft) -> Read<Climate> {
    let (source, clock) = (open(file)?, &model.clock);
    let year = Weather::parse_if_year(&source)?.ok_or_else(|| {
        source.error(0..0, "this is not a TMY2 or TMY3 file").help("a CSV file needs a `reader`")
    })?;
    let is_tmy2 = Weather::is_tmy2(&source);
    let orders = [("NONE", 0), ("LINEAR", 1), ("QUADRATIC", 2)];
    let order = climate.keyword("interpolate", &orders)?.unwrap_or(0);
    climate.harmless("temperature humidity tz_meridian", "the weather file overrides it");

    let conditions = play_year(&year, is_tmy2, order, clock);
    let extremes = [year.design_temperature(), year.heating_design_temperature()];
    let design = extremes.map(|it| rounded(it.fahrenheit()));
    let summary = conditions.summary(model, Some(design));
    let is_leap_day = |at| (clock.local(at).month(), clock.local(at).day()) == (2, 29);
    let has_leap_day = clock.marks(3600).any(is_leap_day);
    // A table has only the light on the walls, so panels need the file itself.
    if model.all("solar").next().is_none() && (is_tmy2 || order > 0 || has_leap_day) {
        write(&conditions, model, draft);
        return Ok(summary);
    }
    let name = if is_tmy2 { "weather.tmy2" } else { "weather.tmy3" };
    draft.attach("weather.file", name, source.text().to_owned());
    if !is_tmy2 {
        // GridLAB-D applies a row from its stamp on, though it describes the hour before.
        // Interpolated, the row is reached at its stamp, half an hour after its middle.
        draft.set("weather.delay", if order == 0 { "1h" } else { "30min" });
    }
    if order > 0 {
        draft.set("weather.interpolate", true);
    }
    if order == 2 {
        let why = "with solar panels, the weather moves in straight lines between its rows";
        climate.pass_over_default("interpolate", Effect::Harmless, why);
    }
    let is_summer_time = |at| clock.local(at) != clock.standard(at);
    if has_leap_day || is_tmy2 && (order > 0 || clock.marks(3600).any(is_summer_time)) {
        let why =
            "with solar panels, rows apply when the format says, and not when GridLAB-D has them";
        file.pass_over(Effect::ChangesResults, why);
    }
    // A TMY3 header ends with the latitude, the longitude and the height.
    let header = source.text().lines().next().unwrap_or_default();
    let latitude = header.rsplit(',').nth(2).and_then(|cell| cell.trim().parse().ok());
    Ok(Climate { implied: design, sun: Some(Sun::of(climate, latitude)?), ..summary })
}

/// A `year` as GridLAB-D plays it, through polynomials of this `order`. It keeps a TMY2 file on the
/// model's clock, and a TMY3 file an hour behind standard time. 29 February is 1 March.
fn play_year(year: &Weather, is_tmy2: bool, order: u8, clock: &Clock) -> Conditions {
    let new_year = date(2001, 1, 1);
    let row = |hour: i64| {
        let time = DateTime::from(new_year) + SignedDuration::from_hours(hour.rem_euclid(8760));
        let (outdoors, _) = year.at(time, SimTime::ZERO);
        let sun = outdoors.irradiance / SQUARE_FEET_IN_A_METRE;
        [outdoors.temperature.fahrenheit(), outdoors.humidity, sun]
    };
    let step = if order == 0 { 3600 } else { INTERPOLATION_STEP };
    let mut columns = [(); 3].map(|()| Steps::starting(0, 0.0));
    for at in clock.marks(step) {
        let now = clock.local(at);
        let day = date(2001, now.month(), 1).day_of_year() + i16::from(now.day()) - 2;
        let behind =
            if is_tmy2 { 0 } else { 1 + now.duration_since(clock.standard(at)).as_hours() };
        let hour = 24 * i64::from(day) + i64::from(now.hour()) - behind;
        let rows = [0, 1, 2].map(|ahead| row(hour + ahead));
        // The middle of the whole minutes that the step has, in hours.
        let x = (f64::from(now.minute()) + (step / 60 - 1) as f64 / 2.0) / 60.0;
        for (index, column) in columns.iter_mut().enumerate() {
            let [a, b, c] = rows.map(|row| row[index]);
            // Newton's forward differences. A sun that is steady for an hour stays so.
            let terms = [a, x * (b - a), x * (x - 1.0) / 2.0 * (c - 2.0 * b + a)];
            let count = if index == 2 && a == b { 1 } else { usize::from(order) + 1 };
            let [least, most] = [[f64::MIN, f64::MAX], [0.0, 1.0], [0.0, f64::MAX]][index];
            column.push(at, terms[..count].iter().sum::<f64>().clamp(least, most));
        }
    }
    let [temperature, humidity, diffuse] = columns;
    Conditions { temperature, humidity, direct: Steps::starting(0, 0.0), diffuse, location: None }
}

/// The weather that a climate's own properties give.
fn given<'a>(model: &mut Model<'a>, climate: Object<'a>) -> Read<Conditions> {
    if climate.peek("temperature").is_none() && model.player(climate, "temperature").is_none() {
        let why = "the climate has no weather of its own, so it stays at 59 degF; if another \
                   program feeds it, add `-D climate::tmyfile=FILE`";
        climate.pass_over_default("tmyfile", Effect::ChangesResults, why);
    }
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
        location: None,
    })
}

fn write(conditions: &Conditions, model: &Model, draft: &mut Draft) {
    let Conditions { temperature, humidity, direct, diffuse, location } = conditions;
    let end = model.clock.seconds;
    let changes = [temperature, humidity, direct, diffuse].into_iter().flat_map(Steps::iter);
    let sunny = (0..end).step_by(SUN_STEP).filter(|&at| direct.at(at) > 0.0);
    let times = changes.map(|(at, _)| at).filter(|at| (0..end).contains(at)).chain(sunny);

    let mut headings = vec!["time", "temperature (degF)", "humidity (%)"];
    let mut columns =
        vec![(temperature, 1.0), (humidity, 100.0), (diffuse, SQUARE_FEET_IN_A_METRE)];
    match location {
        Some(_) => {
            headings.extend(["dhi (W/m2)", "dni (W/m2)"]);
            columns.push((direct, SQUARE_FEET_IN_A_METRE));
        }
        None => headings.push("wall_irradiance (W/m2)"),
    }
    let mut has_nines = false;
    let times = model.clock.rows(times.chain([0, end]));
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
    if let Some([latitude, longitude]) = *location {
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

impl Row {
    fn in_year(&self) -> (i8, i8, jiff::civil::Time) {
        (self.stamp.month(), self.stamp.day(), self.stamp.time())
    }
}

/// Reads a file of GridLAB-D's `csv_reader`: `$name=value` lines, a header, and stamped rows.
fn read_csv(file: Value, reader: Object, clock: &Clock) -> Read<Conditions> {
    reader.take();
    reader.harmless("city_name state_name timezone", "it only describes the location");
    // GridLAB-D only checks that the climate's own file is there.
    let file = reader.get("filename").unwrap_or(file);
    let source = open(file)?;
    let (settings, rows) = parse(&source, reader.get("columns"))?;
    if let Some([_, row]) = rows.array_windows().find(|[a, b]| a.in_year() >= b.in_year()) {
        let line = source.line(row.span.start);
        let why = format!("line {line} does not advance in the year; GridLAB-D discards such rows");
        file.pass_over(Effect::ChangesResults, &why);
    }
    if settings.contains_key("timefmt") {
        file.pass_over(Effect::ChangesResults, "its `$timefmt` is not applied");
    }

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
    let location = match direct.iter().any(|(_, sun)| sun > 0.0) {
        true => {
            // GridLAB-D places the sun by the reader's zone, and a scenario by the clock's.
            let zone = setting("timezone_offset", 14.0)?;
            if zone.is_none() && clock.utc_offset() != 0.0 {
                let why = "the sun keeps the clock's time zone, where GridLAB-D's keeps UTC";
                reader.pass_over_default("timezone_offset", Effect::ChangesResults, why);
            }
            let shift = zone.map_or(0.0, |zone| 15.0 * (clock.utc_offset() - zone));
            let east = angle("long_deg", 180.0, "long_min")? + shift;
            Some([angle("lat_deg", 90.0, "lat_min")?, (east + 180.0).rem_euclid(360.0) - 180.0])
        }
        false => None,
    };
    reader.harmless("lat_deg lat_min long_deg long_min timezone_offset", "it places no sun");
    Ok(Conditions { temperature, humidity, direct, diffuse, location })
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

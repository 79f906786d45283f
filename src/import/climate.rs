//! `climate` objects, as the `[weather]` of a scenario.

use std::collections::BTreeSet;

use gridwitness_power_sim::glm::{Object, Value};
use gridwitness_power_sim::{Gauge, Weather};

use super::draft::{Draft, csv, rounded};
use super::measure::{Measure, SQUARE_FEET_IN_A_METRE};
use super::model::Model;
use super::property::{expect, open};
use super::signal::Steps;
use super::{Read, player, weather_file};

/// GridLAB-D moves the sun at every stop of its clock, and a table places it once in each row.
const SUN_STEP: usize = 900;

/// Weather in GridLAB-D's units: °F, a share of 1, and W/ft².
pub(super) struct Conditions {
    pub(super) temperature: Steps,
    pub(super) humidity: Steps,
    pub(super) direct: Steps,
    pub(super) diffuse: Steps,
    /// Latitude and longitude, if there is a direct sun to place.
    pub(super) site: Option<[f64; 2]>,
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
        (Some(file), Some(reader)) => weather_file::read(file, reader, &model.clock)?,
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
    let mut steps = |measure: Measure, usual| -> Read<Steps> {
        let signal = model.signal(climate, measure.name(), measure.unit, usual)?;
        let (steps, player) = (model.steps(&signal), model.player(climate, measure.name()));
        measure.check(&steps, model.clock.seconds, player.is_some(), |at, problem| {
            if let Some(player) = player {
                let source = open(player.require("file")?)?;
                if let Some(span) = player::span_at(&source, &model.clock, player, at)? {
                    return Ok(source.error(span, problem));
                }
            }
            Ok(climate.require(measure.name())?.error(problem))
        })?;
        Ok(steps)
    };
    expect(climate, "solar_direct", "0", "a direct sun needs a weather file");
    Ok(Conditions {
        temperature: steps(Measure::TEMPERATURE, 59.0)?,
        humidity: steps(Measure::HUMIDITY, 0.75)?,
        direct: Steps::starting(0, 0.0),
        diffuse: steps(Measure::DIFFUSE, 0.0)?,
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
    let rows = BTreeSet::from_iter(times.chain([0, end])).into_iter().map(|at| {
        let cells = columns.iter().map(move |(steps, unit)| cell(steps.at(at) * unit));
        [model.clock.stamp(at)].into_iter().chain(cells)
    });
    draft.attach("weather.file", "weather.csv", csv(headings, rows));
    if let Some([latitude, longitude]) = *site {
        draft.set("weather.latitude", rounded(latitude));
        draft.set("weather.longitude", rounded(longitude));
        draft.set("weather.utc_offset", model.clock.utc_offset());
    }
}

/// A value that has been checked, and that the scenario's reader must not take for a missing one.
fn cell(value: f64) -> String {
    let value = rounded(value);
    if Gauge::is_nines(value) { rounded(value + 1e-9) } else { value }.to_string()
}

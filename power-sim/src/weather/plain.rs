//! Weather in a plain table: times, temperatures and, if known, humidity and sun.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_sim_core::quantity::{Irradiance, Quantity, Temperature};
use gridwitness_sim_core::series::{Series, Step, TIME_COLUMNS, beside_the_time};
use gridwitness_sim_core::table::{Column, Table};
use gridwitness_sim_core::{Diagnostic, Inputs, Invalid, Source};

use super::missing::{Readings, ValidRange, spike_warning};
use super::sun::Site;
use super::{Outdoors, WeatherSettings};

const TEMPERATURE: &[&str] =
    &["temperature", "temp", "outdoor", "outdoor temperature", "air temperature", "dry bulb"];
const HUMIDITY: &[&str] = &["humidity", "relative humidity", "rh", "rhum", "outdoor rh"];
const WALL: &[&str] = &["wall irradiance", "incident solar"];
const DIRECT: &[&str] = &["dni", "direct normal", "solar direct"];
const DIFFUSE: &[&str] = &["dhi", "diffuse horizontal", "solar diffuse"];
const GLOBAL: &[&str] = &["ghi", "global horizontal", "solar global"];
/// Parts of a heading that seems meant for the sun.
const SUN_STEMS: &[&str] = &[
    "solar",
    "insol",
    "irradiance",
    "radiation",
    "dni",
    "dhi",
    "ghi",
    "direct ",
    "diffuse",
    "w/m",
];

/// The relative humidity of a table that gives none.
const USUAL_HUMIDITY: f64 = 0.5;

/// The weather, and what there is to warn of.
pub(super) fn read(
    source: &Source,
    settings: &WeatherSettings,
    inputs: &Inputs,
) -> Result<(Series<Outdoors>, Vec<String>), Invalid> {
    let table = Table::read(source, &[&TIME_COLUMNS, TEMPERATURE, HUMIDITY].concat())?;
    let temperature = find::<Temperature>(&table, TEMPERATURE)?.ok_or_else(|| {
        let problem = "this is not TMY3, EPW or a table with a column `temperature`";
        table.header().cell(0).error(problem).help("head a table like `time,temperature (degC)`")
    })?;
    let temperature = Readings::new(&table, temperature, &ValidRange::TEMPERATURE, settings);
    let (humidity, sun) = (humidity(&table, settings)?, Sun::find(&table, settings)?);
    let mut is_reached = vec![false; table.rows().len()];
    let series = Series::read(&table, inputs, settings.after_end, |step| {
        is_reached[step.index] = true;
        let humidity = humidity.as_ref().map(|humidity| humidity.at(step));
        Ok(Outdoors {
            temperature: temperature.at(step)?,
            humidity: humidity.transpose()?.map_or(USUAL_HUMIDITY, |share| share.min(1.0)),
            irradiance: sun.on_walls(step)?,
        })
    })?;
    let spikes = spike_warning(temperature.all(&table), |index| {
        is_reached[index].then(|| table.row(index).cell(temperature.column.index))
    });
    let unread = unread_warning(&table, humidity.is_some(), !matches!(sun, Sun::None))?;
    Ok((series, unread.into_iter().chain(spikes).collect()))
}

/// No list of headings is complete, so what seems absent may be in a column that was passed over.
fn unread_warning(
    table: &Table,
    has_humidity: bool,
    has_sun: bool,
) -> Result<Option<String>, Diagnostic> {
    let (absent, headings) = match (has_humidity, has_sun) {
        (true, true) => return Ok(None),
        (false, true) => ("no humidity (50% is used)", "`humidity (%)`"),
        (true, false) => ("no sun", "`ghi`, `dni` and `dhi`, or `wall_irradiance`"),
        (false, false) => (
            "no humidity (50% is used) and no sun",
            "`humidity (%)`, `ghi`, `dni` and `dhi`, or `wall_irradiance`",
        ),
    };
    let mut known = vec![find::<Temperature>(table, TEMPERATURE)?, find::<f64>(table, HUMIDITY)?];
    for names in [WALL, DIRECT, DIFFUSE, GLOBAL] {
        known.push(find::<Irradiance>(table, names)?);
    }
    let mut unread = beside_the_time(table)?;
    unread.retain(|(index, _)| known.iter().flatten().all(|column| column.index != *index));
    let names = Vec::from_iter(unread.iter().map(|(_, heading)| format!("`{}`", heading.text())));
    Ok(unread.first().map(|(_, heading)| {
        heading.warning(format_args!(
            "passed over {}, and found {absent}; to use a column, head it {headings}",
            names.join(", ")
        ))
    }))
}

fn find<Q: Quantity>(table: &Table, names: &[&str]) -> Result<Option<Column>, Diagnostic> {
    let mut found = names.iter().filter_map(|name| table.find::<Q>(name).transpose());
    match (found.next().transpose()?, found.next().transpose()?) {
        (Some(first), Some(second)) => {
            let [first, second] = [first, second].map(|column| table.header().cell(column.index));
            let problem = format!("`{}` and `{}` mean the same", first.text(), second.text());
            Err(second.error(problem).help("remove or rename the one that is not to be used"))
        }
        (only, _) => Ok(only),
    }
}

/// Other columns are passed over, but not one that seems meant for what was not found.
fn refuse_lookalike(table: &Table, stems: &[&str], help: &str) -> Result<(), Diagnostic> {
    let lookalike = table.header().cells().find(|heading| {
        let text = heading.text().to_lowercase();
        let mut words = text.split(|letter: char| !letter.is_alphabetic());
        let is_like = stems.iter().any(|stem| text.contains(stem))
            || words.any(|word| word.len() > 4 && nearest(word, stems).is_some());
        // The wind's direction is not the direct sun.
        is_like && !text.contains("wind")
    });
    lookalike.map_or(Ok(()), |heading| {
        Err(heading.error(format!("the column `{}` would not be used", heading.text())).help(help))
    })
}

fn humidity(
    table: &Table,
    settings: &WeatherSettings,
) -> Result<Option<Readings<f64>>, Diagnostic> {
    let Some(mut column) = find::<f64>(table, HUMIDITY)? else {
        let help = "call relative humidity `humidity (%)`, or remove the column";
        return refuse_lookalike(table, &["humid", "humidity"], help).map(|()| None);
    };
    // Most rows decide, so that one code of 99 does not turn a column of shares into percentages.
    let numbers = table.rows().filter_map(|row| Some(row.cell(column.index).number().ok()?.0));
    let count = |range: Range<f64>| numbers.clone().filter(|it| range.contains(it)).count();
    if column.unit.is_empty() && count(1.1..110.0) > count(0.0..1.1) {
        column.unit = "%".to_owned();
    }
    Ok(Some(Readings::new(table, column, &ValidRange::HUMIDITY, settings)))
}

/// What a table says of the sun.
enum Sun {
    None,
    Wall(Readings<Irradiance>),
    DirectAndDiffuse(Site, Readings<Irradiance>, Readings<Irradiance>),
    Global(Site, Readings<Irradiance>),
}

impl Sun {
    fn find(table: &Table, settings: &WeatherSettings) -> Result<Self, Invalid> {
        let column = |names| {
            let found = find::<Irradiance>(table, names)?;
            Ok::<_, Diagnostic>(found.map(|mut column| {
                if column.unit.is_empty() {
                    column.unit = "W/m2".to_owned();
                }
                Readings::new(table, column, &ValidRange::IRRADIANCE, settings)
            }))
        };
        Ok(match (column(WALL)?, column(DIRECT)?, column(DIFFUSE)?, column(GLOBAL)?) {
            (Some(wall), ..) => Self::Wall(wall),
            (_, Some(direct), Some(diffuse), _) => {
                Self::DirectAndDiffuse(settings.site()?, direct, diffuse)
            }
            (.., Some(global)) => Self::Global(settings.site()?, global),
            _ => {
                let help = "give the sun as `dni` and `dhi`, as `ghi` or as `wall_irradiance`";
                refuse_lookalike(table, SUN_STEMS, help).map(|()| Self::None)?
            }
        })
    }

    /// The mean irradiance of the walls, with the sun where it stands halfway through the step.
    fn on_walls(&self, step: Step<'_>) -> Result<f64, Diagnostic> {
        let read = |sun: &Readings<Irradiance>| sun.at(step).map(|sun| sun.0.max(0.0));
        let midway = step.from.saturating_add(step.length / 2);
        let hour = midway.duration_since(midway.start_of_day()).as_secs_f64() / 3600.0;
        let day = midway.day_of_year();
        Ok(match self {
            Self::None => 0.0,
            Self::Wall(wall) => read(wall)?,
            Self::DirectAndDiffuse(site, direct, diffuse) => {
                site.wall_irradiance(day, hour, read(direct)?, read(diffuse)?)
            }
            Self::Global(site, global) => {
                let (direct, diffuse) = site.split_global(day, hour, read(global)?);
                site.wall_irradiance(day, hour, direct, diffuse)
            }
        })
    }
}

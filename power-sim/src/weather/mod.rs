//! Outdoor conditions over time: from a file, a built-in day or an explicit series.

mod file;
mod sun;
#[cfg(test)]
mod tests;

use std::f64::consts::PI;
use std::sync::Arc;

use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::{Diagnostic, Duration, FilePath, SimTime, Source};
use jiff::civil::{Date, DateTime, date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use sun::Site;

const HOUR: u64 = Duration::from_secs(3600).as_nanos();

/// Hourly weather is laid out on this year's calendar, which has a place for every date.
const LEAP_YEAR: i16 = 2000;

/// Where the weather comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WeatherSettings {
    /// A TMY3 or EPW file. Without one, every day is the built-in summer design day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FilePath>,
}

/// The weather at one time, as a house feels it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outdoors {
    /// The dry-bulb temperature.
    pub temperature: Temperature,
    /// Relative humidity, from 0 to 1.
    pub humidity: f64,
    /// Sunlight on a vertical wall, averaged over the compass, in W/m².
    pub irradiance: f64,
}

/// Outdoor conditions for any time, constant between changes. Clones share the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Weather(Record);

#[derive(Clone, Debug, PartialEq)]
enum Record {
    /// Every hour of one day, or of a leap year, repeated for ever.
    Hourly(Arc<[Outdoors]>),
    Series(Arc<[(SimTime, Outdoors)]>),
}

impl Weather {
    /// Reads a year of hourly weather in the TMY3 or EPW format, whichever the text is in.
    ///
    /// A row covers the hour that ends at its stamp. The year repeats, and if it has no
    /// 29 February, the 28th stands in. A missing value in a column that is used is an error.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        Ok(Self(Record::Hourly(file::read(source)?.into())))
    }

    /// A clear, hot July day at 36° north, from 22 °C before dawn to 35 °C in the afternoon.
    pub fn design_day() -> Self {
        const DAY_OF_YEAR: i16 = 202;
        let site = Site::new(36.0, 0.0, 0.0);
        let hours = (1..=24).map(|hour| {
            // Ten hours of warming until 15:30, then fourteen of cooling.
            let since_dawn = f64::from((hour + 18) % 24);
            let phase = (since_dawn / 10.0).min((24.0 - since_dawn) / 14.0);
            let warmth = (1.0 - libm::cos(PI * phase)) / 2.0;
            let height = site.sun_height(DAY_OF_YEAR, hour);
            let direct = if height > 0.0 { 1050.0 * libm::exp(-0.2 / height) } else { 0.0 };
            Outdoors {
                temperature: Temperature(22.0 + 13.0 * warmth),
                humidity: 0.65 - 0.35 * warmth,
                irradiance: site.wall_irradiance(DAY_OF_YEAR, hour, direct, 0.13 * direct),
            }
        });
        Self(Record::Hourly(hours.collect()))
    }

    /// Conditions that each hold from their time in the run until the next, and the last for ever.
    ///
    /// `None` unless the times start at zero and rise.
    pub fn series(changes: Vec<(SimTime, Outdoors)>) -> Option<Self> {
        let usable = changes.first()?.0 == SimTime::ZERO && changes.is_sorted_by(|a, b| a.0 < b.0);
        usable.then(|| Self(Record::Series(changes.into())))
    }

    /// What air conditioners are sized for: the hottest hour, or 95 °F for a series, which need
    /// not include a summer.
    pub fn design_temperature(&self) -> Temperature {
        match &self.0 {
            Record::Hourly(hours) => {
                Temperature(hours.iter().map(|hour| hour.temperature.0).fold(f64::MIN, f64::max))
            }
            Record::Series(_) => Temperature::from_fahrenheit(95.0),
        }
    }

    /// The conditions at `now` in a run that began at `start`, and when they next change.
    pub fn at(&self, start: DateTime, now: SimTime) -> (Outdoors, SimTime) {
        match &self.0 {
            Record::Hourly(hours) => {
                let midnight = start.start_of_day();
                let clock = start.duration_since(midnight).as_nanos() + i128::from(now.as_nanos());
                let (hour, into_hour) = (clock / i128::from(HOUR), clock % i128::from(HOUR));
                let day = calendar_place(start.date(), (hour / 24) as i64);
                let outdoors = hours[(24 * day + (hour % 24) as usize) % hours.len()];
                (outdoors, now + Duration::from_nanos(HOUR - into_hour as u64))
            }
            Record::Series(changes) => {
                let next = changes.partition_point(|&(from, _)| from <= now);
                (changes[next - 1].1, changes.get(next).map_or(SimTime::NEVER, |&(from, _)| from))
            }
        }
    }
}

/// Where the date `days` after `first` falls in a leap year, counted from 0.
fn calendar_place(first: Date, days: i64) -> usize {
    // The calendar repeats every 400 years, so no run has to count past its end.
    let first = date(LEAP_YEAR + first.year().rem_euclid(400), first.month(), first.day());
    let today = first.saturating_add(jiff::SignedDuration::from_hours(24 * days));
    date(LEAP_YEAR, today.month(), today.day()).day_of_year() as usize - 1
}

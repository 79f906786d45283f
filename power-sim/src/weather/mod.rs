//! Outdoor conditions over time: from a file, the built-in design days or an explicit series.

mod design_day;
mod file;
mod missing;
mod plain;
mod settings;
mod sun;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::series::Series;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime, Source};
use jiff::civil::{Date, DateTime, date};
use jiff::tz::Offset;

pub use missing::Gauge;
pub use settings::WeatherSettings;

const HOUR: u64 = Duration::from_secs(3600).as_nanos();

/// Hourly weather is laid out on this year's calendar, which has a place for every date.
const LEAP_YEAR: i16 = 2000;

/// The weather at one time, as a house feels it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outdoors {
    /// The dry-bulb temperature.
    pub temperature: Temperature,
    /// Relative humidity, from 0 to 1.
    pub humidity: f64,
    /// Sunlight on a vertical wall, averaged over the compass, in W/m².
    pub irradiance: f64,
}

impl Outdoors {
    /// Takes relative humidity from 0 to 1, and a wall's irradiance in W/m².
    pub fn new(temperature: Temperature, humidity: f64, irradiance: f64) -> Self {
        Self { temperature, humidity, irradiance }
    }
}

/// Outdoor conditions for any time, constant between changes. Clones share the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Weather {
    record: Record,
    coldest: Temperature,
    hottest: Temperature,
    utc_offset: Option<Offset>,
    /// How far an hourly record runs behind the clock.
    delay: Duration,
    warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Record {
    /// Every hour of a leap year, repeated for ever.
    Hourly(Arc<[Outdoors]>),
    /// The same, worked out as each hour is reached.
    DesignDays,
    Series(Series<Outdoors>),
}

impl Weather {
    /// Reads a year of hourly weather in the TMY3 or EPW format, whichever the text is in.
    ///
    /// A row covers the hour that ends at its stamp. The year repeats, and if it has no
    /// 29 February, the 28th stands in. A missing value in a column that is used is an error.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        Self::parse_if_year(source)?.ok_or_else(|| {
            let help =
                "EPW starts with `LOCATION`, and TMY3's second line with `Date (MM/DD/YYYY)`";
            source.error(0..0, "this is neither a TMY3 nor an EPW weather file").help(help)
        })
    }

    /// As [`Self::parse`], but a text in neither format is no error.
    #[doc(hidden)]
    pub fn parse_if_year(source: &Source) -> Result<Option<Self>, Diagnostic> {
        Ok(file::read(source)?.map(Self::of_year))
    }

    fn of_year(year: file::Year) -> Self {
        let celsius = || year.hours.iter().map(|hour| hour.temperature.0);
        Self {
            coldest: Temperature(celsius().fold(f64::MAX, f64::min)),
            hottest: Temperature(celsius().fold(f64::MIN, f64::max)),
            utc_offset: offset(year.utc_offset),
            delay: Duration::ZERO,
            warnings: Vec::from_iter(year.warning),
            record: Record::Hourly(year.hours.into()),
        }
    }

    /// Only a measured year has the extremes that size equipment.
    fn of_part_of_year(record: Record) -> Self {
        let [coldest, hottest] = [0.0, 95.0].map(Temperature::from_fahrenheit);
        Self {
            record,
            coldest,
            hottest,
            utc_offset: None,
            delay: Duration::ZERO,
            warnings: Vec::new(),
        }
    }

    /// A clear day at 36° north for each date: from 22 to 35 °C on 21 July, and from -3 to 9 °C
    /// half a year later.
    pub fn design_day() -> Self {
        Self::of_part_of_year(Record::DesignDays)
    }

    /// Conditions that each hold from their time in the run until the next, and the last for ever.
    ///
    /// `None` unless the times start at zero and rise.
    pub fn series(changes: Vec<(SimTime, Outdoors)>) -> Option<Self> {
        Series::new(changes).map(Record::Series).map(Self::of_part_of_year)
    }

    /// What cooling is sized for: the hottest hour of a year's file, or else 95 °F.
    pub(crate) fn design_temperature(&self) -> Temperature {
        self.hottest
    }

    /// What heating is sized for: the coldest hour of a year's file, or else 0 °F.
    pub(crate) fn heating_design_temperature(&self) -> Temperature {
        self.coldest
    }

    /// The offset of the site's standard time from UTC, if the settings or the file give it.
    pub fn utc_offset(&self) -> Option<Offset> {
        self.utc_offset
    }

    /// What is doubtful in the file or the settings that it came from.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().cloned()
    }

    /// The conditions at `now` in a run that began at `start`, and when they next change.
    pub fn at(&self, start: DateTime, now: SimTime) -> (Outdoors, SimTime) {
        let hours = match &self.record {
            Record::Series(series) => return (series.at(now), series.next_change(now)),
            Record::Hourly(hours) => Some(hours),
            Record::DesignDays => None,
        };
        let start = start.saturating_sub(std::time::Duration::from_nanos(self.delay.as_nanos()));
        let midnight = start.start_of_day();
        let clock = start.duration_since(midnight).as_nanos() + i128::from(now.as_nanos());
        let (hour, into_hour) = (clock / i128::from(HOUR), clock % i128::from(HOUR));
        let (day, hour) = (calendar_place(start.date(), (hour / 24) as i64), (hour % 24) as usize);
        let outdoors =
            hours.map_or_else(|| design_day::outdoors(day, hour), |hours| hours[24 * day + hour]);
        (outdoors, now + Duration::from_nanos(HOUR - into_hour as u64))
    }
}

fn offset(hours: f64) -> Option<Offset> {
    Offset::from_seconds((hours * 3600.0).round() as i32).ok()
}

/// Where the date `days` after `first` falls in a leap year, counted from 0.
fn calendar_place(first: Date, days: i64) -> usize {
    // The calendar repeats every 400 years, so no run has to count past its end.
    let first = date(LEAP_YEAR + first.year().rem_euclid(400), first.month(), first.day());
    let today = first.saturating_add(jiff::SignedDuration::from_hours(24 * days));
    date(LEAP_YEAR, today.month(), today.day()).day_of_year() as usize - 1
}

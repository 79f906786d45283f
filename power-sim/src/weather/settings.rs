//! The `[weather]` table of a scenario.

use std::collections::BTreeMap;

use gridwitness_sim_core::series::{AfterEnd, Fill, RowSettings, Stamped};
use gridwitness_sim_core::{Duration, FilePath, Inputs, Invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sun::Location;
use super::{STEP, Weather, file, offset, plain, tmy2};

/// No time zone is further than this many hours from the sun's time; western China comes nearest.
const WIDEST_ZONE: f64 = 3.5;

/// Where the weather comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct WeatherSettings {
    /// A TMY2, TMY3, EPW or plain CSV file, which is recognised by its content. Without one, each
    /// date has built-in clear weather. A temperature that is over 30 K above or below both its
    /// neighbours is used, with a warning.
    ///
    /// In a TMY or EPW file the years are ignored, and 28 February stands in for a missing 29th. An
    /// EPW file may have several rows an hour if its `DATA PERIODS` line says so. A TMY2 file has
    /// fixed columns, so it must not be saved by a spreadsheet. A typical year whose months come
    /// from different years cannot be a plain file.
    ///
    /// In a plain file, `temperature` may also be headed `temp`, `outdoor`, `outdoor_temperature`,
    /// `air_temperature`, `dry_bulb`, `temp_air`, `temperature_2m`, `HourlyDryBulbTemperature` or
    /// `t2m`. `humidity` is in percent or from 0 to 1, and may be headed `relative_humidity`, `rh`,
    /// `relative_humidity_2m`, `HourlyRelativeHumidity` or `rh2m`.
    ///
    /// Irradiance is in W/m2. `wall_irradiance`, the mean over the walls, may be headed
    /// `incident_solar`; `dni` may be `direct_normal` or `direct_normal_irradiance`; `dhi` may be
    /// `diffuse_horizontal` or `diffuse_radiation`; and `ghi` may be `global_horizontal` or
    /// `shortwave_radiation`. With none of them there is no sun. Other columns are ignored, unless
    /// one looks like a humidity or an irradiance that would go unused. If the file has no humidity
    /// or no sun, a warning names the columns that were ignored.
    ///
    /// NSRDB's hourly rows are stamped at half past, and hold for that whole hour. Open-Meteo's
    /// radiation is the mean of the hour before its time, and is applied to that hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FilePath>,
    /// The hours by which local standard time is ahead of UTC, from -12 to 14; by default the
    /// file's own. It also aligns any series whose times have offsets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utc_offset: Option<f64>,
    /// Degrees north, which place the sun of a plain CSV file; by default the file's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latitude: Option<f64>,
    /// Degrees east, which place the sun of a plain CSV file; by default the file's own. One that
    /// is over 3.5 hours from `utc_offset` gets a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longitude: Option<f64>,
    /// What follows a plain CSV file's last row; by default, a run that outlasts it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_end: Option<AfterEnd>,
    /// Whether a possible reading that is all nines, such as 99.9 °F, -99 °F or 999 W/m², may be a
    /// plain CSV file's code for a missing value; by default true. It then counts as a code unless
    /// the nearest other reading before or after it is within 8 K, 30 points of humidity or 400
    /// W/m². An impossible reading, such as -9999, is never taken for a reading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detect_missing: Option<bool>,
    /// How much later than its format says each row of a TMY or EPW file applies, up to a day; by
    /// default 0s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Duration>,
    /// Whether the weather moves in a straight line from the middle of one row to that of the next,
    /// so that homes do not all feel a step on the hour; by default false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpolate: Option<bool>,
    /// How often interpolated weather changes, and the sun moves for solar panels, from 1s to 1h;
    /// by default 5min.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Duration>,
    /// The unit of a plain file's temperatures if it gives none: "degC", "degF" or "K". Without
    /// this key, NOAA's are taken for degF if any is over 60, or else for degC if any has decimals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature_unit: Option<String>,
    /// The column that holds the times; by default it is found by its cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_column: Option<String>,
    /// How dates are written, such as `"%d/%m/%Y"`, if the file does not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_format: Option<String>,
    /// The clock of times that have no offset: an IANA name such as `"America/Chicago"`, or an offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Which end of its interval a row's time is; by default the start, unless the file says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamped: Option<Stamped>,
    /// Only the rows that have these values in these columns are read.
    #[serde(rename = "where", skip_serializing_if = "BTreeMap::is_empty")]
    pub filter: BTreeMap<String, String>,
    /// What stands in for missing rows and values; by default, a run that reaches one is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fill: Option<Fill>,
}

impl WeatherSettings {
    /// Reads the file, in whichever format it is. Other series should then be read with
    /// [`Weather::utc_offset`] among their inputs.
    pub fn load(&self, inputs: &Inputs) -> Result<Weather, Invalid> {
        self.check()?;
        let (step, interpolate) = (self.step.unwrap_or(STEP), self.interpolate.unwrap_or(false));
        Ok(Weather { step, interpolate, ..self.read(inputs)? })
    }

    fn read(&self, inputs: &Inputs) -> Result<Weather, Invalid> {
        let utc_offset = self.utc_offset.and_then(offset).or(inputs.utc_offset);
        let Some(path) = &self.file else {
            self.refuse_plain_keys()?;
            self.refuse_delay()?;
            return Ok(Weather { utc_offset, ..Weather::design_day() });
        };
        let source = inputs.read("file", path)?;
        let read_year = || match tmy2::read(&source)? {
            None => file::read(&*inputs.sheet(&source)?, &source),
            year => Ok(year),
        };
        let Some(year) = inputs.once(&source, (), read_year)? else {
            self.refuse_delay()?;
            let question = (self, inputs.start, inputs.duration, inputs.utc_offset);
            let (weather, summary) =
                inputs.once(&source, question, || plain::read(&source, self, inputs))?;
            inputs.add_series(summary);
            return Ok(weather);
        };
        self.refuse_plain_keys()?;
        let agrees = self.utc_offset.is_none_or(|given| given == year.utc_offset);
        let problem = format!("is not the {} hours that the weather file gives", year.utc_offset);
        Invalid::unless(agrees, "utc_offset", &problem, "leave it out")?;
        let delay = self.delay.unwrap_or(Duration::ZERO);
        let span = |span: Duration| std::time::Duration::from_nanos(span.as_nanos());
        let start = inputs.start.saturating_sub(span(delay));
        year.check_covers(start, start.saturating_add(span(inputs.duration)))?;
        Ok(Weather { delay, ..Weather::of_year(year) })
    }

    /// A warning if the longitude and the offset from UTC cannot be those of one place.
    pub(super) fn warning(&self) -> Option<String> {
        let (longitude, utc_offset) = (self.longitude?, self.utc_offset?);
        let hours = ((utc_offset - longitude / 15.0 + 12.0).rem_euclid(24.0) - 12.0).abs();
        (hours > WIDEST_ZONE).then(|| {
            format!(
                "`weather.longitude` {longitude} and `utc_offset` {utc_offset} put the sun \
                 {hours:.0} hours off the clock; both are negative west of Greenwich"
            )
        })
    }

    pub(super) fn rows(&self) -> RowSettings {
        let (time_column, time_format) = (self.time_column.clone(), self.time_format.clone());
        let (zone, filter) = (self.zone.clone(), self.filter.clone());
        RowSettings {
            time_column,
            time_format,
            zone,
            stamped: self.stamped,
            filter,
            fill: self.fill,
        }
    }

    pub(super) fn location(&self) -> Result<Location, Invalid> {
        let need = |key, value: Option<f64>| {
            let help = "set `latitude`, `longitude` (east positive) and `utc_offset` (in hours)";
            value.ok_or_else(|| Invalid::new(key, "is needed to place this file's sun", help))
        };
        let (latitude, longitude) =
            (need("latitude", self.latitude)?, need("longitude", self.longitude)?);
        Ok(Location::new(latitude, longitude, need("utc_offset", self.utc_offset)?))
    }

    fn check(&self) -> Result<(), Invalid> {
        for (key, value, least, most, unit) in [
            ("utc_offset", self.utc_offset, -12.0, 14.0, "hours ahead of UTC, such as -8"),
            ("latitude", self.latitude, -90.0, 90.0, "degrees north"),
            ("longitude", self.longitude, -180.0, 180.0, "degrees east"),
        ] {
            let holds = value.is_none_or(|value| (least..=most).contains(&value));
            let problem = format!("must be from {least} to {most}");
            Invalid::unless(holds, key, &problem, &format!("give it in {unit}"))?;
        }
        let steps = Duration::from_secs(1)..=Duration::from_secs(3600);
        let is_usable = self.step.is_none_or(|step| steps.contains(&step));
        Invalid::unless(is_usable, "step", "must be from 1s to 1h", "the default is \"5min\"")?;
        let is_short = self.delay.is_none_or(|delay| delay <= Duration::from_secs(86_400));
        Invalid::unless(is_short, "delay", "must be at most a day", "GridLAB-D's is \"1h\"")
    }

    fn refuse_delay(&self) -> Result<(), Invalid> {
        let problem = "applies only to a TMY2, TMY3 or EPW file";
        Invalid::unless(self.delay.is_none(), "delay", problem, "leave it out")
    }

    fn refuse_plain_keys(&self) -> Result<(), Invalid> {
        let absent = [
            ("latitude", self.latitude.is_none()),
            ("longitude", self.longitude.is_none()),
            ("after_end", self.after_end.is_none()),
            ("detect_missing", self.detect_missing.is_none()),
            ("temperature_unit", self.temperature_unit.is_none()),
            ("time_column", self.time_column.is_none()),
            ("time_format", self.time_format.is_none()),
            ("zone", self.zone.is_none()),
            ("stamped", self.stamped.is_none()),
            ("where", self.filter.is_empty()),
            ("fill", self.fill.is_none()),
        ];
        absent.into_iter().try_for_each(|(key, is_absent)| {
            Invalid::unless(is_absent, key, "applies only to a plain CSV file", "leave it out")
        })
    }
}

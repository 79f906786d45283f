//! A series, as a scenario describes it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::civil::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outliers::is_lone_code;
use super::{Cycle, Series, SeriesSummary, TIME_COLUMNS, TimedRows, column, outliers};
use crate::quantity::Quantity;
use crate::{Duration, FilePath, Inputs, Invalid, SimTime, Source};

/// A value that changes in steps: give either `file` or `daily`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, bound(deserialize = "Q: Deserialize<'de>"))]
#[schemars(rename = "{Q}Series", bound = "Q: JsonSchema + Serialize")]
#[non_exhaustive]
pub struct SeriesSettings<Q> {
    /// A CSV or .xlsx table with a column of dates and times, or of `time_s` in seconds from the
    /// start. Give either this or `daily`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FilePath>,
    /// The heading of the column that holds the values. Without it, the only column with numbers is
    /// used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The unit of the values, if neither the heading, the cells nor a column such as `units` gives
    /// it. It must not contradict the heading. Prices are per kWh unless a unit such as `$/MWh` or
    /// `ct/kWh` says otherwise. Energy in `Wh`, `kWh` or `MWh` is divided by the length of its row
    /// to give power, but the running total of a meter is refused. This key is required if the
    /// file mentions MWh or cents in a way that is no unit, or if only a remark speaks of kWh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// What follows the file's last row. Without it, a run that outlasts the file is refused, and
    /// so is a file of one row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_end: Option<AfterEnd>,
    /// Whether a value such as -999 or 9999 counts as missing when no neighbour is half as large.
    /// Without it, this is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detect_missing: Option<bool>,
    /// The heading of the column that holds the times. Without it, the column is found by its
    /// cells. Of several, `time` is preferred, then one that starts or ends an interval, then one
    /// in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_column: Option<String>,
    /// How dates are written, in the codes of `strftime`, such as `"%d/%m/%Y"`. It need not cover a
    /// usual time of day. Without it, the form is found from the cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_format: Option<String>,
    /// The time zone of times that have no offset: an IANA name such as `"America/Chicago"`, with
    /// its daylight saving, or `"UTC"`, or an offset such as `"-06:00"`. Without it, the zone is
    /// what the file says, or else the standard time of the location.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Which end of its interval a row's time is. Without it, this is the start, unless the file
    /// says otherwise, as a heading `HourEnding` does. Some files need `"end"` and do not say so,
    /// such as NYISO's real-time prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamped: Option<Stamped>,
    /// Reads only the rows that have these values in these columns, in any letter case, as in
    /// `where.Location = "NORTH"`. Without it, all rows are read.
    #[serde(rename = "where", skip_serializing_if = "BTreeMap::is_empty")]
    pub filter: BTreeMap<String, String>,
    /// What stands in for missing rows and values. Without it, a run that reaches one is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fill: Option<Fill>,
    /// The value from each time of day on, such as `"06:00"` or `"06:00:30"`, the same every day.
    /// The last one carries over midnight. It takes no other key beside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daily: Option<BTreeMap<String, Q>>,
}

impl<Q> Default for SeriesSettings<Q> {
    fn default() -> Self {
        let (file, column, unit, after_end, detect_missing, daily) = Default::default();
        let (time_column, time_format, zone, stamped, filter, fill) = Default::default();
        Self {
            file,
            column,
            unit,
            after_end,
            detect_missing,
            daily,
            time_column,
            time_format,
            zone,
            stamped,
            filter,
            fill,
        }
    }
}

/// Which rows of a series or weather file are read, and what their times mean.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RowSettings {
    /// See [`SeriesSettings::time_column`].
    pub time_column: Option<String>,
    /// See [`SeriesSettings::time_format`].
    pub time_format: Option<String>,
    /// See [`SeriesSettings::zone`].
    pub zone: Option<String>,
    /// See [`SeriesSettings::stamped`].
    pub stamped: Option<Stamped>,
    /// See [`SeriesSettings::filter`].
    pub filter: BTreeMap<String, String>,
    /// See [`SeriesSettings::fill`].
    pub fill: Option<Fill>,
}

/// Which end of its interval a row's time is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stamped {
    /// A row holds from its time on.
    Start,
    /// A row holds up to its time.
    End,
}

/// What stands in for missing rows and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fill {
    /// The last value before them.
    Hold,
}

/// What follows the last row of a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AfterEnd {
    /// It starts again from its first row.
    Repeat,
    /// The last value stays.
    Hold,
}

impl<Q: Quantity> SeriesSettings<Q> {
    /// Reads the series, and makes sure that it covers the run.
    pub fn load(&self, inputs: &Inputs) -> Result<Series<Q>, Invalid> {
        self.load_within(inputs, Q::from_si(f64::MIN)..=Q::from_si(f64::MAX))
    }

    /// As [`Self::load`], and refuses a value that is not among those `allowed`.
    pub fn load_within(
        &self,
        inputs: &Inputs,
        allowed: RangeInclusive<Q>,
    ) -> Result<Series<Q>, Invalid> {
        let limits = format!("keep it from {} to {}", allowed.start(), allowed.end());
        self.load_limited(inputs, allowed, &limits)
    }

    /// As [`Self::load_within`], with the `remedy` for such a value: "keep it below `limit`".
    pub fn load_limited(
        &self,
        inputs: &Inputs,
        allowed: RangeInclusive<Q>,
        remedy: &str,
    ) -> Result<Series<Q>, Invalid> {
        let (Self { column, unit, after_end, detect_missing, .. }, rows) = (self, &self.rows());
        let for_a_file = (column, unit, after_end, detect_missing, rows);
        let is_for_a_file = for_a_file != (&None, &None, &None, &None, &RowSettings::default());
        match (&self.file, &self.daily) {
            (Some(file), None) => {
                let (source, limits) =
                    (inputs.read("file", file)?, [allowed.start().si(), allowed.end().si()]);
                let question =
                    (for_a_file, inputs.start, inputs.duration, inputs.utc_offset, limits, remedy);
                let (series, summary) = inputs
                    .once(&source, question, || self.read(&source, inputs, &allowed, remedy))?;
                inputs.add_series(summary);
                Ok(series)
            }
            (None, Some(values)) if !is_for_a_file => {
                daily(values, inputs, &allowed, remedy).map_err(|invalid| invalid.under("daily"))
            }
            _ => Err(Invalid::new(
                "",
                "must have either `file` or `daily`",
                "give `daily` alone, or `file` with any of the other keys",
            )),
        }
    }

    fn rows(&self) -> RowSettings {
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

    fn read(
        &self,
        source: &Source,
        inputs: &Inputs,
        allowed: &RangeInclusive<Q>,
        remedy: &str,
    ) -> Result<(Series<Q>, SeriesSummary), Invalid> {
        let named = [&self.column, &self.time_column].into_iter().flatten().map(String::as_str);
        let likely = Vec::from_iter(TIME_COLUMNS.into_iter().chain(["year", "hour"]).chain(named));
        let rows = TimedRows::read(&inputs.table(source, &likely)?, self.rows(), inputs)?;
        let column = column::find::<Q>(&rows, self.column.as_deref(), self.unit.as_deref())?;
        let (table, detects) = (rows.table(), self.detect_missing != Some(false));
        let cell = |row| table.row(row).cell(column.index);
        let numbers = (0..table.rows().len()).map(|row| Some(cell(row).number().ok()?.0));
        let codes = outliers(numbers, |own, around| detects && is_lone_code(own, around));
        let filled = rows.filled(|row| cell(row).is_blank() || codes.contains(&row));
        let series = rows.series(self.after_end, |step| {
            let row = filled[step.index];
            if codes.contains(&row) {
                let help = "put a value there, or set `fill = \"hold\"` to keep the one before; if \
                            it is a real value, set `detect_missing = false`";
                let problem = format!("`{}` marks a missing value", cell(row).text());
                return Err(cell(row).error(problem).help(help));
            }
            cell(row).refuse_blank()?;
            column.limited(
                table.row(row),
                column::value(table, &column, row, step)?,
                allowed,
                remedy,
            )
        })?;
        let summary = rows.summary(column.index, series.range());
        Ok((series, summary))
    }
}

fn daily<Q: Quantity>(
    values: &BTreeMap<String, Q>,
    inputs: &Inputs,
    allowed: &RangeInclusive<Q>,
    remedy: &str,
) -> Result<Series<Q>, Invalid> {
    let since_midnight = |time: Time| time.duration_since(Time::midnight()).as_nanos() as u64;
    let mut steps = BTreeMap::new();
    for (text, &value) in values {
        let refuse = |problem, help: &str| Invalid::new("", problem, help).under(text);
        let time =
            Time::strptime("%H:%M", text.trim()).or_else(|_| Time::strptime("%T", text.trim()));
        let time =
            time.map_err(|_| refuse("is not a time of day", "write \"00:00\" to \"23:59\""))?;
        if !allowed.contains(&value) {
            return Err(refuse("is out of range", remedy));
        }
        if steps.insert(SimTime::from_nanos(since_midnight(time)), value).is_some() {
            return Err(refuse("is a time that is given twice", "remove one"));
        }
    }
    let Some((_, &overnight)) = steps.last_key_value() else {
        return Err(Invalid::new(
            "",
            "is empty",
            "give a value from some time on, such as \"06:00\"",
        ));
    };
    steps.entry(SimTime::ZERO).or_insert(overnight);
    let phase = Duration::from_nanos(since_midnight(inputs.start.time()));
    let cycle = Cycle { period: Duration::from_secs(86_400), phase };
    Ok(Series { steps: steps.into_iter().collect(), cycle: Some(cycle) })
}

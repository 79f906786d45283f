//! A series, as a scenario describes it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::civil::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outliers::is_lone_code;
use super::{Cycle, Series, TIME_COLUMNS, beside_the_time, outlier_warning, outliers};
use crate::quantity::Quantity;
use crate::table::{Column, Table};
use crate::{Diagnostic, Duration, FilePath, Inputs, Invalid, SimTime};

/// A value that changes in steps: give either `file` or `daily`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, bound(deserialize = "Q: Deserialize<'de>"))]
#[schemars(rename = "{Q}Series", bound = "Q: JsonSchema + Serialize")]
#[non_exhaustive]
pub struct SeriesSettings<Q> {
    /// A CSV table with a column `time` in ISO 8601, or `time_s` in seconds from the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FilePath>,
    /// The column that holds the values; by default the only one beside the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The unit of the column, if the file does not give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// What follows the file's last row; by default, a run that outlasts it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_end: Option<AfterEnd>,
    /// The value from each time of day on, such as `"06:00"`, the same every day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daily: Option<BTreeMap<String, Q>>,
}

impl<Q> Default for SeriesSettings<Q> {
    fn default() -> Self {
        Self { file: None, column: None, unit: None, after_end: None, daily: None }
    }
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
        let is_for_a_file =
            self.column.is_some() || self.unit.is_some() || self.after_end.is_some();
        match (&self.file, &self.daily) {
            (Some(file), None) => {
                let likely = Vec::from_iter(TIME_COLUMNS.into_iter().chain(self.column.as_deref()));
                let table = Table::read(&inputs.read("file", file)?, &likely)?;
                let column = self.column_of(&table)?;
                // Markets do clear at -999, so this is no reason to refuse the file.
                let numbers = table.rows().map(|row| Some(row.cell(column.index).number().ok()?.0));
                let (codes, mut used) = (outliers(numbers, is_lone_code), Vec::new());
                let series = Series::read(&table, inputs, self.after_end, |step| {
                    if codes.contains(&step.index) {
                        used.push(table.row(step.index).cell(column.index));
                    }
                    column.limited(step.row, &allowed, remedy)
                })?;
                inputs.warn(outlier_warning(&used, &format!("a value of `{}`", column.name)));
                Ok(series)
            }
            (None, Some(values)) if !is_for_a_file => {
                daily(values, inputs, &allowed, remedy).map_err(|invalid| invalid.under("daily"))
            }
            _ => Err(Invalid::new(
                "",
                "must have either `file` or `daily`",
                "give `daily` alone, or `file` with any of `column`, `unit` and `after_end`",
            )),
        }
    }

    fn column_of(&self, table: &Table) -> Result<Column, Diagnostic> {
        let mut others = beside_the_time(table)?.into_iter();
        let name = match (&self.column, others.next(), others.next()) {
            (Some(name), ..) => name.into(),
            (None, Some((_, only)), None) => only.text(),
            (None, None, _) => {
                let error = table.header().cell(0).error("there is no column beside the time");
                return Err(error.help("add one for the values"));
            }
            _ => {
                let problem = "there are several columns beside the time";
                let help = "say which holds the values, with `column = \"...\"`";
                return Err(table.header().cell(0).error(problem).help(help));
            }
        };
        let mut column = table.find::<Q>(&name)?.ok_or_else(|| table.lacks(&name))?;
        let heading = table.header().cell(column.index);
        if let Some(unit) = &self.unit {
            let (given, written) = (Q::in_unit(1.0, unit), Q::in_unit(1.0, &column.unit));
            if !column.unit.is_empty() && written.is_ok() && written != given {
                let problem = format!("this column is not in `{unit}`, as `unit` says");
                return Err(heading.error(problem).help("remove `unit`, or correct the heading"));
            }
            column.unit.clone_from(unit);
        }
        // A price is a plain number, so nothing else would show it to be many times too high.
        let is_plain = self.unit.is_none()
            && Q::in_unit(1.0, "").is_ok_and(|plain| Q::in_unit(1.0, &column.unit) == Ok(plain));
        let mention = Some(heading).filter(|cell| cell.text().to_lowercase().contains("mwh"));
        if let Some(cell) = mention.or_else(|| table.title_with("mwh"))
            && is_plain
            && !column.unit.to_lowercase().contains("kwh")
        {
            let help = "say what the values are in, with `unit = \"$/MWh\"` or `unit = \"$/kWh\"`";
            return Err(cell.error("this speaks of MWh, but prices are per kWh").help(help));
        }
        let mut mentions = [heading].into_iter().chain(table.title_with("cents"));
        if let Some(cell) = mentions.find(|cell| is_plain && speaks_of_cents(&cell.text())) {
            let help = "say what the values are in, with `unit = \"ct/kWh\"` or `unit = \"$/kWh\"`";
            let problem = "this speaks of cents, but prices are in whole currency";
            return Err(cell.error(problem).help(help));
        }
        Ok(column)
    }
}

fn speaks_of_cents(text: &str) -> bool {
    let text = text.to_lowercase();
    let mut words = text.split(|letter: char| !letter.is_alphabetic());
    text.contains('¢') || words.any(|word| ["cent", "cents", "ct", "cts", "pence"].contains(&word))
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

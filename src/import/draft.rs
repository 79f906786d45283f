//! The scenario and its files as they take shape.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use gridwitness_power_sim::glm::Object;
use gridwitness_sim_core::{Diagnostic, Duration};
use indexmap::IndexMap;
use toml::{Table, Value};

use super::clock::Clock;
use super::signal::Steps;
use super::{Import, Read};
use crate::apps::market_bid::MarketBid;
use crate::scenario::{Scenario, toml_text};
use crate::simulation::{RunOptions, Simulation};

pub(super) struct Draft<'a> {
    clock: Clock,
    settings: Table,
    /// Lines for the comment at the top of the scenario.
    remarks: Vec<&'static str>,
    files: IndexMap<String, String>,
    /// The file that holds each series' text.
    series: HashMap<String, String>,
    /// The object behind each row of each table.
    origins: HashMap<String, Vec<Object<'a>>>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(clock: &Clock) -> Self {
        let start = clock.standard(0).to_string().parse().expect("TOML's times are ISO's");
        let mut settings = Table::new();
        settings.insert("start".into(), Value::Datetime(start));
        settings.insert("duration".into(), duration(clock.seconds as f64));
        Self {
            clock: clock.clone(),
            settings,
            remarks: vec![
                "Imported from GridLAB-D; passed-over.csv lists what was left out.",
                "All times are standard time, with no daylight saving.",
            ],
            files: IndexMap::new(),
            series: HashMap::new(),
            origins: HashMap::new(),
        }
    }

    /// Sets the key at the dotted `path`.
    pub(super) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let (tables, key) = path.rsplit_once('.').expect("every key is in a table");
        let table = tables.split('.').fold(&mut self.settings, |table, name| {
            let inner = table.entry(name).or_insert_with(|| Table::new().into());
            inner.as_table_mut().expect("no key is also a table")
        });
        table.insert(key.to_owned(), value.into());
    }

    pub(super) fn remark(&mut self, line: &'static str) {
        self.remarks.push(line);
    }

    /// Adds a file, and sets the key at `path` to its name.
    pub(super) fn attach(&mut self, path: &str, name: &str, text: String) {
        self.set(path, name);
        self.files.insert(name.to_owned(), text);
    }

    /// Says where the rows of the table `name` came from.
    pub(super) fn trace(&mut self, name: &str, objects: Vec<Object<'a>>) {
        self.origins.insert(name.to_owned(), objects);
    }

    /// Sets the key at `path` to a series in a file, which like series share.
    pub(super) fn series(&mut self, path: &str, heading: &str, steps: &Steps) {
        let mut text = format!("time,{heading}\n");
        // The last row shows how far the series is known.
        let end = (self.clock.seconds, steps.at(self.clock.seconds));
        for (at, value) in steps.iter().chain([end]) {
            _ = writeln!(text, "{},{}", self.clock.stamp(at), rounded(value));
        }
        let own = path.split_once('.').map_or(path, |(_, rest)| rest).replace('.', "-") + ".csv";
        let name = self.series.entry(text.clone()).or_insert(own).clone();
        self.attach(&format!("{path}.file"), &name, text);
    }

    /// Every file by its name, once they have proved to make a scenario.
    pub(super) fn finish(mut self, model: &Path) -> Read<IndexMap<String, String>> {
        let remarks: String = self.remarks.iter().map(|line| format!("# {line}\n")).collect();
        self.files.shift_insert(0, Import::SCENARIO.into(), remarks + &toml_text(&self.settings));

        let unwritable = |error| Diagnostic::new(format!("cannot try the scenario out: {error}"));
        let scratch = tempfile::tempdir().map_err(unwritable)?;
        for (name, text) in &self.files {
            std::fs::write(scratch.path().join(name), text).map_err(unwritable)?;
        }
        let path = scratch.path().join(Import::SCENARIO);
        Scenario::load(&path.to_string_lossy(), &[])
            .and_then(|scenario| Simulation::<MarketBid>::new(&scenario, &RunOptions::default()))
            .map_err(|error| self.blame(&error, model))?;
        Ok(self.files)
    }

    /// Moves an error in a file that the user will never see to the object that caused it.
    fn blame(&self, error: &Diagnostic, model: &Path) -> Diagnostic {
        let (file, line) = error.place().unwrap_or_default();
        let file = file.rsplit(['/', '\\']).next().unwrap_or(file);
        let in_row = self.origins.get(file).and_then(|rows| rows.get(line.checked_sub(2)?));
        let object = in_row.or_else(|| {
            // A key or a schedule of a group is as much its first home's as any other's.
            let key = error.message().strip_prefix("`homes.").and_then(|key| key.split_once('.'));
            let (group, _) = key.or_else(|| file.split_once('-'))?;
            self.origins.get(&format!("{group}.csv"))?.first()
        });
        let blamed = match object {
            Some(object) => object.error(format!("{object} cannot be run: {}", error.message())),
            None => {
                Diagnostic::new(format!("`{}` cannot be run: {}", model.display(), error.message()))
            }
        };
        match error.remedy() {
            Some(remedy) => blamed.help(format!("in the words of a scenario: {remedy}")),
            None => blamed,
        }
    }
}

/// Twelve digits, which drops the dust that sums and conversions leave.
pub(super) fn rounded(number: f64) -> f64 {
    if number.abs() < 1e-10 { 0.0 } else { format!("{number:.11e}").parse().unwrap_or(number) }
}

pub(super) fn quantity(number: f64, unit: &str) -> Value {
    match unit {
        "" => rounded(number).into(),
        _ => format!("{} {unit}", rounded(number)).into(),
    }
}

pub(super) fn duration(seconds: f64) -> Value {
    Duration::from_secs_f64(seconds).to_string().into()
}

pub(super) fn csv<Row: IntoIterator<Item = String>>(
    headings: impl IntoIterator<Item = impl AsRef<[u8]>>,
    rows: impl IntoIterator<Item = Row>,
) -> String {
    const FITS: &str = "rows as wide as their header can be written to memory";
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(headings).expect(FITS);
    rows.into_iter().for_each(|row| table.write_record(row).expect(FITS));
    String::from_utf8(table.into_inner().expect(FITS)).expect("every cell is text")
}

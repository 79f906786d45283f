//! The scenario and its files as they take shape.

use std::collections::HashMap;
use std::path::Path;

use gridwitness_power_sim::glm::Object;
use gridwitness_sim_core::{Diagnostic, Duration, Source};
use indexmap::IndexMap;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

use super::clock::Clock;
use super::signal::Steps;
use super::{Import, Read};
use crate::scenario::{Scenario, input_files};
use crate::simulation::{Application, RunOptions, Simulation};

pub(crate) struct Draft<'a> {
    clock: Clock,
    settings: DocumentMut,
    /// The comment at the top of the scenario.
    remarks: String,
    files: IndexMap<String, String>,
    /// The file that holds each series' text.
    series: HashMap<String, String>,
    /// The key that first names each file of a series.
    series_keys: HashMap<String, String>,
    /// The object behind each row of each table.
    origins: HashMap<String, Vec<Object<'a>>>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(clock: &Clock) -> Self {
        let (settings, remarks, files, series, series_keys, origins) = Default::default();
        let mut draft =
            Self { clock: clock.clone(), settings, remarks, files, series, series_keys, origins };
        let start: Value = clock.standard(0).to_string().parse().expect("TOML's times are ISO's");
        draft.set("start", start);
        draft.set("duration", duration(clock.seconds as f64));
        draft.remark("Imported from GridLAB-D; passed-over.csv lists what was left out.");
        draft.remark("All times are standard time, with no daylight saving.");
        draft
    }

    /// Sets the key at the dotted `path`.
    pub(crate) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let (tables, key) = path.rsplit_once('.').unwrap_or(("", path));
        let table = tables.split_terminator('.').fold(&mut *self.settings, |outer, name| {
            let inner = outer.entry(name).or_insert(Item::Table(Table::new())).as_table_mut();
            let inner = inner.expect("no key is also a table");
            // A table that holds only tables gets no heading.
            inner.set_implicit(true);
            inner
        });
        table[key] = toml_edit::value(value.into().decorated(" ", ""));
    }

    pub(crate) fn remark(&mut self, line: &str) {
        self.remarks += &format!("# {line}\n");
    }

    /// Adds a file, and sets the key at `path` to its name.
    pub(super) fn attach(&mut self, path: &str, name: &str, text: String) {
        self.set(path, name);
        self.files.insert(name.to_owned(), text);
    }

    /// Says where the rows of the table `name` came from.
    pub(super) fn set_origins(&mut self, name: &str, objects: Vec<Object<'a>>) {
        self.origins.insert(name.to_owned(), objects);
    }

    /// Sets the key at `path` to a series in a file, which like series share.
    pub(crate) fn series(&mut self, path: &str, heading: &str, steps: &Steps) {
        // The last row shows how far the series is known.
        let end = (self.clock.seconds, steps.at(self.clock.seconds));
        let row = |(at, value)| [self.clock.stamp(at), rounded(value).to_string()];
        let text = csv(["time", heading], steps.iter().chain([end]).map(row));
        let name = self.series.entry(text).or_insert_with_key(|text| {
            let name =
                path.split_once('.').map_or(path, |(_, rest)| rest).replace('.', "-") + ".csv";
            self.files.insert(name.clone(), text.clone());
            self.series_keys.insert(name.clone(), path.to_owned());
            name
        });
        let mut series = InlineTable::from_iter([("file", name.as_str())]);
        if !is_even(steps.iter().map(|(at, _)| at)) {
            series.insert("fill", "hold".into());
        }
        self.set(path, series);
    }

    /// Every file by its name, once they have proved to make a scenario of `A`.
    pub(super) fn finish<A: Application>(mut self, model: &Path) -> Read<IndexMap<String, String>> {
        let text = format!("{}{}", self.remarks, self.settings);
        let sources = self.files.iter().map(|(name, text)| Source::new(&**name, &**text));
        let files = input_files().with_unwritten(sources);
        Scenario::parse(Source::new(Import::SCENARIO, &*text), "", &[])
            .and_then(|scenario| {
                Simulation::<A>::new(&scenario.with_files(&files), &RunOptions::default())
            })
            .map_err(|error| self.relocate(&error, model))?;
        self.files.shift_insert(0, Import::SCENARIO.into(), text);
        Ok(self.files)
    }

    /// Moves an error in a file that the user will never see to the object that caused it.
    fn relocate(&self, error: &Diagnostic, model: &Path) -> Diagnostic {
        let (file, line) = error.place().unwrap_or_default();
        let in_row = self.origins.get(file).and_then(|rows| rows.get(line.checked_sub(2)?));
        let key = match self.series_keys.get(file) {
            Some(key) => Vec::from_iter(key.split('.')),
            None => Vec::from_iter(error.key().iter().map(String::as_str)),
        };
        let object = in_row.or_else(|| match key[..] {
            // A key or a schedule of a group is as much its first home's as any other's.
            ["homes", group, ..] => self.origins.get(&format!("{group}.csv"))?.first(),
            _ => None,
        });
        let problem = format!("cannot be run: {}", error.message());
        let moved = match object {
            Some(object) => object.error(format!("{object} {problem}")),
            None => Diagnostic::new(format!("`{}` {problem}", model.display())),
        };
        match error.remedy() {
            Some(remedy) => moved.help(format!("in the words of a scenario: {remedy}")),
            None => moved,
        }
    }
}

/// Whether rows at these `times` could not be taken for data with holes: only changes are written.
pub(super) fn is_even(times: impl Iterator<Item = i64>) -> bool {
    let times = Vec::from_iter(times);
    times.len() < 8 || times.windows(3).all(|three| three[1] - three[0] == three[2] - three[1])
}

/// Twelve digits, which drops the rounding errors of sums and conversions.
pub(crate) fn rounded(number: f64) -> f64 {
    if number.abs() < 1e-10 { 0.0 } else { format!("{number:.11e}").parse().unwrap_or(number) }
}

pub(crate) fn quantity(number: f64, unit: &str) -> Value {
    match unit {
        "" => rounded(number).into(),
        _ => format!("{} {unit}", rounded(number)).into(),
    }
}

pub(crate) fn duration(seconds: f64) -> Value {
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

//! The scenario and its files as they take shape.

use std::collections::HashMap;
use std::path::Path;

use gridwitness_power_sim::glm::Object;
use gridwitness_sim_core::{Diagnostic, Duration, Source};
use indexmap::IndexMap;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

use super::clock::Clock;
use super::faults::Faults;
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
    /// The object behind each row of each table.
    origins: HashMap<String, Vec<Object<'a>>>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(clock: &Clock) -> Self {
        let (settings, remarks, files, origins) = Default::default();
        let mut draft = Self { clock: clock.clone(), settings, remarks, files, origins };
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
        self.set_under(&Vec::from_iter(tables.split_terminator('.')), key, value);
    }

    /// Sets a `key` inside some nested `tables`, whose names may have dots of their own.
    pub(super) fn set_under(&mut self, tables: &[&str], key: &str, value: impl Into<Value>) {
        let table = tables.iter().fold(&mut *self.settings, |outer, name| {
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
        self.add_file(name, text);
    }

    pub(super) fn add_file(&mut self, name: &str, text: String) {
        self.files.insert(name.to_owned(), text);
    }

    /// Says where the rows of the table `name` came from.
    pub(super) fn set_origins(&mut self, name: &str, objects: Vec<Object<'a>>) {
        self.origins.insert(name.to_owned(), objects);
    }

    /// Sets the key at `path` to a series in a file of its own.
    pub(crate) fn series(&mut self, path: &str, heading: &str, steps: &Steps) {
        // The last row shows how far the series is known.
        let times = self.clock.rows(steps.iter().map(|(at, _)| at).chain([self.clock.seconds]));
        let row = |&at: &i64| [self.clock.stamp(at), rounded(steps.at(at)).to_string()];
        let text = csv(["time", heading], times.iter().map(row));
        let name = format!("{}.csv", path.rsplit('.').next().unwrap_or(path));
        self.files.insert(name.clone(), text);
        let mut series = InlineTable::from_iter([("file", name.as_str())]);
        if !is_even(times.into_iter()) {
            series.insert("fill", "hold".into());
        }
        self.set(path, series);
    }

    /// Every file by its name, once they have proved to make a scenario of `A`.
    pub(super) fn finish<A: Application>(
        mut self,
        model: &Path,
        faults: &mut Faults,
    ) -> Read<IndexMap<String, String>> {
        let text = format!("{}{}", self.remarks, self.settings);
        let sources = self.files.iter().map(|(name, text)| Source::new(&**name, &**text));
        let files = input_files().with_unwritten(sources);
        Scenario::parse(Source::new(Import::SCENARIO, &*text), "", &[])
            .and_then(|scenario| {
                Simulation::<A>::new(&scenario.with_files(&files), &RunOptions::default())
            })
            .map_err(|error| {
                error.others().iter().for_each(|other| _ = self.relocate(other, model, faults));
                self.relocate(&error, model, faults)
            })?;
        self.files.shift_insert(0, Import::SCENARIO.into(), text);
        Ok(self.files)
    }

    /// Restates an error in a file that the user will never see, and adds it to the `faults` of the
    /// houses that caused it.
    fn relocate(&self, error: &Diagnostic, model: &Path, faults: &mut Faults) -> Diagnostic {
        let (file, line) = error.place().unwrap_or_default();
        let in_row = self.origins.get(file).and_then(|rows| rows.get(line.checked_sub(2)?));
        let houses = match (in_row, error.key()) {
            (Some(house), _) => std::slice::from_ref(house),
            // A key of the group is one that all its homes agree on.
            (None, [table, ..]) if table == "homes" => &self.origins["houses.csv"],
            _ => &[],
        };
        let problem = format!("cannot be run: {}", error.message());
        let with_help = |moved: Diagnostic| match error.remedy() {
            Some(remedy) => moved.help(format!("in the words of a scenario: {remedy}")),
            None => moved,
        };
        for &house in houses {
            faults.add(house, with_help(house.error(format!("{house} {problem}"))));
        }
        with_help(Diagnostic::new(format!("`{}` {problem}", model.display())))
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

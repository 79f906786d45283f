//! Where an application puts its results: into its tables, and into the run's digest.

use std::io;

use gridwitness_power_sim::grid::Worst;
use gridwitness_sim_core::{HostRange, Hosts, SimTime};
use indexmap::IndexMap;
use xxhash_rust::xxh3::Xxh3;

use super::forgery::Sample;
use crate::output::{Cell, Folder, Table};

/// The name and columns of a CSV table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The file's name in the output folder.
    pub file: &'static str,
    /// Its header.
    pub columns: &'static [&'static str],
}

impl Layout {
    /// From the fields of the same names.
    pub const fn new(file: &'static str, columns: &'static [&'static str]) -> Self {
        Self { file, columns }
    }

    pub(super) fn open(&self, folder: &mut Folder) -> io::Result<Table> {
        folder.table(self.file, self.columns)
    }
}

/// Streams an application's rows. Their numbers enter the digest whether or not they are written.
pub struct Results<'a> {
    hosts: &'a Hosts,
    tables: Vec<(&'static str, Option<Table>)>,
    digest: Xxh3,
    details: Option<&'a mut Details>,
}

impl<'a> Results<'a> {
    pub(super) fn open(
        layouts: &[Layout],
        hosts: &'a Hosts,
        mut folder: Option<&mut Folder>,
    ) -> io::Result<Self> {
        let mut open =
            |layout: &Layout| folder.as_deref_mut().map(|folder| layout.open(folder)).transpose();
        let tables = layouts
            .iter()
            .map(|layout| Ok((layout.file, open(layout)?)))
            .collect::<io::Result<_>>()?;
        Ok(Self { hosts, tables, digest: Xxh3::new(), details: None })
    }

    /// Fills in `details`, if a study asks for them.
    pub(super) fn detail(&mut self, details: Option<&'a mut Details>, homes: HostRange) {
        self.details = details;
        if let Some(details) = &mut self.details {
            details.homes = homes.iter().map(|home| self.hosts.name(home).to_string()).collect();
        }
    }

    /// Gives the `samples` of messages, if a study asks for them.
    pub(super) fn samples(&mut self, samples: impl FnOnce() -> Vec<Sample>) {
        if let Some(wanted) = self.details.as_mut().and_then(|details| details.samples.as_mut()) {
            *wanted = samples();
        }
    }

    /// Gives a value of the round that is ending, for a comparison to plot. Give it every round.
    pub fn round_value(&mut self, name: &str, value: f64) {
        if let Some(details) = &mut self.details {
            details.push(name, value);
        }
    }

    /// Gives a total for each home, in order, for a comparison to pair.
    pub fn home_values(&mut self, name: &str, values: impl Iterator<Item = f64>) {
        if let Some(details) = &mut self.details {
            details.per_home.insert(name.to_owned(), values.collect());
        }
    }

    /// Hashes what the homes have used by the end of a round.
    pub(super) fn end_round(&mut self, now: SimTime, energy: super::Energy) {
        self.hash(energy.words());
        if let Some(details) = &mut self.details {
            details.end_round(now, energy.total_kwh);
        }
    }

    /// Gives the `violations` so far and the feeder's `worst` in the round, if a study asks for them.
    pub(super) fn round_state(&mut self, violations: u64, worst: Option<Worst>) {
        let Some(details) = &mut self.details else { return };
        let before = std::mem::replace(&mut details.violations, violations);
        details.push("violations", (violations - before) as f64);
        if let Some(Worst { substation_loading, lowest_voltage }) = worst {
            if !substation_loading.is_nan() {
                details.push("substation_loading", substation_loading);
            }
            details.push("lowest_voltage_pu", lowest_voltage);
        }
    }

    /// The names of the homes and servers.
    pub fn hosts(&self) -> &'a Hosts {
        self.hosts
    }

    /// Appends a row to one of the application's [tables](crate::simulation::Application::tables).
    pub fn row(&mut self, layout: &Layout, cells: &[Cell<'_>]) -> io::Result<()> {
        self.hash(cells.iter().filter_map(|cell| match *cell {
            Cell::Time(at) => Some(at.as_nanos()),
            Cell::Integer(number) => Some(number as u64),
            Cell::Number(number) => Some(number.to_bits()),
            Cell::Text(_) => None,
        }));
        self.record(layout, cells)
    }

    /// As [`Results::row`], for an opt-in table: the digest must not depend on it.
    pub(crate) fn record(&mut self, layout: &Layout, cells: &[Cell<'_>]) -> io::Result<()> {
        match self.tables.iter_mut().find(|(file, _)| *file == layout.file) {
            Some((_, table)) => table.as_mut().map_or(Ok(()), |table| table.row(cells)),
            None => Err(io::Error::other(format!(
                "the application does not declare the table {}",
                layout.file
            ))),
        }
    }

    pub(super) fn hash(&mut self, words: impl IntoIterator<Item = u64>) {
        words.into_iter().for_each(|word| self.digest.update(&word.to_le_bytes()));
    }

    /// Closes the tables, and returns the digest.
    pub(super) fn close(self) -> io::Result<String> {
        self.tables.into_iter().filter_map(|(_, table)| table).try_for_each(Table::close)?;
        Ok(format!("{:032x}", self.digest.digest128()))
    }
}

/// A run's values for each round and for each home, which its application names through
/// [`Results`](crate::simulation::application::Results).
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    /// An early message of each type that was delivered. Set it to an empty list to ask for them.
    pub(crate) samples: Option<Vec<Sample>>,
    /// When each round ended.
    pub(crate) times: Vec<SimTime>,
    /// By name, a value for each round. The application's come before `total_kw`, the homes' mean load.
    pub(crate) series: IndexMap<String, Vec<f64>>,
    /// The homes' names.
    pub(crate) homes: Vec<String>,
    /// By name, a value for each home.
    pub(crate) per_home: IndexMap<String, Vec<f64>>,
    /// The homes' energy when the latest round ended.
    used_kwh: f64,
    /// The violations by then.
    violations: u64,
}

impl Details {
    pub(super) fn push(&mut self, name: &str, value: f64) {
        self.series.entry(name.to_owned()).or_default().push(value);
    }

    pub(super) fn end_round(&mut self, now: SimTime, used_kwh: f64) {
        let start = self.times.last().copied().unwrap_or(SimTime::ZERO);
        let added = used_kwh - std::mem::replace(&mut self.used_kwh, used_kwh);
        self.push("total_kw", added * 3600.0 / (now - start).as_secs_f64());
        self.times.push(now);
    }
}

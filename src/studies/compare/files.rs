//! A comparison's output folder.

use std::io;

use super::{ARMS, Comparison};
use crate::output::Cell::{Number, Text, Time};
use crate::output::{Destination, Folder, Kind};
use crate::report::PAGE;

const DOCUMENT: &str = Kind::Comparison.mark();
const RUNS: &str = "runs.csv";
const HOMES: &str = "homes.csv";
const SERIES: &str = "series.csv";

/// A folder that is held for a comparison.
#[derive(Debug)]
pub(crate) struct Files(Folder);

impl Files {
    /// Takes the folder before the runs, so that a bad choice is refused before the wait.
    pub(crate) fn reserve(out: &Destination) -> io::Result<Self> {
        let folder = Folder::create_at(Kind::Comparison, out)?;
        [DOCUMENT, RUNS, HOMES, SERIES, PAGE]
            .into_iter()
            .try_for_each(|name| folder.check_free(name))?;
        Ok(Self(folder))
    }

    /// Stages every file, and leaves the folder to be committed.
    pub(crate) fn stage(self, comparison: &Comparison) -> io::Result<Folder> {
        let mut folder = self.0;
        runs(comparison, &mut folder)?;
        homes(comparison, &mut folder)?;
        series(comparison, &mut folder)?;
        folder.write_json(DOCUMENT, comparison)?;
        Ok(folder)
    }
}

fn runs(comparison: &Comparison, folder: &mut Folder) -> io::Result<()> {
    let names = || comparison.metrics.iter().map(|metric| metric.name.as_str());
    let columns = Vec::from_iter(["seed", "arm"].into_iter().chain(names()).chain(["digest"]));
    let mut table = folder.table(RUNS, &columns)?;
    for (seed, runs) in comparison.seeds.iter().zip(&comparison.runs) {
        for (arm, run) in ARMS.iter().zip(runs) {
            let digest = run["digest"].as_str().unwrap_or_default();
            let mut row = vec![Text(seed), Text(arm)];
            row.extend(names().map(|name| Number(run[name].as_f64().unwrap_or(f64::NAN))));
            row.push(Text(&digest));
            table.row(&row)?;
        }
    }
    table.close()
}

fn homes(Comparison { homes, .. }: &Comparison, folder: &mut Folder) -> io::Result<()> {
    let mut columns = vec!["home".to_owned()];
    for metric in &homes.metrics {
        let endings = ["a", "b", "difference", "low", "high", "detectable"];
        columns.extend(endings.map(|ending| format!("{}_{ending}", metric.name)));
    }
    let mut table = folder.table(HOMES, &Vec::from_iter(columns.iter().map(String::as_str)))?;
    for (index, name) in homes.names.iter().enumerate() {
        let mut row = vec![Text(name)];
        for home in homes.metrics.iter().map(|metric| &metric.homes[index]) {
            let gap = home.difference;
            row.extend([home.a, home.b, gap.mean, gap.low, gap.high].map(Number));
            row.push(Text(&home.detectable));
        }
        table.row(&row)?;
    }
    table.close()
}

fn series(comparison: &Comparison, folder: &mut Folder) -> io::Result<()> {
    let names = || comparison.series[0].columns.keys().map(String::as_str);
    let columns = Vec::from_iter(["time_s", "arm"].into_iter().chain(names()));
    let mut table = folder.table(SERIES, &columns)?;
    for (arm, series) in ARMS.iter().zip(&comparison.series) {
        for (round, &time) in series.times.iter().enumerate() {
            let mut row = vec![Time(time), Text(arm)];
            row.extend(names().map(|name| Number(series.mean(name, round))));
            table.row(&row)?;
        }
    }
    table.close()
}

//! The time series of a run. Recording only reads, so it cannot change a result.

use std::io;

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::{Duration, Hosts, PerHost, SimTime};

use super::grid_recorder::GridRecorder;
use super::results::Layout;
use crate::output::Cell::{Number, Text, Time};
use crate::output::{Folder, Table};
use crate::scenario::Record;

const LOAD: Layout = Layout {
    file: "load.csv",
    columns: &["time_s", "hvac_kw", "base_kw", "total_kw", "outdoor_degc"],
};
const HOMES: Layout = Layout {
    file: "homes.csv",
    columns: &["time_s", "home", "air_degc", "setpoint_degc", "hvac_kw"],
};

/// Writes a row as each interval ends: the mean power over it, and the temperatures at its end.
pub(super) struct Recorder {
    interval: Duration,
    since: SimTime,
    load: Table,
    /// The energy at `since`: of the units, and in all.
    totals: [f64; 2],
    /// The opt-in series, with each unit's energy at `since`.
    homes: Option<(Table, PerHost<f64>)>,
    grid: Option<GridRecorder>,
}

impl Recorder {
    pub(super) fn open(
        folder: &mut Folder,
        interval: Duration,
        homes: &Homes,
        record: &Record,
    ) -> io::Result<Self> {
        let series = record
            .homes
            .then(|| HOMES.open(folder).map(|table| (table, PerHost::filled(homes.hosts(), 0.0))));
        Ok(Self {
            interval,
            since: SimTime::ZERO,
            load: LOAD.open(folder)?,
            totals: [0.0; 2],
            homes: series.transpose()?,
            grid: homes.grid().map(|_| GridRecorder::open(folder, record.feeder)).transpose()?,
        })
    }

    pub(super) fn next_time(&self) -> SimTime {
        self.since + self.interval
    }

    pub(super) fn record(&mut self, now: SimTime, homes: &Homes, hosts: &Hosts) -> io::Result<()> {
        let seconds = (now - std::mem::replace(&mut self.since, now)).as_secs_f64();
        let mean_kw = |energy: f64, before: &mut f64| {
            (energy - std::mem::replace(before, energy)) / seconds / 1e3
        };
        let hvac = mean_kw(homes.total_hvac_energy(now), &mut self.totals[0]);
        let total = mean_kw(homes.total_energy(now), &mut self.totals[1]);
        let [hvac, base, total, outdoor] = [hvac, total - hvac, total, homes.outdoor().0].map(tidy);
        self.load.row(&[Time(now), hvac, base, total, outdoor])?;
        if let (Some(recorder), Some(grid)) = (&mut self.grid, homes.grid()) {
            recorder.record(now, seconds, grid)?;
        }

        let Some((table, energies)) = &mut self.homes else { return Ok(()) };
        for (home, before) in energies.iter_mut() {
            let hvac = mean_kw(homes.hvac_energy(home, now), before);
            let [air, setpoint, hvac] =
                [homes.air(home, now).0, homes.setpoint[home].0, hvac].map(tidy);
            table.row(&[Time(now), Text(&hosts.name(home)), air, setpoint, hvac])?;
        }
        Ok(())
    }

    pub(super) fn close(self) -> io::Result<()> {
        self.load.close()?;
        self.grid.map_or(Ok(()), GridRecorder::close)?;
        self.homes.map_or(Ok(()), |(table, _)| table.close())
    }
}

pub(super) fn tidy(value: f64) -> crate::output::Cell<'static> {
    Number(rounded(value))
}

/// Six decimals: a milliwatt, or a microkelvin. Beyond them is only the noise of subtraction.
pub(super) fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6 + 0.0
}

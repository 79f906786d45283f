//! The time series of a run. Recording only reads, so it cannot change a result.

use std::io;

use gridwitness_net_sim::Carrier;
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::{Duration, HostId, Hosts, PerHost, SimTime};

use super::grid_recorder::GridRecorder;
use super::latency_recorder::LatencyRecorder;
use super::results::Layout;
use crate::output::Cell::{Number, Text, Time};
use crate::output::{Folder, Table};
use crate::scenario::Record;

const LOAD: Layout = Layout {
    file: "load.csv",
    columns: &[
        "time_s",
        "hvac_kw",
        "base_kw",
        "total_kw",
        "outdoor_degc",
        "indoor_min_degc",
        "indoor_mean_degc",
        "indoor_max_degc",
    ],
};
const HOMES: Layout = Layout {
    file: "homes.csv",
    columns: &["time_s", "home", "air_degc", "setpoint_degc", "hvac_kw"],
};

/// The most homes whose temperatures enter `load.csv`, so that a row costs the same at any size.
const SAMPLE: usize = 64;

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
    /// Evenly spaced through the homes, so that each group has its share.
    sample: Vec<HostId>,
    latency: LatencyRecorder,
}

impl Recorder {
    pub(super) fn open(
        folder: &mut Folder,
        interval: Duration,
        homes: &Homes,
        record: &Record,
        message_kinds: &[&str],
    ) -> io::Result<Self> {
        let (first, count) = (homes.hosts().first(), homes.hosts().len());
        let size = count.min(SAMPLE);
        let sample = (0..size).map(|index| HostId(first.0 + (index * count / size) as u32));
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
            sample: sample.collect(),
            latency: LatencyRecorder::open(folder, message_kinds)?,
        })
    }

    pub(super) fn next_time(&self) -> SimTime {
        self.since + self.interval
    }

    pub(super) fn sampled_homes(&self) -> u32 {
        self.sample.len() as u32
    }

    /// Call it before the statistics of `network` are restarted.
    pub(super) fn gather<P: Copy>(&mut self, network: &mut Carrier<P>) {
        self.latency.gather(network);
    }

    pub(super) fn record<P: Copy>(
        &mut self,
        now: SimTime,
        homes: &Homes,
        hosts: &Hosts,
        network: &mut Carrier<P>,
    ) -> io::Result<()> {
        self.latency.record(now, network)?;
        let seconds = (now - std::mem::replace(&mut self.since, now)).as_secs_f64();
        let mean_kw = |energy: f64, before: &mut f64| {
            (energy - std::mem::replace(before, energy)) / seconds / 1e3
        };
        let hvac = mean_kw(homes.total_hvac_energy(now), &mut self.totals[0]);
        let total = mean_kw(homes.total_energy(now), &mut self.totals[1]);
        let [hvac, base, total, outdoor] = [hvac, total - hvac, total, homes.outdoor().0].map(tidy);
        let [coolest, mean, warmest] = self.indoors(homes, now).map(tidy);
        self.load.row(&[Time(now), hvac, base, total, outdoor, coolest, mean, warmest])?;
        if let (Some(recorder), Some(grid)) = (&mut self.grid, homes.grid()) {
            recorder.record(now, seconds, grid)?;
        }

        let Some((table, energies)) = &mut self.homes else { return Ok(()) };
        for (home, before) in energies.iter_mut() {
            let hvac = mean_kw(homes.hvac_energy(home, now), before);
            let [air, setpoint, hvac] =
                [homes.air(home, now).0, homes.setpoint(home).0, hvac].map(tidy);
            table.row(&[Time(now), Text(&hosts.name(home)), air, setpoint, hvac])?;
        }
        Ok(())
    }

    /// The lowest, mean and highest temperature in the sample.
    fn indoors(&self, homes: &Homes, now: SimTime) -> [f64; 3] {
        let airs = self.sample.iter().map(|&home| homes.air(home, now).0);
        let add = |[low, sum, high]: [f64; 3], air: f64| [low.min(air), sum + air, high.max(air)];
        let [low, sum, high] = airs.fold([f64::MAX, 0.0, f64::MIN], add);
        [low, sum / self.sample.len() as f64, high]
    }

    pub(super) fn close(self) -> io::Result<()> {
        self.latency.close()?;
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

//! The time series of a run. Recording only reads, so it cannot change a result.

use std::io;

use gridwitness_net_sim::{Carrier, Lap};
use gridwitness_power_sim::Districts;
use gridwitness_sim_core::{Duration, HostId, Hosts, PerHost, SimTime};

use super::catalogue::Found;
use super::grid_recorder::GridRecorder;
use super::results::Layout;
use crate::output::Cell::{self, Integer, Number, Text, Time};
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
        homes: &Districts<'_>,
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
    pub(super) fn gather<P: Copy + Send + Sync>(&mut self, network: &mut Carrier<P>) {
        self.latency.gather(network);
    }

    pub(super) fn record<P: Copy + Send + Sync>(
        &mut self,
        now: SimTime,
        homes: &Districts<'_>,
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
        let [hvac, base, total, outdoor] =
            [hvac, total - hvac, total, homes.first().outdoor().0].map(tidy);
        let [coolest, mean, warmest] = self.indoors(homes, now).map(tidy);
        self.load.row(&[Time(now), hvac, base, total, outdoor, coolest, mean, warmest])?;
        if let (Some(recorder), Some(grid)) = (&mut self.grid, homes.grid()) {
            recorder.record(now, seconds, grid)?;
        }

        let Some((table, energies)) = &mut self.homes else { return Ok(()) };
        let degrees = ["air_degc", "thermostat_degc"].map(Found::of_homes);
        for (home, before) in energies.iter_mut() {
            let homes = homes.of(home);
            let hvac = tidy(mean_kw(homes.hvac_energy(home, now), before));
            let read = |it: &Found<_>| tidy(it.read(homes, home, now).unwrap_or(f64::NAN));
            let [air, setpoint] = degrees.each_ref().map(read);
            table.row(&[Time(now), Text(&hosts.name(home)), air, setpoint, hvac])?;
        }
        Ok(())
    }

    /// The lowest, mean and highest temperature in the sample.
    fn indoors(&self, homes: &Districts<'_>, now: SimTime) -> [f64; 3] {
        let airs = self.sample.iter().map(|&home| homes.of(home).air(home, now).0);
        let add = |[low, sum, high]: [f64; 3], air: f64| [low.min(air), sum + air, high.max(air)];
        let [low, sum, high] = airs.fold([f64::MAX, 0.0, f64::MIN], add);
        [low, sum / self.sample.len() as f64, high]
    }

    pub(super) fn close(self, homes: &Districts<'_>) -> io::Result<()> {
        self.latency.close()?;
        self.load.close()?;
        self.grid.zip(homes.grid()).map_or(Ok(()), |(recorder, grid)| recorder.close(grid))?;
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

pub(super) struct LatencyRecorder {
    table: Table,
    /// By type of message, since the last row.
    laps: Vec<Lap>,
}

impl LatencyRecorder {
    pub(super) fn open(folder: &mut Folder, kinds: &[&str]) -> io::Result<Self> {
        let names = |kind| ["count", "mean_s", "max_s"].map(|what| format!("{kind}_{what}"));
        let names = Vec::from_iter(kinds.iter().flat_map(names));
        let columns =
            Vec::from_iter(["time_s"].into_iter().chain(names.iter().map(String::as_str)));
        let table = folder.table("latency.csv", &columns)?;
        Ok(Self { table, laps: vec![Lap::default(); kinds.len()] })
    }

    /// Takes in what has arrived, as it must before the network's statistics are restarted.
    pub(super) fn gather<P: Copy + Send + Sync>(&mut self, network: &mut Carrier<P>) {
        for (lap, kind) in self.laps.iter_mut().zip(0..=u8::MAX) {
            lap.absorb(network.lap(kind));
        }
    }

    pub(super) fn record<P: Copy + Send + Sync>(
        &mut self,
        now: SimTime,
        network: &mut Carrier<P>,
    ) -> io::Result<()> {
        self.gather(network);
        let cells = self.laps.iter_mut().map(std::mem::take).flat_map(|lap| {
            let [mean, max] = [lap.mean(), lap.max].map(|span| match lap.count {
                0 => Number(f64::NAN),
                _ => Time(SimTime::ZERO + span),
            });
            [Integer(lap.count as i64), mean, max]
        });
        self.table.row(&[Time(now)].into_iter().chain(cells).collect::<Vec<Cell<'_>>>())
    }

    pub(super) fn close(self) -> io::Result<()> {
        self.table.close()
    }
}

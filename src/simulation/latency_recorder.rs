//! `latency.csv`: how long the messages that arrived in each interval had taken.

use std::io;

use gridwitness_net_sim::{Carrier, Lap};
use gridwitness_sim_core::SimTime;

use crate::output::Cell::{self, Integer, Number, Time};
use crate::output::{Folder, Table};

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
    pub(super) fn gather<P: Copy>(&mut self, network: &mut Carrier<P>) {
        for (lap, kind) in self.laps.iter_mut().zip(0..=u8::MAX) {
            lap.absorb(network.lap(kind));
        }
    }

    pub(super) fn record<P: Copy>(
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

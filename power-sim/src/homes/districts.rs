//! Homes that have been cut into districts, read as one.

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, SimTime, sort_keyed};

use super::Homes;
use super::meter::{Sums, watts};
use crate::devices::{EndUse, Kind};
use crate::grid::Grid;

/// All homes of a run, in one district or in several. Totals are added up in integers, so they do
/// not depend on the cut.
#[derive(Clone, Debug)]
pub struct Districts<'a>(Vec<&'a Homes>);

impl<'a> Districts<'a> {
    /// The `districts` must be those of a [`Partition`](gridwitness_sim_core::Partition), in order.
    ///
    /// # Panics
    ///
    /// If there is none.
    pub fn new(districts: Vec<&'a Homes>) -> Self {
        assert!(!districts.is_empty(), "the homes are in no district");
        Self(districts)
    }

    /// Each district's homes.
    pub fn iter(&self) -> impl Iterator<Item = &'a Homes> {
        self.0.iter().copied()
    }

    /// Each home, with its district.
    pub fn each_home(&self) -> impl Iterator<Item = (&'a Homes, HostId)> {
        self.iter().flat_map(|homes| homes.hosts().iter().map(move |home| (homes, home)))
    }

    /// The first district, which is under the same weather as all the others.
    pub fn first(&self) -> &'a Homes {
        self.0[0]
    }

    /// The district of `home`.
    #[inline]
    pub fn of(&self, home: HostId) -> &'a Homes {
        let first = self.first().hosts();
        self.0[(home.0 - first.first().0) as usize / first.len()]
    }

    /// The homes, as hosts.
    pub fn hosts(&self) -> HostRange {
        let count: usize = self.iter().map(|homes| homes.hosts().len()).sum();
        HostRange::new(self.first().hosts().first(), count as u32)
    }

    /// The feeder, if any. The homes on one are never cut.
    pub fn grid(&self) -> Option<&'a Grid> {
        self.first().grid()
    }

    /// As [`Homes::total_energy`].
    pub fn total_energy(&self, now: SimTime) -> f64 {
        self.sums().joules(now).iter().sum()
    }

    /// As [`Homes::total_hvac_energy`].
    pub fn total_hvac_energy(&self, now: SimTime) -> f64 {
        self.sums().joules(now)[EndUse::Hvac as usize]
    }

    /// The energy that all devices of one `kind` have drawn or, for PV, generated.
    pub fn total_device_energy(&self, kind: Kind, now: SimTime) -> f64 {
        kind.sign() * self.sums().joules(now)[kind.end_use() as usize] + 0.0
    }

    /// As [`Homes::shortfalls`].
    pub fn shortfalls(&self, kind: Kind) -> u64 {
        self.iter().map(|homes| homes.shortfalls(kind)).sum()
    }

    /// As [`Homes::unserved_energy`].
    pub fn unserved_energy(&self, now: SimTime) -> f64 {
        self.iter().map(|homes| homes.unserved_energy(now)).sum()
    }

    /// As [`Homes::switches`].
    pub fn switches(&self) -> u64 {
        self.iter().map(Homes::switches).sum()
    }

    fn sums(&self) -> Sums {
        self.iter().map(|homes| homes.totals.sums).fold(Sums::default(), Sums::plus)
    }
}

/// The highest net load of all homes that has lasted longer than an instant, or else zero.
#[derive(Clone, Debug)]
pub struct PeakLoad {
    milliwatts: i64,
    since: SimTime,
    peak: i64,
}

impl PeakLoad {
    /// Follows `homes` from time zero, also once they are [cut](Homes::part).
    pub fn follow(homes: &mut Homes) -> Self {
        homes.totals.steps = Some(Vec::new());
        Self { milliwatts: homes.totals.sums.net_milliwatts(), since: SimTime::ZERO, peak: 0 }
    }

    /// The peak before `now`, up to which all `districts` have run.
    pub fn until<'a>(
        &mut self,
        now: SimTime,
        districts: impl IntoIterator<Item = &'a mut Homes>,
    ) -> Power {
        let mut steps = Vec::new();
        for own in districts.into_iter().filter_map(|homes| homes.totals.steps.as_mut()) {
            steps.append(own);
        }
        sort_keyed(&mut steps);
        for (at, step) in steps.into_iter().chain([(now, 0)]) {
            if at > self.since {
                (self.peak, self.since) = (self.peak.max(self.milliwatts), at);
            }
            self.milliwatts += step;
        }
        watts(self.peak)
    }

    /// Forgets the peak so far, as at the end of a warm-up.
    pub fn restart(&mut self) {
        self.peak = 0;
    }
}

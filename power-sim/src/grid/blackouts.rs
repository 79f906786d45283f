//! Branches that are open for a while, and the homes that this cuts off.

use std::ops::Range;

use gridwitness_sim_core::{HostId, HostRange, Invalid, PerHost, SimTime};

use super::Grid;
use crate::Homes;

#[derive(Clone, Debug)]
pub(super) struct Openings {
    /// Each branch's position in the feeder.
    windows: Vec<(usize, Range<SimTime>)>,
    /// When one next opens or closes.
    pub(super) next_change: SimTime,
    is_cut_off: PerHost<bool>,
}

impl Openings {
    pub(super) fn new(homes: HostRange) -> Self {
        let is_cut_off = PerHost::filled(homes, false);
        Self { windows: Vec::new(), next_change: SimTime::NEVER, is_cut_off }
    }
}

impl Homes {
    /// Opens a `branch` of the feeder `during` some time. Call it before [`Self::modules`]. The
    /// error's key is empty.
    pub fn open_branch(&mut self, branch: &str, during: Range<SimTime>) -> Result<(), Invalid> {
        let no_feeder = || Invalid::new("", "needs a feeder", "name one in `feeder.file`");
        let Grid { feeder, openings, .. } = self.grid.as_deref_mut().ok_or_else(no_feeder)?;
        openings.next_change = openings.next_change.min(during.start);
        openings.windows.push((feeder.find_branch(branch.trim())?, during));
        self.follow_supply().has_blackouts = true;
        Ok(())
    }
}

impl Grid {
    /// Opens and closes what is due. It gives the homes for which that changes anything, each with
    /// whether it has got its supply back.
    pub(super) fn switch(&mut self, now: SimTime) -> Vec<(HostId, bool)> {
        let Openings { windows, next_change, is_cut_off } = &mut self.openings;
        for (branch, _) in windows.iter().filter(|(_, it)| it.start == now || it.end == now) {
            let is_open = windows.iter().any(|(other, it)| other == branch && it.contains(&now));
            self.feeder.set_open(*branch, is_open);
        }
        let ends = windows.iter().flat_map(|(_, during)| [during.start, during.end]);
        *next_change = ends.filter(|&at| at > now).min().unwrap_or(SimTime::NEVER);
        let changed = is_cut_off.iter_mut().filter_map(|(home, is_cut_off)| {
            let has_power = self.feeder.has_power(self.outlets.of(home));
            (std::mem::replace(is_cut_off, !has_power) == has_power).then_some((home, has_power))
        });
        changed.collect()
    }
}

//! Each host's next change, for each stage.
//!
//! Most appointments are replaced before they fall due, so only those of the near future are
//! queued. The others cost one store, and a pass over the array finds them when their time nears.

use gridwitness_sim_core::{Duration, HostId, HostRange, PerHost, SimTime};

use super::stage::{Stage, Stages};

/// How far ahead appointments are queued. It changes no result.
const NEAR: Duration = Duration::from_secs(45);

#[derive(Debug)]
pub(super) struct Appointments {
    hosts: HostRange,
    /// Only stages that book any pay for the array.
    by_stage: [Option<PerHost<SimTime>>; Stage::COUNT],
    booked: Stages,
    /// Those before this are queued.
    horizon: SimTime,
    /// None of the others is before this.
    review: SimTime,
}

impl Appointments {
    pub(super) fn new(hosts: HostRange) -> Self {
        let by_stage = std::array::from_fn(|_| None);
        Self {
            hosts,
            by_stage,
            booked: Stages::NONE,
            horizon: SimTime::ZERO,
            review: SimTime::NEVER,
        }
    }

    /// When [`Self::bring_forward`] is next needed.
    #[inline]
    pub(super) fn review(&self) -> SimTime {
        self.review
    }

    /// Strikes off a queued appointment that is due, and says whether it still stood.
    #[inline]
    pub(super) fn keep(&mut self, stage: Stage, host: HostId, at: SimTime) -> bool {
        let Some(times) = &mut self.by_stage[stage.index()] else { return false };
        let booked = &mut times[host];
        let stood = *booked == at;
        *booked = if stood { SimTime::NEVER } else { *booked };
        stood
    }

    /// Replaces an appointment, and says whether the new one must be queued.
    #[inline]
    pub(super) fn book(&mut self, stage: Stage, host: HostId, at: SimTime) -> bool {
        let times = self.by_stage[stage.index()].get_or_insert_with(|| {
            std::hint::cold_path();
            self.booked |= stage.into();
            PerHost::filled(self.hosts, SimTime::NEVER)
        });
        let before = std::mem::replace(&mut times[host], at);
        let is_near = at < self.horizon;
        self.review = self.review.min(if is_near { SimTime::NEVER } else { at });
        is_near && at != before
    }

    /// Once all queued appointments before `now` are kept: moves the horizon on from `now`,
    /// and hands over the appointments that it passes.
    #[inline(never)]
    pub(super) fn bring_forward(
        &mut self,
        now: SimTime,
        mut queue: impl FnMut(Stage, HostId, SimTime),
    ) {
        let horizon = now + NEAR;
        let mut review = SimTime::NEVER;
        for stage in self.booked.iter() {
            let Some(times) = &self.by_stage[stage.index()] else { continue };
            for (host, &at) in times.iter() {
                if at < horizon {
                    queue(stage, host, at);
                } else {
                    review = review.min(at);
                }
            }
        }
        (self.horizon, self.review) = (horizon, review);
    }
}

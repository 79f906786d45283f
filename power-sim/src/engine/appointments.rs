//! Each host's next change, for each stage.
//!
//! Most appointments are replaced before they fall due, so only those of the near future are
//! queued. The others cost one store, and a pass over the array finds them when their time nears.

use gridwitness_sim_core::{Duration, HostId, HostRange, PerHost, SimTime};

use super::stage::Stage;

/// How far ahead appointments are queued. It changes no result.
const NEAR: Duration = Duration::from_secs(45);

#[derive(Debug)]
pub(super) struct Appointments {
    hosts: HostRange,
    /// Only stages that book any pay for the array.
    by_stage: [Option<Column>; Stage::COUNT],
    /// Those before this are queued.
    horizon: SimTime,
    /// None of the others is before this.
    review: SimTime,
}

#[derive(Debug)]
struct Column {
    stage: Stage,
    times: PerHost<SimTime>,
}

impl Appointments {
    pub(super) fn new(hosts: HostRange) -> Self {
        let by_stage = std::array::from_fn(|_| None);
        Self { hosts, by_stage, horizon: SimTime::ZERO, review: SimTime::NEVER }
    }

    /// When [`Self::bring_forward`] is next needed.
    #[inline]
    pub(super) fn review(&self) -> SimTime {
        self.review
    }

    /// Whether a queued appointment has not been replaced.
    #[inline]
    pub(super) fn stands(&self, stage: Stage, host: HostId, at: SimTime) -> bool {
        self.by_stage[stage.index()].as_ref().is_some_and(|column| column.times[host] == at)
    }

    /// Replaces an appointment, and says whether the new one must be queued.
    #[inline]
    pub(super) fn book(&mut self, stage: Stage, host: HostId, at: SimTime) -> bool {
        let column = match &mut self.by_stage[stage.index()] {
            Some(column) => column,
            unused => unused.insert(Column::new(stage, self.hosts)),
        };
        let before = std::mem::replace(&mut column.times[host], at);
        let is_near = at < self.horizon;
        self.review = self.review.min(if is_near { SimTime::NEVER } else { at });
        is_near && at != before
    }

    /// Moves the horizon on from `now`, and hands over the appointments that it passes.
    #[inline(never)]
    pub(super) fn bring_forward(
        &mut self,
        now: SimTime,
        mut queue: impl FnMut(Stage, HostId, SimTime),
    ) {
        let horizon = now + NEAR;
        let mut review = SimTime::NEVER;
        for Column { stage, times } in self.by_stage.iter().flatten() {
            for (host, &at) in times.iter() {
                review = review.min(if at < horizon { SimTime::NEVER } else { at });
                if at.as_nanos().wrapping_sub(now.as_nanos()) < (horizon - now).as_nanos() {
                    queue(*stage, host, at);
                }
            }
        }
        (self.horizon, self.review) = (horizon, review);
    }
}

impl Column {
    #[cold]
    fn new(stage: Stage, hosts: HostRange) -> Self {
        Self { stage, times: PerHost::filled(hosts, SimTime::NEVER) }
    }
}

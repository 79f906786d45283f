//! A variant of the hunted scenario, as the few things in which it differs.

use gridwitness_net_sim::FaultSettings;
use gridwitness_sim_core::{Duration, HostId, HostRange};
use indexmap::IndexMap;
use jiff::SignedDuration;
use jiff::civil::DateTime;

pub(super) type Faults = IndexMap<String, FaultSettings>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Case {
    pub(super) start: DateTime,
    pub(super) duration: Duration,
    /// The scenario's homes that it keeps, sorted.
    pub(super) homes: Vec<HostId>,
    /// Whether numbered homes keep their numbers, and so their draws, at the price of a table.
    pub(super) keeps_names: bool,
    /// All its faults. They call homes what the hunted scenario does.
    pub(super) faults: Faults,
    /// The top-level tables that it does without.
    pub(super) left_out: Vec<&'static str>,
    /// The one check that it keeps, unless it keeps all.
    pub(super) only_check: Option<String>,
}

impl Case {
    /// A copy, after `change`.
    pub(super) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut case = self.clone();
        change(&mut case);
        case
    }

    pub(super) fn homes_among(&self, range: HostRange) -> &[HostId] {
        let rest = &self.homes[self.homes.partition_point(|&home| home < range.first())..];
        &rest[..rest.partition_point(|&home| range.contains(home))]
    }

    /// Cuts `lead` off the front of the run, and brings the faults forward by as much.
    pub(super) fn skip(&mut self, lead: Duration) {
        let earlier =
            |time: Duration| Duration::from_nanos(time.as_nanos().saturating_sub(lead.as_nanos()));
        self.duration = earlier(self.duration);
        self.faults.retain(|_, fault| {
            (fault.from, fault.until) = (earlier(fault.from), fault.until.map(earlier));
            fault.until != Some(Duration::ZERO)
        });
    }

    /// Starts the run `lead` later by the calendar.
    pub(super) fn postpone(&mut self, lead: Duration) {
        self.start = self.start.saturating_add(SignedDuration::from_nanos(lead.as_nanos() as i64));
    }
}

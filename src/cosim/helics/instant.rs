//! Puts the records of one instant in order.
//!
//! HELICS tells only that an endpoint's messages leave in the order of their numbers, and arrive
//! after they leave. The rest is chosen as between several logs: what the checks allow comes first.

use std::collections::{BTreeMap, HashSet, VecDeque};

use gridwitness_verifier::trace::Checker;

use super::record::{FederationRecord, Fields, Lane};

pub(super) struct Instant {
    /// None is empty. The first is the next to be tried.
    lanes: VecDeque<VecDeque<(FederationRecord, Fields)>>,
    unsent: HashSet<(String, i32)>,
}

impl Instant {
    pub(super) fn new(mut records: Vec<FederationRecord>) -> Self {
        records.sort_by_key(|record| record.id.as_ref().map(|&(_, number)| number));
        let (mut lanes, mut unsent) = (BTreeMap::<_, VecDeque<_>>::new(), HashSet::new());
        for record in records {
            if let Lane::Send { .. } = record.lane {
                unsent.extend(record.id.clone());
            }
            let fields = record.fields();
            lanes.entry(record.lane.clone()).or_default().push_back((record, fields));
        }
        Self { lanes: lanes.into_values().collect(), unsent }
    }

    /// Takes the record that `checker` should get next.
    pub(super) fn next(
        &mut self,
        checker: Option<&mut Checker>,
    ) -> Option<(FederationRecord, Fields)> {
        let at = self.lanes.front()?.front()?.0.at;
        let mut heads = self.lanes.iter().enumerate().filter_map(|(position, lane)| {
            let (record, fields) = lane.front()?;
            let is_early = matches!(record.lane, Lane::Receive { .. })
                && record.id.as_ref().is_some_and(|id| self.unsent.contains(id));
            (!is_early).then_some((position, fields))
        });
        let position = match checker {
            Some(checker) => checker.best_next(at, heads)?,
            None => heads.next()?.0,
        };
        // The lanes that were passed over go last, so that a crowd is not searched again each time.
        self.lanes.rotate_left(position);
        let next = self.lanes[0].pop_front()?;
        if self.lanes[0].is_empty() {
            self.lanes.pop_front();
        }
        next.0.id.iter().for_each(|id| _ = self.unsent.remove(id));
        Some(next)
    }
}

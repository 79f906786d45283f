//! The first fault of each house, so that one import lists every house that needs mending.

use std::collections::BTreeMap;

use gridwitness_power_sim::glm::Object;
use gridwitness_sim_core::Diagnostic;

use super::Read;

/// As many as a diagnostic can carry.
const MOST: usize = 50;

/// By where the house is written, which the houses of a range share.
#[derive(Default)]
pub(crate) struct Faults(BTreeMap<usize, Diagnostic>);

impl Faults {
    /// What was read of `house`, unless that failed.
    pub(crate) fn check<T>(&mut self, house: Object, read: Read<T>) -> Option<T> {
        read.map_err(|fault| self.add(house, fault)).ok()
    }

    pub(super) fn add(&mut self, house: Object, fault: Diagnostic) {
        if !self.rules_out(house) {
            self.0.insert(house.offset(), fault);
        }
    }

    /// Whether there is no more to learn from `house`.
    pub(super) fn rules_out(&self, house: Object) -> bool {
        self.0.len() == MOST || self.0.contains_key(&house.offset())
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// Fails with them all, if there are any. One that is in a shared file is given once.
    pub(super) fn report(self) -> Read {
        let mut faults = Vec::new();
        for fault in self.0.into_values() {
            if !faults.contains(&fault) {
                faults.push(fault);
            }
        }
        Diagnostic::gather(faults)
    }
}

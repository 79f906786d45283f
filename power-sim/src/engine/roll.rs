//! The hosts that a stage is about to run for.

use gridwitness_sim_core::{HostId, HostRange};

/// Fewer than one host in this many are sorted; more are marked off in a bitmap.
const SPARSE: usize = 512;

/// Hosts in ascending order, each once, so that a handler sweeps its arrays front to back.
#[derive(Debug)]
pub(super) struct Roll {
    all: HostRange,
    hosts: Vec<HostId>,
    /// A bit for each of `all`, clear between calls.
    marks: Vec<u64>,
}

impl Roll {
    pub(super) fn new(all: HostRange) -> Self {
        Self { all, hosts: Vec::new(), marks: vec![0; all.len().div_ceil(64)] }
    }

    pub(super) fn everyone(&mut self) -> &[HostId] {
        self.hosts.clear();
        self.hosts.extend(self.all.iter());
        &self.hosts
    }

    /// Empties `woken`, which may be in any order and name a host often.
    pub(super) fn take(&mut self, woken: &mut Vec<HostId>) -> &[HostId] {
        self.hosts.clear();
        if woken.is_sorted_by(|earlier, later| earlier < later) {
            self.hosts.append(woken);
        } else if woken.len() * SPARSE < self.all.len() {
            self.hosts.append(woken);
            self.hosts.sort_unstable();
            self.hosts.dedup();
        } else {
            self.mark_off(woken);
        }
        &self.hosts
    }

    fn mark_off(&mut self, woken: &mut Vec<HostId>) {
        let first = self.all.first().0;
        for offset in woken.drain(..).map(|host| host.0 - first) {
            self.marks[offset as usize / 64] |= 1 << (offset % 64);
        }
        for (marks, base) in self.marks.iter_mut().zip((first..).step_by(64)) {
            while *marks != 0 {
                self.hosts.push(HostId(base + marks.trailing_zeros()));
                *marks &= *marks - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use gridwitness_sim_core::random::Key;

    use super::*;

    #[test]
    fn few_or_many_come_out_in_order_and_once() {
        let mut roll = Roll::new(HostRange::new(HostId(7), 5000));
        for (count, spread) in [(0, 1), (2, 1), (6, 4), (6, 5000), (400, 5000), (9000, 5000)] {
            let draw = |number| HostId(7 + Key::new(count).with(number).below(spread) as u32);
            let mut woken = Vec::from_iter((0..count).map(draw));
            let expected = Vec::from_iter(BTreeSet::from_iter(woken.clone()));
            assert_eq!(roll.take(&mut woken), expected);
            assert!(woken.is_empty());
        }
    }
}

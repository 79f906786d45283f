//! All that a chart remembers between two events, and its bytes.

use std::collections::{BTreeMap, BTreeSet};

use gridwitness_verifier::expr::Kind;

use super::{Chart, ROOT, StateKind};
use crate::varint::{read_number, read_signed, write_number, write_signed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    /// The configuration, without the root. A chart that has finished stays in its final state.
    pub(crate) active: BTreeSet<usize>,
    /// What each history state has recorded, if its parent has ever been left.
    pub(crate) histories: BTreeMap<usize, Vec<usize>>,
    pub(crate) values: Vec<i64>,
}

impl Chart {
    /// The active states that have no children, in document order.
    pub(crate) fn leaves<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = usize> {
        snapshot.active.iter().copied().filter(|&state| self.states[state].children.is_empty())
    }

    pub(crate) fn has_finished(&self, snapshot: &Snapshot) -> bool {
        let outermost = snapshot.active.first().map(|&state| &self.states[state]);
        outermost.is_some_and(|state| state.kind == StateKind::Final && state.parent == Some(ROOT))
    }

    /// Leaves out what follows from the rest: the states around the leaves, and the constants.
    pub(crate) fn encode(&self, snapshot: &Snapshot, bytes: &mut Vec<u8>) {
        write_states(self.leaves(snapshot), bytes);
        for (&history, states) in &snapshot.histories {
            write_states([history].into_iter().chain(states.iter().copied()), bytes);
        }
        write_states([], bytes);
        for (variable, &value) in self.variables.values().zip(&snapshot.values) {
            match variable.kind {
                _ if !variable.is_assigned => {}
                // The low bits of a small whole double are zeros.
                Kind::Number => write_number(value.reverse_bits() as u64, bytes),
                _ => write_signed(value, bytes),
            }
        }
    }

    /// Takes from the front of `bytes` what [`Self::encode`] wrote.
    pub(crate) fn decode(&self, bytes: &mut &[u8]) -> Snapshot {
        let mut active = BTreeSet::new();
        for leaf in read_states(bytes) {
            active.insert(leaf);
            active.extend(self.ancestors(leaf).filter(|&outer| outer != ROOT));
        }
        let mut histories = BTreeMap::new();
        while let [history, states @ ..] = &read_states(bytes)[..] {
            histories.insert(*history, states.to_vec());
        }
        let values = self.variables.values().map(|variable| match variable.kind {
            _ if !variable.is_assigned => variable.first,
            Kind::Number => read_number(bytes).reverse_bits() as i64,
            _ => read_signed(bytes),
        });
        Snapshot { active, histories, values: values.collect() }
    }
}

/// The root is in no list, so it ends each.
fn write_states(states: impl IntoIterator<Item = usize>, bytes: &mut Vec<u8>) {
    states.into_iter().chain([ROOT]).for_each(|state| write_number(state as u64, bytes));
}

fn read_states(bytes: &mut &[u8]) -> Vec<usize> {
    std::iter::repeat_with(|| read_number(bytes) as usize).take_while(|&it| it != ROOT).collect()
}

//! Follows a sequence of steps, for each instance and thread apart.

use std::array;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Duration, SimTime};
use rustc_hash::FxHashMap;

use super::rule::{Operand, Rule};
use super::step::MAX_STEPS;

/// Below this many unfinished sequences, the stale ones are not worth looking for.
const LEAST_SWEEP: usize = 1024;

/// For each step, the latest start from which it has been reached.
type Progress = [Option<SimTime>; MAX_STEPS - 1];

#[derive(Clone, Debug)]
pub(super) struct Sequence<const N: usize> {
    last: usize,
    within: Duration,
    /// Which parts of the key every step gives. Only those can tie the steps together.
    common_parts: [bool; N],
    common_thread: bool,
    begun: FxHashMap<([Word; N], Word), Progress>,
    sweep_at: usize,
}

impl<const N: usize> Sequence<N> {
    /// A sequence of two or more `steps`, which must all come `within` this long of the first.
    pub(super) fn new<'a>(
        steps: usize,
        rules: impl Iterator<Item = &'a Rule<N>> + Clone,
        within: Duration,
    ) -> Self {
        Self {
            last: steps - 1,
            within,
            common_parts: array::from_fn(|part| {
                rules.clone().all(|rule| rule.key[part] != Operand::ABSENT)
            }),
            common_thread: rules.clone().all(|rule| rule.thread != Operand::ABSENT),
            begun: FxHashMap::default(),
            sweep_at: LEAST_SWEEP,
        }
    }

    /// Takes a pass through `step`, and says whether it completes the sequence.
    pub(super) fn advance(
        &mut self,
        step: usize,
        rule: &Rule<N>,
        at: SimTime,
        values: &[Word],
    ) -> bool {
        let tie = |is_common, operand: Operand| {
            if is_common { operand.read(values) } else { Word::ABSENT }
        };
        let key = array::from_fn(|part| tie(self.common_parts[part], rule.key[part]));
        let owner = (key, tie(self.common_thread, rule.thread));
        let within = self.within;
        let is_fresh = |start: &SimTime| at - *start <= within;
        if step == 0 {
            if self.begun.len() >= self.sweep_at {
                self.begun.retain(|_, progress| progress[0].as_ref().is_some_and(is_fresh));
                self.sweep_at = LEAST_SWEEP.max(2 * self.begun.len());
            }
            self.begun.entry(owner).or_default()[0] = Some(at);
            return false;
        }
        let Some(progress) = self.begun.get_mut(&owner) else { return false };
        let start = progress[step - 1].filter(is_fresh);
        if step < self.last {
            progress[step] = start;
            return false;
        }
        start.is_some() && self.begun.remove(&owner).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_that_never_finish_are_forgotten() {
        let (key, thread) = ([Operand::field(0)], Operand::ABSENT);
        let rule = Rule { condition: Default::default(), key, thread };
        let mut sequence = Sequence::new(2, [&rule].into_iter(), Duration::from_nanos(10));
        for round in 0..100_000 {
            sequence.advance(0, &rule, SimTime::from_nanos(round), &[Word(round)]);
            assert!(sequence.begun.len() <= LEAST_SWEEP);
        }
        assert!(sequence.advance(1, &rule, SimTime::from_nanos(100_000), &[Word(99_990)]));
    }
}

//! The usual case, made cheap: a site that gives one event, with key and thread from its fields.

use std::array;

use gridwitness_sim_core::observe::{Observation, Word};

use super::rule::{Operand, Rule};
use crate::automaton::EventId;
use crate::expr::Intervals;
use crate::monitor::Input;

/// A [`Rule`] with nothing left to choose.
#[derive(Clone, Debug)]
pub(crate) struct FastRule<const N: usize> {
    condition: Intervals,
    /// The field of each word of the key, and a mask that clears the words that are only padding.
    key: [(usize, u64); N],
    thread: usize,
    event: EventId,
}

impl<const N: usize> FastRule<N> {
    pub(super) fn of(rule: &Rule<N>, event: EventId) -> Option<Self> {
        let mut key = [(rule.key[0].position()?, 0); N];
        for (word, operand) in key.iter_mut().zip(rule.key) {
            if operand != Operand::PADDING {
                *word = (operand.position()?, u64::MAX);
            }
        }
        let (condition, thread) = (rule.condition.as_intervals()?, rule.thread.position()?);
        Some(Self { condition, key, thread, event })
    }

    /// Whether a pass with these `values` is an event.
    #[inline(always)]
    pub(crate) fn admits(&self, values: &[Word]) -> bool {
        self.condition.hold(values)
    }

    /// The first word of the key.
    #[inline(always)]
    pub(crate) fn first_word(&self, values: &[Word]) -> Word {
        values[self.key[0].0]
    }

    /// The event of a pass that it admits, unless the thread is absent.
    #[inline(always)]
    pub(crate) fn input(
        &self,
        Observation { at, site, values, .. }: Observation<'_>,
    ) -> Option<Input<N>> {
        let key = array::from_fn(|word| match self.key[word] {
            _ if word == 0 => self.first_word(values),
            (field, mask) => Word(values[field].0 & mask),
        });
        let thread = u32::try_from(values[self.thread].0).ok()?;
        Some(Input { at, event: self.event, key, thread: Some(thread), origin: site.0 })
    }
}

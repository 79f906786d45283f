//! Guards: conditions in braces over sampled values, and the cases into which they divide a step.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::expr::{Expr, ExprError, Predicate};

/// How many different guards a diagram may have. Compiling tries every combination.
pub(super) const MAX_GUARDS: usize = 10;

/// A set of guards, with a bit for each: often those that are true.
pub(crate) type GuardSet = u16;

/// A condition on an operand.
#[derive(Clone, Debug)]
pub(crate) struct Guard {
    /// What is between the braces.
    pub(crate) text: String,
    pub(crate) line: usize,
    /// Over a number for each of the automaton's values.
    pub(crate) condition: Predicate,
    /// The positions of the values that it reads.
    pub(crate) reads: Vec<usize>,
}

impl Guard {
    /// Adds the names that `text` reads to `values`.
    pub(super) fn compile(
        text: &str,
        line: usize,
        values: &mut IndexSet<String>,
    ) -> Result<Self, ExprError> {
        let (expr, mut reads) = (Expr::parse(text)?, Vec::new());
        expr.each_name(&mut |name| reads.push(values.insert_full(name.into()).0));
        let position = |name: &str| values.get_index_of(name).expect("every name was added");
        let condition = Predicate::compile(&expr, position)?;
        Ok(Self { text: text.to_owned(), line, condition, reads })
    }
}

/// That of `guards`, exactly those in `truths` are true. The default always fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Case {
    pub(crate) guards: GuardSet,
    pub(crate) truths: GuardSet,
}

impl Case {
    #[inline]
    pub(crate) fn fits(self, truths: GuardSet) -> bool {
        truths & self.guards == self.truths
    }

    /// Every subset of `guards`.
    pub(super) fn each_truth(guards: GuardSet) -> impl Iterator<Item = GuardSet> {
        std::iter::successors(Some(guards), move |truths| Some(truths.checked_sub(1)? & guards))
    }

    /// The `outcomes` of the subsets of `guards`, without the guards that make no difference.
    pub(super) fn condense<T: Copy + Eq>(
        guards: GuardSet,
        outcomes: &BTreeMap<GuardSet, T>,
    ) -> impl Iterator<Item = (Self, T)> {
        let matters = |&guard: &GuardSet| {
            outcomes
                .iter()
                .any(|(truths, outcome)| outcomes.get(&(truths ^ guard)) != Some(outcome))
        };
        let guards: GuardSet = members(guards).map(|position| 1 << position).filter(matters).sum();
        let kept = outcomes.iter().filter(move |&(truths, _)| truths & !guards == 0);
        kept.map(move |(&truths, &outcome)| (Self { guards, truths }, outcome))
    }
}

/// The positions in a set of guards or of time limits.
#[inline]
pub(crate) fn members(set: u16) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.checked_sub(1)?));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

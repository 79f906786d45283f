//! Acceptance and weak fairness as one thing: what a loop would leave undone for ever.

use super::goal::Obligations;
use super::product::Link;
use crate::Action;
use crate::search::Edge;

/// What every one of some links leaves undone: the `until`s that it puts off, and the actions that
/// it passes over though they are enabled. A loop is accepted, and fair, if this is empty.
#[derive(Clone, Debug)]
pub(super) struct UnmetAcceptance {
    postponed: Obligations,
    starved: Vec<Action>,
}

impl UnmetAcceptance {
    /// The unmet conditions of one `link`, whose state has the `enabled` edges.
    #[inline]
    pub(super) fn new(link: Link, enabled: &[Edge]) -> Self {
        let actions = enabled.iter().map(|edge| edge.action);
        let starved = actions.filter(|&action| passes_over(link, enabled, action)).collect();
        Self { postponed: link.postponed, starved }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.postponed == 0 && self.starved.is_empty()
    }

    /// Whether taking `link` as well would leave less undone.
    pub(super) fn is_reduced_by(&self, link: Link, enabled: &[Edge]) -> bool {
        self.postponed & !link.postponed != 0
            || self.starved.iter().any(|&action| !passes_over(link, enabled, action))
    }

    /// Takes `link` as well.
    #[inline]
    pub(super) fn add(&mut self, link: Link, enabled: &[Edge]) {
        self.postponed &= link.postponed;
        self.starved.retain(|&action| passes_over(link, enabled, action));
    }

    /// Takes the links of `other` as well.
    pub(super) fn merge(&mut self, other: &Self) {
        self.postponed &= other.postponed;
        self.starved.retain(|action| other.starved.contains(action));
    }
}

#[inline]
fn passes_over(link: Link, enabled: &[Edge], action: Action) -> bool {
    link.edge.is_none_or(|taken| taken.action != action)
        && enabled.iter().any(|edge| edge.action == action)
}

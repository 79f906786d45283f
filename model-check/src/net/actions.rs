//! Numbers the firings of a net, and finds those that a marking enables.
//!
//! A transition with few bindings is unfolded at the start, and each of its firings waits on one
//! slot that it needs. Any other is matched against the tokens of each marking, and its firings are
//! worked out as they are met.

use gridwitness_sim_core::Diagnostic;
use rustc_hash::FxHashMap;

use super::firing::Firing;
use super::marking::{Marking, Slots};
use super::matching::{Bindings, MOST_EFFORT};
use super::rule::{MOST_CHOICES, Rule};
use super::signature::Signature;
use super::sort::{combinations, tuples};
use crate::Action;
use crate::search::too_wide;

/// The most bindings of a transition that is unfolded.
pub(super) const FEW_BINDINGS: u64 = 1024;

#[derive(Clone, Debug, Default)]
pub(super) struct Actions {
    firings: Vec<Firing>,
    /// By slot, the unfolded firings to try when it is occupied.
    waiting: Vec<Vec<Action>>,
    /// The unfolded firings that need no token.
    spontaneous: Vec<Action>,
    /// The other transitions, each with the bindings that have been met.
    folded: Vec<(usize, FxHashMap<Vec<i64>, Action>)>,
    /// Whether some transition looks at a place as a whole.
    reads_places: bool,
    bindings: Bindings,
    matched: Vec<Action>,
}

impl Actions {
    /// Unfolds the transitions that have at most `few` bindings.
    pub(super) fn new(rules: &[Rule], few: u64, signature: &Signature, slots: &mut Slots) -> Self {
        let mut actions = Self::default();
        for (transition, rule) in rules.iter().enumerate() {
            let sorts = || rule.variables.iter().map(|(_, sort)| sort);
            match combinations(sorts()) {
                0 => {}
                count if count > few => actions.folded.push((transition, FxHashMap::default())),
                _ => actions.firings.extend(
                    tuples(sorts().map(|sort| sort.words().collect())).iter().filter_map(
                        |binding| Firing::new(transition, rule, binding, signature, slots),
                    ),
                ),
            }
        }
        actions.reads_places = !actions.folded.is_empty()
            || rules.iter().any(|rule| !rule.inhibitors.is_empty() || !rule.resets.is_empty());
        actions.assign_slots(slots.len());
        actions
    }

    /// Lets each firing wait on the slot that the fewest others need, which tells the most.
    fn assign_slots(&mut self, slots: usize) {
        let mut demand = vec![0; slots];
        for (slot, _) in self.firings.iter().flat_map(|firing| &firing.needs) {
            demand[slot.index()] += 1_usize;
        }
        self.waiting = vec![Vec::new(); slots];
        for (action, firing) in (0..).map(Action).zip(&self.firings) {
            let needed = firing.needs.iter().filter(|(_, count)| *count > 0);
            match needed.map(|(slot, _)| slot.index()).min_by_key(|&slot| demand[slot]) {
                Some(slot) => self.waiting[slot].push(action),
                None => self.spontaneous.push(action),
            }
        }
    }

    /// Every firing there is, if each looks only at the slots that it needs.
    pub(super) fn plain(&self) -> Option<&[Firing]> {
        (!self.reads_places).then_some(&self.firings)
    }

    #[inline]
    pub(super) fn firing(&self, action: Action) -> &Firing {
        &self.firings[action.0 as usize]
    }

    /// Replaces `enabled` with the actions that `marking` enables, each once, and gives the steps
    /// of matching that it took. It gives up if there are too many of those, or of new firings.
    pub(super) fn find(
        &mut self,
        rules: &[Rule],
        signature: &Signature,
        slots: &mut Slots,
        marking: &mut Marking,
        enabled: &mut Vec<Action>,
    ) -> Result<usize, Diagnostic> {
        if self.reads_places {
            marking.group(slots);
        }
        enabled.clear();
        let waiting = marking.occupied().iter().filter_map(|slot| self.waiting.get(slot.index()));
        for actions in waiting.chain([&self.spontaneous]) {
            for &action in actions {
                if self.firing(action).is_enabled(marking, slots) {
                    enabled.push(action);
                }
            }
        }

        let Self { firings, folded, bindings, matched, .. } = self;
        let most = firings.len() + MOST_CHOICES as usize;
        bindings.effort = 0;
        for (transition, known) in folded {
            let rule = &rules[*transition];
            rule.plan.bindings(&rule.variables, marking, slots, bindings);
            for binding in bindings.iter() {
                if bindings.effort > MOST_EFFORT || firings.len() > most {
                    break;
                }
                let action = known.get(binding).copied().or_else(|| {
                    let action = Action(firings.len() as u32);
                    firings.push(Firing::new(*transition, rule, binding, signature, slots)?);
                    known.insert(binding.to_vec(), action);
                    Some(action)
                });
                matched.extend(action.filter(|a| firings[a.0 as usize].is_enabled(marking, slots)));
            }
            matched.sort_unstable();
            matched.dedup();
            enabled.append(matched);
            if bindings.effort > MOST_EFFORT || firings.len() > most {
                return Err(too_wide());
            }
        }
        Ok(bindings.effort)
    }
}

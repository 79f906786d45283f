//! Numbers the firings of a net, and finds those that a marking enables.
//!
//! A transition with few bindings is unfolded at the start, and each of its firings waits on one
//! slot that it needs. Any other is matched against the tokens of each marking, and its firings are
//! worked out as they are met.
//!
//! Small plain nets have a fast path. While no slot has two tokens a marking is one word, enabling
//! is one test, and firing is one exclusive or.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::{ExprError, Term};
use rustc_hash::FxHashMap;

use super::marking::{Change, Marking, Pattern, Slot, Slots, ones, sum_up};
use super::rule::{Bindings, Flow, MOST_CHOICES, MOST_EFFORT, Rule};
use super::signature::{Signature, combinations, tuples};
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

/// The firing rule is definition 1 of the SAM dissertation, section 3.2.1: the guard holds and the
/// marking contains the inputs, which give way to the outputs.
#[derive(Clone, Debug, Default)]
pub(super) struct Firing {
    pub(super) needs: Vec<(Slot, u64)>,
    pub(super) changes: Vec<Change>,
    /// Each with the count at which it blocks.
    inhibitors: Vec<(Pattern, u64)>,
    /// What could not be worked out. It is a fault of the model only once the rest is enabled.
    pub(super) fault: Option<Box<ExprError>>,
    pub(super) transition: usize,
    pub(super) binding: Vec<i64>,
    /// The content of each message.
    pub(super) contents: Vec<Vec<i64>>,
}

impl Firing {
    /// Nothing if no marking enables it.
    pub(super) fn new(
        transition: usize,
        rule: &Rule,
        binding: &[i64],
        signature: &Signature,
        slots: &mut Slots,
    ) -> Option<Self> {
        let value = |term: &Term| term.evaluate(&|variable| binding[variable]);
        let guard = rule.guard.as_ref().map_or(Ok(1), value);
        if guard == Ok(0) {
            return None;
        }
        let mut firing = Self { transition, binding: binding.to_vec(), ..Self::default() };
        firing.attempt(guard);

        let mut taken = Vec::new();
        for flow in rule.inputs.iter().filter(|flow| flow.weight != 0) {
            for token in firing.attempt(flow.tokens(binding, signature)) {
                if !signature.places[flow.place].admits(&token) {
                    return None;
                }
                taken.push((slots.number(flow.place, token), flow.weight));
            }
        }
        firing.attempt(settle(&mut taken, &rule.inputs, signature, slots));
        firing.needs = taken.iter().map(|&(slot, count)| (slot, count.max(0) as u64)).collect();

        for flow in &rule.inhibitors {
            if let Some(fields) = firing.attempt(flow.pattern(binding).map(Some)) {
                firing.inhibitors.push((Pattern { place: flow.place, fields }, flow.weight as u64));
            }
        }

        firing.changes = firing.attempt(deliver(&rule.outputs, binding, signature, slots));
        // A reset takes everything anyway.
        taken.retain(|&(slot, _)| !rule.resets.contains(&slots.place(slot)));
        firing.changes.extend(taken.iter().map(|&(slot, count)| (slot, -count)));
        sum_up(&mut firing.changes);

        let contents = rule.contents.iter().map(|terms| terms.iter().map(value).collect());
        firing.contents = firing.attempt(contents.collect());
        Some(firing)
    }

    /// Keeps the first fault for later, and goes on without that part.
    fn attempt<T: Default>(&mut self, part: Result<T, ExprError>) -> T {
        part.unwrap_or_else(|fault| {
            self.fault.get_or_insert(Box::new(fault));
            T::default()
        })
    }

    #[inline]
    fn is_enabled(&self, marking: &Marking, slots: &Slots) -> bool {
        self.needs.iter().all(|&(slot, count)| marking.count(slot) >= count)
            && (self.inhibitors.iter()).all(|(pattern, n)| marking.matching(pattern, slots) < *n)
    }
}

/// The tokens that `flows` put under `binding`, summed up.
pub(super) fn deliver(
    flows: &[Flow],
    binding: &[i64],
    signature: &Signature,
    slots: &mut Slots,
) -> Result<Vec<Change>, ExprError> {
    let mut put = Vec::new();
    for flow in flows.iter().filter(|flow| flow.weight != 0) {
        let shape = &signature.places[flow.place];
        for token in flow.tokens(binding, signature)? {
            if !shape.admits(&token) {
                let token = signature.show(flow.place, &token);
                let message = format!("`{}` cannot hold ({token})", shape.declaration());
                let help = "widen the type, or rule this case out with a guard";
                return Err(ExprError::new(&flow.span, message, help));
            }
            put.push((slots.number(flow.place, token), flow.weight));
        }
    }
    settle(&mut put, flows, signature, slots)?;
    Ok(put)
}

/// Sums up the tokens of `flows`. A multiset can only lose what it has.
fn settle(
    tokens: &mut Vec<Change>,
    flows: &[Flow],
    signature: &Signature,
    slots: &Slots,
) -> Result<(), ExprError> {
    sum_up(tokens);
    let Some(&(slot, _)) = tokens.iter().find(|(_, count)| *count < 0) else { return Ok(()) };
    let place = slots.place(slot);
    let flow = flows.iter().find(|flow| flow.place == place && flow.weight < 0);
    let span = &flow.expect("only a negative weight gives a negative sum").span;
    let token = signature.show(place, slots.token(slot));
    let message = format!("this subtracts ({token}) from tokens that do not include it");
    Err(ExprError::new(span, message, "rule this case out with a guard"))
}

/// Every firing is tried in every marking, which pays only while they are few.
const MOST_FIRINGS: usize = 512;

/// The firings of a net as sets of slots, by action.
#[derive(Clone, Debug)]
pub(super) struct Masks {
    /// The bytes in a plane.
    width: usize,
    needs: Vec<u128>,
    effects: Vec<MaskEffect>,
}

#[derive(Clone, Copy, Debug)]
struct MaskEffect {
    gains: u128,
    losses: u128,
}

impl Masks {
    /// Nothing unless each firing moves at most one token of a slot, and has no fault.
    pub(super) fn new(width: usize, firings: &[Firing]) -> Option<Self> {
        let is_simple = |firing: &Firing| {
            firing.fault.is_none()
                && firing.needs.iter().all(|&(_, count)| count == 1)
                && firing.changes.iter().all(|&(_, change)| change.abs() == 1)
        };
        let is_small = width <= size_of::<u128>() && firings.len() <= MOST_FIRINGS;
        (is_small && firings.iter().all(is_simple)).then(|| Self {
            width,
            needs: firings.iter().map(|firing| mask(&firing.needs, 1)).collect(),
            effects: (firings.iter())
                .map(|f| MaskEffect { gains: mask(&f.changes, 1), losses: mask(&f.changes, -1) })
                .collect(),
        })
    }

    /// The occupied slots of `state`, if it has one plane.
    #[inline]
    pub(super) fn word(&self, state: &[u8]) -> Option<u128> {
        let word = || state.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
        (state.len() == self.width).then(word)
    }

    /// Visits each action that `word` enables, with the word that it leads to. There is none if a
    /// slot would get a second token.
    #[inline]
    pub(super) fn fire_each(&self, word: u128, mut visit: impl FnMut(Action, Option<u128>)) {
        for (first, needs) in (0..).step_by(64).zip(self.needs.chunks(64)) {
            // Gathered without a branch, since which are enabled cannot be predicted.
            let enabled = needs.iter().rfold(0, |all, n| all << 1 | u64::from(n & !word == 0));
            for action in ones(enabled).map(|bit| first + bit) {
                let MaskEffect { gains, losses } = self.effects[action];
                visit(Action(action as u32), (word & gains == 0).then_some(word ^ gains ^ losses));
            }
        }
    }

    /// Appends `word` as a plane.
    #[inline]
    pub(super) fn write(&self, word: u128, to: &mut Vec<u8>) {
        let end = to.len() + self.width;
        to.extend_from_slice(&word.to_le_bytes());
        to.truncate(end);
    }
}

/// The slots whose amount is `wanted`.
fn mask<T: PartialEq>(amounts: &[(Slot, T)], wanted: T) -> u128 {
    let slots = amounts.iter().filter(|(_, amount)| *amount == wanted);
    slots.fold(0, |mask, (slot, _)| mask | 1 << slot.0)
}

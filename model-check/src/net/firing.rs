//! A transition under one binding, worked out once: what it needs and what it changes.

use gridwitness_verifier::expr::{ExprError, Term};

use super::marking::{Change, Marking, Pattern, Slot, Slots, sum_up};
use super::rule::{Flow, Rule};
use super::signature::Signature;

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
    pub(super) fn is_enabled(&self, marking: &Marking, slots: &Slots) -> bool {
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

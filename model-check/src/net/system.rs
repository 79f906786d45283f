//! A net as a transition system.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};
use indexmap::IndexSet;

use super::actions::{Actions, FEW_BINDINGS, Masks, deliver};
use super::condition::Condition;
use super::marking::{Change, Marking, Packing, Slot, Slots, sum_up};
use super::rule::{Flow, MOST_CHOICES, Rule};
use super::signature::{Signature, Sort, combinations};
use super::{Net, Type};
use crate::search::{is_too_wide, too_wide};
use crate::{Action, Atom, MessageEvent, Step, Successors, System, Value};

/// The most bytes of the successors of one state.
const MOST_BYTES: usize = 256 << 20;

/// A well-typed net, ready to fire. A state is a marking, and an action is a transition under one
/// binding. Places and transitions keep their positions in the [`Net`].
#[derive(Clone, Debug)]
pub(crate) struct NetSystem {
    net: Net,
    names: Vec<String>,
    signature: Signature,
    rules: Vec<Rule>,
    slots: Slots,
    actions: Actions,
    packing: Packing,
    masks: Option<Masks>,
    initial: Vec<u8>,
    conditions: Vec<Condition>,
    end: Option<Atom>,
    current: Current,
}

/// What is known of the latest state, since a search asks several things of each.
#[derive(Clone, Debug, Default)]
struct Current {
    state: Vec<u8>,
    marking: Marking,
    enabled: Vec<Action>,
    knows_enabled: bool,
    /// Whether each transition is enabled. Empty until a condition asks.
    transitions: Vec<bool>,
}

impl NetSystem {
    /// Checks the types of `net`.
    pub(crate) fn new(net: &Net) -> Result<Self, Diagnostic> {
        Self::unfolding(net, FEW_BINDINGS).map_err(|error| error.in_file(&net.source))
    }

    /// Unfolds the transitions that have at most `few` bindings.
    pub(super) fn unfolding(net: &Net, few: u64) -> Result<Self, ExprError> {
        let mut signature = Signature::new(net)?;
        let mut flows = Vec::new();
        for (position, place) in net.places.iter().enumerate() {
            for tokens in &place.initial {
                flows.push(Flow::output(position, tokens, &Vec::new(), &mut signature)?);
            }
        }
        let rules = (net.transitions.iter())
            .map(|transition| Rule::new(transition, &mut signature))
            .collect::<Result<Vec<_>, _>>()?;

        let mut slots = Slots::default();
        let tokens = deliver(&flows, &[], &signature, &mut slots)?;
        let sizes = signature.places.iter().map(|place| combinations(&place.fields));
        let packing = Packing::choose(sizes.fold(0, u64::saturating_add), tokens.len());
        let marking = Marking::new(net.places.len());
        let actions = Actions::new(&rules, few, &signature, &mut slots);
        let masks = match (packing, actions.plain()) {
            (Packing::Planes { width }, Some(firings)) => Masks::new(width, firings),
            _ => None,
        };
        let mut system = Self {
            net: net.clone(),
            names: net.transitions.iter().map(|transition| transition.name.clone()).collect(),
            actions,
            masks,
            signature,
            rules,
            slots,
            packing,
            initial: Vec::new(),
            conditions: Vec::new(),
            end: None,
            current: Current { state: packing.empty(), marking, ..Current::default() },
        };
        system.initial = system.changed(&tokens);
        system.end = net.end.as_ref().map(|end| system.atom(end)).transpose()?;
        Ok(system)
    }

    /// The named variables of a transition, whether declared or inferred.
    pub(crate) fn variables(&self, transition: usize) -> Vec<(String, Type)> {
        let named = self.rules[transition].variables.iter().filter(|(name, _)| !name.is_empty());
        named.map(|(name, sort)| (name.clone(), sort.declared.clone())).collect()
    }

    /// The distinct tokens of a place in order, each with its count.
    pub(crate) fn tokens(&self, state: &[u8], place: usize) -> Vec<(Vec<Value>, u64)> {
        let contents = self.contents(state).swap_remove(place);
        contents.into_iter().map(|(slot, count)| (self.values(slot), count)).collect()
    }

    /// Adds the successors of `state` by the masks, if they apply to it.
    #[inline]
    fn fire_by_masks(&mut self, state: &[u8], into: &mut Successors) -> Option<()> {
        let masks = self.masks.as_ref()?;
        let mut crowding = Vec::new();
        masks.fire_each(masks.word(state)?, |action, next| match next {
            Some(next) => into.push_with(action, |bytes| masks.write(next, bytes)),
            None => crowding.push(action),
        });
        for action in crowding {
            self.visit(state);
            into.push_with(action, |bytes| self.write_successor(action, bytes));
        }
        Some(())
    }

    /// Makes `state` the current one.
    #[inline]
    fn visit(&mut self, state: &[u8]) {
        let current = &mut self.current;
        if current.state != state {
            state.clone_into(&mut current.state);
            current.knows_enabled = false;
            current.transitions.clear();
            current.marking.clear(&self.slots);
            self.packing.unpack(state, |slot, count| current.marking.push(slot, count));
        }
    }

    /// Gives the steps of matching that it took.
    fn find_enabled(&mut self) -> Result<usize, Diagnostic> {
        let Current { marking, enabled, knows_enabled, .. } = &mut self.current;
        if *knows_enabled {
            return Ok(0);
        }
        let effort =
            self.actions.find(&self.rules, &self.signature, &mut self.slots, marking, enabled)?;
        *knows_enabled = true;
        Ok(effort)
    }

    /// Reports the fault of an enabled action, if it has one.
    #[inline]
    fn check(&self, action: Action) -> Result<(), Diagnostic> {
        self.actions
            .firing(action)
            .fault
            .as_ref()
            .map_or(Ok(()), |e| Err(self.locate_fault(action, e)))
    }

    #[cold]
    fn locate_fault(&self, action: Action, fault: &ExprError) -> Diagnostic {
        let show = |(name, sort, word): (_, &Sort, _)| {
            format!("{name} = {}", sort.show(word, &self.signature.strings))
        };
        let binding = self.bound(action).map(show).collect::<Vec<_>>().join(", ");
        let with = if binding.is_empty() { "" } else { " with " };
        let name = &self.names[self.actions.firing(action).transition];
        let message = format!("{} when `{name}` fires{with}{binding}", fault.message);
        let mut fault = fault.clone();
        fault.message = message;
        fault.in_file(&self.net.source)
    }

    /// Appends the state that `action` leads to from the current one.
    #[inline]
    fn write_successor(&self, action: Action, to: &mut Vec<u8>) {
        let Current { state, marking, .. } = &self.current;
        let firing = self.actions.firing(action);
        let resets = &self.rules[firing.transition].resets;
        if resets.is_empty() {
            return self.packing.pack(state, marking, &firing.changes, to);
        }
        let mut changes = firing.changes.clone();
        changes.extend(resets.iter().flat_map(|&place| marking.emptying(place)));
        sum_up(&mut changes);
        self.packing.pack(state, marking, &changes, to);
    }

    /// The current state after `changes`.
    fn changed(&self, changes: &[Change]) -> Vec<u8> {
        let mut state = Vec::new();
        self.packing.pack(&self.current.state, &self.current.marking, changes, &mut state);
        state
    }

    /// The variables of an action that are shown: a name that begins with `_` is not.
    fn bound(&self, action: Action) -> impl Iterator<Item = (&String, &Sort, i64)> {
        let firing = self.actions.firing(action);
        (self.rules[firing.transition].variables.iter().zip(&firing.binding))
            .filter(|((name, _), _)| !name.is_empty() && !name.starts_with('_'))
            .map(|((name, sort), &word)| (name, sort, word))
    }

    fn values(&self, slot: Slot) -> Vec<Value> {
        let Signature { places, strings, .. } = &self.signature;
        let fields = places[self.slots.place(slot)].fields.iter().zip(self.slots.token(slot));
        fields.map(|(sort, &word)| strings.value(word, sort.kind())).collect()
    }

    /// The occupied slots of each place, in the order of their tokens.
    fn contents(&self, state: &[u8]) -> Vec<Vec<(Slot, u64)>> {
        let mut places = vec![Vec::new(); self.net.places.len()];
        self.packing
            .unpack(state, |slot, count| places[self.slots.place(slot)].push((slot, count)));
        for place in &mut places {
            place.sort_by_cached_key(|&(slot, _)| self.values(slot));
        }
        places
    }
}

impl System for NetSystem {
    fn transitions(&self) -> &[String] {
        &self.names
    }

    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
        Ok(self.initial.clone())
    }

    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
        if self.fire_by_masks(state, into).is_some() {
            return Ok(());
        }
        self.visit(state);
        into.effort += self.find_enabled()?;
        let most = into.size() + MOST_BYTES;
        for &action in &self.current.enabled {
            self.check(action)?;
            into.push_with(action, |bytes| self.write_successor(action, bytes));
            if into.size() > most {
                return Err(too_wide());
            }
        }
        Ok(())
    }

    fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError> {
        self.conditions.push(Condition::new(condition, &mut self.signature, &self.names)?);
        Ok(Atom(self.conditions.len() as u32 - 1))
    }

    fn holds(&mut self, Atom(atom): Atom, state: &[u8]) -> Result<bool, Diagnostic> {
        self.visit(state);
        self.current.marking.group(&self.slots);
        if self.current.transitions.is_empty()
            && self.conditions[atom as usize].asks_what_is_enabled()
        {
            self.find_enabled()?;
            self.current.transitions.resize(self.names.len(), false);
            for &action in &self.current.enabled {
                self.current.transitions[self.actions.firing(action).transition] = true;
            }
        }
        let Current { marking, transitions, .. } = &self.current;
        // The condition may have come from any file, or from none.
        self.conditions[atom as usize].holds(marking, &self.slots, transitions).map_err(|fault| {
            Diagnostic::new(format!("a condition has no value in some marking: {}", fault.message))
                .help("rule this case out with `and`, `or` or `if`")
        })
    }

    fn step(&self, action: Action) -> Step {
        let strings = &self.signature.strings;
        let firing = self.actions.firing(action);
        let transition = &self.net.transitions[firing.transition];
        let contents = self.rules[firing.transition].contents.iter().zip(&firing.contents);
        let messages = transition.messages.iter().zip(contents).map(|(message, (terms, words))| {
            let values = terms.iter().zip(words).map(|(term, &w)| strings.value(w, term.kind()));
            let content = values.map(|value| value.to_string()).collect::<Vec<_>>().join(", ");
            MessageEvent { event: message.event.clone(), content }
        });
        let binding =
            self.bound(action).map(|(name, sort, w)| (name.clone(), sort.show(w, strings)));
        Step {
            transition: firing.transition,
            component: transition.component.clone(),
            binding: binding.collect(),
            messages: messages.collect(),
        }
    }

    /// A place shows a count if its tokens have no fields, and else a list: `(1, 2), 3 * (4, 5)`.
    fn describe(&self, state: &[u8]) -> Vec<(String, String)> {
        let show = |&(slot, count): &(Slot, u64)| {
            let token = self.signature.show(self.slots.place(slot), self.slots.token(slot));
            match (self.slots.token(slot).len(), count) {
                (0, _) => count.to_string(),
                (_, 1) => format!("({token})"),
                _ => format!("{count} * ({token})"),
            }
        };
        (self.net.places.iter().zip(self.contents(state)))
            .filter(|(_, slots)| !slots.is_empty())
            .map(|(place, slots)| {
                (place.name.clone(), slots.iter().map(show).collect::<Vec<_>>().join(", "))
            })
            .collect()
    }

    fn events(&self) -> Vec<Event> {
        let messages = self.net.transitions.iter().flat_map(|transition| &transition.messages);
        messages.map(|message| message.event.clone()).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn domain(&self, part: &str) -> Option<Vec<ExprKind>> {
        let values =
            self.net.types.get(part).filter(|t| t.size() <= Some(MOST_CHOICES))?.values()?;
        Some(values.map(ExprKind::from).collect())
    }

    fn may_end(&mut self, state: &[u8]) -> Result<bool, Diagnostic> {
        let Some(end) = self.end else { return Ok(false) };
        self.holds(end, state).map_err(|fault| match &self.net.end {
            Some(end) if !is_too_wide(&fault) => fault.at(&self.net.source, end.span.clone()),
            _ => fault,
        })
    }
}

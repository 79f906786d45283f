//! The verifier's model tester, attached to a model.

mod product;

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::Counter;
use gridwitness_verifier::automaton::EventId;
use gridwitness_verifier::tester::{Kind, Set, Tester};
use serde::Serialize;

use crate::step::unknown_event;
use crate::{Action, Limit, System};
pub(crate) use product::search;

/// What a tester made of a model: a verdict of type `V`, with evidence of type `E`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tested<V, E> {
    /// Violated if a bad state was reached, and held if enough good ones were.
    pub verdict: V,
    /// One for each state of the tester, in order.
    pub states: Vec<Arrivals<E>>,
    /// Why the good states that were reached are not enough, if they are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
    /// Why a search may have missed some arrivals, if it may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

/// How often a state of a tester was reached: in random runs, or in how many states of a search.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Arrivals<E> {
    /// The state, and that count.
    #[serde(flatten)]
    pub counter: Counter,
    /// The arrival that took the fewest steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soonest: Option<E>,
}

impl<V, E> Tested<V, E> {
    /// Nothing has been reached yet.
    pub(crate) fn new(tester: &Tester, verdict: V) -> Self {
        let arrivals = |state| Arrivals { counter: Counter::new(state), soonest: None };
        let states = tester.states().iter().map(arrivals).collect();
        Self { verdict, states, shortfall: None, limit: None }
    }

    /// The soonest arrival at each state of this `kind` that was reached, with the state's name.
    pub fn soonest(&self, kind: Kind) -> impl Iterator<Item = (&str, &E)> {
        let states = self.states.iter().filter(move |it| it.counter.kind == kind);
        states.filter_map(|it| Some((&*it.counter.state, it.soonest.as_ref()?)))
    }

    /// Notes any shortfall of good states, and says whether a bad one was reached.
    pub(crate) fn note_shortfall(&mut self, tester: &Tester) -> bool {
        self.shortfall = tester.shortfall(|state| self.states[state].counter.count > 0);
        self.soonest(Kind::Bad).next().is_some()
    }
}

/// Shows a tester the steps of a system.
pub(crate) struct TesterDriver<'a> {
    pub(crate) tester: &'a Tester,
    /// The events of each action that the tester names, once they have been asked for.
    by_action: Vec<Option<Box<[EventId]>>>,
}

impl<'a> TesterDriver<'a> {
    /// Fails if `tester` names an event that no step of `system` has, or has `for_each`.
    pub(crate) fn new(tester: &'a Tester, system: &dyn System) -> Result<Self, Diagnostic> {
        // The events of all instances would mix, and could reach a state that none of them does.
        if !tester.parts().is_empty() {
            let error =
                tester.error_at_parts("a model has no instances for `for_each` to tell apart");
            return Err(error.help("leave it out, and name the component, as in `Home1 send Bid`"));
        }
        let known = system.events();
        Diagnostic::gather(tester.events().iter().enumerate().filter_map(|(position, event)| {
            let (message, help) = unknown_event(event, &known)?;
            Some(tester.error_at_event(position, message).help(help))
        }))?;
        Ok(Self { tester, by_action: Vec::new() })
    }

    /// Shows it each event of `action` in turn, and calls `arrive` with each state that is reached.
    pub(crate) fn step(
        &mut self,
        system: &dyn System,
        action: Action,
        progress: &mut [u8],
        mut arrive: impl FnMut(usize),
    ) {
        let (tester, number) = (self.tester, action.0 as usize);
        self.by_action.resize(self.by_action.len().max(number + 1), None);
        let events = self.by_action[number].get_or_insert_with(|| {
            let events = system.step(action).messages.into_iter().map(|it| it.event);
            events
                .filter_map(|it| tester.find_event(it.direction, &it.component, &it.interaction))
                .collect()
        });
        let reached = events.iter().map(|&event| tester.advance(progress, event).reached);
        reached.flat_map(Set::iter).for_each(&mut arrive);
    }
}

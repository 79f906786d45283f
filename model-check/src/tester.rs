//! The verifier's model tester, attached to a model.
//!
//! A system and a tester together get a search of their own, so that the tester does not multiply
//! the states in which properties are decided.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::Counter;
use gridwitness_verifier::automaton::EventId;
use gridwitness_verifier::expr::{Expr, ExprError};
use gridwitness_verifier::tester::{Kind, Set, Tester};
use serde::Serialize;

use crate::search::{StateId, Visit, Visitor, Watcher, explore};
use crate::system::unknown_event;
use crate::{
    Action, Atom, Counterexample, Ending, Limit, Limits, Outcome, Step, Successors, System,
};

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

/// Finds every way to reach each state of a tester, and a shortest run to it.
pub(crate) fn search(
    model: &str,
    system: &mut dyn System,
    driver: TesterDriver<'_>,
    limits: &Limits,
    watcher: Watcher<'_>,
) -> Result<Tested<Outcome, Counterexample>, Diagnostic> {
    let tester = driver.tester;
    let layout = Layout { states: tester.states().len() };
    let mut product = Product { system, driver, layout, inner: Successors::default() };
    let mut counter =
        ArrivalCounter { layout, found: vec![None; layout.states], is_cut_short: false };
    let space = explore(&mut product, limits, &mut counter, watcher)?;

    let limit = space.limit.or(counter.is_cut_short.then_some(Limit::Model));
    let mut tested = Tested { limit, ..Tested::new(tester, Outcome::Held) };
    for (arrivals, found) in tested.states.iter_mut().zip(counter.found) {
        let Some((nearest, count)) = found else { continue };
        let run = space.run_to(&mut product, nearest, Ending::Reached)?;
        arrivals.soonest = Some(run.named(model, &arrivals.counter.state));
        arrivals.counter.count = count;
    }
    tested.verdict = match tested.note_shortfall(tester) {
        true => Outcome::Violated,
        false if tested.limit.is_some() => Outcome::Inconclusive,
        false if tested.shortfall.is_some() => Outcome::Violated,
        false => Outcome::Held,
    };
    Ok(tested)
}

/// A state of the product is the tester's progress, then a bit for each state that the last step
/// reached, then the system's own state.
#[derive(Clone, Copy)]
struct Layout {
    states: usize,
}

impl Layout {
    fn head(self) -> usize {
        self.states + self.states.div_ceil(8)
    }

    fn reached(self, state: &[u8]) -> Set {
        let bytes = state[self.states..self.head()].iter().rev();
        Set(bytes.fold(0, |set, &byte| set << 8 | u64::from(byte)))
    }
}

struct Product<'a, 'b> {
    system: &'a mut dyn System,
    driver: TesterDriver<'b>,
    layout: Layout,
    inner: Successors,
}

impl System for Product<'_, '_> {
    fn transitions(&self) -> &[String] {
        self.system.transitions()
    }

    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
        Ok([vec![0; self.layout.head()], self.system.initial()?].concat())
    }

    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
        let Self { system, driver, layout, inner } = self;
        let progress = &state[..layout.states];
        if driver.tester.has_halted(progress) {
            return Ok(());
        }
        inner.clear();
        system.successors(&state[layout.head()..], inner)?;
        for (action, after) in inner.iter() {
            into.push_with(action, |bytes| {
                let start = bytes.len();
                bytes.extend_from_slice(progress);
                bytes.resize(start + layout.head(), 0);
                let (progress, reached) = bytes[start..].split_at_mut(layout.states);
                driver.step(&**system, action, progress, |it| reached[it / 8] |= 1 << (it % 8));
                bytes.extend_from_slice(after);
            });
        }
        Ok(())
    }

    fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError> {
        self.system.atom(condition)
    }

    fn holds(&mut self, atom: Atom, state: &[u8]) -> Result<bool, Diagnostic> {
        self.system.holds(atom, &state[self.layout.head()..])
    }

    fn is_cut_short(&mut self, state: &[u8]) -> bool {
        self.system.is_cut_short(&state[self.layout.head()..])
    }

    fn step(&self, action: Action) -> Step {
        self.system.step(action)
    }

    /// The tester is left out, so that a run replays on the model alone.
    fn describe(&self, state: &[u8]) -> Vec<(String, String)> {
        self.system.describe(&state[self.layout.head()..])
    }
}

struct ArrivalCounter {
    layout: Layout,
    /// For each state of the tester, the nearest arrival at it and the number of them.
    found: Vec<Option<(StateId, u64)>>,
    is_cut_short: bool,
}

impl Visitor for ArrivalCounter {
    fn visit(&mut self, system: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic> {
        let Visit { id, state, .. } = visit;
        self.is_cut_short |= system.is_cut_short(state);
        for reached in self.layout.reached(state).iter() {
            self.found[reached].get_or_insert((id, 0)).1 += 1;
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        0
    }
}

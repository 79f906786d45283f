//! A search of a system and a tester together. It is a search of its own, so that the tester does
//! not multiply the states in which properties are decided.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::{Expr, ExprError};
use gridwitness_verifier::tester::Set;

use super::{Tested, TesterDriver};
use crate::search::{StateId, Visit, Visitor, Watcher, explore};
use crate::{
    Action, Atom, Counterexample, Ending, Limit, Limits, Outcome, Step, Successors, System,
};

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

//! The search itself.

use std::iter::successors;

use gridwitness_sim_core::Diagnostic;

use super::store::{MAX_STATES, Store, Tree, hash};
use super::{Edge, Limit, Limits, Progress, StateId, Watcher, is_too_wide};
use crate::counterexample::{Counterexample, Ending};
use crate::{Successors, System};

/// Successors are looked up about this many at a time, so that their cache misses overlap.
const BATCH: usize = 256;
/// Progress is told each time about this many bytes of successors have been looked up.
const TELL_EVERY: usize = 1 << 18;
/// The most bytes that a state or an edge can come to take, beside the state's own and its slot.
const OVERHEAD: usize = 32;

/// A state that has been expanded.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub(crate) id: StateId,
    pub(crate) state: &'a [u8],
    pub(crate) edges: &'a [Edge],
}

/// Is shown each state once, in the order of their numbers.
pub(crate) trait Visitor {
    fn visit(&mut self, system: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic>;

    /// The bytes that it keeps, which count against the limit.
    fn memory(&self) -> usize;
}

/// The states that a search found, and a shortest way to each.
#[derive(Debug)]
pub(crate) struct Space {
    store: Store,
    tree: Tree,
    /// The depth of the deepest state that was visited.
    pub(crate) depth: usize,
    /// Why there may be more states, if there may.
    pub(crate) limit: Option<Limit>,
}

/// Visits the states of `system`, nearest first.
///
/// At the state and depth limits no more states are stored, but all that are stored are visited.
pub(crate) fn explore(
    system: &mut dyn System,
    limits: &Limits,
    visitor: &mut impl Visitor,
    watcher: Watcher<'_>,
) -> Result<Space, Diagnostic> {
    explore_from(&system.initial()?, system, limits, visitor, watcher)
}

/// The same, with `start` for the initial state.
pub(crate) fn explore_from(
    start: &[u8],
    system: &mut dyn System,
    limits: &Limits,
    visitor: &mut impl Visitor,
    watcher: Watcher<'_>,
) -> Result<Space, Diagnostic> {
    let store = Store::new(start);
    let mut space = Space { store, tree: Tree::default(), depth: 0, limit: None };
    let (mut batch, mut edges) = (Batch::default(), Vec::new());
    let (mut next, mut layer_end, mut untold) = (0, 1, 0);
    while next < space.len() {
        if next == layer_end {
            (space.depth, layer_end) = (space.depth + 1, space.len());
        }
        batch.clear();
        let mut is_last = false;
        for id in (next..layer_end).take(BATCH).map(|number| StateId(number as u32)) {
            let added = batch.add(system, space.state(id));
            if let Err(fault) = added {
                if !is_too_wide(&fault) {
                    return Err(space.explain(fault, system, id));
                }
                is_last = true;
            }
            if is_last || batch.successors.len() >= BATCH || batch.successors.effort >= TELL_EVERY {
                break;
            }
        }

        let more = batch.successors.len().min(limits.states.saturating_sub(space.len()));
        let memory = space.store.memory(more) + space.tree.memory() + visitor.memory();
        let growth = batch.hash() + OVERHEAD * (batch.successors.len() + batch.counts.len());
        if memory + growth > limits.memory {
            return Ok(space.stopped(Limit::Memory));
        }
        untold += growth + batch.successors.effort;
        if untold >= TELL_EVERY {
            untold = 0;
            let (states, depth) = (space.len(), space.depth);
            let progress = Progress::Exploring { states, waiting: states - next, depth, memory };
            if watcher(progress).is_break() {
                return Ok(space.stopped(Limit::Interrupted));
            }
        }
        space.store.reserve(more);
        space.store.prefetch(&batch.hashes);

        let mut found = batch.successors.iter().zip(&batch.hashes);
        for &count in &batch.counts {
            let from = StateId(next as u32);
            edges.clear();
            for ((action, state), &hash) in found.by_ref().take(count) {
                edges.push(Edge::new(action, space.reach(from, state, hash, limits)));
            }
            let visited =
                visitor.visit(system, Visit { id: from, state: space.state(from), edges: &edges });
            visited.map_err(|fault| space.explain(fault, system, from))?;
            next += 1;
        }
        if is_last {
            return Ok(space.stopped(Limit::Branching));
        }
    }
    Ok(space)
}

/// The successors of some consecutive states.
#[derive(Default)]
struct Batch {
    successors: Successors,
    /// How many each of those states has.
    counts: Vec<usize>,
    hashes: Vec<u64>,
}

impl Batch {
    fn clear(&mut self) {
        self.successors.clear();
        self.counts.clear();
        self.hashes.clear();
    }

    #[inline]
    fn add(&mut self, system: &mut dyn System, state: &[u8]) -> Result<(), Diagnostic> {
        let before = self.successors.len();
        system.successors(state, &mut self.successors)?;
        self.counts.push(self.successors.len() - before);
        Ok(())
    }

    /// Hashes the successors, and says how many bytes that was.
    fn hash(&mut self) -> usize {
        let mut bytes = 0;
        self.hashes.extend(self.successors.iter().map(|(_, state)| {
            bytes += state.len();
            hash(state)
        }));
        bytes
    }
}

impl Space {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.store.len()
    }

    #[inline]
    pub(crate) fn state(&self, id: StateId) -> &[u8] {
        self.store.get(id)
    }

    pub(crate) fn parent(&self, id: StateId) -> Option<StateId> {
        self.tree.parent(id)
    }

    pub(crate) fn memory(&self) -> usize {
        self.store.memory(0) + self.tree.memory()
    }

    /// The states of a shortest path to `id`, both ends included.
    pub(crate) fn lineage(&self, id: StateId) -> Vec<StateId> {
        let mut states = Vec::from_iter(successors(Some(id), |&id| self.parent(id)));
        states.reverse();
        states
    }

    /// A shortest run to `id`. Its actions were not stored, so the system is asked again.
    pub(crate) fn run_to(
        &self,
        system: &mut dyn System,
        id: StateId,
        ending: Ending,
    ) -> Result<Counterexample, Diagnostic> {
        let (mut steps, mut successors) = (Vec::new(), Successors::default());
        for pair in self.lineage(id).windows(2) {
            let (from, to) = (self.state(pair[0]), self.state(pair[1]));
            successors.clear();
            system.successors(from, &mut successors)?;
            let step = successors.iter().find(|&(_, state)| state == to);
            steps.push((step.expect("a state always has the same successors").0, to));
        }
        Ok(Counterexample::along(system, self.state(StateId::INITIAL), steps, ending))
    }

    /// Adds to a `fault` of the model how the state in which it shows is reached.
    pub(crate) fn explain(
        &self,
        fault: Diagnostic,
        system: &mut dyn System,
        id: StateId,
    ) -> Diagnostic {
        match self.run_to(system, id, Ending::Reached) {
            Ok(run) => run.explain(fault),
            Err(_) => fault,
        }
    }

    /// The number of `state`, which is stored if it is new, unless a limit forbids that.
    #[inline(always)]
    fn reach(
        &mut self,
        from: StateId,
        state: &[u8],
        hash: u64,
        limits: &Limits,
    ) -> Option<StateId> {
        let vacancy = match self.store.find(state, hash) {
            Ok(known) => return Some(known),
            Err(vacancy) => vacancy,
        };
        if self.len() >= limits.states.min(MAX_STATES) {
            self.limit.get_or_insert(Limit::States);
        } else if limits.depth == Some(self.depth) {
            self.limit.get_or_insert(Limit::Depth);
        } else {
            self.tree.push(from);
            return Some(self.store.insert(state, vacancy));
        }
        None
    }

    fn stopped(self, limit: Limit) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

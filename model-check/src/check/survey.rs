//! All that is learnt in the one pass over the states.

use gridwitness_sim_core::Diagnostic;

use super::question::Target;
use super::test::StateFormula;
use crate::deadlock::MovingParts;
use crate::search::{Edges, StateId, Visit, Visitor};
use crate::system::is_deadlock;
use crate::{Requirement, System};

pub(super) struct StateScan<'a> {
    /// The tests that no state has passed yet, each with where to note the first that does.
    open: Vec<(&'a StateFormula, &'a mut Option<StateId>, &'a Requirement)>,
    /// The edges, if a run is sought or the system has parts.
    pub(super) kept: Option<Edges>,
    pub(super) moving_parts: Option<MovingParts>,
    pub(super) edges: u64,
    pub(super) deadlocks: u64,
    pub(super) partial_deadlocks: u64,
    pub(super) first_deadlock: Option<StateId>,
    pub(super) is_cut_short: bool,
    /// By action, whether some state enables it.
    pub(super) enabled: Vec<bool>,
}

impl<'a> StateScan<'a> {
    pub(super) fn new(
        targets: impl Iterator<Item = (&'a Requirement, &'a mut Target)>,
        moving_parts: Option<MovingParts>,
    ) -> Self {
        let (mut open, mut kept) = (Vec::new(), moving_parts.as_ref().map(|_| Edges::default()));
        for (requirement, target) in targets {
            match target {
                Target::State(test, found) => open.push((&*test, found, requirement)),
                Target::Run(_) => kept = Some(Edges::default()),
            }
        }
        Self {
            open,
            kept,
            moving_parts,
            edges: 0,
            deadlocks: 0,
            partial_deadlocks: 0,
            first_deadlock: None,
            is_cut_short: false,
            enabled: Vec::new(),
        }
    }
}

impl Visitor for StateScan<'_> {
    #[inline]
    fn visit(&mut self, system: &mut dyn System, visit: Visit<'_>) -> Result<(), Diagnostic> {
        let Visit { id, state, edges } = visit;
        for edge in edges {
            let action = edge.action.0 as usize;
            if self.enabled.len() <= action {
                self.enabled.resize(action + 1, false);
            }
            self.enabled[action] = true;
            self.edges += u64::from(edge.to().is_some());
        }
        let is_stuck = edges.is_empty();
        if is_deadlock(system, state, is_stuck)? {
            self.partial_deadlocks += u64::from(!is_stuck);
            self.is_cut_short |= system.is_cut_short(state);
            self.deadlocks += 1;
            self.first_deadlock.get_or_insert(id);
        }
        for position in (0..self.open.len()).rev() {
            let (test, _, requirement) = self.open[position];
            if test.passes(system, state).map_err(|fault| requirement.locate_fault(fault))? {
                *self.open.swap_remove(position).1 = Some(id);
            }
        }
        let Some(kept) = &mut self.kept else { return Ok(()) };
        kept.visit(system, visit)?;
        self.moving_parts.as_mut().map_or(Ok(()), |moving_parts| moving_parts.visit(system, visit))
    }

    fn memory(&self) -> usize {
        self.enabled.len()
            + self.kept.as_ref().map_or(0, Edges::memory)
            + self.moving_parts.as_ref().map_or(0, MovingParts::memory)
    }
}

//! One random run.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::random::Key;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::LONGEST_SHOWN;
use crate::counterexample::{Counterexample, Ending};
use crate::{Action, Successors, System};

/// It keeps no history: its key is enough to take the same steps again.
pub(super) struct Walk {
    key: Key,
    choices: ChaCha8Rng,
    state: Vec<u8>,
    successors: Successors,
    steps: u64,
}

impl Walk {
    pub(super) fn new(system: &mut dyn System, key: Key) -> Result<Self, Diagnostic> {
        let (choices, state) = (key.stream(), system.initial()?);
        Ok(Self { key, choices, state, successors: Successors::default(), steps: 0 })
    }

    pub(super) fn state(&self) -> &[u8] {
        &self.state
    }

    pub(super) fn steps(&self) -> u64 {
        self.steps
    }

    /// Finds the steps that can come next, and counts them.
    pub(super) fn look(&mut self, system: &mut dyn System) -> Result<usize, Diagnostic> {
        self.successors.clear();
        system.successors(&self.state, &mut self.successors)?;
        Ok(self.successors.len())
    }

    /// About how many bytes and steps of matching the latest [`Self::look`] took.
    pub(super) fn effort(&self) -> usize {
        self.successors.size() + self.successors.effort
    }

    /// Takes one of the steps that [`Self::look`] found.
    pub(super) fn advance(&mut self) -> Action {
        let choice = (u128::from(self.choices.next_u64()) * self.successors.len() as u128) >> 64;
        let (action, state) = self.successors.iter().nth(choice as usize).expect("it can move");
        state.clone_into(&mut self.state);
        self.steps += 1;
        action
    }

    /// The first `steps` of the walk with this `key`, and the state after them.
    pub(super) fn retrace(
        system: &mut dyn System,
        key: Key,
        steps: u64,
    ) -> Result<(Counterexample, Vec<u8>), Diagnostic> {
        let (mut walk, mut taken) = (Self::new(system, key)?, Vec::new());
        let initial = walk.state.clone();
        while walk.steps < steps {
            walk.look(system)?;
            taken.push((walk.advance(), walk.state.clone()));
        }
        Ok((Counterexample::along(system, &initial, taken, Ending::Reached), walk.state))
    }

    /// How many steps it took to the first state that is `wanted`, which it must have passed.
    pub(super) fn steps_until(
        &self,
        system: &mut dyn System,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<u64, Diagnostic> {
        let mut again = Self::new(system, self.key)?;
        while !wanted(&again.state) {
            again.look(system)?;
            again.advance();
        }
        Ok(again.steps)
    }

    /// Adds to a `fault` that shows in its state how it came there.
    pub(super) fn explain(&self, fault: Diagnostic, system: &mut dyn System) -> Diagnostic {
        let run =
            (self.steps <= LONGEST_SHOWN).then(|| Self::retrace(system, self.key, self.steps));
        match run {
            Some(Ok((run, _))) => run.explain(fault),
            _ => fault,
        }
    }
}

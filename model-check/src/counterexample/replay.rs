//! Takes the steps of a counterexample again, trusting nothing that a search worked out.

use gridwitness_sim_core::Diagnostic;

use super::{Counterexample, Ending, Move, parts};
use crate::deadlock::knot_in;
use crate::{Action, Limits, Successors, System};

impl Counterexample {
    /// The actions of its steps, if `system` can take each with the same effect, and ends as it says.
    pub fn replay(&self, system: &mut dyn System) -> Result<Vec<Action>, Diagnostic> {
        let misfit = |why: &str| {
            Diagnostic::new(format!("the counterexample does not fit the model: {why}"))
                .help("check the model again, with the same --set, for a fresh one")
        };
        let mut state = system.initial()?;
        if parts(system, &state) != self.initial {
            return Err(misfit("it starts in another state"));
        }
        let (mut actions, mut successors, mut loop_start) =
            (Vec::new(), Successors::default(), None);
        for (position, step) in self.steps.iter().enumerate() {
            if self.ending == (Ending::Loop { from: position }) {
                loop_start = Some(state.clone());
            }
            successors.clear();
            system.successors(&state, &mut successors)?;
            let before = parts(system, &state);
            let taken = successors.iter().find(|&(action, after)| {
                system.transitions()[system.step(action).transition] == step.transition
                    && Move::new(system, action, &before, &parts(system, after)) == *step
            });
            let (action, after) = taken.ok_or_else(|| {
                misfit(&format!("step {}, `{step}`, is not possible", position + 1))
            })?;
            actions.push(action);
            state = after.to_vec();
        }
        match self.ending {
            Ending::Reached => {}
            Ending::Loop { .. } if loop_start.as_ref() == Some(&state) => {}
            Ending::Loop { .. } => return Err(misfit("its loop does not close")),
            Ending::PartialDeadlock
                if !system.may_end(&state)?
                    && knot_in(system, &state, &Limits::default())?.is_some() => {}
            Ending::PartialDeadlock => return Err(misfit("no part waits for ever there")),
            Ending::Deadlock | Ending::Rest => {
                successors.clear();
                system.successors(&state, &mut successors)?;
                if !successors.is_empty() || Ending::stuck_in(system, &state)? != self.ending {
                    return Err(misfit("the model does not stop there in that way"));
                }
            }
        }
        Ok(actions)
    }
}

//! A run of a model, with what else it could have done on the way.

use gridwitness_sim_core::Diagnostic;

use crate::counterexample::label;
use crate::search::is_too_wide;
use crate::{Action, Step, Successors, System};

/// Steps from the initial state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sequence {
    /// In order.
    pub firings: Vec<Firing>,
    /// The transitions that are enabled after the last of them, sorted. All, if that state has
    /// too many bindings to tell.
    pub enabled_after: Vec<usize>,
}

/// One step of a [`Sequence`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firing {
    /// What happens.
    pub step: Step,
    /// The name of its transition.
    pub name: String,
    /// The transitions that were enabled before it, sorted. Whoever forces the sequence on a real
    /// system must keep the others from firing.
    pub enabled: Vec<usize>,
}

impl Sequence {
    /// Takes `actions` from the initial state of `system`, which must allow them.
    pub fn replay(system: &mut dyn System, actions: &[Action]) -> Result<Self, Diagnostic> {
        let (mut state, mut successors) = (system.initial()?, Successors::default());
        let mut firings = Vec::with_capacity(actions.len());
        for &action in actions {
            let enabled = expand(system, &state, &mut successors)?;
            let Some((_, next)) = successors.iter().find(|&(other, _)| other == action) else {
                return Err(Diagnostic::new(format!("step {} is not enabled", firings.len() + 1)));
            };
            next.clone_into(&mut state);
            let step = system.step(action);
            let name = system.transitions()[step.transition].clone();
            firings.push(Firing { step, name, enabled });
        }
        let enabled_after = match expand(system, &state, &mut successors) {
            Err(fault) if is_too_wide(&fault) => (0..system.transitions().len()).collect(),
            enabled => enabled?,
        };
        Ok(Self { firings, enabled_after })
    }
}

/// Fills in the `successors` of `state`, and gives their transitions.
fn expand(
    system: &mut dyn System,
    state: &[u8],
    successors: &mut Successors,
) -> Result<Vec<usize>, Diagnostic> {
    successors.clear();
    system.successors(state, successors)?;
    let mut enabled = Vec::from_iter(successors.iter().map(|(to, _)| system.step(to).transition));
    enabled.sort_unstable();
    enabled.dedup();
    Ok(enabled)
}

/// As in `pick_up(i = 2)`.
impl std::fmt::Display for Firing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&label(&self.name, self.step.binding.iter().map(|(name, value)| (name, value))))
    }
}

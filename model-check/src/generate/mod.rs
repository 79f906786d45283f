//! Firing sequences that cover a model: its transitions, its states, its runs to some depth, or
//! its goals. These are the criteria of MISTA.
//!
//! The fewest sequences would be a set cover, so they are chosen greedily. The same model always
//! gives the same sequences.

mod criteria;

use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;

use crate::counterexample::label;
use crate::search::{Edge, Watcher, is_too_wide};
use crate::{Action, Limit, Limits, Model, Progress, Step, Successors, System};

/// What the sequences must do between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Fire every transition.
    Transition,
    /// Pass through every reachable state.
    State,
    /// Be every run of this many steps, and every shorter one that can go no further.
    Depth(usize),
    /// Reach each of the model's `reachable` properties.
    Goal,
}

/// Sequences for one [`Coverage`].
#[derive(Clone, Debug, Default)]
pub struct Suite {
    /// Each starts in the initial state.
    pub sequences: Vec<Sequence>,
    /// How many transitions, states, runs or goals they cover.
    pub covered: usize,
    /// The transitions or goals that they do not. With no `shortfall`, no sequence could.
    pub uncovered: Vec<String>,
    /// Why more might be covered, if it might.
    pub shortfall: Option<Shortfall>,
}

/// What cut a [`Suite`] short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Shortfall {
    /// A limit of the search.
    #[error("{0}")]
    Search(Limit),
    /// It would take more sequences than are allowed.
    #[error("the limit on tests was reached")]
    Sequences,
}

/// How far a criterion may go.
struct Budget<'a> {
    limits: Limits,
    sequences: usize,
    progress: Watcher<'a>,
}

/// A [`Suite`] whose sequences are not yet put into words.
#[derive(Default)]
struct Cover {
    paths: Vec<Vec<Action>>,
    covered: usize,
    uncovered: Vec<String>,
    shortfall: Option<Shortfall>,
}

impl Suite {
    /// Covers `model` with at most `most` sequences. It fails on a fault of the model.
    pub fn generate(
        model: &mut Model,
        coverage: Coverage,
        limits: &Limits,
        most: usize,
        mut progress: impl FnMut(Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Self, Diagnostic> {
        let budget = Budget { limits: *limits, sequences: most, progress: &mut progress };
        let Cover { paths, covered, uncovered, shortfall } = match coverage {
            Coverage::Transition => criteria::cover_transitions(&mut *model.system, budget)?,
            Coverage::State => criteria::cover_states(&mut *model.system, budget)?,
            Coverage::Depth(steps) => criteria::cover_depth(&mut *model.system, steps, budget)?,
            Coverage::Goal => criteria::cover_goals(model, budget)?,
        };
        let sequences = paths.iter().map(|path| Sequence::replay(&mut *model.system, path));
        Ok(Self { sequences: sequences.collect::<Result<_, _>>()?, covered, uncovered, shortfall })
    }
}

fn actions(path: &[Edge]) -> Vec<Action> {
    path.iter().map(|edge| edge.action).collect()
}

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

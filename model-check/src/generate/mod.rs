//! Firing sequences that cover a model: its transitions, its states, its runs to some depth, or
//! its goals. These are the criteria of MISTA.
//!
//! The fewest sequences would be a set cover, so they are chosen greedily. The same model always
//! gives the same sequences.

mod depth;
mod goals;
mod sequence;
mod states;
mod transitions;

use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;

use crate::search::{Edge, Watcher};
use crate::{Action, Limit, Limits, Model, Progress};
pub use sequence::{Firing, Sequence};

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
            Coverage::Transition => transitions::cover(&mut *model.system, budget)?,
            Coverage::State => states::cover(&mut *model.system, budget)?,
            Coverage::Depth(steps) => depth::cover(&mut *model.system, steps, budget)?,
            Coverage::Goal => goals::cover(model, budget)?,
        };
        let sequences = paths.iter().map(|path| Sequence::replay(&mut *model.system, path));
        Ok(Self { sequences: sequences.collect::<Result<_, _>>()?, covered, uncovered, shortfall })
    }
}

fn actions(path: &[Edge]) -> Vec<Action> {
    path.iter().map(|edge| edge.action).collect()
}

//! A run of a model in words: the one form in which every search shows its evidence.

mod render;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::Direction;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::deadlock::knot_in;
use crate::{Action, Knot, Limits, MessageEvent, Successors, System};
pub(crate) use render::label;
pub use render::{Arrow, Chart, Row};

/// A run that breaks a property, ends in a deadlock, or shows that something can be reached.
///
/// It holds names and no numbers of a search, so it can be stored, read back and replayed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// The name of its model.
    pub model: String,
    /// The name of the property that it is about, or `deadlock`.
    pub property: String,
    /// The parts of the first state, by name.
    pub initial: IndexMap<String, String>,
    /// What happens, in order.
    pub steps: Vec<Move>,
    /// What follows the last step.
    pub ending: Ending,
    /// If it ends in a deadlock of a model that has parts, who then waits for whom.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knot: Option<Knot>,
}

/// What follows the last step of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ending {
    /// Anything: the steps so far settle the matter.
    Reached,
    /// Nothing, though the model is not meant to end here.
    Deadlock,
    /// Anything, but for the parts of its [`knot`](Counterexample::knot), which never move again.
    #[serde(rename = "partial_deadlock")]
    PartialDeadlock,
    /// Nothing: the model has come to its end.
    Rest,
    /// The last steps again, for ever.
    Loop {
        /// The position in `steps` of the first of them. The last leads back to the state before it.
        from: usize,
    },
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Move {
    /// The transition that fires.
    pub transition: String,
    /// Who takes it. Empty if the model has no parts.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub component: String,
    /// The values of its variables.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub binding: IndexMap<String, String>,
    /// What it receives and sends, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    /// The parts of the state that it changes, each with what it then shows, if anything.
    pub changes: IndexMap<String, Option<String>>,
}

/// One end of a message, under the names that a ready-made trace gives its columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Which end.
    #[serde(with = "DirectionName")]
    pub event: Direction,
    /// Who is at that end.
    pub component: String,
    /// The name of the message.
    pub interaction: String,
    /// What it carries.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub content: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Direction", rename_all = "lowercase")]
enum DirectionName {
    Send,
    Receive,
}

impl Counterexample {
    /// The [`property`](Self::property) of a run that shows a deadlock.
    pub(crate) const DEADLOCK: &str = "deadlock";

    /// The run from `initial` by `steps`, each an action and the state after it. It has no names yet.
    pub(crate) fn along(
        system: &dyn System,
        initial: &[u8],
        steps: impl IntoIterator<Item = (Action, impl AsRef<[u8]>)>,
        ending: Ending,
    ) -> Self {
        let initial = parts(system, initial);
        let mut before = initial.clone();
        let steps = steps.into_iter().map(|(action, state)| {
            let after = parts(system, state.as_ref());
            let step = Move::new(system, action, &before, &after);
            before = after;
            step
        });
        let steps = steps.collect();
        Self { model: String::new(), property: String::new(), initial, steps, ending, knot: None }
    }

    /// Reads one that was stored as JSON.
    pub fn read(source: &Source) -> Result<Self, Diagnostic> {
        const HELP: &str = "give a file that `model check --out` wrote for one property";
        let run: Self = serde_json::from_str(source.text()).map_err(|error| {
            let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            source.error(at..at + 1, format!("this is not a counterexample: {error}")).help(HELP)
        })?;
        match run.ending {
            Ending::Loop { from } if from >= run.steps.len() => {
                let at = source.text().rfind("\"from\"").unwrap_or_default();
                Err(source.error(at..at + 6, "this loop begins after the last step").help(HELP))
            }
            _ => Ok(run),
        }
    }

    /// The parts of the state after the last step.
    pub fn last_state(&self) -> IndexMap<&str, &str> {
        let mut state = IndexMap::from_iter(self.initial.iter().map(|(k, v)| (&**k, &**v)));
        for (name, value) in self.steps.iter().flat_map(|step| &step.changes) {
            match value {
                Some(value) => state.insert(name, value),
                None => state.shift_remove(&**name),
            };
        }
        state
    }

    /// Ends it in the deadlock, total or partial, that its `last` state is.
    pub(crate) fn deadlocked(
        self,
        system: &mut dyn System,
        last: &[u8],
        knot: Option<Knot>,
    ) -> Result<Self, Diagnostic> {
        let mut successors = Successors::default();
        system.successors(last, &mut successors)?;
        let ending = if successors.is_empty() { Ending::Deadlock } else { Ending::PartialDeadlock };
        Ok(Self { ending, knot, ..self })
    }

    pub(crate) fn named(self, model: &str, property: &str) -> Self {
        Self { model: model.to_owned(), property: property.to_owned(), ..self }
    }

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

impl Ending {
    /// The ending of a run that has come to `state`, which enables nothing.
    pub(crate) fn stuck_in(system: &mut dyn System, state: &[u8]) -> Result<Self, Diagnostic> {
        Ok(if system.may_end(state)? { Self::Rest } else { Self::Deadlock })
    }
}

type Parts = IndexMap<String, String>;

fn parts(system: &dyn System, state: &[u8]) -> Parts {
    system.describe(state).into_iter().collect()
}

impl Move {
    fn new(system: &dyn System, action: Action, before: &Parts, after: &Parts) -> Self {
        let step = system.step(action);
        let gone = before.keys().filter(|name| !after.contains_key(*name));
        let new = after.iter().filter(|(name, value)| before.get(*name) != Some(value));
        let gone = gone.map(|name| (name.clone(), None));
        let new = new.map(|(name, value)| (name.clone(), Some(value.clone())));
        let messages = step.messages.into_iter().map(|MessageEvent { event, content }| Message {
            event: event.direction,
            component: event.component,
            interaction: event.interaction,
            content,
        });
        Self {
            transition: system.transitions()[step.transition].clone(),
            component: step.component,
            binding: step.binding.into_iter().collect(),
            messages: messages.collect(),
            changes: gone.chain(new).collect(),
        }
    }
}

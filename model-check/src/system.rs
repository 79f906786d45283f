//! The seam between the search and every kind of model.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};
use indexmap::IndexSet;

use crate::Knot;

/// A transition system whose states are byte strings.
///
/// Equal states must be equal bytes, and the same state must always give the same successors in
/// the same order. A system may number actions and values as it meets them, hence `&mut self`. An
/// error is a fault of the model that shows only in some state, such as a division by zero.
///
/// A method that is added later will have a default.
///
/// ```
/// use gridwitness_model_check::{Action, Atom, Step, Successors, System};
/// use gridwitness_model_check::{Claim, Limits, Model, Outcome, Requirement, check, unwatched};
/// use gridwitness_sim_core::{Diagnostic, Source};
/// use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};
///
/// /// Its state is one byte, which counts to 3 and starts again.
/// struct Counter([String; 1]);
///
/// impl System for Counter {
///     fn transitions(&self) -> &[String] {
///         &self.0
///     }
///     fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
///         Ok(vec![0])
///     }
///     fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
///         into.push(Action(0), &[(state[0] + 1) % 4]);
///         Ok(())
///     }
///     fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError> {
///         match &condition.kind {
///             ExprKind::Name(name) if name == "full" => Ok(Atom(0)),
///             _ => Err(ExprError::new(&condition.span, "unknown condition", "write `full`")),
///         }
///     }
///     fn holds(&mut self, _: Atom, state: &[u8]) -> Result<bool, Diagnostic> {
///         Ok(state[0] == 3)
///     }
///     fn step(&self, _: Action) -> Step {
///         Step::new(0).with_component("Counter")
///     }
///     fn describe(&self, state: &[u8]) -> Vec<(String, String)> {
///         vec![("count".into(), state[0].to_string())]
///     }
/// }
///
/// let text = Source::new("example", "always not {full}");
/// let asked = Requirement::parse("has_room", Claim::EveryRun, &text)?;
/// let mut model = Model::new("counter", Counter(["tick".into()]), vec![asked]);
/// let findings = check(&mut model, &Limits::default(), unwatched)?;
/// assert_eq!(findings.outcome(), Outcome::Violated);
/// assert_eq!(findings.properties[0].run.as_ref().map(|run| run.steps.len()), Some(3));
/// # Ok::<(), Diagnostic>(())
/// ```
pub trait System {
    /// The names of its transitions, which coverage and reachability speak of.
    fn transitions(&self) -> &[String];

    /// The state in which it starts.
    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic>;

    /// Adds each action that `state` enables, with the state that it leads to.
    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic>;

    /// Gives a property's condition its meaning.
    fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError>;

    /// Whether a condition is true in `state`.
    fn holds(&mut self, atom: Atom, state: &[u8]) -> Result<bool, Diagnostic>;

    /// What an action is, for people and for properties of events.
    fn step(&self, action: Action) -> Step;

    /// The parts of `state` that have something to show, each with its name.
    fn describe(&self, state: &[u8]) -> Vec<(String, String)>;

    /// Every event that a step can have, so that a misspelt one is an error.
    fn events(&self) -> Vec<Event> {
        Vec::new()
    }

    /// The literals that `for each PART:` ranges over, if the model has such a part.
    fn domain(&self, _part: &str) -> Option<Vec<ExprKind>> {
        None
    }

    /// Whether the model is meant to end in `state`, so that having no successor is no deadlock.
    fn may_end(&mut self, _state: &[u8]) -> Result<bool, Diagnostic> {
        Ok(false)
    }

    /// Whether `state` has no successor only because the model has outgrown a bound of its own.
    ///
    /// That counts as a deadlock, and leaves unproved whatever the search has not refuted.
    fn is_cut_short(&mut self, _state: &[u8]) -> bool {
        false
    }

    /// The parts that wait for ever, as far as `state` alone shows that.
    fn knot(&mut self, _state: &[u8]) -> Result<Option<Knot>, Diagnostic> {
        Ok(None)
    }

    /// How many parts it has, of which a search is to find out whether they can move again.
    fn parts(&self) -> usize {
        0
    }

    /// Sets the flag of each part that some step from `state` moves.
    fn mark_moving(&mut self, _state: &[u8], _is_moving: &mut [bool]) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// The parts that wait for ever in `state`, given which of them any run from there can move.
    fn knot_given(
        &mut self,
        _state: &[u8],
        _can_move: &[bool],
    ) -> Result<Option<Knot>, Diagnostic> {
        Ok(None)
    }
}

/// Whether `state` is a deadlock: a total one if it `is_stuck`, with no successor, and else partial.
#[inline]
pub(crate) fn is_deadlock(
    system: &mut dyn System,
    state: &[u8],
    is_stuck: bool,
) -> Result<bool, Diagnostic> {
    Ok((is_stuck || system.knot(state)?.is_some()) && !system.may_end(state)?)
}

/// The transitions of which no action is `fired`, a list by action.
pub(crate) fn unfired(system: &dyn System, fired: &[bool]) -> Vec<String> {
    let mut transitions = Vec::from_iter(system.transitions().iter().map(Some));
    for (number, _) in (0..).zip(fired).filter(|(_, is_fired)| **is_fired) {
        transitions[system.step(Action(number)).transition] = None;
    }
    transitions.into_iter().flatten().cloned().collect()
}

/// One way to move, such as a transition under one binding. Weak fairness applies to each.
///
/// A system numbers its actions from zero without large gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Action(pub u32);

/// A condition on states, as its system numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom(pub u32);

/// The successors of one state, in a buffer that the search reuses.
#[derive(Clone, Debug, Default)]
pub struct Successors {
    bytes: Vec<u8>,
    ends: Vec<(Action, usize)>,
    /// The steps of matching that went into them, by which long work is told of in time.
    pub(crate) effort: usize,
}

impl Successors {
    /// Adds the `state` that `action` leads to.
    #[inline]
    pub fn push(&mut self, action: Action, state: &[u8]) {
        self.push_with(action, |bytes| bytes.extend_from_slice(state));
    }

    /// Adds the state that `write` appends, without copying it.
    #[inline]
    pub fn push_with(&mut self, action: Action, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.ends.push((action, self.bytes.len()));
    }

    /// Each action and its state, in the order in which they were added.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Action, &[u8])> {
        let mut start = 0;
        self.ends.iter().map(move |&(action, end)| {
            (action, &self.bytes[std::mem::replace(&mut start, end)..end])
        })
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The bytes of their states.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Forgets them all, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.effort = 0;
    }
}

/// What an [`Action`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its place among [`System::transitions`].
    pub transition: usize,
    /// Who takes it: a lifeline of the sequence diagram. Empty if the model has no parts.
    pub component: String,
    /// Its variables and their values.
    pub binding: Vec<(String, String)>,
    /// The messages that it receives and sends, in order.
    pub messages: Vec<MessageEvent>,
}

impl Step {
    /// A step of this [`transition`](Self::transition), with nothing more to tell.
    pub fn new(transition: usize) -> Self {
        Self { transition, component: String::new(), binding: Vec::new(), messages: Vec::new() }
    }

    /// Sets [`component`](Self::component).
    #[must_use]
    pub fn with_component(self, component: impl Into<String>) -> Self {
        Self { component: component.into(), ..self }
    }

    /// Sets [`binding`](Self::binding).
    #[must_use]
    pub fn with_binding(self, binding: Vec<(String, String)>) -> Self {
        Self { binding, ..self }
    }

    /// Sets [`messages`](Self::messages).
    #[must_use]
    pub fn with_messages(self, messages: Vec<MessageEvent>) -> Self {
        Self { messages, ..self }
    }
}

/// A message that a step sends or receives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageEvent {
    /// What properties call it.
    pub event: Event,
    /// What it carries. A receipt is drawn from the oldest send of the same message and content.
    pub content: String,
}

impl MessageEvent {
    /// An `event` that carries `content`, which may be empty.
    pub fn new(event: Event, content: impl Into<String>) -> Self {
        Self { event, content: content.into() }
    }
}

/// The fault and its remedy, if `event` fits none of a system's `known` ones.
pub(crate) fn unknown_event(event: &Event, known: &[Event]) -> Option<(String, String)> {
    (!known.iter().any(|other| other.is_instance_of(event))).then(|| {
        // An event that names no component is compared with others that name none.
        let spell = if event.component.is_empty() { Event::to_string } else { Event::in_full };
        let name = spell(event);
        let help = suggest(&name, IndexSet::<_>::from_iter(known.iter().map(spell)));
        (format!("no step has the event `{name}`"), help)
    })
}

//! What a step of a system is called, and the events that it has.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::automaton::Event;
use indexmap::IndexSet;

/// What an [`Action`](crate::Action) is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its place among [`System::transitions`](crate::System::transitions).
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

    /// Sets [`messages`](Self::happenings).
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

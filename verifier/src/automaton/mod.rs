//! The deterministic automaton that accepts exactly the traces a diagram allows.
//!
//! A diagram is lowered to an interaction term, whose derivatives are the states of a
//! nondeterministic automaton; the subset construction and minimisation do the rest. The rules
//! and limits are in `docs/diagrams.md`.
//!
//! ```
//! use gridwitness_sim_core::Source;
//! use gridwitness_verifier::automaton::{Automaton, Direction};
//! use gridwitness_verifier::diagram::Diagram;
//!
//! let source = Source::new("bid.puml", "@startuml\nHome ->> Market : Bid(price)\n@enduml");
//! let automaton = Automaton::compile(&Diagram::parse(&source)?)?;
//! let send = automaton.find_event(Direction::Send, "Home", "Bid").unwrap();
//! let receive = automaton.find_event(Direction::Receive, "Market", "Bid").unwrap();
//! assert!(automaton.step(Automaton::START, send).is_some());
//! assert!(automaton.step(Automaton::START, receive).is_none());
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod graph;
mod lower;
mod term;
mod threads;

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use self::graph::{Edge, MAX_STATES};
use self::lower::Interaction;
use self::threads::MAX_THREADS;
use crate::diagram::Diagram;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// Its place among those of its automaton, counted from 0 without gaps.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// An event of one automaton.
    EventId
}
id! {
    /// A state of one automaton.
    StateId
}
id! {
    /// A transition of one automaton.
    TransitionId
}

/// Which end of a message an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// The message leaves its sender.
    Send,
    /// The message reaches its receiver.
    Receive,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Send => "send",
            Self::Receive => "receive",
        })
    }
}

/// One end of a message, shown as `send Bid`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    /// Which end.
    pub direction: Direction,
    /// The participant at that end, by the name that messages use.
    pub component: String,
    /// The message's label without markup and arguments.
    pub interaction: String,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.direction, self.interaction)
    }
}

/// An event that may happen in a state, and where it leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The state before.
    pub from: StateId,
    /// The state after.
    pub to: StateId,
    /// What happens.
    pub event: EventId,
    /// The logical thread. Along a trace, events with the same one must share a real thread.
    pub thread: u8,
    /// The line of the message in the diagram; the first, if the event could be one of several.
    pub line: usize,
}

/// A compiled diagram. From every state, some trace leads to an accepting one.
#[derive(Clone, Debug)]
pub struct Automaton {
    source_name: String,
    events: Vec<Event>,
    event_lines: Vec<usize>,
    states: Vec<State>,
    transitions: Vec<Transition>,
    /// A row for each state and a column for each event.
    table: Vec<TransitionId>,
    thread_count: usize,
}

#[derive(Clone, Debug)]
struct State {
    accepting: bool,
    outgoing: Range<u32>,
}

/// Marks the cells of the table whose event is not allowed.
const FORBIDDEN: TransitionId = TransitionId(u32::MAX);

impl Automaton {
    /// The state before any event.
    pub const START: StateId = StateId(0);

    /// Compiles `diagram` under weak sequencing.
    ///
    /// # Errors
    ///
    /// If the diagram has a construct that cannot be checked, or is too large.
    pub fn compile(diagram: &Diagram) -> Result<Self, Diagnostic> {
        let Interaction { mut terms, root, events, thread_count } = lower::lower(diagram)?;
        let too_large = |limit: String| {
            let first = &diagram.messages()[0].place;
            first
                .error(diagram.source(), format!("the diagram is too large to compile: {limit}"))
                .help("split it, so that each part has fewer choices and unordered messages")
        };
        let nodes = graph::determinise(&mut terms, root).ok_or_else(|| {
            too_large(format!("it allows too many orders of events (at most {MAX_STATES} states)"))
        })?;
        let nodes = graph::minimise(&nodes);
        let spare = graph::spare_threads(&nodes, thread_count)
            .ok_or_else(|| too_large(format!("it needs over {MAX_THREADS} logical threads")))?;

        let mut states = Vec::new();
        let mut transitions = Vec::new();
        let mut table = vec![FORBIDDEN; nodes.len() * events.len()];
        for (from, node) in nodes.iter().enumerate() {
            let first = transitions.len() as u32;
            for &Edge { event, thread, line, to } in &node.edges {
                table[from * events.len() + event.index()] = TransitionId(transitions.len() as u32);
                let thread = thread.unwrap_or(spare[from] as u8);
                let (from, to) = (StateId(from as u32), StateId(to as u32));
                transitions.push(Transition { from, to, event, thread, line });
            }
            let outgoing = first..transitions.len() as u32;
            states.push(State { accepting: node.accepting, outgoing });
        }
        let (events, event_lines) = events.into_iter().unzip();
        let source_name = diagram.source().name().to_owned();
        let thread_count = spare.into_iter().fold(thread_count, usize::max);
        Ok(Self { source_name, events, event_lines, states, transitions, table, thread_count })
    }

    /// The events by id, which is the order in which the diagram first shows them.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The id of every event, in order.
    pub fn event_ids(&self) -> impl ExactSizeIterator<Item = EventId> + use<> {
        (0..self.events.len() as u32).map(EventId)
    }

    /// The event with these names, if the diagram has it.
    pub fn find_event(
        &self,
        direction: Direction,
        component: &str,
        interaction: &str,
    ) -> Option<EventId> {
        self.event_ids().find(|id| {
            let event = &self.events[id.index()];
            event.direction == direction
                && event.component == component
                && event.interaction == interaction
        })
    }

    /// How many states there are.
    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// How many logical threads there are; they are numbered from 0.
    pub fn thread_count(&self) -> usize {
        self.thread_count
    }

    /// The transitions by id.
    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// One transition.
    #[inline]
    pub fn transition(&self, id: TransitionId) -> &Transition {
        &self.transitions[id.index()]
    }

    /// The transitions that leave `state`, in the order of their events.
    pub fn outgoing(&self, state: StateId) -> impl ExactSizeIterator<Item = TransitionId> + use<> {
        self.states[state.index()].outgoing.clone().map(TransitionId)
    }

    /// The transition that `event` takes from `state`, if the diagram allows it there.
    #[inline]
    pub fn step(&self, state: StateId, event: EventId) -> Option<TransitionId> {
        let id = self.table[state.index() * self.events.len() + event.index()];
        (id != FORBIDDEN).then_some(id)
    }

    /// Whether a trace may end in `state`. It may also go on, if the rest is optional.
    #[inline]
    pub fn is_accepting(&self, state: StateId) -> bool {
        self.states[state.index()].accepting
    }

    /// The first line of the diagram that shows `event`.
    pub fn line_of(&self, event: EventId) -> usize {
        self.event_lines[event.index()]
    }

    /// The path or other name of the diagram.
    pub fn source_name(&self) -> &str {
        &self.source_name
    }
}

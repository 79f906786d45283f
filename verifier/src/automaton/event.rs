//! The ends of messages, of which diagrams, properties and testers all speak.

use std::fmt;

use gridwitness_sim_core::composed;

use super::EventId;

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

impl Event {
    /// With the accents of its names composed, as they are in diagrams, properties and testers.
    pub fn new(direction: Direction, component: &str, interaction: &str) -> Self {
        let [component, interaction] = [component, interaction].map(|name| composed(name).into());
        Self { direction, component, interaction }
    }

    /// As in `Home send Bid`, or `send Bid` if it leaves the component open.
    pub fn in_full(&self) -> String {
        format!("{} {self}", self.component).trim_start().to_owned()
    }

    /// The note on a check that names it and never saw it.
    pub(crate) fn never_occurred(&self) -> String {
        format!("not covered: `{}` never occurred", self.in_full())
    }

    /// Whether it is `other`, or `other` leaves the component open and is otherwise the same.
    pub fn is_instance_of(&self, other: &Self) -> bool {
        (self.direction, &self.interaction) == (other.direction, &other.interaction)
            && (other.component.is_empty() || other.component == self.component)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.direction, self.interaction)
    }
}

impl EventId {
    /// The event at `index` of some list of events.
    pub(crate) const fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// The one of `events` that has just these names.
    #[inline]
    pub(super) fn named(
        events: &[Event],
        direction: Direction,
        component: &str,
        interaction: &str,
    ) -> Option<Self> {
        let is_it = |event: &Event| {
            event.direction == direction
                && event.component == component
                && event.interaction == interaction
        };
        events.iter().position(is_it).map(Self::from_index)
    }

    /// The one of `events` that names this component or, failing that, leaves it open.
    pub(crate) fn covering(
        events: &[Event],
        direction: Direction,
        component: &str,
        interaction: &str,
    ) -> Option<Self> {
        let named = |component| Self::named(events, direction, component, interaction);
        named(component).or_else(|| named(""))
    }
}

//! Which of a check's events came, and what came in the place of those that did not.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::panel::TraceEvent;
use crate::automaton::{Event, EventId};
use crate::slip::is_typo;
use crate::specification::Specification;

/// How many kinds of unknown event are named in a note.
const NAMED: usize = 5;
/// How many are remembered, to spare comparing their names again.
const REMEMBERED: usize = 4096;

#[derive(Debug)]
pub(super) struct Coverage {
    /// By event.
    came: Vec<bool>,
    /// By event, the first unknown one that it nearly matches.
    near_misses: Vec<Option<Event>>,
    unknown_count: u64,
    first_unknown: Vec<Event>,
    compared: FxHashSet<u64>,
}

impl Coverage {
    pub(super) fn new(specification: &Specification) -> Self {
        let events = specification.events().len();
        Self {
            came: vec![false; events],
            near_misses: vec![None; events],
            unknown_count: 0,
            first_unknown: Vec::new(),
            compared: FxHashSet::default(),
        }
    }

    pub(super) fn note(&mut self, event: EventId) {
        self.came[event.index()] = true;
    }

    /// Takes note of an event that `specification` does not name.
    pub(super) fn note_unknown(&mut self, traced: &TraceEvent<'_>, specification: &Specification) {
        let TraceEvent { direction, component, interaction, .. } = *traced;
        self.unknown_count += 1;
        if !self.compared.insert(FxBuildHasher.hash_one((direction, component, interaction))) {
            return;
        }
        if self.compared.len() > REMEMBERED {
            self.compared.clear();
        }
        let unknown = Event::new(direction, component, interaction);
        for (own, near_miss) in specification.events().iter().zip(&mut self.near_misses) {
            // A diagram often shows just one end of a message, or one of several who exchange it.
            let is_same_end = own.direction == direction && is_typo(&own.component, component);
            let is_diagram = matches!(specification, Specification::Diagram(_));
            if is_typo(&own.interaction, interaction) && (is_same_end || !is_diagram) {
                near_miss.get_or_insert_with(|| unknown.clone());
            }
        }
        if self.first_unknown.len() < NAMED {
            self.first_unknown.push(unknown);
        }
    }

    /// The events that never came, unless they are `hidden`.
    fn absent<'a>(
        &self,
        events: &'a [Event],
        hidden: &[EventId],
    ) -> impl Iterator<Item = (usize, &'a Event)> {
        let came = move |wanted| {
            events.iter().zip(&self.came).any(|(event, &came)| came && event.is_instance_of(wanted))
        };
        let is_hidden = |index| hidden.contains(&EventId::from_index(index));
        events.iter().enumerate().filter(move |&(index, event)| !is_hidden(index) && !came(event))
    }

    /// A line for each event that never came, though one with nearly its name did.
    pub(super) fn caveats(&self, events: &[Event], hidden: &[EventId]) -> Vec<String> {
        Vec::from_iter(self.absent(events, hidden).filter_map(|(index, event)| {
            let (own, other) = (event.in_full(), self.near_misses[index].as_ref()?.in_full());
            Some(format!(
                "`{own}` nearly matches the trace's `{other}`; if they are one, spell them alike"
            ))
        }))
    }

    /// What a trace left out of a diagram, and what it had beside it.
    pub(super) fn notes(&self, events: &[Event], hidden: &[EventId]) -> Vec<String> {
        fn listed<'a>(events: impl Iterator<Item = &'a Event>) -> String {
            Vec::from_iter(events.map(|event| format!("`{}`", event.in_full()))).join(", ")
        }
        let (absent, mut notes) =
            (listed(self.absent(events, hidden).map(|(_, it)| it)), Vec::new());
        if !absent.is_empty() && self.came.contains(&true) {
            notes.push(format!("not covered, since they never came: {absent}"));
        }
        if self.unknown_count > 0 {
            let (count, kinds) = (self.unknown_count, listed(self.first_unknown.iter()));
            notes.push(format!("events not in the diagram: {count}, such as {kinds}"));
        }
        notes
    }
}

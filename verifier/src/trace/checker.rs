//! Checks records against diagrams and properties.

use gridwitness_sim_core::diagnostic::{nearest, suggest};
use gridwitness_sim_core::{Diagnostic, SimTime};

use super::legend::{Place, WIDTH};
use super::links::Links;
use super::mapping::{Entry, Gives};
use super::panel::{Panel, Seat, Sighting};
use super::part::{Keyless, Part, required};
use super::{LogMapping, Options, Record, Value, ready};
use crate::automaton::{Event, EventId};
use crate::specification::Specification;
use crate::{CheckReport, Origin};

/// Judges a stream of [`Record`]s. Its memory follows the live instances, not the stream's length.
#[derive(Debug)]
pub struct Checker {
    pub(super) panel: Panel,
    /// None for a ready-made trace.
    mapped: Option<Mapped>,
    now: SimTime,
}

/// What a record turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It gave an event or a sample.
    Matched,
    /// No entry of the mapping is for it.
    Unmatched,
    /// It closes a ready-made trace.
    End,
}

impl Checker {
    /// Checks the records that `mapping` selects against each named specification.
    ///
    /// # Errors
    ///
    /// If a specification has an event or a value that the mapping neither gives nor hides.
    pub fn new(
        mapping: &LogMapping,
        specifications: Vec<(String, Specification)>,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let skip_partial = options.skip_partial || mapping.layout.skip_partial;
        let options = Options { skip_partial, ..options.clone() };
        let hidden = Vec::from_iter(mapping.hidden.iter().map(|(event, _)| event.clone()));
        let mut panel = Panel::new(specifications, &mapping.parts, &hidden, &options)?;
        for seat in &mut panel.seats {
            mapping.covers(seat)?;
            let entries = mapping.entries.iter();
            let entries = entries.map(|entry| (mapping.origin(entry), entry.event_in(seat)));
            seat.judge.names_mut().entries = entries.collect();
        }
        let mapped = Mapped {
            tallies: vec![Tally::default(); mapping.entries.len()],
            links: Links::new(options.within),
            mapping: mapping.clone(),
            skip_partial,
        };
        Ok(Self { panel, mapped: Some(mapped), now: SimTime::ZERO })
    }

    /// Checks a trace of ready-made events, whose instances have these `parts`.
    pub fn ready_made(
        parts: &[String],
        specifications: Vec<(String, Specification)>,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        if parts.len() > WIDTH {
            let error = Diagnostic::new(format!("an instance can have at most {WIDTH} parts"));
            return Err(error.help("keep only those that tell instances apart"));
        }
        let panel = Panel::new(specifications, parts, &[], options)?;
        Ok(Self { panel, mapped: None, now: SimTime::ZERO })
    }

    /// Judges a record that is no earlier than the one before.
    ///
    /// # Errors
    ///
    /// If it is earlier, or lacks a field that its entry reads. Later records can still be pushed.
    pub fn push(&mut self, at: SimTime, record: &impl Record) -> Result<Outcome, Diagnostic> {
        self.push_from(at, record, None)
    }

    pub(super) fn push_from(
        &mut self,
        at: SimTime,
        record: &impl Record,
        place: Option<Place>,
    ) -> Result<Outcome, Diagnostic> {
        if at < self.now {
            let error = Diagnostic::new(format!("time runs backwards, from {} to {at}", self.now));
            return Err(error.help("give the records in order of time"));
        }
        self.now = at;
        match &mut self.mapped {
            Some(mapped) => mapped.push(&mut self.panel, at, record, place),
            None if ready::push(&mut self.panel, at, record, place)? => Ok(Outcome::End),
            None => Ok(Outcome::Matched),
        }
    }

    /// Whether `record` would be more than [`Outcome::Unmatched`].
    pub fn selects(&self, record: &impl Record) -> bool {
        let mapping = self.mapped.as_ref().map(|mapped| &mapped.mapping);
        mapping.is_none_or(|mapping| mapping.entries.iter().any(|entry| entry.selects(record)))
    }

    /// Ends the trace at `end`, or at its last record if that is later. An entry that matched
    /// nothing is noted, and leaves a check that had no violation pending.
    pub fn finish(mut self, end: SimTime) -> Vec<CheckReport> {
        if let Some(mapped) = &self.mapped {
            self.panel.seats.iter_mut().for_each(|seat| mapped.account_to(seat));
        }
        self.panel.finish(end.max(self.now))
    }
}

/// A mapping in use.
#[derive(Debug)]
struct Mapped {
    mapping: LogMapping,
    tallies: Vec<Tally>,
    links: Links,
    skip_partial: bool,
}

/// What became of the records that one entry selected.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    given: u64,
    unlinked: u64,
}

impl Mapped {
    fn push(
        &mut self,
        panel: &mut Panel,
        at: SimTime,
        record: &impl Record,
        place: Option<Place>,
    ) -> Result<Outcome, Diagnostic> {
        let mut outcome = Outcome::Unmatched;
        let entries = self.mapping.entries.iter().enumerate();
        for (position, entry) in entries.filter(|(_, entry)| entry.selects(record)) {
            let mut parts = [const { Part::Any }; WIDTH];
            let found = entry.key.iter().enumerate().try_for_each(|(part, (recipe, linked))| {
                parts[part] = recipe.part((part, *linked), at, record, &self.links)?;
                Ok(())
            });
            let key = &parts[..entry.key.len()];
            match found {
                Ok(()) => self.tallies[position].given += 1,
                Err(Keyless::Refused(error)) => return Err(error),
                Err(Keyless::Skipped) => continue,
                Err(Keyless::Unlinked) => {
                    self.tallies[position].unlinked += 1;
                    continue;
                }
            }
            outcome = Outcome::Matched;
            if let Some((field, interaction)) = &entry.id {
                self.links.add(at, *interaction, &Part::of(required(record, field)?), key);
            }
            match &entry.gives {
                Gives::Sample { name, value } => {
                    panel.sample(at, name, key, ready::sampled(required(record, value)?)?);
                }
                Gives::Event { event: Event { direction, component, interaction }, thread } => {
                    let thread = thread.as_ref().map(|field| required(record, field));
                    panel.event(&Sighting {
                        at,
                        direction: *direction,
                        component,
                        interaction,
                        key,
                        thread: thread.transpose()?.map(Value::text).as_deref(),
                        place,
                        entry: position,
                    });
                }
            }
        }
        Ok(outcome)
    }

    /// Tells `seat` of its entries that matched nothing, or met ids of no known send.
    fn account_to(&self, seat: &mut Seat) {
        for (entry, &Tally { given, unlinked }) in self.mapping.entries.iter().zip(&self.tallies) {
            if !entry.serves(seat) {
                continue;
            }
            let Origin { name, file, line } = self.mapping.origin(entry);
            if given == 0 && unlinked == 0 {
                seat.doubts.push(format!("{name} ({file}:{line}) matched nothing"));
            }
            if unlinked > 0 {
                let is_expected = self.skip_partial && given > 0;
                let remarks = if is_expected { &mut seat.notes } else { &mut seat.doubts };
                remarks
                    .push(format!("{name} ({file}:{line}) met ids of no known send: {unlinked}"));
            }
        }
    }
}

impl Entry {
    /// A sample with no query is in every record that has its field.
    fn selects(&self, record: &impl Record) -> bool {
        self.filter.accepts(record)
            && !matches!(&self.gives, Gives::Sample { value, .. } if record.field(value).is_none())
    }

    fn event_in(&self, seat: &Seat) -> Option<EventId> {
        let Gives::Event { event, .. } = &self.gives else { return None };
        let found =
            seat.specification.find_event(event.direction, &event.component, &event.interaction);
        found.filter(|id| !seat.hidden.contains(id))
    }

    fn serves(&self, seat: &Seat) -> bool {
        match &self.gives {
            Gives::Event { .. } => self.event_in(seat).is_some(),
            Gives::Sample { name, .. } => seat.specification.values().contains(name),
        }
    }

    /// As in `Controller send Bid` or `price`.
    fn subject(&self) -> String {
        match &self.gives {
            Gives::Event { event, .. } => format!("{} {event}", event.component),
            Gives::Sample { name, .. } => name.clone(),
        }
    }
}

impl LogMapping {
    fn origin(&self, entry: &Entry) -> Origin {
        Origin {
            name: format!("the entry for `{}`", entry.subject()),
            file: self.source.name().to_owned(),
            line: self.source.line(entry.span.start),
        }
    }

    /// Fails unless every event and value of `seat` is given or hidden.
    fn covers(&self, seat: &Seat) -> Result<(), Diagnostic> {
        let specification = &seat.specification;
        let lacking = |subject: &str, remedy: String| {
            let message =
                format!("no entry gives `{subject}`, which {} has", specification.source_name());
            let idle = self.entries.iter().filter(|entry| !entry.serves(seat));
            let idle = idle.map(|entry| (entry.subject(), &entry.span));
            let hidden = self.hidden.iter().map(|(e, span)| (format!("{} {e}", e.component), span));
            let known = |name: &str| {
                specification.events().iter().any(|e| format!("{} {e}", e.component) == name)
            };
            let spare = Vec::from_iter(idle.chain(hidden).filter(|(name, _)| !known(name)));
            let slip = nearest(subject, spare.iter().map(|(name, _)| name));
            let end = self.source.text().trim_end().len();
            match spare.iter().find(|(name, _)| Some(name) == slip) {
                Some((name, span)) => {
                    let help = format!("{} Otherwise {remedy}", suggest(name, [subject]));
                    self.source.error((*span).clone(), message).help(help)
                }
                None => self.source.error(end..end, message).help(remedy),
            }
        };
        for (index, event) in specification.events().iter().enumerate() {
            let id = EventId::from_index(index);
            let is_given = self.entries.iter().any(|entry| match &entry.gives {
                Gives::Event { event: own, .. } => {
                    (own.direction, &own.interaction) == (event.direction, &event.interaction)
                        && (event.component.is_empty() || own.component == event.component)
                }
                Gives::Sample { .. } => false,
            });
            if !is_given && !seat.hidden.contains(&id) {
                let remedy = "add an [[event]] for it, with hidden = true if the log lacks it";
                let subject = format!("{} {event}", event.component);
                return Err(lacking(subject.trim_start(), remedy.to_owned()));
            }
        }
        let is_sampled = |value: &&String| {
            let mut given = self.entries.iter().map(|entry| &entry.gives);
            given.any(|gives| matches!(gives, Gives::Sample { name, .. } if name == *value))
        };
        match specification.values().iter().find(|value| !is_sampled(value)) {
            Some(value) => Err(lacking(value, format!("add a [[sample]] with name = \"{value}\""))),
            None => Ok(()),
        }
    }
}

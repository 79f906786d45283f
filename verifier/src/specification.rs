//! What a check holds a run to, a diagram, a property or a tester, behind one type.

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Diagnostic, SimTime};

use crate::automaton::{Automaton, Direction, Event, EventId, FieldUse};
use crate::expr::ValueUse;
use crate::logic::{Property, PropertyMonitors};
use crate::monitor::{Expected, Fit, Input, Limits, Monitors, Names, Sample};
use crate::tester::{Tester, TesterMonitors};
use crate::{CheckReport, Listener, OwnedValue};

/// What should happen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Specification {
    /// A compiled sequence diagram.
    Diagram(Automaton),
    /// A temporal property.
    Property(Property),
    /// Good and bad states.
    Tester(Tester),
}

impl From<Automaton> for Specification {
    fn from(automaton: Automaton) -> Self {
        Self::Diagram(automaton)
    }
}

impl From<Property> for Specification {
    fn from(property: Property) -> Self {
        Self::Property(property)
    }
}

impl From<Tester> for Specification {
    fn from(tester: Tester) -> Self {
        Self::Tester(tester)
    }
}

/// Evaluates `$body` with whichever variant `$value` holds.
macro_rules! either {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            Self::Diagram($inner) => $body,
            Self::Property($inner) => $body,
            Self::Tester($inner) => $body,
        }
    };
}

impl Specification {
    /// The events that it speaks of. A property or a tester may leave a component open, as an
    /// empty string.
    pub fn events(&self) -> &[Event] {
        either!(self, inner => inner.events())
    }

    /// The event that this end of a message is, if it speaks of it.
    pub(crate) fn find_event(
        &self,
        direction: Direction,
        component: &str,
        interaction: &str,
    ) -> Option<EventId> {
        either!(self, inner => inner.find_event(direction, component, interaction))
    }

    /// The names of the sampled values that it reads, by [`Sample::name`].
    pub fn values(&self) -> &[String] {
        either!(self, inner => inner.values())
    }

    /// The names of the fields that it reads, of whichever event.
    pub fn fields(&self) -> &[String] {
        match self {
            Self::Diagram(automaton) => automaton.fields(),
            Self::Property(property) => property.fields(),
            Self::Tester(_) => &[],
        }
    }

    /// Those of its [fields](Self::fields) that it reads at `event`.
    pub(crate) fn fields_of(&self, event: EventId) -> Vec<FieldUse> {
        match self {
            Self::Diagram(it) => it.data.fields_of(event, &it.events()[event.index()]),
            Self::Property(property) => property.fields_of(event),
            Self::Tester(_) => Vec::new(),
        }
    }

    /// Whether it compares fields or previous values, which each of its violations then shows.
    pub fn has_data(&self) -> bool {
        match self {
            Self::Diagram(automaton) => !automaton.data.conditions.is_empty(),
            Self::Property(property) => property.has_data(),
            Self::Tester(_) => false,
        }
    }

    /// How it reads each of its [values](Self::values).
    pub(crate) fn value_uses(&self) -> Vec<ValueUse> {
        let of = |value| match self {
            Self::Diagram(it) => {
                ValueUse::of(value, it.guards.iter().map(|guard| &guard.condition))
            }
            Self::Property(property) => property.value_use(value),
            Self::Tester(_) => ValueUse::default(),
        };
        (0..self.values().len()).map(of).collect()
    }

    /// The position of `name` among its [values](Self::values).
    pub(crate) fn value_index(&self, name: &str) -> Option<usize> {
        self.values().iter().position(|value| value == name)
    }

    /// The name of its file.
    pub(crate) fn source_name(&self) -> &str {
        either!(self, inner => inner.source_name())
    }

    /// `error`, placed at a property's text, or else naming the file.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        match self {
            Self::Property(property) => property.locate(error),
            _ => Diagnostic::new(format!("in {}, {}", self.source_name(), error.message()))
                .help(error.remedy().unwrap_or_default()),
        }
    }

    /// The first line of its file that speaks of `event`.
    pub(crate) fn line_of(&self, event: EventId) -> usize {
        match self {
            Self::Diagram(automaton) => automaton.line_of(event),
            Self::Property(property) => property.line(),
            Self::Tester(tester) => tester.line_of(event),
        }
    }

    /// The parts of the key that a property or a tester is for each of.
    pub fn parts(&self) -> &[String] {
        match self {
            Self::Diagram(_) => &[],
            Self::Property(property) => property.parts(),
            Self::Tester(tester) => tester.parts(),
        }
    }
}

/// The monitors of a [`Specification`], for keys of `N` words.
#[derive(Debug)]
pub(crate) enum AnyMonitors<const N: usize, M> {
    /// A monitor for each instance of a diagram.
    Diagram(Box<Monitors<N, M>>),
    /// A monitor for each slice of a property.
    Property(Box<PropertyMonitors<N, M>>),
    /// A tester for each slice.
    Tester(Box<TesterMonitors<N, M>>),
}

impl<const N: usize, M: Names> AnyMonitors<N, M> {
    /// Fails if a property is sliced by a part that `limits` does not name.
    pub(crate) fn new(
        name: &str,
        specification: Specification,
        limits: &Limits,
        names: M,
    ) -> Result<Self, Diagnostic> {
        Ok(match specification {
            Specification::Diagram(automaton) => {
                Self::Diagram(Box::new(Monitors::new(name, automaton, limits, names)))
            }
            Specification::Property(property) => {
                Self::Property(Box::new(PropertyMonitors::new(name, property, limits, names)?))
            }
            Specification::Tester(tester) => {
                Self::Tester(Box::new(TesterMonitors::new(name, tester, limits, names)?))
            }
        })
    }

    /// Settles the deadlines that are before `input`, then judges it.
    #[inline]
    pub(crate) fn feed(&mut self, input: Input<N>, listener: &mut impl Listener) {
        either!(self, monitors => monitors.feed(input, listener));
    }

    /// The same, for an event with a place for each of [`Specification::fields`].
    #[inline(never)]
    pub(crate) fn feed_fields(
        &mut self,
        input: Input<N>,
        fields: &[Option<OwnedValue>],
        listener: &mut impl Listener,
    ) {
        match self {
            Self::Diagram(monitors) => monitors.feed_fields(input, fields, listener),
            Self::Property(monitors) => monitors.feed_with(&[], input, fields, listener),
            Self::Tester(monitors) => monitors.feed(input, listener),
        }
    }

    /// Settles the deadlines that are before `input`, then says how it would fit, without taking it.
    pub(crate) fn fit(&mut self, input: Input<N>, listener: &mut impl Listener) -> Fit {
        either!(self, monitors => monitors.fit(input, listener))
    }

    /// Judges what one line of a log gives: an event sees the samples beside it.
    pub(crate) fn feed_line(
        &mut self,
        samples: &[Sample<N>],
        event: Option<(Input<N>, &[Option<OwnedValue>])>,
    ) {
        match (self, event) {
            (Self::Property(monitors), Some((input, fields))) => {
                monitors.feed_with(samples, input, fields, &mut ());
            }
            (Self::Property(monitors), None) => monitors.sample_together(samples, &mut ()),
            (monitors, _) => {
                samples.iter().for_each(|sample| monitors.sample(sample.clone(), &mut ()));
                match event {
                    Some((input, [])) => monitors.feed(input, &mut ()),
                    Some((input, fields)) => monitors.feed_fields(input, fields, &mut ()),
                    None => {}
                }
            }
        }
    }

    /// Says which instances of a diagram must exist.
    pub(crate) fn expect(&mut self, expected: Expected<N>) {
        if let Self::Diagram(monitors) = self {
            monitors.expect(expected);
        }
    }

    /// Settles what is before `now`, and from then on only follows what has begun.
    pub(crate) fn cut_off(&mut self, now: SimTime, listener: &mut impl Listener) {
        either!(self, monitors => monitors.cut_off(now, listener));
    }

    /// The last deadline of whatever is unfinished.
    pub(crate) fn last_deadline(&self) -> Option<SimTime> {
        match self {
            Self::Diagram(monitors) => monitors.last_deadline(),
            Self::Property(monitors) => monitors.last_deadline(),
            Self::Tester(_) => None,
        }
    }

    /// Counts a property's outermost windows from `start`. Call it first, if at all.
    pub(crate) fn start_at(&mut self, start: SimTime) {
        if let Self::Property(monitors) = self {
            monitors.start_at(start);
        }
    }

    /// Has a diagram's report list the transitions that were taken. Call it first, if at all.
    pub(crate) fn record_coverage(&mut self) {
        if let Self::Diagram(monitors) = self {
            monitors.record_coverage();
        }
    }

    /// Gives `key` its slice of a property or a tester, though nothing that it names has come.
    pub(crate) fn register(&mut self, at: SimTime, key: [Word; N], listener: &mut impl Listener) {
        match self {
            Self::Diagram(_) => {}
            Self::Property(monitors) => monitors.register(at, key, listener),
            Self::Tester(monitors) => monitors.register(at, key),
        }
    }

    /// Takes a new value, which is no earlier than the event or sample before.
    #[inline]
    pub(crate) fn sample(&mut self, sample: Sample<N>, listener: &mut impl Listener) {
        either!(self, monitors => monitors.sample(sample, listener));
    }

    /// Ends the run at `end`.
    pub(crate) fn finish(self, end: SimTime, listener: &mut impl Listener) -> CheckReport {
        either!(self, monitors => monitors.finish(end, listener))
    }

    /// The names, for a reader that learns them as it goes.
    pub(crate) fn names_mut(&mut self) -> &mut M {
        either!(self, monitors => monitors.names_mut())
    }

    /// Every key that is remembered. The words of any other may be given a new meaning.
    pub(crate) fn live_keys(&self) -> impl Iterator<Item = [Word; N]> {
        either!(self, monitors => Box::new(monitors.live_keys()) as Box<dyn Iterator<Item = _>>)
    }
}

//! The judges of a trace: each event and sample goes, by name, to those that speak of it.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime, composed};

use super::legend::{Key, Legend, Place, UNUSED, WIDTH};
use super::part::Part;
use crate::automaton::{Direction, Event, EventId};
use crate::monitor::{Fit, Input, Limits, Sample};
use crate::specification::{Judge, Specification};
use crate::wildcard::fits;
use crate::{CheckReport, Verdict};

/// How a trace is judged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How long an instance of a diagram has to finish. By default, for ever.
    pub within: Duration,
    /// Events to hide from every diagram, as `Bid`, `receive Bid` or `AuctionHouse receive Bid`,
    /// in which `*` stands for any text.
    pub hide: Vec<String>,
    /// Whether to skip the instances that had begun before the trace did.
    pub skip_partial: bool,
}

impl Options {
    /// Sets [`within`](Self::within).
    #[must_use]
    pub fn with_within(self, within: Duration) -> Self {
        Self { within, ..self }
    }

    /// Sets [`hide`](Self::hide).
    #[must_use]
    pub fn with_hide(self, hide: Vec<String>) -> Self {
        Self { hide, ..self }
    }

    /// Sets [`skip_partial`](Self::skip_partial).
    #[must_use]
    pub fn with_skip_partial(self, skip_partial: bool) -> Self {
        Self { skip_partial, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { within: Limits::default().within, hide: Vec::new(), skip_partial: false }
    }
}

/// An event as a record names it.
pub(super) struct Sighting<'a> {
    pub(super) at: SimTime,
    pub(super) direction: Direction,
    pub(super) component: &'a str,
    pub(super) interaction: &'a str,
    pub(super) key: &'a [Part<'a>],
    pub(super) thread: Option<&'a str>,
    pub(super) place: Option<Place>,
    pub(super) entry: usize,
}

impl Sighting<'_> {
    /// A lone `*` is every instance, however many parts those have.
    fn key_in(&self, legend: &mut Legend) -> Key {
        legend.key(self.key, if self.key == [Part::Any] { Word::ABSENT } else { UNUSED })
    }
}

#[derive(Debug)]
pub(super) struct Panel {
    pub(super) seats: Vec<Seat>,
    within: Duration,
}

/// One check.
#[derive(Debug)]
pub(super) struct Seat {
    pub(super) specification: Specification,
    pub(super) judge: Judge<WIDTH, Legend>,
    pub(super) hidden: Vec<EventId>,
    /// Whether a sample of each of the specification's values came.
    sampled: Vec<bool>,
    /// How many events were not in the diagram, and the first few kinds.
    strangers: (u64, Vec<Event>),
    /// Why a lack of violations shows nothing.
    pub(super) doubts: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Panel {
    pub(super) fn new(
        specifications: Vec<(String, Specification)>,
        parts: &[String],
        hidden: &[Event],
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let Options { within, skip_partial, ref hide } = *options;
        let diagrams = specifications.iter().filter(|(_, spec)| is_diagram(spec));
        let events = || diagrams.clone().flat_map(|(_, diagram)| diagram.events());
        if let Some(idle) = hide.iter().find(|text| !events().any(|event| describes(text, event))) {
            let help = suggest(idle, events().map(|event| format!("{} {event}", event.component)));
            return Err(Diagnostic::new(format!("no diagram has `{idle}` to hide")).help(help));
        }
        let is_hidden = |event: &Event| {
            hidden.contains(event) || hide.iter().any(|text| describes(text, event))
        };
        let part_names = parts.iter().map(|part| composed(part).into()).collect();
        let limits = Limits { within, skip_partial, parts: part_names, ..Limits::default() };
        let mut seats = Vec::new();
        for (name, mut specification) in specifications {
            let mut hidden = Vec::new();
            if let Specification::Diagram(automaton) = &mut specification {
                hidden.extend(automaton.event_ids());
                hidden.retain(|id| is_hidden(&automaton.events()[id.index()]));
                if !hidden.is_empty() {
                    *automaton = automaton.hide(&hidden)?;
                }
            }
            let mut legend = Legend::default();
            legend.part_count = parts.len();
            seats.push(Seat {
                judge: Judge::new(&name, specification.clone(), &limits, legend)?,
                sampled: vec![false; specification.values().len()],
                specification,
                hidden,
                strangers: (0, Vec::new()),
                doubts: Vec::new(),
                notes: Vec::new(),
            });
        }
        Ok(Self { seats, within })
    }

    pub(super) fn name_files(&mut self, files: &[String]) {
        self.seats.iter_mut().for_each(|seat| seat.judge.names_mut().files = files.to_vec());
    }

    pub(super) fn start_at(&mut self, start: SimTime) {
        self.seats.iter_mut().for_each(|seat| seat.judge.start_at(start));
    }

    /// The worst fit that `sighting` would have with any check.
    pub(super) fn fit(&mut self, sighting: &Sighting<'_>) -> Fit {
        let Sighting { at, direction, component, interaction, .. } = *sighting;
        let fits = self.seats.iter_mut().filter_map(|seat| {
            let event = seat.specification.find_event(direction, component, interaction);
            let event = event.filter(|event| !seat.hidden.contains(event))?;
            let key = sighting.key_in(seat.judge.names_mut());
            Some(seat.judge.fit(Input { at, event, key, thread: None, origin: 0 }, &mut ()))
        });
        fits.max().unwrap_or(Fit::Welcome)
    }

    /// Says that an instance exists.
    pub(super) fn enrol(&mut self, at: SimTime, key: &[Part<'_>]) {
        self.seats
            .iter_mut()
            .for_each(|seat| seat.enrol(at, |legend| legend.key(key, Word::ABSENT)));
    }

    pub(super) fn event(&mut self, sighting: &Sighting<'_>) {
        let Sighting { at, direction, component, interaction, thread, place, entry, .. } =
            *sighting;
        for seat in &mut self.seats {
            let Some(event) = seat.specification.find_event(direction, component, interaction)
            else {
                seat.count_stranger(sighting);
                seat.enrol(at, |legend| sighting.key_in(legend));
                continue;
            };
            if seat.hidden.contains(&event) {
                continue;
            }
            let legend = seat.judge.names_mut();
            let input = Input {
                at,
                event,
                key: sighting.key_in(legend),
                thread: thread.map(|name| legend.thread_number(name, at, self.within)),
                origin: legend.origin_number(place, entry),
            };
            seat.judge.feed(input, &mut ());
            seat.tidy(at);
        }
    }

    pub(super) fn sample(&mut self, at: SimTime, name: &str, key: &[Part<'_>], value: f64) {
        for seat in &mut self.seats {
            if let Some(name) = seat.specification.values().iter().position(|own| own == name) {
                let key = seat.judge.names_mut().key(key, Word::ABSENT);
                seat.judge.sample(Sample { at, name, key, value }, &mut ());
                seat.sampled[name] = true;
                seat.tidy(at);
            } else {
                seat.enrol(at, |legend| legend.key(key, Word::ABSENT));
            }
        }
    }

    pub(super) fn finish(self, end: SimTime) -> Vec<CheckReport> {
        self.seats.into_iter().map(|seat| seat.finish(end)).collect()
    }
}

impl Seat {
    /// An instance has a slice even if the property names nothing that it does.
    fn enrol(&mut self, at: SimTime, key: impl FnOnce(&mut Legend) -> Key) {
        if !self.specification.parts().is_empty() {
            let key = key(self.judge.names_mut());
            self.judge.enrol(at, key, &mut ());
            self.tidy(at);
        }
    }

    fn tidy(&mut self, now: SimTime) {
        if self.judge.names_mut().is_crowded() {
            let in_use = Legend::names_in(self.judge.live_keys());
            self.judge.names_mut().sweep(&in_use, now);
        }
    }

    fn count_stranger(&mut self, &Sighting { direction, component, interaction, .. }: &Sighting) {
        const NAMED: usize = 5;
        let (count, kinds) = &mut self.strangers;
        let is_same = |kind: &Event| {
            kind.direction == direction
                && kind.component == component
                && kind.interaction == interaction
        };
        *count += 1;
        if kinds.len() < NAMED && !kinds.iter().any(is_same) {
            let (component, interaction) = (component.to_owned(), interaction.to_owned());
            kinds.push(Event { direction, component, interaction });
        }
    }

    fn finish(mut self, end: SimTime) -> CheckReport {
        let is_of_logs = !self.judge.names_mut().files.is_empty();
        let mut report = CheckReport { is_of_logs, ..self.judge.finish(end, &mut ()) };
        let values = self.specification.values().iter().zip(self.sampled);
        let unsampled = values.filter(|(_, came)| !came);
        self.doubts.extend(unsampled.map(|(name, _)| format!("no sample of `{name}` came")));
        if report.verdict == Verdict::Held && !self.doubts.is_empty() {
            report.verdict = Verdict::Pending;
            self.doubts.push("so the check is inconclusive".to_owned());
        }
        if let (count @ 1.., kinds) = self.strangers
            && is_diagram(&self.specification)
        {
            let kinds = Vec::from_iter(kinds.iter().map(|e| format!("`{} {e}`", e.component)));
            let kinds = kinds.join(", ");
            report.notes.push(format!("events not in the diagram: {count}, such as {kinds}"));
        }
        report.notes.extend(self.notes.into_iter().chain(self.doubts));
        report
    }
}

fn is_diagram(specification: &Specification) -> bool {
    matches!(specification, Specification::Diagram(_))
}

/// Whether `pattern`, as in [`Options::hide`], means `event`.
fn describes(pattern: &str, event: &Event) -> bool {
    let names =
        [event.interaction.clone(), event.to_string(), format!("{} {event}", event.component)];
    names.iter().any(|name| fits(&composed(pattern.trim()), name))
}

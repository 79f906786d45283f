//! The judges of a trace: each event and sample goes, by name, to those that speak of it.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::{Diagnostic, Duration, SimTime, composed};

use super::Options;
use super::coverage::Coverage;
use super::legend::{Key, Legend, Place, UNUSED, WIDTH};
use super::part::{Part, Windows, split};
use crate::automaton::{Direction, Event, EventId};
use crate::monitor::{Expected, Fit, Input, Limits, Sample};
use crate::specification::{Judge, Specification};
use crate::wildcard::fits;
use crate::{CheckReport, Number, Verdict};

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
    /// The instances that must exist.
    expected: Vec<Vec<Part<'static>>>,
    /// The part of a key that counts windows of time, each of which must have those instances.
    pub(super) windows: Option<(usize, Windows)>,
    /// Whether anything came that could have been a check's event.
    pub(super) is_exercised: bool,
}

/// One check.
#[derive(Debug)]
pub(super) struct Seat {
    pub(super) specification: Specification,
    pub(super) judge: Judge<WIDTH, Legend>,
    pub(super) hidden: Vec<EventId>,
    /// Whether a sample of each of the specification's values came.
    sampled: Vec<bool>,
    /// The samples of the line in hand.
    line: Vec<Sample<WIDTH>>,
    coverage: Coverage,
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
        let Options { within, skip_partial, complete, ref hide, ref expect } = *options;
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
        let limits = Limits {
            within,
            skip_partial,
            is_complete: complete,
            parts: part_names,
            dense_keys: 0,
        };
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
                line: Vec::new(),
                coverage: Coverage::new(&specification),
                specification,
                hidden,
                doubts: Vec::new(),
                notes: Vec::new(),
            });
        }
        let expected = expect.iter().map(|name| {
            let mut key = [const { Part::Any }; WIDTH];
            let count = split(name, &mut key)?;
            if count > parts.len() {
                let message = format!("the expected instance `{name}` has too many parts");
                return Err(
                    Diagnostic::new(message).help(format!("write it as `{}`", parts.join("/")))
                );
            }
            Ok(key[..count].iter().map(Part::owned).collect())
        });
        let expected = expected.collect::<Result<_, _>>()?;
        Ok(Self { seats, within, expected, windows: None, is_exercised: false })
    }

    pub(super) fn name_files(&mut self, files: &[String]) {
        self.seats.iter_mut().for_each(|seat| seat.judge.names_mut().files = files.to_vec());
    }

    pub(super) fn start_at(&mut self, start: SimTime) {
        self.seats.iter_mut().for_each(|seat| seat.judge.start_at(start));
    }

    /// Says when the first record came.
    pub(super) fn begin(&mut self, at: SimTime) {
        let is_open =
            |word| self.expected.iter().all(|key| key.get(word).is_none_or(|it| *it == Part::Any));
        let round = self.windows.filter(|&(word, _)| is_open(word));
        let round = round.map(|(word, windows)| windows.first_whole(word, at));
        for seat in &mut self.seats {
            if let Judge::Diagram(monitors) = &mut seat.judge {
                monitors.begin_at(at);
            }
            let legend = seat.judge.names_mut();
            let keys =
                Vec::from_iter(self.expected.iter().map(|key| legend.key(key, Word::ABSENT)));
            keys.iter().for_each(|&key| seat.judge.enrol(at, key, &mut ()));
            if !keys.is_empty() {
                seat.judge.expect(Expected::listed(keys.into_iter(), round));
            }
        }
    }

    /// Says that an instance which had to exist had not begun by `at`.
    pub(super) fn miss(&mut self, at: SimTime, key: &[Part<'_>]) {
        for seat in &mut self.seats {
            if let Judge::Diagram(monitors) = &mut seat.judge {
                let key = monitors.names_mut().key(key, UNUSED);
                monitors.expire(at, &mut ());
                monitors.miss(key, at, &mut ());
            }
        }
    }

    /// Says that nothing begins from here on.
    pub(super) fn cut_off(&mut self, at: SimTime) {
        self.seats.iter_mut().for_each(|seat| seat.judge.cut_off(at, &mut ()));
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
                seat.coverage.note_unknown(sighting, &seat.specification);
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
            seat.coverage.note(event);
            seat.judge.feed_line(&seat.line, Some(input));
            seat.line.clear();
            seat.tidy(at);
        }
    }

    /// Keeps a sample for the next event of its line, or else for [`Self::end_line`].
    pub(super) fn sample(&mut self, at: SimTime, name: &str, key: &[Part<'_>], value: Number) {
        for seat in &mut self.seats {
            if let Some(name) = seat.specification.value_index(name) {
                let key = seat.judge.names_mut().key(key, Word::ABSENT);
                seat.line.push(Sample { at, name, key, value });
                seat.sampled[name] = true;
            } else {
                seat.enrol(at, |legend| legend.key(key, Word::ABSENT));
            }
        }
    }

    pub(super) fn end_line(&mut self, at: SimTime) {
        for seat in self.seats.iter_mut().filter(|seat| !seat.line.is_empty()) {
            seat.judge.feed_line(&seat.line, None);
            seat.line.clear();
            seat.tidy(at);
        }
    }

    /// Only a trace that `is_ready_made` can misspell a name: a mapping's are checked beforehand.
    pub(super) fn finish(mut self, end: SimTime, is_ready_made: bool) -> Vec<CheckReport> {
        self.cut_off(end);
        let finish = |seat: Seat| {
            let mut report = seat.finish(end, is_ready_made);
            if !self.is_exercised && report.verdict == Verdict::Held {
                (report.verdict, report.held) = (Verdict::Unexercised, 0);
            }
            report
        };
        self.seats.into_iter().map(finish).collect()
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
        if self.line.is_empty() && self.judge.names_mut().is_crowded() {
            let in_use = Legend::names_in(self.judge.live_keys());
            self.judge.names_mut().sweep(&in_use, now);
        }
    }

    fn finish(mut self, end: SimTime, is_ready_made: bool) -> CheckReport {
        let is_of_logs = !self.judge.names_mut().files.is_empty();
        let mut report = CheckReport { is_of_logs, ..self.judge.finish(end, &mut ()) };
        let values = self.specification.values().iter().zip(self.sampled);
        let unsampled = values.filter(|(_, came)| !came);
        self.doubts.extend(unsampled.map(|(name, _)| format!("no sample of `{name}` came")));
        let events = self.specification.events();
        if is_ready_made {
            self.doubts.extend(self.coverage.doubts(events, &self.hidden));
        }
        if report.verdict == Verdict::Held && !self.doubts.is_empty() {
            report.verdict = Verdict::Pending;
            self.doubts.push("so the check is inconclusive".to_owned());
        }
        if is_diagram(&self.specification) {
            report.notes.extend(self.coverage.notes(events, &self.hidden));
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

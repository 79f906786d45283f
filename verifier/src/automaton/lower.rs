//! Gives each construct of a diagram its meaning as a term, or refuses it.
//!
//! These are refused, each with its line:
//!
//! - A `break` that leaves a loop from inside a `par`, and an `else` in a `loop`, `break` or
//!   `critical`.
//! - A guard on a `par`, `critical` or `group`, or beside a loop's bounds, and an operand with no
//!   guard above one that has one.
//! - A `where` that does not compile, names an unknown message, or has text after it.
//! - A message with no label, unless it is a reply.
//! - A time limit whose anchor is on only one of two arrows that an event could be, or whose lower
//!   message can come first, or can come twice after the upper one.

use gridwitness_sim_core::Diagnostic;
use indexmap::{IndexMap, IndexSet};

use super::annotations::{ClockActions, Guard, MAX_LIMITS, TimeLimit};
use super::data::{Arrow, ConditionSet, DataRules, MAX_CONDITIONS};
use super::term::{Lifeline, Occurrence, TermId, Terms};
use super::threads::{MAX_THREADS, Threads};
use super::{Direction, Event, EventId, annotations};
use crate::diagram::{Diagram, Interval, Message, Operand, Place, Step};

/// How many messages a diagram may have, and how many fragments and operands.
const MAX_ITEMS: usize = 500;

/// The traces of part of a diagram.
#[derive(Clone, Copy)]
pub(super) struct Traces {
    /// Those that go on to what follows it.
    pub(super) through: TermId,
    /// Those that end with a `break`.
    pub(super) broken: TermId,
}

impl Traces {
    pub(super) fn through(through: TermId) -> Self {
        Self { through, broken: Terms::NEVER }
    }

    pub(super) fn map(self, mut change: impl FnMut(TermId) -> TermId) -> Self {
        Self { through: change(self.through), broken: change(self.broken) }
    }
}

/// A diagram on its way to being a term.
pub(super) struct Lowering<'a> {
    pub(super) diagram: &'a Diagram,
    lifelines: IndexSet<&'a str>,
    pub(super) terms: Terms,
    /// The events by id, each with the first line that shows it.
    pub(super) events: IndexMap<Event, usize>,
    pub(super) threads: Threads,
    pub(super) guards: Vec<Guard>,
    pub(super) values: IndexSet<String>,
    pub(super) limits: Vec<TimeLimit>,
    pub(super) data: DataRules,
    interactions: IndexSet<String>,
    /// For each message, the conditions of the other operands' arrows that it stands for.
    alternatives: Vec<ConditionSet>,
    /// For each message, the clocks that its first event starts and its last stops.
    timing: Vec<ClockActions>,
    pub(super) notes: Vec<String>,
    /// The lifelines of what a `break` here would cut short.
    pub(super) reach: Vec<Lifeline>,
    /// Whether the bound on unfinished passes also holds for loops with a greatest length.
    pub(super) bound_every_loop: bool,
    pub(super) has_bounded_loop: bool,
    pub(super) has_unnamed: bool,
}

/// Either end of a reply with no name. No trace can show it, but it still orders the rest.
pub(super) const UNNAMED: EventId = EventId(u32::MAX);

pub(super) fn lower(
    diagram: &Diagram,
    bound_every_loop: bool,
) -> Result<(TermId, Lowering<'_>), Diagnostic> {
    check_size(diagram)?;
    let ends = diagram.messages().iter().flat_map(|message| [&message.from, &message.to]);
    let lifelines: IndexSet<_> = ends.filter_map(Option::as_deref).collect();
    let mut lowering = Lowering {
        diagram,
        threads: Threads::new(lifelines.len()),
        terms: Terms::new(lifelines.len()),
        lifelines,
        events: IndexMap::new(),
        guards: Vec::new(),
        values: IndexSet::new(),
        limits: Vec::new(),
        data: DataRules::default(),
        alternatives: vec![0; diagram.messages().len()],
        interactions: (diagram.messages().iter().filter(|message| !message.hidden))
            .map(Message::interaction)
            .filter(|name| !name.is_empty())
            .collect(),
        timing: vec![ClockActions::default(); diagram.messages().len()],
        notes: Vec::new(),
        reach: Vec::new(),
        bound_every_loop,
        has_bounded_loop: false,
        has_unnamed: false,
    };
    diagram.intervals.iter().try_for_each(|interval| lowering.time_limit(interval))?;
    let root = lowering.operand(&diagram.body)?.through;
    if lowering.events.is_empty() {
        return Err(diagram
            .source()
            .error(0..0, "this diagram has no message to check")
            .help("add one, such as `Controller ->> AuctionHouse : Bid()`"));
    }
    Ok((root, lowering))
}

/// Terms are walked by recursion, so this also bounds the stack.
fn check_size(diagram: &Diagram) -> Result<(), Diagnostic> {
    let message = diagram.messages().get(MAX_ITEMS).map(|message| (&message.place, "messages"));
    let mut operands = (diagram.fragments().iter())
        .flat_map(|fragment| fragment.operands.iter().map(|_| (&fragment.place, "operands")));
    match message.or_else(|| operands.nth(MAX_ITEMS)) {
        Some((place, items)) => Err(place
            .error(diagram.source(), format!("the diagram has over {MAX_ITEMS} {items}"))
            .help("split it into several")),
        None => Ok(()),
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn body(&mut self, steps: &[Step]) -> Result<Traces, Diagnostic> {
        let all = steps.iter().map(|step| self.step(step)).collect::<Result<Vec<_>, _>>()?;
        Ok(all.into_iter().rfold(Traces::through(Terms::EMPTY), |rest, first| {
            let later = rest.map(|rest| self.terms.sequence(first.through, rest));
            Traces { broken: self.terms.choice(first.broken, later.broken), ..later }
        }))
    }

    fn step(&mut self, step: &Step) -> Result<Traces, Diagnostic> {
        let (place, construct, remedy) = match step {
            Step::Message(index) => return self.message(*index).map(Traces::through),
            Step::Fragment(index) => return self.fragment(&self.diagram.fragments()[*index]),
            Step::Reference(place) => (place, "`ref`", "write out the messages that it stands for"),
            Step::Simultaneous(place) => (place, "`&`", "remove it, to check the order as written"),
        };
        Err(self.refuse(place, construct, remedy))
    }

    pub(super) fn refuse(&self, place: &Place, construct: &str, remedy: &str) -> Diagnostic {
        place.error(self.diagram.source(), format!("{construct} cannot be checked")).help(remedy)
    }

    pub(super) fn too_many_threads(&self, place: &Place) -> Diagnostic {
        let construct = format!("a diagram with over {MAX_THREADS} logical threads");
        self.refuse(place, &construct, "split it into several")
    }

    pub(super) fn note(&mut self, place: &Place, text: String) {
        self.notes.push(format!("{}:{}: {text}", self.diagram.source().name(), place.line));
    }

    /// The messages in `steps`, at any depth.
    fn messages(&self, steps: &[Step]) -> Vec<&'a Message> {
        let within = |step: &Step| match *step {
            Step::Message(index) => vec![&self.diagram.messages()[index]],
            Step::Fragment(index) => (self.diagram.fragments()[index].operands.iter())
                .flat_map(|operand| self.messages(&operand.body))
                .collect(),
            Step::Reference(_) | Step::Simultaneous(_) => Vec::new(),
        };
        steps.iter().flat_map(within).collect()
    }

    /// The lifelines of the send and the receive. The edge of the diagram, a cross and a hidden
    /// arrow have none.
    fn lifelines_of(&self, message: &Message) -> [Option<Lifeline>; 2] {
        let lifeline = |id: &Option<String>| self.lifelines.get_index_of(id.as_deref()?);
        let ends = [lifeline(&message.from), lifeline(&message.to).filter(|_| !message.cross)];
        ends.map(|end| end.filter(|_| !message.hidden))
    }

    /// The lifelines that have an event in `steps`.
    pub(super) fn cover(&self, steps: &[Step]) -> Vec<Lifeline> {
        let ends = self.messages(steps).into_iter().flat_map(|message| self.lifelines_of(message));
        IndexSet::<_>::from_iter(ends.flatten()).into_iter().collect()
    }

    /// The lifelines that a message in `steps` may put on another thread.
    pub(super) fn moved(&self, steps: &[Step]) -> Vec<Lifeline> {
        let moves = |it: &&Message| it.thin_head || !(it.dotted || it.from == it.to);
        let messages = self.messages(steps).into_iter().filter(moves);
        messages.filter_map(|message| self.lifelines_of(message)[1]).collect()
    }

    fn time_limit(
        &mut self,
        Interval { anchors, text, place }: &Interval,
    ) -> Result<(), Diagnostic> {
        let (source, messages) = (self.diagram.source(), self.diagram.messages());
        if self.limits.len() == MAX_LIMITS {
            let construct = format!("a diagram with over {MAX_LIMITS} time limits");
            return Err(self.refuse(place, &construct, "split it into several"));
        }
        let find = |anchor: &String| {
            let mut found =
                (0..messages.len()).filter(|&it| messages[it].anchor.as_ref() == Some(anchor));
            let count = match (found.next(), found.next()) {
                (Some(only), None) => return Ok(only),
                (None, _) => "no message",
                _ => "more than one message",
            };
            let fault = place.error(source, format!("{count} has the anchor `{{{anchor}}}`"));
            Err(fault.help(format!("put `{{{anchor}}}` before exactly one message")))
        };
        let (one, other) = (find(&anchors[0])?, find(&anchors[1])?);
        let (first, last) = (one.min(other), one.max(other));
        let span = annotations::span(text).map_err(|fault| place.error(source, fault))?;
        let [is_sent, is_received] = [(first, 0), (last, 1)]
            .map(|(message, end)| self.lifelines_of(&messages[message])[end].is_some());
        if first == last && !(is_sent && is_received) {
            return Err(self.refuse(place, "a time limit on one event", "anchor two messages"));
        }
        let text = format!(
            "{text} from {} {} to {} {}",
            if is_sent { Direction::Send } else { Direction::Receive },
            messages[first].interaction(),
            if is_received { Direction::Receive } else { Direction::Send },
            messages[last].interaction(),
        );
        self.timing[first].starts |= 1 << self.limits.len();
        self.timing[last].stops |= 1 << self.limits.len();
        self.limits.push(TimeLimit { text, span, place: place.clone() });
        Ok(())
    }

    fn message(&mut self, index: usize) -> Result<TermId, Diagnostic> {
        let message = &self.diagram.messages()[index];
        let (place, is_timed) = (&message.place, self.timing[index] != ClockActions::default());
        if message.hidden && !is_timed {
            return Ok(Terms::EMPTY);
        }
        if message.both_ways {
            let remedy = "draw one arrow for each direction";
            return Err(self.refuse(place, "an arrow with a head or cross at each end", remedy));
        }
        if message.hidden {
            return Err(self.refuse(place, "a time limit on a hidden arrow", "anchor a message"));
        }
        let conditions = self.condition(message)? | self.alternatives[index];
        if message.interaction().is_empty() && (is_timed || conditions != 0 || !message.dotted) {
            let remedy = "label it, as in `A -> B : name()` or `return name`";
            return Err(self.refuse(place, "a message without a name", remedy));
        }
        let mut ends = self.ends(message).ok_or_else(|| self.too_many_threads(place))?;
        ends.iter_mut().for_each(|end| end.conditions = conditions);
        let (lifelines, mut named) = (self.lifelines_of(message), ends.iter().map(|end| end.event));
        let events =
            lifelines.map(|end| end.and_then(|_| named.next()).filter(|&it| it != UNNAMED));
        self.data.arrows.push(Arrow { events, conditions });
        if let Some(first) = ends.first_mut() {
            first.timing.starts = self.timing[index].starts;
        }
        if let Some(last) = ends.last_mut() {
            last.timing.stops = self.timing[index].stops;
        }
        Ok(ends.into_iter().rfold(Terms::EMPTY, |rest, end| self.terms.prefix(end, rest)))
    }

    /// If `operands` differ only in the `where` of one message, lets the first stand for all, and
    /// says so. In a loop, each order of the operands in flight would otherwise be a state.
    pub(super) fn unite(&mut self, operands: &[Operand]) -> Result<bool, Diagnostic> {
        let messages = self.diagram.messages();
        let plain = |step: &Step| match *step {
            Step::Message(index) => messages[index].anchor.is_none().then_some(index),
            _ => None,
        };
        let bodies = operands.iter().map(|operand| operand.body.iter().map(plain).collect());
        let Some(bodies) = bodies.collect::<Option<Vec<Vec<_>>>>() else { return Ok(false) };
        let shape = |&index: &usize| {
            let it = &messages[index];
            let arrow = [it.dotted, it.thin_head, it.cross, it.both_ways, it.hidden];
            (&it.from, &it.to, it.interaction(), arrow, it.condition().map(|text| text.is_some()))
        };
        let (first, text) = (&bodies[0], |index: usize| messages[index].condition());
        if !bodies.iter().all(|body| body.iter().map(shape).eq(first.iter().map(shape))) {
            return Ok(false);
        }
        let differs = |&at: &usize| bodies.iter().any(|body| text(body[at]) != text(first[at]));
        let [at] = Vec::from_iter((0..first.len()).filter(differs))[..] else { return Ok(false) };
        for body in &bodies {
            self.alternatives[first[at]] |= self.condition(&messages[body[at]])?;
        }
        Ok(true)
    }

    /// The bit of the condition of `message`, if it has one.
    fn condition(&mut self, message: &Message) -> Result<ConditionSet, Diagnostic> {
        let (source, place) = (self.diagram.source(), &message.place);
        let Some(text) = message.condition().map_err(|fault| place.error(source, fault))? else {
            if let Some(prose) = annotations::prose_condition(&message.label) {
                let remedy = "a condition ends the label, as in `Stop() where {tx > 0}`";
                self.note(place, format!("`{prose}` is prose, and is not evaluated; {remedy}"));
            }
            return Ok(0);
        };
        let added = self.data.add((message.interaction(), place.line), text, &self.interactions);
        match added.map_err(|error| place.locate(source, error, text))? {
            MAX_CONDITIONS => {
                let construct =
                    format!("a diagram with over {MAX_CONDITIONS} different conditions");
                Err(self.refuse(place, &construct, "split it into several"))
            }
            position => Ok(1 << position),
        }
    }

    /// The send and the receive, if it has them. Fails when the threads run out.
    fn ends(&mut self, message: &Message) -> Option<Vec<Occurrence>> {
        let [sender, receiver] = self.lifelines_of(message);
        let mut ends = Vec::new();
        if let Some(sender) = sender {
            let known = self.threads.count();
            let thread = self.threads.resume(sender)?;
            ends.push(self.occurrence(message, Direction::Send, [sender; 2], thread, known));
        }
        if let Some(receiver) = receiver {
            let known = self.threads.count();
            let (held, thread) = match ends.first() {
                _ if message.thin_head => (receiver, self.threads.start(receiver)?),
                _ if message.dotted => (receiver, self.threads.resume(receiver)?),
                Some(&Occurrence { lifelines: [caller, _], thread, .. }) => {
                    (caller, self.threads.call(caller, receiver, thread))
                }
                None => (receiver, self.threads.start(receiver)?),
            };
            ends.push(self.occurrence(
                message,
                Direction::Receive,
                [receiver, held],
                thread,
                known,
            ));
        }
        Some(ends)
    }

    /// An end of `message`, before which there were `known` threads.
    fn occurrence(
        &mut self,
        message: &Message,
        direction: Direction,
        lifelines: [Lifeline; 2],
        thread: u8,
        known: usize,
    ) -> Occurrence {
        let component = self.lifelines[lifelines[0]].to_owned();
        let line = message.place.line;
        let interaction = message.interaction();
        self.has_unnamed |= interaction.is_empty();
        let event = if interaction.is_empty() {
            UNNAMED
        } else {
            let entry = self.events.entry(Event { direction, component, interaction });
            let event = EventId::from_index(entry.index());
            entry.or_insert(line);
            event
        };
        let rebinds = usize::from(thread) >= known && self.threads.begins_in_loop(thread);
        let timing = ClockActions::default();
        Occurrence { event, thread, rebinds, timing, conditions: 0, line, lifelines }
    }
}

//! Gives each construct of a diagram its meaning as a term, or refuses it.

use gridwitness_sim_core::Diagnostic;
use indexmap::{IndexMap, IndexSet};

use super::term::{Lifeline, Occurrence, TermId, Terms};
use super::threads::{MAX_THREADS, Threads};
use super::{Direction, Event, EventId};
use crate::diagram::{Diagram, Fragment, FragmentKind, Message, Place, Step};

/// How many messages a diagram may have, and how many fragments and operands.
const MAX_ITEMS: usize = 500;

/// UML operators that people write as `group neg`, because PlantUML has no keyword for them.
const OPERATORS: [&str; 11] = [
    "alt", "opt", "loop", "par", "break", "critical", "strict", "neg", "assert", "ignore",
    "consider",
];

/// A diagram as a term.
pub(super) struct Interaction {
    pub(super) terms: Terms,
    pub(super) root: TermId,
    /// The events by id, each with the first line that shows it.
    pub(super) events: IndexMap<Event, usize>,
    pub(super) thread_count: usize,
}

pub(super) fn lower(diagram: &Diagram) -> Result<Interaction, Diagnostic> {
    check_size(diagram)?;
    let ends = diagram.messages().iter().flat_map(|message| [&message.from, &message.to]);
    let lifelines: IndexSet<_> = ends.filter_map(Option::as_deref).collect();
    let mut lowering = Lowering {
        diagram,
        threads: Threads::new(lifelines.len()),
        lifelines,
        terms: Terms::new(),
        events: IndexMap::new(),
    };
    let root = lowering.body(diagram.body())?;
    let Lowering { terms, events, threads, .. } = lowering;
    if events.is_empty() {
        return Err(diagram
            .source()
            .error(0..0, "this diagram has no message to check")
            .help("add one, such as `Controller ->> AuctionHouse : Bid()`"));
    }
    Ok(Interaction { terms, root, events, thread_count: threads.count() })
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

struct Lowering<'a> {
    diagram: &'a Diagram,
    lifelines: IndexSet<&'a str>,
    terms: Terms,
    events: IndexMap<Event, usize>,
    threads: Threads,
}

impl Lowering<'_> {
    fn body(&mut self, steps: &[Step]) -> Result<TermId, Diagnostic> {
        let terms = steps.iter().map(|step| self.step(step)).collect::<Result<Vec<_>, _>>()?;
        Ok(terms.into_iter().rfold(Terms::EMPTY, |rest, first| self.terms.sequence(first, rest)))
    }

    fn step(&mut self, step: &Step) -> Result<TermId, Diagnostic> {
        let (place, construct, remedy) = match step {
            Step::Message(index) => return self.message(&self.diagram.messages()[*index]),
            Step::Fragment(index) => return self.fragment(&self.diagram.fragments()[*index]),
            Step::Reference(place) => (place, "`ref`", "write out the messages that it stands for"),
            Step::Simultaneous(place) => (place, "`&`", "remove it, to check the order as written"),
            Step::TimeLimit(place) => {
                (place, "a time limit between messages", "limit the whole diagram with `within`")
            }
        };
        Err(self.refuse(place, construct, remedy))
    }

    fn refuse(&self, place: &Place, construct: &str, remedy: &str) -> Diagnostic {
        place.error(self.diagram.source(), format!("{construct} cannot be checked")).help(remedy)
    }

    fn fragment(&mut self, fragment: &Fragment) -> Result<TermId, Diagnostic> {
        let Fragment { kind, operands, place } = fragment;
        let bodies = operands.iter().map(|operand| operand.body.as_slice());
        let nothing: [&[Step]; 1] = [&[]];
        let remedy = "describe the behaviour with `opt` and `alt`";
        match (kind, operands.as_slice()) {
            (FragmentKind::Opt, _) => self.choice(bodies.chain(nothing)),
            // A lone guard may be false, and then nothing happens.
            (FragmentKind::Alt, [only]) if !only.text.is_empty() => {
                self.choice(bodies.chain(nothing))
            }
            (FragmentKind::Alt, _) => self.choice(bodies),
            (FragmentKind::Group, [only]) => {
                let title = only.text.split(['[', '{']).next().unwrap_or_default().trim();
                if OPERATORS.iter().any(|operator| title.eq_ignore_ascii_case(operator)) {
                    let remedy = "if this is only a title, choose one that is not a UML operator";
                    return Err(self.refuse(place, &format!("`group {title}`"), remedy));
                }
                self.body(&only.body)
            }
            (FragmentKind::Group, _) => Err(self.refuse(place, "a `group` with `else`", remedy)),
            (
                FragmentKind::Loop
                | FragmentKind::Par
                | FragmentKind::Break
                | FragmentKind::Critical,
                _,
            ) => Err(self.refuse(place, &format!("`{kind}`"), remedy)),
        }
    }

    fn choice<'s>(
        &mut self,
        bodies: impl Iterator<Item = &'s [Step]>,
    ) -> Result<TermId, Diagnostic> {
        let fork = self.threads.clone();
        let mut choice = None;
        for body in bodies {
            let earlier_threads = self.threads.rewind(&fork);
            let mut term = self.body(body)?;
            if let Some(earlier) = choice {
                term = self.terms.choice(earlier, term);
                self.threads.join(&earlier_threads, &fork);
            }
            choice = Some(term);
        }
        Ok(choice.unwrap_or(Terms::EMPTY))
    }

    fn message(&mut self, message: &Message) -> Result<TermId, Diagnostic> {
        let place = &message.place;
        if message.both_ways {
            let remedy = "draw one arrow for each direction";
            return Err(self.refuse(place, "an arrow with a head or cross at each end", remedy));
        }
        if message.interaction().is_empty() {
            let remedy = "label it, as in `A -> B : name()` or `return name`";
            return Err(self.refuse(place, "a message without a name", remedy));
        }
        let ends = self.ends(message).ok_or_else(|| {
            let construct = format!("a diagram with over {MAX_THREADS} logical threads");
            self.refuse(place, &construct, "split it into several")
        })?;
        Ok(ends.into_iter().flatten().rfold(Terms::EMPTY, |rest, end| self.terms.prefix(end, rest)))
    }

    /// The send and the receive, of which the edge of the diagram and a cross have none. Fails
    /// when the threads run out.
    fn ends(&mut self, message: &Message) -> Option<[Option<Occurrence>; 2]> {
        let lifeline = |id: &Option<String>| self.lifelines.get_index_of(id.as_deref()?);
        let (sender, receiver) = (lifeline(&message.from), lifeline(&message.to));
        let mut send = None;
        if let Some(sender) = sender {
            let thread = self.threads.resume(sender)?;
            send = Some(self.occurrence(message, Direction::Send, [sender; 2], thread));
        }
        let receive = match receiver.filter(|_| !message.cross) {
            Some(receiver) => {
                let (held, thread) = match send {
                    _ if message.thin_head => (receiver, self.threads.start(receiver)?),
                    _ if message.dotted => (receiver, self.threads.resume(receiver)?),
                    Some(call) => (call.lifelines[0], self.threads.enter(receiver, call.thread)),
                    None => (receiver, self.threads.start(receiver)?),
                };
                Some(self.occurrence(message, Direction::Receive, [receiver, held], thread))
            }
            None => None,
        };
        Some([send, receive])
    }

    fn occurrence(
        &mut self,
        message: &Message,
        direction: Direction,
        lifelines: [Lifeline; 2],
        thread: u8,
    ) -> Occurrence {
        let component = self.lifelines[lifelines[0]].to_owned();
        let line = message.place.line;
        let entry =
            self.events.entry(Event { direction, component, interaction: message.interaction() });
        let event = EventId(entry.index() as u32);
        entry.or_insert(line);
        Occurrence { event, thread, line, lifelines }
    }
}

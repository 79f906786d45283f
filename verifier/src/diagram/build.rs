//! Assembles statements into a diagram.

use gridwitness_sim_core::{Diagnostic, Source, composed};
use indexmap::IndexMap;

use super::preprocess::Line;
use super::statement::{Arrow, Block, Named, Statement};
use super::{
    Diagram, Fragment, FragmentKind, Interval, Message, Operand, Participant, Place, Step, unescape,
};

/// How deep fragments may nest.
const MAX_DEPTH: usize = 32;
/// The bound on unfinished passes of loops, where the diagram gives none.
const DEFAULT_IN_FLIGHT: u32 = 8;

pub(super) fn diagram(source: &Source, lines: &[Line]) -> Result<Diagram, Diagnostic> {
    let mut builder = Builder::default();
    let mut lines = lines.iter();
    while let Some(Line { text, place }) = lines.next() {
        let fault = |message| place.error(source, message);
        if let Some(block) = builder.read(&composed(text), place).map_err(fault)? {
            block.skip(lines.by_ref().map(|line| line.text.as_str())).map_err(fault)?;
        }
    }
    builder.finish(source)
}

#[derive(Default)]
struct Builder {
    participants: IndexMap<String, Listed>,
    fragments: Vec<Fragment>,
    messages: Vec<Message>,
    body: Vec<Step>,
    intervals: Vec<Interval>,
    in_flight: Option<u32>,
    /// The open fragments and their current operands, outermost first.
    inside: Vec<(usize, usize)>,
    /// The messages whose activations are open, which is what `return` answers.
    calls: Vec<usize>,
    /// The message that `activate` would belong to.
    latest: Option<usize>,
    autoactivate: bool,
}

/// A participant with what decides its column.
struct Listed {
    participant: Participant,
    order: i32,
    /// The line of its latest declaration, or else of its first mention.
    line: usize,
}

impl Builder {
    /// Takes in one line, and says whether a block of text follows it.
    fn read(&mut self, text: &str, place: &Place) -> Result<Option<Block>, String> {
        let level_with_previous = text.strip_prefix('&').map(str::trim_start);
        let statement = Statement::parse(level_with_previous.unwrap_or(text))?;
        if level_with_previous.is_some() && !matches!(statement, Statement::Styling { .. }) {
            self.push(Step::Simultaneous(place.clone()));
        }
        match statement {
            Statement::Message { arrow, anchor } => self.arrow(&arrow, anchor, place),
            Statement::Return { label } => self.answer(label, place)?,
            Statement::Declare { name, kind, order, block } => {
                // As in PlantUML, declaring a participant again only moves it to the right.
                self.list(name, &kind, order, place).line = place.line;
                return Ok(block);
            }
            Statement::Activate(name) => {
                self.mention(name, place);
                self.calls.extend(self.latest);
            }
            Statement::Deactivate(name) => {
                self.mention(name, place);
                self.calls.pop();
            }
            Statement::Autoactivate(on) => self.autoactivate = on,
            Statement::Open { kind, text } => self.open(kind, text, place)?,
            Statement::Else { text } => {
                let (fragment, operand) = self.inside.last_mut().ok_or_else(|| stray("else"))?;
                *operand += 1;
                self.fragments[*fragment].operands.push(empty_operand(text, place));
            }
            Statement::End => {
                self.inside.pop().ok_or_else(|| stray("end"))?;
                self.latest = None;
            }
            Statement::Interval { anchors, text } => self.intervals.push(Interval {
                anchors: anchors.map(str::to_owned),
                text: text.to_owned(),
                place: place.clone(),
            }),
            Statement::InFlight(bound) => self.in_flight = Some(bound),
            Statement::Reference { over, block } => {
                self.mention_all(over, place);
                self.push(Step::Reference(place.clone()));
                return Ok(block);
            }
            Statement::Styling { mentions, block } => {
                self.mention_all(mentions, place);
                return Ok(block);
            }
        }
        Ok(None)
    }

    fn list(&mut self, name: Named, kind: &str, order: i32, place: &Place) -> &mut Listed {
        self.participants.entry(name.id.to_owned()).or_insert_with_key(|id| {
            let display = unescape(name.display);
            let participant = Participant { id: id.clone(), display, kind: kind.to_owned() };
            Listed { participant, order, line: place.line }
        })
    }

    /// The id of a participant, which need not have been declared.
    fn mention(&mut self, name: Named, place: &Place) -> String {
        self.list(name, "participant", 0, place).participant.id.clone()
    }

    fn mention_all(&mut self, names: Vec<Named>, place: &Place) {
        for name in names {
            self.mention(name, place);
        }
    }

    fn push(&mut self, step: Step) {
        match self.inside.last() {
            Some(&(fragment, operand)) => {
                self.fragments[fragment].operands[operand].body.push(step)
            }
            None => self.body.push(step),
        }
    }

    fn push_message(&mut self, message: Message) {
        self.latest = Some(self.messages.len());
        self.push(Step::Message(self.messages.len()));
        self.messages.push(message);
    }

    fn arrow(&mut self, arrow: &Arrow, anchor: Option<&str>, place: &Place) {
        let [left, right] = [arrow.left, arrow.right].map(|end| Some(self.mention(end?, place)));
        let (from, to) = if arrow.points_left { (right, left) } else { (left, right) };
        self.push_message(Message {
            from,
            to,
            label: unescape(arrow.label),
            dotted: arrow.dotted,
            thin_head: arrow.thin_head,
            cross: arrow.cross,
            both_ways: arrow.both_ways,
            hidden: arrow.hidden,
            anchor: anchor.map(str::to_owned),
            inside: self.inside.clone(),
            place: place.clone(),
        });
        let activation = match arrow.activation {
            "" if self.autoactivate && arrow.dotted && !arrow.cross => "--",
            "" if self.autoactivate && !arrow.cross => "++",
            written => written,
        };
        if activation.contains('-') {
            self.calls.pop();
        }
        if activation.contains('+') {
            self.calls.extend(self.latest);
        }
    }

    /// Adds the reply that `return` stands for.
    fn answer(&mut self, label: &str, place: &Place) -> Result<(), String> {
        let call = self.calls.pop().or(self.latest).ok_or(
            "there is no message to return from\nwrite the reply as `Callee --> Caller : label`",
        )?;
        let call = self.messages[call].clone();
        self.push_message(Message {
            from: call.to,
            to: call.from,
            label: unescape(label),
            dotted: true,
            anchor: None,
            inside: self.inside.clone(),
            place: place.clone(),
            ..call
        });
        Ok(())
    }

    fn open(&mut self, kind: FragmentKind, text: &str, place: &Place) -> Result<(), String> {
        if self.inside.len() == MAX_DEPTH {
            return Err(format!("fragments nest over {MAX_DEPTH} deep\nsplit the diagram"));
        }
        self.push(Step::Fragment(self.fragments.len()));
        self.inside.push((self.fragments.len(), 0));
        let operands = vec![empty_operand(text, place)];
        self.fragments.push(Fragment { kind, operands, place: place.clone() });
        Ok(())
    }

    fn finish(self, source: &Source) -> Result<Diagram, Diagnostic> {
        let Self { participants, fragments, messages, body, intervals, in_flight, inside, .. } =
            self;
        if let Some(&(fragment, _)) = inside.last() {
            let Fragment { kind, place, .. } = &fragments[fragment];
            let fault = place.error(source, format!("this `{kind}` has no end"));
            return Err(fault.help("close it with `end`"));
        }
        let mut listed: Vec<_> = participants.into_values().collect();
        listed.sort_by_key(|listed| (listed.order, listed.line));
        let participants = listed.into_iter().map(|listed| listed.participant).collect();
        let (in_flight, source) = (in_flight.unwrap_or(DEFAULT_IN_FLIGHT), source.clone());
        Ok(Diagram { participants, fragments, messages, body, intervals, in_flight, source })
    }
}

fn empty_operand(text: &str, place: &Place) -> Operand {
    Operand { text: text.to_owned(), body: Vec::new(), place: place.clone() }
}

fn stray(keyword: &str) -> String {
    format!("this `{keyword}` is outside every fragment\nremove it, or open an `alt` above it")
}

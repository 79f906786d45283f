//! Random diagrams and properties, on random logs in each format: those that conform must hold, and
//! those with one planted fault must not, wherever it is.

use std::fmt::Write;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::Verdict;
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::logic::Property;
use gridwitness_verifier::specification::Specification;
use gridwitness_verifier::trace::{Checker, LogMapping, Options};

const DEVICES: u64 = 3;

struct Dice(Key, u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.1 += 1;
        self.0.with(self.1).below(bound)
    }
}

/// A part of a diagram. Its messages are synchronous and numbered, so their order is total.
enum Block {
    Message(u64),
    Opt(Vec<Block>),
    Alt(Vec<Block>, Vec<Block>),
    Loop(Vec<Block>),
}

/// The sender and the receiver of a message.
fn ends(message: u64) -> [&'static str; 2] {
    if message.is_multiple_of(3) { ["Hub", "Meter"] } else { ["Meter", "Hub"] }
}

/// A message, and then anything.
fn blocks(dice: &mut Dice, depth: u32, messages: &mut u64) -> Vec<Block> {
    Vec::from_iter((0..=dice.below(3)).map(|position| {
        let choice = if position == 0 || depth == 0 { 0 } else { dice.below(4) };
        let mut inner = || blocks(dice, depth - 1, messages);
        match choice {
            0 => {
                *messages += 1;
                Block::Message(*messages)
            }
            1 => Block::Opt(inner()),
            2 => Block::Alt(inner(), inner()),
            _ => Block::Loop(inner()),
        }
    }))
}

fn plantuml(blocks: &[Block]) -> String {
    String::from_iter(blocks.iter().map(|block| match block {
        Block::Message(number) => format!("{} : m{number}\n", ends(*number).join(" -> ")),
        Block::Opt(body) => format!("opt\n{}end\n", plantuml(body)),
        Block::Alt(one, other) => format!("alt\n{}else\n{}end\n", plantuml(one), plantuml(other)),
        Block::Loop(body) => format!("loop\n{}end\n", plantuml(body)),
    }))
}

/// Adds the messages of one pass through `blocks`.
fn walk(blocks: &[Block], dice: &mut Dice, messages: &mut Vec<u64>) {
    for block in blocks {
        let (body, passes) = match block {
            Block::Message(number) => {
                messages.push(*number);
                continue;
            }
            Block::Opt(body) => (body, dice.below(2)),
            Block::Alt(one, other) => (if dice.below(2) == 0 { one } else { other }, 1),
            Block::Loop(body) => (body, dice.below(3)),
        };
        (0..passes).for_each(|_| walk(body, dice, messages));
    }
}

#[derive(Clone, Copy)]
struct Line {
    millis: u64,
    device: u64,
    is_send: bool,
    message: u64,
    kw: u64,
    volts: u64,
    /// The same at both ends of a message, and too large for a float to tell from the next.
    id: u64,
}

/// The interleaved sessions of all devices, often with several lines in one instant.
fn conforming(diagram: &[Block], dice: &mut Dice) -> Vec<Line> {
    let mut lines = Vec::new();
    for device in 0..DEVICES {
        let (mut messages, mut millis) = (Vec::new(), 0);
        (0..=dice.below(2)).for_each(|_| walk(diagram, dice, &mut messages));
        for message in messages {
            let id = (1 << 63) + dice.below(1 << 40);
            for is_send in [true, false] {
                millis += 10 * dice.below(2);
                let (kw, volts) = (dice.below(12) + 90 * u64::from(!is_send), 220 + dice.below(30));
                lines.push(Line { millis, device, is_send, message, kw, volts, id });
            }
        }
    }
    lines.sort_by_key(|line| line.millis);
    lines
}

#[derive(Clone, Copy, Debug)]
enum Format {
    Json,
    Csv,
    Text,
}

impl Format {
    fn write(self, lines: &[Line]) -> String {
        let headings = "time_s,device,what,kw,volts,id\n";
        let mut text = String::from(if matches!(self, Self::Csv) { headings } else { "" });
        for &Line { millis, device, is_send, message, kw, volts, id } in lines {
            let time = format!("{}.{:03}", millis / 1000, millis % 1000);
            let what = format!("{} m{message}", if is_send { "sent" } else { "got" });
            _ = match self {
                Self::Json => writeln!(
                    text,
                    r#"{{"time_s":{time},"device":"d{device}","what":"{what}","kw":{kw},"volts":{volts},"id":{id}}}"#
                ),
                Self::Csv => writeln!(text, "{time},d{device},{what},{kw},{volts},{id}"),
                Self::Text => writeln!(text, "[{time}] d{device}: {what} {kw}kW {volts}V #{id}"),
            };
        }
        text
    }

    fn mapping(self, messages: u64) -> LogMapping {
        let mut text = String::from("instance = ['device']\n");
        if matches!(self, Self::Text) {
            text += r"log.patterns = ['^\[(?<time_s>\S+)\] (?<device>\w+): (?<what>\w+ \w+)',";
            text += r" '(?<kw>\d+)kW (?<volts>\d+)V #(?<id>\d+)']";
        }
        text += "\nsample = [{ name = 'kw' }, { name = 'volts' },
            { name = 'sent', value = 'id', match = { what = 'sent *' } },
            { name = 'got', value = 'id', match = { what = 'got *' } }]\n";
        for number in 1..=messages {
            let directions = [("send", "sent"), ("receive", "got")];
            for ((direction, word), component) in directions.into_iter().zip(ends(number)) {
                text += &format!("[[event]]\n{direction} = 'm{number}'\n");
                text += &format!("component = '{component}'\nmatch.what = '{word} m{number}'\n");
            }
        }
        LogMapping::parse(&Source::new("log.map.toml", text)).unwrap()
    }
}

/// Breaks a check at one line, and says whether that line is one at which it can be broken.
type Fault = fn(&mut Vec<Line>, usize, u64) -> bool;

fn is(line: Line, is_send: bool, message: u64) -> bool {
    (line.is_send, line.message) == (is_send, message)
}

const DIAGRAM_FAULTS: [Fault; 3] = [
    |lines, at, _| {
        lines.remove(at);
        true
    },
    |lines, at, _| {
        lines.insert(at, lines[at]);
        true
    },
    |lines, at, _| {
        lines[at].is_send ^= true;
        true
    },
];

/// Each is about the message `M`.
const PROPERTIES: [(&str, Fault); 5] = [
    ("always {volts < 250}", |lines, at, _| {
        lines[at].volts = 250;
        true
    }),
    ("always (send M -> {kw <= 11})", |lines, at, message| {
        lines[at].kw = 12;
        is(lines[at], true, message)
    }),
    ("always (receive M -> {got == sent})", |lines, at, message| {
        lines[at].id += 1;
        is(lines[at], false, message)
    }),
    ("for each device: always (send M -> next receive M)", |lines, at, message| {
        is(lines.remove(at), false, message)
    }),
    ("for each device: always (receive M -> pre send M)", |lines, at, message| {
        is(lines.remove(at), true, message)
    }),
];

fn verdict(mapping: &LogMapping, check: &Specification, log: &str) -> Verdict {
    let options = Options::default().with_within(Duration::from_secs(300));
    let mut checker = Checker::new(mapping, vec![("it".into(), check.clone())], &options).unwrap();
    checker.read([("log".to_owned(), log.as_bytes())], mapping.layout()).unwrap();
    checker.finish(SimTime::ZERO)[0].verdict
}

#[test]
fn conforming_logs_hold_and_no_planted_fault_passes() {
    let (mut planted, mut at_the_end) = (0, 0);
    for seed in 0..40 {
        let (mut dice, mut messages) = (Dice(Key::new(seed), 0), 0);
        let blocks = blocks(&mut dice, 2, &mut messages);
        let lines = conforming(&blocks, &mut dice);
        let subject = lines[dice.below(lines.len() as u64) as usize].message;

        let text = format!("@startuml\n{}@enduml", plantuml(&blocks));
        let diagram = Diagram::parse(&Source::new("d.puml", text.as_str())).unwrap();
        let diagram = Specification::from(Automaton::compile(&diagram).unwrap());
        let mut checks = Vec::from(DIAGRAM_FAULTS.map(|it| (text.clone(), diagram.clone(), it)));
        checks.extend(PROPERTIES.map(|(pattern, fault)| {
            let text = pattern.replace('M', &format!("m{subject}"));
            let property = Property::parse(&Source::new("property", text.as_str())).unwrap();
            (text, property.into(), fault)
        }));

        let formats = [Format::Json, Format::Csv, Format::Text];
        let formats = formats.map(|format| (format, format.mapping(messages)));
        for (text, check, fault) in &checks {
            for (format, mapping) in &formats {
                let log = format.write(&lines);
                assert_eq!(verdict(mapping, check, &log), Verdict::Held, "{text}\n{log}");
            }
            for at in 0..lines.len() {
                let (mut broken, (format, mapping)) =
                    (lines.clone(), &formats[dice.below(3) as usize]);
                if fault(&mut broken, at, subject) {
                    let log = format.write(&broken);
                    assert_ne!(verdict(mapping, check, &log), Verdict::Held, "{text}\n{at}\n{log}");
                    planted += 1;
                    at_the_end += u32::from(at + 1 == lines.len());
                }
            }
        }
    }
    assert!(planted > 3000 && at_the_end > 160, "{planted} faults, {at_the_end} in a last line");
}

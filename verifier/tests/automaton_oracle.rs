//! The compiler against a brute-force enumeration of traces, on seeded random diagrams.
//!
//! The enumeration shares nothing with the compiler: it settles every choice first, and then
//! tries every order of the remaining sends and receives.

use std::collections::{BTreeMap, BTreeSet};

use gridwitness_sim_core::Source;
use gridwitness_sim_core::random::Key;
use gridwitness_verifier::automaton::{Automaton, Direction, EventId, StateId};
use gridwitness_verifier::diagram::Diagram;

const LIFELINES: [&str; 4] = ["A", "B", "C", "D"];

#[derive(Clone, Copy)]
struct Message {
    from: &'static str,
    arrow: &'static str,
    to: &'static str,
    label: &'static str,
}

enum Item {
    Message(Message),
    Fragment(&'static str, Vec<Vec<Item>>),
}

struct Generator {
    key: Key,
    messages_left: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        self.key = self.key.named("next");
        options[self.key.below(options.len() as u64) as usize]
    }

    fn items(&mut self, depth: usize) -> Vec<Item> {
        let length = self.pick(if depth == 0 { &[2, 3, 4, 5] } else { &[0, 1, 1, 2] });
        (0..length).filter_map(|_| self.item(depth)).collect()
    }

    fn item(&mut self, depth: usize) -> Option<Item> {
        if depth < 3 && self.pick(&[true, false, false]) {
            let (kind, operands) = self.pick(&[("opt", 1), ("alt", 2), ("alt", 3), ("group", 1)]);
            return Some(Item::Fragment(
                kind,
                (0..operands).map(|_| self.items(depth + 1)).collect(),
            ));
        }
        self.messages_left = self.messages_left.checked_sub(1)?;
        Some(Item::Message(Message {
            from: self.pick(&LIFELINES),
            arrow: self.pick(&["->", "->", "->", "->>", "->>", "->>", "-->", "-->>", "->x"]),
            to: self.pick(&LIFELINES),
            // Few labels, so that an event is often one of several arrows.
            label: self.pick(&["m", "n"]),
        }))
    }
}

fn draw(items: &[Item]) -> String {
    let drawn = items.iter().map(|item| match item {
        Item::Message(Message { from, arrow, to, label }) => {
            format!("{from} {arrow} {to} : {label}\n")
        }
        Item::Fragment(kind, operands) => {
            let operands: Vec<_> = operands.iter().map(|operand| draw(operand)).collect();
            format!("{kind}\n{}end\n", operands.join("else\n"))
        }
    });
    drawn.collect()
}

/// The messages left by each way of settling the choices.
fn scenarios(items: &[Item]) -> Vec<Vec<Message>> {
    items.iter().fold(vec![Vec::new()], |heads, item| {
        let tails = match item {
            Item::Message(message) => vec![vec![*message]],
            Item::Fragment(kind, operands) => {
                let skipped = (*kind == "opt").then(Vec::new);
                operands.iter().flat_map(|operand| scenarios(operand)).chain(skipped).collect()
            }
        };
        heads.iter().flat_map(|head| tails.iter().map(|tail| [&head[..], tail].concat())).collect()
    })
}

/// A send or receive of one scenario.
struct End {
    event: EventId,
    thread: usize,
    /// The ends that must come before it.
    after: Vec<usize>,
}

fn ends(scenario: &[Message], automaton: &Automaton) -> Vec<End> {
    let mut ends = Vec::new();
    // What each lifeline last did or waited for, and the thread that it is on.
    let mut latest = BTreeMap::new();
    let mut threads = BTreeMap::new();
    for &Message { from, arrow, to, label } in scenario {
        let (send, receive) = (ends.len(), ends.len() + 1);
        let thread = *threads.entry(from).or_insert(send);
        let event = automaton.find_event(Direction::Send, from, label).unwrap();
        ends.push(End { event, thread, after: latest.insert(from, send).into_iter().collect() });
        let thread = match arrow {
            "->x" => continue,
            "->" => thread,
            "-->" => threads.get(to).copied().unwrap_or(receive),
            _ => receive,
        };
        threads.insert(to, thread);
        let event = automaton.find_event(Direction::Receive, to, label).unwrap();
        let after = latest.insert(to, receive).into_iter().chain([send]).collect();
        ends.push(End { event, thread, after });
        if arrow == "->" {
            latest.insert(from, receive);
        }
    }
    ends
}

/// Visits every order of `ends` that begins with `done`.
fn each_order(ends: &[End], done: &mut Vec<usize>, visit: &mut impl FnMut(Vec<&End>)) {
    if done.len() == ends.len() {
        visit(done.iter().map(|&end| &ends[end]).collect());
    }
    for (index, end) in ends.iter().enumerate() {
        if !done.contains(&index) && end.after.iter().all(|earlier| done.contains(earlier)) {
            done.push(index);
            each_order(ends, done, visit);
            done.pop();
        }
    }
}

/// A logical thread never spans two real ones, and without choices the two match one to one.
fn check_threads(automaton: &Automaton, order: &[&End], has_choices: bool, text: &str) {
    let mut state = Automaton::START;
    let mut bound = BTreeMap::new();
    for end in order {
        let step = automaton.step(state, end.event);
        let transition = automaton.transition(step.unwrap_or_else(|| panic!("rejected:\n{text}")));
        assert!(usize::from(transition.thread) < automaton.thread_count(), "{text}");
        assert_eq!(*bound.entry(transition.thread).or_insert(end.thread), end.thread, "{text}");
        state = transition.to;
    }
    let real: BTreeSet<_> = bound.values().collect();
    assert!(has_choices || real.len() == bound.len(), "{text}");
}

/// Tries every event after every allowed beginning, and returns how many were rightly rejected.
fn check_traces(
    automaton: &Automaton,
    state: StateId,
    trace: &mut Vec<EventId>,
    allowed: &BTreeSet<Vec<EventId>>,
    text: &str,
) -> usize {
    assert_eq!(automaton.is_accepting(state), allowed.contains(trace), "{trace:?} in\n{text}");
    let mut rejected = 0;
    for event in automaton.event_ids() {
        trace.push(event);
        let can_finish =
            allowed.range(trace.clone()..).next().is_some_and(|t| t.starts_with(trace));
        let step = automaton.step(state, event);
        assert_eq!(step.is_some(), can_finish, "{trace:?} in\n{text}");
        rejected += step.map_or(1, |step| {
            check_traces(automaton, automaton.transition(step).to, trace, allowed, text)
        });
        trace.pop();
    }
    rejected
}

#[test]
fn the_automaton_accepts_exactly_the_enumerated_traces() {
    let (mut accepted, mut rejected) = (0, 0);
    for seed in 0..1500 {
        let items = Generator { key: Key::new(seed), messages_left: 5 }.items(0);
        let text = format!("@startuml\n{}@enduml", draw(&items));
        let diagram = Diagram::parse(&Source::new("random.puml", text.as_str())).unwrap();
        if diagram.messages().is_empty() {
            continue;
        }
        let automaton = Automaton::compile(&diagram).unwrap();
        let scenarios = scenarios(&items);
        let mut allowed = BTreeSet::new();
        for scenario in &scenarios {
            each_order(&ends(scenario, &automaton), &mut Vec::new(), &mut |order| {
                check_threads(&automaton, &order, scenarios.len() > 1, &text);
                allowed.insert(order.iter().map(|end| end.event).collect());
            });
        }
        accepted += allowed.len();
        rejected += check_traces(&automaton, Automaton::START, &mut Vec::new(), &allowed, &text);
    }
    assert!(accepted > 10_000 && rejected > 100_000, "only {accepted} and {rejected} traces");
}

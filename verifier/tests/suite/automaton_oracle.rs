//! The compiler against a brute-force enumeration of traces, on seeded random diagrams.
//!
//! The enumeration shares nothing with the compiler: it settles every choice and unrolls every
//! loop first, and then tries every order of the remaining sends and receives.

use std::collections::{BTreeMap, BTreeSet};

use gridwitness_sim_core::Source;
use gridwitness_sim_core::random::Key;
use gridwitness_verifier::automaton::{Automaton, Direction, EventId, StateId};
use gridwitness_verifier::diagram::Diagram;

const LIFELINES: [&str; 4] = ["A", "B", "C", "D"];
/// How far a loop with no end is unrolled. A trace of that many events needs no more passes.
const UNROLLED: usize = 4;
/// Diagrams with more scenarios than this, or with more messages in one, are passed over.
const MAX_SCENARIOS: usize = 60;
const MAX_MESSAGES: usize = 9;

#[derive(Clone, Copy)]
struct Message {
    from: &'static str,
    arrow: &'static str,
    to: &'static str,
    label: &'static str,
}

#[derive(Clone)]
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
        let length = self.pick(if depth == 0 { &[1, 2, 3, 4] } else { &[0, 1, 2, 2] });
        (0..length).filter_map(|_| self.item(depth)).collect()
    }

    fn item(&mut self, depth: usize) -> Option<Item> {
        if depth < 3 && self.messages_left > 0 && self.pick(&[true, true, false, false, false]) {
            let (kind, operands) = self.pick(&[
                ("opt", 1),
                ("alt", 2),
                ("alt", 3),
                ("group", 1),
                ("par", 2),
                ("par", 2),
                ("critical", 1),
                ("critical", 1),
                ("break", 1),
                ("break", 1),
                ("loop 2 times", 1),
                ("loop 1, 3", 1),
                ("loop 1..*", 1),
                ("loop", 1),
            ]);
            let operands = (0..operands).map(|_| self.items(depth + 1));
            return Some(Item::Fragment(kind, operands.collect()));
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

/// What is left of a diagram once every choice is settled.
#[derive(Clone)]
enum Settled {
    Message(Message),
    Parallel(Vec<Settled>, Vec<Settled>),
    Critical(Vec<&'static str>, Vec<Settled>),
}

/// One way through some items, and whether it ended in a `break`.
type Way = (Vec<Settled>, bool);

fn covered(items: &[Item]) -> Vec<&'static str> {
    let of = |item: &Item| match item {
        Item::Message(Message { from, arrow: "->x", .. }) => vec![*from],
        Item::Message(Message { from, to, .. }) => vec![*from, *to],
        Item::Fragment(_, operands) => covered(&operands.concat()),
    };
    items.iter().flat_map(of).collect()
}

/// Each of `heads`, followed by each of `tails` unless it has broken off.
fn followed(heads: &[Way], tails: &[Way]) -> Option<Vec<Way>> {
    let mut ways = Vec::from_iter(heads.iter().filter(|(_, broken)| *broken).cloned());
    for (head, _) in heads.iter().filter(|(_, broken)| !broken) {
        ways.extend(tails.iter().map(|(tail, broken)| ([&head[..], tail].concat(), *broken)));
    }
    (ways.len() <= MAX_SCENARIOS).then_some(ways)
}

/// Every way through `items`, unless there are too many or the diagram is one that is refused.
fn ways(items: &[Item], in_loop: bool) -> Option<Vec<Way>> {
    let all = items.iter().try_fold(vec![(Vec::new(), false)], |heads, item| {
        followed(&heads, &item_ways(item, in_loop)?)
    })?;
    Some(all.into_iter().map(|(way, broken)| (way, broken && in_loop)).collect())
}

fn item_ways(item: &Item, in_loop: bool) -> Option<Vec<Way>> {
    let (kind, items) = match item {
        Item::Message(message) => return Some(vec![(vec![Settled::Message(*message)], false)]),
        Item::Fragment(kind, operands) => (*kind, operands),
    };
    let inner = items.iter().map(|operand| ways(operand, in_loop || kind.starts_with("loop")));
    let operands = inner.collect::<Option<Vec<_>>>()?;
    let (any, nothing) = (operands.concat().into_iter(), (Vec::new(), false));
    let (min, max) = match kind {
        "alt" | "group" => return Some(any.collect()),
        "opt" => return Some(any.chain([nothing]).collect()),
        "break" => return Some(any.map(|(way, _)| (way, true)).chain([nothing]).collect()),
        "critical" => {
            let region = |way| vec![Settled::Critical(covered(&items[0]), way)];
            return Some(any.map(|(way, broken)| (region(way), broken)).collect());
        }
        "par" => {
            let pairs = operands[0].iter().flat_map(|a| operands[1].iter().map(move |b| (a, b)));
            let both = |(a, b): (&Way, &Way)| {
                (!a.1 && !b.1).then(|| (vec![Settled::Parallel(a.0.clone(), b.0.clone())], false))
            };
            return pairs.map(both).collect();
        }
        "loop 2 times" => (2, 2),
        "loop 1, 3" => (1, 3),
        "loop 1..*" => (1, UNROLLED),
        _ => (0, UNROLLED),
    };
    let (mut all, mut going) = (Vec::new(), vec![nothing]);
    for passes in 0..=max {
        if passes > 0 {
            going = followed(&going, &operands[0])?;
            all.extend(going.extract_if(.., |(_, broken)| *broken).map(|(way, _)| (way, false)));
        }
        all.extend(going.iter().filter(|_| passes >= min).cloned());
    }
    Some(all)
}

/// A set of the ends of one scenario.
type Ends = u128;

/// A send or receive.
struct End {
    event: EventId,
    lifeline: &'static str,
    thread: usize,
    after: Ends,
}

#[derive(Default)]
struct Scenario {
    ends: Vec<End>,
    regions: Vec<(Vec<&'static str>, Ends)>,
}

/// What each lifeline has done or waited for, and the thread that it is on.
#[derive(Clone, Default)]
struct Lifelines {
    past: BTreeMap<&'static str, Ends>,
    threads: BTreeMap<&'static str, usize>,
}

impl Scenario {
    fn add(&mut self, items: &[Settled], lifelines: &mut Lifelines, automaton: &Automaton) {
        for item in items {
            match item {
                Settled::Message(message) => self.add_message(*message, lifelines, automaton),
                Settled::Critical(cover, body) => {
                    let before = self.all();
                    self.add(body, lifelines, automaton);
                    self.regions.push((cover.clone(), self.all() & !before));
                }
                Settled::Parallel(one, other) => {
                    let fork = lifelines.past.clone();
                    for operand in [one, other] {
                        let mut own = Lifelines { past: fork.clone(), threads: BTreeMap::new() };
                        self.add(operand, &mut own, automaton);
                        for (lifeline, past) in own.past {
                            *lifelines.past.entry(lifeline).or_default() |= past;
                        }
                    }
                }
            }
        }
    }

    fn add_message(&mut self, message: Message, lifelines: &mut Lifelines, automaton: &Automaton) {
        let (Message { from, arrow, to, label }, Lifelines { past, threads }) =
            (message, lifelines);
        let (send, receive) = (self.ends.len(), self.ends.len() + 1);
        let thread = *threads.entry(from).or_insert(send);
        let event = automaton.find_event(Direction::Send, from, label).unwrap();
        let after = past.insert(from, 1 << send).unwrap_or(0);
        self.ends.push(End { event, lifeline: from, thread, after });
        let thread = match arrow {
            "->x" => return,
            "->" => thread,
            "-->" => threads.get(to).copied().unwrap_or(receive),
            _ => receive,
        };
        threads.insert(to, thread);
        let event = automaton.find_event(Direction::Receive, to, label).unwrap();
        let after = past.insert(to, 1 << receive).unwrap_or(0) | 1 << send;
        self.ends.push(End { event, lifeline: to, thread, after });
        if arrow == "->" {
            past.insert(from, 1 << receive);
        }
    }

    fn all(&self) -> Ends {
        (1 << self.ends.len()) - 1
    }

    /// The ends that can follow `done`, on the way to doing them all.
    fn next(&self, done: Ends) -> impl Iterator<Item = (&End, Ends)> {
        self.ends.iter().enumerate().filter_map(move |(index, end)| {
            let intrudes = |(cover, region): &(Vec<_>, Ends)| {
                let is_open = ![0, *region].contains(&(done & region));
                is_open && region >> index & 1 == 0 && cover.contains(&end.lifeline)
            };
            let is_ready = done >> index & 1 == 0 && end.after & !done == 0;
            let done = done | 1 << index;
            (is_ready && !self.regions.iter().any(intrudes) && self.can_finish(done))
                .then_some((end, done))
        })
    }

    fn can_finish(&self, done: Ends) -> bool {
        let is_open = |(_, region): &(_, Ends)| ![0, *region].contains(&(done & region));
        !self.regions.iter().any(is_open) || self.any_next(done)
    }

    fn any_next(&self, done: Ends) -> bool {
        self.next(done).next().is_some()
    }
}

struct Comparison<'a> {
    text: &'a str,
    scenarios: &'a [Scenario],
    automaton: &'a Automaton,
    /// How long a trace may be before the scenarios could lack it.
    exact_below: usize,
}

impl Comparison<'_> {
    /// Tries every event after every allowed beginning. Counts those accepted and rejected.
    fn check_traces(&self) -> [usize; 2] {
        let Self { text, scenarios, automaton, .. } = *self;
        let start = BTreeSet::from_iter((0..scenarios.len()).map(|scenario| (scenario, 0)));
        let mut fresh = std::collections::VecDeque::from([(Automaton::START, start, Vec::new())]);
        let (mut seen, mut counts) = (BTreeSet::<(StateId, _)>::new(), [0; 2]);
        while let Some((state, places, trace)) = fresh.pop_front() {
            let (may_end, mut moves) = self.moves(places);
            let (is_exact, is_cut) =
                (trace.len() < self.exact_below, automaton.is_cut_short(state));
            let agree = |got: bool, wanted: bool, excused: bool| {
                got == wanted || if got { !is_exact } else { is_cut || excused }
            };
            assert!(agree(automaton.is_accepting(state), may_end, false), "{trace:?} in\n{text}");
            for event in automaton.event_ids() {
                let (step, places) = (automaton.step(state, event), moves.remove(&event));
                let excused = automaton.is_beyond_bound(state, event);
                let agreed = agree(step.is_some(), places.is_some(), excused);
                assert!(agreed, "{trace:?}, then {event:?} gives {step:?} in\n{text}");
                counts[usize::from(step.is_none())] += usize::from(is_exact);
                if let Some((step, places)) = step.zip(places)
                    && let to = automaton.transition(step).to
                    && seen.insert((to, places.clone()))
                    && seen.len() < 300
                {
                    fresh.push_back((to, places, [&trace[..], &[event]].concat()));
                }
            }
        }
        counts
    }

    /// Whether a scenario can be over at one of `places`, and where each visible event leads.
    fn moves(&self, mut places: Places) -> (bool, BTreeMap<EventId, Places>) {
        let (mut may_end, mut moves) = (false, BTreeMap::<_, Places>::new());
        let mut fresh = Vec::from_iter(places.iter().copied());
        while let Some((scenario, done)) = fresh.pop() {
            may_end |= done == self.scenarios[scenario].all();
            for (end, done) in self.scenarios[scenario].next(done) {
                if !self.automaton.hidden().contains(&end.event) {
                    moves.entry(end.event).or_default().insert((scenario, done));
                } else if places.insert((scenario, done)) {
                    fresh.push((scenario, done));
                }
            }
        }
        (may_end, moves)
    }

    /// A logical thread never spans two real ones. With no fragments, the two match one to one.
    fn check_threads(&self, scenario: &Scenario, mut key: Key, is_plain: bool) {
        let (mut state, mut done, mut bound) = (Automaton::START, 0, BTreeMap::new());
        while done != scenario.all() {
            let next = Vec::from_iter(scenario.next(done));
            key = key.named("next");
            let end;
            (end, done) = next[key.below(next.len() as u64) as usize];
            if self.automaton.hidden().contains(&end.event) {
                continue;
            }
            let Some(step) = self.automaton.step(state, end.event) else {
                let excused = self.automaton.is_beyond_bound(state, end.event);
                return assert!(excused || self.automaton.is_cut_short(state), "{}", self.text);
            };
            let transition = self.automaton.transition(step);
            bound.retain(|&thread, _| !transition.frees(thread));
            if let Some(thread) = transition.thread {
                assert_eq!(*bound.entry(thread).or_insert(end.thread), end.thread, "{}", self.text);
            }
            state = transition.to;
        }
        let real = BTreeSet::from_iter(bound.values());
        assert!(!is_plain || real.len() == bound.len(), "{}", self.text);
    }
}

/// Scenarios, each with the ends that are done.
type Places = BTreeSet<(usize, Ends)>;

fn messages(items: &[Settled]) -> usize {
    let of = |item: &Settled| match item {
        Settled::Message(_) => 1,
        Settled::Parallel(one, other) => messages(one) + messages(other),
        Settled::Critical(_, body) => messages(body),
    };
    items.iter().map(of).sum()
}

fn compare(seeds: std::ops::Range<u64>, hides: bool) {
    let ([mut accepted, mut rejected], mut kinds) = ([0; 2], BTreeMap::new());
    for seed in seeds {
        let mut generator = Generator { key: Key::new(seed), messages_left: 5 };
        let items = generator.items(0);
        // A low bound, so that it is often met.
        let text = format!("@startuml\n!pragma in_flight 3\n{}@enduml", draw(&items));
        let Some(ways) = ways(&items, false) else { continue };
        if !(1..=MAX_MESSAGES).contains(&ways.iter().map(|way| messages(&way.0)).max().unwrap()) {
            continue;
        }
        let diagram = Diagram::parse(&Source::new("random.puml", text.as_str())).unwrap();
        let whole = Automaton::compile(&diagram).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let is_hidden = |_: &EventId| hides && generator.pick(&[true, false, false]);
        let hidden = Vec::from_iter(whole.event_ids().skip(1).filter(is_hidden));
        let automaton = whole.hide(&hidden).unwrap();
        let scenarios = Vec::from_iter(ways.iter().map(|(way, _)| {
            let mut scenario = Scenario::default();
            scenario.add(way, &mut Lifelines::default(), &automaton);
            scenario
        }));
        let is_endless = text.contains("loop\n") || text.contains('*');
        let exact_below = match is_endless {
            true if hides => 0,
            true => UNROLLED,
            false => usize::MAX,
        };
        let text = &format!("{text}\nwithout {hidden:?}");
        let comparison =
            Comparison { text, scenarios: &scenarios, automaton: &automaton, exact_below };
        let counts = comparison.check_traces();
        (accepted, rejected) = (accepted + counts[0], rejected + counts[1]);
        for (scenario, attempt) in scenarios.iter().cycle().zip(0..MAX_SCENARIOS as u64 / 2) {
            let is_plain = !hides && !text.contains("end\n");
            comparison.check_threads(scenario, Key::new(seed).with(attempt), is_plain);
        }
        for kind in ["opt", "alt", "par", "critical", "break", "loop\n", "loop 1,", "loop 2"] {
            *kinds.entry(kind).or_insert(0) += usize::from(text.contains(&format!("\n{kind}")));
        }
    }
    assert!(accepted > 10_000 && rejected > 30_000, "only {accepted} and {rejected} traces");
    assert!(kinds.values().all(|&diagrams| diagrams >= 50), "{kinds:?}");
}

#[test]
fn the_automaton_accepts_exactly_the_enumerated_traces() {
    compare(0..2_000, false);
}

#[test]
fn hiding_events_leaves_them_out_of_every_trace() {
    compare(2_000..3_500, true);
}

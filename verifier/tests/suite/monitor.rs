//! Each rule of the monitors on a passing and a failing trace, then all of them against a naive
//! monitor on random streams.

use std::collections::BTreeMap;
use std::fmt::Display;

use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::automaton::{Automaton, EventId, StateId};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::monitor::{Input, Limits, Monitors, Names, Sample};
use gridwitness_verifier::{Cause, CheckReport, Listener, Origin, Verdict, ViolationView};

const EXCHANGE: &str = "A ->> B : ask\nB ->> A : tell";
const TRAILING_OPT: &str = "A ->> B : ask\nopt\nB ->> A : tell\nend";
const CHOICE: &str = "A ->> B : ask\nalt\nB ->> A : yes\nelse\nB ->> A : no\nend";
const WITHIN: Duration = Duration::from_secs(10);

struct Numbers;

impl Names for Numbers {
    fn instance(&self, key: &[Word]) -> impl Display {
        format!("{}/{}", key[0].0, key[1].0)
    }

    fn thread(&self, thread: u32) -> impl Display {
        thread
    }

    fn origin(&self, origin: u32) -> Origin {
        Origin::new("step", "script", origin as usize)
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

fn compile(body: &str) -> Automaton {
    let source = Source::new("test.puml", format!("@startuml\n{body}\n@enduml\n"));
    Automaton::compile(&Diagram::parse(&source).unwrap()).unwrap()
}

fn second(count: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(count)
}

/// Runs steps such as `3 !ask 1/* @2`: the second, `!` to send or `?` to receive, then optionally
/// the key and the thread. A step such as `3 price=2 */*` is a sample.
fn run(diagram: &str, script: &str, end: u64) -> CheckReport {
    let limits = Limits { within: WITHIN, dense_keys: 4, ..Limits::default() };
    run_with(&compile(diagram), &limits, script, end)
}

fn run_with(automaton: &Automaton, limits: &Limits, script: &str, end: u64) -> CheckReport {
    let mut monitors = Monitors::new("test", automaton.clone(), limits, Numbers);
    for (origin, step) in (1..).zip(script.split_terminator(',')) {
        let words = Vec::from_iter(step.split_whitespace());
        let name = words[1].replace('!', "send ").replace('?', "receive ");
        let is_named = |id: &EventId| automaton.events()[id.index()].to_string() == name;
        let key = words.iter().find_map(|word| word.split_once('/')).unwrap_or(("0", "0"));
        let key = [key.0, key.1].map(|part| part.parse().map_or(Word::ABSENT, Word));
        let at = second(words[0].parse().unwrap());
        if let Some((name, value)) = name.split_once('=') {
            let name = automaton.values().iter().position(|known| known == name).unwrap();
            monitors.sample(Sample { at, name, key, value: value.parse().unwrap() }, &mut ());
            continue;
        }
        let input = Input {
            at,
            event: automaton.event_ids().find(is_named).unwrap(),
            key,
            thread: words.iter().find_map(|word| word.strip_prefix('@')?.parse().ok()),
            origin,
        };
        monitors.feed(input, &mut ());
    }
    monitors.finish(second(end), &mut ())
}

/// Checks the counts of held, violated and pending instances.
#[track_caller]
fn check(diagram: &str, script: &str, end: u64, counts: [u64; 3]) -> CheckReport {
    let report = run(diagram, script, end);
    assert_eq!([report.held, report.violated, report.pending], counts, "{report}");
    report
}

#[test]
fn events_must_follow_the_diagram() {
    check(CHOICE, "0 !ask, 1 ?ask, 2 !no, 3 ?no", 99, [1, 0, 0]);
    let report = check(CHOICE, "0 !ask, 1 ?ask, 2 !ask", 99, [0, 1, 0]);
    let group = &report.violations[0];
    assert_eq!(group.expected, ["send no", "send yes"]);
    assert_eq!((&*group.component, group.observed.as_deref()), ("A", Some("send ask")));
    assert_eq!((group.first.line, group.first.site.as_ref().unwrap().line), (6, 3));
}

#[test]
fn within_runs_from_the_first_event_and_includes_its_last_instant() {
    check(EXCHANGE, "5 !ask, 6 ?ask, 14 !tell, 15 ?tell", 99, [1, 0, 0]);
    let report = check(EXCHANGE, "5 !ask, 6 ?ask, 14 !tell, 16 ?tell", 99, [0, 1, 0]);
    let group = &report.violations[0];
    assert_eq!((group.cause, &group.observed), (Cause::MissedDeadline, &None));
    assert_eq!((&*group.component, group.first.time_s), ("A", 15.0));
}

#[test]
fn one_fault_gives_one_violation_until_the_key_falls_quiet() {
    check(EXCHANGE, "0 !ask, 1 !ask, 11 ?ask, 21 !tell, 31 ?tell", 99, [0, 1, 0]);
    check(EXCHANGE, "0 !ask, 1 !ask, 11 ?ask, 22 !tell", 99, [0, 2, 0]);
    check(EXCHANGE, "0 !ask, 1 !ask, 12 !ask, 12 ?ask, 12 !tell, 12 ?tell", 99, [1, 1, 0]);
    check(EXCHANGE, "0 !ask, 20 ?ask", 99, [0, 1, 0]);
    check(EXCHANGE, "0 !ask, 21 ?ask", 99, [0, 2, 0]);
}

#[test]
fn a_held_instance_is_freed() {
    let once = "0 !ask, 0 ?ask, 0 !tell, 0 ?tell";
    check(EXCHANGE, &format!("{once}, {once}"), 99, [2, 0, 0]);
    check(EXCHANGE, &format!("{once}, 0 ?tell"), 99, [1, 1, 0]);
}

#[test]
fn an_instance_that_could_go_on_holds_when_its_time_or_the_run_ends() {
    check(TRAILING_OPT, "0 !ask, 1 ?ask", 2, [1, 0, 0]);
    check(TRAILING_OPT, "0 !ask, 1 ?ask, 11 !ask, 11 ?ask", 99, [2, 0, 0]);
    check(TRAILING_OPT, "0 !ask, 1 ?ask, 10 !tell, 10 ?tell", 99, [1, 0, 0]);
    check(TRAILING_OPT, "0 !ask, 1 ?ask, 10 !tell", 99, [0, 1, 0]);
}

#[test]
fn an_event_that_cannot_begin_the_diagram_is_a_violation_at_once() {
    check(EXCHANGE, "3 !ask", 3, [0, 0, 1]);
    let first = &check(EXCHANGE, "3 ?tell", 3, [0, 1, 0]).violations[0].first;
    assert_eq!((first.time_s, first.trace.len()), (3.0, 0));
}

#[test]
fn a_partial_key_reaches_every_match_and_opens_nothing() {
    let asked = "0 !ask 0/1, 0 !ask 9/1, 0 !ask 0/2";
    check(EXCHANGE, &format!("{asked}, 1 ?ask */1, 2 !tell */1, 3 ?tell */1"), 4, [2, 0, 1]);
    check(EXCHANGE, &format!("{asked}, 1 ?ask */*, 2 !tell 0/*, 3 ?tell */*"), 4, [2, 1, 0]);
    check(EXCHANGE, "0 !ask */1, 0 ?tell */*", 99, [0, 0, 0]);
}

#[test]
fn a_logical_thread_binds_on_first_use() {
    check(EXCHANGE, "0 !ask @1, 0 ?ask @2, 0 !tell @2, 0 ?tell @1", 9, [1, 0, 0]);
    check(EXCHANGE, "0 !ask @1, 0 ?ask @1, 0 !tell, 0 ?tell @1, 1 !ask @2", 9, [1, 0, 1]);
    let report = check(EXCHANGE, "0 !ask @1, 0 ?ask @2, 0 !tell @3", 9, [0, 1, 0]);
    assert_eq!(report.violations[0].cause, Cause::WrongThread);
    assert!(report.to_string().contains("on thread 3 instead of 2"), "{report}");
}

#[test]
fn a_check_that_shows_nothing_does_not_pass() {
    assert_eq!(check(EXCHANGE, "", 99, [0, 0, 0]).verdict, Verdict::Unexercised);
    assert_eq!(check(EXCHANGE, "0 !ask", 10, [0, 0, 1]).verdict, Verdict::Pending);
    assert_eq!(check(EXCHANGE, "0 !ask", 11, [0, 1, 0]).verdict, Verdict::Violated);
    assert_eq!(
        check(TRAILING_OPT, "0 !ask, 0 ?ask, 0 !ask 1/1", 1, [1, 0, 1]).verdict,
        Verdict::Pending
    );
}

#[test]
fn the_weightiest_verdict_stands_for_several() {
    use Verdict::{Held, Pending, Unchecked, Unexercised, Violated};
    assert_eq!(Verdict::combine([]), Unchecked);
    assert_eq!(Verdict::combine([Held, Held]), Held);
    assert_eq!(Verdict::combine([Pending, Held]), Pending);
    assert_eq!(Verdict::combine([Held, Unexercised]), Unexercised);
    assert_eq!(Verdict::combine([Pending, Violated, Unexercised]), Violated);
}

#[test]
fn a_long_trace_keeps_its_latest_steps() {
    let diagram = String::from_iter((0..7).map(|n| format!("A -> B : m{n}\n")));
    let script = String::from_iter((0..6).map(|n| format!("{n} !m{n}, {n} ?m{n},")));
    let first = &check(&diagram, &script, 99, [0, 1, 0]).violations[0].first;
    assert_eq!((first.omitted, first.trace.len()), (2, 10));
    assert_eq!((&*first.trace[0].event, first.trace[0].time_s), ("send m1", 1.0));
    assert_eq!(first.trace[9].event, "receive m5");
}

#[test]
fn a_thread_that_begins_in_a_loop_binds_afresh_in_each_pass() {
    let (diagram, first) =
        ("loop\nA ->> B : ask\nB ->] : log\nend", "0 !ask @1, 0 ?ask @2, 0 !log @2");
    check(diagram, &format!("{first}, 1 !ask @1, 1 ?ask @3, 1 !log @3"), 2, [1, 0, 0]);
    check(diagram, &format!("{first}, 1 !ask @1, 1 ?ask @3, 1 !log @2"), 2, [0, 1, 0]);
    check(diagram, &format!("{first}, 1 !ask @4"), 2, [0, 1, 0]);
}

#[test]
fn passing_the_bound_on_a_loop_says_so() {
    let report = check("loop\nA ->> B : ask\nend", &"0 !ask,".repeat(9), 1, [0, 1, 0]);
    assert_eq!(report.violations[0].cause, Cause::InFlightBound);
    assert!(report.to_string().contains("bound of 8"), "{report}");
    let ambiguous = "loop\nA ->> B : ask\nend\nA ->> B : ask";
    assert!(
        check(ambiguous, &"0 !ask,".repeat(10), 1, [0, 1, 0]).to_string().contains("bound of 8")
    );
}

#[test]
fn a_guard_reads_the_latest_sample_that_matches() {
    let diagram = "[-> A : go\nalt {price > 1 and not away}\nA ->] : shed\nelse\nA ->] : run\nend";
    check(diagram, "0 price=2 */*, 0 ?go, 1 !shed", 9, [1, 0, 0]);
    check(diagram, "0 price=2 */*, 0 ?go, 1 price=1 0/*, 1 !run", 9, [1, 0, 0]);
    check(diagram, "0 price=1 0/*, 0 price=2 */*, 0 price=0 1/*, 0 ?go, 1 !shed", 9, [1, 0, 0]);
    check(diagram, "0 price=2 */*, 0 away=1, 0 ?go, 1 !run", 9, [1, 0, 0]);
    assert!(check(diagram, "0 ?go, 1 !run", 9, [1, 0, 0]).notes[0].contains("`price`"));
    let report = check(diagram, "0 price=2 */*, 0 ?go, 1 !run", 9, [0, 1, 0]);
    let group = &report.violations[0];
    assert_eq!((group.cause, group.first.line), (Cause::Guard, 3));
    assert_eq!(group.expected, ["send shed"]);
    assert_eq!(group.first.values, [("price".to_owned(), 2.0.into())]);
}

#[test]
fn a_guard_is_evaluated_once_even_where_operands_start_alike() {
    let diagram = "alt {hot}\nA ->] : x\nA ->] : y\nelse\nA ->] : x\nA ->] : z\nend";
    check(diagram, "0 hot=1, 0 !x, 1 hot=0, 1 !y", 9, [1, 0, 0]);
    check(diagram, "0 hot=1, 0 !x, 1 hot=0, 1 !z", 9, [0, 1, 0]);
    check(diagram, "0 hot=0, 0 !x, 1 hot=1, 1 !z", 9, [1, 0, 0]);
}

#[test]
fn a_true_guard_requires_its_operand() {
    let trailing = "[-> A : go\nopt {hot}\nA ->] : cool\nend";
    check(trailing, "0 hot=0, 0 ?go, 1 hot=1", 99, [1, 0, 0]);
    check(trailing, "0 hot=1, 0 ?go", 99, [0, 1, 0]);
    check(trailing, "0 hot=1, 0 ?go, 1 hot=0", 99, [0, 1, 0]);
    check(&format!("{trailing}\nA ->] : done"), "0 hot=1, 0 ?go, 1 !done", 2, [0, 1, 0]);

    let until = "loop {hot}\nA ->] : cool\nend\nA ->] : done";
    check(until, "0 hot=1, 0 !cool, 1 !cool, 2 hot=0, 2 !done", 9, [1, 0, 0]);
    check(until, "0 hot=1, 0 !cool, 2 !done", 9, [0, 1, 0]);
    check(until, "0 hot=1, 0 !cool, 1 hot=0, 1 !cool", 9, [0, 1, 0]);
    let leave = "loop 3\nbreak {hot}\nA ->] : stop\nend\nB ->] : work\nend";
    check(leave, "0 hot=0, 0 !work, 1 hot=1, 1 !stop", 9, [1, 0, 0]);
    check(leave, "0 hot=0, 0 !work, 1 hot=1, 1 !work", 9, [0, 1, 0]);
}

#[test]
fn a_time_limit_is_missed_when_it_falls_due() {
    for (limit, allowed, due) in [
        ("at most 3 s", 0..=3, 4.0),
        ("< 3s", 0..=2, 4.0),
        ("2 .. 4 s", 2..=4, 5.0),
        ("between 2000ms and 4s", 2..=4, 5.0),
        ("At least 2s", 2..=6, 11.0),
        ("> 2s", 3..=6, 11.0),
    ] {
        let diagram =
            format!("{{a}} A ->> B : ask\n{{b}} B ->> A : tell\n{{a}} <-> {{b}} : {limit}");
        for taken in 0..=6 {
            let report =
                run(&diagram, &format!("1 !ask, 1 ?ask, 1 !tell, {} ?tell", 1 + taken), 99);
            let causes = Vec::from_iter(report.violations.iter().map(|group| group.cause));
            assert_eq!(causes == [Cause::TimeLimit], !allowed.contains(&taken), "{limit}: {taken}");
            assert_eq!(report.held + report.violated, 1);
        }
        assert_eq!(check(&diagram, "1 !ask", 99, [0, 1, 0]).violations[0].first.time_s, due);
    }
}

#[test]
fn a_time_limit_binds_only_if_its_second_message_comes() {
    let diagram = "loop 1, 2\n{a} A ->] : ask\nopt\n[-> A : hint\n{b} [-> A : tell\nend\nend\n{a} <-> {b} : <= 2s";
    check(diagram, "0 !ask", 99, [1, 0, 0]);
    check(diagram, "0 !ask, 5 !ask, 6 ?hint, 7 ?tell", 99, [1, 0, 0]);
    for (script, due) in [("0 !ask, 1 ?hint", 2.0), ("0 !ask, 5 ?hint", 5.0)] {
        let first = &check(diagram, script, 99, [0, 1, 0]).violations[0].first;
        assert_eq!((first.time_s, first.line), (due, 9));
    }
}

#[test]
fn instances_that_began_before_the_trace_can_be_skipped() {
    let limits = Limits { within: WITHIN, skip_partial: true, ..Limits::default() };
    let script = "0 !tell, 1 ?tell, 2 !ask, 2 ?ask, 2 !tell, 2 ?tell, 10 ?tell 1/1, 11 ?tell 2/2";
    let report = run_with(&compile(EXCHANGE), &limits, script, 99);
    assert_eq!([report.skipped, report.held, report.violated], [2, 1, 1]);
}

#[test]
fn hidden_events_are_listed() {
    let automaton = compile(EXCHANGE);
    let at_b = Vec::from_iter(automaton.event_ids().skip(1).take(2));
    let report =
        run_with(&automaton.hide(&at_b).unwrap(), &Limits::default(), "0 !ask, 1 ?tell", 2);
    assert_eq!(
        (report.held, report.hidden.join(", ")),
        (1, "receive ask at B, send tell at B".into())
    );
}

#[test]
fn times_are_exact_and_do_not_pass_for_the_time_of_day() {
    assert!(run(EXCHANGE, "50455 ?ask", 50455).to_string().contains("at +14:00:55 from the start"));
    let automaton = compile(EXCHANGE);
    let (at, event) =
        (SimTime::from_nanos(1_700_000_000_123_456_789), automaton.event_ids().last());
    let mut monitors = Monitors::new("test", automaton, &Limits::default(), Numbers);
    let input = Input { at, event: event.unwrap(), key: [Word(0); 2], thread: None, origin: 0 };
    monitors.feed(input, &mut ());
    assert!(monitors.finish(at, &mut ()).to_string().contains("at 1700000000.123456789s\n"));
}

/// Violations as (time, instance, cause).
#[derive(Default)]
struct Heard(Vec<(SimTime, String, Cause)>);

impl Listener for Heard {
    fn violation(&mut self, violation: &ViolationView<'_>) {
        self.0.push((violation.at, violation.instance.to_string(), violation.cause));
    }
}

/// The rules as the manual gives them, with a scan of everything at each event.
struct Naive<'a> {
    automaton: &'a Automaton,
    within: Duration,
    live: BTreeMap<[Word; 2], Live>,
    /// For each violated key, until when it is kept, and the deadline that its instance had.
    remembered: BTreeMap<[Word; 2], (SimTime, SimTime)>,
    held: u64,
    violations: Vec<(SimTime, String, Cause)>,
    /// The times of the last ten accepted events of each violated instance.
    traces: Vec<(f64, String, Vec<f64>)>,
}

struct Live {
    deadline: SimTime,
    state: StateId,
    threads: BTreeMap<u8, u32>,
    times: Vec<f64>,
}

impl Naive<'_> {
    fn advance(&mut self, now: SimTime) {
        let late = Vec::from_iter(self.live.extract_if(.., |_, live| live.deadline < now));
        for (key, live) in late {
            match self.automaton.is_accepting(live.state) {
                true => self.held += 1,
                false => self.violate(key, live.deadline, Cause::MissedDeadline, live),
            }
        }
        self.remembered.retain(|_, (until, _)| *until >= now);
    }

    fn violate(&mut self, key: [Word; 2], at: SimTime, cause: Cause, live: Live) {
        let instance = Numbers.instance(&key).to_string();
        let latest = live.times[live.times.len().saturating_sub(10)..].to_vec();
        self.traces.push((at.as_secs_f64(), instance.clone(), latest));
        self.violations.push((at, instance, cause));
        self.remembered.insert(key, (at + self.within, live.deadline));
    }

    fn feed(&mut self, Input { at, event, key, thread, .. }: Input<2>) {
        self.advance(at);
        let deadline = at + self.within;
        let is_broadcast = key.contains(&Word::ABSENT);
        let fresh =
            || Live { deadline, state: Automaton::START, threads: [].into(), times: Vec::new() };
        let can_begin = self.automaton.step(Automaton::START, event).is_some();
        if can_begin && self.remembered.get(&key).is_some_and(|&(_, over)| at >= over) {
            self.remembered.remove(&key);
        }
        if let Some((until, _)) = self.remembered.get_mut(&key) {
            *until = deadline;
        } else if !is_broadcast {
            self.live.entry(key).or_insert_with(fresh);
        }
        let fits =
            |own: &[Word; 2]| (0..2).all(|part| [own[part], Word::ABSENT].contains(&key[part]));
        for (key, mut live) in Vec::from_iter(self.live.extract_if(.., |own, _| fits(own))) {
            let mut next = self.automaton.step(live.state, event);
            let first = self.automaton.step(Automaton::START, event);
            if next.is_none() && first.is_some() && self.automaton.is_accepting(live.state) {
                self.held += 1;
                if is_broadcast {
                    continue;
                }
                (live, next) = (fresh(), first);
            }
            let Some(next) = next.map(|id| self.automaton.transition(id)) else {
                self.violate(key, at, Cause::WrongEvent, live);
                continue;
            };
            live.threads.retain(|&logical, _| !next.frees(logical));
            let binding = next.thread.zip(thread);
            if binding.is_some_and(|(own, real)| *live.threads.entry(own).or_insert(real) != real) {
                self.violate(key, at, Cause::WrongThread, live);
            } else if self.automaton.outgoing(next.to).len() == 0 {
                self.held += 1;
            } else {
                live.times.push(at.as_secs_f64());
                self.live.insert(key, Live { state: next.to, ..live });
            }
        }
    }

    /// An input that is usually right for its instance, so that streams get deep into a diagram.
    fn draw(&self, at: SimTime, [homes, rounds]: [u64; 2], draw: Key) -> Input<2> {
        let below = |purpose: u64, bound: usize| draw.with(purpose).below(bound as u64) as usize;
        let mut key = [Word(draw.with(0).below(homes)), Word(draw.with(1).below(rounds))];
        let state = self.live.get(&key).map_or(Automaton::START, |live| live.state);
        let events = match below(2, 20) {
            0 => Vec::from_iter(self.automaton.event_ids()),
            _ => self
                .automaton
                .outgoing(state)
                .map(|id| self.automaton.transition(id).event)
                .collect(),
        };
        for (purpose, part) in (3..).zip(&mut key) {
            *part = if below(purpose, 60) == 0 { Word::ABSENT } else { *part };
        }
        let thread = [None, Some(1)].get(below(5, 30)).copied().unwrap_or(Some(0));
        Input { at, event: events[below(6, events.len())], key, thread, origin: 0 }
    }
}

#[test]
fn random_streams_agree_with_a_naive_monitor() {
    // These two outgrow a slot: one by its threads and instants, the other by its paths.
    let on_alarm = "A ->> B : a\nB ->> C : b\nC ->> D : c\nD ->> E : d\nE ->> A : e\nA -> C : f";
    let maze =
        format!("A -> B : go\n{}", "alt\nA -> B : left\nelse\nA -> B : right\nend\n".repeat(12));
    let repeated = format!("loop 1, 2\n{EXCHANGE}\nend\nA ->] : bye");
    let automata = [EXCHANGE, TRAILING_OPT, CHOICE, &repeated, on_alarm, &maze].map(compile);
    let (mut held, mut causes) = (0, BTreeMap::<Cause, u64>::new());
    for seed in 0..450 {
        let key = Key::new(seed);
        let pick = |purpose, choices: [u64; 4]| choices[key.named(purpose).below(4) as usize];
        let automaton = &automata[seed as usize % automata.len()];
        let within = Duration::from_secs(pick("within", [0, 3, 20, 1_000]));
        let keys = [pick("homes", [1, 2, 5, 12]), pick("rounds", [1, 2, 4, 9])];
        let dense = pick("dense", [0, 3, 12, 12]) as usize;
        let limits = Limits { within, dense_keys: dense, ..Limits::default() };
        let mut monitors = Monitors::new("test", automaton.clone(), &limits, Numbers);
        let (live, remembered, violations, traces) = Default::default();
        let mut naive = Naive { automaton, within, live, remembered, held: 0, violations, traces };
        let (mut now, mut heard) = (0, Heard::default());
        for step in 0..1_000 {
            let draw = key.with(step);
            now += u64::from(draw.below(10) == 0) + 45 * u64::from(draw.below(300) == 0);
            let input = naive.draw(second(now), keys, draw);
            naive.feed(input);
            monitors.feed(input, &mut heard);
        }
        let end = second(now + pick("end", [0, 1, 3, 50]));
        let report = monitors.finish(end, &mut heard);
        naive.advance(end);

        assert!(heard.0.is_sorted_by_key(|(at, ..)| *at), "seed {seed}");
        heard.0.sort();
        naive.violations.sort();
        assert_eq!(heard.0, naive.violations, "seed {seed}");
        let may_end = naive.live.values().filter(|live| automaton.is_accepting(live.state)).count();
        let counts = [naive.held as usize + may_end, heard.0.len(), naive.live.len() - may_end];
        assert_eq!([report.held, report.violated, report.pending], counts.map(|n| n as u64));
        for group in &report.violations {
            *causes.entry(group.cause).or_default() += group.count;
            for example in group.further.iter().chain([&group.first]) {
                let times = example.trace.iter().map(|step| step.time_s).collect();
                let trace = (example.time_s, example.instance.clone(), times);
                assert!(naive.traces.contains(&trace), "seed {seed}: {trace:?}");
            }
        }
        held += report.held;
    }
    assert!(held > 5_000 && causes.len() == 3 && causes.values().all(|&n| n > 300), "{causes:?}");
}

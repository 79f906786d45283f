//! What cannot be seen from outside: that storage is reused.

use gridwitness_sim_core::Source;
use gridwitness_sim_core::random::Key;

use super::*;
use crate::diagram::Diagram;

struct Nameless;

impl Names for Nameless {
    fn instance(&self, _: &[Word]) -> impl Display {
        ""
    }

    fn thread(&self, thread: u32) -> impl Display {
        thread
    }

    fn origin(&self, _: u32) -> Origin {
        Origin { name: String::new(), file: String::new(), line: 0 }
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

#[test]
fn storage_does_not_grow_with_time() {
    const HOMES: usize = 50;
    let source = Source::new("test.puml", "@startuml\nA ->> B : ask\n@enduml");
    let automaton = Automaton::compile(&Diagram::parse(&source).unwrap()).unwrap();
    let events = Vec::from_iter(automaton.event_ids());
    let (period, forever) = (Duration::from_secs(300), Duration::from_nanos(u64::MAX));
    let (holds, errs, stalls) = (&[0, 1][..], &[0, 0, 1][..], &[0][..]);
    for (script, within, slots_a_home) in
        [(holds, forever, 1), (errs, period, 2), (stalls, period, 3)]
    {
        for dense_keys in [0, HOMES] {
            let mut monitors = Monitors::new(
                "test",
                automaton.clone(),
                &Limits { within, dense_keys, ..Limits::default() },
                Nameless,
            );
            for round in 0..200 {
                for (&event, home) in script.iter().flat_map(|e| (0..HOMES).map(move |h| (e, h))) {
                    let at = SimTime::ZERO + period * round;
                    let key = [Word(home as u64), Word(round)];
                    let input = Input { at, event: events[event], key, thread: None, origin: 0 };
                    monitors.feed(input, &mut ());
                }
            }
            assert_eq!(monitors.instances.slot_count(), slots_a_home * HOMES, "{script:?}");
            assert!(monitors.timers.len() <= 4 * slots_a_home * HOMES, "{script:?}");
        }
    }
}

/// Finishes `rounds` of a thousand instances, and compares capacities early and at the end.
fn assert_flat(body: &str, dense_keys: usize, rounds: u64) {
    const HOMES: u64 = 1_000;
    let source = Source::new("test.puml", format!("@startuml\n{body}\n@enduml"));
    let automaton = Automaton::compile(&Diagram::parse(&source).unwrap()).unwrap();
    let events = Vec::from_iter(automaton.event_ids());
    let limits = Limits { dense_keys, ..Limits::default() };
    let mut monitors = Monitors::new("test", automaton, &limits, Nameless);
    let mut early = 0;
    for round in 0..rounds {
        let at = SimTime::from_nanos(round);
        for &event in &events {
            for home in 0..HOMES {
                let key = [Word(home), Word(round)];
                monitors.feed(Input { at, event, key, thread: None, origin: 0 }, &mut ());
            }
        }
        let Monitors { instances, timers, history, bindings, clocks, .. } = &monitors;
        let capacity = instances.capacity()
            + timers.capacity()
            + history.capacity()
            + bindings.capacity()
            + clocks.capacity();
        if round < 10 {
            early = early.max(capacity);
        }
        assert!(capacity <= early && early < 20 * HOMES as usize, "{capacity} in round {round}");
    }
    assert_eq!(monitors.finish(SimTime::NEVER, &mut ()).held, rounds * HOMES);
}

#[test]
fn memory_is_flat_over_ten_million_finished_instances() {
    assert_flat("A ->> B : ask", 1_000, 10_000);
}

#[test]
fn memory_is_flat_with_hashed_keys_and_long_time_limits() {
    assert_flat("{a} A ->> B : ask\n{a} <-> {a} : at most 1h", 0, 200);
}

#[test]
fn instances_go_on_once_the_table_is_full() {
    let choices = ["a", "b", "c", "d"].map(|name| format!("A -> B : {name}\n")).join("else\n");
    let text = format!("@startuml\n{}@enduml", format!("alt\n{choices}end\n").repeat(8));
    let automaton = Automaton::compile(&Diagram::parse(&Source::new("test.puml", text)).unwrap());
    let automaton = automaton.unwrap();
    let mut monitors = Monitors::new("test", automaton.clone(), &Limits::default(), Nameless);
    let mut last = Vec::new();
    for run in 0..10_000 {
        let (mut state, key) = (Automaton::START, [Word(run)]);
        last.clear();
        while let next = Vec::from_iter(automaton.outgoing(state))
            && !next.is_empty()
        {
            let draw = Key::new(run).with(last.len() as u64).below(next.len() as u64);
            let transition = automaton.transition(next[draw as usize]);
            let (at, event) = (SimTime::ZERO, transition.event);
            last.push(Input { at, event, key, thread: Some(0), origin: 0 });
            state = transition.to;
        }
        if run == 9_999 {
            last[15].thread = Some(1);
        }
        last.iter().for_each(|&input| monitors.feed(input, &mut ()));
    }
    assert!(monitors.table.is_full());
    let report = monitors.finish(SimTime::ZERO, &mut ());
    assert_eq!((report.held, report.violated), (9_999, 1));
    let first = &report.violations[0].first;
    let events =
        last[5..15].iter().map(|input| automaton.events()[input.event.index()].to_string());
    assert!(events.eq(first.trace.iter().map(|step| step.event.clone())) && first.omitted == 5);
}

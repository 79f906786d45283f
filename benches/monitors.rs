//! Events a second through the monitors of the market diagram, with 100,000 live instances.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gridwitness_sim_core::observe::Word;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::Origin;
use gridwitness_verifier::automaton::{Automaton, EventId};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::monitor::{Input, Limits, Monitors, Names};

const HOMES: u32 = 100_000;
const PERIOD: Duration = Duration::from_secs(300);
const MARKET: &str = include_str!("../scenarios/market-bid.puml");

struct Numbers;

impl Names for Numbers {
    fn instance(&self, key: &[Word]) -> impl std::fmt::Display {
        key[0].0
    }

    fn thread(&self, thread: u32) -> impl std::fmt::Display {
        thread
    }

    fn origin(&self, _: u32) -> Origin {
        Origin { name: String::new(), file: String::new(), line: 0 }
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

/// Every home takes a step before any takes the next, so all are live until a round's last event.
fn rounds(criterion: &mut Criterion) {
    let in_order = Vec::from_iter(0..HOMES);
    let mut shuffled = in_order.clone();
    shuffled.sort_by_key(|&home| Key::new(1).with(home.into()).below(u64::MAX));
    let timed = MARKET
        .replace("Controller ->> AuctionHouse", "{a} Controller ->> AuctionHouse")
        .replace("AuctionHouse ->> Controller", "{b} AuctionHouse ->> Controller")
        .replace("@enduml", "{a} <-> {b} : at most 30s\n@enduml");

    let mut group = criterion.benchmark_group("monitors");
    group.sample_size(20);
    for (name, diagram, homes, dense_keys) in [
        ("homes in order", MARKET, &in_order, HOMES as usize),
        ("homes shuffled", MARKET, &shuffled, HOMES as usize),
        ("hashed keys", MARKET, &in_order, 0),
        ("with a time limit", &timed, &in_order, HOMES as usize),
    ] {
        let diagram = Diagram::parse(&Source::new("market-bid.puml", diagram)).unwrap();
        let automaton = Automaton::compile(&diagram).unwrap();
        let events = Vec::from_iter(automaton.event_ids());
        let limits = Limits { within: PERIOD, dense_keys, ..Limits::default() };
        let (mut monitors, mut round) = (Monitors::new(name, automaton, &limits, Numbers), 0);
        group.throughput(Throughput::Elements(u64::from(HOMES) * events.len() as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let at = SimTime::ZERO + PERIOD * round;
                for &event in &events {
                    for &home in homes {
                        let key = [Word(home.into()), Word(round)];
                        let input = Input { at, event, key, thread: Some(home), origin: 0 };
                        monitors.feed(input, &mut ());
                    }
                }
                round += 1;
            });
        });
        let report = monitors.finish(SimTime::NEVER, &mut ());
        assert_eq!((report.held, report.violated), (u64::from(HOMES) * round, 0));
    }
}

criterion_group!(benches, rounds);
criterion_main!(benches);

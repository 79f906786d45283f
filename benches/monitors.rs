//! Events a second through the monitors of the market diagram, with 100,000 live instances;
//! and through the whole observer, from the sites on.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gridwitness_sim_core::observe::{Field, FieldValue, Log, Probe, Reader, Site, SiteKind, Word};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Hosts, SimTime, Source};
use gridwitness_verifier::automaton::{Automaton, Event, EventId};
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::monitor::{Input, Limits, Monitors, Names};
use gridwitness_verifier::{Check, Mapping, Origin};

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
        Origin::new("", "", 0)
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

struct Checking(Check);

impl Reader for Checking {
    fn read(&mut self, log: &mut Log) -> std::io::Result<()> {
        self.0.observe(log, &mut ());
        Ok(())
    }
}

/// A site for each event. Bids arrive in a random order, each at an instant of its own.
fn observer(criterion: &mut Criterion) {
    let diagram = Diagram::parse(&Source::new("market-bid.puml", MARKET)).unwrap();
    let automaton = Automaton::compile(&diagram).unwrap();
    let mut group = criterion.benchmark_group("observer");
    group.sample_size(10);
    for count in [1_000, 1_000_000] {
        let (mut hosts, mut probe) = (Hosts::default(), Probe::default());
        let in_order = Vec::from_iter(hosts.add_group("city", count).iter());
        let mut shuffled = in_order.clone();
        shuffled.sort_by_cached_key(|home| Key::new(1).with(home.0.into()).below(u64::MAX));

        let (mut mapping, mut sites) = ("instance = ['host', 'round']\n".to_owned(), Vec::new());
        for event @ Event { direction, component, interaction } in automaton.events() {
            let method = event.to_string().leak();
            mapping += &format!(
                "[[event]]\n{direction} = '{interaction}'\ncomponent = '{component}'\nsite.method = '{method}'\n"
            );
            let site = probe.expose(Site {
                kind: SiteKind::Execution,
                type_name: "Market",
                method,
                caller: None,
                fields: vec![Field::of::<HostId>("host"), Field::of::<u64>("round")],
                location: std::panic::Location::caller(),
            });
            sites.push((site, event.to_string() == "receive Bid"));
        }
        let mapping = Mapping::parse(&Source::new("bench.map.toml", mapping)).unwrap();
        let check = Check::new("round", automaton.clone(), &mapping, PERIOD, &mut probe, &hosts);
        probe.set_reader(Checking(check.unwrap()));

        let mut round = 0;
        group.throughput(Throughput::Elements(u64::from(count) * sites.len() as u64));
        group.bench_function(format!("{count} homes"), |bencher| {
            bencher.iter(|| {
                let mut now = SimTime::ZERO + PERIOD * round;
                for &(site, is_scattered) in &sites {
                    for home in if is_scattered { &shuffled } else { &in_order } {
                        now = now + Duration::from_nanos(is_scattered.into());
                        probe.set_time(now);
                        probe.hit(site, |record| record.put([home.word(), round.word()]));
                    }
                }
                round += 1;
            });
        });
        let Checking(check) = probe.take_reader().unwrap();
        let report = check.finish(SimTime::NEVER, &mut ());
        assert_eq!((report.held, report.violated), (u64::from(count) * round, 0));
    }
}

criterion_group!(benches, rounds, observer);
criterion_main!(benches);

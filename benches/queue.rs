//! The event queue beside a binary heap, and the network that is built on it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use gridwitness_net_sim::{Network, NetworkSettings, Packet};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, Hosts, SimTime, Workers};

const SIZES: [u32; 5] = [100, 1_000, 10_000, 100_000, 1_000_000];
const PERIOD: Duration = Duration::from_secs(300);

/// One burst of events is pushed and then popped, a period after the last.
fn bursts(criterion: &mut Criterion) {
    // A name, then the number and spacing of the instants that the events fall on.
    for (name, instants, spacing) in [
        ("one instant", 1, Duration::ZERO),
        ("50 ms of jitter", 50_000_000, Duration::from_nanos(1)),
        ("whole seconds", 300, Duration::from_secs(1)),
    ] {
        let mut group = criterion.benchmark_group(format!("queue/{name}"));
        group.sample_size(10);
        for size in SIZES {
            // Fresh draws each time, or the branch predictor would learn a small burst.
            let burst = |round: u64| {
                let (start, draws) = (SimTime::ZERO + PERIOD * round, Key::new(round));
                (0..size).map(move |n| (start + spacing * draws.with(n.into()).below(instants), n))
            };
            group.throughput(Throughput::Elements(size.into()));
            group.bench_function(BenchmarkId::new("EventQueue", size), |bencher| {
                let (mut queue, mut round) = (EventQueue::new(), 0);
                bencher.iter(|| {
                    // Wrapping, with a new queue, before simulated time runs out.
                    round = (round + 1) % 1_000_000;
                    if round == 0 {
                        queue = EventQueue::new();
                    }
                    burst(round).for_each(|(at, event)| queue.push(at, event));
                    while black_box(queue.pop()).is_some() {}
                });
            });
            group.bench_function(BenchmarkId::new("BinaryHeap", size), |bencher| {
                let (mut heap, mut round) = (BinaryHeap::new(), 0);
                bencher.iter(|| {
                    round = (round + 1) % 1_000_000;
                    burst(round).for_each(|event| heap.push(Reverse(event)));
                    while black_box(heap.pop()).is_some() {}
                });
            });
        }
    }
}

/// Each home bids and is answered over the default tree. An element is one of those six hops.
fn rounds(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("network/round");
    group.sample_size(10);
    for size in SIZES {
        let mut hosts = Hosts::default();
        let (homes, auction) = (hosts.add_group("city", size), hosts.add("auction"));
        let settings = NetworkSettings::default();
        let mut network = Network::tree(&settings, &hosts, homes, Key::new(1)).unwrap();
        let mut now = SimTime::ZERO;
        group.throughput(Throughput::Elements(6 * u64::from(size)));
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            bencher.iter(|| {
                for kind in [0, 1] {
                    now = now + Duration::from_secs(10);
                    for home in homes.iter() {
                        let (from, to) = if kind == 0 { (home, auction) } else { (auction, home) };
                        let identity = Key::new(now.as_nanos()).with(home.0.into());
                        let payload = [0u64; 3];
                        network.hub().send(
                            now,
                            Packet::new(from, to, 64, identity, payload).with_kind(kind),
                        );
                    }
                    let end = now + Duration::from_secs(10);
                    network.run_until(end, &Workers::default());
                    assert_eq!(network.hub().receive(end).map(black_box).count(), homes.len());
                }
            });
        });
    }
}

criterion_group!(benches, bursts, rounds);
criterion_main!(benches);

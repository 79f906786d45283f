//! The `scale` scenario over sizes: unchecked, checked, with every round violated, and on two
//! threads. An element is one home for one round. Set-up is not timed.

use criterion::{BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput};
use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, RunOptions, Scenario, Simulation};

/// Homes and rounds. The larger sizes run for an hour, not a day, to keep a sample near a second.
const SIZES: [(u64, u64); 4] = [(100, 288), (1_000, 288), (10_000, 12), (100_000, 12)];
/// Every reply comes after the timeout, so every home bids again in every round.
const REBID: &[&str] = &["controller.on_timeout=rebid", "controller.response_timeout=1s"];

/// A name, the settings, the threads, and the verdict that the run must give.
const CASES: [(&str, &[&str], usize, Verdict); 4] = [
    ("unchecked", &[], 1, Verdict::Unchecked),
    ("checked", &[], 1, Verdict::Held),
    ("violated", REBID, 1, Verdict::Violated),
    ("checked on two threads", &[], 2, Verdict::Held),
];

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("scenario");
    group.sampling_mode(SamplingMode::Flat);
    for (homes, rounds) in SIZES {
        group.throughput(Throughput::Elements(homes * rounds));
        for (name, settings, threads, verdict) in CASES {
            let mut overrides =
                vec![format!("homes.city.count={homes}"), format!("duration={}min", 5 * rounds)];
            overrides.extend(settings.iter().map(ToString::to_string));
            let scenario = Scenario::load("scale", &overrides).unwrap();
            let options = RunOptions::default()
                .with_verify(verdict != Verdict::Unchecked)
                .with_threads(threads);
            group.bench_function(BenchmarkId::new(name, homes), |bencher| {
                bencher.iter_batched(
                    || Simulation::<MarketBid>::new(&scenario, &options).unwrap(),
                    |simulation| assert_eq!(simulation.run(None, |_| {}).unwrap().verdict, verdict),
                    BatchSize::PerIteration,
                );
            });
        }
    }
    group.finish();
    criterion.final_summary();
}

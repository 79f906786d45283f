//! A whole day of the `scale` scenario, with observers off and on. Set-up is not timed.

use criterion::{BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput};
use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, RunOptions, Scenario, Simulation};

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("scenario");
    group.sampling_mode(SamplingMode::Flat);
    for homes in [30, 1_000] {
        let scenario = Scenario::load("scale", &[format!("homes.city.count={homes}")]).unwrap();
        group.throughput(Throughput::Elements(homes * 288));
        for (name, verify, verdict) in
            [("observers-off", false, Verdict::Unchecked), ("observers-on", true, Verdict::Held)]
        {
            let options = RunOptions { verify, ..RunOptions::default() };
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

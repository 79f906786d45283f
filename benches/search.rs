//! The search of a net, by the way in which it fires. An element is one edge.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use gridwitness_model_check::{Limits, Model, check, unwatched};
use gridwitness_sim_core::Source;

const PHILOSOPHERS: &str = include_str!("../models/philosophers.toml");

fn philosophers(criterion: &mut Criterion) {
    let (net, _) = PHILOSOPHERS.split_once("[properties]").unwrap_or((PHILOSOPHERS, ""));
    let liveness = "[properties]\nfed = 'always ({eat(0)} -> {eat(0)} weak until {think(0)})'";
    for (name, text) in [
        ("unfolded", net.to_owned()),
        // Places of any integer cannot be unfolded, and their markings are sparse.
        ("matched", net.replace("= \"Seat\"", "= \"Int\"")),
        ("with a temporal property", format!("{net}\n{liveness}")),
    ] {
        let mut group = criterion.benchmark_group(format!("search/{name}"));
        group.sample_size(10);
        for seats in [8, 10, 12] {
            let source = Source::new("philosophers.toml", text.as_str());
            let mut model = Model::read(&source, &[format!("constants.n={seats}")]).unwrap();
            let mut search = || check(&mut model, &Limits::default(), unwatched).unwrap();
            let findings = search();
            assert_eq!((findings.states, findings.deadlocks), (3_usize.pow(seats), 2));
            group.throughput(Throughput::Elements(findings.edges));
            group.bench_function(BenchmarkId::from_parameter(seats), |b| b.iter(&mut search));
        }
    }
}

criterion_group!(benches, philosophers);
criterion_main!(benches);

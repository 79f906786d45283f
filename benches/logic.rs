//! Steps a second of the past-time monitor, on the Timescales response patterns.

use std::fmt::Display;

use criterion::{BenchmarkId, Criterion, Throughput};
use gridwitness::sim_core::observe::Word;
use gridwitness::sim_core::random::Key;
use gridwitness::sim_core::{Duration, SimTime, Source};
use gridwitness::verifier::automaton::EventId;
use gridwitness::verifier::logic::{Property, PropertyMonitors};
use gridwitness::verifier::monitor::{Limits, Names, Sample};
use gridwitness::verifier::{Origin, Verdict};

const STEPS: usize = 1_000_000;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("logic");
    group.throughput(Throughput::Elements(STEPS as u64));
    for bound in [10, 100, 1000] {
        let least = bound * 3 / 10;
        let globally = format!(
            "({{s}} -> once[{least}:{bound}] {{p}}) and not (not {{s}} since[{bound}:] {{p}})"
        );
        let between = format!("({{r}} and not {{q}} and once {{q}}) -> (({globally}) since {{q}})");
        let trace = trace(least, bound);
        for (name, text) in [("RespondGLB", globally), ("RespondBQR", between)] {
            let property = Property::parse(&Source::new(name, text)).unwrap();
            let mut samples = Vec::new();
            for &high in &trace {
                samples.extend(property.values().iter().map(|value| f64::from(value == high)));
            }
            group.bench_function(BenchmarkId::new(name, bound), |bencher| {
                bencher.iter(|| assert_eq!(judge(&property, &samples), Verdict::Held));
            });
        }
    }
    group.finish();
    criterion.final_summary();
}

/// The one value that is high at each step: `q`, a `p` that `s` answers in time, `r`, and so on.
fn trace(least: u64, bound: u64) -> Vec<&'static str> {
    let cycle = |cycle| {
        let delay = least + Key::new(1).with(cycle).below(bound - least);
        ["q", "p"].into_iter().chain((1..delay).map(|_| "")).chain(["s", "r"])
    };
    (0u64..).flat_map(cycle).take(STEPS).collect()
}

/// Feeds every value at every step, changed or not.
fn judge(property: &Property, samples: &[f64]) -> Verdict {
    let mut monitors =
        PropertyMonitors::new("bench", property.clone(), &Limits::default(), Nameless).unwrap();
    let mut at = SimTime::ZERO;
    for step in samples.chunks(property.values().len()) {
        for (name, &value) in step.iter().enumerate() {
            monitors.sample(Sample { at, name, key: [Word::ABSENT], value: value.into() }, &mut ());
        }
        at = at + Duration::from_secs(1);
    }
    monitors.finish(at, &mut ()).verdict
}

/// A run of samples with no slices has nothing to name.
struct Nameless;

impl Names for Nameless {
    fn instance(&self, _: &[Word]) -> impl Display {
        ""
    }

    fn thread(&self, thread: u32) -> impl Display {
        thread
    }

    fn origin(&self, _: u32) -> Origin {
        unreachable!("only events have an origin")
    }

    fn usual_origin(&self, _: EventId) -> Option<u32> {
        None
    }
}

//! Reading a large assembly, and each analysis of it apart. An element is one component.

use std::fmt::Write;
use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use gridwitness_model_check::assembly::{Assembly, Dependences};
use gridwitness_sim_core::Source;

const SENSORS: usize = 10;

const TYPES: &str = r#"
events = { Tick = {}, Ready = {} }
interfaces.Read = { reads = ["get"] }

[component_types.Sensor]
consumes = { tick = "Tick" }
publishes = { ready = "Ready" }
provides = { data = "Read" }
triggers = { tick = ["ready"], data = [] }
feeds = { tick = ["data"] }

[component_types.Filter]
consumes = { wake = "Ready" }
publishes = { ready = "Ready" }
provides = { data = "Read" }
uses = { near = "Read", far = "Read" }
modes = { state = ["enabled", "disabled"] }
triggers = { data = [] }
feeds = { near = ["data", "ready"], far = ["data", "ready"] }
when.state.enabled.triggers = { wake = ["near", "far", "ready"] }
"#;

/// Each filter waits for the component before it and for one far back, and reads both. So the
/// first component reaches the last by a path through nearly all.
fn assembly(components: usize) -> Source {
    let mut text = TYPES.to_owned();
    for number in 0..components {
        let body = if number < SENSORS {
            format!("type = 'Sensor'\nconnect.tick = {{ timer = {} }}", [1, 5, 20][number % 3])
        } else {
            let (near, far) = (number - 1, (number - SENSORS) / 2);
            format!(
                "type = 'Filter'\nconnect.wake = 'c{near}.ready and c{far}.ready'\n\
                 connect.near = 'c{near}.data'\nconnect.far = 'c{far}.data'"
            )
        };
        writeln!(text, "\n[instances.c{number}]\n{body}").unwrap();
    }
    Source::new("large.toml", text)
}

fn slicing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("slicing");
    group.sample_size(10);
    for components in [1_000, 10_000] {
        let source = assembly(components);
        let assembly = Assembly::read(&source, &[]).unwrap();
        let [first, last] = [0, components - 1].map(|at| Vec::from_iter(assembly.ports_of(at)));
        let graph = Dependences::new(&assembly);
        let between = || graph.forward(&first) & graph.backward(&last);
        let slice = between();
        let is_in = |&instance: &usize| assembly.ports_of(instance).any(|it| slice.contains(it));
        assert_eq!((0..components).filter(is_in).count(), 1 + components - SENSORS);

        group.throughput(Throughput::Elements(components as u64));
        let mut time = |name: &str, work: &dyn Fn()| {
            group.bench_function(BenchmarkId::new(name, components), |b| b.iter(work));
        };
        time("read", &|| drop(black_box(Assembly::read(&source, &[]))));
        time("build the graph", &|| drop(black_box(Dependences::new(&assembly))));
        time("two slices", &|| drop(black_box(between())));
        time("cycles", &|| drop(black_box(graph.cycles())));
        time("rates and placement", &|| drop(black_box(graph.placement(&graph.rates()))));
    }
}

criterion_group!(benches, slicing);
criterion_main!(benches);

//! What homes cost: one reading of the air, and a day in which every setpoint keeps moving.

use std::hint::black_box;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use gridwitness_power_sim::engine::{Engine, Module, Pass, Tick, Wiring};
use gridwitness_power_sim::{HomeGroup, Homes, Mode, Population, Weather};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Hosts, Inputs, SimTime};

const PERIOD: Duration = Duration::from_secs(300);
const ROUNDS: u64 = 288;

/// Moves every setpoint by up to a quarter of a degree each round, as a market's price would.
struct Price;

impl Module<Homes> for Price {
    fn name(&self) -> &'static str {
        "Price"
    }

    fn wire(&mut self, _: &mut Homes, wiring: &mut Wiring<'_>) {
        let presync = wiring.on(Pass::Presync);
        wiring.at_start(presync);
    }

    fn presync(&mut self, due: &[HostId], homes: &mut Homes, tick: &mut Tick<'_>) {
        let shift = (Key::new(tick.now().as_nanos()).unit() - 0.5) / 2.0;
        for &home in due {
            let base = homes.base_setpoint(home, Mode::Cooling);
            homes.steer(home, Mode::Cooling, Temperature(base.0 + shift), tick);
        }
        tick.wake_all_at(tick.now() + PERIOD);
    }
}

fn draw(count: u32) -> Homes {
    let mut group = HomeGroup::default();
    group.count = Some(count);
    let groups = [("city".to_owned(), group)].into();
    let start = jiff::civil::datetime(2026, 7, 21, 0, 0, 0, 0);
    let population = Population::load(&groups, &Inputs::new(start, PERIOD * ROUNDS)).unwrap();
    let mut hosts = Hosts::default();
    population.add_hosts(&mut hosts);
    Homes::draw(&population, &hosts, &Weather::design_day(), start, Key::new(1)).unwrap()
}

fn step(criterion: &mut Criterion) {
    let homes = draw(1);
    criterion.bench_function("house/step", |bencher| {
        bencher.iter(|| homes.air(black_box(HostId(0)), black_box(SimTime::ZERO + PERIOD)));
    });
}

/// An element is one home for one round, with its share of switches and changes of weather.
fn day(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("house/day");
    group.sample_size(10);
    for count in [100, 1_000, 10_000] {
        let homes = draw(count);
        let run = |homes: Homes| {
            let (mut modules, mut probe) = (homes.modules(), Probe::default());
            modules.push(Box::new(Price));
            let mut engine = Engine::new(homes.hosts(), homes, modules, &mut probe);
            engine.run_until(SimTime::ZERO + PERIOD * ROUNDS, &mut probe).unwrap();
            assert!(engine.shared().switches() > 50 * u64::from(count));
        };
        group.throughput(Throughput::Elements(u64::from(count) * ROUNDS));
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter_batched(|| homes.clone(), run, BatchSize::LargeInput);
        });
    }
    group.finish();
}

criterion_group!(benches, step, day);
criterion_main!(benches);

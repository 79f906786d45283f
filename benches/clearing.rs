//! Filling and clearing one round's book.

use criterion::{BenchmarkId, Criterion, Throughput};
use gridwitness::market_bid::{Book, Order};
use gridwitness::sim_core::random::Key;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("clearing");
    for homes in [100, 1_000, 10_000, 100_000] {
        let bid = |home| Order { price: 0.2 * Key::new(1).with(home).unit(), quantity: 3000.0 };
        let bids: Vec<_> = (0..homes).map(bid).collect();
        let mut book = Book::new(1.0);
        group.throughput(Throughput::Elements(homes));
        group.bench_function(BenchmarkId::from_parameter(homes), |bencher| {
            bencher.iter(|| {
                bids.iter().for_each(|&bid| book.buy(bid));
                for price in [0.05, 0.07, 0.09, 0.13, 0.25] {
                    book.sell(Order { price, quantity: 500.0 * homes as f64 });
                }
                assert!(book.clear().quantity > 0.0);
            });
        });
    }
    group.finish();
    criterion.final_summary();
}

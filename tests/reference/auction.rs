//! Bid books, as GridLAB-D cleared them.

use gridwitness_market_bid::{Book, Clearing, Order};
use serde::Deserialize;

#[derive(Deserialize)]
struct Cases {
    price_cap: f64,
    books: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    buyers: Vec<Bid>,
    sellers: Vec<Bid>,
    result: Outcome,
    price_supports_quantity: bool,
}

#[derive(Deserialize)]
struct Bid {
    price: f64,
    quantity: f64,
}

#[derive(Deserialize)]
struct Outcome {
    clearing_price: f64,
    clearing_quantity: f64,
    clearing_type: String,
    marginal_quantity: f64,
    marginal_quantity_frac: Option<f64>,
    buyer_total_quantity: f64,
    seller_total_quantity: f64,
}

/// GridLAB-D printed twelve digits.
const TOLERANCE: f64 = 1e-9;

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn auction() {
    for file in crate::files("gridlabd/auction", "json") {
        let cases: Cases = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        assert!(!cases.books.is_empty());
        for case in &cases.books {
            let mut book = Book::new(cases.price_cap);
            case.buyers
                .iter()
                .for_each(|&Bid { price, quantity }| book.buy(Order { price, quantity }));
            case.sellers
                .iter()
                .for_each(|&Bid { price, quantity }| book.sell(Order { price, quantity }));
            let clearing = book.clear();
            compare(case, &clearing);
            check_support(case, &clearing, cases.price_cap);
        }
        let matched = cases.books.iter().filter(|case| case.price_supports_quantity).count();
        println!(
            "{matched} books match; {} more get a price that their bids support",
            cases.books.len() - matched
        );
    }
}

fn compare(case: &Case, ours: &Clearing) {
    let (name, theirs) = (&case.name, &case.result);
    let close = |what: &str, ours: f64, theirs: f64| {
        assert!((ours - theirs).abs() <= TOLERANCE, "{name}: {what} is {ours}, not {theirs}");
    };
    close("quantity", ours.quantity, theirs.clearing_quantity);
    close("demand", ours.demand, theirs.buyer_total_quantity);
    close("supply", ours.supply, theirs.seller_total_quantity);
    if case.price_supports_quantity {
        assert_eq!(ours.kind.name().to_uppercase(), theirs.clearing_type, "{name}");
        close("price", ours.price, theirs.clearing_price);
        close("marginal quantity", ours.marginal_quantity, theirs.marginal_quantity);
        close("marginal fraction", ours.marginal_fraction, theirs.marginal_quantity_frac.unwrap());
    }
}

/// At the price, each side insists on no more than the quantity, and accepts no less.
fn check_support(case: &Case, clearing: &Clearing, cap: f64) {
    for (side, sign) in [(&case.buyers, 1.0), (&case.sellers, -1.0)] {
        let gain = |bid: &Bid| sign * (bid.price.clamp(-cap, cap) - clearing.price);
        let insists: f64 = side.iter().filter(|bid| gain(bid) > 0.0).map(|bid| bid.quantity).sum();
        let accepts: f64 = side.iter().filter(|bid| gain(bid) >= 0.0).map(|bid| bid.quantity).sum();
        let supported = insists - TOLERANCE..=accepts + TOLERANCE;
        assert!(supported.contains(&clearing.quantity), "{}: {clearing:?}", case.name);
    }
}

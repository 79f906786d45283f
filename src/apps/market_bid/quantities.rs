//! The market's part of the catalogue.

use gridwitness_power_sim::quantities::{Quantity, Setter};
use gridwitness_sim_core::quantity::Power;

use super::MarketBid;
use crate::cosim::participants::WATTS;

type Entry = Quantity<MarketBid>;

pub(super) const ALL: &[Entry] = &[
    Entry::of_home("bill", "", |market, home, _| Some(market.accounts.all()[home].bill)),
    Entry::of_home("discomfort_degc_h", "degC*h", |market, home, _| {
        Some(market.accounts.all()[home].discomfort)
    }),
    Entry::of_run("price", "$/kWh", |market, _| {
        Some(market.auction.latest().map_or(market.price, |it| it.outcome.quote.price))
    }),
    Entry::of_run("wholesale_price", "$/kWh", |market, _| {
        market.auction.conditions().wholesale_price
    })
    .set_by(Setter::Run(
        |market, price| market.auction.imposed().wholesale_price = price,
        |market| -market.price_cap..=market.price_cap,
    )),
    Entry::of_run("capacity_w", "W", |market, _| {
        market.auction.conditions().capacity.map(|limit| limit.0)
    })
    .set_by(Setter::Run(
        |market, watts| market.auction.imposed().capacity = watts.map(Power),
        |_| WATTS,
    )),
    Entry::of_run("other_load_w", "W", |market, now| Some(market.inputs.other_load().at(now).0))
        .set_by(Setter::Run(
            |market, watts| {
                market.inputs.impose_other_load(watts.map(Power));
                market.open_round();
            },
            |_| 0.0..=1e12,
        )),
];

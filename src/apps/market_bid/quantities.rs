//! The market's part of the catalogue.

use gridwitness_power_sim::quantities::{Quantity, Setter};
use gridwitness_sim_core::quantity::Power;

use super::MarketBid;
use crate::cosim::participants::WATTS;

type Entry = Quantity<MarketBid>;

pub(super) const ALL: &[Entry] = &[
    Entry::of_home("bill", "", |market, home, _| Some(market.accounts.all()[home].bill)).described(
        "The home's bill, up to the last round that ended. It starts afresh after the warm-up.",
    ),
    Entry::of_home("discomfort_degc_h", "degC*h", |market, home, _| {
        Some(market.accounts.all()[home].discomfort)
    })
    .described("The home's discomfort, likewise."),
    Entry::of_run("price", "$/kWh", |market, _| {
        Some(market.auction.latest().map_or(market.price, |it| it.outcome.quote.price))
    })
    .described("The latest cleared price."),
    Entry::of_run("wholesale_price", "$/kWh", |market, _| {
        market.auction.conditions().wholesale_price
    })
    .described(
        "The price of the cheapest supply, if one is given. What is set holds from the \
         next clearing on, and must be within `market.price_cap` of zero.",
    )
    .set_by(Setter::Run(
        |market, price| market.auction.imposed().wholesale_price = price,
        |market| -market.price_cap..=market.price_cap,
    )),
    Entry::of_run("capacity_w", "W", |market, _| {
        market.auction.conditions().capacity.map(|limit| limit.0)
    })
    .described(
        "The limit on supply, if there is one. What is set holds from the next clearing \
         on.",
    )
    .set_by(Setter::Run(
        |market, watts| market.auction.imposed().capacity = watts.map(Power),
        |_| WATTS,
    )),
    Entry::of_run("other_load_w", "W", |market, now| Some(market.inputs.other_load().at(now).0))
        .described(
            "The load beside the homes'. What is set counts for all of the present round, and \
             holds until it is set to `null`.",
        )
        .set_by(Setter::Run(
            |market, watts| {
                market.inputs.impose_other_load(watts.map(Power));
                market.open_round();
            },
            |_| 0.0..=1e12,
        )),
];

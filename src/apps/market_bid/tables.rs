//! The market's CSV tables, and the plots of them.

use std::io;

use gridwitness_market_bid::{Accounts, Entry, Outcome, RoundResult};
use gridwitness_sim_core::quantity::{KILOWATT_HOUR, Power};

use crate::output::Cell::{Integer, Number, Text, Time};
use crate::simulation::application::{Layout, Panel, Results};

pub(super) const CLEARINGS: Layout = Layout {
    file: "clearings.csv",
    columns: &[
        "time_s",
        "round",
        "price",
        "quantity_kw",
        "consumed_kw",
        "type",
        "marginal_fraction",
        "bids",
        "demand_kw",
        "supply_kw",
        "price_mean",
        "price_deviation",
        "buyer_surplus_per_h",
        "seller_surplus_per_h",
        "unresponsive_kw",
    ],
};
pub(super) const BILLS: Layout =
    Layout { file: "bills.csv", columns: &["home", "energy_kwh", "bill", "discomfort_degc_h"] };
pub(super) const BIDS: Layout = Layout {
    file: "bids.csv",
    columns: &["time_s", "round", "kind", "home", "price", "quantity_kw", "cleared_kw"],
};

pub(super) const PANELS: &[Panel] = &[
    Panel {
        title: "Price",
        unit: "per kWh",
        table: CLEARINGS.file,
        lines: &[("price", "")],
        limit: None,
    },
    Panel {
        title: "Cleared and consumed",
        unit: "kW",
        table: CLEARINGS.file,
        lines: &[("quantity_kw", "cleared"), ("consumed_kw", "consumed")],
        limit: Some("supply_kw"),
    },
];

pub(super) fn clearing(
    result: &RoundResult,
    consumed: Power,
    results: &mut Results<'_>,
) -> io::Result<()> {
    let RoundResult { round, at, conditions, outcome: Outcome { bids, clearing, quote, .. } } =
        *result;
    let cells = [
        Time(at),
        Integer(round.into()),
        Number(quote.price),
        Number(clearing.quantity / 1e3),
        Number(consumed.0 / 1e3),
        Text(&clearing.kind.name()),
        Number(clearing.marginal_fraction),
        Integer(bids.into()),
        Number(clearing.demand / 1e3),
        Number(clearing.supply / 1e3),
        Number(quote.mean),
        Number(quote.deviation),
        Number(clearing.buyer_surplus),
        Number(clearing.seller_surplus),
        Number(conditions.unresponsive.0 / 1e3),
    ];
    results.row(&CLEARINGS, &cells)
}

pub(super) fn book(
    result: &RoundResult,
    entries: &[Entry],
    results: &mut Results<'_>,
) -> io::Result<()> {
    let hosts = results.hosts();
    entries.iter().try_for_each(|&Entry { party, order, cleared, .. }| {
        let (kind, home) = (party.name(), party.home());
        let home = home.map(|home| hosts.name(home).to_string()).unwrap_or_default();
        let [price, quantity, cleared] =
            [order.price, order.quantity / 1e3, cleared / 1e3].map(Number);
        let (at, round) = (Time(result.at), Integer(result.round.into()));
        results.record(&BIDS, &[at, round, Text(&kind), Text(&home), price, quantity, cleared])
    })
}

pub(super) fn bills(accounts: &Accounts, results: &mut Results<'_>) -> io::Result<()> {
    let hosts = results.hosts();
    accounts.all().iter().try_for_each(|(home, account)| {
        let [energy, bill, hours] =
            [account.energy / KILOWATT_HOUR, account.bill, account.discomfort].map(Number);
        results.row(&BILLS, &[Text(&hosts.name(home)), energy, bill, hours])
    })
}

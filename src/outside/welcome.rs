//! What a participant is told before time zero.

use gridwitness_market_bid::{RampController, RampParameters, Settings};
use gridwitness_middleware::outside::PROTOCOL;
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::{HostId, Hosts};
use serde_json::{Value, json};

use super::guest::Guest;
use crate::Scenario;

/// The names of `homes`, and what `ramp` knows of each.
pub(super) fn roster(
    homes: &[HostId],
    hosts: &Hosts,
    all: &Homes,
    ramp: Option<&RampController>,
) -> Value {
    let names = Value::from_iter(homes.iter().map(|&home| hosts.name(home).to_string()));
    let Some(ramp) = ramp else { return json!({ "name": names }) };
    let column = |cell: fn(RampParameters) -> Value| {
        Value::from_iter(homes.iter().map(|&home| cell(ramp.parameters(home))))
    };
    json!({
        "name": names,
        "range_low_k": column(|home| home.range_low.0.into()),
        "range_high_k": column(|home| home.range_high.0.into()),
        "ramp_low": column(|home| home.ramp_low.into()),
        "ramp_high": column(|home| home.ramp_high.into()),
        "response_timeout_ns": column(|home| home.response_timeout.as_nanos().into()),
        "on_timeout": column(|home| json!(home.on_timeout)),
        "attempts": column(|home| home.attempts.into()),
        "without_reply": column(|home| json!(home.without_reply)),
        "dispatch": column(|home| json!(home.dispatch)),
        "predictive_bidding": column(|home| home.predictive_bidding.into()),
        "deadband_k": Value::from_iter(homes.iter().map(|&home| all.deadband(home).0)),
    })
}

/// The part that is the same for all, in a run of so many `homes`.
pub(super) fn common(scenario: &Scenario<Settings>, homes: usize) -> Value {
    let (common, market) = (&scenario.common, &scenario.application.market);
    let prices = market.supply.iter().map(|step| step.price);
    let watts = market.supply.iter().map(|step| step.offered(homes).0);
    json!({
        "type": "welcome",
        "protocol": PROTOCOL,
        "scenario": scenario.name(),
        "seed": common.seed,
        "start": common.start.to_string(),
        "duration_ns": common.duration.as_nanos(),
        "market": {
            "period_ns": market.period.as_nanos(),
            "bid_window_ns": market.bid_window.as_nanos(),
            "price_cap": market.price_cap,
            "initial_price": market.initial_price,
            "initial_deviation": market.initial_deviation,
            "statistics_window_ns": market.statistics_window.as_nanos(),
            "reply": market.reply,
            "without_bid": market.without_bid,
            "supply": { "price": Value::from_iter(prices), "quantity_w": Value::from_iter(watts) },
        },
    })
}

/// The whole frame for `guest`, which has joined.
pub(super) fn frame(mut common: Value, guest: &Guest) -> Value {
    let terms = guest.terms();
    common["name"] = terms.name.into();
    common["role"] = terms.role.into();
    common["step_ns"] = guest.step().as_nanos().into();
    common["timeout_ns"] = terms.timeout.as_nanos().into();
    common["frame_limit"] = terms.frame_limit.into();
    common["homes"] = guest.roster.take();
    common
}

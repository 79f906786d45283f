//! Each home's parameters: from its row of a table, or else from its group's settings.

use gridwitness_power_sim::Population;
use gridwitness_sim_core::distribution::Distribution;
use gridwitness_sim_core::quantity::Quantity;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Invalid};

use super::Policy;
use super::curve::{Half, Ramp};
use super::strategy::Strategy;
use crate::settings::RETRY_LIMIT;
use crate::{Bidding, Dispatch, OnTimeout, Settings, WithoutReply};

const DISPATCH: [(&str, Dispatch); 2] =
    [("award", Dispatch::Award), ("setpoint", Dispatch::Setpoint)];
const ON_TIMEOUT: [(&str, OnTimeout); 4] = [
    ("wait", OnTimeout::Wait),
    ("rebid", OnTimeout::Rebid),
    ("resend", OnTimeout::Resend),
    ("retry", OnTimeout::Retry),
];
const WITHOUT_REPLY: [(&str, WithoutReply); 2] =
    [("keep", WithoutReply::Keep), ("base", WithoutReply::Base)];

/// A column of a group's table, if it has that column.
type Column<T> = Option<Vec<Option<T>>>;

fn cell<T: Copy>(column: &Column<T>, row: usize) -> Option<T> {
    column.as_ref()?[row]
}

/// The ramps of the homes of `group`, which have these `names`.
pub(super) fn ramps(
    bidding: &Bidding,
    population: &Population,
    group: &str,
    names: impl Iterator<Item = String>,
    seed: Key,
) -> Result<impl Iterator<Item = Ramp>, Invalid> {
    let range_low = population.column(group, "range_low", Bidding::LOW)?;
    let range_high = population.column(group, "range_high", Bidding::HIGH)?;
    let ramp = population.column(group, "ramp", Bidding::RAMP)?;
    let ramp_low = population.column(group, "ramp_low", Bidding::RAMP)?;
    let ramp_high = population.column(group, "ramp_high", Bidding::RAMP)?;
    Ok(names.enumerate().map(move |(row, name)| {
        let slope = |column, own: &Option<Distribution<f64>>, key| {
            cell(column, row).or(cell(&ramp, row)).unwrap_or_else(|| match own {
                Some(own) => draw(own, seed, key, &name),
                None => draw(&bidding.ramp, seed, "ramp", &name),
            })
        };
        let range =
            |column, drawn, key| cell(column, row).unwrap_or_else(|| draw(drawn, seed, key, &name));
        Ramp {
            low: Half {
                range: -range(&range_low, &bidding.range_low, "range_low").0,
                slope: slope(&ramp_low, &bidding.ramp_low, "ramp_low"),
            },
            high: Half {
                range: range(&range_high, &bidding.range_high, "range_high").0,
                slope: slope(&ramp_high, &bidding.ramp_high, "ramp_high"),
            },
        }
    }))
}

fn draw<Q: Quantity>(from: &Distribution<Q>, seed: Key, parameter: &str, home: &str) -> Q {
    from.sample(seed.named(parameter).named(home))
}

/// The strategies of the homes of `group`, which have these `ramps`.
pub(super) fn strategies(
    settings: &Settings,
    population: &Population,
    group: &str,
    ramps: impl Iterator<Item = Ramp>,
) -> Result<impl Iterator<Item = Strategy>, Invalid> {
    let dispatch = population.choices(group, "dispatch", &DISPATCH)?;
    let predictive = population.flags(group, "predictive_bidding")?;
    let default = &settings.controller;
    Ok(ramps.enumerate().map(move |(row, ramp)| {
        let dispatch = cell(&dispatch, row).unwrap_or(default.dispatch);
        let predictive = cell(&predictive, row).or(default.predictive_bidding);
        Strategy { ramp, dispatch, predictive: predictive.unwrap_or(dispatch == Dispatch::Award) }
    }))
}

/// The policies of the homes of `group`, without end.
pub(super) fn policies(
    settings: &Settings,
    population: &Population,
    group: &str,
) -> Result<impl Iterator<Item = Policy>, Invalid> {
    let shortest = Duration::from_nanos(settings.market.period.as_nanos().div_ceil(RETRY_LIMIT));
    let timeouts = population.durations(group, "response_timeout", shortest)?;
    let attempts = population.column(group, "attempts", 1.0..=f64::from(u16::MAX))?;
    let on_timeout = population.choices(group, "on_timeout", &ON_TIMEOUT)?;
    let without_reply = population.choices(group, "without_reply", &WITHOUT_REPLY)?;
    let default = &settings.controller;
    Ok((0..).map(move |row| Policy {
        response_timeout: cell(&timeouts, row).unwrap_or(default.response_timeout),
        attempts: cell(&attempts, row).map_or(default.attempts, |attempts| attempts as u16),
        on_timeout: cell(&on_timeout, row).unwrap_or(default.on_timeout),
        without_reply: cell(&without_reply, row).unwrap_or(default.without_reply),
    }))
}

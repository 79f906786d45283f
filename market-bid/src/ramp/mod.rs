//! The built-in controller: a ramp, and four ways to treat a late reply.

mod curve;
#[cfg(test)]
mod tests;

use gridwitness_power_sim::{ComfortRange, Population, cell};
use gridwitness_sim_core::distribution::Distribution;
use gridwitness_sim_core::quantity::{Power, Quantity, TemperatureDifference};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{
    Duration, Failure, HostId, HostRange, Hosts, Invalid, PerHost, SimTime,
};

use crate::settings::RETRY_LIMIT;
use crate::{
    Action, Bidding, Controller, Dispatch, DistrictController, Input, OnTimeout, Quote, Settings,
    WithoutReply,
};
pub use curve::{Comfort, Offer};
use curve::{Ramp, RampSide, Strategy};

/// Bids more the less comfortable the home is, and gives up comfort the more power costs.
#[derive(Clone, Debug)]
pub struct RampController {
    bidders: PerHost<Bidder>,
    price_cap: f64,
}

/// What was drawn or given for one home: all that a port of [`RampController`] needs of it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RampParameters {
    /// See [`Bidding::range_low`].
    pub range_low: TemperatureDifference,
    /// See [`Bidding::range_high`].
    pub range_high: TemperatureDifference,
    /// See [`Bidding::ramp_low`].
    pub ramp_low: f64,
    /// See [`Bidding::ramp_high`].
    pub ramp_high: f64,
    /// What a reply does to its unit.
    pub dispatch: Dispatch,
    /// Whether its bids allow for the deadband.
    pub predictive_bidding: bool,
    /// How long after its latest bid it takes the reply to be late.
    pub response_timeout: Duration,
    /// What it does then.
    pub on_timeout: OnTimeout,
    /// How many bids it sends in a round, if it retries.
    pub attempts: u16,
    /// What it does when it gives up.
    pub without_reply: WithoutReply,
}

/// How one home treats a reply that is late, or never comes.
#[derive(Clone, Copy, Debug)]
struct Policy {
    response_timeout: Duration,
    attempts: u16,
    on_timeout: OnTimeout,
    without_reply: WithoutReply,
}

#[derive(Clone, Copy, Debug)]
struct Bidder {
    strategy: Strategy,
    policy: Policy,
    /// The last reply that it acted on: all that it knows of the market.
    last_quote: Quote,
    round: u32,
    attempts: u16,
    offer: Offer,
    /// When the reply to its latest bid becomes late; `None` once it has acted on one.
    late_after: Option<SimTime>,
}

impl RampController {
    /// A controller for every home of `population`, which must be the first of `hosts`.
    pub fn new(
        settings: &Settings,
        population: &Population,
        hosts: &Hosts,
        seed: Key,
    ) -> Result<Self, Invalid> {
        let (default, last_quote) = (Bidding::default(), Quote::initial(&settings.market));
        let mut bidders = Vec::with_capacity(population.count() as usize);
        for group in population.groups() {
            let members = hosts.select(group).unwrap_or_default();
            let names = members.iter().map(|home| hosts.name(home).to_string());
            let bidding = settings.homes.get(group).unwrap_or(&default);
            let ramps = ramps(bidding, population, group, names, seed)?;
            let strategies = strategies(settings, population, group, ramps)?;
            let policies = policies(settings, population, group)?;
            let bidder = |(strategy, policy)| Bidder::new(strategy, policy, last_quote);
            bidders.extend(strategies.zip(policies).map(bidder));
        }
        Ok(Self { bidders: PerHost::new(HostId(0), bidders), price_cap: settings.market.price_cap })
    }

    /// The parameters of `home`.
    pub fn parameters(&self, home: HostId) -> RampParameters {
        let Bidder { strategy, policy, .. } = self.bidders[home];
        let Ramp { low, high } = strategy.ramp;
        RampParameters {
            range_low: TemperatureDifference(-low.range),
            range_high: TemperatureDifference(high.range),
            ramp_low: low.slope,
            ramp_high: high.slope,
            dispatch: strategy.dispatch,
            predictive_bidding: strategy.predictive,
            response_timeout: policy.response_timeout,
            on_timeout: policy.on_timeout,
            attempts: policy.attempts,
            without_reply: policy.without_reply,
        }
    }

    /// How far each home lets its setpoint move.
    pub fn ranges(&self) -> PerHost<ComfortRange> {
        PerHost::from_fn(self.bidders.hosts(), |home| {
            let RampParameters { range_low, range_high, .. } = self.parameters(home);
            ComfortRange { low: range_low, high: range_high }
        })
    }

    /// What `home` bids at the `start` of a round, knowing the market from its `last_quote`.
    pub fn offer(&self, home: HostId, start: &Input, last_quote: Quote) -> Offer {
        self.bidders[home].strategy.offer(start, last_quote, self.price_cap)
    }

    /// How `home` adjusts its thermostat in `round`, when its `offer` has been answered with `quote`
    /// and `award`. With no award, it goes by the price alone.
    pub fn answer(
        &self,
        home: HostId,
        round: u32,
        offer: Offer,
        quote: Quote,
        award: Option<Power>,
    ) -> Action {
        self.bidders[home].strategy.answer(round, offer, quote, award, self.price_cap)
    }
}

impl Controller for RampController {
    fn react(
        &mut self,
        now: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        for &(home, ref input) in inputs {
            let act = |action| actions.push((home, action));
            self.bidders[home].handle(now, input, self.price_cap, act);
        }
        Ok(())
    }

    fn district(&self, homes: HostRange) -> Option<Box<dyn DistrictController>> {
        let ramp = Self { bidders: self.bidders.part(homes), ..*self };
        let policies = ramp.bidders.values().iter().map(|bidder| bidder.policy);
        let rebidding = policies.filter(|policy| policy.on_timeout == OnTimeout::Rebid);
        let patience = rebidding.map(|policy| policy.response_timeout).min();
        Some(Box::new(DistrictRamp { ramp, patience, round_start: SimTime::ZERO }))
    }
}

struct DistrictRamp {
    ramp: RampController,
    /// The shortest timeout of any home that answers a late reply with another bid.
    patience: Option<Duration>,
    round_start: SimTime,
}

impl DistrictController for DistrictRamp {
    fn react(
        &mut self,
        times: &[SimTime],
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        for (&now, &(home, ref input)) in times.iter().zip(inputs) {
            if let Input::RoundStart { .. } = input {
                self.round_start = now;
            }
            let act = |action| actions.push((home, action));
            self.ramp.bidders[home].handle(now, input, self.ramp.price_cap, act);
        }
        Ok(())
    }

    fn answers_from(&self) -> SimTime {
        self.patience.map_or(SimTime::NEVER, |patience| self.round_start + patience)
    }
}

impl Bidder {
    fn new(strategy: Strategy, policy: Policy, last_quote: Quote) -> Self {
        let offer = Offer::default();
        Self { strategy, policy, last_quote, round: 0, attempts: 0, offer, late_after: None }
    }

    #[inline(always)]
    fn handle(&mut self, now: SimTime, input: &Input, cap: f64, mut act: impl FnMut(Action)) {
        let Policy { response_timeout, attempts, on_timeout, without_reply } = self.policy;
        match (*input, self.late_after) {
            (Input::RoundStart { round, .. }, unanswered) => {
                self.offer = self.strategy.offer(input, self.last_quote, cap);
                if unanswered.is_some() && without_reply == WithoutReply::Base {
                    act(self.reset());
                }
                (self.round, self.attempts) = (round, 0);
            }
            (_, None) => return,
            (Input::Reply { round, .. }, _) if round != self.round => return,
            // The delayed-bid-response bug: the price is in hand, but the round is taken for lost.
            (Input::Reply { .. }, Some(late)) if now > late && on_timeout == OnTimeout::Rebid => {}
            (Input::Reply { quote, award, .. }, _) => {
                self.last_quote = quote;
                return act(self.adjust(Some(award), cap));
            }
            (Input::Timer, _) if on_timeout == OnTimeout::Retry && self.attempts >= attempts => {
                return act(match without_reply {
                    WithoutReply::Keep => self.adjust(None, cap),
                    WithoutReply::Base => self.reset(),
                });
            }
            (Input::Timer, _) => {}
        }
        let late = now + response_timeout;
        (self.late_after, self.attempts) = (Some(late), self.attempts.saturating_add(1));
        act(Action::Bid { round: self.round, order: self.offer.order });
        if matches!(on_timeout, OnTimeout::Resend | OnTimeout::Retry) {
            act(Action::SetTimer(late));
        }
    }

    /// Ends the round on the last price that it received.
    #[inline(always)]
    fn adjust(&mut self, award: Option<Power>, cap: f64) -> Action {
        self.late_after = None;
        self.strategy.answer(self.round, self.offer, self.last_quote, award, cap)
    }

    /// Ends the round at the base setpoint.
    fn reset(&mut self) -> Action {
        self.late_after = None;
        Action::SetSetpoint { round: self.round, setpoint: self.offer.comfort.base }
    }
}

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

/// The ramps of the homes of `group`, which have these `names`.
fn ramps(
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
            low: RampSide {
                range: -range(&range_low, &bidding.range_low, "range_low").0,
                slope: slope(&ramp_low, &bidding.ramp_low, "ramp_low"),
            },
            high: RampSide {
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
fn strategies(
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
fn policies(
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

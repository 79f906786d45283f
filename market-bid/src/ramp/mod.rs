//! The built-in controller: a ramp, and four ways to treat a late reply.

mod curve;
mod parameters;
mod strategy;
#[cfg(test)]
mod tests;

use gridwitness_power_sim::{ComfortRange, Population};
use gridwitness_sim_core::quantity::{Power, TemperatureDifference};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Failure, HostId, Hosts, Invalid, PerHost, SimTime};

use crate::{
    Action, Bidding, Controller, Dispatch, Input, OnTimeout, Quote, Settings, WithoutReply,
};
pub use curve::Comfort;
use curve::Ramp;
pub use strategy::Offer;
use strategy::Strategy;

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
    heard: Quote,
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
        let (default, heard) = (Bidding::default(), Quote::initial(&settings.market));
        let mut bidders = Vec::with_capacity(population.count() as usize);
        for group in population.groups() {
            let members = hosts.select(group).unwrap_or_default();
            let names = members.iter().map(|home| hosts.name(home).to_string());
            let bidding = settings.homes.get(group).unwrap_or(&default);
            let ramps = parameters::ramps(bidding, population, group, names, seed)?;
            let strategies = parameters::strategies(settings, population, group, ramps)?;
            let policies = parameters::policies(settings, population, group)?;
            let bidder = |(strategy, policy)| Bidder::new(strategy, policy, heard);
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

    /// What `home` bids at the `start` of a round, knowing the market from `heard`.
    pub fn offer(&self, home: HostId, start: &Input, heard: Quote) -> Offer {
        self.bidders[home].strategy.offer(start, heard, self.price_cap)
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
        for &(home, input) in inputs {
            let act = |action| actions.push((home, action));
            self.bidders[home].handle(now, input, self.price_cap, act);
        }
        Ok(())
    }
}

impl Bidder {
    fn new(strategy: Strategy, policy: Policy, heard: Quote) -> Self {
        let offer = Offer::default();
        Self { strategy, policy, heard, round: 0, attempts: 0, offer, late_after: None }
    }

    #[inline]
    fn handle(&mut self, now: SimTime, input: Input, cap: f64, mut act: impl FnMut(Action)) {
        let Policy { response_timeout, attempts, on_timeout, without_reply } = self.policy;
        match (input, self.late_after) {
            (Input::RoundStart { round, .. }, unanswered) => {
                self.offer = self.strategy.offer(&input, self.heard, cap);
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
                self.heard = quote;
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

    /// Ends the round on the last price that it heard.
    #[inline]
    fn adjust(&mut self, award: Option<Power>, cap: f64) -> Action {
        self.late_after = None;
        self.strategy.answer(self.round, self.offer, self.heard, award, cap)
    }

    /// Ends the round at the base setpoint.
    fn reset(&mut self) -> Action {
        self.late_after = None;
        Action::SetSetpoint { round: self.round, setpoint: self.offer.comfort.base }
    }
}

//! The built-in controller: a ramp, and four ways to treat a late reply.

mod curve;
mod parameters;
#[cfg(test)]
mod tests;

use gridwitness_power_sim::Population;
use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Failure, HostId, Hosts, Invalid, PerHost, SimTime};

use crate::{Action, Bidding, Controller, Input, OnTimeout, Order, Quote, Settings, WithoutReply};
pub use curve::Comfort;
use curve::Ramp;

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
    ramp: Ramp,
    policy: Policy,
    /// The last reply that it acted on: all that it knows of the market.
    heard: Quote,
    round: u32,
    comfort: Comfort,
    attempts: u16,
    order: Order,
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
            let policies = parameters::policies(settings, population, group)?;
            bidders.extend(ramps.zip(policies).map(|(ramp, way)| Bidder::new(ramp, way, heard)));
        }
        Ok(Self { bidders: PerHost::new(HostId(0), bidders), price_cap: settings.market.price_cap })
    }

    /// The parameters of `home`.
    pub fn parameters(&self, home: HostId) -> RampParameters {
        let Bidder { ramp: Ramp { low, high }, policy, .. } = self.bidders[home];
        RampParameters {
            range_low: TemperatureDifference(-low.range),
            range_high: TemperatureDifference(high.range),
            ramp_low: low.slope,
            ramp_high: high.slope,
            response_timeout: policy.response_timeout,
            on_timeout: policy.on_timeout,
            attempts: policy.attempts,
            without_reply: policy.without_reply,
        }
    }

    /// What `home` bids for `demand` when its air is at `air`, knowing the market from `heard`.
    pub fn order(
        &self,
        home: HostId,
        comfort: Comfort,
        air: Temperature,
        demand: Power,
        heard: Quote,
    ) -> Order {
        self.bidders[home].ramp.bid(comfort.strain(air), demand, heard, self.price_cap)
    }

    /// Where `home` puts its setpoint at the price of `quote`.
    pub fn setpoint(&self, home: HostId, comfort: Comfort, quote: Quote) -> Temperature {
        comfort.at(self.bidders[home].ramp.tolerated(quote))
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
    fn new(ramp: Ramp, policy: Policy, heard: Quote) -> Self {
        let (comfort, order) = (Comfort::default(), Order::default());
        Self { ramp, policy, heard, round: 0, comfort, attempts: 0, order, late_after: None }
    }

    #[inline]
    fn handle(&mut self, now: SimTime, input: Input, cap: f64, mut act: impl FnMut(Action)) {
        let Policy { response_timeout, attempts, on_timeout, without_reply } = self.policy;
        match (input, self.late_after) {
            (Input::RoundStart { round, air, mode, base, demand, .. }, unanswered) => {
                self.comfort = Comfort { mode, base };
                if unanswered.is_some() && without_reply == WithoutReply::Base {
                    act(self.adjust(0.0));
                }
                self.order = self.ramp.bid(self.comfort.strain(air), demand, self.heard, cap);
                (self.round, self.attempts) = (round, 0);
            }
            (_, None) => return,
            (Input::Reply { round, .. }, _) if round != self.round => return,
            // The delayed-bid-response bug: the price is in hand, but the round is taken for lost.
            (Input::Reply { .. }, Some(late)) if now > late && on_timeout == OnTimeout::Rebid => {}
            (Input::Reply { quote, .. }, _) => {
                self.heard = quote;
                return act(self.adjust(self.ramp.tolerated(quote)));
            }
            (Input::Timer, _) if on_timeout == OnTimeout::Retry && self.attempts >= attempts => {
                return act(self.adjust(match without_reply {
                    WithoutReply::Keep => self.ramp.tolerated(self.heard),
                    WithoutReply::Base => 0.0,
                }));
            }
            (Input::Timer, _) => {}
        }
        let late = now + response_timeout;
        (self.late_after, self.attempts) = (Some(late), self.attempts.saturating_add(1));
        act(Action::Bid { round: self.round, order: self.order });
        if matches!(on_timeout, OnTimeout::Resend | OnTimeout::Retry) {
            act(Action::SetTimer(late));
        }
    }

    /// Ends the round with the setpoint at `strain`.
    #[inline]
    fn adjust(&mut self, strain: f64) -> Action {
        self.late_after = None;
        Action::SetSetpoint { round: self.round, setpoint: self.comfort.at(strain) }
    }
}

//! The built-in controller: GridLAB-D's ramp, and four ways to treat a late reply.

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, Failure, HostId, Hosts, PerHost, SimTime};

use crate::book::PRICE_STEP;
use crate::{Action, Bidding, Controller, Input, OnTimeout, Order, Quote, Settings};

/// One home's line from temperature to price and back. Temperatures are in °C.
#[derive(Clone, Copy, Debug)]
struct Ramp {
    base: f64,
    /// How far the setpoint may move down and up; neither is negative.
    below: f64,
    above: f64,
    /// Standard deviations of price from the base to either end.
    slope: f64,
}

impl Ramp {
    fn bid(self, air: Temperature, demand: Power, market: Quote, cap: f64) -> Order {
        let excess = air.0 - self.base;
        let range = if excess > 0.0 { self.above } else { self.below };
        let price = match excess {
            _ if excess < -self.below => return Order::default(),
            _ if excess > self.above => cap,
            _ if range == 0.0 || market.deviation < PRICE_STEP => market.mean,
            _ => market.mean + excess * self.slope * market.deviation / range,
        };
        Order { price, quantity: demand.0 }
    }

    fn setpoint(self, quote: Quote) -> Temperature {
        if quote.deviation < PRICE_STEP {
            return Temperature(self.base);
        }
        let reach = ((quote.price - quote.mean) / (self.slope * quote.deviation)).clamp(-1.0, 1.0);
        Temperature(self.base + reach * if reach > 0.0 { self.above } else { self.below })
    }
}

#[derive(Clone, Copy, Debug)]
struct Bidder {
    ramp: Ramp,
    /// The last reply that it acted on: all that it knows of the market.
    heard: Quote,
    round: u32,
    attempts: u16,
    order: Order,
    /// When the reply to its latest bid becomes late; `None` once it has acted on one.
    late_after: Option<SimTime>,
}

/// Bids more the warmer the home is, and lets the home get warmer the more power costs.
#[derive(Clone, Debug)]
pub struct RampController {
    bidders: PerHost<Bidder>,
    price_cap: f64,
    response_timeout: Duration,
    on_timeout: OnTimeout,
    attempts: u16,
}

impl RampController {
    /// Draws each home's ramp from its group's settings.
    pub fn new(settings: &Settings, homes: &Homes, hosts: &Hosts, seed: Key) -> Self {
        let keys = ["range_low", "range_high", "ramp"].map(|purpose| seed.named(purpose));
        let groups: Vec<_> = (settings.homes.iter())
            .filter_map(|(name, bidding)| Some((hosts.select(name)?, bidding)))
            .collect();
        let default = Bidding::default();
        let bidders = PerHost::from_fn(homes.hosts(), |home| {
            let group = groups.iter().find(|(members, _)| members.contains(home));
            let bidding = group.map_or(&default, |(_, bidding)| bidding);
            let name = hosts.name(home).to_string();
            let [low, high, slope] = keys.map(|key| key.named(&name));
            Bidder::new(
                Ramp {
                    base: homes.base_setpoint(home).0,
                    below: -bidding.range_low.sample(low).0,
                    above: bidding.range_high.sample(high).0,
                    slope: bidding.ramp.sample(slope),
                },
                Quote::initial(&settings.market),
            )
        });
        Self {
            bidders,
            price_cap: settings.market.price_cap,
            response_timeout: settings.controller.response_timeout,
            on_timeout: settings.controller.on_timeout,
            attempts: settings.controller.attempts,
        }
    }

    #[inline]
    fn handle(&mut self, now: SimTime, home: HostId, input: Input, mut act: impl FnMut(Action)) {
        let bidder = &mut self.bidders[home];
        match (input, bidder.late_after) {
            (Input::RoundStart { round, air, demand, .. }, _) => {
                (bidder.round, bidder.attempts) = (round, 0);
                bidder.order = bidder.ramp.bid(air, demand, bidder.heard, self.price_cap);
            }
            (_, None) => return,
            (Input::Reply { round, .. }, _) if round != bidder.round => return,
            // The delayed-bid-response bug: the price is in hand, but the round is taken for lost.
            (Input::Reply { .. }, Some(late))
                if now > late && self.on_timeout == OnTimeout::Rebid => {}
            (Input::Reply { round, quote }, _) => {
                (bidder.heard, bidder.late_after) = (quote, None);
                return act(Action::SetSetpoint { round, setpoint: bidder.ramp.setpoint(quote) });
            }
            (Input::Timer, _)
                if self.on_timeout == OnTimeout::Retry && bidder.attempts >= self.attempts =>
            {
                bidder.late_after = None;
                let setpoint = Temperature(bidder.ramp.base);
                return act(Action::SetSetpoint { round: bidder.round, setpoint });
            }
            (Input::Timer, _) => {}
        }
        let late = now + self.response_timeout;
        (bidder.late_after, bidder.attempts) = (Some(late), bidder.attempts.saturating_add(1));
        act(Action::Bid { round: bidder.round, order: bidder.order });
        if matches!(self.on_timeout, OnTimeout::Resend | OnTimeout::Retry) {
            act(Action::SetTimer(late));
        }
    }
}

impl Bidder {
    fn new(ramp: Ramp, heard: Quote) -> Self {
        Self { ramp, heard, round: 0, attempts: 0, order: Order::default(), late_after: None }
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
            self.handle(now, home, input, |action| actions.push((home, action)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAMP: Ramp = Ramp { base: 24.0, below: 1.0, above: 2.0, slope: 2.0 };
    const MARKET: Quote = Quote { price: 0.5, mean: 0.5, deviation: 0.125 };

    #[test]
    fn the_bid_rises_with_the_temperature() {
        let bids = [22.5, 23.0, 24.0, 25.0, 26.5]
            .map(|air| RAMP.bid(Temperature(air), Power(3e3), MARKET, 9.0));
        assert_eq!(bids.map(|bid| bid.quantity), [0.0, 3e3, 3e3, 3e3, 3e3]);
        assert_eq!(bids.map(|bid| bid.price)[1..], [0.25, 0.5, 0.625, 9.0]);
    }

    #[test]
    fn the_setpoint_follows_the_price_but_stays_in_range() {
        let setpoints =
            [-1e9, 0.375, 0.5, 0.625, 1e9].map(|price| RAMP.setpoint(Quote { price, ..MARKET }).0);
        assert_eq!(setpoints, [23.0, 23.5, 24.0, 25.0, 26.0]);
        assert_eq!(RAMP.setpoint(Quote { price: 9.0, deviation: 0.0, ..MARKET }).0, 24.0);
    }

    /// What a home does, at the given seconds, after bidding for round 1 at second 0.
    fn conduct(on_timeout: OnTimeout, inputs: &[(u64, Input)]) -> Vec<&'static str> {
        let mut controller = RampController {
            bidders: PerHost::new(HostId(0), vec![Bidder::new(RAMP, MARKET)]),
            price_cap: 1.0,
            response_timeout: Duration::from_secs(30),
            on_timeout,
            attempts: 2,
        };
        let start = Input::RoundStart {
            round: 1,
            air: Temperature(24.0),
            demand: Power(3e3),
            turned_on: false,
        };
        let mut actions = Vec::new();
        for &(second, input) in [(0, start)].iter().chain(inputs) {
            let now = SimTime::ZERO + Duration::from_secs(second);
            controller.react(now, &[(HostId(0), input)], &mut actions).unwrap();
        }
        let name = |(_, action): &(HostId, Action)| match action {
            Action::Bid { .. } => "bid",
            Action::SetSetpoint { .. } => "adjust",
            Action::SetTimer(_) => "timer",
        };
        actions.iter().map(name).collect()
    }

    #[test]
    fn the_four_answers_to_a_late_reply() {
        let reply = Input::Reply { round: 1, quote: MARKET };
        assert_eq!(conduct(OnTimeout::Wait, &[(55, reply)]), ["bid", "adjust"]);
        assert_eq!(conduct(OnTimeout::Rebid, &[(30, reply)]), ["bid", "adjust"]);
        assert_eq!(
            conduct(OnTimeout::Rebid, &[(55, reply), (56, reply)]),
            ["bid", "bid", "adjust"]
        );
        assert_eq!(
            conduct(OnTimeout::Resend, &[(30, Input::Timer), (55, reply), (60, Input::Timer)]),
            ["bid", "timer", "bid", "timer", "adjust"]
        );
        assert_eq!(
            conduct(OnTimeout::Retry, &[(30, Input::Timer), (60, Input::Timer), (61, reply)]),
            ["bid", "timer", "bid", "timer", "adjust"]
        );
    }

    #[test]
    fn stale_and_repeated_replies_are_passed_over() {
        let reply = |round| Input::Reply { round, quote: MARKET };
        assert_eq!(conduct(OnTimeout::Wait, &[(5, reply(0))]), ["bid"]);
        assert_eq!(conduct(OnTimeout::Wait, &[(10, reply(1)), (11, reply(1))]), ["bid", "adjust"]);
    }
}

//! GridLAB-D's ramp: one home's line from temperature to price and back.

use gridwitness_power_sim::Mode;
use gridwitness_sim_core::quantity::{Power, Temperature};

use crate::book::PRICE_STEP;
use crate::{Order, Quote};

/// A line in two halves. Both work on the *strain*: the kelvins by which a home is warmer than
/// its base setpoint when it cools, or colder when it heats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ramp {
    /// Where power is cheap.
    pub(super) low: Half,
    /// Where it is dear.
    pub(super) high: Half,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Half {
    /// How far the setpoint may move; not negative.
    pub(super) range: f64,
    /// Standard deviations of price from the base to the end of the range.
    pub(super) slope: f64,
}

/// What a home's occupants ask for in one round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comfort {
    /// Whether the home is cooling or heating.
    pub mode: Mode,
    /// Their setpoint in that mode.
    pub base: Temperature,
}

impl Default for Comfort {
    fn default() -> Self {
        Self { mode: Mode::Cooling, base: Temperature(0.0) }
    }
}

impl Comfort {
    #[inline]
    pub(super) fn strain(self, air: Temperature) -> f64 {
        (air.0 - self.base.0) * self.strain_per_kelvin()
    }

    /// The temperature that has this `strain`.
    #[inline]
    pub(super) fn at(self, strain: f64) -> Temperature {
        Temperature(self.base.0 + strain * self.strain_per_kelvin())
    }

    #[inline]
    fn strain_per_kelvin(self) -> f64 {
        match self.mode {
            Mode::Cooling => 1.0,
            Mode::Heating => -1.0,
        }
    }
}

impl Ramp {
    #[inline]
    pub(super) fn bid(self, strain: f64, demand: Power, market: Quote, cap: f64) -> Order {
        let Half { range, slope } = if strain > 0.0 { self.high } else { self.low };
        let price = match strain {
            _ if strain < -self.low.range => return Order::default(),
            _ if strain > self.high.range => cap,
            _ if range == 0.0 || market.deviation < PRICE_STEP => market.mean,
            _ => market.mean + strain * slope * market.deviation / range,
        };
        Order { price, quantity: demand.0 }
    }

    /// The strain that the home puts up with at this price.
    #[inline]
    pub(super) fn tolerated(self, quote: Quote) -> f64 {
        if quote.deviation < PRICE_STEP {
            return 0.0;
        }
        let Half { range, slope } = if quote.price > quote.mean { self.high } else { self.low };
        ((quote.price - quote.mean) / (slope * quote.deviation)).clamp(-1.0, 1.0) * range
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAMP: Ramp =
        Ramp { low: Half { range: 1.0, slope: 1.0 }, high: Half { range: 2.0, slope: 2.0 } };
    const MARKET: Quote = Quote { price: 0.5, mean: 0.5, deviation: 0.125 };

    #[test]
    fn the_bid_rises_with_the_strain() {
        let bids =
            [-1.5, -1.0, 0.0, 1.0, 2.5].map(|strain| RAMP.bid(strain, Power(3e3), MARKET, 9.0));
        assert_eq!(bids.map(|bid| bid.quantity), [0.0, 3e3, 3e3, 3e3, 3e3]);
        assert_eq!(bids.map(|bid| bid.price)[1..], [0.375, 0.5, 0.625, 9.0]);
    }

    #[test]
    fn the_setpoint_follows_the_price_but_stays_in_range() {
        let strains =
            [-1e9, 0.4375, 0.5, 0.625, 1e9].map(|price| RAMP.tolerated(Quote { price, ..MARKET }));
        assert_eq!(strains, [-1.0, -0.5, 0.0, 1.0, 2.0]);
        assert_eq!(RAMP.tolerated(Quote { price: 9.0, deviation: 0.0, ..MARKET }), 0.0);
    }
}

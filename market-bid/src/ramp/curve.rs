//! GridLAB-D's ramp: one home's line from temperature to price and back.

use gridwitness_power_sim::Mode;
use gridwitness_sim_core::quantity::Temperature;

use crate::Quote;
use crate::book::PRICE_STEP;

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
        (air.0 - self.base.0) * self.mode.sign()
    }

    /// The temperature that has this `strain`.
    #[inline]
    pub(super) fn at(self, strain: f64) -> Temperature {
        Temperature(self.base.0 + strain * self.mode.sign())
    }
}

impl Ramp {
    /// The strain within the range that is nearest to `strain`.
    #[inline]
    pub(super) fn clamp(self, strain: f64) -> f64 {
        strain.clamp(-self.low.range, self.high.range)
    }

    /// What the home would pay at a `strain` within its range.
    #[inline]
    pub(super) fn price(self, strain: f64, market: Quote) -> f64 {
        let Half { range, slope } = if strain > 0.0 { self.high } else { self.low };
        match range == 0.0 || market.deviation < PRICE_STEP {
            true => market.mean,
            false => market.mean + strain * slope * market.deviation / range,
        }
    }

    /// The strain that the home puts up with at this price. At the `cap` that is all of its range,
    /// even once the cap is the only price in the statistics.
    #[inline]
    pub(super) fn tolerated(self, quote: Quote, cap: f64) -> f64 {
        if quote.price >= cap {
            return self.high.range;
        }
        if quote.deviation < PRICE_STEP {
            return 0.0;
        }
        let Half { range, slope } = if quote.price > quote.mean { self.high } else { self.low };
        ((quote.price - quote.mean) / (slope * quote.deviation)).clamp(-1.0, 1.0) * range
    }

    /// The statistics nearest to `market` under which the whole ramp rises, and stays below `cap`.
    ///
    /// Steady prices would flatten it, and lasting scarcity would lift it to the cap. Either way
    /// the auction could no longer tell the homes that can wait from those that cannot.
    #[inline]
    pub(super) fn fitted(self, market: Quote, cap: f64) -> Quote {
        let top = cap - PRICE_STEP;
        let mean = market.mean.min(top - self.high.slope * PRICE_STEP);
        let deviation = market.deviation.min((top - mean) / self.high.slope).max(PRICE_STEP);
        Quote { mean, deviation, ..market }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAMP: Ramp =
        Ramp { low: Half { range: 1.0, slope: 1.0 }, high: Half { range: 2.0, slope: 2.0 } };
    const MARKET: Quote = Quote { price: 0.5, mean: 0.5, deviation: 0.125 };

    #[test]
    fn the_price_rises_with_the_strain() {
        let prices = [-1.0, 0.0, 1.0, 2.0].map(|strain| RAMP.price(strain, MARKET));
        assert_eq!(prices, [0.375, 0.5, 0.625, 0.75]);
    }

    #[test]
    fn the_setpoint_follows_the_price_but_stays_in_range() {
        let tolerated =
            |price, deviation| RAMP.tolerated(Quote { price, deviation, ..MARKET }, 9.0);
        let strains = [-9.0, 0.4375, 0.5, 0.625, 8.0].map(|price| tolerated(price, 0.125));
        assert_eq!(strains, [-1.0, -0.5, 0.0, 1.0, 2.0]);
        assert_eq!([tolerated(8.0, 0.0), tolerated(9.0, 0.0)], [0.0, 2.0]);
    }

    #[test]
    fn a_fitted_ramp_rises_below_the_cap_whatever_the_statistics() {
        assert_eq!(RAMP.fitted(MARKET, 1.0), MARKET);
        for (mean, deviation) in [(0.5, 0.0), (0.8, 0.4), (1.0, 0.0), (1.0, 0.3)] {
            let market = RAMP.fitted(Quote { mean, deviation, ..MARKET }, 1.0);
            let prices = [-1.0, 0.0, 1.0, 2.0].map(|strain| RAMP.price(strain, market));
            assert!(prices.is_sorted_by(|a, b| a < b) && prices[3] < 1.0, "{prices:?}");
        }
    }
}

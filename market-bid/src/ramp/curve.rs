//! GridLAB-D's ramp: one home's line from temperature to price and back, and the bids and setpoints
//! that follow from it under each kind of dispatch.

use gridwitness_power_sim::{Availability, Mode};
use gridwitness_sim_core::quantity::{Power, Temperature};

use crate::book::PRICE_STEP;
use crate::{Action, Dispatch, Input, Order, Quote};

/// A line in two halves. Both work on an *offset*: the kelvins by which a home is warmer than
/// its base setpoint when it cools, or colder when it heats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ramp {
    /// Where power is cheap.
    pub(super) low: RampSide,
    /// Where it is dear.
    pub(super) high: RampSide,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RampSide {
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
    pub(super) fn offset(self, air: Temperature) -> f64 {
        (air.0 - self.base.0) * self.mode.sign()
    }

    /// The temperature that has this `offset`.
    #[inline]
    pub(super) fn at(self, offset: f64) -> Temperature {
        Temperature(self.base.0 + offset * self.mode.sign())
    }
}

impl Ramp {
    /// The offset within the range that is nearest to `offset`.
    #[inline]
    fn clamp(self, offset: f64) -> f64 {
        offset.clamp(-self.low.range, self.high.range)
    }

    /// What the home would pay at an `offset` within its range.
    #[inline]
    pub(super) fn price(self, offset: f64, market: Quote) -> f64 {
        let RampSide { range, slope } = if offset > 0.0 { self.high } else { self.low };
        match range == 0.0 || market.deviation < PRICE_STEP {
            true => market.mean,
            false => market.mean + offset * slope * market.deviation / range,
        }
    }

    /// The offset that the home puts up with at this price. At the `cap` that is all of its range,
    /// even once the cap is the only price in the statistics.
    #[inline]
    fn tolerated(self, quote: Quote, cap: f64) -> f64 {
        if quote.price >= cap {
            return self.high.range;
        }
        if quote.deviation < PRICE_STEP {
            return 0.0;
        }
        let RampSide { range, slope } = if quote.price > quote.mean { self.high } else { self.low };
        ((quote.price - quote.mean) / (slope * quote.deviation)).clamp(-1.0, 1.0) * range
    }

    /// The statistics nearest to `market` under which the whole ramp rises, and stays below `cap`.
    ///
    /// Steady prices would flatten it, and lasting scarcity would lift it to the cap. Either way
    /// the auction could no longer tell the homes that can wait from those that cannot.
    #[inline]
    fn fitted(self, market: Quote, cap: f64) -> Quote {
        let top = cap - PRICE_STEP;
        let mean = market.mean.min(top - self.high.slope * PRICE_STEP);
        let deviation = market.deviation.min((top - mean) / self.high.slope).max(PRICE_STEP);
        Quote { mean, deviation, ..market }
    }
}

/// One home's ramp, and how it is applied.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strategy {
    pub(super) ramp: Ramp,
    pub(super) dispatch: Dispatch,
    pub(super) predictive: bool,
}

/// A home's bid for one round, with what it needs to act on the reply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Offer {
    /// What it bids.
    pub order: Order,
    /// What its occupants ask for.
    pub comfort: Comfort,
    /// Half the deadband, if the bid allows for that.
    shift: f64,
    /// A unit that draws nothing, such as a furnace with no fan, has nothing to win.
    draws_power: bool,
    /// It is running, and could not stop and start again in time to keep its range.
    cannot_stop: bool,
}

impl Strategy {
    /// The offer at the `start` of a round, by the statistics of the `last_quote`.
    #[inline(always)]
    pub(super) fn offer(self, start: &Input, last_quote: Quote, cap: f64) -> Offer {
        let &Input::RoundStart {
            air,
            mode,
            base,
            deadband,
            demand,
            power,
            availability,
            running,
            ..
        } = start
        else {
            return Offer::default();
        };
        let (ramp, comfort) = (self.ramp, Comfort { mode, base });
        let (offset, shift) =
            (comfort.offset(air), if self.predictive { deadband.0 / 2.0 } else { 0.0 });
        let (price, quantity) = match self.dispatch {
            Dispatch::Award => {
                // A running unit bids higher than an idle one, which spares it starts.
                let offset = ramp.clamp(if running { offset + shift } else { offset - shift });
                let price = match availability {
                    Availability::Flexible => {
                        Some(ramp.price(offset, ramp.fitted(last_quote, cap)))
                    }
                    Availability::MustRun => Some(cap),
                    Availability::MustRest => None,
                };
                (price, power)
            }
            Dispatch::Setpoint => {
                let (early_stop, early_start) = if running { (shift, 0.0) } else { (0.0, shift) };
                let price = match offset {
                    _ if offset < early_stop - ramp.low.range => None,
                    _ if offset > ramp.high.range - early_start => Some(cap),
                    _ => Some(ramp.price(offset, last_quote)),
                };
                (price, demand)
            }
        };
        let order = price.map_or(Order::default(), |price| Order { price, quantity: quantity.0 });
        let cannot_stop = running && availability == Availability::MustRun;
        Offer { order, comfort, shift, draws_power: power.0 > 0.0, cannot_stop }
    }

    /// The move of the thermostat in `round`, after `offer` was answered with `quote` and `award`.
    /// With no award, the home goes by the price alone.
    #[inline(always)]
    pub(super) fn answer(
        self,
        round: u32,
        offer: Offer,
        quote: Quote,
        award: Option<Power>,
        cap: f64,
    ) -> Action {
        let (ramp, Offer { order, comfort, shift, draws_power, cannot_stop }) = (self.ramp, offer);
        match self.dispatch {
            Dispatch::Award => {
                let setpoint = comfort.at(ramp.tolerated(ramp.fitted(quote, cap), cap));
                match award {
                    Some(Power(award)) if draws_power => {
                        let run = cannot_stop || (award > 0.0 && award >= order.quantity / 2.0);
                        Action::Dispatch { round, setpoint, run }
                    }
                    _ => Action::SetSetpoint { round, setpoint },
                }
            }
            Dispatch::Setpoint => {
                let shift = match award {
                    None => 0.0,
                    Some(_) if order.price > quote.price => -shift,
                    Some(_) => shift,
                };
                let setpoint = comfort.at(ramp.clamp(ramp.tolerated(quote, cap) + shift));
                Action::SetSetpoint { round, setpoint }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAMP: Ramp = Ramp {
        low: RampSide { range: 1.0, slope: 1.0 },
        high: RampSide { range: 2.0, slope: 2.0 },
    };
    const MARKET: Quote = Quote { price: 0.5, mean: 0.5, deviation: 0.125 };

    #[test]
    fn the_price_rises_with_the_offset() {
        let prices = [-1.0, 0.0, 1.0, 2.0].map(|offset| RAMP.price(offset, MARKET));
        assert_eq!(prices, [0.375, 0.5, 0.625, 0.75]);
    }

    #[test]
    fn the_setpoint_follows_the_price_but_stays_in_range() {
        let tolerated =
            |price, deviation| RAMP.tolerated(Quote { price, deviation, ..MARKET }, 9.0);
        let offsets = [-9.0, 0.4375, 0.5, 0.625, 8.0].map(|price| tolerated(price, 0.125));
        assert_eq!(offsets, [-1.0, -0.5, 0.0, 1.0, 2.0]);
        assert_eq!([tolerated(8.0, 0.0), tolerated(9.0, 0.0)], [0.0, 2.0]);
    }

    #[test]
    fn a_fitted_ramp_rises_below_the_cap_whatever_the_statistics() {
        assert_eq!(RAMP.fitted(MARKET, 1.0), MARKET);
        for (mean, deviation) in [(0.5, 0.0), (0.8, 0.4), (1.0, 0.0), (1.0, 0.3)] {
            let market = RAMP.fitted(Quote { mean, deviation, ..MARKET }, 1.0);
            let prices = [-1.0, 0.0, 1.0, 2.0].map(|offset| RAMP.price(offset, market));
            assert!(prices.is_sorted_by(|a, b| a < b) && prices[3] < 1.0, "{prices:?}");
        }
    }
}

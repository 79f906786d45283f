//! The steps that a home's devices add to its bid, and their prices.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gridwitness_power_sim::devices::{Kind, Prospect};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, PerHost};

use crate::book::PRICE_STEP;
use crate::{Order, Quote};

/// Standard deviations of price from the mean to the bid of a device that is nearly out of time or
/// of heat. One that has plenty bids as far below.
const SLOPE: f64 = 2.0;
/// The same for a battery, which is to use all of its range on an ordinary day.
const BATTERY_SLOPE: f64 = 1.0;

/// What one device would buy and sell in a round. A quantity of zero is no order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// What it would draw.
    pub buy: Order,
    /// What it would supply.
    pub sell: Order,
}

/// The devices' part of one home's bid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Steps {
    /// In the order of [`Kind::ALL`].
    pub each: [Step; Kind::COUNT],
    /// What the devices that bid drew as the round began, less what they supplied.
    pub running: Power,
}

impl Step {
    /// The step of a device with this `prospect`, by the statistics of the last `quote`.
    pub(crate) fn of(prospect: Prospect, quote: Quote, cap: f64) -> Self {
        let Prospect { draw, supply, need, is_urgent, loss, .. } = prospect;
        let order =
            |price: f64, Power(quantity)| Order { price, quantity }.within(cap - PRICE_STEP);
        let Some(need) = need else {
            // Sunlight costs nothing, and cannot be kept.
            return Self { sell: order(0.0, supply), ..Self::default() };
        };
        let slope = if loss > 0.0 { BATTERY_SLOPE } else { SLOPE };
        let worth = quote.mean + slope * quote.deviation.max(PRICE_STEP) * (2.0 * need - 1.0);
        // A battery trades only across a spread that pays for its losses.
        let margin = worth.abs() * loss / 2.0;
        let buy = order((worth - margin).min(cap - 2.0 * PRICE_STEP), draw);
        Self {
            buy: if is_urgent { Order { price: cap, ..buy } } else { buy },
            sell: order((worth + margin).max(buy.price + PRICE_STEP), supply),
        }
    }
}

/// The steps of each home's latest bid.
///
/// A `Bid` stands for them and does not hold them, which keeps the packets of all other runs small.
/// The auction reads them only as that bid arrives in time, before the next round replaces them.
#[derive(Clone, Debug)]
pub(crate) struct Attachments(Arc<PerHost<Mutex<Steps>>>);

impl Attachments {
    pub(crate) fn new(homes: HostRange) -> Self {
        Self(PerHost::from_fn(homes, |_| Mutex::default()).into())
    }

    pub(crate) fn of(&self, home: HostId) -> MutexGuard<'_, Steps> {
        self.0[home].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn battery(need: f64, quote: Quote) -> Step {
        let mut prospect = Prospect::default();
        (prospect.draw, prospect.supply) = (Power(5e3), Power(5e3));
        (prospect.need, prospect.loss) = (Some(need), 0.1);
        Step::of(prospect, quote, 1.0)
    }

    #[test]
    fn an_emptier_battery_asks_more_and_never_trades_with_itself() {
        for (mean, deviation) in [(0.1, 0.02), (0.0, 0.0), (-0.2, 0.1), (1.0, 0.3)] {
            let [full, empty] =
                [0.0, 1.0].map(|need| battery(need, Quote::new(0.0, mean, deviation)));
            assert!(full.buy.price < empty.buy.price, "{mean}");
            assert!(
                [full, empty].iter().all(|it| it.buy.price < it.sell.price && it.sell.price < 1.0)
            );
        }
    }
}

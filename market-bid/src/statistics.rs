//! The rolling mean and standard deviation of the cleared price.

use crate::{Dispatch, MarketSettings, Quote, Settings};

/// The rolling mean and standard deviation of the cleared price.
///
/// The window starts full of the initial price, and the initial deviation stands until the last
/// of those has left it.
#[derive(Clone, Debug)]
pub struct PriceStatistics {
    initial: Quote,
    /// Prices from here up are left out. The cap is no bidder's value, and one round at it would
    /// widen every ramp, and so raise prices, for days.
    ignored_from: f64,
    /// A ring of prices less the initial one, which keeps the sums small.
    window: Vec<f64>,
    seen: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl PriceStatistics {
    /// The statistics before the first clearing.
    pub fn new(settings: &Settings) -> Self {
        let market = &settings.market;
        Self {
            initial: Quote::initial(market),
            ignored_from: match settings.controller.dispatch {
                Dispatch::Award => market.price_cap,
                Dispatch::Setpoint => f64::INFINITY,
            },
            window: vec![0.0; market.window() as usize],
            seen: 0,
            sum: 0.0,
            sum_of_squares: 0.0,
        }
    }

    /// Takes in a new price, and quotes it with the statistics that include it.
    pub fn quote(&mut self, price: f64) -> Quote {
        if price < self.ignored_from {
            self.add(price);
        }
        let size = self.window.len();
        let mean = self.sum / size as f64;
        let variance = (self.sum_of_squares / size as f64 - mean * mean).max(0.0);
        let deviation = if self.seen < size { self.initial.deviation } else { variance.sqrt() };
        Quote { price, mean: self.initial.price + mean, deviation }
    }

    fn add(&mut self, price: f64) {
        let (size, newest) = (self.window.len(), price - self.initial.price);
        let oldest = std::mem::replace(&mut self.window[self.seen % size], newest);
        self.seen += 1;
        if self.seen.is_multiple_of(size) {
            // Start afresh once a lap, so that rounding cannot build up.
            self.sum = self.window.iter().sum();
            self.sum_of_squares = self.window.iter().map(|x| x * x).sum();
        } else {
            self.sum += newest - oldest;
            self.sum_of_squares += newest * newest - oldest * oldest;
        }
    }
}

impl Quote {
    /// What everybody assumes before the first clearing.
    pub fn initial(market: &MarketSettings) -> Self {
        Self {
            price: market.initial_price,
            mean: market.initial_price,
            deviation: market.initial_deviation,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two rounds long, and full of ones.
    fn statistics() -> PriceStatistics {
        let mut settings = Settings::default();
        let market = &mut settings.market;
        (market.initial_price, market.initial_deviation, market.price_cap) = (1.0, 7.0, 10.0);
        market.statistics_window = market.period * 2;
        PriceStatistics::new(&settings)
    }

    #[test]
    fn the_window_fills_and_then_rolls() {
        let mut statistics = statistics();
        let quotes = [3.0, 5.0, 9.0, 9.0].map(|price| statistics.quote(price));
        assert_eq!(quotes.map(|quote| quote.mean), [2.0, 4.0, 7.0, 9.0]);
        assert_eq!(quotes.map(|quote| quote.deviation), [7.0, 1.0, 2.0, 0.0]);
    }

    #[test]
    fn a_round_at_the_cap_is_left_out() {
        let mut statistics = statistics();
        let quotes = [3.0, 10.0, 5.0].map(|price| statistics.quote(price));
        assert_eq!(quotes.map(|quote| quote.mean), [2.0, 2.0, 4.0]);
    }
}

//! The rolling mean and standard deviation of the cleared price.

use crate::{MarketSettings, Quote};

/// The rolling mean and standard deviation of the cleared price.
///
/// The window starts full of the initial price, and the initial deviation stands until the last
/// of those has left it.
#[derive(Clone, Debug)]
pub struct PriceStatistics {
    initial: Quote,
    /// A ring of prices less the initial one, which keeps the sums small.
    window: Vec<f64>,
    seen: usize,
    sum: f64,
    sum_of_squares: f64,
}

impl PriceStatistics {
    /// The statistics before the first clearing.
    pub fn new(market: &MarketSettings) -> Self {
        let window = vec![0.0; market.window() as usize];
        Self { initial: Quote::initial(market), window, seen: 0, sum: 0.0, sum_of_squares: 0.0 }
    }

    /// Takes in a new price, and quotes it with the statistics that include it.
    pub fn quote(&mut self, price: f64) -> Quote {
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
        let mean = self.sum / size as f64;
        let variance = (self.sum_of_squares / size as f64 - mean * mean).max(0.0);
        let deviation = if self.seen < size { self.initial.deviation } else { variance.sqrt() };
        Quote { price, mean: self.initial.price + mean, deviation }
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

    #[test]
    fn the_window_fills_and_then_rolls() {
        let mut market =
            MarketSettings { initial_price: 1.0, initial_deviation: 7.0, ..Default::default() };
        market.statistics_window = market.period * 2;
        let mut statistics = PriceStatistics::new(&market);
        let quotes = [3.0, 5.0, 9.0, 9.0].map(|price| statistics.quote(price));
        assert_eq!(quotes.map(|quote| quote.mean), [2.0, 4.0, 7.0, 9.0]);
        assert_eq!(quotes.map(|quote| quote.deviation), [7.0, 1.0, 2.0, 0.0]);
    }
}

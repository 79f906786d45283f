//! Abstract time: just enough ticks to put the timeouts of all rates in order (Cadena, 5.4).

use crate::value::gcd;

/// Counts ticks through one hyperperiod, after which all rates time out together again.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    /// The ticks between two timeouts of each rate group.
    periods: Vec<u64>,
    pub(super) cycle: u64,
}

impl Clock {
    /// None if the ticks of `rates`, which are above zero, are too many to count.
    pub(super) fn new(rates: &[u32]) -> Option<Self> {
        let rates = rates.iter().copied().map(u64::from);
        let ticks =
            rates.clone().try_fold(1, |ticks, rate| rate.checked_mul(ticks / gcd(ticks, rate)))?;
        let cycle = ticks / rates.clone().reduce(gcd)?;
        Some(Self { periods: rates.map(|rate| ticks / rate).collect(), cycle })
    }

    /// The rate groups that time out at `tick`.
    pub(super) fn due(&self, tick: u64) -> impl Iterator<Item = usize> {
        (0..self.periods.len()).filter(move |&group| tick.is_multiple_of(self.periods[group]))
    }

    /// The first tick after `tick` at which any does.
    pub(super) fn after(&self, tick: u64) -> u64 {
        let next = self.periods.iter().map(|period| (tick / period + 1) * period).min();
        next.unwrap_or_default() % self.cycle
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn five_ten_and_fifteen_hertz_have_the_papers_six_ticks() {
        let clock = Clock::new(&[15, 10, 5]).unwrap();
        let ticks = std::iter::successors(Some(0), |&tick| Some(clock.after(tick)));
        let frames = ticks.take(5).map(|tick| (tick, Vec::from_iter(clock.due(tick))));
        let expected = [(0, vec![0, 1, 2]), (2, vec![0]), (3, vec![1]), (4, vec![0])];
        assert!(frames.eq(expected.iter().cloned().cycle().take(5)));
        assert_eq!(clock.cycle, 6);
    }

    #[test]
    fn ticks_beyond_counting_are_refused() {
        assert!(Clock::new(&[u32::MAX, u32::MAX - 1, u32::MAX - 2]).is_none());
    }
}

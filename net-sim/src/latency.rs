//! How long packets took, in memory that does not grow with their number.

use std::iter::{Sum, repeat_n};

use gridwitness_sim_core::Duration;

/// Each doubling of the latency is cut into two to the power of this many buckets.
const PRECISION: u32 = 7;

/// The time from send to delivery, over the delivered packets of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    /// Since the last lap ended.
    lap: Lap,
    /// Before that.
    earlier: Lap,
    /// How many took about as long, from the shortest up to the longest. There are at most 7,424.
    buckets: Vec<u64>,
    /// The number of the first.
    first: usize,
}

/// The packets of one kind that were delivered in some stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lap {
    total_nanos: u128,
    /// How many there were.
    pub count: u64,
    /// The longest that one took.
    pub max: Duration,
}

impl Lap {
    /// Adds the packets of `other`.
    #[inline]
    pub fn absorb(&mut self, other: Self) {
        self.total_nanos += other.total_nanos;
        self.count += other.count;
        self.max = self.max.max(other.max);
    }

    /// The mean, rounded down to a nanosecond; zero if none was delivered.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.total_nanos / u128::from(self.count.max(1))) as u64)
    }
}

impl Latency {
    #[inline]
    pub(crate) fn record(&mut self, latencies: impl IntoIterator<Item = Duration>) {
        let mut lap = self.lap;
        for latency in latencies {
            let nanos = latency.as_nanos();
            lap.absorb(Lap { total_nanos: nanos.into(), count: 1, max: latency });
            let shift = (nanos | 1 << PRECISION).ilog2() - PRECISION;
            self.add(((shift as usize) << PRECISION) + (nanos >> shift) as usize, 1);
        }
        self.lap = lap;
    }

    #[inline]
    fn add(&mut self, bucket: usize, count: u64) {
        if bucket.wrapping_sub(self.first) >= self.buckets.len() {
            self.open(bucket);
        }
        self.buckets[bucket - self.first] += count;
    }

    #[cold]
    fn open(&mut self, bucket: usize) {
        let below = if self.buckets.is_empty() { 0 } else { self.first.saturating_sub(bucket) };
        if below > 0 || self.buckets.is_empty() {
            self.first = bucket;
        }
        self.buckets.splice(..0, repeat_n(0, below));
        self.buckets.resize(self.buckets.len().max(bucket + 1 - self.first), 0);
    }

    /// Gives the packets since the last call. The totals keep them.
    pub(crate) fn end_lap(&mut self) -> Lap {
        self.earlier.absorb(self.lap);
        std::mem::take(&mut self.lap)
    }

    fn all(&self) -> Lap {
        let mut all = self.earlier;
        all.absorb(self.lap);
        all
    }

    /// How many packets were delivered.
    pub fn delivered(&self) -> u64 {
        self.all().count
    }

    /// The mean, rounded down to a nanosecond; zero if none was delivered.
    pub fn mean(&self) -> Duration {
        self.all().mean()
    }

    /// The longest; zero if none was delivered.
    pub fn max(&self) -> Duration {
        self.all().max
    }

    /// The time within which `percent` of the packets arrived: never below the true value, and
    /// less than 0.8% above it. Zero if none was delivered.
    pub fn percentile(&self, percent: u8) -> Duration {
        let rank = (self.delivered() * u64::from(percent)).div_ceil(100).max(1);
        let mut seen = 0;
        let place = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        place.map_or(self.max(), |place| self.max().min(longest_in(self.first + place)))
    }
}

impl<'a> Sum<&'a Self> for Latency {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut sum, part| {
            sum.earlier.absorb(part.all());
            (part.first..).zip(&part.buckets).for_each(|(bucket, &count)| sum.add(bucket, count));
            sum
        })
    }
}

fn longest_in(bucket: usize) -> Duration {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    let leading = (bucket - (shift << PRECISION)) as u64;
    Duration::from_nanos(leading << shift | ((1 << shift) - 1))
}

#[cfg(test)]
mod tests {
    use gridwitness_sim_core::random::Key;

    use super::*;

    #[test]
    fn percentiles_lie_just_above_those_of_the_sorted_list() {
        let draw = |n| Key::new(n).bits() >> Key::new(n).with(1).below(64);
        let mut all = Vec::from_iter((0..998).map(draw).chain([0, u64::MAX]));
        let mut latency = Latency::default();
        assert_eq!(latency.percentile(50), Duration::ZERO);
        latency.record(all.iter().copied().map(Duration::from_nanos));
        all.sort();
        for percent in 1..=100 {
            let exact = all[10 * usize::from(percent) - 1];
            let found = latency.percentile(percent).as_nanos();
            assert!(found >= exact && found - exact <= exact / 128, "{found} for {exact}");
        }
        assert_eq!(latency.buckets.len(), 7_424);
    }
}

//! How long packets took, in memory that does not grow with their number.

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
    /// How many took about as long, up to the longest. There are at most 7,424.
    buckets: Vec<u64>,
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
    pub(crate) fn record(&mut self, latency: Duration) {
        let nanos = latency.as_nanos();
        self.lap.absorb(Lap { total_nanos: nanos.into(), count: 1, max: latency });
        let shift = (nanos | 1 << PRECISION).ilog2() - PRECISION;
        let bucket = ((shift as usize) << PRECISION) + (nanos >> shift) as usize;
        match self.buckets.get_mut(bucket) {
            Some(count) => *count += 1,
            None => self.open(bucket),
        }
    }

    #[cold]
    fn open(&mut self, bucket: usize) {
        self.buckets.resize(bucket, 0);
        self.buckets.push(1);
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
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        bucket.map_or(self.max(), |bucket| self.max().min(longest_in(bucket)))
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
        all.iter().for_each(|&nanos| latency.record(Duration::from_nanos(nanos)));
        all.sort();
        for percent in 1..=100 {
            let exact = all[10 * usize::from(percent) - 1];
            let found = latency.percentile(percent).as_nanos();
            assert!(found >= exact && found - exact <= exact / 128, "{found} for {exact}");
        }
        assert_eq!(latency.buckets.len(), 7_424);
    }
}

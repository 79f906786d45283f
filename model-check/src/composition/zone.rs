//! When the running delays can end, as a difference-bound matrix.
//!
//! An input can start a delay at any instant, so a state stands for a set of timings: a zone. With
//! it the search is the state class graph of Berthomieu and Diaz, which has exactly the orders of
//! events that some real timing has.

use crate::varint::{read_signed, write_signed};

/// The most units in a delay, which keeps a sum of three bounds within 64 bits.
pub(super) const MOST_UNITS: u64 = 1 << 59;

/// The present, among the instants of a zone. The end of delay `n` is the instant `n + 1`.
const NOW: usize = 0;

/// `<= c` as `2c`, and `< c` as `2c - 1`, so that the tighter is the less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Bound(i64);

impl Bound {
    const AT_MOST_ZERO: Self = Self(0);
    const BELOW_ZERO: Self = Self(-1);

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0 + (self.0 & other.0 & 1))
    }
}

/// Every bound is as tight as the others imply, so equal zones have equal bytes.
#[derive(Clone, Debug)]
pub(super) struct Zone {
    instants: usize,
    /// Row `a`, column `b` bounds how much later `a` is than `b`.
    bounds: Vec<Bound>,
}

impl Zone {
    /// No delay is running.
    pub(super) fn new() -> Self {
        Self::from_fn(1, |_, _| Bound::AT_MOST_ZERO)
    }

    /// Starts a delay of `units` now. It takes the number `delay`, and later ones move up.
    pub(super) fn start(&mut self, delay: usize, units: u64) {
        let origin = |instant: usize| match instant == delay + 1 {
            true => (NOW, units as i64),
            false => (instant - usize::from(instant > delay + 1), 0),
        };
        *self = Self::from_fn(self.instants + 1, |a, b| {
            let ((a, ahead), (b, behind)) = (origin(a), origin(b));
            self.get(a, b).plus(Bound(2 * (ahead - behind)))
        });
    }

    /// Forgets a delay, and later ones move down.
    pub(super) fn stop(&mut self, delay: usize) {
        let old = |instant: usize| instant + usize::from(instant > delay);
        *self = Self::from_fn(self.instants - 1, |a, b| self.get(old(a), old(b)));
    }

    /// Lets any time pass, up to the end of the first delay.
    pub(super) fn elapse(&mut self) {
        for end in 1..self.instants {
            let bounds = (1..self.instants).map(|other| self.get(other, end));
            self.bounds[end] = bounds.min().expect("a delay is running");
        }
    }

    /// The timings in which `delay` ends now and none of the `older` does, if there are any.
    pub(super) fn ending(
        &self,
        delay: usize,
        mut older: impl Iterator<Item = usize>,
    ) -> Option<Self> {
        let due = self.constrain(delay + 1, NOW, Bound::AT_MOST_ZERO)?;
        older.try_fold(due, |zone, other| zone.constrain(NOW, other + 1, Bound::BELOW_ZERO))
    }

    pub(super) fn encode(&self, bytes: &mut Vec<u8>) {
        self.bounds.iter().for_each(|bound| write_signed(bound.0, bytes));
    }

    pub(super) fn decode(delays: usize, bytes: &mut &[u8]) -> Self {
        Self::from_fn(delays + 1, |_, _| Bound(read_signed(bytes)))
    }

    /// The part in which `later` follows `earlier` by no more than `bound`, unless that is empty.
    fn constrain(&self, later: usize, earlier: usize, bound: Bound) -> Option<Self> {
        (self.get(earlier, later).plus(bound) >= Bound::AT_MOST_ZERO).then(|| {
            Self::from_fn(self.instants, |a, b| {
                self.get(a, b).min(self.get(a, later).plus(bound).plus(self.get(earlier, b)))
            })
        })
    }

    fn get(&self, a: usize, b: usize) -> Bound {
        self.bounds[a * self.instants + b]
    }

    fn from_fn(instants: usize, mut bound: impl FnMut(usize, usize) -> Bound) -> Self {
        let bounds = (0..instants * instants).map(|at| bound(at / instants, at % instants));
        Self { instants, bounds: bounds.collect() }
    }
}

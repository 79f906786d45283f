//! Randomness keyed by what it is for, never by the order in which it is asked for.
//!
//! A draw depends on the seed, a purpose and a name, so adding a home, a fault or a retry changes
//! nobody else's draws. Stored digests depend on these functions; the tests pin their values.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use xxhash_rust::xxh3::xxh3_64;

/// A point in the tree of all draws. Refine it with names and numbers, then draw from it.
///
/// ```
/// use gridwitness_sim_core::random::Key;
///
/// let jitter = Key::new(1).named("jitter").named("suburb-7");
/// assert_eq!(jitter.with(168).unit(), jitter.with(168).unit());
/// assert_ne!(jitter.with(168).unit(), jitter.with(169).unit());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The root of all draws of a run.
    pub const fn new(seed: u64) -> Self {
        Self(0).with(seed)
    }

    /// The key for a purpose or an entity under this one.
    pub fn named(self, name: &str) -> Self {
        self.with(xxh3_64(name.as_bytes()))
    }

    /// The key for a number under this one.
    #[inline]
    pub const fn with(self, number: u64) -> Self {
        // The output function of SplitMix64: a bijection in which every bit affects every other.
        let mut x = (self.0.rotate_left(23) ^ number).wrapping_add(0x9e37_79b9_7f4a_7c15);
        x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ (x >> 31))
    }

    /// The key's 64 random bits.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// A stateless draw from [0, 1).
    #[inline]
    pub fn unit(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A stateless draw from the whole numbers below `bound`; zero if there are none.
    #[inline]
    pub fn below(self, bound: u64) -> u64 {
        ((u128::from(self.0) * u128::from(bound)) >> 64) as u64
    }

    /// A portable stream, for set-up and search, which need many draws under one key.
    pub fn stream(self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn draws_are_pinned() {
        let key = Key::new(1).named("jitter").with(7);
        assert_eq!(
            (key.bits(), key.stream().next_u64()),
            (6202073782634886656, 5032757104146310024)
        );
    }

    #[test]
    fn neighbouring_keys_fill_the_unit_interval_evenly() {
        let mut tenths = [0u32; 10];
        for number in 0..100_000 {
            tenths[(Key::new(1).with(number).unit() * 10.0) as usize] += 1;
        }
        assert!(tenths.iter().all(|count| count.abs_diff(10_000) < 400), "{tenths:?}");
    }
}

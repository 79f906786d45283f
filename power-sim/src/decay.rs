//! The exponential of the house model. `libm`'s divides and branches, and took a tenth of a run;
//! the platform's would make results differ between machines.

use std::f64::consts::LN_2;

const STEP_BITS: u32 = 6;
const STEPS: usize = 1 << STEP_BITS;
const STEP: f64 = LN_2 / STEPS as f64;

/// `exp` of each whole number of steps below `ln 2`, from its series.
const POWERS: [f64; STEPS] = {
    let (mut powers, mut steps) = ([1.0; STEPS], 0);
    while steps < STEPS {
        let mut order = 20;
        while order > 0 {
            powers[steps] = 1.0 + powers[steps] * (steps as f64 * STEP) / order as f64;
            order -= 1;
        }
        steps += 1;
    }
    powers
};

/// `exp(x)` for `x ≤ 0`, to within 1e-15.
#[inline]
pub(crate) fn decay(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;

    let x = if x < -700.0 { -700.0 } else { x };
    let rounded = x * (1.0 / STEP) + ROUNDER;
    let (steps, rest) = (rounded.to_bits(), x - (rounded - ROUNDER) * STEP);
    let doublings = steps >> STEP_BITS << (f64::MANTISSA_DIGITS - 1);
    let whole = f64::from_bits(POWERS[steps as usize % STEPS].to_bits().wrapping_add(doublings));
    let square = rest * rest;
    let higher = (1.0 / 2.0 + rest * (1.0 / 6.0)) + square * (1.0 / 24.0 + rest * (1.0 / 120.0));
    whole + whole * (rest + square * higher)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_exp() {
        assert_eq!(decay(0.0), 1.0);
        let fine = (0..100_000).map(|step| f64::from(step) * -3.7e-4);
        for x in fine.chain([-1e-300, -699.0, -1e9, f64::NEG_INFINITY]) {
            assert!((decay(x) - libm::exp(x)).abs() < 1e-15, "{x}");
        }
    }
}

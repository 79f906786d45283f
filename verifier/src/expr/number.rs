//! Numbers that keep every digit of a 64-bit integer.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Arithmetic;

/// A sampled value. A boolean is 0 or 1. Numbers of different variants compare by their values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Number {
    /// A whole number.
    Integer(i64),
    /// A whole number that may be too large for [`Self::Integer`].
    Unsigned(u64),
    /// Any other finite number.
    Real(f64),
}

impl Number {
    /// The nearest floating-point number.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Unsigned(integer) => integer as f64,
            Self::Real(real) => real,
        }
    }

    #[inline]
    fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer.into()),
            Self::Unsigned(integer) => Some(integer.into()),
            Self::Real(_) => None,
        }
    }

    fn from_whole(whole: i128) -> Option<Self> {
        (whole.try_into().map(Self::Integer)).or_else(|_| whole.try_into().map(Self::Unsigned)).ok()
    }

    /// Whether it stands for true.
    #[inline]
    pub(crate) fn is_set(self) -> bool {
        self.as_f64() != 0.0
    }

    /// Exact if both are whole and the result fits in 64 bits. Nothing if it is not finite.
    #[inline(always)]
    pub(super) fn calculate(self, arithmetic: Arithmetic, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right))
                if arithmetic != Arithmetic::Divide
                    && let Some(result) = arithmetic.on_integers(left, right) =>
            {
                Some(Self::Integer(result))
            }
            (Self::Real(_), _) | (_, Self::Real(_)) => {
                arithmetic.on_numbers(self.as_f64(), other.as_f64()).map(Self::Real)
            }
            _ => self.calculate_wide(arithmetic, other),
        }
    }

    fn calculate_wide(self, arithmetic: Arithmetic, other: Self) -> Option<Self> {
        let exact = self.whole().zip(other.whole()).and_then(|(left, right)| match arithmetic {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::Remainder => left.checked_rem_euclid(right),
            Arithmetic::Divide => None,
        });
        let rounded = || arithmetic.on_numbers(self.as_f64(), other.as_f64()).map(Self::Real);
        exact.and_then(Self::from_whole).or_else(rounded)
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (*self, *other) {
            (Self::Integer(left), Self::Integer(right)) => Some(left.cmp(&right)),
            (Self::Real(left), Self::Real(right)) => left.partial_cmp(&right),
            _ => {
                // Rounding keeps the order, but may make a tie. A real that ties with an integer is whole.
                let rounded = self.as_f64().partial_cmp(&other.as_f64())?;
                let exact = |number: &Self| number.whole().unwrap_or(number.as_f64() as i128);
                Some(rounded.then_with(|| exact(self).cmp(&exact(other))))
            }
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl From<f64> for Number {
    fn from(real: f64) -> Self {
        Self::Real(real)
    }
}

impl From<bool> for Number {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl FromStr for Number {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        // Programs that print every number as a float write an id as `12.0`.
        let digits = text.strip_suffix(".0").unwrap_or(text);
        let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(Self::Real);
        digits.parse().ok().and_then(Self::from_whole).or_else(real).ok_or(())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Unsigned(integer) => integer.fmt(f),
            Self::Real(real) => real.fmt(f),
        }
    }
}

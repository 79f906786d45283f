//! Instants and spans of simulated time, in whole nanoseconds.

use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::str::FromStr;

use crate::quantity::{QuantityError, split_unit, text_serde};

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Largest first. The first spelling of each is the one that is written.
const UNITS: [(u64, &[&str]); 7] = [
    (DAY, &["d", "day", "days"]),
    (HOUR, &["h", "hr", "hour", "hours"]),
    (MINUTE, &["min", "mins", "minute", "minutes"]),
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (MILLISECOND, &["ms"]),
    (MICROSECOND, &["us", "µs", "μs"]),
    (1, &["ns"]),
];

/// An instant: nanoseconds since the run began.
///
/// Arithmetic saturates, so that anything added to [`SimTime::NEVER`] is still never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SimTime(u64);

impl SimTime {
    /// The start of the run.
    pub const ZERO: Self = Self(0);
    /// Later than every instant of every run.
    pub const NEVER: Self = Self(u64::MAX);

    /// The instant `nanos` after the start.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the start.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// Seconds since the start.
    pub fn as_secs_f64(self) -> f64 {
        Duration(self.0).as_secs_f64()
    }

    /// The first multiple of `step` at or after this instant.
    #[inline]
    pub fn round_up(self, step: Duration) -> Self {
        Self(self.0.checked_next_multiple_of(step.0).unwrap_or(u64::MAX))
    }

    /// How many whole `step`s have passed since the start, and the time since the last of them.
    #[inline]
    pub fn in_steps_of(self, step: Duration) -> (u64, Duration) {
        (self.0 / step.0, Duration(self.0 % step.0))
    }

    /// Seconds since the start as an exact decimal, for files that are read back.
    pub fn decimal_secs(self) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{}{}", self.0 / SECOND, fraction(self.0)))
    }
}

/// The part of `nanos` below a second, as `.25` or nothing.
fn fraction(nanos: u64) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let (mut digits, mut width) = (nanos % SECOND, 9);
        if digits == 0 {
            return Ok(());
        }
        while digits % 10 == 0 {
            (digits, width) = (digits / 10, width - 1);
        }
        write!(f, ".{digits:0width$}")
    })
}

/// Hours, minutes and seconds since the start, as in `14:00:55.013`.
impl fmt::Display for SimTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hours, minutes, seconds) = (self.0 / HOUR, self.0 / MINUTE % 60, self.0 / SECOND % 60);
        write!(f, "{hours:02}:{minutes:02}:{seconds:02}{}", fraction(self.0))
    }
}

/// Its nanoseconds.
impl From<SimTime> for u64 {
    #[inline]
    fn from(time: SimTime) -> Self {
        time.0
    }
}

impl Add<Duration> for SimTime {
    type Output = Self;

    #[inline]
    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub for SimTime {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

/// A span of simulated time, written as `"50ms"`, `"5min"` or `"1h 30min"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(u64);

impl Duration {
    /// No time at all.
    pub const ZERO: Self = Self(0);

    /// A span of `nanos` nanoseconds.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// A span of `millis` milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(MILLISECOND))
    }

    /// A span of `secs` seconds.
    pub const fn from_secs(secs: u64) -> Self {
        Self(secs.saturating_mul(SECOND))
    }

    /// The span nearest to `secs` seconds; zero if `secs` is negative.
    #[inline]
    pub fn from_secs_f64(secs: f64) -> Self {
        Self((secs * SECOND as f64 + 0.5) as u64)
    }

    /// The longest span of which both are whole multiples. Zero is a multiple of any.
    pub fn common_step(self, other: Self) -> Self {
        match other.0 {
            0 => self,
            step => other.common_step(Self(self.0 % step)),
        }
    }

    /// Reads an unsigned decimal such as `1.5` or `2e-3` as that many `unit`s, without passing
    /// through a float. Rounds to the nearest nanosecond; `None` if malformed or too long.
    pub fn from_decimal(text: &str, unit: Self) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut digits = 0u128;
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = digit.to_digit(10)?;
            // Digits past the 23rd are worth less than a nanosecond of any span that fits.
            if digits < 10u128.pow(22) {
                digits = digits * 10 + u128::from(digit);
            } else {
                exponent += 1;
            }
        }
        let nanos = digits.checked_mul(unit.0.into())?;
        let scale = u32::try_from(exponent.abs()).ok().and_then(|e| 10u128.checked_pow(e));
        let nanos = match scale {
            _ if exponent >= 0 => nanos.checked_mul(scale?)?,
            Some(scale) => nanos.checked_add(scale / 2)? / scale,
            None => 0,
        };
        nanos.try_into().ok().map(Self)
    }

    /// The span in nanoseconds.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The span in seconds.
    #[inline]
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / SECOND as f64
    }
}

impl Add for Duration {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Mul<u64> for Duration {
    type Output = Self;

    #[inline]
    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl FromStr for Duration {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let refuse = |why: &str| {
            let help =
                "write a duration such as \"30s\" or \"1h 30min\", in ns, us, ms, s, min, h or d";
            QuantityError::new(format!("`{text}` {why}"), help)
        };
        let (mut rest, mut total) = (text.trim(), 0u64);
        if rest.starts_with('-') {
            return Err(refuse("is negative"));
        }
        loop {
            let (number, tail) = split_unit(rest);
            let (name, tail) =
                tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
            if number.parse::<f64>().is_err() || tail.starts_with([',', ':']) {
                return Err(refuse("is not a duration"));
            }
            if name.is_empty() {
                return Err(refuse("has no unit"));
            }
            let (unit, _) = UNITS
                .iter()
                .find(|(_, names)| names.contains(&name.to_lowercase().as_str()))
                .ok_or_else(|| refuse(&format!("has the unknown unit `{name}`")))?;
            total = Self::from_decimal(number.trim_start_matches('+'), Self(*unit))
                .and_then(|part| total.checked_add(part.0))
                .ok_or_else(|| refuse("is out of range"))?;
            rest = tail.trim_start();
            if rest.is_empty() {
                return Ok(Self(total));
            }
        }
    }
}

/// In the largest unit that gives a whole number.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.iter().find(|(unit, _)| self.0 >= *unit && self.0.is_multiple_of(*unit)) {
            Some((unit, names)) => write!(f, "{}{}", self.0 / unit, names[0]),
            None => f.write_str("0s"),
        }
    }
}

text_serde!(Duration, "30s");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_exactly() {
        for (text, nanos) in [
            ("5min", 300 * SECOND),
            (" 1.5 H ", 90 * MINUTE),
            ("1h 30min", 90 * MINUTE),
            ("1h30min", 90 * MINUTE),
            ("0.1s", 100 * MILLISECOND),
            ("86399.999999999s", DAY - 1),
            ("2e-3 s", 2 * MILLISECOND),
            ("0.3000000000000000444089209850062616s", 300 * MILLISECOND),
            ("7 µs", 7_000),
        ] {
            let span: Duration = text.parse().unwrap();
            assert_eq!(span.as_nanos(), nanos, "{text}");
            assert_eq!(span.to_string().parse(), Ok(span));
        }
    }

    #[test]
    fn bad_durations_say_why() {
        for (text, why) in [
            ("30", "has no unit"),
            ("-5s", "is negative"),
            ("5m", "unknown unit `m`"),
            ("1,5s", "is not a duration"),
            ("14:00", "is not a duration"),
            ("", "is not a duration"),
            ("1e30s", "out of range"),
        ] {
            let error = text.parse::<Duration>().unwrap_err().to_string();
            assert!(error.contains(why), "{text}: {error}");
        }
    }

    #[test]
    fn instants_print_without_rounding() {
        let at = SimTime::from_nanos(14 * HOUR + 55 * SECOND + 13 * MILLISECOND);
        assert_eq!(at.to_string(), "14:00:55.013");
        assert_eq!(at.decimal_secs().to_string(), "50455.013");
        assert_eq!(SimTime::ZERO.decimal_secs().to_string(), "0");
    }

    #[test]
    fn never_stays_never() {
        assert_eq!(SimTime::NEVER + Duration::from_secs(1), SimTime::NEVER);
        assert_eq!(SimTime::NEVER.round_up(Duration::from_secs(1)), SimTime::NEVER);
    }
}

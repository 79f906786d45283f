//! Values that change over a run: sums of schedules and players, scaled and delayed.

use gridwitness_power_sim::glm::Schedule;
use jiff::civil::DateTime;

use super::clock::{Clock, DAY};

/// Values that each hold from their time in the run until the next. The first holds before it too.
#[derive(Clone, Debug)]
pub(crate) struct Steps(Vec<(i64, f64)>);

impl Steps {
    pub(super) fn starting(at: i64, value: f64) -> Self {
        Self(vec![(at, value)])
    }

    /// A schedule on the model's `clock`, with a day to spare on either side for a skew.
    pub(super) fn of_schedule(schedule: &Schedule, clock: &Clock) -> Self {
        let first = -DAY - i64::from(clock.local(0).second());
        let mut steps = Self::starting(first, 0.0);
        let mut today = (clock.local(first).date(), schedule.day(clock.local(first)));
        for at in (first..clock.seconds + DAY).step_by(60) {
            let now = clock.local(at);
            if now.date() != today.0 {
                today = (now.date(), schedule.day(now));
            }
            steps.push(at, today.1[now.hour() as usize * 60 + now.minute() as usize]);
        }
        steps
    }

    /// What `value` gives for each hour of the run, on the model's `clock`.
    pub(super) fn hourly(clock: &Clock, value: impl Fn(DateTime) -> f64) -> Self {
        let mut steps = Self::starting(0, value(clock.local(0)));
        clock.marks(3600).for_each(|at| steps.push(at, value(clock.local(at))));
        steps
    }

    /// Changes the value from `at` on. A time that is not after the last replaces its value.
    pub(super) fn push(&mut self, at: i64, value: f64) {
        match self.0.last_mut() {
            Some(last) if at <= last.0 => last.1 = value,
            Some(last) if last.1 == value => {}
            _ => self.0.push((at, value)),
        }
    }

    pub(crate) fn at(&self, at: i64) -> f64 {
        self.0[self.0.partition_point(|step| step.0 <= at).saturating_sub(1)].1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (i64, f64)> {
        self.0.iter().copied()
    }

    pub(crate) fn map(mut self, change: impl Fn(f64) -> f64) -> Self {
        self.0.iter_mut().for_each(|(_, value)| *value = change(*value));
        self
    }

    /// The lowest value and the highest.
    pub(super) fn extremes(&self) -> [f64; 2] {
        let widen =
            |[low, high]: [f64; 2], (_, value): (i64, f64)| [low.min(value), high.max(value)];
        self.iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
    }

    /// The mean from the first step until `end`.
    pub(crate) fn mean(&self, end: i64) -> f64 {
        let ends = self.iter().skip(1).map(|(at, _)| at).chain([end]);
        let areas = self.iter().zip(ends).map(|((from, value), to)| value * (to - from) as f64);
        areas.sum::<f64>() / (end - self.0[0].0) as f64
    }
}

/// One of the model's schedules or players, delayed by some seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Track {
    pub(super) index: usize,
    pub(super) delay: i64,
}

/// A constant, plus a multiple of each of some tracks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signal {
    pub(super) constant: f64,
    /// In the order of their tracks, each of which is there once.
    pub(crate) terms: Vec<(Track, f64)>,
}

impl Signal {
    pub(super) fn constant(constant: f64) -> Self {
        Self { constant, terms: Vec::new() }
    }

    pub(crate) fn as_constant(&self) -> Option<f64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(crate) fn scaled(&self, factor: f64) -> Self {
        Self::sum([(self, factor)])
    }

    /// The sum of some signals, each times its factor.
    pub(crate) fn sum<'a>(parts: impl IntoIterator<Item = (&'a Self, f64)>) -> Self {
        let mut sum = Self::default();
        for (part, factor) in parts {
            sum.constant += factor * part.constant;
            sum.terms.extend(part.terms.iter().map(|&(track, scale)| (track, factor * scale)));
        }
        sum.terms.sort_by_key(|&(track, _)| track);
        sum.terms.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 += if is_same { next.1 } else { 0.0 };
            is_same
        });
        sum.terms.retain(|&(_, scale)| scale != 0.0);
        sum
    }

    /// Its values from time zero until `end`.
    pub(super) fn steps(&self, tracks: &[Steps], end: i64) -> Steps {
        let (mut value, mut changes) = (self.constant, Vec::new());
        for &(Track { index, delay }, scale) in &self.terms {
            value += scale * tracks[index].at(-delay);
            let pairs = tracks[index].0.windows(2);
            let rises = pairs.map(|pair| (pair[1].0 + delay, scale * (pair[1].1 - pair[0].1)));
            changes.extend(rises.filter(|(at, _)| (1..end).contains(at)));
        }
        changes.sort_by_key(|&(at, _)| at);
        let mut steps = Steps::starting(0, value);
        for (at, rise) in changes {
            value += rise;
            steps.push(at, value);
        }
        steps
    }
}

/// Reads `source*scale+offset`, in any order and with either number left out.
pub(super) fn transform(text: &str) -> Option<(&str, f64, f64)> {
    let (mut source, mut offset) = (None, 0.0);
    for term in terms(text) {
        let (sign, term) = term.strip_prefix('-').map_or((1.0, term), |rest| (-1.0, rest));
        let (mut product, mut name) = (sign, None);
        for factor in term.trim_start_matches('+').split('*').map(str::trim) {
            match factor.parse::<f64>() {
                Ok(number) if number.is_finite() => product *= number,
                _ if name.or(source.map(|(name, _)| name)).is_some() => return None,
                _ => name = Some(factor),
            }
        }
        match name {
            Some(name) => source = Some((name, product)),
            None => offset += product,
        }
    }
    source.map(|(name, scale)| (name, scale, offset))
}

/// Splits a sum before each sign that is not a factor's or an exponent's.
fn terms(text: &str) -> impl Iterator<Item = &str> {
    let starts_term = |&at: &usize| {
        let before = text[..at].trim_end();
        let last_word = before.rsplit(['*', '+', '-', ' ']).next().unwrap_or(before);
        let in_exponent =
            last_word.strip_suffix(['e', 'E']).is_some_and(|n| n.parse::<f64>().is_ok());
        !last_word.is_empty() && !in_exponent
    };
    let signs = text.match_indices(['+', '-']).map(|(at, _)| at).filter(starts_term);
    signs.chain([text.len()]).scan(0, |from, to| Some(&text[std::mem::replace(from, to)..to]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transform_is_read_in_any_order() {
        for (text, scale, offset) in [
            ("base", 1.0, 0.0),
            ("base*2.5+70", 2.5, 70.0),
            ("70 - 2 * base", -2.0, 70.0),
            ("base*-1e-1-3", -0.1, -3.0),
            ("base-3", 1.0, -3.0),
            ("base*2+-3", 2.0, -3.0),
        ] {
            assert_eq!(transform(text), Some(("base", scale, offset)), "{text}");
        }
        assert_eq!(["a*b", "a+b", "12"].map(transform), [None; 3]);
    }
}

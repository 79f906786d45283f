//! Electricity drawn over time. Power is kept in whole milliwatts, so that a total is exactly the
//! sum of its parts, in whatever order they changed.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::quantity::Power;

/// The whole milliwatts nearest to `power`, which is not negative.
#[inline]
pub(crate) fn milliwatts(power: Power) -> i64 {
    (power.0 * 1e3 + 0.5) as i64
}

#[inline]
pub(crate) fn watts(milliwatts: i64) -> Power {
    Power(milliwatts as f64 / 1e3)
}

/// One load.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meter {
    milliwatts: i64,
    since: SimTime,
    picojoules: f64,
}

impl Meter {
    #[inline]
    pub(crate) fn power(&self) -> Power {
        watts(self.milliwatts)
    }

    #[inline]
    pub(crate) fn joules(&self, now: SimTime) -> f64 {
        self.picojoules(now) * 1e-12
    }

    /// Draws `power` from `now` on, and keeps `total` in step.
    #[inline]
    pub(crate) fn set(&mut self, now: SimTime, power: Power, total: &mut TotalMeter) {
        let milliwatts = milliwatts(power);
        total.add_hvac(now, milliwatts - self.milliwatts);
        *self = Self { milliwatts, since: now, picojoules: self.picojoules(now) };
    }

    #[inline]
    fn picojoules(&self, now: SimTime) -> f64 {
        self.picojoules + self.milliwatts as f64 * (now - self.since).as_nanos() as f64
    }
}

/// All homes together. Pairs are heating and cooling, then base load.
#[derive(Clone, Debug, Default)]
pub(crate) struct TotalMeter {
    milliwatts: [i64; 2],
    since: SimTime,
    picojoules: [i128; 2],
    peak: i64,
}

impl TotalMeter {
    pub(crate) fn power(&self) -> [Power; 2] {
        self.milliwatts.map(watts)
    }

    pub(crate) fn joules(&self, now: SimTime) -> [f64; 2] {
        self.at(now).picojoules.map(|picojoules| picojoules as f64 * 1e-12)
    }

    /// The highest power before `now` that lasted longer than an instant.
    pub(crate) fn peak(&self, now: SimTime) -> Power {
        watts(self.at(now).peak)
    }

    pub(crate) fn restart_peak(&mut self, now: SimTime) {
        *self = Self { peak: 0, ..self.at(now) };
    }

    pub(crate) fn add_base_load(&mut self, now: SimTime, milliwatts: i64) {
        *self = self.at(now);
        self.milliwatts[1] += milliwatts;
    }

    #[inline]
    fn add_hvac(&mut self, now: SimTime, milliwatts: i64) {
        if now != self.since {
            *self = self.at(now);
        }
        self.milliwatts[0] += milliwatts;
    }

    #[inline]
    fn at(&self, now: SimTime) -> Self {
        let nanos = (now - self.since).as_nanos();
        let used = |part: usize| i128::from(self.milliwatts[part]) * i128::from(nanos);
        Self {
            milliwatts: self.milliwatts,
            since: now,
            picojoules: [0, 1].map(|part| self.picojoules[part] + used(part)),
            peak: if nanos > 0 { self.peak.max(self.milliwatts.iter().sum()) } else { self.peak },
        }
    }
}

#[cfg(test)]
mod tests {
    use gridwitness_sim_core::Duration;

    use super::*;

    #[test]
    fn a_handover_within_an_instant_is_no_peak() {
        let at = |secs| SimTime::ZERO + Duration::from_secs(secs);
        let (mut first, mut second, mut total) =
            (Meter::default(), Meter::default(), TotalMeter::default());
        first.set(at(0), Power(3.0), &mut total);
        second.set(at(10), Power(4.0), &mut total);
        first.set(at(10), Power(0.0), &mut total);
        assert_eq!((total.peak(at(10)), total.peak(at(11))), (Power(3.0), Power(4.0)));
        assert_eq!((first.joules(at(20)), total.joules(at(20))[0]), (30.0, 70.0));
    }
}

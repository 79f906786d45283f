//! Electricity drawn over time, which is negative while it is supplied. Power is kept in whole
//! milliwatts, so that a total is exactly the sum of its parts, in whatever order they changed.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::quantity::Power;

use crate::devices::EndUse;

/// The whole milliwatts nearest to `power`.
#[inline]
pub(super) fn milliwatts(power: Power) -> i64 {
    (power.0 * 1e3 + 0.5f64.copysign(power.0)) as i64
}

#[inline]
pub(super) fn watts(milliwatts: i64) -> Power {
    Power(milliwatts as f64 / 1e3)
}

/// One end use of one home.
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

    /// Draws `power` from `now` on, and keeps the channel `end_use` of `total` in step.
    #[inline]
    pub(crate) fn set(
        &mut self,
        now: SimTime,
        power: Power,
        end_use: EndUse,
        total: &mut TotalMeter,
    ) {
        let milliwatts = milliwatts(power);
        total.add(now, end_use, milliwatts - self.milliwatts);
        *self = Self { milliwatts, since: now, picojoules: self.picojoules(now) };
    }

    #[inline]
    fn picojoules(&self, now: SimTime) -> f64 {
        self.picojoules + self.milliwatts as f64 * (now - self.since).as_nanos() as f64
    }
}

/// All homes together. It has a channel for each end use.
#[derive(Clone, Debug, Default)]
pub(crate) struct TotalMeter {
    milliwatts: [i64; EndUse::COUNT],
    since: SimTime,
    picojoules: [i128; EndUse::COUNT],
    peak: i64,
}

impl TotalMeter {
    pub(crate) fn power(&self) -> [Power; EndUse::COUNT] {
        self.milliwatts.map(watts)
    }

    pub(crate) fn joules(&self, now: SimTime) -> [f64; EndUse::COUNT] {
        self.at(now).picojoules.map(|picojoules| picojoules as f64 * 1e-12)
    }

    /// The highest net draw before `now` that lasted longer than an instant, or else zero.
    pub(super) fn peak(&self, now: SimTime) -> Power {
        watts(self.at(now).peak)
    }

    pub(super) fn restart_peak(&mut self, now: SimTime) {
        *self = Self { peak: 0, ..self.at(now) };
    }

    #[inline]
    pub(super) fn add(&mut self, now: SimTime, end_use: EndUse, milliwatts: i64) {
        if now != self.since {
            *self = self.at(now);
        }
        self.milliwatts[end_use as usize] += milliwatts;
    }

    #[inline]
    fn at(&self, now: SimTime) -> Self {
        let nanos = (now - self.since).as_nanos();
        let used = |part: usize| i128::from(self.milliwatts[part]) * i128::from(nanos);
        Self {
            milliwatts: self.milliwatts,
            since: now,
            picojoules: std::array::from_fn(|part| self.picojoules[part] + used(part)),
            peak: if nanos > 0 { self.peak.max(self.milliwatts.iter().sum()) } else { self.peak },
        }
    }
}

#[cfg(test)]
mod tests {
    use gridwitness_sim_core::Duration;

    use super::*;

    fn at(secs: u64) -> SimTime {
        SimTime::ZERO + Duration::from_secs(secs)
    }

    #[test]
    fn what_is_supplied_counts_against_what_is_drawn() {
        let (mut meter, mut total) = (Meter::default(), TotalMeter::default());
        total.add(at(0), EndUse::BaseLoad, 5000);
        meter.set(at(0), Power(-1.9996), EndUse::Hvac, &mut total);
        assert_eq!((meter.power(), meter.joules(at(10))), (Power(-2.0), -20.0));
        assert_eq!((total.peak(at(10)), total.joules(at(10)).iter().sum()), (Power(3.0), 30.0));
    }

    #[test]
    fn a_handover_within_an_instant_is_no_peak() {
        let (mut first, mut second, mut total) =
            (Meter::default(), Meter::default(), TotalMeter::default());
        first.set(at(0), Power(3.0), EndUse::Hvac, &mut total);
        second.set(at(10), Power(4.0), EndUse::Hvac, &mut total);
        first.set(at(10), Power(0.0), EndUse::Hvac, &mut total);
        assert_eq!((total.peak(at(10)), total.peak(at(11))), (Power(3.0), Power(4.0)));
        assert_eq!(
            (first.joules(at(20)), total.joules(at(20))[EndUse::Hvac as usize]),
            (30.0, 70.0)
        );
    }
}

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
#[derive(Clone, Copy, Debug, Default)]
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
        total.add(now, end_use, milliwatts(power) - self.milliwatts);
        *self = self.drawing(now, power);
    }

    /// The same meter, drawing `power` from `now` on.
    #[inline]
    pub(crate) fn drawing(self, now: SimTime, power: Power) -> Self {
        Self { milliwatts: milliwatts(power), since: now, picojoules: self.picojoules(now) }
    }

    #[inline]
    fn picojoules(&self, now: SimTime) -> f64 {
        self.picojoules + self.milliwatts as f64 * (now - self.since).as_nanos() as f64
    }
}

/// What many homes draw, with a channel for each end use. Changes may come in any order of time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sums {
    milliwatts: [i64; EndUse::COUNT],
    /// The energy, less what the present draw would have used since the start.
    offset_picojoules: [i128; EndUse::COUNT],
}

impl Sums {
    pub(crate) fn power(&self) -> [Power; EndUse::COUNT] {
        self.milliwatts.map(watts)
    }

    pub(crate) fn joules(&self, now: SimTime) -> [f64; EndUse::COUNT] {
        let steady = |part: usize| i128::from(self.milliwatts[part]) * i128::from(now.as_nanos());
        std::array::from_fn(|part| (self.offset_picojoules[part] + steady(part)) as f64 * 1e-12)
    }

    pub(super) fn net_milliwatts(&self) -> i64 {
        self.milliwatts.iter().sum()
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            milliwatts: std::array::from_fn(|it| self.milliwatts[it] + other.milliwatts[it]),
            offset_picojoules: std::array::from_fn(|it| {
                self.offset_picojoules[it] + other.offset_picojoules[it]
            }),
        }
    }
}

/// All homes of a district together.
#[derive(Clone, Debug, Default)]
pub(crate) struct TotalMeter {
    pub(crate) sums: Sums,
    /// The steps of the net draw that a [`PeakLoad`](super::PeakLoad) has yet to take, if one follows.
    pub(super) steps: Option<Vec<(SimTime, i64)>>,
}

impl TotalMeter {
    #[inline]
    pub(super) fn add(&mut self, now: SimTime, end_use: EndUse, milliwatts: i64) {
        self.sums.milliwatts[end_use as usize] += milliwatts;
        self.sums.offset_picojoules[end_use as usize] -=
            i128::from(milliwatts) * i128::from(now.as_nanos());
        let Some(steps) = &mut self.steps else { return };
        match steps.last_mut() {
            Some((at, step)) if *at == now => *step += milliwatts,
            _ => steps.push((now, milliwatts)),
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
        assert_eq!(total.sums.joules(at(10)).iter().sum::<f64>(), 30.0);
    }

    #[test]
    fn changes_add_up_in_any_order_of_time() {
        let (mut first, mut second, mut total) =
            (Meter::default(), Meter::default(), TotalMeter::default());
        second.set(at(10), Power(4.0), EndUse::Hvac, &mut total);
        first.set(at(0), Power(3.0), EndUse::Hvac, &mut total);
        first.set(at(10), Power(0.0), EndUse::Hvac, &mut total);
        let in_all = total.sums.joules(at(20))[EndUse::Hvac as usize];
        assert_eq!((first.joules(at(20)), in_all), (30.0, 70.0));
    }
}

//! The closed form of the two-node house model, in seconds, watts and degrees Celsius.
//!
//! ```text
//! Ca dTa/dt = Qa - UA (Ta - To) - Hm (Ta - Tm)
//! Cm dTm/dt = Qm + Hm (Ta - Tm)
//! ```
//!
//! While `To`, `Qa` and `Qm` stay constant, each temperature is its equilibrium plus two decaying
//! modes: a slow one, in which the whole house warms or cools over hours, and a fast one, in which
//! the air settles against the mass over minutes.

use std::f64::consts::LN_2;
use std::hint::select_unpredictable;

use gridwitness_sim_core::{Duration, SimTime};

use crate::Thermal;

/// What drives a house: `To`, `Qa` and `Qm`. Heat flowing in is positive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inputs {
    pub(crate) outdoor: f64,
    pub(crate) to_air: f64,
    pub(crate) to_mass: f64,
}

/// A temperature for the air to pass.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    level: f64,
    /// 1 for passing upwards, -1 for downwards.
    sign: f64,
    /// A reading is the air plus this many seconds of the slope that it had at the reading before.
    lead: f64,
}

impl Threshold {
    pub(crate) fn above(level: f64) -> Self {
        Self { level, sign: 1.0, lead: 0.0 }
    }

    pub(crate) fn below(level: f64) -> Self {
        Self { level, sign: -1.0, lead: 0.0 }
    }

    pub(crate) fn anticipated(self, lead: f64) -> Self {
        Self { lead, ..self }
    }
}

/// Where the air is, and where it will be at some later time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Forecast {
    pub(crate) air_now: f64,
    air_then: f64,
    /// What each watt that is added to the air from now on adds to that.
    per_watt: f64,
}

impl Forecast {
    #[inline]
    pub(crate) fn air_with(self, added_watts: f64) -> f64 {
        self.air_then + self.per_watt * added_watts
    }
}

/// A house's temperatures from the last change of its inputs on. Pairs are slow, then fast.
#[derive(Clone, Debug)]
pub(crate) struct Trajectory {
    /// Both negative, per second.
    rates: [f64; 2],
    /// How far each mode moves the mass for each degree that it moves the air.
    mass_ratios: [f64; 2],
    envelope_resistance: f64,
    mass_resistance: f64,
    anchor: SimTime,
    air_equilibrium: f64,
    mass_equilibrium: f64,
    /// Each mode's part of the air temperature at the anchor.
    amplitudes: [f64; 2],
}

impl Trajectory {
    /// The trajectory from `air` and `mass` at time zero.
    pub(crate) fn new(thermal: &Thermal, air: f64, mass: f64, inputs: Inputs) -> Self {
        let (ua, hm) = (thermal.ua.0, thermal.mass_conductance.0);
        let (ca, cm) = (thermal.air_heat_capacity.0, thermal.mass_heat_capacity.0);
        // The roots of a r² + b r + UA, in the form that loses no digits of the small one.
        let (a, b) = (ca * cm / hm, ca + cm * (ua + hm) / hm);
        let q = -(b + (b * b - 4.0 * a * ua).sqrt()) / 2.0;
        let rates = [ua / q, q / a];
        let mut trajectory = Self {
            rates,
            mass_ratios: rates.map(|rate| (ca * rate + ua + hm) / hm),
            envelope_resistance: 1.0 / ua,
            mass_resistance: 1.0 / hm,
            anchor: SimTime::ZERO,
            air_equilibrium: air,
            mass_equilibrium: mass,
            amplitudes: [0.0; 2],
        };
        trajectory.redirect(SimTime::ZERO, inputs);
        trajectory
    }

    #[inline]
    pub(crate) fn air(&self, at: SimTime) -> f64 {
        self.air_from(self.modes(at))
    }

    pub(crate) fn mass(&self, at: SimTime) -> f64 {
        self.mass_from(self.modes(at))
    }

    /// The model is linear, so a change of heat at `now` adds its step response to the trajectory.
    #[inline]
    pub(crate) fn forecast(&self, now: SimTime, then: SimTime) -> Forecast {
        let modes = self.modes(now);
        let [slow_left, fast_left] = self.rates.map(|rate| decay(rate * seconds(then - now)));
        let [slow_ratio, fast_ratio] = self.mass_ratios;
        let slow_share = (1.0 - fast_ratio) / (slow_ratio - fast_ratio);
        let unreached = slow_share * slow_left + (1.0 - slow_share) * fast_left;
        Forecast {
            air_now: self.air_from(modes),
            air_then: self.air_from([modes[0] * slow_left, modes[1] * fast_left]),
            per_watt: self.envelope_resistance * (1.0 - unreached),
        }
    }

    /// The watts that must be added to `inputs` to hold the air at `air` for good.
    pub(crate) fn heat_to_hold(&self, air: f64, inputs: Inputs) -> f64 {
        (air - inputs.outdoor) / self.envelope_resistance - inputs.to_air - inputs.to_mass
    }

    /// Carries on from `now` under new `inputs`.
    #[inline]
    pub(crate) fn redirect(&mut self, now: SimTime, inputs: Inputs) {
        let modes = self.modes(now);
        let (air, mass) = (self.air_from(modes), self.mass_from(modes));
        let gain = inputs.to_air + inputs.to_mass;
        self.air_equilibrium = inputs.outdoor + gain * self.envelope_resistance;
        self.mass_equilibrium = self.air_equilibrium + inputs.to_mass * self.mass_resistance;
        let (air, mass) = (air - self.air_equilibrium, mass - self.mass_equilibrium);
        let [slow_ratio, fast_ratio] = self.mass_ratios;
        let slow = (mass - fast_ratio * air) / (slow_ratio - fast_ratio);
        (self.anchor, self.amplitudes) = (now, [slow, air - slow]);
    }

    /// When the air next needs reading, among the multiples of `poll` in `from..until`.
    ///
    /// The air is past the threshold at none of those before the answer, which is `NEVER` if it is
    /// past at none at all. An answer of `from` is sure. A later one can be early: the reading that
    /// would confirm it is left to whoever wakes then.
    #[inline]
    pub(crate) fn next_crossing(
        &self,
        Threshold { level, sign, lead }: Threshold,
        poll: Duration,
        from: SimTime,
        until: SimTime,
    ) -> SimTime {
        // A step of under this many fast time constants usually leaves less than a second to go.
        const CONVERGED: f64 = 0.15;
        // This many ahead, a new setpoint or new weather may well come first; refining can wait.
        const DISTANT: f64 = 1.0;

        let first_reading = from.round_up(poll);
        if first_reading >= until {
            return SimTime::NEVER;
        }
        let (offset, pace) = (sign * (self.air_equilibrium - level), -self.rates[1]);
        let (start, end) = (seconds(first_reading - self.anchor), seconds(until - self.anchor));
        if lead == 0.0 && offset + self.most(sign, start, end) < -1e-9 {
            return SimTime::NEVER;
        }
        // With a lead, a reading is still a sum of two modes: those of the reading before, scaled.
        let (mut back, mut gains, mut is_fresh) = (0.0, [sign; 2], false);
        if lead > 0.0 {
            (back, is_fresh) = (seconds(poll).min(start), start < seconds(poll));
            gains = self.rates.map(|rate| sign * (decay(rate * back) + lead * rate));
        }

        let mut safe = start;
        loop {
            let [slow, fast] = self.modes_after(safe - back);
            let [slow, fast] = [gains[0] * slow, gains[1] * fast];
            if offset + slow + fast > 0.0 {
                if safe == start {
                    return first_reading;
                }
                break;
            }
            // The reading before was on another trajectory, so these gains hold for this one alone.
            if is_fresh {
                break;
            }
            let wait = self.safe_wait(offset, [slow, fast], end - safe);
            safe += wait;
            // Which of these ends the search cannot be predicted, so they share one branch.
            if (pace * wait < CONVERGED) | (pace * (safe - start) > DISTANT) | (safe >= end) {
                break;
            }
        }
        let readings_passed = ((safe - start) * (1.0 / seconds(poll))) as u64;
        let next = first_reading + poll + poll * readings_passed;
        select_unpredictable(next < until, next, SimTime::NEVER)
    }

    /// A bound on the sum of both modes, times `sign`, from `start` to `end` seconds after the
    /// anchor. It needs no exponential or root, and screens out most crossings that cannot come.
    #[inline]
    fn most(&self, sign: f64, start: f64, end: f64) -> f64 {
        let most = |mode: usize| {
            let (amplitude, pace) = (sign * self.amplitudes[mode], -self.rates[mode]);
            // With h = x / 4, exp(-x) is above ((1 - h) / (1 + h))² while h ≤ 1, and below (1 + 2h + 2h²)⁻².
            let h = 0.25 * pace * select_unpredictable(amplitude > 0.0, start, end);
            let (above, below) = ((1.0, 1.0 + 2.0 * h * (1.0 + h)), ((1.0 - h).max(0.0), 1.0 + h));
            let (numerator, denominator) = select_unpredictable(amplitude > 0.0, above, below);
            amplitude * (numerator / denominator).powi(2)
        };
        most(0) + most(1)
    }

    /// How long the sum of `offset` and two decaying modes, at or below zero now, is sure to stay
    /// so, looking no further than `horizon`.
    ///
    /// Newton's method could leap over a brief crossing, since the modes may pull opposite ways.
    /// This takes the first zero of a curve that is never below the true one:
    /// `excess + p h + q h / (1 + k h)`, from `1 - x ≤ (2 - x) / (2 + x) ≤ exp(-x) ≤ 1 / (1 + x)`.
    #[inline]
    fn safe_wait(&self, offset: f64, [slow, fast]: [f64; 2], horizon: f64) -> f64 {
        let excess = offset + slow + fast;
        let [slow_rate, fast_rate] = self.rates;
        let flattening = if slow > 0.0 { (1.0 + slow_rate * horizon).max(0.0) } else { 1.0 };
        let p = slow * slow_rate * flattening;
        let q = fast * fast_rate;
        let k = -fast_rate * if fast > 0.0 { 1.0 } else { 0.5 };
        let (a, b) = (p * k, p + q + excess * k);
        // The last term outweighs any error of cancellation, so that the wait can only fall short.
        let divisor = b + (b * b - 4.0 * a * excess).sqrt() + b.abs() * 1e-15;
        select_unpredictable(divisor > 0.0, -2.0 * excess / divisor, f64::INFINITY)
    }

    #[inline]
    fn modes(&self, at: SimTime) -> [f64; 2] {
        self.modes_after(seconds(at - self.anchor))
    }

    #[inline]
    fn modes_after(&self, elapsed: f64) -> [f64; 2] {
        let ([slow, fast], [slow_rate, fast_rate]) = (self.amplitudes, self.rates);
        [slow * decay(slow_rate * elapsed), fast * decay(fast_rate * elapsed)]
    }

    #[inline]
    fn air_from(&self, [slow, fast]: [f64; 2]) -> f64 {
        self.air_equilibrium + slow + fast
    }

    #[inline]
    fn mass_from(&self, [slow, fast]: [f64; 2]) -> f64 {
        self.mass_equilibrium + self.mass_ratios[0] * slow + self.mass_ratios[1] * fast
    }
}

/// As [`Duration::as_secs_f64`], but for the last bit, and with no division.
#[inline]
fn seconds(span: Duration) -> f64 {
    span.as_nanos() as f64 * 1e-9
}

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

/// `exp(x)` for `x ≤ 0`, to within 1e-15. `libm`'s divides and branches, and took a tenth of a run;
/// the platform's would make results differ between machines.
#[inline]
fn decay(x: f64) -> f64 {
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
    use gridwitness_sim_core::quantity::{Conductance, HeatCapacity};
    use gridwitness_sim_core::random::Key;

    use super::*;

    const THERMAL: Thermal = Thermal {
        ua: Conductance(260.0),
        mass_conductance: Conductance(4200.0),
        air_heat_capacity: HeatCapacity(1.7e6),
        mass_heat_capacity: HeatCapacity(1.1e7),
    };

    fn at(secs: u64) -> SimTime {
        SimTime::ZERO + Duration::from_secs(secs)
    }

    #[test]
    fn a_house_in_equilibrium_stays_flat() {
        let inputs = Inputs { outdoor: 21.3, to_air: 0.0, to_mass: 0.0 };
        let flat = Trajectory::new(&THERMAL, 21.3, 21.3, inputs);
        assert_eq!((flat.air(at(5000)), flat.mass(at(5000))), (21.3, 21.3));
        let next = flat.next_crossing(
            Threshold::above(21.3),
            Duration::from_secs(1),
            at(0),
            SimTime::NEVER,
        );
        assert_eq!(next, SimTime::NEVER);
    }

    #[test]
    fn the_closed_form_solves_the_equations() {
        let inputs = Inputs { outdoor: 35.0, to_air: -6000.0, to_mass: 900.0 };
        let trajectory = Trajectory::new(&THERMAL, 26.0, 23.0, inputs);
        let (mut air, mut mass, step) = (26.0, 23.0, 0.01);
        for _ in 0..100_000 {
            let (lost, stored) = (260.0 * (air - 35.0), 4200.0 * (air - mass));
            air += step * (inputs.to_air - lost - stored) / 1.7e6;
            mass += step * (inputs.to_mass + stored) / 1.1e7;
        }
        assert!((trajectory.air(at(1000)) - air).abs() < 1e-4);
        assert!((trajectory.mass(at(1000)) - mass).abs() < 1e-4);
    }

    #[test]
    fn a_forecast_is_the_course_that_a_switch_would_start() {
        let inputs = Inputs { outdoor: 35.0, to_air: 900.0, to_mass: 900.0 };
        let mut trajectory = Trajectory::new(&THERMAL, 26.0, 23.0, inputs);
        let forecast = trajectory.forecast(at(200), at(500));
        assert_eq!(forecast.air_now, trajectory.air(at(200)));
        trajectory.redirect(at(200), Inputs { to_air: 900.0 - 7000.0, ..inputs });
        assert!((forecast.air_with(-7000.0) - trajectory.air(at(500))).abs() < 1e-9);
    }

    #[test]
    fn solving_finds_the_reading_that_stepping_finds() {
        let mut brief_crossings = 0;
        for case in 0..3000 {
            let key = Key::new(case);
            let draw = |name, low: f64, high: f64| low + (high - low) * key.named(name).unit();
            let inputs = Inputs {
                outdoor: draw("outdoor", 5.0, 45.0),
                to_air: draw("to air", -6000.0, 3000.0),
                to_mass: draw("to mass", 0.0, 2000.0),
            };
            let trajectory = Trajectory::new(&THERMAL, 24.0, draw("mass", 22.0, 26.0), inputs);
            // A level that the curve just reaches somewhere makes for grazing crossings.
            let level = trajectory.air(at(key.below(3600))) + draw("level", -0.02, 0.02);
            let (threshold, sign) =
                [(Threshold::above(level), 1.0), (Threshold::below(level), -1.0)]
                    [case as usize % 2];
            let poll = Duration::from_secs([1, 7, 60][case as usize % 3]);
            let (from, until) =
                (SimTime::from_nanos(key.named("from").below(400_000_000_000)), at(3600));

            let is_past = |at| sign * (trajectory.air(at) - level) > 0.0;
            let readings = std::iter::successors(Some(from.round_up(poll)), |&at| Some(at + poll));
            let stepped = readings.take_while(|&at| at < until).find(|&at| is_past(at));
            let mut solved = from;
            while solved != SimTime::NEVER {
                match trajectory.next_crossing(threshold, poll, solved, until) {
                    next if next == solved => break,
                    next => solved = next,
                }
            }
            assert_eq!(solved, stepped.unwrap_or(SimTime::NEVER), "case {case}");
            brief_crossings += u32::from(stepped.is_some() && !is_past(from) && !is_past(until));
        }
        assert!(brief_crossings > 50, "{brief_crossings}");
    }

    #[test]
    fn decay_agrees_with_exp() {
        assert_eq!(decay(0.0), 1.0);
        let fine = (0..100_000).map(|step| f64::from(step) * -3.7e-4);
        for x in fine.chain([-1e-300, -699.0, -1e9, f64::NEG_INFINITY]) {
            assert!((decay(x) - libm::exp(x)).abs() < 1e-15, "{x}");
        }
    }
}

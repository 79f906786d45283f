//! Taps, and the controls that move them.

use gridwitness_sim_core::Invalid;

use super::control::Pending;
use super::sensor::Sensor;
use super::{Complex, Feeder, Measure, NoSolution, Pick, Place};

/// A control makes this share of the steps that it lacks, as OpenDSS's does, since regulators in
/// series may move at once and would overshoot together.
const DAMPING: f64 = 0.7;
/// Ratios that are nearer than this are the same tap.
const ROUNDING: f64 = 1e-9;

/// The control of a tap changer. It moves all phases of its transformer.
#[derive(Clone, Debug, PartialEq)]
pub struct Regulator {
    /// Its name.
    pub name: String,
    /// Where it was written.
    pub place: Place,
    /// The name of the transformer.
    pub transformer: String,
    /// The winding that it watches, from 0.
    pub winding: usize,
    /// The one that it moves, which is usually the same.
    pub tap_winding: usize,
    /// The phase of that winding that it watches: one, the highest or the lowest.
    pub phase: Pick,
    /// A voltage elsewhere that it watches instead, with no compensation, and that one's PT ratio.
    pub remote: Option<(Measure, f64)>,
    /// The middle of the band, in volts at the relay.
    pub target: f64,
    /// The whole width of the band, in volts at the relay.
    pub band: f64,
    /// The most volts at the relay that its own winding may have, whatever the band asks for.
    pub limit: Option<f64>,
    /// Winding volts for each volt at the relay.
    pub pt_ratio: f64,
    /// The line amperes at which the compensator drops its setting.
    pub ct_rating: f64,
    /// The line-drop compensator's R + jX, in volts.
    pub compensation: Complex,
    /// Volts that it takes off instead, in proportion to the size of the current alone.
    pub plain_compensation: f64,
    /// The seconds for which it must be out of its band before it moves.
    pub delay: f64,
    /// Whether that wait shrinks, by up to ten times, with the distance from the band.
    pub has_inverse_time: bool,
    /// The seconds between its moves, once it has begun.
    pub step_delay: f64,
    /// How it finds its first tap.
    pub start: Start,
    /// The ratio that one step adds.
    pub step: f64,
    /// The most steps between two looks at the voltage.
    pub most_steps: u32,
    /// The lowest tap ratio.
    pub min_tap: f64,
    /// The highest.
    pub max_tap: f64,
    /// Whether it is ANSI's type B, whose steps come off the turns of the source's side: `n` of
    /// them give a ratio of `1 / (1 − n step)` instead of `1 + n step`.
    pub is_type_b: bool,
}

/// How a regulator finds its tap in the first solve with [`Control::Regulate`].
///
/// [`Control::Regulate`]: super::Control::Regulate
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// By its usual moves.
    Stepping,
    /// If it is out of its band, it first jumps to the step at or past the middle of that.
    Jump,
    /// Likewise, but as if its relay saw these volts.
    JumpFrom(f64),
}

/// A regulator, with the index of its transformer among both the transformers and the branches.
#[derive(Clone, Debug)]
pub(super) struct Relay {
    pub(super) settings: Regulator,
    pub(super) transformer: usize,
    pub(super) remote: Option<(Sensor, f64)>,
    /// The ratio that it has decided on.
    pub(super) pending: Option<Pending<f64>>,
}

/// Where a regulator stands.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tap<'a> {
    /// The regulator's name.
    pub name: &'a str,
    /// Its transformer's name.
    pub transformer: &'a str,
    /// Steps up from the neutral position.
    pub tap: i32,
    /// The winding's turns, as a share of the rated ones.
    pub ratio: f64,
    /// What its relay sees, after line-drop compensation.
    pub relay_volts: f64,
    /// Whether that is inside its band.
    pub in_band: bool,
    /// Whether it is at the end of its range on the side of its target.
    pub at_limit: bool,
}

impl Regulator {
    /// One that holds the first phase of the second winding within `band` of `target`, with no PT,
    /// compensation or delay, in 32 steps from 0.9 to 1.1.
    pub fn new(name: String, place: Place, transformer: String, [target, band]: [f64; 2]) -> Self {
        Self {
            name,
            place,
            transformer,
            winding: 1,
            tap_winding: 1,
            phase: Pick::Phase(0),
            remote: None,
            target,
            band,
            limit: None,
            pt_ratio: 1.0,
            ct_rating: 1.0,
            compensation: Complex::ZERO,
            plain_compensation: 0.0,
            delay: 0.0,
            has_inverse_time: false,
            step_delay: 0.0,
            start: Start::Stepping,
            step: 0.00625,
            most_steps: 16,
            min_tap: 0.9,
            max_tap: 1.1,
            is_type_b: false,
        }
    }

    /// The ratio at a `setting` of 1 plus so many steps.
    pub(super) fn ratio(&self, setting: f64) -> f64 {
        if self.is_type_b { 1.0 / (2.0 - setting).max(ROUNDING) } else { setting }
    }

    /// Whether more turns give it more volts.
    fn raises(&self) -> bool {
        self.tap_winding == self.winding
    }

    fn setting(&self, ratio: f64) -> f64 {
        if self.is_type_b { 2.0 - 1.0 / ratio } else { ratio }
    }
}

impl Feeder {
    /// Sets the turns of a `winding`, from 0, as a share of the rated ones, from the next solve on.
    pub fn set_tap(
        &mut self,
        transformer: &str,
        winding: usize,
        ratio: f64,
    ) -> Result<(), Invalid> {
        let index = self.find_transformer(transformer)?;
        let is_known = winding < self.transformers[index].windings.len();
        Invalid::unless(is_known, "", "names an unknown winding", "count them from 0")?;
        let is_sound = ratio > 0.0 && ratio.is_finite();
        Invalid::unless(is_sound, "", "must be a tap ratio above zero", "1 is the neutral tap")?;
        let open = self.close_all();
        self.move_tap(index, winding, ratio);
        self.open_all(open);
        Ok(())
    }

    /// Each regulator, in the model's order.
    pub fn taps(&self) -> impl Iterator<Item = Tap<'_>> {
        self.relays.iter().map(|relay| self.tap(relay))
    }

    /// Makes the jumps that regulators [start](Start) with.
    pub(super) fn jump_taps(&mut self) -> Result<(), NoSolution> {
        if self.relays.iter().all(|relay| relay.settings.start == Start::Stepping) {
            return Ok(());
        }
        self.converge()?;
        for index in 0..self.relays.len() {
            let volts =
                match std::mem::replace(&mut self.relays[index].settings.start, Start::Stepping) {
                    Start::Stepping => continue,
                    Start::Jump => self.relay_volts(&self.relays[index])[0],
                    Start::JumpFrom(volts) => volts,
                };
            let Relay { ref settings, transformer, .. } = self.relays[index];
            let &Regulator { target, band, step, tap_winding, min_tap, max_tap, .. } = settings;
            if (target - volts).abs() > band / 2.0 {
                let steps = ((target - volts).abs() / (target * step)).ceil();
                let ratio = self.transformers[transformer].windings[tap_winding].tap;
                let setting = settings.setting(ratio) + steps.copysign(target - volts) * step;
                let next = settings.ratio(setting).clamp(min_tap, max_tap);
                self.move_tap(transformer, tap_winding, next);
            }
        }
        Ok(())
    }

    /// Has each regulator decide, and gives the earliest time at which one moves.
    pub(super) fn sample_regulators(&mut self, now: f64) -> f64 {
        let mut first = f64::INFINITY;
        for index in 0..self.relays.len() {
            let wish = self.next_ratio(&self.relays[index]);
            let pending = &mut self.relays[index].pending;
            *pending = Pending::after(*pending, wish.map(|(ratio, delay)| (ratio, now + delay)));
            first = pending.map_or(first, |pending| first.min(pending.due));
        }
        first
    }

    /// Carries out what is `due`, and gives the first regulator that moved. Once its delay has run,
    /// only its step delay lies between moves, until it is in its band.
    pub(super) fn move_taps(&mut self, due: f64) -> Option<usize> {
        let mut moved = None;
        for index in 0..self.relays.len() {
            let Relay { ref settings, transformer, pending, .. } = self.relays[index];
            if let Some(pending) = pending.filter(|pending| pending.due <= due) {
                let next = Pending { due: pending.due + settings.step_delay, ..pending };
                self.move_tap(transformer, settings.tap_winding, pending.action);
                self.relays[index].pending = Some(next);
                moved.get_or_insert(index);
            }
        }
        moved
    }

    fn move_tap(&mut self, index: usize, winding: usize, ratio: f64) {
        let transformer = &mut self.transformers[index];
        transformer.windings[winding].tap = ratio;
        let admittance = &mut self.branches[index].primitive.admittance;
        transformer.write_admittance(&self.couplings[index], admittance);
        self.is_factorised = false;
    }

    /// The volts at its relay: those that it regulates, and those of its own winding.
    fn relay_volts(&self, relay: &Relay) -> [f64; 2] {
        let (settings, transformer) = (&relay.settings, &self.transformers[relay.transformer]);
        let primitive = &self.branches[relay.transformer].primitive;
        let across = |phase| {
            let coil = transformer.coil(settings.winding, phase);
            let [start, end] = coil.map(|conductor| self.voltages[primitive.nodes[conductor]]);
            (start - end) / settings.pt_ratio
        };
        let (size, phases) = (|it: Complex| it.norm_sqr().sqrt(), 0..transformer.phases);
        let local = settings.phase.of(phases.clone().map(across));
        if let Some((sensor, pt_ratio)) = &relay.remote {
            return [self.read(sensor) / pt_ratio, local];
        }
        let phase = match settings.phase {
            Pick::Phase(phase) => phase,
            _ => phases.into_iter().find(|&phase| size(across(phase)) == local).unwrap_or(0),
        };
        let [start, _] = transformer.coil(settings.winding, phase);
        let outflow = -primitive.current(start, &self.voltages) / settings.ct_rating;
        match settings.plain_compensation {
            0.0 => [size(across(phase) - settings.compensation * outflow), local],
            volts => [(local - volts * size(outflow)).abs(), local],
        }
    }

    /// Whether it is closed, and has power on all conductors and where it measures.
    fn is_in_service(&self, relay: &Relay) -> bool {
        !(self.outage.is_open(relay.transformer)
            || self.outage.touches(&self.branches[relay.transformer].primitive)
            || relay.remote.as_ref().is_some_and(|(sensor, _)| self.is_cut_off(sensor)))
    }

    fn tap<'a>(&'a self, relay: &'a Relay) -> Tap<'a> {
        let (settings, transformer) = (&relay.settings, &self.transformers[relay.transformer]);
        let [relay_volts, _] = self.relay_volts(relay);
        let ratio = transformer.windings[settings.tap_winding].tap;
        Tap {
            name: &settings.name,
            transformer: &transformer.name,
            tap: ((settings.setting(ratio) - 1.0) / settings.step).round() as i32,
            ratio,
            relay_volts,
            in_band: (relay_volts - settings.target).abs() <= settings.band / 2.0,
            at_limit: self.is_in_service(relay)
                && match (relay_volts < settings.target) == settings.raises() {
                    true => ratio >= settings.max_tap - ROUNDING,
                    false => ratio <= settings.min_tap + ROUNDING,
                },
        }
    }

    /// The ratio that it wants, and its delay. None if it is in its band, on the nearest step to
    /// it, or at the end of its range.
    fn next_ratio(&self, relay: &Relay) -> Option<(f64, f64)> {
        if !self.is_in_service(relay) {
            return None;
        }
        let (settings, transformer) = (&relay.settings, &self.transformers[relay.transformer]);
        let &Regulator { target, band, step, .. } = settings;
        let [volts, local] = self.relay_volts(relay);
        let boost = match settings.limit {
            Some(limit) if local > limit => limit - local,
            _ if (target - volts).abs() > band / 2.0 => target - volts,
            _ => return None,
        };
        let volts_a_step = step * transformer.coil_voltage(settings.winding) / settings.pt_ratio;
        let lacking = (boost / volts_a_step).round() * if settings.raises() { 1.0 } else { -1.0 };
        let steps = (DAMPING * lacking.abs()).trunc().max(1.0).min(settings.most_steps.into());
        let ratio = transformer.windings[settings.tap_winding].tap;
        let next = settings.ratio(settings.setting(ratio) + steps.copysign(lacking) * step);
        let next = next.clamp(settings.min_tap, settings.max_tap);
        let urgency = (2.0 * (target - volts).abs() / band).clamp(1.0, 10.0);
        let delay = settings.delay / if settings.has_inverse_time { urgency } else { 1.0 };
        (lacking != 0.0 && (next - ratio) * lacking.signum() > ROUNDING).then_some((next, delay))
    }

    pub(super) fn hunting(&self, relay: usize) -> NoSolution {
        let Relay { settings, transformer, .. } = &self.relays[relay];
        let winding = &self.transformers[*transformer].windings[settings.winding];
        NoSolution::Hunting { regulator: settings.name.clone(), bus: winding.terminal.bus.clone() }
    }
}

/// Whether two names differ in case at most.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

//! Taps, and the controls that move them.

use gridwitness_sim_core::Invalid;

use super::{Feeder, Regulator};

/// A control makes this share of the steps that it lacks, as OpenDSS's does, since regulators in
/// series all move at once and would overshoot together.
const DAMPING: f64 = 0.7;
const MOST_STEPS_AT_ONCE: f64 = 16.0;
/// Ratios that are nearer than this are the same tap.
const ROUNDING: f64 = 1e-9;

/// A regulator, with the index of its transformer among both the transformers and the branches.
#[derive(Clone, Debug)]
pub(super) struct Relay {
    pub(super) settings: Regulator,
    pub(super) transformer: usize,
    /// The ratio that it has decided on.
    pub(super) pending: Option<f64>,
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
    /// The ratio at a `setting` of 1 plus so many steps.
    pub(super) fn ratio(&self, setting: f64) -> f64 {
        if self.is_type_b { 1.0 / (2.0 - setting).max(ROUNDING) } else { setting }
    }

    fn setting(&self, ratio: f64) -> f64 {
        if self.is_type_b { 2.0 - 1.0 / ratio } else { ratio }
    }
}

impl Feeder {
    /// Sets the turns of a `winding` (0 or 1) as a share of the rated ones, from the next solve on.
    pub fn set_tap(
        &mut self,
        transformer: &str,
        winding: usize,
        ratio: f64,
    ) -> Result<(), Invalid> {
        let index = self.find_transformer(transformer)?;
        Invalid::unless(winding < 2, "", "names an unknown winding", "a transformer has two")?;
        let is_sound = ratio > 0.0 && ratio.is_finite();
        Invalid::unless(is_sound, "", "must be a tap ratio above zero", "1 is the neutral tap")?;
        self.move_tap(index, winding, ratio);
        Ok(())
    }

    /// Each regulator, in the model's order.
    pub fn taps(&self) -> impl Iterator<Item = Tap<'_>> {
        self.relays.iter().map(|relay| self.tap(relay))
    }

    /// Moves each regulator that is out of its band, and gives the first that moved.
    pub(super) fn regulate(&mut self) -> Option<usize> {
        // All decide before any moves: a moved tap's current means nothing until the next solve.
        for index in 0..self.relays.len() {
            self.relays[index].pending = self.next_ratio(&self.relays[index]);
        }
        for index in 0..self.relays.len() {
            let Relay { ref settings, transformer, pending } = self.relays[index];
            if let Some(ratio) = pending {
                self.move_tap(transformer, settings.winding, ratio);
            }
        }
        self.relays.iter().position(|relay| relay.pending.is_some())
    }

    fn move_tap(&mut self, index: usize, winding: usize, ratio: f64) {
        let transformer = &mut self.transformers[index];
        transformer.windings[winding].tap = ratio;
        transformer.write_admittance(&mut self.branches[index].primitive.admittance);
        self.factorised_scale = None;
    }

    fn tap<'a>(&'a self, relay: &'a Relay) -> Tap<'a> {
        let (settings, transformer) = (&relay.settings, &self.transformers[relay.transformer]);
        let primitive = &self.branches[relay.transformer].primitive;
        let coil = transformer.coil(settings.winding, settings.phase);
        let [start, end] = coil.map(|conductor| self.voltages[primitive.nodes[conductor]]);
        let outflow = -primitive.current(coil[0], &self.voltages);
        let drop = settings.compensation * outflow / settings.ct_rating;
        let relay_volts = ((start - end) / settings.pt_ratio - drop).norm_sqr().sqrt();
        let ratio = transformer.windings[settings.winding].tap;
        Tap {
            name: &settings.name,
            transformer: &transformer.name,
            tap: ((settings.setting(ratio) - 1.0) / settings.step).round() as i32,
            ratio,
            relay_volts,
            in_band: (relay_volts - settings.target).abs() <= settings.band / 2.0,
            at_limit: match relay_volts < settings.target {
                true => ratio >= settings.max_tap - ROUNDING,
                false => ratio <= settings.min_tap + ROUNDING,
            },
        }
    }

    /// None if it is in its band, on the nearest step to it, or at the end of its range.
    fn next_ratio(&self, relay: &Relay) -> Option<f64> {
        let Regulator { winding, target, pt_ratio, step, min_tap, max_tap, .. } = relay.settings;
        let Tap { ratio, relay_volts, in_band, .. } = self.tap(relay);
        let volts_a_step = step * self.transformers[relay.transformer].coil_voltage(winding);
        let lacking = ((target - relay_volts) * pt_ratio / volts_a_step).round();
        if in_band || lacking == 0.0 {
            return None;
        }
        let steps = (DAMPING * lacking.abs()).trunc().clamp(1.0, MOST_STEPS_AT_ONCE);
        let setting = relay.settings.setting(ratio) + steps.copysign(lacking) * step;
        let next = relay.settings.ratio(setting).clamp(min_tap, max_tap);
        ((next - ratio) * lacking.signum() > ROUNDING).then_some(next)
    }
}

/// Whether two names differ in case at most.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

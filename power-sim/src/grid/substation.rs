//! The transformer, or bank of them, that is nearest the source, and how much more it can carry.

use gridwitness_sim_core::quantity::Power;

use super::outlets::Outlets;
use crate::feeder::{Complex, Control, Feeder, Model, Transformer};

/// How many trial solves find the headroom. Each divides its error by about ten.
const TRIALS: usize = 4;
/// If less than this share of the homes' load passes through it, it does not supply them.
const LEAST_SHARE: f64 = 0.01;

#[derive(Clone, Debug)]
pub(super) struct Substation {
    /// Positions among the feeder's branches, which begin with the model's transformers.
    units: Vec<usize>,
    /// In volt-amperes.
    rating: f64,
}

impl Substation {
    pub(super) fn find(model: &Model, feeder: &Feeder) -> Option<Self> {
        let rating = feeder.substation_rating()?;
        let mut outward = Vec::from_iter(feeder.nodes().map(|node| node.bus.to_lowercase()));
        outward.dedup();
        let reach = |transformer: &Transformer| {
            let buses = transformer.windings.iter().map(|side| side.terminal.bus.to_lowercase());
            buses.map(|bus| outward.iter().position(|known| *known == bus)).max()
        };
        let reaches = Vec::from_iter(model.transformers.iter().map(reach));
        let nearest = reaches.iter().min()?;
        let units = (0..reaches.len()).filter(|&unit| reaches[unit] == *nearest).collect();
        Some(Self { units, rating })
    }

    /// Its apparent power as a share of its rating.
    pub(super) fn loading(&self, feeder: &Feeder) -> f64 {
        let [entering, leaving] = self.flows(feeder).map(|flow| flow.norm_sqr());
        entering.max(leaving).sqrt() / self.rating
    }

    /// What `outlets` together may draw before it is fully loaded; none if it does not supply them.
    /// Losses grow with the load, so that is found by trial.
    pub(super) fn headroom(&self, mut trial: Feeder, outlets: &Outlets) -> Option<Power> {
        let mut flows_at = |watts| {
            outlets.share(&mut trial, Power(watts));
            trial.solve(Control::Fixed).ok().map(|()| self.flows(&trial))
        };
        let Some(idle) = flows_at(0.0) else { return Some(Power(0.0)) };
        let room = |per_watt: [Complex; 2]| {
            let [near, far] = [0, 1].map(|end| room(idle[end], per_watt[end], self.rating));
            near.min(far).max(0.0)
        };
        let mut watts = room([outlets.per_watt(); 2]);
        for _ in 0..TRIALS {
            // The lines may give out before the substation does, which leaves the estimate as it is.
            let Some(loaded) = (watts > 0.0).then(|| flows_at(watts)).flatten() else { break };
            let per_watt = [0, 1].map(|end| (loaded[end] - idle[end]) / watts);
            if per_watt[1].re < LEAST_SHARE {
                return None;
            }
            watts = room(per_watt);
        }
        Some(Power(watts))
    }

    /// What enters it, and what leaves. Under a leading load the second is the larger, since the
    /// windings absorb some of the vars that flow back.
    fn flows(&self, feeder: &Feeder) -> [Complex; 2] {
        let leading = feeder.branches().take(self.units.last().map_or(0, |last| last + 1));
        let units = leading.enumerate().filter(|(unit, _)| self.units.contains(unit));
        units.fold([Complex::ZERO; 2], |[entering, leaving], (_, unit)| {
            [entering + unit.power, leaving + unit.power - unit.losses]
        })
    }
}

/// The largest `x` for which `|power + x per_watt|` is `rating`, or else the one that comes nearest.
fn room(power: Complex, per_watt: Complex, rating: f64) -> f64 {
    let (a, b) = (per_watt.norm_sqr(), (power * per_watt.conj()).re);
    let c = power.norm_sqr() - rating * rating;
    ((b * b - a * c).max(0.0).sqrt() - b) / a
}

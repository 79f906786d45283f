//! The transformer, or bank of them, that supplies the homes, and how much more it can carry.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::quantity::Power;

use super::outlets::Outlets;
use crate::feeder::{Bank, Complex, Control, Feeder};

/// How many trial solves find the headroom. Each divides its error by about ten.
const TRIALS: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Substation(Bank);

/// What a substation carries.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SubstationLoad {
    /// The apparent power, as a share of its rating.
    pub(super) loading: f64,
    /// The real power.
    pub(super) watts: f64,
}

impl Substation {
    /// The bank that `transformer` is in. The error's key is empty.
    pub(super) fn named(
        transformer: &str,
        feeder: &Feeder,
        outlets: &Outlets,
    ) -> Result<Self, Invalid> {
        let substation = Self(feeder.bank(transformer.trim())?);
        let problem = format!("names the transformer `{transformer}`, which supplies no home");
        let help = "name one between the source and a place in `feeder.homes`";
        Invalid::unless(substation.homes(feeder, outlets) > 0, "", &problem, help)?;
        Ok(substation)
    }

    /// The first bank on the way from the source to the homes. If their ways differ, it is the one
    /// with the most homes, and then the nearest. A centre-tapped transformer is never it.
    pub(super) fn find(feeder: &Feeder, outlets: &Outlets) -> Option<Self> {
        let mut banks = BTreeMap::new();
        for (outlet, homes) in outlets.occupied() {
            let first = feeder.suppliers_of(outlet).last();
            if let Some(unit) = first.filter(|&unit| !feeder.is_centre_tapped(unit)) {
                banks.entry(feeder.joins(unit)).or_insert((unit, 0)).1 += homes;
            }
        }
        let (unit, _) = banks.into_values().min_by_key(|&(_, homes)| Reverse(homes))?;
        Some(Self(feeder.bank_of(unit)))
    }

    /// A warning if some homes draw past it.
    pub(super) fn partial_supply(&self, feeder: &Feeder, outlets: &Outlets) -> Option<String> {
        let all: u32 = outlets.occupied().map(|(_, homes)| homes).sum();
        let supplied = self.homes(feeder, outlets);
        let name = feeder.branch(self.0.units[0]).name;
        (supplied < all).then(|| {
            format!(
                "the transformer `{name}` is taken for the substation, but supplies only \
                 {supplied} of {all} homes; `feeder.substation` names the one that is meant"
            )
        })
    }

    /// How many homes it supplies.
    fn homes(&self, feeder: &Feeder, outlets: &Outlets) -> u32 {
        let supplies =
            |outlet| feeder.suppliers_of(outlet).any(|unit| self.0.units.contains(&unit));
        outlets.occupied().filter(|&(outlet, _)| supplies(outlet)).map(|(_, homes)| homes).sum()
    }

    /// What it carries in the solution that `feeder` holds.
    pub(super) fn load(&self, feeder: &Feeder) -> SubstationLoad {
        let [entering, leaving] = self.flows(feeder);
        let loading = entering.norm_sqr().max(leaving.norm_sqr()).sqrt() / self.0.rating;
        SubstationLoad { loading, watts: entering.re.abs() }
    }

    /// What `outlets` together may draw before it is fully loaded.
    /// Losses grow with the load, so that is found by trial.
    pub(super) fn headroom(&self, mut trial: Feeder, outlets: &Outlets) -> Power {
        let mut flows_at = |watts| {
            outlets.share(&mut trial, Power(watts));
            trial.solve(Control::Fixed).ok().map(|()| self.flows(&trial))
        };
        let Some(idle) = flows_at(0.0) else { return Power(0.0) };
        let room = |per_watt: [Complex; 2]| {
            let [near, far] = [0, 1].map(|end| room(idle[end], per_watt[end], self.0.rating));
            near.min(far).max(0.0)
        };
        let mut watts = room([outlets.per_watt; 2]);
        for _ in 0..TRIALS {
            // The lines may give out before the substation does, which leaves the estimate as it is.
            let Some(loaded) = (watts > 0.0).then(|| flows_at(watts)).flatten() else { break };
            let per_watt = [0, 1].map(|end| (loaded[end] - idle[end]) / watts);
            watts = room(per_watt);
        }
        Power(watts)
    }

    /// What enters it, and what leaves. Under a leading load the second is the larger, since the
    /// windings absorb some of the vars that flow back.
    fn flows(&self, feeder: &Feeder) -> [Complex; 2] {
        let units = self.0.units.iter().map(|&unit| feeder.branch(unit));
        units.fold([Complex::ZERO; 2], |[entering, leaving], unit| {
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

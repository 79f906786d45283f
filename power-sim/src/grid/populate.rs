//! Homes in the place of the feeder's own loads.

use gridwitness_sim_core::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::feeder::{Feeder, Model, Outlet};

/// How much of the feeder's own loads homes replace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Populate {
    /// All of them, or none.
    Whether(bool),
    /// This share of each, from 0 to 1.
    Share(f64),
}

impl Populate {
    /// None if no homes go there. The error's key is empty.
    pub(super) fn share(self) -> Result<Option<f64>, Invalid> {
        match self {
            Self::Whether(is_on) => Ok(is_on.then_some(1.0)),
            Self::Share(share) if (0.0..=1.0).contains(&share) => Ok(Some(share)),
            Self::Share(_) => {
                Err(Invalid::new("", "must be true, or a share from 0 to 1", "try 0.7"))
            }
        }
    }
}

/// The share that is left of every load, and an outlet for each of their phases with the watts that
/// it had.
type Replaced = (Vec<f64>, Vec<(Outlet, f64)>);

/// Takes `share` off each load that draws power.
pub(super) fn replace(model: &Model, feeder: &mut Feeder, share: f64) -> Result<Replaced, Invalid> {
    let (mut left, mut outlets) = (vec![1.0; model.loads.len()], Vec::new());
    for (index, load) in model.loads.iter().enumerate() {
        if !load.is_generator && load.power.re > 0.0 && feeder.is_supplied(index) {
            if feeder.has_floating_star(index) {
                let problem =
                    format!("cannot replace `{}`, whose star point is not grounded", load.name);
                return Err(Invalid::new(
                    "populate",
                    problem,
                    "connect it in delta, or give the homes places",
                ));
            }
            left[index] = 1.0 - share;
            feeder.set_load(index, load.power * left[index]);
            let own = feeder.attach_beside(index);
            outlets.extend(own.iter().map(|&outlet| (outlet, load.power.re / own.len() as f64)));
        }
    }
    Ok((left, outlets))
}

/// A position among `weights` for each of `count` homes. Each position gets its share to within one
/// home, and homes that follow each other are spread over all, so that groups mix.
pub(super) fn apportion(weights: &[f64], count: usize) -> Vec<usize> {
    let total: f64 = weights.iter().sum();
    let (mut before, mut sum, mut turns) = (0, 0.0, Vec::with_capacity(count));
    for (position, weight) in weights.iter().enumerate() {
        sum += weight;
        let upto = (sum / total * count as f64).round() as usize;
        // The golden ratio spreads those positions that have a single home.
        let offset = (position as f64 * 0.618_033_988_749_895).fract();
        let own = upto - std::mem::replace(&mut before, upto);
        turns.extend((0..own).map(|nth| ((nth as f64 + offset) / own as f64, position)));
    }
    turns.sort_by(|a, b| a.0.total_cmp(&b.0));
    turns.into_iter().map(|(_, position)| position).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_the_homes_is_shared_out_in_proportion() {
        let positions = apportion(&[10.0, 30.0, 0.1, 59.9], 200);
        for (homes, slack) in [(&positions[..], 1.0), (&positions[..50], 1.5)] {
            for (position, share) in [0.1, 0.3, 0.001, 0.599].into_iter().enumerate() {
                let count = homes.iter().filter(|&&it| it == position).count();
                assert!((count as f64 - share * homes.len() as f64).abs() <= slack, "{position}");
            }
        }
        assert_eq!(positions.len(), 200);
    }
}

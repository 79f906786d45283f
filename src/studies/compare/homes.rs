//! The quantities of each home that are compared. Homes are paired by name.

use std::collections::HashMap;

use serde::Serialize;

use super::metrics::{Difference, Paired};
use crate::simulation::Details;

/// The homes that both sides have. All their intervals are one family.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PerHome {
    /// How many there are.
    pub(crate) count: usize,
    /// Their names, in A's order.
    #[serde(skip)]
    pub(crate) names: Vec<String>,
    /// Each quantity that the application gives for a home.
    pub(crate) metrics: Vec<HomeMetric>,
}

/// One quantity, over the homes.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct HomeMetric {
    /// What the application calls it.
    pub(crate) name: String,
    /// In how many homes it is detectably higher under B.
    pub(crate) higher: usize,
    /// In how many it is detectably lower.
    pub(crate) lower: usize,
    /// What was found for each home.
    #[serde(skip)]
    pub(crate) homes: Vec<Difference>,
}

#[derive(Default)]
pub(super) struct Tally {
    names: Vec<String>,
    /// Each of those homes' places in A and in B. No seed changes them.
    places: Option<Vec<[usize; 2]>>,
    unpaired: usize,
    quantities: Vec<(String, Vec<Paired>)>,
}

impl Tally {
    pub(super) fn add(&mut self, arms @ [a, b, _]: [&Details; 3]) {
        let places = self.places.get_or_insert_with(|| {
            let in_b = HashMap::<_, _>::from_iter(b.homes.iter().zip(0..));
            let shared = a.homes.iter().enumerate();
            let places =
                Vec::from_iter(shared.filter_map(|(at, name)| Some([at, *in_b.get(name)?])));
            self.names = places.iter().map(|&[at, _]| a.homes[at].clone()).collect();
            self.unpaired = a.homes.len() + b.homes.len() - 2 * places.len();
            let names = a.per_home.keys().filter(|name| b.per_home.contains_key(*name));
            self.quantities =
                names.map(|name| (name.clone(), vec![Paired::default(); places.len()])).collect();
            places
        });
        for (name, homes) in &mut self.quantities {
            let [a, b, placebo] = arms.map(|arm| &arm.per_home[name.as_str()]);
            for (home, &[in_a, in_b]) in homes.iter_mut().zip(&*places) {
                home.add([a[in_a], b[in_b], placebo[in_a]]);
            }
        }
    }

    pub(super) fn warning(&self) -> Option<String> {
        (self.unpaired > 0).then(|| {
            let count = self.unpaired;
            format!(
                "homes that only one side has ({count}) count in its totals, but are not paired"
            )
        })
    }

    pub(super) fn finish(self, seeds: usize) -> PerHome {
        let quantile = Paired::quantile(self.quantities.iter().flat_map(|(_, homes)| homes), seeds);
        let metrics = self.quantities.into_iter().map(|(name, homes)| {
            let homes = Vec::from_iter(homes.iter().map(|home| home.difference(quantile)));
            let detectable = || homes.iter().filter(|home| home.detectable);
            let higher = detectable().filter(|home| home.difference.mean > 0.0).count();
            HomeMetric { name, higher, lower: detectable().count() - higher, homes }
        });
        PerHome { count: self.names.len(), names: self.names, metrics: metrics.collect() }
    }
}

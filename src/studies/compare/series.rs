//! One arm's values for each round, averaged over the seeds.

use gridwitness_sim_core::SimTime;
use indexmap::IndexMap;

use crate::simulation::Details;
use crate::studies::statistics::Moments;

#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub(super) times: Vec<SimTime>,
    pub(super) columns: IndexMap<String, Vec<Moments>>,
}

impl Series {
    pub(super) fn add(&mut self, run: &Details) {
        self.times.clone_from(&run.times);
        for (name, values) in &run.series {
            let column = self.columns.entry(name.clone()).or_default();
            column.resize(values.len(), Moments::default());
            column.iter_mut().zip(values).for_each(|(round, &value)| round.add(value));
        }
    }

    /// NaN, which a table leaves empty, if this arm has no such value.
    pub(super) fn mean(&self, name: &str, round: usize) -> f64 {
        self.columns.get(name).and_then(|column| column.get(round)).map_or(f64::NAN, Moments::mean)
    }
}

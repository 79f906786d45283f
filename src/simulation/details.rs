//! What a study keeps of a run beside its summary, in memory.

use gridwitness_sim_core::SimTime;
use indexmap::IndexMap;

/// A run's values for each round and for each home, which its application names through
/// [`Results`](crate::simulation::application::Results).
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    /// When each round ended.
    pub(crate) times: Vec<SimTime>,
    /// By name, a value for each round. The last is `total_kw`, the homes' mean load.
    pub(crate) series: IndexMap<String, Vec<f64>>,
    /// The homes' names.
    pub(crate) homes: Vec<String>,
    /// By name, a value for each home.
    pub(crate) per_home: IndexMap<String, Vec<f64>>,
    /// The homes' energy when the latest round ended.
    used_kwh: f64,
}

impl Details {
    pub(super) fn push(&mut self, name: &str, value: f64) {
        self.series.entry(name.to_owned()).or_default().push(value);
    }

    pub(super) fn end_round(&mut self, now: SimTime, used_kwh: f64) {
        let start = self.times.last().copied().unwrap_or(SimTime::ZERO);
        let added = used_kwh - std::mem::replace(&mut self.used_kwh, used_kwh);
        self.push("total_kw", added * 3600.0 / (now - start).as_secs_f64());
        self.times.push(now);
    }
}

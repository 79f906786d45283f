//! The quantities of a whole run that are compared.

use gridwitness_middleware::Message;
use serde::Serialize;
use serde_json::{Map, Value};

use super::paired::{Difference, Paired};
use crate::simulation::Application;
use crate::studies::statistics::Interval;

/// Those that any application has, with their units. The feeder's need a feeder.
const COMMON: [(&str, &str); 12] = [
    ("energy.peak_kw", "kW"),
    ("energy.total_kwh", "kWh"),
    ("energy.switches", ""),
    ("feeder.losses_kwh", "kWh"),
    ("feeder.lowest_voltage.value", "pu"),
    ("feeder.highest_loading.value", "pu"),
    ("feeder.substation.peak_loading", "pu"),
    ("feeder.substation.overload_h", "h"),
    ("feeder.substation.overload_kwh", "kWh"),
    ("violated", ""),
    ("network.sent", "packets"),
    ("network.dropped", "packets"),
];

/// One quantity of the summary, as means over the seeds. The intervals of all metrics hold
/// together, with 95% confidence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metric {
    /// Its dotted name in the summary.
    pub name: String,
    /// Empty for a count, or for money.
    pub unit: &'static str,
    /// A's mean.
    pub a: f64,
    /// B's mean.
    pub b: f64,
    /// B less A.
    pub difference: Interval,
    /// The placebo less A: what chaos alone does.
    pub placebo: Interval,
    /// Whether B lies beyond both A and the placebo, on the same side.
    pub detectable: bool,
}

/// Each metric that all of `runs` have.
pub(super) fn measure<A: Application>(runs: &[[Map<String, Value>; 3]]) -> Vec<Metric> {
    let latencies = A::Message::KINDS.iter().flat_map(|kind| {
        ["mean_s", "p99_s"].map(|statistic| (format!("network.latency.{kind}.{statistic}"), "s"))
    });
    let is_checked = runs.iter().flatten().all(|run| run["verdict"] != "unchecked");
    let named = A::METRICS.iter().map(|metric| (metric.key, metric.unit)).chain(COMMON);
    let named = named.map(|(name, unit)| (name.to_owned(), unit));
    let wanted = named.chain(latencies).filter(|(name, _)| is_checked || name != "violated");
    let family = Vec::from_iter(wanted.filter_map(|(name, unit)| {
        let mut paired = Paired::default();
        for arms in runs {
            let [a, b, placebo] = arms.each_ref().map(|run| run.get(&name)?.as_f64());
            paired.add([a?, b?, placebo?]);
        }
        Some((name, unit, paired))
    }));
    let quantile = Paired::quantile(family.iter().map(|(.., paired)| paired), runs.len());
    let metric = |(name, unit, paired): (_, _, Paired)| {
        let Difference { a, b, difference, placebo, detectable } = paired.difference(quantile);
        Metric { name, unit, a, b, difference, placebo, detectable }
    };
    family.into_iter().map(metric).collect()
}

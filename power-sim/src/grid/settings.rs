//! The `[feeder]` table of a scenario.

use gridwitness_sim_core::series::SeriesSettings;
use gridwitness_sim_core::{Duration, FilePath};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The feeder that supplies the homes, and where on it they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GridSettings {
    /// The feeder, as a `.toml` or OpenDSS `.dss` file. Without it, the run has no power flow.
    pub file: Option<FilePath>,
    /// For each group or single home, the places that its homes are dealt round: "bus.A" for one
    /// phase, or "bus" for all that the bus has.
    pub homes: IndexMap<String, Vec<String>>,
    /// The transformer, or one of the bank, that counts as the substation; by default the one
    /// nearest the source that supplies the homes.
    pub substation: Option<String>,
    /// The power factor of every home. It lags, or leads if negative.
    pub power_factor: f64,
    /// The time between two solves.
    pub interval: Duration,
    /// Whether regulators move their taps.
    pub regulate: bool,
    /// A factor on the feeder's own loads, over time.
    pub load_scale: Option<SeriesSettings<f64>>,
}

impl Default for GridSettings {
    fn default() -> Self {
        Self {
            file: None,
            homes: IndexMap::new(),
            substation: None,
            power_factor: 0.95,
            interval: Duration::from_secs(60),
            regulate: true,
            load_scale: None,
        }
    }
}

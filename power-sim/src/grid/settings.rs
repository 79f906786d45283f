//! The `[feeder]` table of a scenario.

use gridwitness_sim_core::series::SeriesSettings;
use gridwitness_sim_core::{Duration, FilePath};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The feeder that supplies the homes, and where on it they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GridSettings {
    /// The feeder, as a `.toml`, OpenDSS `.dss` or GridLAB-D `.glm` file. Without it, the run has
    /// no power flow.
    pub file: Option<FilePath>,
    /// What may be left out of a `.glm` file although that changes results: classes and properties
    /// such as "house" or "capacitor.control", or "all".
    pub allow: Vec<String>,
    /// For each group or single home, the places that its homes are dealt round: "bus.A" for one
    /// phase, or "bus" for all that the bus has.
    pub homes: IndexMap<String, Vec<String>>,
    /// A CSV table that does the same row by row, with the columns `home`, `place` and optionally
    /// `power_factor`.
    pub places: Option<FilePath>,
    /// The transformer, or one of the bank, that counts as the substation; by default the one
    /// nearest the source that supplies the homes.
    pub substation: Option<String>,
    /// The power factor of every home. It lags, or leads if negative.
    pub power_factor: f64,
    /// The power factor of heating, cooling and fans, if it is not that of the rest of a home.
    pub hvac_power_factor: Option<f64>,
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
            allow: Vec::new(),
            homes: IndexMap::new(),
            places: None,
            substation: None,
            power_factor: 0.95,
            hvac_power_factor: None,
            interval: Duration::from_secs(60),
            regulate: true,
            load_scale: None,
        }
    }
}

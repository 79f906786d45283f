//! Typical values for common kinds of link. None is a model of its radio or its protocol.

use gridwitness_sim_core::Duration;
use gridwitness_sim_core::quantity::DataRate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LinkSettings;

/// A kind of link, standing for typical values of its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Preset {
    /// Optical fibre to each home.
    #[serde(alias = "fiber")]
    Fibre,
    /// A public LTE network.
    Lte,
    /// A utility's WiMAX network.
    Wimax,
    /// A sub-gigahertz metering mesh, with its hops folded into one delay.
    RfMesh,
    /// Narrowband cellular.
    NbIot,
    /// Narrowband power-line carrier.
    PowerLine,
}

impl Preset {
    /// The values that it stands for.
    pub fn settings(self) -> LinkSettings {
        // Milliseconds of delay, jitter, tail, overhead and contention window.
        let (rate, millis, loss, homes_per_cell) = match self {
            Self::Fibre => (100e6, [2, 0, 0, 0, 0], 0.0, 0),
            Self::Lte => (10e6, [25, 20, 10, 1, 20], 0.001, 500),
            Self::Wimax => (5e6, [30, 20, 10, 2, 40], 0.002, 300),
            Self::RfMesh => (100e3, [100, 200, 100, 15, 500], 0.03, 100),
            Self::NbIot => (25e3, [500, 1000, 500, 20, 1000], 0.01, 100),
            Self::PowerLine => (20e3, [50, 100, 50, 30, 500], 0.05, 50),
        };
        let [delay, jitter, tail, overhead, contention_window] = millis.map(Duration::from_millis);
        let plain = LinkSettings::new(DataRate(rate), delay);
        LinkSettings { jitter, tail, overhead, contention_window, loss, homes_per_cell, ..plain }
    }

    /// Its values, with those of `link` for the keys that no preset sets.
    pub(super) fn over(self, link: LinkSettings) -> LinkSettings {
        let LinkSettings { queue, extra_delay, burst, background, .. } = link;
        LinkSettings { queue, extra_delay, burst, background, ..self.settings() }
    }
}

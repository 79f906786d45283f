//! What a run comes to.

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::quantity::KILOWATT_HOUR;
use gridwitness_verifier::{CheckReport, Verdict};
use serde::{Deserialize, Serialize};

use super::{FeederSummary, Traffic};

/// The contents of `summary.json`. `S` is the application's part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary<S> {
    /// The version of this layout.
    pub format: u32,
    /// The seed of the run.
    pub seed: u64,
    /// How many homes were simulated.
    pub homes: u32,
    /// How many rounds began.
    pub rounds: u64,
    /// The verdicts of all checks, combined.
    pub verdict: Verdict,
    /// A hash of the physical, application and network results. Checks and recorders do not enter it.
    pub digest: String,
    /// Each check's outcome.
    pub checks: Vec<CheckReport>,
    /// What may make the run show less than it was meant to.
    pub warnings: Vec<String>,
    /// What became of the packets.
    pub network: Traffic,
    /// What the homes used.
    pub energy: Energy,
    /// What the feeder carried, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feeder: Option<FeederSummary>,
    /// The application's own fields.
    #[serde(flatten)]
    pub application: S,
}

/// The use of all homes together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Energy {
    /// For heating and cooling.
    pub hvac_kwh: f64,
    /// With base loads.
    pub total_kwh: f64,
    /// The highest total load at any time.
    pub peak_kw: f64,
    /// How often a unit turned on or off.
    pub switches: u64,
}

impl Energy {
    pub(super) fn of(homes: &Homes, now: SimTime) -> Self {
        Self {
            hvac_kwh: homes.total_hvac_energy(now) / KILOWATT_HOUR,
            total_kwh: homes.total_energy(now) / KILOWATT_HOUR,
            peak_kw: homes.peak_load(now).0 / 1e3,
            switches: homes.switches(),
        }
    }

    /// What has been added since `earlier`. The peak is left as it is.
    pub(super) fn since(self, earlier: Self) -> Self {
        Self {
            hvac_kwh: self.hvac_kwh - earlier.hvac_kwh,
            total_kwh: self.total_kwh - earlier.total_kwh,
            switches: self.switches - earlier.switches,
            ..self
        }
    }

    pub(super) fn words(&self) -> [u64; 4] {
        [self.hvac_kwh.to_bits(), self.total_kwh.to_bits(), self.peak_kw.to_bits(), self.switches]
    }
}

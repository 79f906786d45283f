//! The kinds of equipment that a home can have, and which of it may run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What heats a home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HeatingSystem {
    /// Nothing.
    None,
    /// A heat pump, with resistance heat that takes over when it falls behind.
    HeatPump,
    /// Resistance heat alone.
    Resistance,
    /// A furnace, of which only the fan draws power.
    Gas,
}

impl HeatingSystem {
    /// In the order of the variants.
    pub(crate) const NAMED: [(&str, Self); 4] = [
        ("none", Self::None),
        ("heat_pump", Self::HeatPump),
        ("resistance", Self::Resistance),
        ("gas", Self::Gas),
    ];

    /// What a scenario calls it.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// Which of a home's equipment its thermostat may run. The rest still counts in sizing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ThermostatMode {
    /// All of it.
    Auto,
    /// The air conditioner alone.
    Cool,
    /// The heating alone.
    Heat,
    /// None.
    Off,
}

impl ThermostatMode {
    /// In the order of the variants.
    pub(crate) const NAMED: [(&str, Self); 4] =
        [("auto", Self::Auto), ("cool", Self::Cool), ("heat", Self::Heat), ("off", Self::Off)];

    /// What a scenario calls it.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    /// Whether the air conditioner may run.
    pub fn cools(self) -> bool {
        matches!(self, Self::Auto | Self::Cool)
    }

    /// Whether the heating may run.
    pub fn heats(self) -> bool {
        matches!(self, Self::Auto | Self::Heat)
    }
}

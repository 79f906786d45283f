//! How loads follow their voltage: as a constant impedance, current and power, each for a share.

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, Invalid};

use super::Homes;
use super::group::Drawn;
use super::supply::Service;
use crate::feeder::{Complex, vars_per_watt};

/// The watts + j vars of a constant impedance, current and power, at nominal voltage.
pub(crate) type Parts = [Complex; 3];

/// The shares of a load that act as a constant impedance and current. The rest is a constant power.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Zip(pub(crate) f64, pub(crate) f64);

impl Zip {
    pub(crate) const IMPEDANCE: Self = Self(1.0, 0.0);
    pub(crate) const POWER: Self = Self(0.0, 0.0);

    /// The share of its nominal power that the load draws.
    pub(crate) fn at(self, service: Service) -> f64 {
        match service {
            Service::Mains(pu) => 1.0 + self.0 * (pu * pu - 1.0) + self.1 * (pu - 1.0),
            Service::Backup => 1.0,
            Service::Dark => 0.0,
        }
    }

    /// The parts of a load of so many `watts`, with the vars that go with each watt of each.
    pub(crate) fn parts(self, Power(watts): Power, vars: [f64; 3]) -> Parts {
        let shares = [self.0, self.1, 1.0 - self.0 - self.1];
        std::array::from_fn(|part| Complex::new(1.0, vars[part]) * watts * shares[part])
    }
}

pub(crate) fn add_parts(one: Parts, other: Parts) -> Parts {
    std::array::from_fn(|part| one[part] + other[part])
}

/// The vars that go with each watt of those loads that have no power factor of their own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UsualVars {
    pub(crate) base_load: f64,
    pub(crate) compressor: f64,
}

/// How one home's base load and compressor follow the voltage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VoltageResponse {
    pub(crate) base_load: Zip,
    base_load_vars: [Option<f64>; 3],
    pub(crate) compressor: Zip,
    pub(crate) compressor_vars: Option<f64>,
}

impl VoltageResponse {
    /// That of the default keys, which no home has to store.
    pub(super) const USUAL: Self = Self {
        base_load: Zip(0.2, 0.4),
        base_load_vars: [None; 3],
        compressor: Zip(0.2, 0.0),
        compressor_vars: None,
    };
}

impl Drawn {
    pub(super) fn voltage_response(&self) -> Result<VoltageResponse, Invalid> {
        let vars = |key, factor: Option<f64>| {
            let zero = || Invalid::new(key, "must not be zero", "try 0.95; a negative one leads");
            factor.map(|factor| vars_per_watt(factor).ok_or_else(zero)).transpose()
        };
        Ok(VoltageResponse {
            base_load: Zip(self.impedance_fraction, self.current_fraction),
            base_load_vars: [
                vars("impedance_pf", self.impedance_pf)?,
                vars("current_pf", self.current_pf)?,
                vars("power_pf", self.power_pf)?,
            ],
            compressor: Zip(self.hvac_impedance_fraction, self.hvac_current_fraction),
            compressor_vars: vars("hvac_pf", self.hvac_pf)?,
        })
    }
}

impl Homes {
    pub(crate) fn voltage_response(&self, home: HostId) -> &VoltageResponse {
        self.voltage_responses.get(home).unwrap_or(&VoltageResponse::USUAL)
    }

    /// What the feeder sees of `home`, but for an inverter that follows the voltage.
    pub(crate) fn load_parts(&self, home: HostId, usual: UsualVars) -> Parts {
        if !self.is_on_mains(home) {
            return Parts::default();
        }
        let response = self.voltage_response(home);
        let vars = response.base_load_vars.map(|own| own.unwrap_or(usual.base_load));
        let base_load = response.base_load.parts(self.gains[home].base_load, vars);
        let hvac = self.hvac_parts(home, usual.compressor);
        self.devices.parts(home).into_iter().flatten().fold(add_parts(base_load, hvac), add_parts)
    }
}

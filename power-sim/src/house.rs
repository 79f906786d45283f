//! The house: where its heat comes from, and the module that keeps its trajectory true.

use gridwitness_sim_core::HostId;
use gridwitness_sim_core::quantity::Power;

use crate::engine::{Module, Pass, Tick, Wiring};
use crate::meter::{milliwatts, watts};
use crate::thermal::Inputs;
use crate::{Home, Homes, Outdoors};

/// One home's free heat, as it is shared between the air and the mass.
#[derive(Clone, Debug)]
pub(crate) struct Gains {
    /// In whole milliwatts, as it is metered.
    pub(crate) base_load: Power,
    /// For each watt of base load.
    internal: [f64; 2],
    solar_aperture: [f64; 2],
}

impl Gains {
    pub(crate) fn new(home: &Home) -> Self {
        let share = |whole: f64, to_mass: f64| [whole * (1.0 - to_mass), whole * to_mass];
        Self {
            base_load: watts(milliwatts(home.base_load)),
            internal: share(home.heat_gain_fraction, home.mass_internal_fraction),
            solar_aperture: share(home.solar_aperture.0, home.mass_solar_fraction),
        }
    }

    #[inline]
    pub(crate) fn inputs(&self, outdoors: &Outdoors, hvac_heat: Power) -> Inputs {
        let [to_air, to_mass] = [0, 1].map(|node| {
            self.internal[node] * self.base_load.0 + self.solar_aperture[node] * outdoors.irradiance
        });
        Inputs { outdoor: outdoors.temperature.0, to_air: to_air + hvac_heat.0, to_mass }
    }
}

/// The module that sets a house on a new course when the weather, its equipment or its base load changes, in the
/// presync pass. In between, a house costs nothing.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct House;

impl<S: AsMut<Homes>> Module<S> for House {
    fn name(&self) -> &'static str {
        "House"
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        let (homes, presync) = (shared.as_mut(), wiring.on(Pass::Presync));
        homes.hvac_heat.watch(presync);
        homes.sky.watch(presync);
    }

    fn presync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let (homes, now) = (shared.as_mut(), tick.now());
        for &home in due {
            let inputs = homes.gains[home].inputs(&homes.sky.outdoors, homes.hvac_heat[home]);
            homes.trajectory.update(home, tick).redirect(now, inputs);
        }
    }
}

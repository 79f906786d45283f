//! The air conditioner: what it draws and what it removes, by GridLAB-D's curves.

use gridwitness_sim_core::HostId;
use gridwitness_sim_core::quantity::Power;

use crate::engine::{Module, Pass, Tick, Wiring};
use crate::meter::Meter;
use crate::{Cooling, Homes, Outdoors};

/// How the weather scales every unit's ratings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Performance {
    capacity: f64,
    draw: f64,
    /// The share of the cooling that lowers the temperature. The rest condenses water.
    sensible: f64,
}

impl Performance {
    pub(crate) fn new(outdoors: Outdoors) -> Self {
        let fahrenheit = outdoors.temperature.fahrenheit();
        let capacity = 1.489_245_33 - 0.005_149_95 * fahrenheit;
        Self {
            capacity,
            draw: capacity * (0.010_669_89 * fahrenheit.max(40.0) - 0.013_639_61),
            sensible: 1.0 / (1.1 + 0.3 / (1.0 + libm::exp(4.0 - 10.0 * outdoors.humidity))),
        }
    }
}

/// One home's air conditioner.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    rated_cooling: f64,
    rated_draw: f64,
    fan: f64,
    performance_curves: bool,
    latent_load: bool,
    running: bool,
    pub(crate) meter: Meter,
}

impl Unit {
    pub(crate) fn new(cooling: &Cooling) -> Self {
        Self {
            rated_cooling: cooling.capacity.0,
            rated_draw: cooling.capacity.0 / cooling.cop,
            fan: cooling.fan_power.0,
            performance_curves: cooling.performance_curves,
            latent_load: cooling.latent_load,
            running: false,
            meter: Meter::default(),
        }
    }

    /// What the compressor draws when it runs.
    #[inline]
    pub(crate) fn compressor(&self, performance: &Performance) -> Power {
        Power(self.rated_draw * if self.performance_curves { performance.draw } else { 1.0 })
    }

    /// The power that the unit draws, and the heat that it adds to the air.
    #[inline]
    fn output(&self, performance: &Performance) -> (Power, Power) {
        if !self.running {
            return (Power(0.0), Power(0.0));
        }
        let capacity = if self.performance_curves { performance.capacity } else { 1.0 };
        let sensible = if self.latent_load { performance.sensible } else { 1.0 };
        let removed = self.rated_cooling * capacity * sensible;
        (Power(self.compressor(performance).0 + self.fan), Power(self.fan - removed))
    }
}

/// The module that turns [`Homes::running`] and the weather into power and heat, in the presync pass.
#[derive(Clone, Copy, Debug)]
pub struct AirConditioner;

impl<S: AsMut<Homes>> Module<S> for AirConditioner {
    fn name(&self) -> &'static str {
        "AirConditioner"
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        let (homes, presync) = (shared.as_mut(), wiring.on(Pass::Presync));
        homes.running.watch(presync);
        homes.sky.watch(presync);
    }

    fn presync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let homes = shared.as_mut();
        for &home in due {
            let unit = &mut homes.units[home];
            homes.switches += u64::from(unit.running != homes.running[home]);
            unit.running = homes.running[home];
            let (power, heat) = unit.output(&homes.sky.performance);
            unit.meter.set(tick.now(), power, &mut homes.hvac_total);
            *homes.hvac_heat.update(home, tick) = heat;
        }
    }
}

//! Heating and cooling equipment: what it draws and the heat that it moves, by GridLAB-D's curves.

use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::{HostId, SimTime};

use super::{Cooling, Heating};
use crate::devices::EndUse;
use crate::engine::{Module, Pass, Tick, Wiring};
use crate::homes::meter::Meter;
use crate::homes::supply::Service;
use crate::homes::voltage::{Parts, Zip, add_parts};
use crate::{Homes, Outdoors};

/// A fan that runs with no compressor. GridLAB-D's three shares add up to a little more than one.
const FAN_SUM: f64 = 0.2534 + 0.7332 + 0.0135;
const FAN: Zip = Zip(0.2534 / FAN_SUM, 0.7332 / FAN_SUM);
/// Its vars for each watt, at a power factor of 0.96.
const FAN_VARS: f64 = 0.28 / 0.96;

/// Which way equipment moves the temperature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Down.
    Cooling,
    /// Up.
    Heating,
}

impl Mode {
    /// 1 for cooling and -1 for heating: the way in which the air moves when it needs this mode.
    #[inline]
    pub fn sign(self) -> f64 {
        match self {
            Self::Cooling => 1.0,
            Self::Heating => -1.0,
        }
    }

    /// The share of its rated draw that a compressor takes at this temperature `outdoors`.
    pub fn relative_draw(self, outdoors: Temperature) -> f64 {
        let Performance { cooling, heating, .. } =
            Performance::new(Outdoors::new(outdoors, 0.0, 0.0));
        if self == Self::Cooling { cooling.draw } else { heating.draw }
    }
}

/// What a home's equipment is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Nothing, and the fan is still.
    #[default]
    Off,
    /// The air conditioner runs.
    Cooling,
    /// The heat pump or resistance heater runs.
    Heating,
    /// Auxiliary heat runs in the heat pump's place.
    Auxiliary,
}

/// The shares of its rated heat flow and draw that a compressor reaches.
#[derive(Clone, Copy, Debug)]
struct Derating {
    capacity: f64,
    draw: f64,
}

/// How the weather scales every unit's ratings.
#[derive(Clone, Copy, Debug)]
pub(super) struct Performance {
    cooling: Derating,
    heating: Derating,
    /// The share of the cooling that lowers the temperature. The rest condenses water.
    sensible: f64,
}

impl Performance {
    pub(super) fn new(outdoors: Outdoors) -> Self {
        let derating =
            |capacity, cop_divisor: f64| Derating { capacity, draw: capacity * cop_divisor };
        let fahrenheit = outdoors.temperature.fahrenheit();
        let capped = fahrenheit.min(80.0);
        Self {
            cooling: derating(
                1.489_245_33 - 0.005_149_95 * fahrenheit,
                0.010_669_89 * fahrenheit.max(40.0) - 0.013_639_61,
            ),
            heating: derating(
                0.341_488_08 + fahrenheit * (0.008_941_02 + fahrenheit * 0.000_107_87),
                2.039_146_13 - capped * (0.039_067_53 - capped * (0.000_456_17 - capped * 2.03e-6)),
            ),
            sensible: 1.0 / (1.1 + 0.3 / (1.0 + libm::exp(4.0 - 10.0 * outdoors.humidity))),
        }
    }
}

impl Derating {
    #[inline]
    fn if_applied(self, performance_curves: bool) -> Self {
        if performance_curves { self } else { Self { capacity: 1.0, draw: 1.0 } }
    }
}

/// One home's air conditioner, with the fan and the meter that its heating shares.
#[derive(Clone, Debug)]
pub(super) struct Cooler {
    rated_cooling: f64,
    rated_draw: f64,
    fan: f64,
    performance_curves: bool,
    latent_load: bool,
    operation: Operation,
    pub(super) meter: Meter,
}

impl Cooler {
    pub(super) fn new(cooling: &Cooling, fan: Power) -> Self {
        Self {
            rated_cooling: cooling.capacity.0,
            rated_draw: cooling.capacity.0 / cooling.cop,
            fan: fan.0,
            performance_curves: cooling.performance_curves,
            latent_load: cooling.latent_load,
            operation: Operation::Off,
            meter: Meter::default(),
        }
    }

    /// What cooling draws and the heat that it adds to the air, without the fan.
    #[inline]
    pub(super) fn cooling(&self, performance: &Performance) -> (f64, f64) {
        let Derating { capacity, draw } = performance.cooling.if_applied(self.performance_curves);
        let sensible = if self.latent_load { performance.sensible } else { 1.0 };
        (self.rated_draw * draw, -self.rated_cooling * capacity * sensible)
    }
}

/// One home's heating.
#[derive(Clone, Debug)]
pub(super) struct Heater {
    rated_heat: f64,
    rated_draw: f64,
    auxiliary: f64,
    has_compressor: bool,
    performance_curves: bool,
}

impl Heater {
    pub(super) fn new(heating: &Heating) -> Self {
        Self {
            rated_heat: heating.capacity.0,
            rated_draw: heating.capacity.0 / heating.cop,
            auxiliary: heating.auxiliary_capacity.0,
            has_compressor: heating.has_compressor,
            performance_curves: heating.performance_curves,
        }
    }

    /// What heating draws and the heat that it adds to the air, without the fan.
    pub(super) fn heating(&self, operation: Operation, performance: &Performance) -> (f64, f64) {
        if operation == Operation::Auxiliary {
            return (self.auxiliary, self.auxiliary);
        }
        let Derating { capacity, draw } = performance.heating.if_applied(self.performance_curves);
        (self.rated_draw * draw, self.rated_heat * capacity)
    }
}

/// What equipment draws and the heat that it adds to the air, both with the fan.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub(super) power: Power,
    pub(super) heat: Power,
}

impl Homes {
    /// What `operation` would do in the present weather, and at the present voltage.
    #[inline]
    pub(super) fn output(&self, home: HostId, operation: Operation) -> Output {
        let fan = self.devices.hvac.coolers[home].fan;
        let (power, heat) = match self.nominal_output(home, operation) {
            None => (0.0, 0.0),
            Some(nominal) if self.supply.is_some() => self.at_voltage(home, operation, nominal),
            Some((power, heat)) => (power + fan, heat + fan),
        };
        Output { power: Power(power), heat: Power(heat) }
    }

    /// Its draw and heat at nominal voltage and without the fan, if anything runs.
    #[inline]
    fn nominal_output(&self, home: HostId, operation: Operation) -> Option<(f64, f64)> {
        let hvac = &self.devices.hvac;
        match operation {
            Operation::Off => None,
            Operation::Cooling => Some(hvac.coolers[home].cooling(&hvac.performance)),
            _ => hvac.heaters.get(home).map(|heater| heater.heating(operation, &hvac.performance)),
        }
    }

    /// Its mean draw at nominal voltage, if the base setpoint takes `heat_to_hold` that.
    pub(crate) fn steady_hvac_power(
        &self,
        home: HostId,
        now: SimTime,
        heat_to_hold: impl Fn(f64) -> f64,
    ) -> Power {
        let (mode, fan) = (self.mode(home, now), self.devices.hvac.coolers[home].fan);
        let operation = if mode == Mode::Cooling { Operation::Cooling } else { Operation::Heating };
        let output = self.nominal_output(home, operation).filter(|&(_, heat)| heat != 0.0);
        Power(output.map_or(0.0, |(power, heat)| {
            let duty = heat_to_hold(self.base_setpoint(home, mode).0) / (heat + fan);
            (power + fan) * duty.clamp(0.0, 1.0)
        }))
    }

    /// Capacity follows the draw, but the heat of gas and of the fan does not.
    #[inline(never)]
    fn at_voltage(&self, home: HostId, operation: Operation, nominal: (f64, f64)) -> (f64, f64) {
        let ((power, heat), fan) = (nominal, self.devices.hvac.coolers[home].fan);
        let fits = |Power(rating)| self.base_load(home).0 + power + fan <= rating;
        let service = match self.service(home) {
            Service::Backup if self.backup_power(home).is_some_and(fits) => Service::Backup,
            Service::Backup | Service::Dark => return (0.0, 0.0),
            mains => mains,
        };
        let [share, fan_share] = match self.runs_compressor(home, operation) {
            true => [self.voltage_response(home).compressor.at(service); 2],
            false => [Zip::IMPEDANCE.at(service), FAN_SUM * FAN.at(service)],
        };
        (power * share + fan * fan_share, if power > 0.0 { heat * share } else { heat } + fan)
    }

    fn runs_compressor(&self, home: HostId, operation: Operation) -> bool {
        let is_heat_pump =
            || self.devices.hvac.heaters.get(home).is_some_and(|it| it.has_compressor);
        operation == Operation::Cooling || operation == Operation::Heating && is_heat_pump()
    }

    /// What a feeder sees of the equipment. A compressor with no power factor has the `usual_vars`.
    pub(crate) fn hvac_parts(&self, home: HostId, usual_vars: f64) -> Parts {
        let (operation, fan) = (self.operation(home), self.devices.hvac.coolers[home].fan);
        let Some((power, _)) = self.nominal_output(home, operation) else {
            return Parts::default();
        };
        if self.runs_compressor(home, operation) {
            let response = self.voltage_response(home);
            let vars = response.compressor_vars.unwrap_or(usual_vars);
            return response.compressor.parts(Power(power + fan), [vars; 3]);
        }
        add_parts(
            Zip::IMPEDANCE.parts(Power(power), [0.0; 3]),
            FAN.parts(Power(FAN_SUM * fan), [FAN_VARS; 3]),
        )
    }

    /// What heating, cooling and the fan draw once the present instant has settled. Unlike
    /// [`Self::hvac_power`], it includes a switch that the thermostat has only just made.
    #[inline]
    pub fn running_power(&self, home: HostId) -> Power {
        self.output(home, self.operation(home)).power
    }

    pub(super) fn has_auxiliary(&self, home: HostId) -> bool {
        self.devices.hvac.heaters.get(home).is_some_and(|heater| heater.auxiliary > 0.0)
    }
}

/// The module that turns operations and the weather into power and heat, in the presync pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Equipment;

impl<S: AsMut<Homes>> Module<S> for Equipment {
    fn name(&self) -> &'static str {
        "Hvac"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        let (homes, presync) = (shared.as_mut(), wiring.on(Pass::Presync));
        homes.devices.hvac.operations.watch(presync);
        homes.weather.watch(presync);
        homes.watch_service(presync);
    }

    fn presync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let homes = shared.as_mut();
        for &home in due {
            let (now, operation) = (tick.turn_to(home), homes.operation(home));
            let Output { power, heat } = homes.output(home, operation);
            let cooler = &mut homes.devices.hvac.coolers[home];
            homes.devices.hvac.switches += u64::from(cooler.operation != operation);
            cooler.operation = operation;
            cooler.meter.set(now, power, EndUse::Hvac, &mut homes.totals);
            *homes.hvac_heat.update(home, tick) = heat;
        }
    }
}

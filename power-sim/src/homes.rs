//! All homes of a run: the state that their modules share, and what others may read of it.

use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid, PerHost, SimTime};
use indexmap::IndexMap;
use jiff::civil::DateTime;

use crate::air_conditioner::Unit;
use crate::climate::Sky;
use crate::engine::{Attribute, Module};
use crate::house::Gains;
use crate::meter::{TotalMeter, milliwatts, watts};
use crate::thermal::Trajectory;
use crate::thermostat::Control;
use crate::{AirConditioner, Climate, Home, HomeGroup, House, Thermostat, Weather};

/// Homes under one sky, in dense arrays.
///
/// A `now` must lie between the engine's last tick and its next. Energy is in joules since the start.
#[derive(Clone, Debug)]
pub struct Homes {
    /// The temperature that each thermostat aims for. Set it to control a home.
    pub setpoint: Attribute<Temperature>,
    /// Whether each air conditioner is on. The thermostat sets it.
    pub running: Attribute<bool>,
    pub(crate) hvac_heat: Attribute<Power>,
    pub(crate) trajectory: Attribute<Trajectory>,
    pub(crate) gains: PerHost<Gains>,
    pub(crate) units: PerHost<Unit>,
    pub(crate) controls: PerHost<Control>,
    pub(crate) sky: Sky,
    pub(crate) hvac_total: TotalMeter,
    pub(crate) switches: u64,
    base_loads: PerHost<Power>,
    total_base_load: Power,
}

impl Homes {
    /// Draws every home of `groups`, which must be the first of `hosts`, in the same order.
    ///
    /// `start` is in the site's standard time. An error's key begins with the group's name.
    pub fn draw(
        groups: &IndexMap<String, HomeGroup>,
        hosts: &Hosts,
        weather: &Weather,
        start: DateTime,
        seed: Key,
    ) -> Result<Self, Invalid> {
        for (name, group) in groups {
            group.check().map_err(|invalid| invalid.under(name))?;
        }
        let hottest = weather.design_temperature();
        let members =
            groups.iter().flat_map(|named| std::iter::repeat_n(named, named.1.count as usize));
        let mut fault = None;
        let drawn = members.zip(hosts.all().iter()).map_while(|((name, group), host)| {
            let home = group.draw(&hosts.name(host).to_string(), hottest, seed);
            home.map_err(|invalid| fault = Some(invalid.under(name))).ok()
        });
        let homes = Self::new(HostId(0), drawn, weather, start);
        fault.map_or(Ok(homes), Err)
    }

    /// Numbers `homes` from `first` on, with every air conditioner off.
    pub fn new(
        first: HostId,
        homes: impl IntoIterator<Item = Home>,
        weather: &Weather,
        start: DateTime,
    ) -> Self {
        let sky = Sky::new(weather.clone(), start);
        let parts = homes.into_iter().map(|home| {
            let gains = Gains::new(&home);
            let (air, mass) = (home.air_temperature.0, home.mass_temperature.0);
            let inputs = gains.inputs(&sky.outdoors, Power(0.0));
            let trajectory = Trajectory::new(&home.thermal, air, mass, inputs);
            let base_load = watts(milliwatts(home.base_load));
            (trajectory, gains, Unit::new(&home.cooling), Control::new(&home), base_load)
        });
        let (trajectories, gains, units, controls, base_loads): (_, _, _, _, Vec<_>) =
            parts.collect();
        let controls = PerHost::<Control>::new(first, controls);
        let hosts = controls.hosts();
        Self {
            setpoint: Attribute::new(PerHost::from_fn(hosts, |home| controls[home].base_setpoint)),
            running: Attribute::new(PerHost::filled(hosts, false)),
            hvac_heat: Attribute::new(PerHost::filled(hosts, Power(0.0))),
            trajectory: Attribute::new(PerHost::new(first, trajectories)),
            gains: PerHost::new(first, gains),
            units: PerHost::new(first, units),
            controls,
            sky,
            hvac_total: TotalMeter::default(),
            switches: 0,
            total_base_load: watts(base_loads.iter().copied().map(milliwatts).sum()),
            base_loads: PerHost::new(first, base_loads),
        }
    }

    /// The modules that move these homes. Put them first, so that others see the present weather.
    pub fn modules<S: AsMut<Self> + AsRef<Self>>(&self) -> Vec<Box<dyn Module<S>>> {
        vec![Box::new(Climate), Box::new(AirConditioner), Box::new(House), Box::new(Thermostat)]
    }

    /// The homes, as hosts.
    #[inline]
    pub fn hosts(&self) -> HostRange {
        self.controls.hosts()
    }

    /// The temperature that the occupants ask for, whatever has become of [`Self::setpoint`].
    #[inline]
    pub fn base_setpoint(&self, home: HostId) -> Temperature {
        self.controls[home].base_setpoint
    }

    /// The full width of the thermostat's band.
    #[inline]
    pub fn deadband(&self, home: HostId) -> TemperatureDifference {
        self.controls[home].deadband
    }

    /// The temperature of the air indoors.
    #[inline]
    pub fn air(&self, home: HostId, now: SimTime) -> Temperature {
        Temperature(self.trajectory[home].air(now))
    }

    /// The temperature of the structure and its contents.
    pub fn mass(&self, home: HostId, now: SimTime) -> Temperature {
        Temperature(self.trajectory[home].mass(now))
    }

    /// The temperature outdoors.
    pub fn outdoor(&self) -> Temperature {
        self.sky.outdoors.temperature
    }

    /// What the compressor draws in the present weather, or would if it ran. The fan is left out.
    #[inline]
    pub fn cooling_demand(&self, home: HostId) -> Power {
        self.units[home].compressor(&self.sky.performance)
    }

    /// The draw of everything but the air conditioner.
    #[inline]
    pub fn base_load(&self, home: HostId) -> Power {
        self.base_loads[home]
    }

    /// What the compressor and fan draw now.
    #[inline]
    pub fn hvac_power(&self, home: HostId) -> Power {
        self.units[home].meter.power()
    }

    /// The energy that the compressor and fan have used.
    #[inline]
    pub fn hvac_energy(&self, home: HostId, now: SimTime) -> f64 {
        self.units[home].meter.joules(now)
    }

    /// The energy that the home has used, base load included.
    #[inline]
    pub fn energy(&self, home: HostId, now: SimTime) -> f64 {
        self.hvac_energy(home, now) + self.base_load(home).0 * now.as_secs_f64()
    }

    /// The base load of all homes.
    pub fn total_base_load(&self) -> Power {
        self.total_base_load
    }

    /// What all compressors and fans draw now.
    pub fn total_hvac_power(&self) -> Power {
        self.hvac_total.power()
    }

    /// The energy that all compressors and fans have used.
    pub fn total_hvac_energy(&self, now: SimTime) -> f64 {
        self.hvac_total.joules(now)
    }

    /// The energy that all homes have used, base load included.
    pub fn total_energy(&self, now: SimTime) -> f64 {
        self.total_hvac_energy(now) + self.total_base_load.0 * now.as_secs_f64()
    }

    /// The highest load of all homes, base load included, that lasted longer than an instant.
    pub fn peak_load(&self, now: SimTime) -> Power {
        Power(self.hvac_total.peak(now).0 + self.total_base_load.0)
    }

    /// How often an air conditioner has started or stopped.
    pub fn switches(&self) -> u64 {
        self.switches
    }
}

impl AsRef<Self> for Homes {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl AsMut<Self> for Homes {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

//! All homes of a run: the state that their modules share, and what others may read of it.

use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};
use jiff::civil::DateTime;

use crate::climate::Sky;
use crate::engine::{Attribute, Module, Tick};
use crate::grid::{Grid, PowerFlow};
use crate::house::Gains;
use crate::hvac::{Heater, Unit};
use crate::meter::{TotalMeter, milliwatts, watts};
use crate::schedule::{Routine, Scheduler};
use crate::sparse::Sparse;
use crate::thermal::Trajectory;
use crate::thermostat::{Control, HeatingControl};
use crate::{Climate, Home, House, Hvac, Mode, Operation, Override, Thermostat, Weather};

/// Homes under one sky, in dense arrays.
///
/// A `now` must lie between the engine's last tick and its next. Energy is in joules since the start.
#[derive(Clone, Debug)]
pub struct Homes {
    /// What each thermostat aims for in the mode that ran last. [`Self::steer`] moves it.
    pub setpoint: Attribute<Temperature>,
    /// Whether each home is heating or cooling. Its thermostat sets it.
    pub running: Attribute<bool>,
    pub(crate) operations: Attribute<Operation>,
    pub(crate) hvac_heat: Attribute<Power>,
    pub(crate) trajectory: Attribute<Trajectory>,
    pub(crate) gains: PerHost<Gains>,
    pub(crate) units: PerHost<Unit>,
    pub(crate) controls: PerHost<Control>,
    /// The last order that each home was given, which may have lapsed.
    pub(crate) overrides: PerHost<Option<Override>>,
    pub(crate) heaters: Sparse<Heater>,
    pub(crate) heating_controls: Sparse<HeatingControl>,
    pub(crate) routines: Vec<Routine>,
    /// A scheduled base load's energy, less what its present draw would have used since the start.
    pub(crate) base_energy_offsets: Sparse<f64>,
    pub(crate) sky: Sky,
    pub(crate) grid: Option<Box<Grid>>,
    pub(crate) totals: TotalMeter,
    pub(crate) switches: u64,
}

impl Homes {
    /// Numbers `homes` from `first` on, with all equipment off.
    #[doc(hidden)]
    pub fn new(
        first: HostId,
        homes: impl IntoIterator<Item = Home>,
        weather: &Weather,
        start: DateTime,
    ) -> Self {
        let sky = Sky::new(weather.clone(), start);
        let (mut heaters, mut heating_controls) = (Sparse::default(), Sparse::default());
        let mut totals = TotalMeter::default();
        let parts = homes.into_iter().zip(first.0..).map(|(home, number)| {
            let gains = Gains::new(&home);
            totals.add_base_load(SimTime::ZERO, milliwatts(gains.base_load));
            let (air, mass) = (home.air_temperature.0, home.mass_temperature.0);
            let inputs = gains.inputs(&sky.outdoors, Power(0.0));
            let trajectory = Trajectory::new(&home.thermal, air, mass, inputs);
            let setpoint = home.heating.map_or(home.setpoint, |heating| {
                let (control, setpoint) = HeatingControl::new(&home, &heating);
                heaters.push(HostId(number), Heater::new(&heating));
                heating_controls.push(HostId(number), control);
                setpoint
            });
            let unit = Unit::new(&home.cooling, home.fan_power);
            (trajectory, gains, unit, Control::new(&home), setpoint)
        });
        let (trajectories, gains, units, controls, setpoints) = parts.collect();
        let controls = PerHost::<Control>::new(first, controls);
        let hosts = controls.hosts();
        Self {
            setpoint: Attribute::new(PerHost::new(first, setpoints)),
            running: Attribute::new(PerHost::filled(hosts, false)),
            operations: Attribute::new(PerHost::filled(hosts, Operation::Off)),
            hvac_heat: Attribute::new(PerHost::filled(hosts, Power(0.0))),
            trajectory: Attribute::new(PerHost::new(first, trajectories)),
            gains: PerHost::new(first, gains),
            units: PerHost::new(first, units),
            controls,
            overrides: PerHost::filled(hosts, None),
            sky,
            grid: None,
            heaters,
            heating_controls,
            routines: Vec::new(),
            base_energy_offsets: Sparse::default(),
            totals,
            switches: 0,
        }
    }

    /// The modules that move these homes. Put them first, so that others see the present weather.
    pub fn modules<S: AsMut<Self> + AsRef<Self>>(&self) -> Vec<Box<dyn Module<S>>> {
        let mut modules: Vec<Box<dyn Module<S>>> =
            vec![Box::new(Climate), Box::new(Hvac), Box::new(House), Box::new(Thermostat)];
        if !self.routines.is_empty() {
            modules.insert(0, Box::new(Scheduler));
        }
        if self.grid.is_some() {
            modules.push(Box::new(PowerFlow::UNWIRED));
        }
        modules
    }

    /// Puts the homes on a feeder. Call it before [`Self::modules`].
    #[doc(hidden)]
    pub fn connect(&mut self, grid: Grid) {
        self.grid = Some(Box::new(grid));
    }

    /// The feeder that the homes are on, if any.
    #[doc(hidden)]
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.as_deref()
    }

    /// The homes, as hosts.
    #[inline]
    pub fn hosts(&self) -> HostRange {
        self.controls.hosts()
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

    /// What the home's equipment is doing.
    #[inline]
    pub fn operation(&self, home: HostId) -> Operation {
        self.operations[home]
    }

    /// What `mode` draws in the present weather, or would if it ran: the compressor's power, or the
    /// auxiliary heat's while that is on. The fan is left out.
    #[inline]
    pub fn demand(&self, home: HostId, mode: Mode) -> Power {
        let performance = &self.sky.performance;
        Power(match mode {
            Mode::Cooling => self.units[home].cooling(performance).0,
            Mode::Heating => (self.heaters.get(home))
                .map_or(0.0, |heater| heater.heating(self.operations[home], performance).0),
        })
    }

    /// The draw of everything but heating and cooling.
    #[inline]
    pub fn base_load(&self, home: HostId) -> Power {
        self.gains[home].base_load
    }

    /// What heating, cooling and the fan draw now.
    #[inline]
    pub fn hvac_power(&self, home: HostId) -> Power {
        self.units[home].meter.power()
    }

    /// The heat that they add to the air now, which is negative while cooling.
    pub fn hvac_heat(&self, home: HostId) -> Power {
        self.hvac_heat[home]
    }

    /// All that the home draws now.
    #[inline]
    pub fn load(&self, home: HostId) -> Power {
        Power(self.base_load(home).0 + self.hvac_power(home).0)
    }

    /// The energy that heating, cooling and the fan have used.
    #[inline]
    pub fn hvac_energy(&self, home: HostId, now: SimTime) -> f64 {
        self.units[home].meter.joules(now)
    }

    /// The energy that the home has used, base load included.
    #[inline]
    pub fn energy(&self, home: HostId, now: SimTime) -> f64 {
        let offset = self.base_energy_offsets.get(home).unwrap_or(&0.0);
        self.hvac_energy(home, now) + self.base_load(home).0 * now.as_secs_f64() + offset
    }

    /// The base load of all homes now.
    pub fn total_base_load(&self) -> Power {
        self.totals.power()[1]
    }

    /// What all heating, cooling and fans draw now.
    pub fn total_hvac_power(&self) -> Power {
        self.totals.power()[0]
    }

    /// The energy that all heating, cooling and fans have used.
    pub fn total_hvac_energy(&self, now: SimTime) -> f64 {
        self.totals.joules(now)[0]
    }

    /// The energy that all homes have used, base load included.
    pub fn total_energy(&self, now: SimTime) -> f64 {
        self.totals.joules(now).iter().sum()
    }

    /// The highest load of all homes, base load included, that lasted longer than an instant.
    pub fn peak_load(&self, now: SimTime) -> Power {
        self.totals.peak(now)
    }

    /// Forgets the peak and the feeder's totals so far, as at the end of a warm-up.
    pub fn restart_statistics(&mut self, now: SimTime) {
        self.totals.restart_peak(now);
        if let Some(grid) = &mut self.grid {
            grid.restart_totals(now);
        }
    }

    /// How often equipment has started, stopped or gone over to auxiliary heat.
    pub fn switches(&self) -> u64 {
        self.switches
    }

    pub(crate) fn set_base_load(&mut self, home: HostId, load: Power, tick: &mut Tick<'_>) {
        let (before, after) = (milliwatts(self.base_load(home)), milliwatts(load));
        if let Some(offset) = self.base_energy_offsets.get_mut(home).filter(|_| before != after) {
            *offset += watts(before - after).0 * tick.now().as_secs_f64();
            self.totals.add_base_load(tick.now(), after - before);
            self.gains[home].base_load = watts(after);
            // The house follows this attribute, and takes up its other gains along with it.
            self.hvac_heat.update(home, tick);
        }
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

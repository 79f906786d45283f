//! All homes of a run: the state that their modules share, and what others may read of it.

pub(crate) mod base_load;
pub(crate) mod calendar;
mod districts;
pub(crate) mod group;
pub(crate) mod home;
pub(crate) mod meter;
pub(crate) mod parameters;
pub(crate) mod population;
mod profiles;
mod schedule;
pub(crate) mod supply;
pub(crate) mod table;
pub(crate) mod thermal;
pub(crate) mod voltage;

use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};
use jiff::civil::DateTime;

use crate::devices::{Devices, EndUse, Sparse};
use crate::engine::{Attribute, Movable};
use crate::grid::{Grid, PowerFlow, Worst};
use crate::weather::{Climate, CurrentWeather};
use crate::{Home, Weather};
use base_load::{BaseLoads, DailyShapes};
use calendar::Calendar;
pub use districts::{Districts, PeakLoad};
use home::{Gains, House};
use meter::{TotalMeter, milliwatts};
use profiles::{HomeProfiles, Profiles};
use schedule::{ScheduledGroup, Scheduler};
use supply::{Blackouts, Supply};
use thermal::Trajectory;
use voltage::VoltageResponse;

/// Homes that share their weather, in dense arrays.
///
/// A `now` must lie between the engine's last tick and its next. Energy is in joules since the start.
#[derive(Clone, Debug)]
pub struct Homes {
    pub(crate) trajectory: Attribute<Trajectory>,
    /// The heat that heating and cooling add to the air.
    pub(crate) hvac_heat: Attribute<Power>,
    gains: PerHost<Gains>,
    pub(crate) devices: Devices,
    /// `None` if no home of the run has a schedule.
    scheduled_groups: Option<Vec<ScheduledGroup>>,
    /// `None` if no home of the run has profiles.
    profiles: Option<Sparse<HomeProfiles>>,
    base_loads: BaseLoads,
    /// Those that are not the usual one.
    voltage_responses: Sparse<VoltageResponse>,
    /// `None` if every home always has its nominal voltage.
    pub(crate) supply: Option<Box<Supply>>,
    pub(crate) calendar: Calendar,
    pub(crate) weather: CurrentWeather,
    pub(crate) grid: Option<Box<Grid>>,
    pub(crate) totals: TotalMeter,
}

impl Homes {
    /// Numbers `homes` from `first` on, with all devices off.
    pub fn new(
        first: HostId,
        homes: impl IntoIterator<Item = Home>,
        weather: &Weather,
        start: DateTime,
    ) -> Self {
        let weather = CurrentWeather::new(weather.clone(), start);
        let (mut devices, mut totals) =
            (Devices::new(first, weather.outdoors), TotalMeter::default());
        let (mut base_loads, mut voltage_responses) = (BaseLoads::default(), Sparse::default());
        let calendar = Calendar::new(start);
        let houses = homes.into_iter().zip((first.0..).map(HostId)).map(|(home, id)| {
            devices.push(id, &home, calendar);
            let gains = Gains::new(&home);
            if let Some(key) = home.base_load_shape {
                base_loads.shape(id, key, gains.base_load);
            }
            if home.voltage_response != VoltageResponse::USUAL {
                voltage_responses.insert(id, home.voltage_response);
            }
            totals.add(SimTime::ZERO, EndUse::BaseLoad, milliwatts(gains.base_load));
            let (air, mass) = (home.air_temperature.0, home.mass_temperature.0);
            let inputs = gains.inputs(&weather.outdoors, Power(0.0), true);
            (Trajectory::new(&home.thermal, air, mass, inputs), gains)
        });
        let (trajectories, gains) = houses.collect();
        let gains = PerHost::new(first, gains);
        Self {
            trajectory: Attribute::new(PerHost::new(first, trajectories)),
            hvac_heat: Attribute::new(PerHost::filled(gains.hosts(), Power(0.0))),
            gains,
            devices,
            scheduled_groups: None,
            profiles: None,
            base_loads,
            voltage_responses,
            supply: None,
            calendar,
            weather,
            grid: None,
            totals,
        }
    }

    /// A copy of some `homes`, before time zero, to run as a district. It has the same modules as
    /// the whole, but no feeder.
    pub fn part(&self, homes: HostRange) -> Self {
        let gains = self.gains.part(homes);
        let mut totals = TotalMeter::default();
        for gains in gains.values() {
            totals.add(SimTime::ZERO, EndUse::BaseLoad, milliwatts(gains.base_load));
        }
        totals.steps = self.totals.steps.clone();
        let scheduled =
            |all: &Vec<ScheduledGroup>| all.iter().filter_map(|group| group.part(homes)).collect();
        Self {
            trajectory: self.trajectory.part(homes),
            hvac_heat: self.hvac_heat.part(homes),
            gains,
            devices: self.devices.part(homes),
            scheduled_groups: self.scheduled_groups.as_ref().map(scheduled),
            profiles: self.profiles.as_ref().map(|all| all.part(homes)),
            base_loads: self.base_loads.part(homes),
            voltage_responses: self.voltage_responses.part(homes),
            supply: self.supply.as_ref().map(|supply| supply.part(homes).into()),
            calendar: self.calendar,
            weather: self.weather.clone(),
            grid: None,
            totals,
        }
    }

    /// The modules that move these homes. Put them first, so that others see the present weather.
    pub fn modules<S: AsMut<Self> + AsRef<Self>>(&self) -> Vec<Box<Movable<S>>> {
        let mut modules: Vec<Box<Movable<S>>> = Vec::new();
        if self.scheduled_groups.is_some() {
            modules.push(Box::new(Scheduler));
        }
        if self.profiles.is_some() {
            modules.push(Box::new(Profiles));
        }
        if self.base_loads.has_shapes {
            modules.push(Box::new(DailyShapes));
        }
        if self.supply.as_ref().is_some_and(|supply| supply.has_blackouts) {
            modules.push(Box::new(Blackouts));
        }
        modules.push(Box::new(Climate));
        modules.extend(self.devices.modules());
        modules.push(Box::new(House));
        if self.grid.is_some() {
            modules.push(Box::new(PowerFlow::UNWIRED));
        }
        modules
    }

    /// Puts the homes on a feeder. Call it before [`Self::modules`].
    pub fn connect(&mut self, mut grid: Grid) {
        for home in self.hosts().iter() {
            if let Some((rating, curves)) = self.inverter(home) {
                grid.attach_inverter(home, rating, &curves);
            }
        }
        self.follow_supply();
        self.grid = Some(Box::new(grid));
    }

    /// The feeder that the homes are on, if any.
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.as_deref()
    }

    /// The homes, as hosts.
    #[inline]
    pub fn hosts(&self) -> HostRange {
        self.gains.hosts()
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
        self.weather.outdoors.temperature
    }

    /// All that the home draws now, less what it supplies.
    #[inline]
    pub fn load(&self, home: HostId) -> Power {
        Power(self.base_load(home).0 + self.devices.sum(home, |meter| meter.power().0))
    }

    /// The energy that the home has used, base load included.
    #[inline]
    pub fn energy(&self, home: HostId, now: SimTime) -> f64 {
        self.devices.sum(home, |meter| meter.joules(now)) + self.base_energy(home, now)
    }

    /// The base load of all homes now.
    pub fn total_base_load(&self) -> Power {
        self.totals.sums.power()[EndUse::BaseLoad as usize]
    }

    /// All that the homes draw now.
    pub fn total_load(&self) -> Power {
        Power(self.totals.sums.power().iter().map(|power| power.0).sum())
    }

    /// The energy that all homes have used, base load included.
    pub fn total_energy(&self, now: SimTime) -> f64 {
        self.totals.sums.joules(now).iter().sum()
    }

    /// Forgets the feeder's totals so far, as at the end of a warm-up.
    pub fn restart_statistics(&mut self, now: SimTime) {
        if let Some(grid) = &mut self.grid {
            grid.restart_totals(now);
        }
    }

    /// The worst of its feeder's solves that have held between the last call and `now`.
    pub fn take_worst(&mut self, now: SimTime) -> Option<Worst> {
        self.grid.as_mut().map(|grid| grid.take_worst(now))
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

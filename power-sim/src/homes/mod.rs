//! All homes of a run: the state that their modules share, and what others may read of it.

mod districts;
pub(crate) mod group;
pub(crate) mod home;
pub(crate) mod meter;
pub(crate) mod parameters;
pub(crate) mod population;
mod profiles;
mod schedule;
pub(crate) mod table;
pub(crate) mod thermal;

use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};
use jiff::civil::DateTime;

use crate::devices::{Devices, EndUse, Sparse};
use crate::engine::{Attribute, Movable, Tick};
use crate::grid::{Grid, PowerFlow};
use crate::weather::{Climate, CurrentWeather};
use crate::{Home, Weather};
pub use districts::{Districts, PeakLoad};
use home::{Gains, House};
use meter::{TotalMeter, milliwatts, watts};
use profiles::{HomeProfiles, Profiles};
use schedule::{ScheduledGroup, Scheduler};
use thermal::Trajectory;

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
    /// A scheduled base load's energy, less what its present draw would have used since the start.
    base_energy_offsets: Sparse<f64>,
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
        let houses = homes.into_iter().zip(first.0..).map(|(home, number)| {
            devices.push(HostId(number), &home);
            let gains = Gains::new(&home);
            totals.add(SimTime::ZERO, EndUse::BaseLoad, milliwatts(gains.base_load));
            let (air, mass) = (home.air_temperature.0, home.mass_temperature.0);
            let inputs = gains.inputs(&weather.outdoors, Power(0.0));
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
            base_energy_offsets: Sparse::default(),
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
            base_energy_offsets: self.base_energy_offsets.part(homes),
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
        modules.push(Box::new(Climate));
        modules.extend(self.devices.modules());
        modules.push(Box::new(House));
        if self.grid.is_some() {
            modules.push(Box::new(PowerFlow::UNWIRED));
        }
        modules
    }

    /// Puts the homes on a feeder. Call it before [`Self::modules`].
    pub fn connect(&mut self, grid: Grid) {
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

    /// The draw of everything but its devices.
    #[inline]
    pub fn base_load(&self, home: HostId) -> Power {
        self.gains[home].base_load
    }

    /// All that the home draws now.
    #[inline]
    pub fn load(&self, home: HostId) -> Power {
        Power(self.base_load(home).0 + self.devices.sum(home, |meter| meter.power().0))
    }

    /// The energy that the home has used, base load included.
    #[inline]
    pub fn energy(&self, home: HostId, now: SimTime) -> f64 {
        let offset = self.base_energy_offsets.get(home).unwrap_or(&0.0);
        let devices = self.devices.sum(home, |meter| meter.joules(now));
        devices + self.base_load(home).0 * now.as_secs_f64() + offset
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

    fn set_base_load(&mut self, home: HostId, load: Power, tick: &mut Tick<'_>) {
        let (before, after) = (milliwatts(self.base_load(home)), milliwatts(load));
        if let Some(offset) = self.base_energy_offsets.get_mut(home).filter(|_| before != after) {
            *offset += watts(before - after).0 * tick.now().as_secs_f64();
            self.totals.add(tick.now(), EndUse::BaseLoad, after - before);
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

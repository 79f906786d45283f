//! The homes that a scenario asks for, with the tables and schedules that their groups name.

mod idle;
mod members;
mod roster;

use std::ops::RangeInclusive;

use gridwitness_sim_core::quantity::{Quantity, TemperatureDifference};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Diagnostic, Duration, HostId, Hosts, Inputs, Invalid};
use indexmap::IndexMap;
use jiff::civil::DateTime;

use members::Members;
pub(crate) use roster::{Cells, Roster};

use crate::schedule::Routine;
use crate::{HomeGroup, Homes, Weather};

/// Groups of homes that are checked and ready to be drawn.
#[derive(Clone, Debug)]
pub struct Population(IndexMap<String, Members>);

impl Population {
    /// Checks `groups` and reads their files. An error's key begins with the group's name.
    pub fn load(groups: &IndexMap<String, HomeGroup>, inputs: &Inputs) -> Result<Self, Invalid> {
        let loaded = groups.iter().map(|(name, group)| {
            Ok((name.clone(), Members::load(group, inputs).map_err(|invalid| invalid.under(name))?))
        });
        loaded.collect::<Result<_, _>>().map(Self)
    }

    /// How many homes there are.
    pub fn count(&self) -> u64 {
        self.0.values().map(|members| u64::from(members.count)).sum()
    }

    /// The names of the groups, in order.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A warning for each setting that the homes' equipment has no use for.
    #[doc(hidden)]
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let groups = self.0.iter();
        groups.flat_map(|(name, members)| idle::heating(name, &members.group, &members.columns))
    }

    /// Names every home. They must be the first of `hosts`.
    pub fn add_hosts(&self, hosts: &mut Hosts) {
        for (group, members) in &self.0 {
            match &members.names {
                Some(names) => hosts.add_list(group, names),
                None => hosts.add_group(group, members.count),
            };
        }
    }

    /// An application's own parameter for each home of `group`, if its table has that column.
    /// An empty cell is `None`.
    #[doc(hidden)]
    pub fn column<Q: Quantity>(
        &self,
        group: &str,
        name: &str,
        allowed: RangeInclusive<Q>,
    ) -> Result<Option<Vec<Option<Q>>>, Invalid> {
        self.roster(group).map_or(Ok(None), |roster| Ok(roster.quantities(name, &allowed)?))
    }

    /// As [`Self::column`], for a parameter that is one of `choices`.
    #[doc(hidden)]
    pub fn choices<T: Copy>(
        &self,
        group: &str,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<Vec<Option<T>>>, Invalid> {
        self.roster(group).map_or(Ok(None), |roster| Ok(roster.choices(name, choices)?))
    }

    /// As [`Self::column`], for a parameter that is true or false.
    pub fn flags(&self, group: &str, name: &str) -> Result<Option<Vec<Option<bool>>>, Invalid> {
        self.roster(group).map_or(Ok(None), |roster| Ok(roster.flags(name)?))
    }

    /// As [`Self::column`], for a length of time that is no shorter than `least`.
    #[doc(hidden)]
    pub fn durations(
        &self,
        group: &str,
        name: &str,
        least: Duration,
    ) -> Result<Option<Vec<Option<Duration>>>, Invalid> {
        let Some(roster) = self.roster(group) else { return Ok(None) };
        let cells = roster.durations(name)?;
        match cells.iter().flatten().position(|cell| cell.is_some_and(|time| time < least)) {
            Some(row) => {
                Err(roster.error(row, format!("`{name}` must be at least {least}")).into())
            }
            None => Ok(cells),
        }
    }

    /// Refuses a column that neither the homes nor the application has asked for.
    #[doc(hidden)]
    pub fn unread_columns(&self) -> Result<(), Diagnostic> {
        self.0
            .values()
            .filter_map(|members| members.roster.as_ref())
            .try_for_each(Roster::refuse_unread)
    }

    fn roster(&self, group: &str) -> Option<&Roster> {
        self.0.get(group)?.roster.as_ref()
    }

    /// Refuses a name from a table that also means another host, or a group.
    fn check_names(&self, hosts: &Hosts) -> Result<(), Diagnostic> {
        let is_numbered = |name: &str| {
            let (group, number) = name.rsplit_once('-')?;
            let members = self.0.get(group).filter(|members| members.names.is_none())?;
            Some(number.parse::<u32>().ok()? < members.count)
        };
        let mut first = 0;
        for members in self.0.values() {
            if let (Some(names), Some(roster)) = (&members.names, &members.roster) {
                for (index, name) in names.iter().enumerate() {
                    let own = HostId(first + index as u32);
                    if hosts.select(name) != Some(own.into()) || is_numbered(name) == Some(true) {
                        let problem =
                            format!("`{name}` also names another home, a group or a server");
                        return Err(roster
                            .error(index, problem)
                            .help("give each a name of its own"));
                    }
                }
            }
            first += members.count;
        }
        Ok(())
    }
}

impl Homes {
    /// Draws every home of `population`, which has [named](Population::add_hosts) them in `hosts`.
    ///
    /// `start` is in the site's standard time. An error's key begins with the group's name.
    pub fn draw(
        population: &Population,
        hosts: &Hosts,
        weather: &Weather,
        start: DateTime,
        seed: Key,
    ) -> Result<Self, Invalid> {
        Self::draw_nudged(population, hosts, weather, start, seed, TemperatureDifference(0.0))
    }

    /// As [`Homes::draw`], with each home's air warmer or cooler at the start by up to `nudge`.
    #[doc(hidden)]
    pub fn draw_nudged(
        population: &Population,
        hosts: &Hosts,
        weather: &Weather,
        start: DateTime,
        seed: Key,
        nudge: TemperatureDifference,
    ) -> Result<Self, Invalid> {
        population.check_names(hosts)?;
        let (mut habits, mut fault) = (vec![Vec::new(); population.0.len()], None);
        let places = population.0.iter().enumerate().flat_map(|(number, (group, members))| {
            (0..members.count as usize).map(move |index| (number, group, members, index))
        });
        let drawn =
            places.zip(hosts.all().iter()).map_while(|((number, group, members, index), host)| {
                let name = hosts.name(host).to_string();
                let drawn = members.draw(index, &name, weather, start, seed);
                let (mut home, own) =
                    drawn.map_err(|invalid| fault = Some(invalid.under(group))).ok()?;
                if nudge.0 != 0.0 {
                    let share = 2.0 * seed.named("nudge").named(&name).unit() - 1.0;
                    home.air_temperature.0 += share * nudge.0;
                }
                if !members.schedules.is_empty() {
                    habits[number].push((host, own));
                }
                Some(home)
            });
        let mut homes = Self::new(HostId(0), drawn, weather, start);
        for (members, habits) in population.0.values().zip(habits) {
            if members.schedules.base_load.is_some() {
                habits.iter().for_each(|&(home, _)| homes.base_energy_offsets.push(home, 0.0));
            }
            if !habits.is_empty() {
                homes.routines.push(Routine::new(members.schedules.clone(), habits));
            }
        }
        fault.map_or(Ok(homes), Err)
    }
}

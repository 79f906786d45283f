//! One group of homes, with its files read.

use gridwitness_sim_core::quantity::{Power, Quantity, Temperature};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::series::{Series, SeriesSettings};
use gridwitness_sim_core::{Inputs, Invalid, SimTime};
use jiff::civil::DateTime;

use super::Roster;
use crate::group::{Columns, Drawn};
use crate::schedule::{Habits, Schedules};
use crate::{HeatingSystem, Home, HomeGroup, Weather};

#[derive(Clone, Debug)]
pub(super) struct Members {
    pub(super) count: u32,
    pub(super) roster: Option<Roster>,
    pub(super) names: Option<Vec<String>>,
    pub(super) schedules: Schedules,
    pub(super) group: HomeGroup,
    pub(super) columns: Columns,
    /// The least gap between two scheduled setpoints.
    scheduled_gap: Option<f64>,
    /// The lowest scheduled cooling setpoint and the highest scheduled heating setpoint.
    innermost: [Option<Temperature>; 2],
}

impl Members {
    pub(super) fn load(group: &HomeGroup, inputs: &Inputs) -> Result<Self, Invalid> {
        group.check()?;
        let source = group.table.as_ref().map(|file| inputs.read("table", file)).transpose()?;
        let roster = source.map(|source| Roster::read(&source, Columns::NAMES)).transpose()?;
        let (count, names, columns) = match &roster {
            Some(roster) => (roster.len() as u32, roster.names()?, Columns::read(roster)?),
            None => (group.count.unwrap_or(HomeGroup::DEFAULT_COUNT), None, Columns::default()),
        };
        if group.count.is_some_and(|given| given != count) {
            let problem = format!("is not the {count} homes that `table` lists");
            return Err(Invalid::new(
                "count",
                problem,
                format!("leave it out, or make it {count}"),
            ));
        }
        let schedules = schedules(group, &columns, inputs)?;
        Ok(Self {
            scheduled_gap: schedules.narrowest_gap(SimTime::ZERO + inputs.duration),
            innermost: [
                schedules.cooling.as_ref().map(|series| *series.range().start()),
                schedules.heating.as_ref().map(|series| *series.range().end()),
            ],
            group: group.clone(),
            count,
            roster,
            names,
            schedules,
            columns,
        })
    }

    /// Draws the home in place `index`. A fault in a listed home is reported at its row.
    pub(super) fn draw(
        &self,
        index: usize,
        name: &str,
        weather: &Weather,
        start: DateTime,
        seed: Key,
    ) -> Result<(Home, Habits), Invalid> {
        let mut drawn = self.group.sample(name, seed, &self.columns, index);
        let Schedules { cooling, heating, base_load } = &self.schedules;
        drawn.setpoint = opening(cooling, drawn.setpoint);
        drawn.heating_setpoint = opening(heating, drawn.heating_setpoint);
        drawn.base_load = opening(base_load, drawn.base_load);
        let home = drawn.home(name, self.narrowest_gap(&drawn), weather, start, seed);
        let home = home.map_err(|invalid| match &self.roster {
            Some(roster) => roster.error(index, invalid.to_string()).help(invalid.help).into(),
            None => invalid,
        });
        Ok((home?, drawn.habits()))
    }

    /// The least that a home's cooling setpoint is ever above its heating setpoint.
    fn narrowest_gap(&self, drawn: &Drawn) -> f64 {
        let [cooling, heating] = self.innermost;
        let gap = cooling.unwrap_or(drawn.setpoint).0 - heating.unwrap_or(drawn.heating_setpoint).0;
        self.scheduled_gap.unwrap_or(gap)
    }
}

fn opening<Q: Copy>(schedule: &Option<Series<Q>>, otherwise: Q) -> Q {
    schedule.as_ref().map_or(otherwise, |series| series.at(SimTime::ZERO))
}

/// Reads a group's schedules, and refuses settings that they would leave with no effect.
fn schedules(group: &HomeGroup, columns: &Columns, inputs: &Inputs) -> Result<Schedules, Invalid> {
    let usual = HomeGroup::default();
    let sets_cooling = group.setpoint != usual.setpoint || columns.setpoint.is_some();
    let sets_heating =
        group.heating_setpoint != usual.heating_setpoint || columns.heating_setpoint.is_some();
    let sets_load = group.base_load != usual.base_load || columns.base_load.is_some();
    Invalid::unless(
        group.heating != HeatingSystem::None
            || columns.heating.is_some()
            || !(sets_heating || group.heating_setpoint_schedule.is_some()),
        "heating",
        "is \"none\", so the heating setpoint would do nothing",
        "set `heating` to \"heat_pump\" or \"resistance\"",
    )?;
    let setpoint = |key, settings, is_set| {
        let allowed = [Temperature(0.0), Temperature(50.0)];
        schedule([key, "setpoint_offset"], settings, is_set, allowed, inputs)
    };
    let (load_keys, loads) = (["base_load", "base_load_scale"], [Power(0.0), Power(1e6)]);
    Ok(Schedules {
        cooling: setpoint("setpoint", &group.setpoint_schedule, sets_cooling)?,
        heating: setpoint("heating_setpoint", &group.heating_setpoint_schedule, sets_heating)?,
        base_load: schedule(load_keys, &group.base_load_schedule, sets_load, loads, inputs)?,
    })
}

fn schedule<Q: Quantity>(
    [replaced, spread]: [&str; 2],
    settings: &Option<SeriesSettings<Q>>,
    is_set: bool,
    [least, most]: [Q; 2],
    inputs: &Inputs,
) -> Result<Option<Series<Q>>, Invalid> {
    let Some(settings) = settings else { return Ok(None) };
    let key = format!("{replaced}_schedule");
    let problem = format!("takes the place of `{replaced}`, which is given too");
    let help = format!("remove `{replaced}`; to make homes differ, use `{spread}`");
    Invalid::unless(!is_set, &key, &problem, &help)?;
    settings.load_within(inputs, least..=most).map(Some).map_err(|invalid| invalid.under(&key))
}

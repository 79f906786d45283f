//! Setpoints, base loads and devices' schedules that each home makes up of shared profiles, scaled and delayed.
//!
//! ```text
//! value(t) = the home's own value + Σ amount × profile(t - delay)
//! ```

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use gridwitness_sim_core::quantity::{Flow, Power, Quantity, Temperature, TemperatureDifference};
use gridwitness_sim_core::series::{Fill, RowSettings, Series, TIME_COLUMNS, TimedRows};
use gridwitness_sim_core::{Diagnostic, Duration, FilePath, HostId, Inputs, Invalid, SimTime};
use indexmap::IndexSet;

use super::group::Drawn;
use super::schedule::ScheduleOffsets;
use super::table::{HomeTable, cell};
use crate::Homes;
use crate::devices::Kind;
use crate::engine::{Module, Pass, Tick, Wiring};

/// The keys that a term can add to. Arrays of five are in this order, in °C, W and m³/s.
const KEYS: [&str; 5] =
    ["setpoint", "heating_setpoint", "base_load", "water_heater_draws", "battery_schedule"];
const LIMITS: [(RangeInclusive<f64>, &str); 5] = [
    (0.0..=50.0, "0 to 50 degC"),
    (0.0..=50.0, "0 to 50 degC"),
    (0.0..=1e6, "0 W to 1 MW"),
    (0.0..=0.1, "0 to 100 L/s"),
    (-1e9..=1e9, "-1000 to 1000 MW"),
];
/// The devices that follow the last two.
const DEVICES: [Kind; 2] = [Kind::WaterHeater, Kind::Battery];
/// A sum that is exactly at a limit may not be so once converted.
const ROUNDING: f64 = 1e-6;
const LONGEST_DELAY: f64 = 86_400.0;

/// One row of a group's `profile_terms`.
#[derive(Clone, Debug)]
struct Term {
    /// Its clock starts as long before the run as the group's longest delay.
    profile: Series<f64>,
    /// How far that clock is ahead of the home's.
    lead: Duration,
    /// What it adds to each of [`KEYS`], for each unit of the profile.
    amounts: [f64; 5],
    /// Whether it has an amount for each of [`DEVICES`]. Even 0 replaces the device's own rule.
    drives: [bool; 2],
    heat_gain_fraction: Option<f64>,
    /// The profile's lowest and highest value.
    extremes: [f64; 2],
}

impl Term {
    fn at(&self, now: SimTime) -> f64 {
        self.profile.at(now + self.lead)
    }

    fn next_change(&self, now: SimTime) -> SimTime {
        match self.profile.next_change(now + self.lead) {
            SimTime::NEVER => SimTime::NEVER,
            next => now + (next - (now + self.lead)),
        }
    }
}

/// The terms of each home of a group.
#[derive(Clone, Debug)]
pub(super) struct GroupProfiles {
    terms: Vec<Arc<[Term]>>,
    end: SimTime,
    pub(super) warning: Option<String>,
}

impl GroupProfiles {
    /// Whether any home's terms drive its device of this `kind`.
    pub(super) fn drives(&self, kind: Kind) -> bool {
        let terms = || self.terms.iter().flat_map(|terms| terms.iter());
        DEVICES.iter().position(|&it| it == kind).is_some_and(|at| terms().any(|it| it.drives[at]))
    }

    /// Reads a group's `profiles` and `profile_terms`, for the homes that have these `names`.
    pub(super) fn load(
        [profiles, terms]: [&FilePath; 2],
        names: &[String],
        inputs: &Inputs,
    ) -> Result<Self, Invalid> {
        let headings = [&KEYS[..], &["profile", "delay", "heat_gain_fraction"]].concat();
        let table = HomeTable::read(&inputs.read("profile_terms", terms)?, &headings, inputs)?;
        let (homes, used) = (table.words("name")?, table.words("profile")?);
        let delays = table.seconds("delay", LONGEST_DELAY)?;
        let degrees = TemperatureDifference(-1e6)..=TemperatureDifference(1e6);
        let (cooling, heating) =
            (table.quantities(KEYS[0], &degrees)?, table.quantities(KEYS[1], &degrees)?);
        let loads = table.quantities(KEYS[2], &(Power(-1e12)..=Power(1e12)))?;
        let draws = table.quantities(KEYS[3], &(Flow(-1e6)..=Flow(1e6)))?;
        let requests = table.quantities(KEYS[4], &(Power(-1e12)..=Power(1e12)))?;
        let fractions = table.quantities("heat_gain_fraction", &(0.0..=1.0))?;

        let delay = |row| cell(&delays, row).unwrap_or(0.0);
        let [before, after] = [1.0, -1.0]
            .map(|sign| (0..table.len()).map(|row| sign * delay(row)).fold(0.0, f64::max));
        let distinct = IndexSet::<&str>::from_iter(used.iter().map(String::as_str));
        let series = read_profiles(profiles, &distinct, [before, after], inputs)?;
        let ranges = Vec::from_iter(series.iter().map(Series::range));

        let places = HashMap::<_, _>::from_iter(names.iter().zip(0..));
        let mut terms = vec![Vec::new(); names.len()];
        for (row, (home, profile)) in homes.iter().zip(&used).enumerate() {
            let &place: &usize = places.get(home).ok_or_else(|| {
                let error = table.error(row, format!("there is no home `{home}` in this group"));
                error.help("use a name from the group's `table`")
            })?;
            let index = distinct.get_index_of(profile.as_str()).expect("all were collected");
            let [cooling, heating] = [&cooling, &heating].map(|it| cell(it, row).map(Quantity::si));
            let [load, request] = [&loads, &requests].map(|it| cell(it, row).map(Quantity::si));
            let flow = cell(&draws, row).map(Quantity::si);
            terms[place].push(Term {
                profile: series[index].clone(),
                lead: Duration::from_secs_f64(before - delay(row)),
                amounts: [cooling, heating, load, flow, request].map(Option::unwrap_or_default),
                drives: [flow.is_some(), request.is_some()],
                heat_gain_fraction: cell(&fractions, row),
                extremes: [*ranges[index].start(), *ranges[index].end()],
            });
        }
        let terms = terms.into_iter().map(Arc::from).collect();
        Ok(Self { terms, end: SimTime::ZERO + inputs.duration, warning: table.check_unread()? })
    }

    /// The profiles of the home in place `index`, if it has any. What it has `drawn` becomes its
    /// values at the start. Also gives the least that its cooling setpoint is above its heating one.
    pub(super) fn apply(
        &self,
        index: usize,
        name: &str,
        drawn: &mut Drawn,
    ) -> Result<Option<(HomeProfiles, f64)>, Invalid> {
        if self.terms[index].is_empty() {
            return Ok(None);
        }
        let home = HomeProfiles {
            terms: Arc::clone(&self.terms[index]),
            own: [drawn.setpoint.0, drawn.heating_setpoint.0, drawn.base_load.0, 0.0, 0.0],
            heat_gain_fraction: drawn.heat_gain_fraction,
            mass_internal_fraction: drawn.mass_internal_fraction,
            offsets: drawn.offsets(),
        };
        for (key, (limits, range)) in LIMITS.iter().enumerate() {
            let weights = |sign| std::array::from_fn(|at| if at == key { sign } else { 0.0 });
            let is_within = [(1.0, *limits.start()), (-1.0, -limits.end())]
                .into_iter()
                .all(|(sign, floor)| home.stays_above(weights(sign), floor - ROUNDING, self.end));
            let problem = format!("of `{name}` leaves {range} with its profiles");
            Invalid::unless(is_within, KEYS[key], &problem, "change it, or the profiles' amounts")?;
        }
        let gap = home.least([1.0, -1.0, 0.0, 0.0, 0.0], self.end);
        let ([cooling, heating, load, ..], fraction) = home.at(SimTime::ZERO);
        (drawn.setpoint, drawn.heating_setpoint) = (Temperature(cooling), Temperature(heating));
        (drawn.base_load, drawn.heat_gain_fraction) = (Power(load), fraction);
        Ok(Some((home, gap)))
    }
}

/// The columns `names` of the file at `path`, from some seconds before the run until some after it.
fn read_profiles(
    path: &FilePath,
    names: &IndexSet<&str>,
    [before, after]: [f64; 2],
    inputs: &Inputs,
) -> Result<Vec<Series<f64>>, Invalid> {
    let mut widened = inputs.clone();
    widened.start = inputs.start.saturating_sub(std::time::Duration::from_secs_f64(before));
    widened.duration = inputs.duration + Duration::from_secs_f64(before + after);
    let table = inputs.table(&inputs.read("profiles", path)?, &TIME_COLUMNS)?;
    // A profile may well be called `hour` or `day`.
    let time_column =
        table.header().cells().map(|it| it.text().into_owned()).find(|it| it == "time");
    let settings = RowSettings { time_column, fill: Some(Fill::Hold), ..RowSettings::default() };
    let rows = TimedRows::read(&table, settings, &widened).map_err(|it| it.under("profiles"))?;
    let (table, headings) = (rows.table(), Vec::from_iter(rows.other_columns()));

    // Seconds from the start would count from the widened one.
    let is_time = |index: &usize| headings.iter().all(|(other, _)| other != index);
    let mut times = (0..table.header().cells().len()).filter(is_time);
    let time = times.next().map(|index| table.row(0).cell(index));
    if let Some(time) = time.filter(|it| before > 0.0 && matches!(it.number(), Ok((_, "")))) {
        let help = "write each time as `2026-07-21 14:00`";
        return Err(time.error("profiles that are delayed need dates").help(help).into());
    }
    let columns = HashMap::<_, _>::from_iter(headings.iter().map(|&(at, it)| (it.text(), at)));
    let read = |&name: &&str| -> Result<_, Diagnostic> {
        let in_any_case = || headings.iter().find(|(_, it)| it.text().eq_ignore_ascii_case(name));
        let column = columns.get(name).or_else(|| Some(&in_any_case()?.0));
        let &column = column.ok_or_else(|| table.lacks(name))?;
        let series = rows.series(None, |step| {
            let cell = table.row(step.index).cell(column);
            match cell.number() {
                Ok((number, "")) => Ok(number),
                Err(unclear) if !cell.is_blank() => Err(unclear),
                _ => Err(cell.error("a profile needs a plain number in every row")),
            }
        });
        // Unlike other series, profiles have no setting for what follows their last row.
        let series = series.map_err(|error| match error.remedy() {
            Some(remedy) if remedy.contains("`after_end`") => {
                error.help("add rows, to cover the run and its longest delays")
            }
            _ => error,
        })?;
        Ok(changes(&series))
    };
    Ok(names.iter().map(read).collect::<Result<_, _>>()?)
}

/// `series` without the steps that are there only because another column changes.
fn changes(series: &Series<f64>) -> Series<f64> {
    let next = |&now: &SimTime| Some(series.next_change(now)).filter(|&it| it != SimTime::NEVER);
    let times = std::iter::successors(Some(SimTime::ZERO), next);
    let mut steps = Vec::from_iter(times.map(|now| (now, series.at(now))));
    steps.dedup_by_key(|&mut (_, value)| value);
    Series::new(steps).expect("the times start at zero and rise")
}

/// What one home follows.
#[derive(Clone, Debug)]
pub(super) struct HomeProfiles {
    terms: Arc<[Term]>,
    /// What the terms are added to.
    own: [f64; 5],
    heat_gain_fraction: f64,
    mass_internal_fraction: f64,
    offsets: ScheduleOffsets,
}

impl HomeProfiles {
    /// The value of each of [`KEYS`], and the share of the base load that ends as heat.
    fn at(&self, now: SimTime) -> ([f64; 5], f64) {
        let (mut values, mut heat) = (self.own, self.own[2] * self.heat_gain_fraction);
        for term in self.terms.iter() {
            let added = term.amounts.map(|amount| amount * term.at(now));
            values = std::array::from_fn(|key| values[key] + added[key]);
            heat += added[2] * term.heat_gain_fraction.unwrap_or(self.heat_gain_fraction);
        }
        values[2] = values[2].max(0.0);
        (values, if values[2] > 0.0 { heat / values[2] } else { self.heat_gain_fraction })
    }

    /// Whether the sum of [`KEYS`] with these `weights` is never below `floor` before `end`.
    fn stays_above(&self, weights: [f64; 5], floor: f64, end: SimTime) -> bool {
        // The profiles' extremes nearly always show it, and save a walk through the run.
        let least = |term: &Term| {
            let [low, high] = term.extremes.map(|value| value * dot(term.amounts, weights));
            low.min(high)
        };
        let bound = dot(self.own, weights) + self.terms.iter().map(least).sum::<f64>();
        bound >= floor || self.least(weights, end) >= floor
    }

    /// The least that such a sum is before `end`.
    fn least(&self, weights: [f64; 5], end: SimTime) -> f64 {
        let terms = self.terms.iter().map(|term| (term, dot(term.amounts, weights)));
        let terms = terms.filter(|&(_, amount)| amount != 0.0);
        let next = |&now: &SimTime| {
            terms.clone().map(|(term, _)| term.next_change(now)).min().filter(|&next| next < end)
        };
        let sum = |now| terms.clone().map(|(term, amount)| amount * term.at(now)).sum::<f64>();
        let sums = std::iter::successors(Some(SimTime::ZERO), next).map(sum);
        dot(self.own, weights) + sums.fold(f64::INFINITY, f64::min)
    }
}

fn dot(values: [f64; 5], weights: [f64; 5]) -> f64 {
    values.iter().zip(weights).map(|(value, weight)| value * weight).sum()
}

/// The module that moves each home along its profiles, in the presync pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profiles;

impl<S: AsMut<Homes>> Module<S> for Profiles {
    fn name(&self) -> &'static str {
        "Profiles"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, _: &mut S, wiring: &mut Wiring<'_>) {
        let presync = wiring.on(Pass::Presync);
        wiring.at_start(presync);
    }

    fn presync(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let homes = shared.as_mut();
        for &home in due {
            let Some(own) = homes.profiles.as_ref().and_then(|all| all.get(home)) else { continue };
            let now = tick.turn_to(home);
            let ([cooling, heating, load, flow, request], heat_gain_fraction) = own.at(now);
            let drives = [0, 1].map(|device| own.terms.iter().any(|term| term.drives[device]));
            // Terms that cancel may leave a rounding error, which is no draw.
            let schedules = [if flow > 1e-12 { flow } else { 0.0 }, request];
            let [cooling, heating] = [(0, cooling), (1, heating)].map(|(key, celsius)| {
                let moves = own.terms.iter().any(|term| term.amounts[key] != 0.0);
                moves.then(|| own.offsets.setpoint(Temperature(celsius)))
            });
            let (load, to_mass) = (own.offsets.base_load(Power(load)), own.mass_internal_fraction);
            let next = own.terms.iter().map(|term| term.next_change(now)).min();

            if [cooling, heating] != [None, None] {
                homes.reschedule(home, cooling, heating, tick);
            }
            homes.set_base_load(home, load, tick);
            if homes.gains[home].set_internal(heat_gain_fraction, to_mass) {
                homes.hvac_heat.update(home, tick);
            }
            for device in (0..DEVICES.len()).filter(|&device| drives[device]) {
                homes.follow(home, DEVICES[device], schedules[device], tick);
            }
            tick.wake_at(home, next.unwrap_or(SimTime::NEVER));
        }
    }
}

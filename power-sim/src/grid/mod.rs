//! Homes on a [feeder](crate::feeder), solved as the run goes on.
//!
//! The coupling is one way: homes draw what they would at nominal voltage. Each solve takes their
//! loads at its instant, and its result holds until the next.

mod module;
mod outlets;
mod substation;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::BTreeMap;
use std::ops::Range;

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::series::{Series, SeriesSettings};
use gridwitness_sim_core::{
    Diagnostic, Duration, FilePath, HostId, HostRange, Hosts, Inputs, Invalid, SimTime,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::feeder::{Control, Feeder, Model, NoSolution};
pub use module::PowerFlow;
use outlets::{HomeLoad, Outlets};
use substation::{Substation, SubstationLoad};
pub use totals::{Balance, Extreme, Extremes, Location, Overload, Totals};

/// The most solves in a run.
const SOLVE_LIMIT: u64 = 100_000_000;

/// A feeder with homes on it. A `now` must lie between the latest solve and the next.
#[derive(Clone, Debug)]
pub struct Grid {
    feeder: Feeder,
    outlets: Outlets,
    substation: Option<Substation>,
    interval: Duration,
    control: Control,
    load_scale: Series<f64>,
    notices: Vec<String>,
    /// The latest solve: when it was, and what it found.
    solved_at: SimTime,
    power: Balance,
    latest: Extremes<usize>,
    substation_load: SubstationLoad,
    taps: Vec<i32>,
    /// From time zero to `solved_at`.
    energy: Balance,
    totals: RunningTotals,
}

/// What the end of a warm-up restarts.
#[derive(Clone, Debug)]
struct RunningTotals {
    energy_before: Balance,
    extremes: Extremes<usize>,
    tap_steps: u64,
    /// Of the substation, up to `counted_until`.
    overload: Overload,
    counted_until: SimTime,
    /// By regulator: the first solve that left it out of its band at its last tap, and how many did.
    at_tap_limit: BTreeMap<usize, (SimTime, u64)>,
}

impl RunningTotals {
    fn new(now: SimTime, energy_before: Balance, extremes: Extremes<usize>) -> Self {
        let (overload, at_tap_limit) = Default::default();
        Self { energy_before, extremes, tap_steps: 0, overload, counted_until: now, at_tap_limit }
    }
}

impl Grid {
    /// Reads and prepares the feeder, and gives each of `homes` its place; none if `settings` name
    /// no file. An error's key is one of `settings`.
    pub fn new(
        settings: &GridSettings,
        hosts: &Hosts,
        homes: HostRange,
        inputs: &Inputs,
    ) -> Result<Option<Self>, Invalid> {
        let Some(file) = &settings.file else {
            let (is_unused, help) =
                (*settings == GridSettings::default(), "name a .toml, .dss or .glm file");
            return Invalid::unless(is_unused, "file", "is missing", help).map(|()| None);
        };
        Invalid::unless(
            settings.interval * SOLVE_LIMIT >= inputs.duration
                && settings.interval > Duration::ZERO,
            "interval",
            &format!("must be above zero, and fit at most {SOLVE_LIMIT} times into the run"),
            "lengthen it",
        )?;
        let load_scale = (settings.load_scale.as_ref())
            .map_or(Ok(Series::constant(1.0)), |series| series.load_within(inputs, 0.0..=1e3))
            .map_err(|invalid| invalid.under("load_scale"))?;

        let model = Model::read_from(file, &inputs.files(), &settings.allow);
        let model = model.map_err(|error| match error.place() {
            Some(_) => error.into(),
            None => {
                let problem = format!("must name a readable feeder: {}", error.message());
                Invalid::new("file", problem, error.remedy().unwrap_or_default())
            }
        })?;
        let mut feeder = Feeder::prepare(&model)?;
        feeder.scale_loads(load_scale.at(SimTime::ZERO));
        let outlets = outlets::assign(settings, (hosts, homes), inputs, &mut feeder)?;
        let substation = match &settings.substation {
            Some(name) => Some(
                Substation::named(name, &feeder, &outlets)
                    .map_err(|invalid| invalid.under("substation"))?,
            ),
            None => Substation::find(&feeder, &outlets),
        };
        let guessed = substation.as_ref().filter(|_| settings.substation.is_none());
        let warning = guessed.and_then(|guessed| guessed.partial_supply(&feeder, &outlets));
        let notices = model.notices.iter().chain(feeder.notices()).map(Diagnostic::in_one_line);
        Ok(Some(Self {
            taps: feeder.taps().map(|regulator| regulator.tap).collect(),
            notices: notices.chain(warning).collect(),
            substation,
            feeder,
            outlets,
            interval: settings.interval,
            control: if settings.regulate { Control::Regulate } else { Control::Fixed },
            load_scale,
            solved_at: SimTime::ZERO,
            power: Balance::default(),
            latest: Extremes::NONE,
            substation_load: SubstationLoad::default(),
            energy: Balance::default(),
            totals: RunningTotals::new(SimTime::ZERO, Balance::default(), Extremes::NONE),
        }))
    }

    /// What the feeder's reader passed over, and what looks like a mistake.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A warning for each regulator that ran out of taps in a solve that the totals cover.
    pub fn tap_limit_warnings(&self) -> impl Iterator<Item = String> {
        self.feeder.taps().enumerate().filter_map(|(index, regulator)| {
            let (first, solves) = self.totals.at_tap_limit.get(&index)?;
            Some(format!(
                "the regulator `{}` was out of its band at its tap limit in {solves} of the \
                 solves, first at {first}",
                regulator.name
            ))
        })
    }

    /// The feeder, as the latest solve left it.
    pub fn feeder(&self) -> &Feeder {
        &self.feeder
    }

    /// The voltage at `home`, in per unit.
    pub fn voltage(&self, home: HostId) -> f64 {
        self.feeder.outlet_voltage(self.outlets.of(home))
    }

    /// The worst voltages and loading of the latest solve.
    pub fn extremes(&self) -> Extremes<Location<'_>> {
        self.latest.named(&self.feeder)
    }

    /// The apparent power of the substation as a share of its rating; none if no transformer
    /// supplies a home.
    pub fn substation_loading(&self) -> Option<f64> {
        self.substation.as_ref().map(|_| self.substation_load.loading)
    }

    /// What the homes together may draw before the substation reaches its rating; none if no
    /// transformer supplies a home.
    ///
    /// It takes the taps as they are, the feeder's own loads at their highest `during` that time,
    /// and an equal share for each home.
    pub fn headroom(&self, during: Range<SimTime>) -> Option<Power> {
        let substation = self.substation.as_ref()?;
        let next = |&at: &SimTime| Some(self.load_scale.next_change(at));
        let changes = std::iter::successors(Some(during.start), next);
        let scales = changes.take_while(|&at| at < during.end).map(|at| self.load_scale.at(at));
        let mut trial = self.feeder.clone();
        trial.scale_loads(scales.fold(self.load_scale.at(during.start), f64::max));
        Some(substation.headroom(trial, &self.outlets))
    }

    /// The joules since time zero, whatever has been restarted.
    pub fn energy(&self, now: SimTime) -> Balance {
        self.energy.after(self.power, now - self.solved_at)
    }

    /// The totals since time zero, or since [`crate::Homes::restart_statistics`].
    pub fn totals(&self, now: SimTime) -> Totals<'_> {
        Totals {
            energy: self.energy(now).since(self.totals.energy_before),
            extremes: self.totals.extremes.named(&self.feeder),
            tap_steps: self.totals.tap_steps,
            substation: self.substation.as_ref().map(|_| self.overload(now)),
        }
    }

    fn overload(&self, now: SimTime) -> Overload {
        self.totals.overload.after(self.substation_load, now - self.totals.counted_until)
    }

    /// Leaves all that came before `now` out of the totals.
    pub(crate) fn restart_totals(&mut self, now: SimTime) {
        let still_holds = self.latest != Extremes::NONE && now < self.solved_at + self.interval;
        let extremes = if still_holds { Extremes::of(&self.feeder, now) } else { Extremes::NONE };
        self.totals = RunningTotals::new(now, self.energy(now), extremes);
    }

    fn solve(&mut self, now: SimTime, load: impl Fn(HostId) -> HomeLoad) -> Result<(), NoSolution> {
        self.feeder.scale_loads(self.load_scale.at(now));
        let Power(homes) = self.outlets.draw(&mut self.feeder, load);
        self.feeder.solve(self.control)?;

        // The first solve only finds where the taps would have been all along.
        let is_first = self.latest == Extremes::NONE;
        for (index, (before, regulator)) in self.taps.iter_mut().zip(self.feeder.taps()).enumerate()
        {
            let moved = std::mem::replace(before, regulator.tap).abs_diff(regulator.tap);
            self.totals.tap_steps += if is_first { 0 } else { u64::from(moved) };
            if self.control == Control::Regulate && regulator.at_limit && !regulator.in_band {
                self.totals.at_tap_limit.entry(index).or_insert((now, 0)).1 += 1;
            }
        }
        (self.energy, self.solved_at) = (self.energy(now), now);
        let (source, losses) = (self.feeder.source_power().re, self.feeder.losses().re);
        self.power = Balance { source, homes, losses };
        (self.totals.overload, self.totals.counted_until) = (self.overload(now), now);
        if let Some(substation) = &self.substation {
            self.substation_load = substation.load(&self.feeder);
        }
        self.latest = Extremes::of(&self.feeder, now);
        self.totals.extremes.include(self.latest);
        Ok(())
    }
}

/// The feeder that supplies the homes, and where on it they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GridSettings {
    /// The feeder, as a `.toml`, OpenDSS `.dss` or GridLAB-D `.glm` file. Without it, the run has
    /// no power flow.
    pub file: Option<FilePath>,
    /// What may be left out of a `.glm` file although that changes results: classes and properties
    /// such as "house" or "capacitor.control", or "all".
    pub allow: Vec<String>,
    /// For each group or single home, the places that its homes take in turn: "bus.A" for one
    /// phase, or "bus" for all that the bus has.
    pub homes: IndexMap<String, Vec<String>>,
    /// A CSV table that does the same row by row, with the columns `home`, `place` and optionally
    /// `power_factor`.
    pub places: Option<FilePath>,
    /// The transformer, or one of the bank, that counts as the substation; by default the one
    /// nearest the source that supplies the homes.
    pub substation: Option<String>,
    /// The power factor of every home. It lags, or leads if negative.
    pub power_factor: f64,
    /// The power factor of heating, cooling and fans, if it is not that of the rest of a home.
    pub hvac_power_factor: Option<f64>,
    /// The time between two solves.
    pub interval: Duration,
    /// Whether regulators move their taps.
    pub regulate: bool,
    /// A factor on the feeder's own loads, over time.
    pub load_scale: Option<SeriesSettings<f64>>,
}

impl Default for GridSettings {
    fn default() -> Self {
        Self {
            file: None,
            allow: Vec::new(),
            homes: IndexMap::new(),
            places: None,
            substation: None,
            power_factor: 0.95,
            hvac_power_factor: None,
            interval: Duration::from_secs(60),
            regulate: true,
            load_scale: None,
        }
    }
}

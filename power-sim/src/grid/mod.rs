//! Homes on a [feeder](crate::feeder), solved as the run goes on.
//!
//! Each solve takes the homes' loads at its instant, as they depend on the voltage. Its result, and
//! with it each home's voltage, holds until the next.

mod blackouts;
mod loads;
mod module;
mod outlets;
mod populate;
mod substation;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::series::SeriesSettings;
use gridwitness_sim_core::{
    Diagnostic, Duration, FilePath, HostId, HostRange, Hosts, Inputs, Invalid, SimTime,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::feeder::{Complex, Control, Curves, Feeder, Inverter, Model, NoSolution, NodePlace};
use crate::homes::voltage::{Parts, UsualVars};
use blackouts::Openings;
use loads::OwnLoads;
pub use loads::{LoadSettings, Shapes};
pub use module::PowerFlow;
use outlets::Outlets;
pub use populate::Populate;
use substation::{Substation, SubstationLoad};
pub use totals::{Balance, Extreme, Extremes, Location, Overload, Totals, Worst};

/// The most solves in a run.
const SOLVE_LIMIT: u64 = 100_000_000;

/// A feeder with homes on it. A `now` must lie between the latest solve and the next.
#[derive(Clone, Debug)]
pub struct Grid {
    feeder: Feeder,
    outlets: Outlets,
    /// Those that follow the voltage.
    inverters: Vec<(HostId, Inverter)>,
    openings: Openings,
    is_two_way: bool,
    substation: Option<Substation>,
    interval: Duration,
    regulates: bool,
    loads: OwnLoads,
    /// By the name of a bus, in lower case.
    coordinates: HashMap<String, [f64; 2]>,
    notices: Vec<String>,
    /// The latest solve: when it was, and what it found.
    solved_at: SimTime,
    power: Balance,
    latest: Extremes<usize>,
    substation_load: SubstationLoad,
    /// When it was last taken, and the worst of the solves that have held and ended since.
    worst: (SimTime, Worst),
    taps: Vec<i32>,
    steps_on: Vec<u32>,
    /// From time zero to `solved_at`.
    energy: Balance,
    totals: RunningTotals,
}

/// What the end of a warm-up restarts.
#[derive(Clone, Debug)]
struct RunningTotals {
    energy_before: Balance,
    extremes: Extremes<usize>,
    /// Those of the solve that had the lowest.
    worst_voltages: Vec<Complex>,
    tap_steps: u64,
    capacitor_steps: u64,
    /// Of the substation, up to `counted_until`.
    overload: Overload,
    counted_until: SimTime,
    /// By regulator: the first solve that left it out of its band at its last tap, and how many did.
    at_tap_limit: BTreeMap<usize, (SimTime, u64)>,
    /// Likewise for each of the model's trips whose limit was passed, with what it first saw.
    trips: BTreeMap<usize, (SimTime, u64, String)>,
}

impl RunningTotals {
    fn new(now: SimTime, energy_before: Balance) -> Self {
        let (overload, at_tap_limit, trips, worst_voltages) = Default::default();
        Self {
            energy_before,
            extremes: Extremes::NONE,
            worst_voltages,
            tap_steps: 0,
            capacitor_steps: 0,
            overload,
            counted_until: now,
            at_tap_limit,
            trips,
        }
    }

    /// Takes in the `extremes` of the solution that `feeder` holds.
    fn include(&mut self, extremes: Extremes<usize>, feeder: &Feeder) {
        let before = self.extremes.lowest_voltage;
        self.extremes.include(extremes);
        if self.extremes.lowest_voltage != before {
            feeder.voltages().clone_into(&mut self.worst_voltages);
        }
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
        let share = settings.populate.share().map_err(|invalid| invalid.under("populate"))?;
        let model = Model::read_from(file, &inputs.files(), &settings.allow);
        let model = model.map_err(|error| match error.place() {
            Some(_) => error.into(),
            None => {
                let problem = format!("must name a readable feeder: {}", error.message());
                Invalid::new("file", problem, error.remedy().unwrap_or_default())
            }
        })?;
        let mut feeder = Feeder::prepare(&model)?;
        let (left, vacant) = match share {
            Some(share) => populate::replace(&model, &mut feeder, share)?,
            None => (vec![1.0; model.loads.len()], Vec::new()),
        };
        let (has_loads, help) =
            (share.is_none() || !vacant.is_empty(), "give the homes places instead");
        Invalid::unless(has_loads, "populate", "finds no load on the feeder to replace", help)?;
        let loads = OwnLoads::new(settings, &model, &left, inputs)?;
        loads.apply(&mut feeder, SimTime::ZERO);
        let outlets = outlets::assign(settings, (hosts, homes), inputs, &mut feeder, &vacant)?;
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
            steps_on: feeder.capacitors().map(|bank| bank.steps_on).collect(),
            coordinates: model
                .coordinates
                .iter()
                .map(|(bus, at)| (bus.to_lowercase(), *at))
                .collect(),
            notices: notices.chain(warning).collect(),
            substation,
            feeder,
            outlets,
            inverters: Vec::new(),
            openings: Openings::new(homes),
            is_two_way: settings.two_way,
            interval: settings.interval,
            regulates: settings.regulate,
            loads,
            solved_at: SimTime::ZERO,
            power: Balance::default(),
            latest: Extremes::NONE,
            worst: (SimTime::ZERO, Worst::NONE),
            substation_load: SubstationLoad::default(),
            energy: Balance::default(),
            totals: RunningTotals::new(SimTime::ZERO, Balance::default()),
        }))
    }

    pub(crate) fn attach_inverter(&mut self, home: HostId, rating: f64, curves: &Curves) {
        let inverter = self.feeder.attach_inverter(self.outlets.of(home), rating, curves);
        self.inverters.push((home, inverter));
    }

    /// What the feeder's reader passed over, and what looks like a mistake.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A warning for each regulator that ran out of taps in a solve that the totals cover, and for
    /// each device that would have tripped.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let taps = self.feeder.taps().enumerate().filter_map(|(index, regulator)| {
            let (first, solves) = self.totals.at_tap_limit.get(&index)?;
            Some(format!(
                "the regulator `{}` was out of its band at its tap limit in {solves} of the \
                 solves, first at {first}",
                regulator.name
            ))
        });
        taps.chain(self.totals.trips.values().map(|(first, solves, what)| {
            format!(
                "at {first} {what}; it was past that in {solves} of the solves, and did not act"
            )
        }))
    }

    /// Every phase in the solve that had the lowest voltage of the totals, with its bus's coordinates.
    pub fn worst_profile(&self) -> impl Iterator<Item = (NodePlace<'_>, Option<[f64; 2]>)> {
        let voltages = Some(&self.totals.worst_voltages).filter(|it| !it.is_empty());
        let places = voltages.into_iter().flat_map(|voltages| self.feeder.profile(voltages));
        places.map(|place| (place, self.coordinates.get(&place.node.bus.to_lowercase()).copied()))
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
        let next = |&at: &SimTime| Some(at + self.interval).filter(|&next| next < during.end);
        let solves = std::iter::successors(Some(self.solved_at), next)
            .skip_while(|&at| at + self.interval <= during.start);
        let mut trial = self.feeder.clone();
        self.inverters.iter().for_each(|&(_, inverter)| trial.set_connected(inverter, false));
        self.loads.apply_highest(&mut trial, solves.chain([during.start]));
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
            capacitor_steps: self.totals.capacitor_steps,
            substation: self.substation.as_ref().map(|_| self.overload(now)),
        }
    }

    fn overload(&self, now: SimTime) -> Overload {
        self.totals.overload.after(self.substation_load, now - self.totals.counted_until)
    }

    /// The worst of the solves that have held between the last call and `now`.
    pub(crate) fn take_worst(&mut self, now: SimTime) -> Worst {
        let (_, ended) = std::mem::replace(&mut self.worst, (now, Worst::NONE));
        ended.and(Worst::of(self))
    }

    /// Leaves all that came before `now` out of the totals.
    pub(crate) fn restart_totals(&mut self, now: SimTime) {
        let still_holds = self.latest != Extremes::NONE && now < self.solved_at + self.interval;
        self.totals = RunningTotals::new(now, self.energy(now));
        if still_holds {
            self.totals.include(Extremes::of(&self.feeder, now), &self.feeder);
        }
    }

    fn solve(
        &mut self,
        now: SimTime,
        load: impl Fn(HostId, UsualVars) -> Parts,
    ) -> Result<(), NoSolution> {
        if now > self.worst.0 {
            self.worst.1 = self.worst.1.and(Worst::of(self));
        }
        self.loads.apply(&mut self.feeder, now);
        self.outlets.draw(&mut self.feeder, |home, usual| match load(home, usual) {
            parts if self.is_two_way => parts,
            parts => [Complex::ZERO, Complex::ZERO, parts.iter().sum()],
        });
        // The first solve only finds where the controls would have been all along.
        let is_first = self.latest == Extremes::NONE;
        self.feeder.solve(match self.regulates {
            false => Control::Fixed,
            true if is_first => Control::Regulate,
            true => Control::During(now, now + self.interval),
        })?;
        self.count_controls(now, is_first);

        (self.energy, self.solved_at) = (self.energy(now), now);
        let (source, losses) = (self.feeder.source_power().re, self.feeder.losses_by_balance().re);
        let supplied = self.inverters.iter().map(|&(_, it)| self.feeder.inverter_output(it).re);
        let homes = self.outlets.power(&self.feeder) - supplied.sum::<f64>();
        self.power = Balance { source, homes, losses };
        (self.totals.overload, self.totals.counted_until) = (self.overload(now), now);
        if let Some(substation) = &self.substation {
            self.substation_load = substation.load(&self.feeder);
        }
        self.latest = Extremes::of(&self.feeder, now);
        self.totals.include(self.latest, &self.feeder);
        Ok(())
    }

    fn count_controls(&mut self, now: SimTime, is_first: bool) {
        let (totals, counts) = (&mut self.totals, u64::from(!is_first));
        for (index, (before, regulator)) in self.taps.iter_mut().zip(self.feeder.taps()).enumerate()
        {
            let moved = std::mem::replace(before, regulator.tap).abs_diff(regulator.tap);
            totals.tap_steps += counts * u64::from(moved);
            if self.regulates && regulator.at_limit && !regulator.in_band {
                totals.at_tap_limit.entry(index).or_insert((now, 0)).1 += 1;
            }
        }
        for (before, bank) in self.steps_on.iter_mut().zip(self.feeder.capacitors()) {
            let switched = std::mem::replace(before, bank.steps_on).abs_diff(bank.steps_on);
            totals.capacitor_steps += counts * u64::from(switched);
        }
        for index in self.feeder.trips() {
            let first = || (now, 0, self.feeder.explain_trip(index).message().to_owned());
            totals.trips.entry(index).or_insert_with(first).1 += 1;
        }
    }
}

/// The feeder that supplies the homes, and where on it they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GridSettings {
    /// The feeder, as a `.toml`, OpenDSS `.dss` or GridLAB-D `.glm` file. Without it, the run has
    /// no power flow, and a property of the feeder's values is unexercised. A run warns of what the
    /// file's reader passed over, and of a load that is rated far from the voltage at its bus.
    pub file: Option<FilePath>,
    /// What may be left out of a `.glm` file although that changes results: classes and properties
    /// such as "house" or "capacitor.control", or "all".
    pub allow: Vec<String>,
    /// For each group or single home, the places that its homes take in turn. A home's own entry
    /// overrides its group's. Every home needs a place from here, from `places` or from `populate`.
    ///
    /// A place is "bus.A", "bus.B" or "bus.C" (also "bus.1" to "bus.3"), or "bus" for an equal
    /// share on each of its phases. At a split-phase bus, "bus" is across both legs, and "bus.1" or
    /// "bus.2" is one leg. Homes draw from phase to ground, so a bus behind a delta winding is
    /// refused.
    pub homes: IndexMap<String, Vec<String>>,
    /// A CSV table of places, instead of `homes` or as well. Its columns are `home` (a home or a
    /// group), `place` and optionally `power_factor`.
    pub places: Option<FilePath>,
    /// Whether the homes that have no place replace the feeder's own loads, or the share of each
    /// load that they replace: 0.7 takes away 70% and leaves the rest. Generators stay.
    ///
    /// Homes are shared out in proportion to the loads' kilowatts, to within one home on each
    /// phase, and groups are mixed. A home is connected as its load was: to ground, between two
    /// phases, or across both legs of a service. You choose the number of homes. A cooled home
    /// peaks at about 3.5 kW, so the feeder's kilowatts over 3.5 load it about as before.
    pub populate: Populate,
    /// The name of the transformer that counts as the substation, or of one in its bank. It must
    /// supply at least one home.
    ///
    /// By default it is the first on the way from the source to the homes. That may be a regulator
    /// or a service transformer, but never a centre-tapped one. If the homes' ways differ, it is
    /// the one that supplies the most homes, then the nearest, and the run warns of it. If there is
    /// none, `substation_loading` has no value.
    pub substation: Option<String>,
    /// Whether the homes' loads depend on their voltage.
    pub two_way: bool,
    /// The power factor of the base load of every home that has none in `places`. It lags, or leads
    /// if negative.
    pub power_factor: f64,
    /// The power factor of compressors and their fans; by default that of the home's base load.
    /// Resistance heat has 1, and a fan that runs alone 0.96.
    pub hvac_power_factor: Option<f64>,
    /// The time between two solves. Each takes the loads of its instant, after any switching at
    /// that instant.
    pub interval: Duration,
    /// Whether regulators move their taps, and controls switch capacitors. The run warns of a
    /// regulator that is out of its band at its tap limit after the warm-up.
    pub regulate: bool,
    /// What the feeder's own loads are multiplied by, over time; by default 1. It leaves generators
    /// and homes alone.
    pub load_scale: Option<SeriesSettings<f64>>,
    /// Which of its OpenDSS load shapes each load, PV system and battery of the file follows.
    pub shapes: Shapes,
    /// By the name of one of the feeder's own loads, series that replace its rated power.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub loads: IndexMap<String, LoadSettings>,
    /// The first source's voltage over time, as a share of its rated one; by default as in the
    /// file.
    pub source_pu: Option<SeriesSettings<f64>>,
}

impl Default for GridSettings {
    fn default() -> Self {
        Self {
            file: None,
            allow: Vec::new(),
            homes: IndexMap::new(),
            places: None,
            populate: Populate::Whether(false),
            substation: None,
            two_way: true,
            power_factor: 0.95,
            hvac_power_factor: None,
            interval: Duration::from_secs(60),
            regulate: true,
            load_scale: None,
            shapes: Shapes::default(),
            loads: IndexMap::new(),
            source_pu: None,
        }
    }
}

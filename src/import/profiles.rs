//! The model's schedules and players as a group's profiles, and each use of one as a term.

use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::glm::Object;
use indexmap::{IndexMap, IndexSet};

use super::devices::Device;
use super::draft::{Draft, csv, rounded};
use super::house::Home;
use super::loads::Load;
use super::model::Model;
use super::signal::{Signal, Steps};

const HEADINGS: [&str; 9] = [
    "name",
    "profile",
    "delay (s)",
    "setpoint (degF)",
    "heating_setpoint (degF)",
    "base_load (kW)",
    "heat_gain_fraction",
    "water_heater_draws (gpm)",
    "battery_schedule (kW)",
];

pub(super) struct Profiles<'a, 'm> {
    model: &'m Model<'m>,
    /// By the index of their track.
    columns: IndexMap<(usize, Form), Steps>,
    names: IndexSet<String>,
    terms: Vec<Term<'a>>,
}

/// How a profile is made from its track.
#[derive(PartialEq, Eq, Hash)]
enum Form {
    Plain,
    /// Less its value at the start, so that the home's own setpoint is a real one.
    Change,
    /// Scaled, shifted and limited, with the bits of those numbers.
    Transformed([u64; 4]),
    /// Always 1, whatever the track.
    Steady,
}

struct Term<'a> {
    house: Object<'a>,
    home: String,
    profile: usize,
    delay: i64,
    /// The last six of [`HEADINGS`].
    numbers: [Option<f64>; 6],
}

impl<'a, 'm> Profiles<'a, 'm> {
    pub(super) fn new(model: &'m Model<'m>) -> Self {
        Self { model, columns: IndexMap::new(), names: IndexSet::new(), terms: Vec::new() }
    }

    /// Adds what changes in a setpoint that is kept within `limits`, and returns the rest.
    pub(super) fn add_setpoint(
        &mut self,
        home: &Home<'a>,
        key: &str,
        setpoint: &Signal,
        [least, most]: [f64; 2],
    ) -> f64 {
        let Some(&(track, scale)) = setpoint.terms.first() else {
            return setpoint.constant.min(most);
        };
        let steps = self.model.track(track.index).1;
        let value = |value: f64| scale * value + setpoint.constant;
        let (first, own) = (steps.at(0), value(steps.at(0)).clamp(least, most));
        let is_within = steps.extremes().map(value).iter().all(|it| (least..=most).contains(it));
        let (profile, amount) = match is_within {
            true => (self.column(track.index, Form::Change, |it| it - first), scale),
            false => {
                let form =
                    Form::Transformed([scale, setpoint.constant, least, most].map(f64::to_bits));
                (self.column(track.index, form, |it| value(it).clamp(least, most) - own), 1.0)
            }
        };
        let mut numbers = [None; 6];
        numbers[usize::from(key != "setpoint")] = Some(amount);
        self.add(home, profile, track.delay, numbers);
        own
    }

    /// Adds what changes in a load, and returns the rest.
    pub(super) fn add_load(&mut self, home: &Home<'a>, load: &Load) -> f64 {
        let constant = load.power.constant;
        let Some(&(track, scale)) = load.power.terms.first() else { return constant };
        // A home's own load cannot be negative.
        let (profile, amount) = match constant >= 0.0 {
            true => (self.column(track.index, Form::Plain, |it| it), scale),
            false => {
                let form = Form::Transformed([scale, constant, 0.0, 0.0].map(f64::to_bits));
                (self.column(track.index, form, |it| scale * it + constant), 1.0)
            }
        };
        self.add(
            home,
            profile,
            track.delay,
            [None, None, Some(amount), Some(load.heat_share), None, None],
        );
        constant.max(0.0)
    }

    /// Adds all of a device's schedule, which has no part of the home's own to build on.
    pub(super) fn add_schedule(&mut self, home: &Home<'a>, device: &Device) {
        let Some(Signal { constant, terms }) = &device.schedule else { return };
        let numbers = |amount| {
            let mut numbers = [None; 6];
            numbers[4 + usize::from(device.kind == Kind::Battery)] = Some(amount);
            numbers
        };
        for &(track, scale) in terms {
            let profile = self.column(track.index, Form::Plain, |it| it);
            self.add(home, profile, track.delay, numbers(scale));
        }
        if *constant != 0.0 || terms.is_empty() {
            let profile = self.column(0, Form::Steady, |it| it);
            self.add(home, profile, 0, numbers(*constant));
        }
    }

    fn add(&mut self, home: &Home<'a>, profile: usize, delay: i64, numbers: [Option<f64>; 6]) {
        self.terms.push(Term {
            house: home.house,
            home: home.name.clone(),
            profile,
            delay,
            numbers,
        });
    }

    /// The place of a profile, which is made by this `change` of a track if it is new.
    fn column(&mut self, track: usize, form: Form, change: impl Fn(f64) -> f64) -> usize {
        let key = (track, form);
        if let Some(place) = self.columns.get_index_of(&key) {
            return place;
        }
        let steady = Steps::starting(0, 1.0);
        let (source, steps) =
            if key.1 == Form::Steady { ("steady", &steady) } else { self.model.track(track) };
        let mut stem = source.replace(|letter: char| !letter.is_alphanumeric(), "_");
        if !stem.starts_with(char::is_alphabetic) || stem.eq_ignore_ascii_case("time") {
            stem.insert_str(0, "profile_");
        }
        if key.1 == Form::Change {
            stem += "_change";
        }
        if !self.names.insert(stem.clone()) {
            (self.names.len()..).find(|number| self.names.insert(format!("{stem}_{number}")));
        }
        self.columns.insert_full(key, steps.clone().map(change)).0
    }

    pub(super) fn write(self, draft: &mut Draft<'a>) {
        if self.terms.is_empty() {
            return;
        }
        let (clock, delays) = (&self.model.clock, self.terms.iter().map(|term| term.delay));
        let from = -delays.clone().fold(0, i64::max);
        let until = clock.seconds - delays.fold(0, i64::min);
        let changes = self.columns.values().flat_map(Steps::iter).map(|(at, _)| at);
        let times = changes.filter(|at| (from..until).contains(at)).chain([from, until]);
        let rows = clock.rows(times).into_iter().map(|at| {
            let values = self.columns.values().map(move |steps| rounded(steps.at(at)).to_string());
            [clock.stamp(at)].into_iter().chain(values)
        });
        let headings = ["time"].into_iter().chain(self.names.iter().map(String::as_str));
        draft.attach("homes.houses.profiles", "profiles.csv", csv(headings, rows));

        let has_devices = self.terms.iter().any(|term| term.numbers[4..] != [None; 2]);
        let width = HEADINGS.len() - if has_devices { 0 } else { 2 };
        let rows = self.terms.iter().map(|Term { home, profile, delay, numbers, .. }| {
            let numbers =
                numbers.map(|it| it.map(|it| rounded(it).to_string()).unwrap_or_default());
            [home.clone(), self.names[*profile].clone(), delay.to_string()]
                .into_iter()
                .chain(numbers)
                .take(width)
        });
        draft.attach(
            "homes.houses.profile_terms",
            "profile-terms.csv",
            csv(&HEADINGS[..width], rows),
        );
        draft.set_origins("profile-terms.csv", self.terms.iter().map(|term| term.house).collect());
    }
}

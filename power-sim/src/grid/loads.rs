//! The feeder's own loads, over time.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::series::{Series, SeriesSettings};
use gridwitness_sim_core::{Inputs, Invalid, SimTime};
use jiff::civil::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::GridSettings;
use crate::feeder::{Complex, Feeder, Load, Model, Points};

/// Which of its OpenDSS load shapes a load follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shapes {
    /// Its `yearly` one from 1 January on, or else its `daily` one.
    #[default]
    Yearly,
    /// Its `daily` one, from the midnight before the start.
    Daily,
    /// Its `duty` one from the start, or else its `daily` one.
    Duty,
    /// None: it keeps its rated power.
    None,
}

/// What one of the feeder's loads draws at its rated voltage, in place of what its file says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct LoadSettings {
    /// Its real power.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<SeriesSettings<Power>>,
    /// Its reactive power, in plain numbers of kvar; by default it keeps its power factor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kvar: Option<SeriesSettings<f64>>,
}

#[derive(Clone, Debug)]
pub(super) struct OwnLoads {
    scale: Series<f64>,
    source_pu: Option<Series<f64>>,
    /// The hour of the day at time zero.
    start_hour: f64,
    shaped: Vec<Shaped>,
    played: Vec<Played>,
}

/// A shape, and the loads that follow it, each with its position in the model and its share.
#[derive(Clone, Debug)]
struct Shaped {
    points: Points,
    is_actual: bool,
    /// Its hour at time zero.
    start: f64,
    loads: Vec<(usize, Load, f64)>,
}

#[derive(Clone, Debug)]
struct Played {
    index: usize,
    rated: Complex,
    share: f64,
    power: Option<Series<Power>>,
    kvar: Option<Series<f64>>,
}

impl OwnLoads {
    /// `shares` says how much of each load homes have left. An error's key is one of `settings`.
    pub(super) fn new(
        settings: &GridSettings,
        model: &Model,
        shares: &[f64],
        inputs: &Inputs,
    ) -> Result<Self, Invalid> {
        let factors = |key, series: &Option<SeriesSettings<f64>>, most| {
            let series = series.as_ref().map(|series| series.load_within(inputs, 0.0..=most));
            series.transpose().map_err(|invalid| invalid.under(key))
        };
        let played = played(settings, model, shares, inputs)?;
        Ok(Self {
            scale: factors("load_scale", &settings.load_scale, 1e3)?
                .unwrap_or(Series::constant(1.0)),
            source_pu: factors("source_pu", &settings.source_pu, 2.0)?,
            start_hour: hours(inputs.start.start_of_day(), inputs.start),
            shaped: shaped(settings.shapes, model, shares, inputs.start)?,
            played,
        })
    }

    /// Puts on `feeder` what holds `now`.
    pub(super) fn apply(&self, feeder: &mut Feeder, now: SimTime) {
        let hour = now.as_secs_f64() / 3600.0;
        feeder.set_hour((self.start_hour + hour) % 24.0);
        feeder.scale_loads(self.scale.at(now));
        self.source_pu.iter().for_each(|series| feeder.set_source_voltage(series.at(now)));
        self.each_power(now, |index, power| feeder.set_load(index, power));
    }

    /// A load that is both shaped and played comes twice, and the second counts.
    fn each_power(&self, now: SimTime, mut set: impl FnMut(usize, Complex)) {
        for Shaped { points, is_actual, start, loads } in &self.shaped {
            let values = points.values(start + now.as_secs_f64() / 3600.0);
            loads.iter().for_each(|(index, load, share)| {
                set(*index, load.shaped(values, *is_actual) * share)
            });
        }
        for &Played { index, rated, share, ref power, ref kvar } in &self.played {
            let watts = power.as_ref().map_or(rated.re, |series| series.at(now).0);
            let usual = if rated.re == 0.0 { rated.im } else { rated.im * watts / rated.re };
            let vars = kvar.as_ref().map_or(usual, |series| series.at(now) * 1e3);
            set(index, Complex::new(watts, vars) * share);
        }
    }

    /// Puts on `feeder` the most that holds at any of `times`: the highest scale, and the shapes and
    /// series at the time at which they come to most.
    pub(super) fn apply_highest(
        &self,
        feeder: &mut Feeder,
        times: impl Iterator<Item = SimTime> + Clone,
    ) {
        let watts = |now| {
            let mut sum = 0.0;
            self.each_power(now, |_, power| sum += power.re);
            (sum, now)
        };
        let highest =
            times.clone().map(watts).reduce(|most, next| if next.0 > most.0 { next } else { most });
        highest.into_iter().for_each(|(_, now)| self.apply(feeder, now));
        feeder.scale_loads(times.map(|now| self.scale.at(now)).fold(0.0, f64::max));
    }
}

fn hours(from: DateTime, to: DateTime) -> f64 {
    to.duration_since(from).as_secs_f64() / 3600.0
}

fn shaped(
    choice: Shapes,
    model: &Model,
    shares: &[f64],
    start: DateTime,
) -> Result<Vec<Shaped>, Invalid> {
    let origins = [start.start_of_day(), start.first_of_year().start_of_day(), start];
    let kinds: &[usize] = match choice {
        Shapes::Yearly => &[1, 0],
        Shapes::Daily => &[0],
        Shapes::Duty => &[2, 0],
        Shapes::None => &[],
    };
    let mut followers = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (index, (load, &share)) in model.loads.iter().zip(shares).enumerate() {
        let shape = kinds.iter().find_map(|&kind| Some((load.shapes[kind]?, kind)));
        if let Some(shape) = shape.filter(|_| share > 0.0) {
            followers.entry(shape).or_default().push((index, load.clone(), share));
        }
    }
    let shaped = followers.into_iter().map(|((shape, kind), loads)| {
        let shape = &model.shapes[shape];
        let points = shape.points.clone().map_err(|error| {
            let help = format!(
                "{}; or set `feeder.shapes = \"none\"`",
                error.remedy().unwrap_or_default()
            );
            error.help(help)
        })?;
        Ok(Shaped { points, is_actual: shape.is_actual, start: hours(origins[kind], start), loads })
    });
    shaped.collect()
}

fn played(
    settings: &GridSettings,
    model: &Model,
    shares: &[f64],
    inputs: &Inputs,
) -> Result<Vec<Played>, Invalid> {
    let names = || model.loads.iter().map(|load| &load.name);
    let positions =
        std::collections::HashMap::<_, _>::from_iter(names().map(|it| it.to_lowercase()).zip(0..));
    let play = |name: &str, LoadSettings { power, kvar }: &LoadSettings| {
        let unknown = || Invalid::new("", "is no load of the feeder", suggest(name, names()));
        let index: usize = *positions.get(&name.to_lowercase()).ok_or_else(unknown)?;
        let power =
            power.as_ref().map(|it| it.load(inputs).map_err(|invalid| invalid.under("power")));
        let kvar = kvar.as_ref().map(|it| it.load(inputs).map_err(|invalid| invalid.under("kvar")));
        let (rated, share) = (model.loads[index].power, shares[index]);
        Ok::<_, Invalid>(Played {
            index,
            rated,
            share,
            power: power.transpose()?,
            kvar: kvar.transpose()?,
        })
    };
    let all = settings
        .loads
        .iter()
        .map(|(name, own)| play(name, own).map_err(|invalid| invalid.under(name).under("loads")));
    all.collect()
}

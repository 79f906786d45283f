//! What a run comes to on its feeder.

use std::fmt;

use gridwitness_power_sim::Homes;
use gridwitness_power_sim::grid::{self, Location, Totals};
use gridwitness_sim_core::quantity::KILOWATT_HOUR;
use gridwitness_sim_core::{Duration, SimTime};
use serde::{Deserialize, Serialize};

/// The feeder's part of a summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeederSummary {
    /// What the source delivered.
    pub source_kwh: f64,
    /// What lines and transformers lost.
    pub losses_kwh: f64,
    /// Of any phase, in per unit.
    pub lowest_voltage: Option<Extreme>,
    /// Likewise.
    pub highest_voltage: Option<Extreme>,
    /// Of any line or transformer, as a share of its rating; none if nothing has a rating.
    pub highest_loading: Option<Extreme>,
    /// How many steps the regulators moved.
    pub tap_steps: u64,
    /// None if no transformer supplies a home.
    #[serde(default)]
    pub substation: Option<SubstationSummary>,
}

/// How hard the substation was driven.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SubstationSummary {
    /// Its highest apparent power, as a share of its rating.
    pub peak_loading: f64,
    /// For how many hours that share was above 1.
    pub overload_h: f64,
    /// The energy that would have had to be shed to keep it at 1.
    pub overload_kwh: f64,
}

/// A lowest or highest value over all solves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extreme {
    /// The value.
    pub value: f64,
    /// A node such as `mill.A`, or a branch such as `transformer substation`.
    pub place: String,
    /// When it was first reached.
    pub time_s: f64,
}

impl FeederSummary {
    /// The totals of the feeder that `homes` are on, if they are on one.
    pub(crate) fn of(homes: &Homes, now: SimTime) -> Option<Self> {
        let Totals { energy, extremes, tap_steps, substation } = homes.grid()?.totals(now);
        let owned = |grid::Extreme::<Location<'_>> { value, place, at }| Extreme {
            value,
            place: place.to_string(),
            time_s: at.as_secs_f64(),
        };
        Some(Self {
            source_kwh: energy.source / KILOWATT_HOUR,
            losses_kwh: energy.losses / KILOWATT_HOUR,
            lowest_voltage: extremes.lowest_voltage.map(owned),
            highest_voltage: extremes.highest_voltage.map(owned),
            highest_loading: extremes.highest_loading.map(owned),
            tap_steps,
            substation: substation.map(|overload| SubstationSummary {
                peak_loading: overload.peak_loading,
                overload_h: overload.time.as_secs_f64() / 3600.0,
                overload_kwh: overload.energy / KILOWATT_HOUR,
            }),
        })
    }

    /// Its numbers, for the digest.
    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        let extremes = [&self.lowest_voltage, &self.highest_voltage, &self.highest_loading];
        let values = extremes.into_iter().flatten().map(|extreme| extreme.value);
        values.chain([self.source_kwh, self.losses_kwh]).map(f64::to_bits).chain([self.tap_steps])
    }
}

/// Lines for the report of a run, each ending in a newline.
impl fmt::Display for FeederSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source_kwh, losses_kwh, tap_steps, .. } = self;
        writeln!(
            f,
            "feeder   {source_kwh:.1} kWh from the source, of which {losses_kwh:.1} kWh lost; \
             tap steps {tap_steps}"
        )?;
        if let (Some(low), Some(high)) = (&self.lowest_voltage, &self.highest_voltage) {
            let (from, to) = (low.whereabouts(), high.whereabouts());
            writeln!(f, "voltage  from {:.3} pu {from} to {:.3} pu {to}", low.value, high.value)?;
        }
        if let Some(top) = &self.highest_loading {
            writeln!(f, "loading  up to {:.0}% {}", top.value * 1e2, top.whereabouts())?;
        }
        let Some(SubstationSummary { peak_loading, overload_h, overload_kwh }) = self.substation
        else {
            return Ok(());
        };
        write!(f, "supply   substation up to {:.1}% of its rating", peak_loading * 1e2)?;
        if overload_h > 0.0 {
            write!(f, "; above it for {overload_h:.2} h, by {overload_kwh:.2} kWh")?;
        }
        writeln!(f)
    }
}

impl Extreme {
    fn whereabouts(&self) -> String {
        format!("({} at {})", self.place, SimTime::ZERO + Duration::from_secs_f64(self.time_s))
    }
}

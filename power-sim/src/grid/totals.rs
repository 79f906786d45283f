//! What the solves come to: energy, and the worst that was seen.

use std::fmt;

use gridwitness_sim_core::{Duration, SimTime};

use super::Grid;
use super::substation::SubstationLoad;
use crate::feeder::{BranchKind, Feeder, NodeVoltage};

/// Where the source's power or energy goes: in watts or in joules.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Balance {
    /// What the source delivers.
    pub source: f64,
    /// What the homes take, as the solves saw them.
    pub homes: f64,
    /// What lines and transformers lose.
    pub losses: f64,
}

impl Balance {
    /// What the feeder's own loads take, which is the rest.
    pub fn loads(self) -> f64 {
        self.source - self.homes - self.losses
    }

    /// What has been added since `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        self.plus(earlier, -1.0)
    }

    /// This energy, after `power` has flowed for `time`.
    pub(super) fn after(self, power: Self, time: Duration) -> Self {
        self.plus(power, time.as_secs_f64())
    }

    fn plus(self, other: Self, times: f64) -> Self {
        Self {
            source: self.source + other.source * times,
            homes: self.homes + other.homes * times,
            losses: self.losses + other.losses * times,
        }
    }
}

/// How far, and for how long, the substation was past its rating.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overload {
    /// Its highest apparent power, as a share of its rating.
    pub peak_loading: f64,
    /// How long that share was above 1.
    pub time: Duration,
    /// The joules that would have had to be shed, at the same power factor, to keep it at 1.
    pub energy: f64,
}

impl Overload {
    /// These totals, after `load` has been carried for `time`.
    pub(super) fn after(mut self, load: SubstationLoad, time: Duration) -> Self {
        if time > Duration::ZERO {
            self.peak_loading = self.peak_loading.max(load.loading);
        }
        if load.loading > 1.0 {
            self.time = self.time + time;
            self.energy += load.watts * (1.0 - 1.0 / load.loading) * time.as_secs_f64();
        }
        self
    }
}

/// The worst of some solves. A value that the feeder lacks is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Worst {
    /// The highest, as a share of the rating.
    pub substation_loading: f64,
    /// In per unit.
    pub lowest_voltage: f64,
}

impl Worst {
    pub(super) const NONE: Self = Self { substation_loading: f64::NAN, lowest_voltage: f64::NAN };

    /// Of the latest solve.
    pub(super) fn of(grid: &Grid) -> Self {
        Self {
            substation_loading: grid.substation_loading().unwrap_or(f64::NAN),
            lowest_voltage: grid.latest.lowest_voltage.map_or(f64::NAN, |it| it.value),
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            substation_loading: self.substation_loading.max(other.substation_loading),
            lowest_voltage: self.lowest_voltage.min(other.lowest_voltage),
        }
    }
}

/// A place on the feeder. It is shown as `mill.A` or `transformer substation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location<'a> {
    /// A bus and one of its nodes.
    Node(&'a str, u8),
    /// A split-phase bus and one of its legs.
    Leg(&'a str, u8),
    /// A branch, by kind and name.
    Branch(BranchKind, &'a str),
}

impl<'a> From<NodeVoltage<'a>> for Location<'a> {
    fn from(NodeVoltage { bus, node, is_leg, .. }: NodeVoltage<'a>) -> Self {
        if is_leg { Self::Leg(bus, node) } else { Self::Node(bus, node) }
    }
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Node(bus, node @ 1..=3) => write!(f, "{bus}.{}", char::from(b'A' + node - 1)),
            Self::Node(bus, node) | Self::Leg(bus, node) => write!(f, "{bus}.{node}"),
            Self::Branch(kind, name) => write!(f, "{kind} {name}"),
        }
    }
}

/// A lowest or highest value. `P` says where it was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extreme<P> {
    /// In per unit, or as a share of a rating.
    pub value: f64,
    /// Where it was.
    pub place: P,
    /// When it was first reached.
    pub at: SimTime,
}

/// The worst voltages and loading. Each is missing until a solve has given one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremes<P> {
    /// Of any phase, to ground.
    pub lowest_voltage: Option<Extreme<P>>,
    /// Likewise.
    pub highest_voltage: Option<Extreme<P>>,
    /// Of any line or transformer that has a rating.
    pub highest_loading: Option<Extreme<P>>,
}

/// While the run goes on, a place is a position among the feeder's nodes or branches.
impl Extremes<usize> {
    pub(super) const NONE: Self =
        Self { lowest_voltage: None, highest_voltage: None, highest_loading: None };

    /// Those of the solution that `feeder` holds.
    pub(super) fn of(feeder: &Feeder, at: SimTime) -> Self {
        let voltage = |place| Extreme { value: feeder.node(place).pu, place, at };
        let [lowest_voltage, highest_voltage] =
            feeder.extreme_nodes().map_or([None; 2], |nodes| nodes.map(voltage).map(Some));
        let highest_loading =
            feeder.most_loaded().map(|(place, value)| Extreme { value, place, at });
        Self { lowest_voltage, highest_voltage, highest_loading }
    }

    pub(super) fn include(&mut self, other: Self) {
        let keep = |kept: &mut Option<Extreme<usize>>, seen: Option<Extreme<usize>>, sign: f64| {
            if seen.is_some_and(|seen| kept.is_none_or(|old| sign * seen.value > sign * old.value))
            {
                *kept = seen;
            }
        };
        keep(&mut self.lowest_voltage, other.lowest_voltage, -1.0);
        keep(&mut self.highest_voltage, other.highest_voltage, 1.0);
        keep(&mut self.highest_loading, other.highest_loading, 1.0);
    }

    pub(super) fn named(self, feeder: &Feeder) -> Extremes<Location<'_>> {
        let node =
            |Extreme { value, place, at }| Extreme { value, place: feeder.node(place).into(), at };
        let branch = |Extreme { value, place, at }| {
            let branch = feeder.branch(place);
            Extreme { value, place: Location::Branch(branch.kind, branch.name), at }
        };
        Extremes {
            lowest_voltage: self.lowest_voltage.map(node),
            highest_voltage: self.highest_voltage.map(node),
            highest_loading: self.highest_loading.map(branch),
        }
    }
}

/// What a run, or its part after a warm-up, comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals<'a> {
    /// In joules.
    pub energy: Balance,
    /// Over all solves.
    pub extremes: Extremes<Location<'a>>,
    /// How many steps the regulators have moved.
    pub tap_steps: u64,
    /// How many steps of capacitors have been switched in or out.
    pub capacitor_steps: u64,
    /// None if no transformer supplies a home.
    pub substation: Option<Overload>,
}

//! What controls and protection measure.

use gridwitness_sim_core::Diagnostic;

use super::buses::GROUND;
use super::regulator::same_name;
use super::{BranchKind, Complex, Feeder, Terminal};

/// Makes one number of several phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// The size of the one in this position, from 0.
    Phase(usize),
    /// The mean of their sizes.
    Mean,
    /// The largest.
    Highest,
    /// The smallest.
    Lowest,
    /// The size of their sum, which for currents is the residual.
    Sum,
}

impl Pick {
    pub(super) fn of(self, mut phasors: impl ExactSizeIterator<Item = Complex>) -> f64 {
        let (count, size) = (phasors.len() as f64, |it: Complex| it.norm_sqr().sqrt());
        match self {
            Self::Phase(position) => phasors.nth(position).map_or(0.0, size),
            Self::Mean => phasors.map(size).sum::<f64>() / count,
            Self::Highest => phasors.map(size).fold(0.0, f64::max),
            Self::Lowest => phasors.map(size).fold(f64::INFINITY, f64::min),
            Self::Sum => size(phasors.sum()),
        }
    }
}

/// Where a flow is measured: into a branch, by some of its conductors at one bus.
#[derive(Clone, Debug, PartialEq)]
pub struct Inlet {
    /// What the branch is.
    pub kind: BranchKind,
    /// Its name. A bank has several.
    pub branches: Vec<String>,
    /// The bus, and the nodes that those conductors land on.
    pub terminal: Terminal,
}

/// A quantity on the feeder, in primary units.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    /// Volts at a bus, across pairs of its nodes.
    Volts(String, Vec<[u8; 2]>, Pick),
    /// Amperes.
    Amperes(Inlet, Pick),
    /// Watts, over all of the conductors.
    Watts(Inlet),
    /// Vars, likewise.
    Vars(Inlet),
    /// The power factor if it lags, or two less it if it leads.
    PowerFactor(Inlet),
    /// The hour of the day.
    Hour,
}

/// A [`Measure`] whose names have been looked up.
#[derive(Clone, Debug)]
pub(super) struct Sensor {
    measure: Measure,
    /// Pairs of nodes for a voltage. For a flow, branches with one of their conductors.
    pub(super) points: Vec<[usize; 2]>,
}

impl Feeder {
    /// Finds what `measure` names, or else gives the `error` of what it lacks.
    pub(super) fn sensor(
        &self,
        measure: &Measure,
        error: impl Fn(String) -> Diagnostic,
    ) -> Result<Sensor, Diagnostic> {
        let node = |bus: &str, number: u8| {
            let nodes = self.buses.named(bus).map_or(&[][..], |bus| &bus.nodes);
            let found = nodes.iter().find(|node| node.0 == number).map(|node| node.1);
            found.or((number == 0).then_some(GROUND)).ok_or_else(|| {
                let problem = format!("watches node {number} of bus `{bus}`, which nothing joins");
                error(problem).help("name a bus of the feeder, and phases that it has")
            })
        };
        let mut points = Vec::new();
        match measure {
            Measure::Hour => {}
            Measure::Volts(bus, pairs, _) => {
                for &[from, to] in pairs {
                    points.push([node(bus, from)?, node(bus, to)?]);
                }
            }
            Measure::Amperes(inlet, _)
            | Measure::Watts(inlet)
            | Measure::Vars(inlet)
            | Measure::PowerFactor(inlet) => {
                let branches = Vec::from_iter(inlet.branches.iter().filter_map(|name| {
                    let is_it =
                        |it: &super::Branch| it.kind == inlet.kind && same_name(&it.name, name);
                    self.branches.iter().position(is_it)
                }));
                // Nothing flows into an open switch, which is no branch.
                for &number in
                    inlet.terminal.nodes.iter().filter(|&&it| it != 0 && !branches.is_empty())
                {
                    let node = node(&inlet.terminal.bus, number)?;
                    points.extend(branches.iter().filter_map(|&branch| {
                        let nodes = &self.branches[branch].primitive.nodes;
                        Some([branch, nodes.iter().position(|&own| own == node)?])
                    }));
                }
            }
        }
        Ok(Sensor { measure: measure.clone(), points })
    }

    /// Whether an outage has taken the power from a node at which it measures.
    pub(super) fn is_cut_off(&self, sensor: &Sensor) -> bool {
        sensor.points.iter().any(|&[first, second]| match sensor.measure {
            Measure::Volts(..) => self.outage.cuts(first) || self.outage.cuts(second),
            _ => self.outage.cuts(self.branches[first].primitive.nodes[second]),
        })
    }

    pub(super) fn read(&self, sensor: &Sensor) -> f64 {
        let points = sensor.points.iter();
        match sensor.measure {
            Measure::Volts(_, _, pick) => {
                pick.of(points.map(|&[from, to]| self.voltages[from] - self.voltages[to]))
            }
            Measure::Amperes(_, pick) => pick.of(points.map(|&[branch, conductor]| {
                self.branches[branch].primitive.current(conductor, &self.voltages)
            })),
            Measure::Watts(_) => self.power(sensor).re,
            Measure::Vars(_) => self.power(sensor).im,
            Measure::PowerFactor(_) => match self.power(sensor) {
                Complex::ZERO => 1.0,
                power if power.im < 0.0 => 2.0 - power.re.abs() / power.norm_sqr().sqrt(),
                power => power.re.abs() / power.norm_sqr().sqrt(),
            },
            Measure::Hour => self.hour,
        }
    }

    /// The watts + j vars that pass a sensor of flow.
    pub(super) fn power(&self, sensor: &Sensor) -> Complex {
        let power = |&[branch, conductor]: &[usize; 2]| {
            self.branches[branch].primitive.inflow(conductor, &self.voltages)
        };
        sensor.points.iter().map(power).sum()
    }
}

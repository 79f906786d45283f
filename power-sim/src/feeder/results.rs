//! What a solved feeder reports. All of it is worked out from the voltages, when asked for.

use super::topology::{Branch, BranchKind};
use super::{Complex, Feeder};

/// The voltage of one node to ground.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeVoltage<'a> {
    /// Its bus, as first spelt.
    pub bus: &'a str,
    /// 1 to 3 for phases A to C; higher numbers are neutrals.
    pub node: u8,
    /// Whether it is leg 1 or 2 of a split-phase service instead.
    pub is_leg: bool,
    /// The phasor, in volts.
    pub voltage: Complex,
    /// The bus's base, in volts to ground.
    pub base: f64,
    /// The magnitude, as a share of the base.
    pub pu: f64,
}

impl NodeVoltage<'_> {
    /// Whether it is a phase. A neutral, near zero, has no place among the lowest voltages.
    pub fn is_phase(&self) -> bool {
        super::buses::is_phase(self.node)
    }

    /// The phasor's angle, in degrees.
    pub fn degrees(&self) -> f64 {
        libm::atan2(self.voltage.im, self.voltage.re).to_degrees()
    }
}

/// The flow through a line, a transformer or a closed switch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BranchFlow<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it is.
    pub kind: BranchKind,
    /// The current of phases A, B and C at the end nearer the source; zero for one that it lacks.
    pub amperes: [f64; 3],
    /// The watts + j vars that enter by that end.
    pub power: Complex,
    /// As a share of its rating, if it has one: the highest current in a line, or the apparent
    /// power of a transformer over all phases. The more loaded end counts.
    pub loading: Option<f64>,
    /// The watts + j vars that it consumes.
    pub losses: Complex,
}

/// What one phase carries at one end of a branch, counted away from the source.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BranchPhase {
    /// The phasor, in amperes.
    pub current: Complex,
    /// Watts + j vars.
    pub power: Complex,
}

/// What enters one end of a branch.
#[derive(Default)]
struct Inflow {
    power: Complex,
    amperes: [f64; 3],
    highest_amperes: f64,
}

impl Feeder {
    /// The watts + j vars that the source delivers at its bus.
    pub fn source_power(&self) -> Complex {
        self.source.power(&self.voltages)
    }

    /// The watts + j vars that lines, transformers and switches consume.
    pub fn losses(&self) -> Complex {
        self.branches.iter().map(|branch| branch.primitive.power(&self.voltages)).sum()
    }

    /// Every node but the ground, bus by bus outward from the source.
    pub fn nodes(&self) -> impl Iterator<Item = NodeVoltage<'_>> {
        self.buses.iter().flat_map(move |bus| {
            bus.nodes.iter().map(move |&(number, node)| NodeVoltage {
                bus: &bus.name,
                node: number,
                is_leg: self.legs[node],
                voltage: self.voltages[node],
                base: self.bases[node],
                pu: self.per_unit(node),
            })
        })
    }

    /// The transformers, then the lines, then the closed switches, each in the model's order.
    pub fn branches(&self) -> impl Iterator<Item = BranchFlow<'_>> {
        self.branches.iter().map(|branch| {
            let (near, far) = (self.inflow(branch, 0), self.inflow(branch, 1));
            let carried = match branch.kind {
                BranchKind::Transformer => near.power.norm_sqr().max(far.power.norm_sqr()).sqrt(),
                _ => near.highest_amperes.max(far.highest_amperes),
            };
            BranchFlow {
                name: &branch.name,
                kind: branch.kind,
                amperes: near.amperes,
                power: near.power,
                loading: branch.rating.map(|rating| carried / rating),
                losses: near.power + far.power,
            }
        })
    }

    /// Phases A to C of the `index`th of [`Self::branches`]: at the end nearer the source, then at
    /// the other. One that it lacks carries nothing.
    pub fn branch_phases(&self, index: usize) -> Option<[[BranchPhase; 3]; 2]> {
        let branch = self.branches.get(index)?;
        Some([(0, 1.0), (1, -1.0)].map(|(end, sign)| {
            let mut phases = [BranchPhase::default(); 3];
            let conductors = branch.ends[end].clone().zip(branch.nodes(end));
            for (conductor, &node) in conductors.filter(|&(_, &node)| self.buses.is_phase(node)) {
                let current = sign * branch.primitive.current(conductor, &self.voltages);
                let power = self.voltages[node] * current.conj();
                phases[usize::from(self.buses.number(node)) - 1] = BranchPhase { current, power };
            }
            phases
        }))
    }

    pub(super) fn per_unit(&self, node: usize) -> f64 {
        self.voltages[node].norm_sqr().sqrt() / self.bases[node]
    }

    fn inflow(&self, branch: &Branch, end: usize) -> Inflow {
        let mut inflow = Inflow::default();
        for (conductor, &node) in branch.ends[end].clone().zip(branch.nodes(end)) {
            let current = branch.primitive.current(conductor, &self.voltages);
            let amperes = current.norm_sqr().sqrt();
            inflow.power += self.voltages[node] * current.conj();
            inflow.highest_amperes = inflow.highest_amperes.max(amperes);
            if self.buses.is_phase(node) {
                inflow.amperes[usize::from(self.buses.number(node)) - 1] = amperes;
            }
        }
        inflow
    }
}

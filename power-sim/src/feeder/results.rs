//! What a solved feeder reports. All of it is worked out from the voltages, when asked for.

use super::primitive::Norton;
use super::{Branch, BranchKind, Complex, Feeder};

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

/// The flow through a branch.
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

/// Where a node lies on its way from the source.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodePlace<'a> {
    /// The node, and its voltage.
    pub node: NodeVoltage<'a>,
    /// The node before it; none at a source.
    pub from: Option<NodeVoltage<'a>>,
    /// How many lines lie on that way.
    pub lines: u32,
    /// Their metres, if all are known.
    pub distance: Option<f64>,
}

impl Feeder {
    /// The watts + j vars that the sources deliver at their buses.
    pub fn source_power(&self) -> Complex {
        self.sources.iter().map(|source| source.power(&self.voltages)).sum()
    }

    /// The watts + j vars that the branches consume.
    pub fn losses(&self) -> Complex {
        self.branches.iter().map(|branch| branch.primitive.power(&self.voltages)).sum()
    }

    /// The same, as what the rest does not consume. That is a tenth of the work, but next to a stiff
    /// source it is rounded to some milliwatts.
    pub(crate) fn losses_by_balance(&self) -> Complex {
        let shunts = self.shunts.iter().map(|shunt| shunt.power(&self.voltages));
        self.source_power() - self.drawn - shunts.sum::<Complex>()
    }

    /// Every node that has power in the model, bus by bus outward from the source. Those that an
    /// [open branch](Self::set_open) cuts off keep their places, with zero volts.
    pub fn nodes(&self) -> impl Iterator<Item = NodeVoltage<'_>> {
        let nodes = self.buses.iter().flat_map(|bus| &bus.nodes);
        nodes.filter(|it| self.dead.binary_search(&it.1).is_err()).map(|it| self.node(it.1))
    }

    pub(crate) fn voltages(&self) -> &[Complex] {
        &self.voltages
    }

    /// The phases that have power, each with its place, at the `voltages` of some solution.
    pub(crate) fn profile(&self, voltages: &[Complex]) -> Vec<NodePlace<'_>> {
        let at = |node: usize| self.node_at(node, voltages[node]);
        let has_power = |node: usize| voltages[node] != Complex::ZERO;
        let mut ways = vec![None; self.supplies.len()];
        let place = |&node: &u32| {
            let from = self.supplies[node as usize].and_then(|supply| supply.from);
            let from = from.filter(|&(from, _)| has_power(from));
            let (lines, distance) = self.way(node as usize, &mut ways);
            let (node, from) = (at(node as usize), from.map(|(from, _)| at(from)));
            NodePlace { node, from, lines, distance }
        };
        self.live_phases.iter().filter(|&&node| has_power(node as usize)).map(place).collect()
    }

    /// The lines between a node and its source, and their metres. `known` remembers them by node.
    fn way(&self, node: usize, known: &mut [Option<(u32, Option<f64>)>]) -> (u32, Option<f64>) {
        let (mut unknown, mut at) = (Vec::new(), node);
        while let (None, Some((from, branch))) =
            (known[at], self.supplies[at].and_then(|it| it.from))
        {
            unknown.push((at, &self.branches[branch]));
            at = from;
        }
        let start = known[at].unwrap_or((0, Some(0.0)));
        unknown.into_iter().rfold(start, |(lines, metres), (node, branch)| {
            let metres = metres.zip(branch.length).map(|(before, own)| before + own);
            *known[node].insert((lines + u32::from(branch.kind == BranchKind::Line), metres))
        })
    }

    pub(crate) fn node(&self, node: usize) -> NodeVoltage<'_> {
        self.node_at(node, self.voltages[node])
    }

    fn node_at(&self, node: usize, voltage: Complex) -> NodeVoltage<'_> {
        NodeVoltage {
            bus: &self.buses.bus_of(node).name,
            node: self.buses.number(node),
            is_leg: self.is_leg(node),
            voltage,
            base: self.bases[node],
            pu: voltage.norm_sqr().sqrt() / self.bases[node],
        }
    }

    pub(super) fn is_leg(&self, node: usize) -> bool {
        let unit = self.supplies[node].and_then(|supply| supply.transformer);
        let before = |&node: &usize| Some(self.supplies[node]?.from?.0);
        let is_its_source = |source: &Norton| {
            let mut way = std::iter::successors(Some(node), before);
            source.is_split() && way.any(|node| source.primitive.nodes.contains(&node))
        };
        unit.map_or_else(|| self.sources.iter().any(is_its_source), |it| self.is_centre_tapped(it))
    }

    /// The first phases with the lowest and the highest voltage, for [`Self::node`].
    pub(crate) fn extreme_nodes(&self) -> Option<[usize; 2]> {
        let sized = |&node: &u32| {
            (self.voltages[node as usize].norm_sqr() * self.weights[node as usize], node as usize)
        };
        let mut nodes = self.live_phases.iter().map(sized).filter(|&(size, _)| size > 0.0);
        let first = nodes.next()?;
        let extremes = nodes.fold([first; 2], |[low, high], next| {
            [if next.0 < low.0 { next } else { low }, if next.0 > high.0 { next } else { high }]
        });
        Some(extremes.map(|(_, node)| node))
    }

    /// The transformers, then the lines, the closed switches and the series reactors, each in the
    /// model's order.
    pub fn branches(&self) -> impl Iterator<Item = BranchFlow<'_>> {
        (0..self.branches.len()).map(|index| self.branch(index))
    }

    /// The first of those with the highest loading, and that loading.
    pub(crate) fn most_loaded(&self) -> Option<(usize, f64)> {
        let loadings =
            self.rated.iter().filter_map(|&at| Some((at, self.loading(&self.branches[at])?)));
        loadings.reduce(|most, next| if next.1 > most.1 { next } else { most })
    }

    fn loading(&self, branch: &Branch) -> Option<f64> {
        let (rating, primitive) = (branch.rating?, &branch.primitive);
        let squared = if branch.kind == BranchKind::Transformer {
            let power = |end| branch.end(end).map(|(at, _)| primitive.inflow(at, &self.voltages));
            power(0).sum::<Complex>().norm_sqr().max(power(1).sum::<Complex>().norm_sqr())
        } else {
            let currents =
                (0..primitive.nodes.len()).map(|at| primitive.current(at, &self.voltages));
            currents.map(|current| current.norm_sqr()).fold(0.0, f64::max)
        };
        Some(squared.sqrt() / rating)
    }

    pub(crate) fn branch(&self, index: usize) -> BranchFlow<'_> {
        let branch = &self.branches[index];
        let (mut power, mut currents) = (Complex::ZERO, [Complex::ZERO; 3]);
        for (conductor, node) in branch.end(0) {
            let current = branch.primitive.current(conductor, &self.voltages);
            power += self.voltages[node] * current.conj();
            if self.buses.is_phase(node) {
                currents[usize::from(self.buses.number(node)) - 1] += current;
            }
        }
        let amperes = currents.map(|current| current.norm_sqr().sqrt());
        let leaving = branch.end(1).map(|(at, _)| branch.primitive.inflow(at, &self.voltages));
        let (losses, loading) = (power + leaving.sum::<Complex>(), self.loading(branch));
        BranchFlow { name: &branch.name, kind: branch.kind, amperes, power, loading, losses }
    }

    /// Phases A to C of the `index`th of [`Self::branches`]: at the end nearer the source, then at
    /// the other. One that it lacks carries nothing.
    pub fn branch_phases(&self, index: usize) -> Option<[[BranchPhase; 3]; 2]> {
        let branch = self.branches.get(index)?;
        Some([(0, 1.0), (1, -1.0)].map(|(end, sign)| {
            let mut phases = [BranchPhase::default(); 3];
            for (conductor, node) in branch.end(end).filter(|&(_, node)| self.buses.is_phase(node))
            {
                let current = sign * branch.primitive.current(conductor, &self.voltages);
                let power = self.voltages[node] * current.conj();
                phases[usize::from(self.buses.number(node)) - 1] = BranchPhase { current, power };
            }
            phases
        }))
    }
}

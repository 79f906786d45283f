//! The power flow, by fixed-point current injection.
//!
//! `Y` holds every linear element and each load's rated admittance. An iteration finds the currents
//! `I(V)` by which the loads differ from that, adds the source's, and solves `Y V' = I(V)`. `Y` is
//! factorised again only when a tap moves or the loads' scale has drifted.

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::load::PhaseLoad;
use super::outlet::Draw;
use super::primitive::{Norton, Primitive};
use super::regulator::Relay;
use super::sparse::Sparse;
use super::topology::Branch;
use super::{Complex, Transformer};

const MOST_ITERATIONS: u32 = 500;
const MOST_CONTROL_ROUNDS: u32 = 100;
/// How far the loads' scale may differ from the one in the matrix, as a share of the latter. The
/// answer does not depend on it, only the number of iterations.
const SCALE_DRIFT: f64 = 0.2;
/// The matrix keeps this much of each load, which may be all that holds a floating neutral.
pub(super) const LEAST_SCALE: f64 = 1e-6;

/// A checked and factorised feeder. Before the first solve, its results are those without load.
/// After a tap is set or a solve fails, they mean nothing until a solve succeeds.
#[derive(Clone, Debug)]
pub struct Feeder {
    pub(super) buses: Buses,
    pub(super) source: Norton,
    /// The transformers' branches come first, so that one index serves both lists.
    pub(super) branches: Vec<Branch>,
    pub(super) transformers: Vec<Transformer>,
    pub(super) relays: Vec<Relay>,
    pub(super) shunts: Vec<Primitive>,
    pub(super) loads: Vec<PhaseLoad>,
    pub(super) draws: Vec<Draw>,
    pub(super) notices: Vec<Diagnostic>,
    /// By node: the last transformer on the way from the source.
    pub(super) suppliers: Vec<Option<usize>>,
    /// By node: whether that has a centre tap, which makes the node a leg.
    pub(super) legs: Vec<bool>,
    /// By node: whether it has a return through the ground, and its base in volts to ground.
    pub(super) grounded: Vec<bool>,
    pub(super) bases: Vec<f64>,
    pub(super) matrix: Sparse,
    /// The loads' scale in the matrix; none if the matrix is out of date.
    pub(super) factorised_scale: Option<f64>,
    pub(super) load_scale: f64,
    pub(super) tolerance: f64,
    pub(super) iterations: u32,
    pub(super) voltages: Vec<Complex>,
    /// The latest iterate and the next.
    pub(super) iterates: [Vec<Complex>; 2],
}

/// What regulators do during a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// Their taps stay where they are.
    Fixed,
    /// They move, with no delay, until each is in its band or can come no nearer to it.
    Regulate,
}

/// Why a solve failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoSolution {
    /// The voltages did not settle, most often because the feeder cannot carry its load.
    #[error(
        "the power flow does not converge: after {iterations} iterations the voltage at bus \
         `{bus}` still moves by {change:.1e} pu\nreduce the load there, or strengthen the feeder"
    )]
    Diverged {
        /// Where the voltage moved most.
        bus: String,
        /// By how much, in per unit.
        change: f64,
        /// How many iterations were made.
        iterations: u32,
    },
    /// The taps did not settle.
    #[error(
        "regulator `{regulator}` at bus `{bus}` is still moving after {MOST_CONTROL_ROUNDS} \
         rounds\nwiden its band, or check its winding and its compensator"
    )]
    Hunting {
        /// A regulator that moved in the last round.
        regulator: String,
        /// The bus that it watches.
        bus: String,
    },
    /// The equations do not fix a voltage.
    #[error(
        "nothing fixes the voltage to ground at bus `{bus}`\n\
         ground its neutral, or check the sizes of the impedances there"
    )]
    Floating {
        /// Where.
        bus: String,
    },
}

impl Feeder {
    /// Multiplies the rated power of the feeder's own loads, not that of outlets. It replaces the
    /// previous factor.
    pub fn scale_loads(&mut self, factor: f64) {
        self.load_scale = factor;
    }

    /// A solve ends when no voltage phasor moves by more than this in an iteration: 1e-6 per unit
    /// unless set.
    pub fn set_tolerance(&mut self, per_unit: f64) {
        self.tolerance = per_unit;
    }

    /// How many iterations the latest solve took, over all of its tap changes.
    pub fn iterations(&self) -> u32 {
        self.iterations
    }

    /// Solves the power flow, starting from the latest solution. It allocates only to fail, and
    /// may be called again after that; taps that had moved stay moved.
    pub fn solve(&mut self, control: Control) -> Result<(), NoSolution> {
        self.iterations = 0;
        let mut rounds = 0;
        loop {
            self.converge()?;
            let moved = if control == Control::Regulate { self.regulate() } else { None };
            let Some(relay) = moved else { return Ok(()) };
            rounds += 1;
            if rounds == MOST_CONTROL_ROUNDS {
                return Err(self.hunting(&self.relays[relay]));
            }
        }
    }

    fn converge(&mut self) -> Result<(), NoSolution> {
        let in_matrix = self.refresh_matrix()?;
        self.iterates[0].copy_from_slice(&self.voltages);
        let mut iterations = 0;
        loop {
            self.iterate(in_matrix);
            iterations += 1;
            self.iterations += 1;
            if self.changes().all(|squared| squared <= self.tolerance * self.tolerance) {
                self.voltages.copy_from_slice(&self.iterates[0]);
                return Ok(());
            }
            if iterations == MOST_ITERATIONS {
                return Err(self.diverged(iterations));
            }
        }
    }

    fn iterate(&mut self, in_matrix: f64) {
        let [voltages, next] = &mut self.iterates;
        self.source.drive(next);
        self.loads.iter().for_each(|load| load.inject(self.load_scale, in_matrix, voltages, next));
        self.draws.iter().for_each(|draw| draw.inject(voltages, next));
        self.matrix.solve(next);
        std::mem::swap(voltages, next);
    }

    /// The square of each node's move in the latest iteration, in per unit.
    fn changes(&self) -> impl Iterator<Item = f64> {
        let [new, old] = &self.iterates;
        let nodes = new.iter().zip(old).zip(&self.bases);
        nodes.map(|((new, old), base)| (new - old).norm_sqr() / (base * base))
    }

    /// Brings the matrix up to date, and gives the loads' scale in it.
    fn refresh_matrix(&mut self) -> Result<f64, NoSolution> {
        let is_usable = (LEAST_SCALE..f64::INFINITY).contains(&self.load_scale.abs());
        let wanted = if is_usable { self.load_scale } else { LEAST_SCALE };
        match self.factorised_scale {
            Some(scale) if (wanted - scale).abs() <= SCALE_DRIFT * scale.abs() => Ok(scale),
            _ => self.factorise(wanted).map(|()| wanted).map_err(|node| self.floating(node)),
        }
    }

    /// Builds and factorises the matrix, or gives a node whose voltage nothing fixes.
    pub(super) fn factorise(&mut self, load_scale: f64) -> Result<(), usize> {
        self.factorised_scale = None;
        self.matrix.clear();
        let branches = self.branches.iter().map(|branch| &branch.primitive);
        for primitive in branches.chain(&self.shunts).chain([&self.source.primitive]) {
            primitive.add_to(&mut self.matrix);
        }
        self.loads.iter().for_each(|load| load.add_to(&mut self.matrix, load_scale));
        self.matrix.factorise()?;
        self.factorised_scale = Some(load_scale);
        Ok(())
    }

    pub(super) fn floating(&self, node: usize) -> NoSolution {
        NoSolution::Floating { bus: self.buses.bus_of(node).name.clone() }
    }

    fn diverged(&self, iterations: u32) -> NoSolution {
        let worse = |worst: (usize, f64), next: (usize, f64)| {
            // Buses beyond the trouble move as far as it does: keep the first of near equals.
            if next.1 > worst.1 * 1.000_001 || next.1.is_nan() { next } else { worst }
        };
        let changes: Vec<_> = self.changes().collect();
        let outward = self.buses.iter().flat_map(|bus| &bus.nodes);
        let (node, squared) = outward.map(|&(_, node)| (node, changes[node])).fold((0, 0.0), worse);
        let bus = self.buses.bus_of(node).name.clone();
        NoSolution::Diverged { bus, change: squared.sqrt(), iterations }
    }

    fn hunting(&self, relay: &Relay) -> NoSolution {
        let winding = &self.transformers[relay.transformer].windings[relay.settings.winding];
        let (regulator, bus) = (relay.settings.name.clone(), winding.terminal.bus.clone());
        NoSolution::Hunting { regulator, bus }
    }
}

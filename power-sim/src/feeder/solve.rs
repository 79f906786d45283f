//! The power flow, by fixed-point current injection.
//!
//! `Y` holds every linear element, and the part of each load that acts as an impedance. An
//! iteration finds the currents `I(V)` by which the loads differ from that, adds the sources', and
//! solves `Y V' = I(V)`. `Y` is factorised again only when a control acts or the loads have drifted.

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::capacitor::Switcher;
use super::control::MOST_CONTROL_ROUNDS;
use super::inverter::Inverters;
use super::load::Loads;
use super::outage::Outage;
use super::outlet::Draw;
use super::primitive::{Norton, Primitive};
use super::regulator::Relay;
use super::resource::Attached;
use super::sensor::Sensor;
use super::sparse::Sparse;
use super::topology::Supply;
use super::{Branch, Capacitor, Complex, Matrix, Transformer, Trip};

const MOST_ITERATIONS: u32 = 500;
/// After so many, the solve starts again with the loads' whole admittance in the matrix.
const QUICK_ITERATIONS: u32 = 20;

/// A checked and factorised feeder. Before the first solve, its results are those without load.
/// After a tap is set or a solve fails, they mean nothing until a solve succeeds.
#[derive(Clone, Debug)]
pub struct Feeder {
    pub(super) buses: Buses,
    pub(super) sources: Vec<Norton>,
    /// The transformers' branches come first, so that one index serves all three lists.
    pub(super) branches: Vec<Branch>,
    pub(super) transformers: Vec<Transformer>,
    pub(super) couplings: Vec<Matrix>,
    /// The positions of the branches that have a rating.
    pub(super) rated: Vec<usize>,
    /// Likewise, the capacitors' shunts come first.
    pub(super) shunts: Vec<Primitive>,
    pub(super) capacitors: Vec<Capacitor>,
    pub(super) relays: Vec<Relay>,
    pub(super) switchers: Vec<Switcher>,
    pub(super) has_timed_controls: bool,
    pub(super) trips: Vec<(Trip, Sensor)>,
    pub(super) hour: f64,
    pub(super) loads: Loads,
    pub(super) draws: Vec<Draw>,
    pub(super) inverters: Inverters,
    pub(super) resources: Vec<Attached>,
    pub(super) outage: Outage,
    pub(super) notices: Vec<Diagnostic>,
    /// By node: how it gets its power, if it has any.
    pub(super) supplies: Vec<Option<Supply>>,
    /// The nodes of the phases that have power, outward from the source.
    pub(super) live_phases: Vec<u32>,
    /// The nodes that have none, and that nothing else might hold.
    pub(super) dead: Vec<usize>,
    /// By node: its base in volts to ground, and one over the square of that.
    pub(super) bases: Vec<f64>,
    pub(super) weights: Vec<f64>,
    pub(super) matrix: Sparse,
    pub(super) is_factorised: bool,
    pub(super) tolerance: f64,
    pub(super) iterations: u32,
    pub(super) voltages: Vec<Complex>,
    /// The volt-amperes that loads and outlets take at those voltages, less what inverters supply.
    pub(super) drawn: Complex,
    /// The latest iterate and the one before.
    pub(super) iterates: [Vec<Complex>; 2],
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
    /// A capacitor did not settle.
    #[error(
        "capacitor control `{control}` is still switching after {MOST_CONTROL_ROUNDS} rounds\n\
         set its limits further apart than one step of its bank moves what it watches"
    )]
    Cycling {
        /// A control that switched in the last round.
        control: String,
    },
    /// The inverters and the power flow did not agree.
    #[error(
        "the inverters do not settle: one at bus `{bus}` is still {change:.1e} pu off its curve\n\
         make their curves less steep, or strengthen the feeder there"
    )]
    Oscillating {
        /// Where the worst of them is.
        bus: String,
        /// How far its voltage is from the one at which it reads its curves, in per unit.
        change: f64,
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
    /// Multiplies the rated power of the feeder's own loads, not that of generators or outlets.
    /// It replaces the previous factor.
    pub fn scale_loads(&mut self, factor: f64) {
        self.loads.scale = factor;
    }

    /// Sets the rated watts + j vars of the `index`th of the model's loads.
    ///
    /// # Panics
    ///
    /// If there is no such load.
    pub fn set_load(&mut self, index: usize, power: Complex) {
        self.loads.set_power(index, power);
    }

    /// Sets the voltage of the first source, as a share of its rated one.
    pub fn set_source_voltage(&mut self, per_unit: f64) {
        self.sources[0].per_unit = per_unit;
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

    /// Solves with every control where it is.
    pub(super) fn converge(&mut self) -> Result<(), NoSolution> {
        if !self.loads.is_cautious {
            match self.iterate_up_to(QUICK_ITERATIONS) {
                Ok(false) | Err(NoSolution::Floating { .. }) => {}
                outcome => return outcome.map(drop),
            }
            (self.loads.is_cautious, self.is_factorised) = (true, false);
        }
        match self.iterate_up_to(MOST_ITERATIONS)? {
            true => Ok(()),
            false => Err(self.diverged(MOST_ITERATIONS)),
        }
    }

    /// Says whether the voltages settled.
    fn iterate_up_to(&mut self, most: u32) -> Result<bool, NoSolution> {
        self.start_inverters();
        if !self.is_factorised || self.loads.has_drifted() {
            self.factorise().map_err(|node| self.floating(node))?;
        }
        self.iterates[0].copy_from_slice(&self.voltages);
        let has_settled = match self.inverters.follow_voltage() {
            true => self.iterate_with_inverters(most)?,
            false => (0..most).any(|_| {
                self.iterate();
                self.has_settled(self.tolerance)
            }),
        };
        if has_settled {
            let iterates = self.iterates.each_ref().map(Vec::as_slice);
            let outlets = self.draws.iter().map(|draw| draw.power(iterates));
            self.drawn = self.loads.power(iterates) + outlets.sum::<Complex>();
            std::mem::swap(&mut self.voltages, &mut self.iterates[0]);
        }
        Ok(has_settled)
    }

    /// Whether no voltage moved by more than `per_unit` in the latest iteration.
    pub(super) fn has_settled(&self, per_unit: f64) -> bool {
        self.changes().all(|squared| squared <= per_unit * per_unit)
    }

    pub(super) fn iterate(&mut self) {
        let [voltages, next] = &mut self.iterates;
        next.fill(Complex::ZERO);
        self.sources.iter().for_each(|source| source.drive(next));
        self.loads.inject(voltages, next);
        self.draws.iter().for_each(|draw| draw.inject(voltages, next));
        self.matrix.solve(next);
        std::mem::swap(voltages, next);
        self.iterations += 1;
    }

    /// The square of each node's move in the latest iteration, in per unit.
    fn changes(&self) -> impl Iterator<Item = f64> {
        let [new, old] = &self.iterates;
        let nodes = new.iter().zip(old).zip(&self.weights);
        nodes.map(|((new, old), weight)| (new - old).norm_sqr() * weight)
    }

    /// Builds and factorises the matrix, or gives a node whose voltage nothing fixes.
    pub(super) fn factorise(&mut self) -> Result<(), usize> {
        self.is_factorised = false;
        self.matrix.clear();
        let branches = self.branches.iter().map(|branch| &branch.primitive);
        let sources = self.sources.iter().map(|source| &source.primitive);
        for primitive in branches.chain(&self.shunts).chain(sources) {
            primitive.add_to(&mut self.matrix);
        }
        self.loads.add_to(&mut self.matrix);
        self.dead.iter().chain(&self.outage.unsupplied).for_each(|&node| self.matrix.ground(node));
        self.matrix.factorise()?;
        self.is_factorised = true;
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
}

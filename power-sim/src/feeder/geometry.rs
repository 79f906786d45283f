//! An overhead line's matrices, from where its wires hang (Kersting, *Distribution System Modeling
//! and Analysis*, chapters 4 and 5).

use std::f64::consts::{PI, TAU};

use libm::{hypot, log, sqrt};

use super::{Complex, Matrix};

const MU_0: f64 = 4e-7 * PI;
const EPSILON_0: f64 = 8.854e-12;

/// One bare wire on a pole. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wire {
    /// How far it is to the side.
    pub(crate) x: f64,
    /// How far it is above the ground.
    pub(crate) height: f64,
    /// Ohms per metre to alternating current.
    pub(crate) resistance: f64,
    /// Its geometric mean radius.
    pub(crate) gmr: f64,
    /// Its outer radius.
    pub(crate) radius: f64,
}

/// How the current's return through the earth is reckoned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EarthModel {
    /// The first terms of Carson's series, as the IEEE test feeders use.
    Carson,
    /// Deri's complex depth, OpenDSS's default. As there, a wire's resistance is found from the
    /// skin effect, taking that to direct current as 2% less than the one given.
    Deri,
}

/// The cross-section of an overhead line.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Geometry {
    /// The wires, phases first.
    pub(crate) wires: Vec<Wire>,
    /// How many of them keep a row in the matrices. The rest are grounded neutrals.
    pub(crate) conductors: usize,
    /// The earth return.
    pub(crate) earth: EarthModel,
    /// The earth's ohm-metres, usually 100.
    pub(crate) resistivity: f64,
}

impl Geometry {
    /// Ohms per metre and farads per metre; none if the wires touch each other or the ground, or
    /// a size is not above zero.
    pub(crate) fn matrices(&self, frequency: f64) -> Option<(Matrix, Matrix)> {
        let (wires, count) = (&self.wires, self.wires.len());
        let apart =
            |i: usize, j: usize| hypot(wires[i].x - wires[j].x, wires[i].height - wires[j].height);
        let is_clear = |(i, wire): (usize, &Wire)| {
            (wire.radius > 0.0 && wire.height > wire.radius && wire.resistance > 0.0)
                && (0..i).all(|j| apart(i, j) >= wire.radius + wires[j].radius)
        };
        if !(1..=count).contains(&self.conductors) || !wires.iter().enumerate().all(is_clear) {
            return None;
        }

        let reactance = Complex::I * frequency * MU_0;
        let impedance = Matrix::from_fn(count, |i, j| {
            let earth = reactance * self.log_return_distance(&wires[i], &wires[j], frequency);
            if i == j {
                earth - reactance * log(wires[i].gmr) + self.resistance(&wires[i], frequency)
            } else {
                earth - reactance * log(apart(i, j))
            }
        });
        let potential = Matrix::from_fn(count, |i, j| {
            let image = hypot(wires[i].x - wires[j].x, wires[i].height + wires[j].height);
            let direct = if i == j { wires[i].radius } else { apart(i, j) };
            (log(image / direct) / (TAU * EPSILON_0)).into()
        });
        let capacitance = potential.reduced(self.conductors).inverse()?;
        let impedance = impedance.reduced(self.conductors);
        impedance.is_finite().then_some((impedance, capacitance))
    }

    /// The logarithm of the complex distance from `a` to where the current of `b` returns.
    fn log_return_distance(&self, a: &Wire, b: &Wire, frequency: f64) -> Complex {
        match self.earth {
            EarthModel::Carson => {
                Complex::new(log(658.5 * sqrt(self.resistivity / frequency)), -PI / 4.0)
            }
            EarthModel::Deri => {
                let depth = Complex::new(1.0, -1.0)
                    * sqrt(self.resistivity / (2.0 * TAU * frequency * MU_0));
                let (down, across) = (a.height + b.height + 2.0 * depth, a.x - b.x);
                let square = down * down + across * across;
                Complex::new(log(hypot(square.re, square.im)), libm::atan2(square.im, square.re))
                    / 2.0
            }
        }
    }

    fn resistance(&self, wire: &Wire, frequency: f64) -> f64 {
        match self.earth {
            EarthModel::Carson => wire.resistance,
            EarthModel::Deri => {
                // R (a/2) I0(a) / I1(a), by the continued fraction for a ratio of Bessel functions.
                let direct = wire.resistance / 1.02;
                let a_squared = Complex::I * 2.0 * frequency * MU_0 / direct;
                let tail = |rest, k| 2.0 * f64::from(k) + a_squared / rest;
                direct * (1..40).rev().fold(Complex::from(80.0), tail).re / 2.0
            }
        }
    }
}

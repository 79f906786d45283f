//! A line's matrices, from where its wires and cables lie (Kersting, *Distribution System Modeling
//! and Analysis*, chapters 4 and 5).

use std::f64::consts::{PI, TAU};

use libm::{cos, hypot, log, pow, sin, sqrt};

use super::{Complex, Matrix};

const MU_0: f64 = 4e-7 * PI;
const EPSILON_0: f64 = 8.854e-12;

/// A bare wire, or the core of a cable. Lengths are in metres.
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
    /// The radius that gives its capacitance, which for a bundle is larger.
    pub(crate) charged_radius: f64,
    /// What surrounds it, if anything.
    pub(crate) cable: Option<Cable>,
}

/// The insulation and the grounded screen of a cable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cable {
    /// The insulation's relative permittivity.
    pub(crate) permittivity: f64,
    /// Its outer radius over its inner one.
    pub(crate) thickness: f64,
    pub(crate) screen: Screen,
    /// The screen's ohms per metre, and the radius of its middle.
    pub(crate) resistance: f64,
    pub(crate) radius: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Screen {
    Tape,
    /// A concentric neutral of so many strands, each with this geometric mean radius.
    Strands(f64, f64),
}

impl Cable {
    /// The geometric mean distance of its screen from a conductor so far from its middle.
    fn mean_distance(&self, apart: f64) -> f64 {
        match self.screen {
            _ if apart == 0.0 => self.radius,
            Screen::Tape => apart,
            Screen::Strands(count, _) => {
                apart * pow(1.0 - pow(self.radius / apart, count), 1.0 / count)
            }
        }
    }

    fn gmr(&self) -> f64 {
        match self.screen {
            Screen::Tape => self.radius,
            Screen::Strands(count, gmr) => {
                self.radius * pow(gmr * count / self.radius, 1.0 / count)
            }
        }
    }
}

/// How the current's return through the earth is reckoned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EarthModel {
    /// The first terms of Carson's series, as the IEEE test feeders use.
    Carson,
    /// Its terms up to the fourth power.
    FullCarson,
    /// Deri's complex depth, OpenDSS's default. As there, a wire's resistance is found from the
    /// skin effect, taking that to direct current as 2% less than the one given.
    Deri,
}

/// The cross-section of a line.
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
        let is_underground = wires.iter().any(|wire| wire.cable.is_some());
        let is_clear = |(i, wire): (usize, &Wire)| {
            (wire.radius > 0.0 && wire.resistance > 0.0)
                && (is_underground || wire.height > wire.radius)
                && (0..i).all(|j| apart(i, j) >= wire.radius + wires[j].radius)
        };
        if !(1..=count).contains(&self.conductors) || !wires.iter().enumerate().all(is_clear) {
            return None;
        }

        // Each screen is a further conductor, in the place of its core.
        let screens = (0..count).filter_map(|at| Some((at, Some(wires[at].cable?))));
        let all = Vec::from_iter((0..count).map(|at| (at, None)).chain(screens));
        let reactance = Complex::I * frequency * MU_0;
        let impedance = Matrix::from_fn(all.len(), |row, column| {
            let ((i, one), (j, other)) = (all[row], all[column]);
            let (distance, resistance) = match (one, other) {
                (None, None) if i == j => (wires[i].gmr, self.resistance(&wires[i], frequency)),
                (Some(cable), Some(_)) if i == j => (cable.gmr(), cable.resistance),
                (Some(cable), None) | (None, Some(cable)) => {
                    (cable.mean_distance(apart(i, j)), 0.0)
                }
                _ => (apart(i, j), 0.0),
            };
            let earth = self.log_return_distance(&wires[i], &wires[j], frequency);
            reactance * (earth - log(distance)) + resistance
        });
        let capacitance = if is_underground {
            let farads = |it: Cable| TAU * EPSILON_0 * it.permittivity / log(it.thickness);
            let entry = |i: usize, j| wires[i].cable.filter(|_| i == j).map_or(0.0, farads).into();
            Matrix::from_fn(self.conductors, entry)
        } else {
            let potential = Matrix::from_fn(count, |i, j| {
                let image = hypot(wires[i].x - wires[j].x, wires[i].height + wires[j].height);
                let direct = if i == j { wires[i].charged_radius } else { apart(i, j) };
                (log(image / direct) / (TAU * EPSILON_0)).into()
            });
            potential.reduced(self.conductors).inverse()?
        };
        let impedance = impedance.reduced(self.conductors);
        (impedance.is_finite() && capacitance.is_finite()).then_some((impedance, capacitance))
    }

    /// The logarithm of the complex distance from `a` to where the current of `b` returns.
    fn log_return_distance(&self, a: &Wire, b: &Wire, frequency: f64) -> Complex {
        let (heights, across) = (a.height.abs() + b.height.abs(), a.x - b.x);
        match self.earth {
            EarthModel::FullCarson => {
                let (image, angle) = (hypot(heights, across), libm::atan2(across.abs(), heights));
                let k = 2.8099e-3 * image * sqrt(frequency / self.resistivity);
                let term = |n: f64| pow(k, n) * cos(n * angle);
                let logarithmic = |n: f64, constant: f64| {
                    term(n) * (constant - log(k)) + pow(k, n) * angle * sin(n * angle)
                };
                let (first, third) = (term(1.0) / sqrt(18.0), term(3.0) / sqrt(4050.0));
                let p = PI / 8.0 - first + logarithmic(2.0, 1.365_931_5) / 16.0 + third
                    - term(4.0) * PI / 1536.0;
                let q = log(1.851_38 / k) / 2.0 + first - term(2.0) * PI / 64.0 + third
                    - logarithmic(4.0, 1.782_598_2) / 384.0;
                Complex::new(2.0 * q + log(image), -2.0 * p)
            }
            EarthModel::Carson => {
                Complex::new(log(658.5 * sqrt(self.resistivity / frequency)), -PI / 4.0)
            }
            EarthModel::Deri => {
                let depth = Complex::new(1.0, -1.0)
                    * sqrt(self.resistivity / (2.0 * TAU * frequency * MU_0));
                let down = heights + 2.0 * depth;
                let square = down * down + across * across;
                Complex::new(log(hypot(square.re, square.im)), libm::atan2(square.im, square.re))
                    / 2.0
            }
        }
    }

    fn resistance(&self, wire: &Wire, frequency: f64) -> f64 {
        match self.earth {
            EarthModel::Carson | EarthModel::FullCarson => wire.resistance,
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

//! A line's matrices from its conductors and the distances between them (Kersting, *Distribution
//! System Modeling and Analysis*, chapters 4, 5 and 11). Lengths are in feet, and results per mile.
//!
//! A `.glm` file gives distances that need fit no positions, so [`Geometry`] cannot serve.
//!
//! [`Geometry`]: crate::feeder::Geometry

use std::f64::consts::TAU;

use libm::{log, pow, sqrt};

use super::lines::{Code, rating};
use super::network::Span;
use super::phases::letter;
use super::{Read, amount, part, size};
use crate::feeder::{Complex, Matrix};
use crate::formats::gridlabd::Object;

const EARTH_OHM_METRES: f64 = 100.0;
/// Farads per mile, as GridLAB-D rounds them for air and for the vacuum.
const AIR: f64 = 1.424e-8;
const VACUUM: f64 = 1.42e-8;
const NEUTRAL: char = 'N';

/// The phases of a line, then its neutral and the screens of its cables, which are grounded.
pub(super) struct CrossSection {
    wires: Vec<Wire>,
    phases: usize,
    /// Between the centres of each two positions; zero where it is not given.
    distances: Vec<Vec<f64>>,
    rating: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Wire {
    /// Where it lies. A screen shares the position of its core.
    position: usize,
    resistance: f64,
    gmr: f64,
    /// Of a bare wire or a screen; zero if it is not known.
    radius: f64,
    /// Of a bare wire, likewise.
    height: f64,
    /// From a core to its screen.
    farads: f64,
}

impl CrossSection {
    pub(super) fn read(configuration: Object, span: &Span) -> Read<Self> {
        let name = |node| if span.phases.is_split { char::from(b'0' + node) } else { letter(node) };
        let mut names = Vec::from_iter(span.live.iter().map(name));
        let phases = names.len();
        let has_neutral = span.phases.has_neutral && configuration.peek("conductor_N").is_some();
        names.extend((has_neutral || span.phases.is_split).then_some(NEUTRAL));

        let class = format!("{}_conductor", span.link.class());
        let conductor = |name| part(configuration, &format!("conductor_{name}"), &class);
        let conductors: Vec<_> = names.iter().map(conductor).collect::<Read<_>>()?;
        let ratings: Vec<_> =
            conductors[..phases].iter().map(|&it| rating(it)).collect::<Read<_>>()?;
        let rating = ratings.into_iter().flatten().reduce(f64::min);
        let (wires, distances) = if span.phases.is_split {
            (bare(&conductors)?, triplex(configuration, &names)?)
        } else if span.link.is("overhead_line") {
            (overhead(configuration, &conductors, &names)?, spaced(configuration, &names)?)
        } else {
            (underground(&conductors, phases)?, spaced(configuration, &names)?)
        };
        Ok(Self { wires, phases, distances, rating })
    }

    pub(super) fn code(&self, frequency: f64) -> Code {
        let farads = self.overhead_farads().unwrap_or_else(|| {
            Matrix::from_fn(self.phases, |i, j| {
                if i == j { self.wires[i].farads } else { 0.0 }.into()
            })
        });
        Code { ohms: self.ohms(frequency), farads, rating: self.rating }
    }

    /// The modified Carson equations. As in GridLAB-D, wires with no distance have no coupling.
    fn ohms(&self, frequency: f64) -> Matrix {
        let earth = 7.6786 + log(EARTH_OHM_METRES / frequency) / 2.0;
        let carson =
            |feet| frequency * Complex::new(0.001_588_36, 0.002_022_37 * (earth - log(feet)));
        let primitive = Matrix::from_fn(self.wires.len(), |i, j| match self.distance(i, j) {
            _ if i == j => carson(self.wires[i].gmr) + self.wires[i].resistance,
            0.0 => Complex::ZERO,
            feet => carson(feet),
        });
        primitive.reduced(self.phases)
    }

    /// By the wires' images in the ground; none unless all sizes and distances are known.
    fn overhead_farads(&self) -> Option<Matrix> {
        let potential = Matrix::from_fn(self.wires.len(), |i, j| {
            let (apart, heights) =
                (self.distance(i, j), self.wires[i].height * self.wires[j].height);
            let direct = if i == j { self.wires[i].radius } else { apart };
            (log(sqrt(apart * apart + 4.0 * heights) / direct) / (TAU * AIR)).into()
        });
        let is_known = potential.is_finite() && self.wires.iter().all(|wire| wire.height > 0.0);
        is_known.then(|| potential.reduced(self.phases).inverse())?
    }

    fn distance(&self, i: usize, j: usize) -> f64 {
        let (a, b) = (&self.wires[i], &self.wires[j]);
        let is_screen_and_core = i != j && a.position == b.position;
        if is_screen_and_core {
            a.radius.max(b.radius)
        } else {
            self.distances[a.position][b.position]
        }
    }
}

fn bare(conductors: &[Object]) -> Read<Vec<Wire>> {
    let wire = |(position, &conductor)| {
        Ok(Wire {
            position,
            resistance: size(conductor, "resistance", "Ohm/mile")?,
            gmr: size(conductor, "geometric_mean_radius", "ft")?,
            radius: radius(conductor, "diameter")?,
            ..Wire::default()
        })
    };
    conductors.iter().enumerate().map(wire).collect()
}

fn overhead(configuration: Object, conductors: &[Object], names: &[char]) -> Read<Vec<Wire>> {
    let mut wires = bare(conductors)?;
    if configuration.peek("spacing").is_some() {
        let spacing = part(configuration, "spacing", "line_spacing")?;
        for (wire, name) in wires.iter_mut().zip(names) {
            wire.height = amount(spacing, &format!("distance_{name}E"), "ft")?;
        }
    }
    Ok(wires)
}

/// The cores of all cables, and then the screens of those that are phases.
fn underground(cables: &[Object], phases: usize) -> Read<Vec<Wire>> {
    let (mut cores, mut screens) = (Vec::new(), Vec::new());
    for (position, &cable) in cables.iter().enumerate() {
        let screen = if position < phases { screen(cable)? } else { None };
        cores.push(Wire {
            position,
            resistance: size(cable, "conductor_resistance", "Ohm/mile")?,
            gmr: size(cable, "conductor_gmr", "ft")?,
            farads: screen.map_or(0.0, |screen| screen.farads),
            ..Wire::default()
        });
        screens.extend(screen.map(|screen| Wire { position, ..screen }));
    }
    Ok([cores, screens].concat())
}

/// A tape shield, or the one wire that the strands of a concentric neutral come to.
fn screen(cable: Object) -> Read<Option<Wire>> {
    let core = radius(cable, "conductor_diameter")?;
    let (wire, log_ratio) = if amount(cable, "shield_gmr", "ft")? > 0.0 {
        let gmr = size(cable, "shield_gmr", "ft")?;
        let resistance = size(cable, "shield_resistance", "Ohm/mile")?;
        let middle = radius(cable, "shield_diameter")? - radius(cable, "shield_thickness")?;
        (Wire { resistance, gmr, radius: gmr, ..Wire::default() }, log(middle / core))
    } else if amount(cable, "neutral_gmr", "ft")? > 0.0 {
        let (count, strand) =
            (size(cable, "neutral_strands", "")?, radius(cable, "neutral_diameter")?);
        let ring = radius(cable, "outer_diameter")? - strand;
        if ring <= 0.0 {
            let error = cable.error(format!("the neutral of {cable} does not fit into it"));
            return Err(error.help("give an `outer_diameter` above the `neutral_diameter`"));
        }
        let gmr = ring * pow(size(cable, "neutral_gmr", "ft")? * count / ring, 1.0 / count);
        let resistance = size(cable, "neutral_resistance", "Ohm/mile")? / count;
        let log_ratio = log(ring / core) - log(count * strand / ring) / count;
        (Wire { resistance, gmr, radius: ring, ..Wire::default() }, log_ratio)
    } else {
        return Ok(None);
    };
    let permittivity = cable.number("insulation_relative_permitivitty", "")?.unwrap_or(1.0);
    let farads = TAU * VACUUM * permittivity / log_ratio;
    Ok(Some(Wire { farads: if farads.is_finite() { farads } else { 0.0 }, ..wire }))
}

/// The distances that a `line_spacing` gives.
fn spaced(configuration: Object, names: &[char]) -> Read<Vec<Vec<f64>>> {
    let row = |&a: &char| {
        let apart = |&b: &char| match a == b {
            true => Ok(0.0),
            false => {
                let spacing = part(configuration, "spacing", "line_spacing")?;
                amount(spacing, &format!("distance_{}{}", a.min(b), a.max(b)), "ft")
            }
        };
        names.iter().map(apart).collect()
    };
    names.iter().map(row).collect()
}

/// The distances in a triplex cable, whose two insulated legs are wound about a bare neutral.
fn triplex(configuration: Object, names: &[char]) -> Read<Vec<Vec<f64>>> {
    let diameter = size(configuration, "diameter", "in")?;
    let insulation = amount(configuration, "insulation_thickness", "in")?;
    let reach =
        |&name: &char| (diameter / 2.0 + if name == NEUTRAL { 0.0 } else { insulation }) / 12.0;
    let row = |a| names.iter().map(|b| if a == b { 0.0 } else { reach(a) + reach(b) }).collect();
    Ok(names.iter().map(row).collect())
}

/// Half of a size that is given in inches.
fn radius(object: Object, diameter: &str) -> Read<f64> {
    Ok(amount(object, diameter, "in")? / 24.0)
}

//! Line codes: what a metre of line is, by sequence values, by matrices or by geometry.

use super::Read;
use super::units::{AMPERES, Dimension, FARADS_PER_METRE, METRES, OHM_METRES, OHMS_PER_METRE};
use super::value::{Named, Table, Value};
use crate::feeder::{Complex, EarthModel, Geometry, Matrix, Wire};

const SEQUENCE: &[&str] = &["r1", "x1", "r0", "x0", "c1", "c0"];
const MATRICES: &[&str] = &["resistance", "reactance", "capacitance"];
const GEOMETRY: &[&str] = &["conductors", "neutrals", "earth", "resistivity"];

/// A kind of line.
pub(super) struct Code {
    pub(super) rating: Option<f64>,
    per_metre: PerMetre,
}

/// Ohms and farads.
enum PerMetre {
    /// Positive and zero sequence, for any number of phases.
    Sequence([Complex; 2], [Complex; 2]),
    Matrices(Matrix, Matrix),
}

impl Code {
    pub(super) fn read(value: &Value<'_>, wires: &Named<'_, Wire>, frequency: f64) -> Read<Self> {
        let table = value.table(&[&["rating"], SEQUENCE, MATRICES, GEOMETRY].concat())?;
        let per_metre = match table.way(&[SEQUENCE, MATRICES, GEOMETRY])? {
            Some(0) => by_sequence(&table)?,
            Some(1) => by_matrices(&table)?,
            Some(_) => by_geometry(&table, wires, frequency)?,
            None => {
                let help = "give `r1` and `x1`, or `resistance` and `reactance`, or `conductors`";
                return Err(value.error("has no impedance", help));
            }
        };
        Ok(Self { rating: table.maybe("rating", |rating| rating.size(AMPERES))?, per_metre })
    }

    /// Ohms and farads per metre. Only sequence values adapt to the number of `phases`.
    pub(super) fn matrices(&self, phases: usize) -> (Matrix, Matrix) {
        match &self.per_metre {
            &PerMetre::Sequence([z1, z0], [c1, c0]) => {
                (Matrix::from_sequence(phases, z1, z0), Matrix::from_sequence(phases, c1, c0))
            }
            PerMetre::Matrices(impedance, capacitance) => (impedance.clone(), capacitance.clone()),
        }
    }
}

/// A kind of wire, not yet positioned.
pub(super) fn wire(value: &Value<'_>) -> Read<Wire> {
    let table = value.table(&["resistance", "diameter", "gmr"])?;
    let resistance = table.need("resistance")?.size(OHMS_PER_METRE)?;
    let radius = table.need("diameter")?.size(METRES)? / 2.0;
    let solid = radius * libm::exp(-0.25);
    let gmr = table.maybe("gmr", |gmr| gmr.size(METRES))?.unwrap_or(solid);
    if gmr > radius {
        return Err(table.need("gmr")?.error("is more than the wire's radius", "check its unit"));
    }
    Ok(Wire { x: 0.0, height: 0.0, resistance, gmr, radius, charged_radius: radius, cable: None })
}

/// The positive- and zero-sequence impedance in `r1`, `x1`, `r0` and `x0`.
pub(super) fn sequences(table: &Table<'_>, unit: Dimension) -> Read<[Complex; 2]> {
    let impedance = |r, x| -> Read<_> {
        let impedance = Complex::new(table.need(r)?.amount(unit)?, table.need(x)?.amount(unit)?);
        let none = || table.whole.error(format!("has zero for both `{r}` and `{x}`"), "raise one");
        Some(impedance).filter(|&ohms| ohms != Complex::ZERO).ok_or_else(none)
    };
    let positive = impedance("r1", "x1")?;
    let has_zero = table.get("r0").or(table.get("x0")).is_some();
    Ok([positive, if has_zero { impedance("r0", "x0")? } else { positive }])
}

fn by_sequence(table: &Table<'_>) -> Read<PerMetre> {
    let c1 = table.or_zero("c1", FARADS_PER_METRE)?;
    let c0 = table.maybe("c0", |c0| c0.amount(FARADS_PER_METRE))?.unwrap_or(c1);
    Ok(PerMetre::Sequence(sequences(table, OHMS_PER_METRE)?, [c1.into(), c0.into()]))
}

fn by_matrices(table: &Table<'_>) -> Read<PerMetre> {
    let r = matrix(table.need("resistance")?, OHMS_PER_METRE)?;
    let order = r.order();
    let alike = |value: &Value<'_>, unit| {
        let problem = format!("must have as many rows as `resistance`, which has {order}");
        let read = Some(matrix(value, unit)?).filter(|read| read.order() == order);
        read.ok_or_else(|| value.error(problem, "give a row for each phase"))
    };
    let x = alike(table.need("reactance")?, OHMS_PER_METRE)?;
    let c = table.maybe("capacitance", |value| alike(value, FARADS_PER_METRE))?;
    let z = Matrix::from_fn(order, |i, j| r[(i, j)] + Complex::I * x[(i, j)]);
    Ok(PerMetre::Matrices(z, c.unwrap_or_else(|| Matrix::zeros(order))))
}

/// A symmetric matrix, written whole or as its lower triangle.
fn matrix(value: &Value<'_>, dimension: Dimension) -> Read<Matrix> {
    let table = value.table(&["unit", "rows"])?;
    let (unit, written) = (table.need("unit")?, table.need("rows")?);
    let factor = (dimension.factor(unit.text()?))
        .map_err(|problem| unit.error(problem, dimension.remedy()))?;
    let lines = written.list()?;
    let order = lines.len();
    if !(1..=3).contains(&order) {
        return Err(written.error("must have one to three rows", "give a row for each phase"));
    }
    let mut rows: Vec<Vec<f64>> = Vec::new();
    for (i, line) in lines.iter().enumerate() {
        let row = line.list()?.iter().map(Value::number).collect::<Result<Vec<_>, _>>()?;
        if row.len() != i + 1 && row.len() != order {
            let problem = format!("has {} numbers in row {}", row.len(), i + 1);
            return Err(line.error(problem, "give the lower triangle, or the whole matrix"));
        }
        if (0..i).any(|j| rows[j].get(i).is_some_and(|&above| above != row[j])) {
            return Err(line.error("is not symmetric", "give only the lower triangle"));
        }
        if row[i] < 0.0 {
            return Err(line.error("is negative on its diagonal", "remove the minus sign"));
        }
        rows.push(row);
    }
    Ok(Matrix::from_fn(order, |i, j| (factor * rows[i.max(j)][i.min(j)]).into()))
}

fn by_geometry(table: &Table<'_>, kinds: &Named<'_, Wire>, frequency: f64) -> Read<PerMetre> {
    let written = table.need("conductors")?;
    let phases = written.list()?;
    if !(1..=3).contains(&phases.len()) {
        let help = "list one for each phase, and grounded wires under `neutrals`";
        return Err(written.error("must have one to three wires", help));
    }
    let neutrals = table.maybe("neutrals", Value::list)?.unwrap_or_default();
    let wires = phases.iter().chain(&neutrals).map(|value| positioned(value, kinds));
    let earths = [("carson", EarthModel::Carson), ("deri", EarthModel::Deri)];
    let geometry = Geometry {
        wires: wires.collect::<Result<_, _>>()?,
        conductors: phases.len(),
        earth: *table.maybe("earth", |earth| earth.choice(&earths))?.unwrap_or(&EarthModel::Carson),
        resistivity: table.maybe("resistivity", |value| value.size(OHM_METRES))?.unwrap_or(100.0),
    };
    let (impedance, capacitance) = geometry.matrices(frequency).ok_or_else(|| {
        let problem = "has wires that touch each other or the ground";
        table.whole.error(problem, "check each `x` and `height`")
    })?;
    Ok(PerMetre::Matrices(impedance, capacitance))
}

fn positioned(value: &Value<'_>, kinds: &Named<'_, Wire>) -> Read<Wire> {
    let table = value.table(&["wire", "x", "height"])?;
    let (x, height) = (table.need("x")?.signed(METRES)?, table.need("height")?.size(METRES)?);
    Ok(Wire { x, height, ..*kinds.get(table.need("wire")?)? })
}

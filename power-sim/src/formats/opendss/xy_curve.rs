//! `xycurve`

use gridwitness_sim_core::Diagnostic;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::files::{Files, rows};
use super::value::Value;
use crate::feeder::Polyline;

#[derive(Clone, Default)]
pub(super) struct XyCurve {
    count: usize,
    /// Those of x, and those of y.
    columns: [Vec<f64>; 2],
    /// Why its points could not be read. That matters only if something uses it.
    fault: Option<Diagnostic>,
}

impl Element for XyCurve {
    const CLASS: &str = "xycurve";
    const PROPERTIES: &str =
        "npts points yarray xarray csvfile sngfile dblfile x y xshift yshift xscale yscale like";
    /// OpenDSS applies these to its `x` and `y` only, not to what its elements look up.
    const HARMLESS: &str = "x y xshift yshift xscale yscale";
    const IS_DATA: bool = true;

    fn new(_: &Circuit) -> Self {
        Self::default()
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        match property {
            "npts" => self.count = value.number()? as usize,
            "points" | "xarray" | "yarray" | "csvfile" | "sngfile" | "dblfile" => {
                let fault = self.read(property, value, &circuit.files).err();
                self.fault = self.fault.take().or(fault);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl XyCurve {
    fn read(&mut self, property: &str, value: &Value, files: &Files) -> Read {
        if self.count == 0 {
            return Err(value.error("these points come before `npts`").help("give `npts` first"));
        }
        let mut pairs = Vec::new();
        match property {
            "xarray" | "yarray" => {
                self.columns[usize::from(property == "yarray")] = value.numbers()?;
                return Ok(());
            }
            "points" => pairs = value.numbers()?,
            "csvfile" => {
                for row in rows(&files.read(value)?)?.take(self.count) {
                    let row = row?;
                    let lacking = || row[0].error("this row lacks a column").help("give x and y");
                    pairs.extend([row[0].number()?, row.get(1).ok_or_else(lacking)?.number()?]);
                }
                self.count = pairs.len() / 2;
            }
            _ => {
                let error = value.error("a curve in a binary file is not supported");
                return Err(error.help("save it as text, a point a line"));
            }
        }
        self.columns = [0, 1].map(|first| pairs.iter().copied().skip(first).step_by(2).collect());
        Ok(())
    }
}

impl Entry<XyCurve> {
    /// The curve, if it is sound and each of its values `is_allowed`, as `wanted` says in words.
    pub(super) fn polyline(&self, is_allowed: fn(f64) -> bool, wanted: &str) -> Read<Polyline> {
        let XyCurve { count, columns: [x, y], fault } = &self.element;
        fault.clone().map_or(Ok(()), Err)?;
        let points = Vec::from_iter(x.iter().zip(y).map(|(&x, &y)| [x, y]).take(*count));
        if points.len() < *count || points.is_empty() {
            return Err(self.error("lacks points").help("give `npts`, and as many x and y"));
        }
        if let Some([_, y]) = points.iter().find(|&&[_, y]| !is_allowed(y)) {
            return Err(self.error(&format!("has the value {y}")).help(format!("give {wanted}")));
        }
        Polyline::new(points)
            .ok_or_else(|| self.error("has an x that does not rise").help("sort its points by x"))
    }
}

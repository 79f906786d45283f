//! Three-phase unbalanced power flow on radial feeders.
//!
//! A [`Model`] is a feeder as it was read from a file, or from text in memory. [`Feeder::prepare`]
//! checks and factorises it once; after that, [`Feeder::solve`] allocates nothing. Quantities are
//! in SI units, and a positive power is consumed.
//!
//! ```
//! use gridwitness_power_sim::feeder::{Complex, Control, Feeder, Model};
//! use gridwitness_sim_core::Source;
//!
//! const SCRIPT: &str = "new circuit.lane basekv=4.16 bus1=yard
//!                       new line.main bus1=yard bus2=farm length=1 units=km";
//! let model = Model::read("lane.dss".as_ref(), |_| Ok(Source::new("lane.dss", SCRIPT)))?;
//! let mut feeder = Feeder::prepare(&model)?;
//! let charger = feeder.attach("farm", Some(1))?;
//! feeder.set_outlet(charger, Complex::new(150e3, 0.0));
//! feeder.solve(Control::Regulate)?;
//! assert!((0.9..1.0).contains(&feeder.outlet_voltage(charger)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bank;
mod branch;
mod buses;
mod centre_tap;
mod check;
mod dss;
mod form;
mod geometry;
mod glm;
mod load;
mod matrix;
mod model;
mod outlet;
mod prepare;
mod primitive;
mod regulator;
mod results;
mod solve;
mod source;
mod sparse;
mod topology;

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, InputFiles, Source};

pub use bank::Bank;
pub use branch::BranchKind;
pub(crate) use form::vars_per_watt;
pub(crate) use geometry::{EarthModel, Geometry, Wire};
pub use glm::{GlmFeeder, GlmLoadPart};
pub use model::Model;
pub use outlet::Outlet;
pub use regulator::Tap;
pub use results::{BranchFlow, BranchPhase, NodeVoltage};
pub use solve::{Control, Feeder, NoSolution};
// The elements gain fields as the solver learns more, so users describe them in files.
#[doc(hidden)]
pub use {
    matrix::Matrix,
    model::{
        Capacitor, CentreTap, Connection, Line, Load, LoadModel, Place, Regulator, Switch,
        Terminal, Transformer, VoltageSource, Winding,
    },
};

/// A phasor, an impedance or a complex power.
pub type Complex = num_complex::Complex<f64>;

impl Model {
    /// Reads a feeder in the format that its extension names. `open` fetches the file and any that
    /// it includes: usually [`Source::read`].
    pub fn read(
        path: &Path,
        open: fn(&Path) -> Result<Source, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        Self::read_allowing(path, open, &[])
    }

    /// As [`Self::read`], but leaves out the `allowed` classes and properties of a `.glm` file,
    /// such as `house` or `capacitor.control`, even though they change results.
    pub fn read_allowing(
        path: &Path,
        open: fn(&Path) -> Result<Source, Diagnostic>,
        allowed: &[String],
    ) -> Result<Self, Diagnostic> {
        Self::read_from(path, &InputFiles::new(open), allowed)
    }

    pub(crate) fn read_from(
        path: &Path,
        files: &InputFiles,
        allowed: &[String],
    ) -> Result<Self, Diagnostic> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "dss" => dss::read(path, files),
            "glm" => glm::read(path, files, allowed),
            "toml" => form::read(&files.read(path)?),
            _ => {
                let name = files.read(path)?.name().to_owned();
                let error = Diagnostic::new(format!("`{name}` is not a known kind of feeder file"));
                Err(error.help(
                    "give an OpenDSS `.dss` file, a GridLAB-D `.glm` file or a `.toml` feeder",
                ))
            }
        }
    }
}

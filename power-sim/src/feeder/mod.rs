//! Three-phase unbalanced power flow on radial feeders.

mod geometry;
mod matrix;
mod model;

pub use geometry::{EarthModel, Geometry, Wire};
pub use matrix::Matrix;
pub use model::{
    Capacitor, Connection, Line, Load, LoadModel, Model, Place, Regulator, Switch, Terminal,
    Transformer, VoltageSource, Winding,
};

/// A phasor, an impedance or a complex power.
pub type Complex = num_complex::Complex<f64>;

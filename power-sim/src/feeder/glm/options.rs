//! The settings of `module powerflow`.

use super::{Read, size};
use crate::feeder::Switch;
use crate::glm::Document;

pub(super) struct Options {
    pub(super) frequency: f64,
    /// Whether lines have capacitance.
    pub(super) line_capacitance: bool,
    /// Whether GridLAB-D would use Newton-Raphson, whose models differ from its sweep's.
    pub(super) is_newton: bool,
    /// The ohms of a switch or regulator that gives none.
    pub(super) resistance: f64,
}

impl Options {
    pub(super) fn read(document: &Document) -> Read<Self> {
        let mut options = Self {
            frequency: 60.0,
            line_capacitance: false,
            is_newton: false,
            resistance: Switch::MICRO_OHM,
        };
        let Some(module) = document.module("powerflow") else { return Ok(options) };
        let given = |name, unit| module.peek(name).map(|_| size(module, name, unit)).transpose();
        options.frequency = given("nominal_frequency", "Hz")?.unwrap_or(options.frequency);
        options.line_capacitance = module.flag("line_capacitance")?.unwrap_or(false);
        if module.keyword("solver_method", &[("FBS", false), ("NR", true)])? == Some(true) {
            options.is_newton = true;
            options.resistance = given("default_resistance", "Ohm")?.unwrap_or(1e-4);
        }
        Ok(options)
    }
}

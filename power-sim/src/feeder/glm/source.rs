//! The swing bus.

use std::f64::consts::TAU;

use super::network::Bus;
use super::phases::{Phases, letter};
use super::{Read, place};
use crate::feeder::primitive::SQRT_3;
use crate::feeder::source::turned;
use crate::feeder::{Complex, Terminal, VoltageSource};

/// A swing bus holds its voltage whatever is drawn. A kiloampere through this drops 0.1 mV.
const OHMS: Complex = Complex::new(0.0, 1e-7);

pub(super) fn read(swing: &Bus) -> Read<VoltageSource> {
    let node = swing.node;
    if Phases::read(node.require("phases")?)?.is_split {
        let error = node.error(format!("the source is {node}, which is split-phase"));
        return Err(error.help("put a `node` with `bustype SWING` and a transformer ahead of it"));
    }
    let mut skew = [Complex::ONE; 3];
    if let Some(voltage) = node.complex("positive_sequence_voltage", "V")? {
        skew.fill(voltage / swing.volts);
    } else {
        for (phase, skew) in (1..).zip(&mut skew) {
            let given = node.complex(&format!("voltage_{}", letter(phase)), "V")?;
            if let Some(voltage) = given.filter(|&voltage| voltage != Complex::ZERO) {
                *skew = voltage / (swing.volts * nominal_phasor(phase));
            }
        }
    }
    Ok(VoltageSource {
        place: place(node),
        terminal: Terminal::new(&swing.name, [1, 2, 3]),
        voltage: SQRT_3 * swing.volts,
        per_unit: 1.0,
        angle: 0.0,
        skew,
        z1: OHMS,
        z0: OHMS,
    })
}

/// The per-unit voltage of a phase in balance, or of the ground.
pub(super) fn nominal_phasor(node: u8) -> Complex {
    if node == 0 { Complex::ZERO } else { turned(-f64::from(node - 1) * TAU / 3.0) }
}

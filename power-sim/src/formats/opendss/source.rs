//! `circuit` and `vsource`

use std::f64::consts::TAU;

use super::Read;
use super::circuit::Circuit;
use super::class::{Element, Entry};
use super::value::{Bus, Value};
use crate::feeder::{Complex, SQRT_3, Terminal, VoltageSource, unit_phasor};

/// The way in which its impedance was last given. The other two follow from it.
#[derive(Clone, Copy, PartialEq)]
enum Given {
    Power,
    Current,
    Ohms,
}

#[derive(Clone)]
pub(super) struct Vsource {
    bus: Bus,
    phases: usize,
    /// How far each phase lags the one before, as a share of what it does in positive sequence.
    sequence: f64,
    kv: f64,
    per_unit: f64,
    degrees: f64,
    given: Given,
    /// Of a three-phase and of a one-phase fault.
    fault_mva: [f64; 2],
    fault_amperes: [f64; 2],
    /// In positive and in zero sequence.
    x_over_r: [f64; 2],
    ohms: [Complex; 2],
    has_z0: bool,
    /// The same on `base_mva`, if they were given so.
    per_unit_ohms: [Option<Complex>; 2],
    base_mva: f64,
}

impl Element for Vsource {
    const CLASS: &str = "vsource";
    const PROPERTIES: &str = "bus1 basekv pu angle frequency phases mvasc3 mvasc1 x1r1 x0r0 isc3 \
        isc1 r1 x1 r0 x0 scantype sequence bus2 z1 z0 z2 puz1 puz0 puz2 basemva yearly daily duty \
        model puzideal spectrum basefreq enabled like";
    const HARMLESS: &str = "scantype puzideal spectrum";
    const ONLY: &[(&str, &str)] = &[("model", "thevenin")];

    fn new(_: &Circuit) -> Self {
        let mut source = Self {
            bus: Bus { name: "sourcebus".to_owned(), nodes: Vec::new() },
            phases: 3,
            sequence: 1.0,
            kv: 115.0,
            per_unit: 1.0,
            degrees: 0.0,
            given: Given::Power,
            fault_mva: [2000.0, 2100.0],
            fault_amperes: [0.0; 2],
            x_over_r: [4.0, 3.0],
            ohms: [Complex::ZERO; 2],
            has_z0: false,
            per_unit_ohms: [None; 2],
            base_mva: 100.0,
        };
        source.derive();
        source
    }

    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool> {
        let sequence = usize::from(property.ends_with('0'));
        let fault = usize::from(property.ends_with('1'));
        match property {
            "bus1" => self.bus = value.bus()?,
            "bus2"
                if value
                    .bus()?
                    .terminal(self.phases, self.phases)
                    .nodes
                    .iter()
                    .all(|&it| it == 0) => {}
            "phases" => self.phases = value.count(3)?,
            "sequence" => {
                self.sequence = match value.choice("positive negative zero")? {
                    "positive" => 1.0,
                    "negative" => -1.0,
                    _ => 0.0,
                }
            }
            "basemva" => self.base_mva = value.positive()?,
            "puz1" | "puz0" => {
                (self.per_unit_ohms[sequence], self.given) = (Some(value.complex()?), Given::Ohms);
            }
            "z2" if value.complex()? == self.ohms[0] => {}
            "puz2" if Some(value.complex()?) == self.per_unit_ohms[0] => {}
            "yearly" | "daily" | "duty" => {
                circuit.notices.push(value.error("a source does not follow its shape in a run"));
            }
            "basekv" => self.kv = value.positive()?,
            "pu" => self.per_unit = value.positive()?,
            "angle" => self.degrees = value.number()?,
            "x1r1" | "x0r0" => self.x_over_r[sequence] = value.positive()?,
            "mvasc3" | "mvasc1" => {
                (self.fault_mva[fault], self.given) = (value.positive()?, Given::Power);
            }
            "isc3" | "isc1" => {
                (self.fault_amperes[fault], self.given) = (value.positive()?, Given::Current);
            }
            "r1" | "r0" => (self.ohms[sequence].re, self.given) = (value.number()?, Given::Ohms),
            "x1" | "x0" => (self.ohms[sequence].im, self.given) = (value.number()?, Given::Ohms),
            "z1" | "z0" => {
                (self.ohms[sequence], self.given) = (value.complex()?, Given::Ohms);
                self.has_z0 |= property == "z0";
                if !self.has_z0 {
                    self.ohms[1] = self.ohms[0];
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish_edit(&mut self, _: &mut Circuit) {
        self.derive();
    }

    fn phases_at(&self, terminal: usize, _: &Circuit) -> Option<Terminal> {
        (terminal == 0).then(|| self.bus.terminal(self.phases, self.phases))
    }
}

impl Vsource {
    fn derive(&mut self) {
        let (squared, mva_per_ampere) = (self.kv * self.kv, SQRT_3 * self.kv / 1e3);
        let factors =
            [mva_per_ampere, if self.phases == 1 { self.kv / 1e3 } else { mva_per_ampere }];
        match self.given {
            Given::Power => {}
            Given::Current => {
                self.fault_mva = [0, 1].map(|at| self.fault_amperes[at] * factors[at])
            }
            Given::Ohms => {
                if let [Some(z1), z0] = self.per_unit_ohms {
                    self.ohms = [z1, z0.unwrap_or(z1)].map(|z| z * squared / self.base_mva);
                }
                if self.phases == 1 {
                    self.ohms[1] = self.ohms[0];
                }
                let [z1, z0] = self.ohms;
                self.fault_mva = [z1, (2.0 * z1 + z0) / 3.0].map(|z| squared / z.norm_sqr().sqrt());
            }
        }
        self.fault_amperes = [0, 1].map(|at| self.fault_mva[at] / factors[at]);
        if self.given != Given::Ohms {
            // |Z1| = kV² / MVAsc3 and |2 Z1 + Z0| = 3 kV² / MVAsc1, which is quadratic in R0.
            let [along_1, along_0] = self.x_over_r.map(|ratio| Complex::new(1.0, ratio));
            let z1 = along_1 / along_1.norm_sqr().sqrt() * squared / self.fault_mva[0];
            let sum = 3.0 * squared / self.fault_mva[1];
            let (a, half_b) = (along_0.norm_sqr(), 2.0 * (z1 * along_0.conj()).re);
            let c = 4.0 * z1.norm_sqr() - sum * sum;
            self.ohms = [z1, along_0 * ((half_b * half_b - a * c).sqrt() - half_b) / a];
        }
    }
}

impl Entry<Vsource> {
    pub(super) fn model(&self) -> Read<Option<VoltageSource>> {
        let Vsource { ref bus, phases, sequence, kv, per_unit, degrees, ohms: [z1, z0], .. } =
            self.element;
        if !z0.is_finite() {
            let error = self.place.error("no impedance gives the source's two fault levels");
            return Err(error.help("give an `mvasc1` or `isc1` near the three-phase one"));
        }
        let terminal = bus.terminal(phases, phases);
        let rated = VoltageSource::new(self.place.clone(), terminal, kv * 1e3, [z1, z0]);
        let skew =
            [0.0, 1.0, 2.0].map(|at| unit_phasor(at * (1.0 - sequence) * TAU / phases as f64));
        let source = VoltageSource { per_unit, angle: degrees.to_radians(), skew, ..rated };
        Ok(self.is_closed(phases)?.then_some(source))
    }
}

//! What a node draws: a constant power, current and impedance between any two of its conductors,
//! or the vars of a capacitor.

use std::collections::BTreeMap;

use super::network::{Bus, nominal_phasor};
use super::phases::{Nodes, Phases, letter};
use super::{Read, amount, place};
use crate::feeder::{Capacitor, Complex, Connection, Curve, Load, LoadModel, Terminal};
use crate::formats::gridlabd::{Object, Value, is_among};

const PARTS: [GlmLoadPart; 3] = GlmLoadPart::ALL;
const CURRENT: usize = 1;
const IMPEDANCE: usize = 2;

/// A load or triplex load, or a triplex node with the loads that GridLAB-D 4 allowed it.
struct LoadObject<'a> {
    node: Object<'a>,
    phases: Phases,
    /// The nodes that it has, and that have power. What it would draw on others is left unread.
    live: Nodes,
    /// The nominal volts to ground of its bus, and its own idea of them.
    volts: f64,
    own_volts: f64,
}

/// By the ending of the properties, such as `A` or `12`: the watts + j vars of each part at the
/// bus's nominal voltage.
type Powers = BTreeMap<String, [Complex; 3]>;

pub(super) fn read(node: Object, bus: &Bus) -> Read<Vec<Load>> {
    if !node.is("load triplex_load triplex_node") {
        return Ok(Vec::new());
    }
    let phases = Phases::read(node.get("phases").map_or_else(|| bus.node.require("phases"), Ok)?)?;
    let own_volts = Some(amount(node, "nominal_voltage", "V")?).filter(|&volts| volts > 0.0);
    let (live, own_volts) = (bus.live & phases.nodes(), own_volts.unwrap_or(bus.volts));
    let object = LoadObject { node, phases, live, volts: bus.volts, own_volts };
    let mut powers = object.constants()?;
    object.override_with_fractions(&mut powers)?;

    let mut loads = Vec::new();
    for (ending, parts) in powers {
        let Some(nodes) = object.across(&ending) else { continue };
        let drawn = PARTS.iter().zip(parts).filter(|&(_, power)| power != Complex::ZERO);
        loads.extend(drawn.map(|(part, power)| {
            let name = format!("{}.{}_{ending}", node.label(), part.name);
            let (terminal, curve) = (Terminal::new(&bus.name, nodes), Curve::unbounded(part.model));
            let volts = object.voltage(nodes).norm_sqr().sqrt();
            Load::new(name, place(node), terminal, volts, power, curve)
        }));
    }
    Ok(loads)
}

/// Whether a node's property says what it draws, and if so whether that is anything.
pub(super) fn draws(value: Value) -> Option<bool> {
    let name = value.name().to_ascii_lowercase();
    let rest = ["constant_", "base_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let mut words = rest.unwrap_or(&name).split('_');
    let (part, ending) = (words.next()?, words.next()?);
    let unit = match PARTS.iter().find(|known| known.name == part) {
        Some(part) if is_among(ending, "A B C AN BN CN AB BC CA 1 2 12") => part.unit,
        _ if part == "shunt" || name == "meter_power_consumption" => "VA",
        _ => return None,
    };
    Some(!value.complex(unit).is_ok_and(|drawn| drawn == Complex::ZERO))
}

impl LoadObject<'_> {
    /// The nodes that the ending of a property stands for, if both are live.
    fn across(&self, ending: &str) -> Option<[u8; 2]> {
        let node = |letter: u8| letter - b'A' + 1;
        let nodes = match (self.phases.is_split, ending.as_bytes()) {
            (true, b"1") => Some([1, 0]),
            (true, b"2") => Some([0, 2]),
            (true, b"12") => Some([1, 2]),
            (false, &[a @ b'A'..=b'C']) if self.phases.is_delta => Some([node(a), node(a) % 3 + 1]),
            (false, &[a @ b'A'..=b'C'] | &[a @ b'A'..=b'C', b'N']) => Some([node(a), 0]),
            (false, pair @ (b"AB" | b"BC" | b"CA")) => Some([node(pair[0]), node(pair[1])]),
            _ => None,
        };
        nodes.filter(|nodes| nodes.iter().all(|&node| self.live.has(node)))
    }

    /// The nominal phasor across two nodes, against which the angle of a current is written. In a
    /// service it is real, whichever phase feeds it.
    fn voltage(&self, [from, to]: [u8; 2]) -> Complex {
        let at = |node| match node {
            1 if self.phases.is_split => Complex::ONE,
            2 if self.phases.is_split => -Complex::ONE,
            _ => nominal_phasor(node),
        };
        self.volts * (at(from) - at(to))
    }

    /// Reads such properties as `constant_power_A` and `constant_current_12_reac`.
    fn constants(&self) -> Read<Powers> {
        let mut written = Powers::new();
        for value in self.node.properties() {
            let Some((part, ending, component)) = self.constant(value) else { continue };
            self.node.get(value.name());
            let (sum, unit) = (&mut written.entry(ending).or_default()[part], PARTS[part].unit);
            match component.as_str() {
                "REAL" => sum.re = value.number(unit)?,
                "REAC" => sum.im = value.number(unit)?,
                _ => *sum = value.complex(unit)?,
            }
        }
        for (ending, parts) in &mut written {
            let voltage = self.across(ending).map(|nodes| self.voltage(nodes)).unwrap_or_default();
            parts[CURRENT] = voltage * parts[CURRENT].conj();
            if parts[IMPEDANCE] != Complex::ZERO {
                parts[IMPEDANCE] = voltage.norm_sqr() / parts[IMPEDANCE].conj();
            }
        }
        Ok(written)
    }

    /// The part, the ending and the component that a property's name is made of, if it is such.
    fn constant(&self, value: Value) -> Option<(usize, String, String)> {
        let name = value.name().to_ascii_uppercase();
        let prefix = if self.node.is("triplex_node") { "" } else { "CONSTANT_" };
        let (part, rest) = name.strip_prefix(prefix)?.split_once('_')?;
        let part = PARTS.iter().position(|known| known.name.eq_ignore_ascii_case(part))?;
        let (ending, component) = rest.split_once('_').unwrap_or((rest, ""));
        let is_known = self.across(ending).is_some() && matches!(component, "" | "REAL" | "REAC");
        is_known.then(|| (part, ending.to_owned(), component.to_owned()))
    }

    /// Shares out each `base_power`. The constant power is what the other fractions leave of it.
    fn override_with_fractions(&self, powers: &mut Powers) -> Read {
        for ending in if self.phases.is_split { ["1", "2", "12"] } else { ["A", "B", "C"] } {
            if self.across(ending).is_none() {
                continue;
            }
            let suffix = format!("_{ending}");
            let base = self.node.number(&format!("base_power{suffix}"), "VA")?;
            let Some(base) = base.filter(|&base| base != 0.0) else { continue };
            let fraction = |part: usize| self.node.number(&PARTS[part].fraction(&suffix), "pu");
            let [_, current, impedance] =
                [fraction(0)?, fraction(1)?, fraction(2)?].map(Option::unwrap_or_default);
            let (parts, mut scale) = (powers.entry(ending.to_owned()).or_default(), base);
            for (part, fraction) in
                [1.0 - current - impedance, current, impedance].into_iter().enumerate()
            {
                parts[part] = scale * fraction * PARTS[part].direction(self.node, &suffix)?;
                scale *= self.volts / self.own_volts;
            }
        }
        Ok(())
    }
}

/// The constant-power, constant-current or constant-impedance part of a load in a `.glm` file.
#[derive(Clone, Copy, Debug)]
pub struct GlmLoadPart {
    name: &'static str,
    unit: &'static str,
    model: LoadModel,
}

impl GlmLoadPart {
    /// Each one's power goes as the voltage to the power of its position here.
    pub const ALL: [Self; 3] = [
        Self { name: "power", unit: "VA", model: LoadModel::Power },
        Self { name: "current", unit: "A", model: LoadModel::Current },
        Self { name: "impedance", unit: "Ohm", model: LoadModel::Impedance },
    ];

    /// The property that gives its share of a load. The `ending` is such as `_A`, or empty.
    pub fn fraction(self, ending: &str) -> String {
        format!("{}_fraction{ending}", self.name)
    }

    /// The watts + j vars in a volt-ampere at its power factor, which leads if negative.
    pub fn direction(self, load: Object, ending: &str) -> Read<Complex> {
        let Some(value) = load.get(&format!("{}_pf{ending}", self.name)) else {
            return Ok(Complex::ONE);
        };
        let factor = value.number("pu")?;
        if factor.abs() > 1.0 {
            let error = value.error(format!("a power factor cannot be {factor}"));
            return Err(error.help("keep it from -1 to 1; a negative one leads"));
        }
        Ok(Complex::new(factor.abs(), libm::sqrt(1.0 - factor * factor).copysign(factor)))
    }
}

/// A capacitor for each phase of `bank` that is switched in.
pub(super) fn capacitors(bank: Object, bus: &Bus) -> Read<Vec<Capacitor>> {
    // Any other control is not modelled, so it stays unused.
    if bank.peek("control").is_some_and(|control| control.text().eq_ignore_ascii_case("MANUAL")) {
        bank.get("control");
    }
    let connected = bank.get("phases_connected").map_or_else(|| bank.require("phases"), Ok)?;
    let connected = Phases::read(connected)?;
    let rated = [amount(bank, "cap_nominal_voltage", "V")?, amount(bank, "nominal_voltage", "V")?];
    let voltage = rated.into_iter().find(|&volts| volts > 0.0).unwrap_or(bus.volts);

    let mut units = Vec::new();
    for phase in connected.letters.iter() {
        let (name, back) = (letter(phase), if connected.is_delta { phase % 3 + 1 } else { 0 });
        let vars = amount(bank, &format!("capacitor_{name}"), "VAr")?;
        let is_closed =
            bank.keyword(&format!("switch{name}"), &[("CLOSED", true), ("OPEN", false)])?;
        if is_closed == Some(true) && bus.live.has(phase) && bus.live.has(back) {
            units.push(Capacitor {
                name: format!("{}.{name}", bank.label()),
                place: place(bank),
                terminal: Terminal::new(&bus.name, [phase, back]),
                phases: 1,
                connection: Connection::Wye,
                voltage,
                vars,
                steps: 1,
                steps_on: 1,
            });
        }
    }
    Ok(units)
}

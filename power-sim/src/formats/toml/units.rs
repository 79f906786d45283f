//! The electrical units of a feeder file.

use std::f64::consts::PI;

use gridwitness_sim_core::quantity::{FOOT, split_number};

/// What a value measures, and the SI value of each unit that it may be written in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dimension {
    pub(super) example: &'static str,
    units: &'static [(&'static str, f64)],
    is_per_length: bool,
}

const fn of(example: &'static str, units: &'static [(&'static str, f64)]) -> Dimension {
    Dimension { example, units, is_per_length: false }
}

pub(super) const VOLTS: Dimension = of("4.16 kV", &[("V", 1.0), ("kV", 1e3)]);
pub(super) const AMPERES: Dimension = of("200 A", &[("A", 1.0), ("kA", 1e3)]);
pub(super) const WATTS: Dimension = of("10 kW", &[("W", 1.0), ("kW", 1e3), ("MW", 1e6)]);
pub(super) const VARS: Dimension = of("5 kvar", &[("var", 1.0), ("kvar", 1e3), ("Mvar", 1e6)]);
pub(super) const VOLT_AMPERES: Dimension = of("50 kVA", &[("VA", 1.0), ("kVA", 1e3), ("MVA", 1e6)]);
pub(super) const OHMS: Dimension = of("0.5 ohm", &[("ohm", 1.0)]);
pub(super) const OHM_METRES: Dimension = of("100 ohm m", &[("ohm m", 1.0)]);
pub(super) const HERTZ: Dimension = of("60 Hz", &[("Hz", 1.0)]);
pub(super) const RADIANS: Dimension = of("30 deg", &[("deg", PI / 180.0), ("rad", 1.0)]);
pub(super) const SHARE: Dimension = of("4 %", &[("%", 0.01), ("pu", 1.0)]);
pub(super) const METRES: Dimension = of(
    "250 m",
    &[
        ("m", 1.0),
        ("km", 1e3),
        ("cm", 1e-2),
        ("mm", 1e-3),
        ("in", FOOT / 12.0),
        ("ft", FOOT),
        ("kft", 1e3 * FOOT),
        ("mi", 5280.0 * FOOT),
    ],
);
pub(super) const OHMS_PER_METRE: Dimension =
    Dimension { example: "0.3 ohm/km", is_per_length: true, ..OHMS };
pub(super) const FARADS_PER_METRE: Dimension = Dimension {
    example: "10 nF/km",
    units: &[("pF", 1e-12), ("nF", 1e-9), ("uF", 1e-6)],
    is_per_length: true,
};

impl Dimension {
    /// The SI value of a number with its unit, or what is wrong with it.
    pub(super) fn parse(self, text: &str) -> Result<f64, String> {
        let (number, unit) = split_number(text)?;
        let value = number * self.factor(unit)?;
        if value.is_finite() { Ok(value) } else { Err("is out of range".to_owned()) }
    }

    /// The SI value of one `unit`.
    pub(super) fn factor(self, unit: &str) -> Result<f64, String> {
        let unit = unit.trim();
        if unit.is_empty() {
            return Err("has no unit".to_owned());
        }
        let factor = match (self.is_per_length, unit.replace(" per ", "/").split_once('/')) {
            (true, Some((above, below))) => {
                self.find(above).zip(METRES.find(below)).map(|(above, below)| above / below)
            }
            (false, None) => self.find(unit),
            _ => None,
        };
        factor.ok_or_else(|| format!("has the unknown unit `{unit}`"))
    }

    /// How to write one.
    pub(super) fn remedy(self) -> String {
        let names = |of: Self| Vec::from_iter(of.units.iter().map(|(name, _)| *name)).join(", ");
        let per =
            if self.is_per_length { format!(" per {}", names(METRES)) } else { String::new() };
        format!("write it like \"{}\", in one of: {}{per}", self.example, names(self))
    }

    fn find(self, unit: &str) -> Option<f64> {
        // Case is forgiven, except where it tells milli from mega.
        let is_milli = unit.starts_with("mW") || unit.starts_with("mV");
        let known = self.units.iter().find(|(name, _)| !is_milli && plain(name) == plain(unit));
        known.map(|&(_, factor)| factor)
    }
}

/// A unit without the differences in how people type it.
fn plain(unit: &str) -> String {
    let unit = unit.to_lowercase().replace('ω', "ohm").replace(['µ', 'μ'], "u");
    let unit = unit.replace(|c: char| c.is_whitespace() || "*·-.".contains(c), "");
    let short = match unit.as_str() {
        "ohms" => "ohm",
        "°" | "degrees" => "deg",
        "feet" => "ft",
        "mile" | "miles" => "mi",
        other => other,
    };
    short.to_owned()
}

//! GridLAB-D's units: products and quotients of named ones, such as `Ohm/mile` or `degF.sf.h/Btu`.

use gridwitness_sim_core::quantity::GALLON;

/// Powers of length, power, time, temperature and current. Money has none.
type Dimension = [i32; 5];

const PLAIN: Dimension = [0; 5];
const LENGTH: Dimension = [1, 0, 0, 0, 0];
const POWER: Dimension = [0, 1, 0, 0, 0];
const ENERGY: Dimension = [0, 1, 1, 0, 0];
const TIME: Dimension = [0, 0, 1, 0, 0];
const TEMPERATURE: Dimension = [0, 0, 0, 1, 0];

/// The names of a unit, and its size in SI.
const UNITS: &[(&str, f64, Dimension)] = &[
    ("1 pu unit $", 1.0, PLAIN),
    ("%", 0.01, PLAIN),
    ("deg", 1.0, PLAIN),
    ("rad", 180.0 / std::f64::consts::PI, PLAIN),
    ("m", 1.0, LENGTH),
    ("in inch", 0.0254, LENGTH),
    ("ft feet", 0.3048, LENGTH),
    ("yd", 0.9144, LENGTH),
    ("mile miles mi", 1609.344, LENGTH),
    ("sf", 0.3048 * 0.3048, [2, 0, 0, 0, 0]),
    ("cf", 0.3048 * 0.3048 * 0.3048, [3, 0, 0, 0, 0]),
    ("cfm", 0.3048 * 0.3048 * 0.3048 / 60.0, [3, 0, -1, 0, 0]),
    ("gal", GALLON, [3, 0, 0, 0, 0]),
    ("gpm", GALLON / 60.0, [3, 0, -1, 0, 0]),
    ("s sec", 1.0, TIME),
    ("min", 60.0, TIME),
    ("h hr", 3600.0, TIME),
    ("day d", 86_400.0, TIME),
    ("Hz", 1.0, [0, 0, -1, 0, 0]),
    ("W VA VAr VAR var", 1.0, POWER),
    ("ton", 12_000.0 * BTU / 3600.0, POWER),
    ("J", 1.0, ENERGY),
    ("Wh", 3600.0, ENERGY),
    ("Btu BTU", BTU, ENERGY),
    ("K degC", 1.0, TEMPERATURE),
    ("degF degR", 5.0 / 9.0, TEMPERATURE),
    ("A", 1.0, [0, 0, 0, 0, 1]),
    ("V", 1.0, [0, 1, 0, 0, -1]),
    ("Ohm ohm Ohms ohms", 1.0, [0, 1, 0, 0, -2]),
    ("S", 1.0, [0, -1, 0, 0, 2]),
    ("F", 1.0, [0, -1, 1, 0, 2]),
    ("H", 1.0, [0, 1, 1, 0, -2]),
];
const BTU: f64 = 1_055.055_852_62;
const PREFIXES: [(char, f64); 8] = [
    ('G', 1e9),
    ('M', 1e6),
    ('k', 1e3),
    ('c', 1e-2),
    ('m', 1e-3),
    ('u', 1e-6),
    ('n', 1e-9),
    ('p', 1e-12),
];

/// Takes a number from one unit to another. Only temperatures have an offset.
pub(super) struct Conversion {
    pub(super) factor: f64,
    pub(super) offset: f64,
}

impl Conversion {
    /// There is none if a unit is unknown, or if the two measure different things.
    pub(super) fn between(written: &str, wanted: &str) -> Option<Self> {
        let written = match written.to_lowercase().as_str() {
            "°c" | "℃" | "degc" => "degC",
            "°f" | "℉" | "degf" => "degF",
            _ => written,
        };
        if written.is_empty() || written == wanted {
            return Some(Self { factor: 1.0, offset: 0.0 });
        }
        let ((from, dimension), (to, wanted_dimension)) = (compound(written)?, compound(wanted)?);
        let offset = (zero(written) - zero(wanted)) / to;
        (dimension == wanted_dimension).then_some(Self { factor: from / to, offset })
    }
}

/// Where a scale of temperature starts, in kelvin.
fn zero(unit: &str) -> f64 {
    match unit {
        "degC" => 273.15,
        "degF" => 459.67 * 5.0 / 9.0,
        _ => 0.0,
    }
}

/// All that follows the first `/` divides.
fn compound(unit: &str) -> Option<(f64, Dimension)> {
    let (above, below) = unit.split_once('/').unwrap_or((unit, ""));
    let (mut size, mut dimension) = (1.0, PLAIN);
    for (side, sign) in [(above, 1), (below, -1)] {
        for term in side.split(['*', '.', '/']).filter(|term| !term.is_empty()) {
            let (name, power) = term.split_once('^').unwrap_or((term, "1"));
            let power = sign * i32::from(power.parse::<i8>().ok()?);
            let (term_size, term_dimension) = prefixed(name)?;
            size *= libm::pow(term_size, power.into());
            for (total, part) in dimension.iter_mut().zip(term_dimension) {
                *total = total.saturating_add(part * power);
            }
        }
    }
    size.is_normal().then_some((size, dimension))
}

fn prefixed(name: &str) -> Option<(f64, Dimension)> {
    let plain = |name: &str| {
        let unit = UNITS.iter().find(|(names, ..)| names.split(' ').any(|known| known == name));
        unit.map(|&(_, size, dimension)| (size, dimension))
    };
    plain(name).or_else(|| {
        PREFIXES.iter().find_map(|&(prefix, scale)| {
            plain(name.strip_prefix(prefix)?).map(|(size, dimension)| (scale * size, dimension))
        })
    })
}

//! Physical quantities: SI inside, written with a metric or US unit in files.
//!
//! ```
//! use gridwitness_sim_core::quantity::Temperature;
//!
//! let setpoint: Temperature = "77 °F".parse()?;
//! assert_eq!(setpoint, Temperature(25.0));
//! # Ok::<(), gridwitness_sim_core::QuantityError>(())
//! ```

mod stored;
mod time_of_day;
mod unit;

use std::fmt;
use std::str::FromStr;

pub(crate) use self::stored::{TextVisitor, text_serde};
pub use self::time_of_day::TimeOfDay;
pub use self::unit::split_number;
pub(crate) use self::unit::split_unit;
use self::unit::{Unit, parse, plain, unit, write};

/// Metres in a foot.
pub const FOOT: f64 = 0.3048;
/// Joules in a British thermal unit (International Table).
pub const BTU: f64 = 1_055.055_852_62;
/// Watts in a Btu per hour.
pub const BTU_PER_HOUR: f64 = BTU / 3600.0;
/// Kelvins in a Fahrenheit degree.
pub const FAHRENHEIT_DEGREE: f64 = 5.0 / 9.0;
/// Cubic metres in a US gallon.
pub const GALLON: f64 = 3.785_411_784e-3;
/// Joules in a kilowatt-hour.
pub const KILOWATT_HOUR: f64 = 3.6e6;

/// Why a text is not a quantity, and how to write one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuantityError {
    problem: String,
    help: String,
}

impl QuantityError {
    pub(crate) fn new(problem: String, help: impl Into<String>) -> Self {
        Self { problem, help: help.into() }
    }
}

/// The problem, then the remedy on a line of its own, which survives the trip through serde.
impl fmt::Display for QuantityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.problem, self.help)
    }
}

impl std::error::Error for QuantityError {}

/// A value that is one SI number, so that it can be drawn from a distribution or range-checked.
pub trait Quantity: Copy + PartialOrd + fmt::Display + Send + Sync + 'static {
    /// The type of the gap between two values, such as a standard deviation.
    type Difference: Quantity;

    /// The quantity that is `value` in its SI unit.
    fn from_si(value: f64) -> Self;

    /// The value in its SI unit.
    fn si(self) -> f64;

    /// The quantity that is `number` of the unit spelt `unit`, which may be empty.
    fn in_unit(number: f64, unit: &str) -> Result<Self, QuantityError>;
}

impl Quantity for f64 {
    type Difference = Self;

    fn from_si(value: f64) -> Self {
        value
    }

    fn si(self) -> f64 {
        self
    }

    /// A percentage becomes a share, and a price becomes whole currency for each kWh.
    fn in_unit(number: f64, unit: &str) -> Result<Self, QuantityError> {
        let spelt = plain(unit);
        let divisor = match spelt.as_str() {
            "" | "-" | "pu" | "1/h" => Some(1.0),
            "%" | "pct" | "percent" => Some(100.0),
            price => {
                [("kwh", 1.0), ("mwh", 1e3), ("mwhr", 1e3)].into_iter().find_map(|(energy, kwh)| {
                    Some(
                        kwh * parts_of_currency(price.strip_suffix(energy)?.trim_end_matches('/'))?,
                    )
                })
            }
        };
        divisor.map(|divisor| number / divisor).ok_or_else(|| {
            let help = "write a plain number, a percentage, or a price per kWh or per MWh";
            QuantityError::new(format!("`{number} {unit}` has the unknown unit `{unit}`"), help)
        })
    }
}

/// How many of the money called `name` make one of its currency.
fn parts_of_currency(name: &str) -> Option<f64> {
    let is_code = name.len() == 3 && name.bytes().all(|letter| letter.is_ascii_alphabetic());
    match name {
        "c" | "¢" | "p" | "pence" => Some(100.0),
        _ if ["ct", "cts", "cent", "cents", "öre", "øre", "ore"].contains(&name) => Some(100.0),
        "" | "$" | "us$" | "€" | "£" | "¥" => Some(1.0),
        _ => is_code.then_some(1.0),
    }
}

macro_rules! quantities {
    ($($(#[$doc:meta])* $name:ident - $difference:ident, $example:literal, $units:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
        pub struct $name(pub f64);

        impl $name {
            const UNITS: &[Unit] = &$units;
        }

        impl Quantity for $name {
            type Difference = $difference;

            fn from_si(value: f64) -> Self {
                Self(value)
            }

            fn si(self) -> f64 {
                self.0
            }

            fn in_unit(number: f64, unit: &str) -> Result<Self, QuantityError> {
                let exact = Self::UNITS.iter().find(|known| known.spellings[0] == unit);
                match exact.or_else(|| Self::UNITS.iter().find(|known| known.is_spelt(unit))) {
                    Some(known) => Ok(Self(known.to_si(number))),
                    None => format!("{number} {unit}").trim_end().parse(),
                }
            }
        }

        impl FromStr for $name {
            type Err = QuantityError;

            fn from_str(text: &str) -> Result<Self, QuantityError> {
                parse(text, Self::UNITS, $example).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write(self.0, Self::UNITS, f)
            }
        }

        text_serde!($name, $example);
    )*};
}

const SQUARE_FOOT: f64 = FOOT * FOOT;

quantities! {
    /// A temperature, in degrees Celsius.
    Temperature - TemperatureDifference, "75 degF", [
        unit(&["degC", "celsius", "℃"], 1.0),
        Unit { spellings: &["degF", "fahrenheit", "℉"], scale: FAHRENHEIT_DEGREE, zero: 32.0 },
        Unit { spellings: &["K"], scale: 1.0, zero: 273.15 },
    ];
    /// The gap between two temperatures, in kelvins.
    TemperatureDifference - TemperatureDifference, "2 degF", [
        unit(&["degC", "celsius", "℃", "K"], 1.0),
        unit(&["degF", "fahrenheit", "℉"], FAHRENHEIT_DEGREE),
    ];
    /// Electric power or a flow of heat, in watts.
    Power - Power, "1.5 kW", [
        unit(&["W"], 1.0),
        unit(&["kW"], 1e3),
        unit(&["MW"], 1e6),
        unit(&["Btu/h", "Btu/hr", "Btuh"], BTU_PER_HOUR),
    ];
    /// Energy, in joules.
    Energy - Energy, "13.5 kWh", [
        unit(&["J"], 1.0),
        unit(&["kWh"], KILOWATT_HOUR),
        unit(&["Wh"], KILOWATT_HOUR / 1e3),
        unit(&["MWh"], KILOWATT_HOUR * 1e3),
    ];
    /// A volume, in cubic metres.
    Volume - Volume, "50 gal", [
        unit(&["m3", "m³"], 1.0),
        unit(&["L", "litre", "litres", "liter", "liters"], 1e-3),
        unit(&["gal", "gallon", "gallons"], GALLON),
    ];
    /// A flow of water, in cubic metres a second.
    Flow - Flow, "1.5 gpm", [
        unit(&["m3/s"], 1.0),
        unit(&["L/min", "lpm"], 1e-3 / 60.0),
        unit(&["L/s"], 1e-3),
        unit(&["gpm", "gal/min"], GALLON / 60.0),
    ];
    /// A length of time that can be drawn from a distribution, in seconds.
    Seconds - Seconds, "45min", [unit(&["s"], 1.0), unit(&["min"], 60.0), unit(&["h"], 3600.0)];
    /// Sunlight on a surface, in W/m².
    Irradiance - Irradiance, "300 W/m2", [
        unit(&["W/m2", "W m2"], 1.0),
        unit(&["kW/m2"], 1e3),
        unit(&["W/ft2", "W/sf"], 1.0 / SQUARE_FOOT),
        unit(&["Btu/(h ft2)", "Btu/h/ft2", "Btu/h/sf", "Btuh sf"], BTU_PER_HOUR / SQUARE_FOOT),
    ];
    /// A length, in metres.
    Length - Length, "8 ft", [
        unit(&["m"], 1.0),
        unit(&["km"], 1e3),
        unit(&["ft", "feet"], FOOT),
        unit(&["mi", "mile", "miles"], 5280.0 * FOOT),
    ];
    /// An area, in square metres.
    Area - Area, "2000 ft2", [unit(&["m2", "sqm"], 1.0), unit(&["ft2", "sqft", "sf"], SQUARE_FOOT)];
    /// Heat flow per degree, in watts per kelvin.
    Conductance - Conductance, "500 Btu/(h degF)", [
        unit(&["W/K", "W/degC"], 1.0),
        unit(&["Btu/(h degF)", "Btu/h/degF", "Btu/(degF h)"], BTU_PER_HOUR / FAHRENHEIT_DEGREE),
    ];
    /// Heat stored per degree, in joules per kelvin.
    HeatCapacity - HeatCapacity, "900 Btu/degF", [
        unit(&["J/K"], 1.0),
        unit(&["kJ/K"], 1e3),
        unit(&["MJ/K"], 1e6),
        unit(&["Btu/degF"], BTU / FAHRENHEIT_DEGREE),
    ];
    /// Heat stored per degree and unit of floor area, in J/(m² K).
    ArealHeatCapacity - ArealHeatCapacity, "2 Btu/(ft2 degF)", [
        unit(&["J/(m2 K)"], 1.0),
        unit(&["kJ/(m2 K)"], 1e3),
        unit(&["Btu/(ft2 degF)", "Btu/(degF ft2)"], BTU / FAHRENHEIT_DEGREE / SQUARE_FOOT),
    ];
    /// The R-value of a surface, in m² K/W.
    RValue - RValue, "19 ft2 degF h/Btu", [
        unit(&["m2 K/W", "K m2/W"], 1.0),
        unit(&["ft2 degF h/Btu", "h ft2 degF/Btu"], SQUARE_FOOT * FAHRENHEIT_DEGREE / BTU_PER_HOUR),
    ];
    /// The speed of a link, in bits per second.
    DataRate - DataRate, "1 Mb/s", [
        unit(&["b/s", "bit/s", "bps"], 1.0),
        unit(&["kb/s", "kbit/s", "kbps"], 1e3),
        unit(&["Mb/s", "Mbit/s", "Mbps"], 1e6),
        unit(&["Gb/s", "Gbit/s", "Gbps"], 1e9),
    ];
}

impl Temperature {
    /// The temperature that a Fahrenheit thermometer shows as `degrees`.
    pub const fn from_fahrenheit(degrees: f64) -> Self {
        Self((degrees - 32.0) * FAHRENHEIT_DEGREE)
    }

    /// The temperature in degrees Fahrenheit.
    pub const fn fahrenheit(self) -> f64 {
        self.0 / FAHRENHEIT_DEGREE + 32.0
    }
}

impl TemperatureDifference {
    /// A gap of `degrees` Fahrenheit degrees.
    pub const fn from_fahrenheit(degrees: f64) -> Self {
        Self(degrees * FAHRENHEIT_DEGREE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_type_them() {
        for text in ["77 degF", "77F", "77 °F", " 77 deg f ", "25 C", "298.15 K"] {
            assert!((text.parse::<Temperature>().unwrap().0 - 25.0).abs() < 1e-12, "{text}");
        }
        assert_eq!("−9 °F".parse(), Ok(TemperatureDifference(-5.0)));
        assert_eq!("1.5 KW".parse(), Ok(Power(1500.0)));
        assert_eq!("1e2 m²".parse(), Ok(Area(100.0)));
        assert_eq!("100 Mbps".parse(), Ok(DataRate(1e8)));
    }

    #[test]
    fn doubtful_text_is_refused() {
        for (text, why) in [
            ("5", "has no unit"),
            ("1,500 W", "has a comma"),
            ("5 mW", "unknown unit"),
            ("5 kWh", "unknown unit"),
            ("kW", "number"),
            ("1e999 W", "out of range"),
        ] {
            let error = text.parse::<Power>().unwrap_err().to_string();
            assert!(error.contains(why), "{text}: {error}");
        }
        assert!("1 MB/s".parse::<DataRate>().is_err());
    }

    #[test]
    fn writing_keeps_the_unit_and_every_bit() {
        assert_eq!("72 degF".parse::<Temperature>().unwrap().to_string(), "72 degF");
        assert_eq!("1200 ft2".parse::<Area>().unwrap().to_string(), "1200 ft2");
        for step in 0..1000 {
            let value = Temperature(f64::from(step).sqrt());
            assert_eq!(value.to_string().parse(), Ok(value));
        }
    }
}

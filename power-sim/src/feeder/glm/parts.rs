//! The three parts of a load, which a feeder's `load` and a house's `ZIPload` have alike.

use super::Read;
use crate::feeder::{Complex, LoadModel};
use crate::glm::Object;

/// The constant-power, constant-current or constant-impedance part of a load in a `.glm` file.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct GlmLoadPart {
    pub(super) name: &'static str,
    pub(super) unit: &'static str,
    pub(super) model: LoadModel,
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

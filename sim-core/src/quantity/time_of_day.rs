//! A reading of the clock, such as "17:30".

use std::fmt;
use std::str::FromStr;

use super::{Quantity, QuantityError, Seconds, text_serde};

/// The seconds since midnight. Hours from 24 on are those of the next day.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct TimeOfDay(pub f64);

impl Quantity for TimeOfDay {
    type Difference = Seconds;

    fn from_si(value: f64) -> Self {
        Self(value)
    }

    fn si(self) -> f64 {
        self.0
    }

    /// A table splits "17:30" into the number 17 and the rest.
    fn in_unit(number: f64, unit: &str) -> Result<Self, QuantityError> {
        format!("{number}{unit}").parse()
    }
}

impl FromStr for TimeOfDay {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let parts = text.trim().split(':').map(|part| part.parse::<u8>().ok().map(f64::from));
        match parts.collect::<Option<Vec<_>>>().as_deref() {
            Some(&[hours, minutes]) if minutes < 60.0 => Ok(Self(60.0 * (60.0 * hours + minutes))),
            Some(&[hours, minutes, seconds]) if minutes < 60.0 && seconds < 60.0 => {
                Ok(Self(60.0 * (60.0 * hours + minutes) + seconds))
            }
            _ => Err(QuantityError::new(
                format!("`{text}` is not a time of day"),
                "write it like \"17:30\", in quotes and on a 24-hour clock",
            )),
        }
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.round() as u64;
        write!(f, "{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
        if seconds.is_multiple_of(60) { Ok(()) } else { write!(f, ":{:02}", seconds % 60) }
    }
}

text_serde!(TimeOfDay, "17:30");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_back_and_refuses_what_is_no_clock_time() {
        for text in ["07:05", "25:00", "17:30:09"] {
            assert_eq!(text.parse::<TimeOfDay>().unwrap().to_string(), text);
        }
        assert_eq!(TimeOfDay::in_unit(7.0, ":30"), Ok(TimeOfDay(27_000.0)));
        for text in ["7", "7:60", "5:30 pm", "-1:00", ""] {
            assert!(text.parse::<TimeOfDay>().is_err(), "{text}");
        }
    }
}

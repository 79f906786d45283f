//! Reads and writes a number with its unit.

use std::fmt;

use super::QuantityError;

/// `si = (written - zero) * scale`. The first spelling is the one that is written.
pub(super) struct Unit {
    pub(super) spellings: &'static [&'static str],
    pub(super) scale: f64,
    pub(super) zero: f64,
}

pub(super) const fn unit(spellings: &'static [&'static str], scale: f64) -> Unit {
    Unit { spellings, scale, zero: 0.0 }
}

impl Unit {
    pub(super) fn to_si(&self, written: f64) -> f64 {
        (written - self.zero) * self.scale
    }

    pub(super) fn is_spelt(&self, text: &str) -> bool {
        // Case is forgiven, except where it tells milli from mega or bits from bytes.
        let ambiguous = text.starts_with("mW") || text.ends_with("B/s") || text.ends_with("Bps");
        !ambiguous && self.spellings.iter().any(|spelling| plain(spelling) == plain(text))
    }
}

/// A unit without the marks that people write in different ways.
pub(super) fn plain(unit: &str) -> String {
    let unit = format!(" {}", unit.to_lowercase())
        .replace(" per ", "/")
        .replace("deg", "")
        .replace('²', "2");
    unit.replace(|c: char| c.is_whitespace() || "°º^*·.()".contains(c), "")
}

/// Splits `"1.5e3 kW"` into its number and what follows.
pub(crate) fn split_unit(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let is_numeric = |at: usize| bytes.get(at).is_some_and(|b| b"0123456789+-.".contains(b));
    let is_exponent = |at: usize| matches!(bytes[at], b'e' | b'E') && is_numeric(at + 1);
    let end = (0..bytes.len()).find(|&at| !is_numeric(at) && !is_exponent(at));
    let (number, rest) = text.split_at(end.unwrap_or(text.len()));
    (number, rest.trim_start())
}

/// The number that `text` starts with and the unit after it, or what is wrong with it.
pub fn split_number(text: &str) -> Result<(f64, &str), &'static str> {
    let typed = text.trim().replace('−', "-");
    let (number, unit) = split_unit(&typed);
    if unit.starts_with(',') {
        return Err("has a comma, which could mark decimals or thousands");
    }
    let number = number.parse().map_err(|_| "does not start with a number")?;
    let start = text.trim().char_indices().rev().take(unit.chars().count()).last();
    Ok((number, start.map_or("", |(at, _)| &text.trim()[at..])))
}

pub(super) fn parse(text: &str, units: &[Unit], example: &str) -> Result<f64, QuantityError> {
    let refuse = |why: String| {
        let names: Vec<_> = units.iter().map(|unit| unit.spellings[0]).collect();
        let help = format!("write it like \"{example}\", in one of: {}", names.join(", "));
        QuantityError::new(format!("`{text}` {why}"), help)
    };
    let (written, name) = split_number(text).map_err(|why| refuse(why.into()))?;
    if name.is_empty() {
        return Err(refuse("has no unit".into()));
    }
    let unit = units.iter().find(|unit| unit.is_spelt(name));
    let si = unit.ok_or_else(|| refuse(format!("has the unknown unit `{name}`")))?.to_si(written);
    if si.is_finite() { Ok(si) } else { Err(refuse("is out of range".into())) }
}

/// Writes the shortest text that reads back as exactly `si`. The first unit is the SI one.
pub(super) fn write(si: f64, units: &[Unit], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let exact = units.iter().filter_map(|unit| {
        let rounded: f64 = format!("{:.12e}", si / unit.scale + unit.zero).parse().ok()?;
        (unit.to_si(rounded) == si).then(|| (rounded.to_string(), unit.spellings[0]))
    });
    let (number, name) = exact
        .min_by_key(|(number, _)| number.len())
        .unwrap_or_else(|| (si.to_string(), units[0].spellings[0]));
    write!(f, "{number} {name}")
}

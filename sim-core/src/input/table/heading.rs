//! What a heading names, and how far down a header may be: the same for tables and streamed logs.

use crate::quantity::{Area, Irradiance, Power, Quantity, Temperature};
use crate::{Diagnostic, composed};

/// The most rows above a header. Empty ones do not count.
pub const MAX_TITLES: usize = 49;
/// How many rows are searched, to tell a header that is too far down from none at all.
pub const SEARCHED_ROWS: usize = 1000;

/// The error, yet to be placed, for a header with more than [`MAX_TITLES`] rows above it.
pub fn too_many_titles(count: usize) -> Diagnostic {
    Diagnostic::new(format!(
        "there are {count} rows above this header, past the limit of {MAX_TITLES}"
    ))
    .help("remove the rows of titles and remarks")
}

/// A heading or the name of a column, without what people write in different ways.
#[derive(Clone, Debug)]
pub struct Heading {
    pub(crate) name: String,
    /// What it has in brackets after its name, or nothing.
    pub unit: String,
}

impl Heading {
    /// Reads one such as `Base load (kW)`.
    pub fn new(text: &str) -> Self {
        // East Asian keyboards have brackets of their own.
        let text = text.trim().replace(['（', '【'], "(").replace(['）', '】'], ")");
        let text = text.as_str();
        let bracketed = text.strip_suffix([')', ']']).and_then(|open| open.split_once(['(', '[']));
        let inside =
            || text.split_once('[').and_then(|(name, rest)| Some((name, rest.split_once(']')?)));
        let (name, (unit, rest)) = bracketed
            .map(|(name, unit)| (name, (unit, "")))
            .or_else(inside)
            .unwrap_or((text, ("", "")));
        Self { name: words(&[name, rest].join(" ")), unit: unit.trim().to_owned() }
    }

    /// Its name, as a key is written.
    pub fn key(&self) -> String {
        self.name.replace(' ', "_")
    }

    /// Whether it heads the column `wanted`. `Load (kW)` heads `load` and `load_kw`; `load_kw`
    /// heads `load` too, if `is_unit` knows its ending.
    pub fn heads(&self, wanted: &Self, is_unit: impl Fn(&str) -> bool) -> bool {
        let is_named = match self.name.strip_prefix(&wanted.name) {
            Some(rest) => rest.is_empty() || rest.strip_prefix(' ').is_some_and(is_unit),
            None => wanted.name == format!("{} {}", self.name, words(&self.unit)),
        };
        let is_other = !wanted.unit.is_empty() && !wanted.unit.eq_ignore_ascii_case(&self.unit);
        is_named && !is_other && !self.name.is_empty()
    }

    /// The error, yet to be placed, for a second column that heads this one.
    pub fn found_twice(&self) -> Diagnostic {
        Diagnostic::new(format!("there are two columns for `{}`", self.name))
            .help("remove or rename one")
    }
}

/// Whether `text` is a unit of anything that tables commonly hold, and not a remark.
pub(crate) fn is_unit(text: &str) -> bool {
    const OTHERS: &str = "wh kwh mwh gwh gw va kva mva kvah var kvar mvar kvarh v kv a";
    !text.is_empty()
        && (OTHERS.split(' ').any(|unit| unit.eq_ignore_ascii_case(text))
            || f64::in_unit(1.0, text).is_ok()
            || Power::in_unit(1.0, text).is_ok()
            || Temperature::in_unit(1.0, text).is_ok()
            || Irradiance::in_unit(1.0, text).is_ok()
            || Area::in_unit(1.0, text).is_ok())
}

/// Lower-case words with one space between them.
pub(super) fn words(text: &str) -> String {
    let text = composed(text).to_lowercase().replace(['_', '-'], " ");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

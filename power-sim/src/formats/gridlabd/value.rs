//! A property's value, read as whichever type its class gives it.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::diagnostic::{nearest, suggest};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Diagnostic, composed};
use num_complex::Complex64;

use super::preprocess::locate;
use super::units::Conversion;
use super::{Effect, Object, Property, Read, number};

/// One property of one [`Object`].
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    pub(super) object: Object<'a>,
    pub(super) property: &'a Property,
}

impl<'a> Value<'a> {
    /// The property's name.
    pub fn name(self) -> &'a str {
        &self.object.document.text[&self.property.name]
    }

    /// The value as it is written, less its quotes.
    pub fn text(self) -> &'a str {
        &self.object.document.text[&self.property.value]
    }

    /// A number in `unit`, which is the property's own in GridLAB-D and so that of a bare number.
    /// Units are spelled as there: `ft`, `Ohm/mile`, `Btu/degF/h`, or nothing for a plain number.
    ///
    /// The value may be arithmetic in brackets, or a draw such as `random.uniform(1, 2)`.
    pub fn number(self, unit: &str) -> Read<f64> {
        let (number, conversion) = self.measure(unit)?;
        Ok(number * conversion.factor + conversion.offset)
    }

    /// As [`Self::number`], for a difference of two temperatures.
    pub fn difference(self, unit: &str) -> Read<f64> {
        self.measure(unit).map(|(number, conversion)| number * conversion.factor)
    }

    /// As [`Self::number`], for `3+4j`, `3+4i`, `5+53.1d`, `5+0.927r` or a real number.
    pub fn complex(self, unit: &str) -> Read<Complex64> {
        match number::complex(self.text()) {
            Some((number, written)) => Ok(number * self.conversion(written, unit)?.factor),
            None => self.number(unit).map(Complex64::from),
        }
    }

    /// The meaning of the one of `choices` that is written, in any case.
    pub fn keyword<T: Copy>(self, choices: &[(&str, T)]) -> Read<T> {
        let choice = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(self.text()));
        choice.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let error = self.error(format!("`{}` cannot be `{}`", self.name(), self.text()));
            error.help(suggest(self.text(), choices.iter().map(|(word, _)| word)))
        })
    }

    /// `TRUE` or `FALSE`, or 1 or 0.
    pub fn flag(self) -> Read<bool> {
        self.keyword(&[("TRUE", true), ("FALSE", false), ("1", true), ("0", false)])
    }

    /// The object that is named, by name or `class:id`, or that is written in place.
    pub fn reference(self) -> Read<Object<'a>> {
        let document = self.object.document;
        let inline = self.property.inline.map(|index| document.object(index));
        inline.or_else(|| document.find(self.text())).ok_or_else(|| {
            let error = self.error(format!("there is no object `{}`", self.text()));
            match nearest(self.text(), document.objects().filter_map(Object::name)) {
                Some(name) => error.help(format!("did you mean `{name}`?")),
                None => error.help("define it, or include the file that does"),
            }
        })
    }

    /// The file that is named: from the model's folder if it is there, or else from this file's.
    pub fn path(self) -> PathBuf {
        locate(self.text(), self.place().0, &self.object.document.text.files()[0], Path::exists)
    }

    /// Lists the property as passed over, even if it was asked for.
    pub fn pass_over(self, effect: Effect, why: &str) {
        self.object.get(self.name());
        self.object.remark(self.property.name.start, Some(self.name()), effect, why);
    }

    /// Whether a reader has asked for it, or passed it over.
    pub(crate) fn is_used(self) -> bool {
        self.property.used.get()
    }

    /// Whether it is written before `other`.
    pub fn precedes(self, other: Self) -> bool {
        self.property.name.start < other.property.name.start
    }

    /// Its file and line.
    pub fn place(self) -> (&'a Path, usize) {
        self.object.document.text.place(self.property.name.start)
    }

    /// A diagnostic that points at the value.
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        self.object.document.text.error(&self.property.value, message)
    }

    fn measure(self, unit: &str) -> Read<(f64, Conversion)> {
        let (number, written) = number::real(self.text(), &|| self.key()).ok_or_else(|| {
            let error = self.error(format!("`{}` needs a number here", self.name()));
            match self.object.document.schedule(number::name(self.text())) {
                Some(_) => error.help("this property cannot follow a schedule: give it one value"),
                None => error.help("write it as `2.5`, `2.5 kW`, `(5/2)` or `random.uniform(2,3)`"),
            }
        })?;
        Ok((number, self.conversion(written, unit)?))
    }

    /// Fixes a draw by the model's seed, the object and the property.
    fn key(self) -> Key {
        let seed = self.object.document.globals().get("randomseed");
        let seed = seed.and_then(|seed| seed.text().parse().ok()).unwrap_or(1);
        let key = Key::new(seed);
        key.named(&composed(self.object.label())).named(self.name())
    }

    fn conversion(self, written: &str, unit: &str) -> Read<Conversion> {
        Conversion::between(written, unit).ok_or_else(|| {
            let error = self.error(format!("`{written}` is not a unit of `{}`", self.name()));
            match unit {
                "" => error.help("give a plain number"),
                _ => error.help(format!("give it in `{unit}`, which a bare number is")),
            }
        })
    }
}

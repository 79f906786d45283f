//! The properties of a feeder that players and schedules drive, and their values at one time.
//!
//! This crate knows no model's clock, so the caller works the values out.
//!
//! A property may have a `player` under its object, or be written as `schedule*2+5` or
//! `player.value*2`. A player's values may be complex and have units, and those of a switch are
//! `OPEN` and `CLOSED`. Where a scenario's `feeder.file` is the model itself, a player is listed as
//! changing results and a schedule is an error.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use super::network::{NODES, is_link};
use super::{Read, loads, switches};
use crate::feeder::Complex;
use crate::formats::gridlabd::units::Conversion;
use crate::formats::gridlabd::{Document, Effect, Object, Value, is_among, number};

/// Whether each word for the state of a switch or fuse means that it conducts.
const STATES: [(&str, bool); 6] = [
    ("CLOSED", true),
    ("OPEN", false),
    ("GOOD", true),
    ("BLOWN", false),
    ("1", true),
    ("0", false),
];

/// A property of a feeder's object that changes in time.
#[derive(Clone, Copy, Debug)]
pub struct GlmInput<'a> {
    /// The object.
    pub object: Object<'a>,
    /// The property's name.
    pub property: &'a str,
    /// The player under the object that drives it. With none, it is written as a multiple of a
    /// schedule or of a player's value.
    pub player: Option<Object<'a>>,
    /// What it acts on.
    pub kind: GlmInputKind,
    /// The unit of a bare number.
    pub unit: &'static str,
}

/// What a [`GlmInput`] acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlmInputKind {
    /// What a load draws.
    Load,
    /// The voltage of a swing bus.
    Voltage,
    /// The tap of a regulator.
    Tap,
    /// The state of a switch, fuse or capacitor, which is 1 if it conducts and otherwise 0.
    State,
}

impl<'a> GlmInput<'a> {
    /// All that a feeder can take from players and schedules, in the order of their objects.
    pub fn all(document: &'a Document) -> Read<Vec<Self>> {
        if !document.objects().any(is_link) {
            return Ok(Vec::new());
        }
        // Of two that drive one property the later counts, and a player outlasts a schedule.
        let mut inputs = BTreeMap::new();
        let mut add = |object: Object<'a>, property: &'a str, player| {
            if let Some((kind, unit)) = kind(object, property) {
                let input = Self { object, property, player, kind, unit };
                inputs.insert((object.index(), property.to_ascii_lowercase()), input);
            }
        };
        for object in document.objects().filter(|&it| it.is(NODES) || is_link(it)) {
            let driven = object.properties().filter(|&value| is_transform(value, document));
            driven.for_each(|value| add(object, value.name(), None));
        }
        for player in document.objects().filter(|object| object.is("player")) {
            if let Some((parent, property)) = player.parent()?.zip(player.peek("property")) {
                add(parent, property.text(), Some(player));
            }
        }
        Ok(inputs.into_values().collect())
    }

    /// The value in a line of its player's file: a real or complex number with any unit, or a state.
    pub fn parse(&self, text: &str) -> Option<Complex> {
        if self.kind == GlmInputKind::State {
            let state = STATES.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
            return state.map(|&(_, conducts)| f64::from(conducts).into());
        }
        let real = || number::literal(text).map(|(real, unit)| (real.into(), unit.trim()));
        let (value, unit) = number::complex(text).or_else(real)?;
        Some(value * Conversion::between(unit, self.unit)?.factor)
    }

    /// What a load that lacks the property has for it. That keeps the part of the load in being.
    fn unwritten(&self) -> Option<Complex> {
        let stem = |name: &str| name.to_ascii_lowercase().replace("_real", "").replace("_reac", "");
        let is_written = self.object.properties().any(|it| stem(it.name()) == stem(self.property));
        let is_power_factor = stem(self.property).contains("_pf_");
        (self.kind == GlmInputKind::Load && !is_written).then(|| f64::from(is_power_factor).into())
    }
}

fn kind(object: Object, property: &str) -> Option<(GlmInputKind, &'static str)> {
    const VOLTAGES: &str =
        "voltage_A voltage_B voltage_C voltage_1 voltage_2 positive_sequence_voltage";
    let is = |classes, names| object.is(classes) && is_among(property, names);
    if is(NODES, VOLTAGES) {
        Some((GlmInputKind::Voltage, "V"))
    } else if is("regulator", "tap_A tap_B tap_C") {
        Some((GlmInputKind::Tap, ""))
    } else if is("capacitor", "switchA switchB switchC")
        || is(switches::CLASSES, "phase_A_state phase_B_state phase_C_state")
        || is("fuse", "phase_A_status phase_B_status phase_C_status")
        || is_link(object) && is_among(property, "status")
    {
        Some((GlmInputKind::State, ""))
    } else {
        loads::unit(object, property).map(|unit| (GlmInputKind::Load, unit))
    }
}

fn is_transform(value: Value, document: &Document) -> bool {
    let mut words = value.text().split(['*', '+', '-', ' ']);
    words.any(|word| word.ends_with(".value") || document.schedule(word).is_some())
}

/// What some [`GlmInput`]s are at one time. All other properties are as they are written.
#[derive(Clone, Debug, Default)]
pub struct GlmValues<'a>(HashMap<usize, Vec<Driven<'a>>>);

#[derive(Clone, Debug)]
struct Driven<'a> {
    input: GlmInput<'a>,
    value: Complex,
    is_used: Cell<bool>,
}

/// An input with no value is one whose player has not yet begun.
impl<'a> FromIterator<(GlmInput<'a>, Option<Complex>)> for GlmValues<'a> {
    fn from_iter<I: IntoIterator<Item = (GlmInput<'a>, Option<Complex>)>>(all: I) -> Self {
        let mut values = Self::default();
        for (input, value) in all {
            if let Some(value) = value.or_else(|| input.unwritten()) {
                let driven = Driven { input, value, is_used: Cell::new(false) };
                values.0.entry(input.object.index()).or_default().push(driven);
            }
        }
        values
    }
}

impl GlmValues<'_> {
    fn of(&self, object: Object) -> impl Iterator<Item = &Driven<'_>> {
        self.0.get(&object.index()).into_iter().flatten()
    }

    /// The names of the properties of `object` that have a value here.
    pub(super) fn names(&self, object: Object) -> impl Iterator<Item = &str> {
        self.of(object).map(|driven| driven.input.property)
    }

    /// The value here of a property, which now counts as used.
    fn get(&self, object: Object, name: &str) -> Option<Complex> {
        let driven = self.of(object).find(|it| it.input.property.eq_ignore_ascii_case(name))?;
        driven.is_used.set(true);
        object.get(name);
        Some(driven.value)
    }

    pub(super) fn complex(&self, object: Object, name: &str, unit: &str) -> Read<Option<Complex>> {
        self.get(object, name).map_or_else(|| object.complex(name, unit), |it| Ok(Some(it)))
    }

    pub(super) fn number(&self, object: Object, name: &str, unit: &str) -> Read<Option<f64>> {
        self.get(object, name).map_or_else(|| object.number(name, unit), |it| Ok(Some(it.re)))
    }

    /// Whether a switch conducts.
    pub(super) fn state(&self, object: Object, name: &str) -> Read<Option<bool>> {
        let driven = self.get(object, name);
        driven.map_or_else(|| object.keyword(name, &STATES), |it| Ok(Some(it.re != 0.0)))
    }

    /// One complex variable, which has `names` for its whole and for its real and imaginary parts.
    /// Each changes what the ones before it gave, and driven ones come last.
    pub(super) fn variable(
        &self,
        object: Object,
        names: [&str; 3],
        unit: &str,
    ) -> Read<Option<Complex>> {
        let mut variable = None;
        for name in object.properties().map(Value::name).chain(self.names(object)) {
            let Some(at) = names.iter().position(|it| it.eq_ignore_ascii_case(name)) else {
                continue;
            };
            let sum: &mut Complex = variable.get_or_insert_default();
            match at {
                0 => *sum = self.complex(object, name, unit)?.unwrap_or_default(),
                1 => sum.re = self.number(object, name, unit)?.unwrap_or_default(),
                _ => sum.im = self.number(object, name, unit)?.unwrap_or_default(),
            }
        }
        Ok(variable)
    }

    /// Each property of `object` that has been read from here, as a file would have it.
    pub(super) fn written(&self, object: Object) -> impl Iterator<Item = (&str, String)> {
        self.of(object).filter(|it| it.is_used.get()).map(|Driven { input, value, .. }| {
            let text = match input.kind {
                GlmInputKind::State => STATES[usize::from(value.re == 0.0)].0.to_owned(),
                _ if value.im == 0.0 => value.re.to_string(),
                _ => format!("{}{:+}j", value.re, value.im),
            };
            (input.property, text)
        })
    }

    /// Lists the properties of `object` whose values here nothing has read.
    pub(super) fn pass_over_unused(&self, object: Object) {
        for Driven { input, .. } in self.of(object).filter(|it| !it.is_used.get()) {
            let (effect, why) = match input.kind {
                GlmInputKind::Load => (Effect::ChangesResults, loads::LACKS_PHASE),
                GlmInputKind::Voltage => (Effect::Harmless, "it is only the solver's first guess"),
                _ => (Effect::Harmless, "the object does not use that phase"),
            };
            object.get(input.property);
            object.pass_over_default(input.property, effect, why);
        }
    }
}

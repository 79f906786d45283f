//! The fields that runs have shown their messages to have, and what a `tamper` fault does to them.
//!
//! A number is added to or scaled, a flag is set either way, and a text is set to `"forged"` or to
//! nothing. Each field first gets two or three plain changes, such as a large step up and down.

use gridwitness_net_sim::{FaultSettings, Forgery};
use gridwitness_sim_core::observe::{Scalar, Symbol};

use super::draws::Draws;
use crate::simulation::forgery::Sample;

/// So many grains take a value past any likely limit on it.
const LARGE: i64 = 100_000;

/// In the order in which they were first seen.
#[derive(Default)]
pub(super) struct Fields(Vec<Field>);

impl Fields {
    /// Adds those of `samples` that are new. Some types of message come only after a fault.
    pub(super) fn learn(&mut self, samples: &[Sample]) {
        for &Sample { message, ref values } in samples {
            for &(name, example) in values {
                if self.of(message).all(|known| known.name != name) {
                    self.0.push(Field { message, name, example });
                }
            }
        }
    }

    pub(super) fn of(&self, message: &str) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(move |field| field.message == message)
    }

    /// The one that `fault` changes, if it is a tampering.
    pub(super) fn changed_by(&self, fault: &FaultSettings) -> Option<&Field> {
        let mut named = self.0.iter().filter(|field| fault.field.as_deref() == Some(field.name));
        named.find(|field| fault.message.as_ref().is_none_or(|message| message == field.message))
    }
}

pub(super) struct Field {
    message: &'static str,
    name: &'static str,
    /// The first value that it had, which gives its type and its order of magnitude.
    example: Scalar,
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Set(Scalar),
    Scale(f64),
    /// So many [grains](Field::exponent).
    Add(i64),
}

impl Field {
    /// The changes to try first. Numbers are not set, since their field may not hold the value.
    pub(super) fn plain_changes(&self) -> Vec<Change> {
        let text = |text| Change::Set(Scalar::Text(Symbol::new(text)));
        match self.example {
            Scalar::Bool(flag) => [!flag, flag].map(|it| Change::Set(Scalar::Bool(it))).into(),
            Scalar::Text(_) => ["forged", ""].map(text).into(),
            // It is often a counter or an identifier, whose neighbours are valid too.
            Scalar::Integer(_) => [1, -1, LARGE].map(Change::Add).into(),
            Scalar::Number(_) => [LARGE, -LARGE].map(Change::Add).into(),
        }
    }

    /// One of those or, for a number, a factor or a step of any of six orders of magnitude.
    pub(super) fn random_change(&self, draws: &mut Draws) -> Change {
        match self.example.number().map(|_| draws.below(4)) {
            None | Some(0) => *draws.pick(&self.plain_changes()),
            Some(1) => Change::Scale(*draws.pick(&[-1.0, 0.0, 0.5, 0.9, 1.1, 2.0, 100.0])),
            Some(_) => {
                let size = (1 + draws.below(9) as i64) * 10i64.pow(draws.below(6) as u32);
                Change::Add(size * draws.pick(&[1, -1]))
            }
        }
    }

    /// Has `fault` make this `change` to it, and no other.
    pub(super) fn write(&self, change: Change, fault: &mut FaultSettings) {
        fault.field = Some(self.name.to_owned());
        (fault.set, fault.scale, fault.add) = match change {
            Change::Set(value) => (Some(value), None, None),
            Change::Scale(factor) => (None, Some(factor), None),
            // A product would not be the number that these few digits name.
            Change::Add(grains) => {
                (None, None, format!("{grains}e{}", self.exponent()).parse().ok())
            }
        };
    }

    /// By how many grains `fault` changes its example, if that is a number before and after.
    pub(super) fn grains(&self, fault: &FaultSettings) -> Option<i64> {
        let forged = Forgery::new(fault).ok()?.apply(self.example);
        let step = fault.add.or_else(|| Some(forged.number()? - self.example.number()?))?;
        Some((step / libm::exp10(self.exponent().into())).round() as i64)
    }

    /// The least that a hunt adds to it, its grain, is ten to this power: 1 for an integer, and
    /// otherwise one in the example's third digit.
    fn exponent(&self) -> i32 {
        match self.example {
            Scalar::Number(0.0) => -2,
            Scalar::Number(number) => (libm::log10(number.abs()).floor() as i32 - 2).clamp(-99, 99),
            _ => 0,
        }
    }
}

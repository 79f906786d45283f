//! One home's row in a table of homes.

use indexmap::IndexMap;

use super::draft::{duration, quantity};

/// A home's settings, by their keys in a scenario.
#[derive(Default)]
pub(super) struct Row(pub(super) IndexMap<&'static str, Cell>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    /// With its unit.
    Number(f64, &'static str),
    Word(&'static str),
    Flag(bool),
}

impl Cell {
    /// As a scenario has it.
    pub(super) fn value(self) -> toml::Value {
        match self {
            Self::Number(seconds, "s") => duration(seconds),
            Self::Number(number, unit) => quantity(number, unit),
            Self::Word(word) => word.into(),
            Self::Flag(flag) => flag.into(),
        }
    }
}

impl Row {
    pub(super) fn set(&mut self, key: &'static str, number: f64, unit: &'static str) {
        self.0.insert(key, Cell::Number(number, unit));
    }

    /// Sets a key that has no value yet.
    pub(super) fn offer(&mut self, key: &'static str, number: Option<f64>, unit: &'static str) {
        if let Some(number) = number {
            self.0.entry(key).or_insert(Cell::Number(number, unit));
        }
    }

    pub(super) fn number(&self, key: &str) -> Option<f64> {
        match self.0.get(key)? {
            Cell::Number(number, _) => Some(*number),
            _ => None,
        }
    }
}

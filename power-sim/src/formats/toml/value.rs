//! What the values of a feeder file must be, with faults that name their keys.

use std::collections::HashMap;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Kind, Node};

use super::Read;
use super::units::Dimension;
use crate::feeder::Place;

/// Any value of the file.
#[derive(Clone, Debug)]
pub(super) struct Value<'a> {
    /// The last part of its key.
    pub(super) name: &'a str,
    key: String,
    node: &'a Node,
}

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    pub(super) whole: Value<'a>,
    entries: Vec<Value<'a>>,
}

impl<'a> Value<'a> {
    pub(super) fn root(node: &'a Node) -> Self {
        Self { name: "", key: String::new(), node }
    }

    pub(super) fn place(&self) -> Place {
        Place::new(&self.node.place.source, self.node.place.span.clone())
    }

    /// `problem` follows the key: "must be above zero".
    pub(super) fn error(&self, problem: impl AsRef<str>, help: impl Into<String>) -> Diagnostic {
        let subject =
            if self.key.is_empty() { "the feeder".to_owned() } else { format!("`{}`", self.key) };
        self.node.place.error(format!("{subject} {}", problem.as_ref())).help(help)
    }

    /// The values of a table whose keys the user chooses.
    pub(super) fn entries(&self) -> Read<Vec<Self>> {
        let Kind::Table(table) = &self.node.value else {
            let help = "put its keys under one [heading], or write { key = value }";
            return Err(self.error("must be a table", help));
        };
        let dot = if self.key.is_empty() { "" } else { "." };
        let entries = table.iter().map(|(name, node)| Self {
            name,
            key: format!("{}{dot}{name}", self.key),
            node,
        });
        Ok(entries.collect())
    }

    /// This as a table with no keys but `known`.
    pub(super) fn table(&self, known: &[&str]) -> Read<Table<'a>> {
        let entries = self.entries()?;
        match entries.iter().find(|entry| !known.contains(&entry.name)) {
            Some(unknown) => Err(unknown.error("is an unknown key", suggest(unknown.name, known))),
            None => Ok(Table { whole: self.clone(), entries }),
        }
    }

    pub(super) fn list(&self) -> Read<Vec<Self>> {
        let Kind::List(items) = &self.node.value else {
            return Err(self.error("must be a list", "write it as [first, second, ...]"));
        };
        Ok(items.iter().map(|node| Self { node, ..self.clone() }).collect())
    }

    pub(super) fn text(&self) -> Read<&'a str> {
        match &self.node.value {
            Kind::Text(text) => Ok(text.trim()),
            _ => Err(self.error("must be text", "put it in quotes")),
        }
    }

    pub(super) fn flag(&self) -> Read<bool> {
        match &self.node.value {
            Kind::Boolean(flag) => Ok(*flag),
            _ => Err(self.error("must be true or false", "write it without quotes")),
        }
    }

    pub(super) fn number(&self) -> Read<f64> {
        match self.node.value {
            Kind::Integer(whole) => Ok(whole as f64),
            Kind::Float(number) => Ok(number),
            _ => {
                Err(self
                    .error("must be a finite number", "write it like 0.25, with no quotes or unit"))
            }
        }
    }

    /// A plain number above zero.
    pub(super) fn ratio(&self) -> Read<f64> {
        self.above_zero(self.number()?)
    }

    /// A quantity of either sign, in its SI unit.
    pub(super) fn signed(&self, dimension: Dimension) -> Read<f64> {
        let parsed = match &self.node.value {
            Kind::Text(text) => dimension.parse(text),
            Kind::Integer(_) | Kind::Float(_) => Err("has no unit".to_owned()),
            _ => Err("must be a number with its unit".to_owned()),
        };
        parsed.map_err(|problem| self.error(problem, dimension.remedy()))
    }

    /// A quantity of zero or more.
    pub(super) fn amount(&self, dimension: Dimension) -> Read<f64> {
        let amount = Some(self.signed(dimension)?).filter(|&amount| amount >= 0.0);
        amount.ok_or_else(|| self.error("must not be negative", "remove the minus sign"))
    }

    /// A quantity above zero.
    pub(super) fn size(&self, dimension: Dimension) -> Read<f64> {
        self.above_zero(self.signed(dimension)?)
    }

    fn above_zero(&self, value: f64) -> Read<f64> {
        if value > 0.0 { Ok(value) } else { Err(self.error("must be above zero", "raise it")) }
    }

    /// The one of `choices` that this names, in any letter case.
    pub(super) fn choice<'c, T>(&self, choices: &'c [(&str, T)]) -> Read<&'c T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        chosen.map(|(_, choice)| choice).ok_or_else(|| {
            let help = suggest(text, choices.iter().map(|(name, _)| name));
            self.error(format!("cannot be `{text}`"), help)
        })
    }
}

/// Things that others refer to by name, in any letter case. There may be one for each line.
pub(super) struct Named<'a, T> {
    all: Vec<(&'a str, T)>,
    positions: HashMap<String, usize>,
}

impl<'a, T> Named<'a, T> {
    pub(super) fn new(all: Vec<(&'a str, T)>) -> Self {
        let positions = all.iter().map(|(name, _)| name.to_ascii_lowercase()).zip(0..).collect();
        Self { all, positions }
    }

    pub(super) fn get(&self, name: &Value<'_>) -> Read<&T> {
        match self.positions.get(&name.text()?.to_ascii_lowercase()) {
            Some(&position) => Ok(&self.all[position].1),
            None => name.choice(&self.all),
        }
    }
}

impl<'a> Table<'a> {
    pub(super) fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.entries.iter().find(|entry| entry.name == key)
    }

    pub(super) fn need(&self, key: &str) -> Read<&Value<'a>> {
        self.get(key).ok_or_else(|| self.whole.error(format!("has no `{key}`"), "add it"))
    }

    /// What `read` makes of the value at `key`, if there is one.
    pub(super) fn maybe<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Value<'a>) -> Read<T>,
    ) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The quantity of zero or more at `key`; zero if it is left out.
    pub(super) fn or_zero(&self, key: &str, dimension: Dimension) -> Read<f64> {
        self.get(key).map_or(Ok(0.0), |value| value.amount(dimension))
    }

    /// The ratio at `key`; `default` if it is left out.
    pub(super) fn ratio_or(&self, key: &str, default: f64) -> Read<f64> {
        self.get(key).map_or(Ok(default), Value::ratio)
    }

    /// Which of several `ways` to say one thing this table takes: each is a set of keys.
    pub(super) fn way(&self, ways: &[&[&str]]) -> Read<Option<usize>> {
        let given = ways.iter().map(|keys| keys.iter().find_map(|key| self.get(key)));
        let mut given = given.enumerate().filter_map(|(way, value)| Some((way, value?)));
        match (given.next(), given.next()) {
            (Some((_, first)), Some((_, second))) => {
                Err(second.error(format!("cannot go with `{}`", first.name), "remove one of them"))
            }
            (only, _) => Ok(only.map(|(way, _)| way)),
        }
    }

    /// What `read` makes of each entry of the table at `key`.
    pub(super) fn each<T>(
        &self,
        key: &str,
        read: impl FnMut(&Value<'a>) -> Read<T>,
    ) -> Read<Vec<T>> {
        let entries = self.maybe(key, Value::entries)?.unwrap_or_default();
        let mut names = std::collections::HashSet::new();
        if let Some(twin) = entries.iter().find(|entry| !names.insert(entry.name.to_lowercase())) {
            return Err(twin.error("differs from another name only in letter case", "rename one"));
        }
        entries.iter().map(read).collect()
    }
}

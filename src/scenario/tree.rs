//! Settings as they were written: TOML values that remember where they came from.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source, composed};
use indexmap::IndexMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A stretch of a scenario file or of a `--set` argument.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) source: Source,
    pub(super) span: Range<usize>,
}

impl Place {
    pub(super) fn text(&self) -> &str {
        &self.source.text()[self.span.clone()]
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.span.clone(), message)
    }
}

/// A value, with the places of its key and of itself.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) key: Place,
    pub(super) place: Place,
    pub(super) value: Value,
}

/// Dates are kept as text, so that quoting one makes no difference.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    Integer(i128),
    Float(f64),
    Boolean(bool),
    List(Vec<Node>),
    Table(IndexMap<String, Node>),
}

impl Node {
    /// Parses a whole file.
    pub(super) fn document(source: &Source) -> Result<Self, Diagnostic> {
        let table = DeTable::parse(source.text()).map_err(|error| syntax(source, 0, &error))?;
        Self::new(source, 0, 0..0, Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    /// Parses the one value that is at `place`.
    pub(super) fn inline(key: Range<usize>, place: &Place) -> Result<Self, Diagnostic> {
        let (source, offset) = (&place.source, place.span.start);
        let value = DeValue::parse(place.text()).map_err(|error| syntax(source, offset, &error))?;
        Self::new(source, offset, key, value)
    }

    /// The spans in `parsed` count from byte `offset` of `source`.
    fn new(
        source: &Source,
        offset: usize,
        key: Range<usize>,
        parsed: Spanned<DeValue<'_>>,
    ) -> Result<Self, Diagnostic> {
        let shift = |span: Range<usize>| span.start + offset..span.end + offset;
        let place = Place { source: source.clone(), span: shift(parsed.span()) };
        let too_large = || place.error("this number is out of range").help("use a smaller one");
        let value = match parsed.into_inner() {
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Datetime(date) => Value::Text(date.to_string()),
            DeValue::Boolean(flag) => Value::Boolean(flag),
            DeValue::Integer(number) => Value::Integer(
                i128::from_str_radix(number.as_str(), number.radix()).map_err(|_| too_large())?,
            ),
            DeValue::Float(number) => match number.as_str().parse::<f64>() {
                Ok(number) if number.is_finite() => Value::Float(number),
                _ => Err(place.error("this is not a finite number").help("use an ordinary one"))?,
            },
            DeValue::Array(items) => Value::List(
                (items.into_iter())
                    .map(|item| Self::new(source, offset, shift(item.span()), item))
                    .collect::<Result<_, _>>()?,
            ),
            DeValue::Table(table) => {
                let mut entries = IndexMap::new();
                for (name, item) in table {
                    let node = Self::new(source, offset, shift(name.span()), item)?;
                    let name = composed(name.into_inner()).into_owned();
                    if let Some(twin) = entries.insert(name, node) {
                        let error = twin.key.error("this name is given twice");
                        return Err(error.help("remove one; they differ in how accents are stored"));
                    }
                }
                Value::Table(entries)
            }
        };
        Ok(Self { key: Place { source: source.clone(), span: key }, place, value })
    }

    /// The entry of a table, or the item of a list, that `name` names.
    pub(super) fn get(&self, name: &str) -> Option<&Self> {
        match &self.value {
            Value::Table(entries) => entries.get(name),
            Value::List(items) => items.get(name.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The value at `key` or, if that was left to its default, its nearest parent that was given.
    pub(super) fn nearest(&self, key: &[impl AsRef<str>]) -> Option<&Self> {
        let (first, rest) = key.split_first()?;
        let child = self.get(first.as_ref())?;
        child.nearest(rest).or(Some(child))
    }

    pub(super) fn as_table(&self) -> Option<&IndexMap<String, Self>> {
        match &self.value {
            Value::Table(entries) => Some(entries),
            _ => None,
        }
    }
}

/// Explains an error in the TOML that starts at byte `offset` of `source`.
pub(crate) fn syntax(source: &Source, offset: usize, error: &toml::de::Error) -> Diagnostic {
    let span = error.span().unwrap_or_default();
    source.toml_error(span.start + offset..span.end + offset, error.message())
}

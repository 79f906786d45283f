//! Reads TOML tables so that every fault has a place and a remedy.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source, composed};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A string and where the file has it.
#[derive(Clone, Debug)]
pub struct Text {
    /// What it says, without quotes or escapes.
    pub text: String,
    /// Its bytes in the file.
    pub span: Range<usize>,
}

impl Text {
    /// The error for a key that is none of the `known`.
    pub fn unknown_key(
        &self,
        source: &Source,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Diagnostic {
        let Self { text, span } = self;
        source.error(span.clone(), format!("unknown key `{text}`")).help(suggest(text, known))
    }

    /// The same with its accents composed.
    pub(crate) fn composed(self) -> Self {
        Self { text: composed(self.text).into(), ..self }
    }
}

/// A table of a file.
pub struct Table<'a> {
    /// The file.
    pub source: &'a Source,
    /// Its header, or all of an inline table.
    pub(crate) span: Range<usize>,
    entries: DeTable<'a>,
}

/// A value in a [`Table`], not yet known to be of the right type.
#[derive(Clone)]
pub struct Value<'a> {
    source: &'a Source,
    key: String,
    value: Spanned<DeValue<'a>>,
}

impl<'a> Table<'a> {
    /// The table that is the whole of `source`.
    pub fn parse(source: &'a Source) -> Result<Self, Diagnostic> {
        let entries = DeTable::parse(source.text()).map_err(|error| {
            source.toml_error(error.span().unwrap_or_default(), error.message())
        })?;
        Ok(Self { source, span: 0..0, entries: entries.into_inner() })
    }

    /// The values of `keys`, which must be the only ones in the table.
    pub fn take<const N: usize>(
        &self,
        keys: [&str; N],
    ) -> Result<[Option<Value<'a>>; N], Diagnostic> {
        let mut values = [const { None }; N];
        for (key, value) in self.entries() {
            let position = keys.iter().position(|known| *known == key.text);
            values[position.ok_or_else(|| key.unknown_key(self.source, keys))?] = Some(value);
        }
        Ok(values)
    }

    /// Each key and its value, in the file's order.
    pub fn entries(&self) -> impl Iterator<Item = (Text, Value<'a>)> {
        self.entries.iter().map(|(key, value)| {
            let key = Text { text: key.get_ref().to_string(), span: key.span() };
            let value = Value { source: self.source, key: key.text.clone(), value: value.clone() };
            (key, value)
        })
    }

    /// The error for a `key` that the table must have, with a line to add.
    pub fn missing(&self, key: &str, example: &str) -> Diagnostic {
        let error = self.source.error(self.span.clone(), format!("`{key}` is missing"));
        error.help(format!("add a line such as {example}"))
    }
}

impl<'a> Value<'a> {
    /// The string that it must be.
    pub fn text(self) -> Result<Text, Diagnostic> {
        match self.value.get_ref() {
            DeValue::String(text) => Ok(Text { text: text.to_string(), span: self.value.span() }),
            _ => Err(self.mistyped("a string", "put it in quotes")),
        }
    }

    /// The same with its accents composed, for a name or a pattern but not for a path.
    pub(crate) fn composed_text(self) -> Result<Text, Diagnostic> {
        self.text().map(Text::composed)
    }

    /// The boolean that it must be.
    pub fn flag(self) -> Result<bool, Diagnostic> {
        let flag = self.value.get_ref().as_bool();
        flag.ok_or_else(|| self.mistyped("true or false", "write it without quotes"))
    }

    /// The whole number that it is, if any.
    pub fn as_integer(&self) -> Option<i64> {
        let integer = self.value.get_ref().as_integer()?;
        i64::from_str_radix(integer.as_str(), integer.radix()).ok()
    }

    /// Whether it is a string.
    pub fn is_text(&self) -> bool {
        self.value.get_ref().is_str()
    }

    /// Whether it is a list.
    pub fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    /// Its bytes in the file.
    pub fn span(&self) -> Range<usize> {
        self.value.span()
    }

    /// The table that it must be.
    pub fn table(self) -> Result<Table<'a>, Diagnostic> {
        match self.value.get_ref() {
            DeValue::Table(entries) => {
                Ok(Table { source: self.source, span: self.value.span(), entries: entries.clone() })
            }
            _ => Err(self.mistyped("a table", "write it as { key = \"value\" }")),
        }
    }

    /// Reads each item of a list, which is written like `example`.
    pub fn list<T>(
        self,
        example: &str,
        mut item: impl FnMut(Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let DeValue::Array(values) = self.value.get_ref() else {
            return Err(self.mistyped("a list", &format!("write it as {example}")));
        };
        let values = values.iter().cloned();
        values
            .map(|value| item(Self { source: self.source, key: self.key.clone(), value }))
            .collect()
    }

    fn mistyped(&self, wanted: &str, help: &str) -> Diagnostic {
        let found = self.value.get_ref().type_str();
        let message = format!("`{}` needs {wanted} in place of this {found}", self.key);
        self.source.error(self.value.span(), message).help(help)
    }
}

/// The entries of a table that may be left out.
pub fn entries(table: Option<Value<'_>>) -> Result<Vec<(Text, Value<'_>)>, Diagnostic> {
    Ok(table.map(Value::table).transpose()?.iter().flat_map(Table::entries).collect())
}

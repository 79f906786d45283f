//! Reads TOML tables so that every fault has a place and a remedy.

use std::ops::Range;

use indexmap::IndexMap;

use super::{Kind, Node};
use crate::diagnostic::suggest;
use crate::{Diagnostic, Source, composed};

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
    pub fn composed(self) -> Self {
        Self { text: composed(self.text).into(), ..self }
    }
}

/// A table of a file.
pub struct Table<'a> {
    /// The file.
    pub source: &'a Source,
    /// Its header, or all of an inline table.
    pub span: Range<usize>,
    entries: IndexMap<String, Node>,
}

/// A value in a [`Table`], not yet known to be of the right type.
#[derive(Clone)]
pub struct Value<'a> {
    source: &'a Source,
    key: String,
    node: Node,
}

impl<'a> Table<'a> {
    /// The table that is the whole of `source`.
    pub fn parse(source: &'a Source) -> Result<Self, Diagnostic> {
        Value { source, key: String::new(), node: Node::document(source)? }.table()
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
        self.entries.iter().map(|(key, node)| {
            let value = Value { source: self.source, key: key.clone(), node: node.clone() };
            (Text { text: key.clone(), span: node.key.span.clone() }, value)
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
        match self.node.value {
            Kind::Text(text) => Ok(Text { text, span: self.node.place.span }),
            _ => Err(self.mistyped("a string", "put it in quotes")),
        }
    }

    /// The same with its accents composed, for a name or a pattern but not for a path.
    pub fn composed_text(self) -> Result<Text, Diagnostic> {
        self.text().map(Text::composed)
    }

    /// The boolean that it must be.
    pub fn flag(self) -> Result<bool, Diagnostic> {
        let Kind::Boolean(flag) = self.node.value else {
            return Err(self.mistyped("true or false", "write it without quotes"));
        };
        Ok(flag)
    }

    /// The whole number that it is, if any.
    pub fn as_integer(&self) -> Option<i64> {
        if let Kind::Integer(whole) = self.node.value { whole.try_into().ok() } else { None }
    }

    /// Whether it is a string.
    pub fn is_text(&self) -> bool {
        matches!(self.node.value, Kind::Text(_))
    }

    /// Whether it is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.node.value, Kind::List(_))
    }

    /// Its bytes in the file.
    pub fn span(&self) -> Range<usize> {
        self.node.place.span.clone()
    }

    /// The table that it must be.
    pub fn table(self) -> Result<Table<'a>, Diagnostic> {
        match self.node.value {
            Kind::Table(entries) => {
                Ok(Table { source: self.source, span: self.node.place.span, entries })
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
        let Kind::List(nodes) = self.node.value else {
            return Err(self.mistyped("a list", &format!("write it as {example}")));
        };
        nodes
            .into_iter()
            .map(|node| item(Self { source: self.source, key: self.key.clone(), node }))
            .collect()
    }

    fn mistyped(&self, wanted: &str, help: &str) -> Diagnostic {
        let found = match self.node.value {
            Kind::Text(_) => "string",
            Kind::Integer(_) => "integer",
            Kind::Float(_) => "float",
            Kind::Boolean(_) => "boolean",
            Kind::List(_) => "array",
            Kind::Table(_) => "table",
        };
        let message = format!("`{}` needs {wanted} in place of this {found}", self.key);
        self.source.error(self.node.place.span.clone(), message).help(help)
    }
}

/// The entries of a table that may be left out.
pub fn entries(table: Option<Value<'_>>) -> Result<Vec<(Text, Value<'_>)>, Diagnostic> {
    Ok(table.map(Value::table).transpose()?.iter().flat_map(Table::entries).collect())
}

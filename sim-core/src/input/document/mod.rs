//! TOML as it was written: values that remember where they came from.

mod typed;

use std::ops::Range;

use indexmap::IndexMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use typed::{Table, Text, Value, entries};

use crate::{Diagnostic, Source, composed};

/// A stretch of a file, or of an argument such as that of `--set`.
#[derive(Clone, Debug)]
pub struct Place {
    /// The text that it is in.
    pub source: Source,
    /// Its bytes there.
    pub span: Range<usize>,
}

impl Place {
    /// What is written there.
    pub fn text(&self) -> &str {
        &self.source.text()[self.span.clone()]
    }

    /// A diagnostic that points at it.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.span.clone(), message)
    }
}

/// A value, with the places of its key and of itself.
#[derive(Clone, Debug)]
pub struct Node {
    /// Where its key is.
    pub key: Place,
    /// Where it is.
    pub place: Place,
    /// What it is.
    pub value: Kind,
}

/// Dates are kept as text, so that quoting one makes no difference.
#[derive(Clone, Debug)]
pub enum Kind {
    /// A string or a date.
    Text(String),
    /// A whole number.
    Integer(i128),
    /// A finite number.
    Float(f64),
    /// True or false.
    Boolean(bool),
    /// An array.
    List(Vec<Node>),
    /// Entries, in the order of the file.
    Table(IndexMap<String, Node>),
}

impl Node {
    /// Parses a whole file.
    pub fn document(source: &Source) -> Result<Self, Diagnostic> {
        let table = DeTable::parse(source.text()).map_err(|error| source.toml_error(0, &error))?;
        Self::new(source, 0, 0..0, Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    /// Parses the one value that is at `place`.
    pub fn inline(key: Range<usize>, place: &Place) -> Result<Self, Diagnostic> {
        let (source, offset) = (&place.source, place.span.start);
        let value =
            DeValue::parse(place.text()).map_err(|error| source.toml_error(offset, &error))?;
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
            DeValue::String(text) => Kind::Text(text.into_owned()),
            DeValue::Datetime(date) => Kind::Text(date.to_string()),
            DeValue::Boolean(flag) => Kind::Boolean(flag),
            DeValue::Integer(number) => Kind::Integer(
                i128::from_str_radix(number.as_str(), number.radix()).map_err(|_| too_large())?,
            ),
            DeValue::Float(number) => match number.as_str().parse::<f64>() {
                Ok(number) if number.is_finite() => Kind::Float(number),
                _ => Err(place.error("this is not a finite number").help("use an ordinary one"))?,
            },
            DeValue::Array(items) => Kind::List(
                (items.into_iter())
                    .map(|item| Self::new(source, offset, shift(item.span()), item))
                    .collect::<Result<_, _>>()?,
            ),
            DeValue::Table(table) => {
                let mut entries = IndexMap::with_capacity(table.len());
                for (name, item) in table {
                    let node = Self::new(source, offset, shift(name.span()), item)?;
                    entries.insert(name.into_inner().into_owned(), node);
                }
                Kind::Table(entries)
            }
        };
        Ok(Self { key: Place { source: source.clone(), span: key }, place, value })
    }

    /// The same with the accents of all its keys [`composed`].
    pub fn with_composed_keys(mut self) -> Result<Self, Diagnostic> {
        self.compose_keys().map(|()| self)
    }

    fn compose_keys(&mut self) -> Result<(), Diagnostic> {
        let entries = match &mut self.value {
            Kind::List(items) => return items.iter_mut().try_for_each(Self::compose_keys),
            Kind::Table(entries) => entries,
            _ => return Ok(()),
        };
        if !entries.keys().all(|name| name.is_ascii()) {
            for (name, node) in std::mem::take(entries) {
                if let Some(twin) = entries.insert(composed(name).into_owned(), node) {
                    let error = twin.key.error("this name is given twice");
                    return Err(error.help("remove one; they differ in how accents are stored"));
                }
            }
        }
        entries.values_mut().try_for_each(Self::compose_keys)
    }

    /// The entry of a table, or the item of a list, that `name` names.
    pub fn get(&self, name: &str) -> Option<&Self> {
        match &self.value {
            Kind::Table(entries) => entries.get(name),
            Kind::List(items) => items.get(name.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The value at `key` or, if that was left to its default, its nearest parent that was given.
    pub fn nearest(&self, key: &[impl AsRef<str>]) -> Option<&Self> {
        let (first, rest) = key.split_first()?;
        let child = self.get(first.as_ref())?;
        child.nearest(rest).or(Some(child))
    }

    /// Its entries, if it is a table.
    pub fn as_table(&self) -> Option<&IndexMap<String, Self>> {
        match &self.value {
            Kind::Table(entries) => Some(entries),
            _ => None,
        }
    }
}

/// The keys at the top of `text`, as far as they can be made out if it is malformed.
pub fn top_keys(text: &str) -> Vec<String> {
    let table = DeTable::parse_recoverable(text).0.into_inner();
    table.into_iter().map(|(key, _)| key.into_inner().into_owned()).collect()
}

impl Source {
    /// Explains an `error` in the TOML that starts at byte `offset`.
    fn toml_error(&self, offset: usize, error: &toml::de::Error) -> Diagnostic {
        let (span, message) = (error.span().unwrap_or_default(), error.message());
        let span = span.start + offset..span.end + offset;
        let (before, after) = self.text().split_at(self.text().floor_char_boundary(span.start));
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line = self.text()[line_start..].lines().next().unwrap_or_default();
        // A comment after the fault may hold anything.
        let comment = after.find('#').map_or(line.len(), |at| before.len() - line_start + at);
        let code = &line[..comment.min(line.len())];
        let help = if line.contains('\r') {
            "save the file with LF or CRLF line endings"
        } else if code.contains(|mark: char| mark.is_whitespace() && !mark.is_ascii()) {
            "this line has a no-break or other special space: type a plain one"
        } else if code.contains(['\u{200b}', '\u{2060}', '\u{feff}']) {
            "this line has an invisible character: type it again"
        } else if message.contains("recurse") {
            "arrays and tables may be nested at most 80 deep"
        } else if message.contains("duplicate") {
            "give each key and each table once"
        } else if code.contains(['“', '”', '„', '‘', '’', '«', '»']) {
            "this line has curly quotes: type straight ones"
        } else if code.starts_with("```") {
            "remove the Markdown fence around the text"
        } else if before[line_start..].contains('\\') {
            "write a path with forward slashes, or between single quotes"
        } else if message.contains("key") && !before[line_start..].is_ascii()
            || after.starts_with(|letter: char| letter.is_alphabetic() && !letter.is_ascii())
        {
            "put a name that has accents in straight quotes, as in `\"Mühle\"`"
        } else {
            "write `key = value`, with text and quantities in straight quotes, as in \
             `duration = \"24h\"`, and numbers with a decimal point and no commas"
        };
        self.error(span, format!("this is not valid TOML: {message}")).help(help)
    }
}

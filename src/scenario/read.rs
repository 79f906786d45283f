//! Reads typed settings from the tree, keeping track of the key at which a value is refused.

use std::fmt;

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Kind, Node};
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error, Expected, MapAccess, SeqAccess,
    Unexpected, Visitor,
};

use super::set;

/// Reads the keys that `T` knows, and passes over those of other readers.
pub(super) fn settings<T: DeserializeOwned>(root: &Node) -> Result<T, Invalid> {
    T::deserialize(Setting(root)).map_err(|error| error.0)
}

#[derive(Clone, Copy)]
struct Setting<'de>(&'de Node);

impl<'de> Deserializer<'de> for Setting<'de> {
    type Error = DeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        match &self.0.value {
            Kind::Text(text) => visitor.visit_borrowed_str(text),
            Kind::Float(number) => visitor.visit_f64(*number),
            Kind::Boolean(flag) => visitor.visit_bool(*flag),
            Kind::Integer(number) => match (i64::try_from(*number), u64::try_from(*number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => Err(DeError::new("is out of range", "use a smaller number")),
            },
            Kind::Table(entries) => visitor.visit_map(Entries { rest: entries.iter(), at: None }),
            Kind::List(items) => {
                let mut access = Items { items, read: 0 };
                let value = visitor.visit_seq(&mut access)?;
                if access.read < items.len() {
                    let problem = format!("must be a list of {}, not {}", access.read, items.len());
                    return Err(DeError::new(problem, "remove the extra items"));
                }
                Ok(value)
            }
        }
    }

    /// `--set weather.file=2026` names a file, though it looks like a number.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        match self.0.value {
            Kind::Integer(_) | Kind::Float(_) if set::gave(&self.0.place) => {
                visitor.visit_str(self.0.place.text())
            }
            _ => self.deserialize_any(visitor),
        }
    }

    /// A resolved scenario has a number in quotes if it is too large for TOML.
    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        match &self.0.value {
            Kind::Text(text) if let (Ok(large), Err(_)) = (text.parse(), text.parse::<i64>()) => {
                visitor.visit_u64(large)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, DeError> {
        visitor.visit_newtype_struct(self)
    }

    /// Only a table will do, though serde would fill a struct from a list by position.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        let read = match self.0.value {
            Kind::Table(_) => return self.deserialize_any(visitor),
            Kind::List(_) => Err(DeError::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        };
        read.map_err(|DeError(Invalid { problem, help, .. })| match keys.first() {
            Some(key) => DeError::new(problem, format!("set keys of one table, such as `{key}`")),
            None => DeError::new(problem, help),
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        match &self.0.value {
            Kind::Text(text) => {
                let choice = choices.iter().find(|name| name.eq_ignore_ascii_case(text.trim()));
                visitor.visit_enum(BorrowedStrDeserializer::new(choice.unwrap_or(&&**text)))
            }
            Kind::Table(entries) if entries.len() == 1 => {
                let entries = Entries { rest: entries.iter(), at: None };
                visitor.visit_enum(MapAccessDeserializer::new(entries))
            }
            _ => {
                let help = format!("choose from `{}`", choices.join("`, `"));
                Err(DeError::new("must name one choice", help))
            }
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 f32 f64 char str bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier
    }
}

struct Entries<'de> {
    rest: indexmap::map::Iter<'de, String, Node>,
    at: Option<(&'de String, &'de Node)>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = DeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, DeError> {
        self.at = self.rest.next();
        self.at.map(|(name, _)| seed.deserialize(BorrowedStrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, DeError> {
        let (name, node) = self.at.expect("serde asks for a key before its value");
        seed.deserialize(Setting(node)).map_err(|error| error.under(name))
    }
}

struct Items<'de> {
    items: &'de [Node],
    read: usize,
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = DeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DeError> {
        let index = self.read;
        let Some(item) = self.items.get(index) else { return Ok(None) };
        self.read += 1;
        seed.deserialize(Setting(item)).map(Some).map_err(|error| error.under(&index.to_string()))
    }
}

/// A value that its reader cannot take. The key grows as the error travels outwards.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct DeError(pub(super) Invalid);

impl DeError {
    pub(super) fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self(Invalid::new("", problem, help))
    }

    pub(super) fn under(self, table: &str) -> Self {
        Self(self.0.under(table))
    }
}

impl Error for DeError {
    /// As with a diagnostic, the lines after the first are the remedy.
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let (problem, help) =
            message.rsplit_once('\n').unwrap_or((&message, "correct it, or leave the key out"));
        Self::new(format!("is not valid: {}", problem.replace('\n', " ")), help)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let (wanted, help) = describe(expected);
        let found = match found {
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Signed(number) => number.to_string(),
            Unexpected::Unsigned(number) => number.to_string(),
            Unexpected::Float(number) => format!("{number:?}"),
            Unexpected::Str(text) => format!("the text {text:?}"),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Self::new(format!("must be {wanted}, not {found}"), help)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        let (wanted, help) = describe(expected);
        Self::new(format!("must be {wanted}, not a list of {length}"), help)
    }

    fn unknown_variant(choice: &str, choices: &'static [&'static str]) -> Self {
        Self::new(format!("cannot be `{choice}`"), suggest(choice, choices))
    }

    fn unknown_field(key: &str, keys: &'static [&'static str]) -> Self {
        Self::new("does not belong here", suggest(key, keys)).under(key)
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new("is missing", format!("add `{key} = ...` to this table")).under(key)
    }
}

/// What is wanted and how to write it. Serde names Rust's own types by their Rust names.
fn describe(expected: &dyn Expected) -> (String, String) {
    let expected = expected.to_string();
    let whole = |least: i128, most: u64| {
        ("a whole number".to_owned(), format!("write one from {least} to {most}, without quotes"))
    };
    let plain = |wanted: &str, help: &str| (wanted.to_owned(), help.to_owned());
    let (least, kind) = expected.strip_prefix("a nonzero ").map_or((0, &*expected), |k| (1, k));
    match kind {
        "u8" => whole(least, u8::MAX.into()),
        "u16" => whole(least, u16::MAX.into()),
        "u32" => whole(least, u32::MAX.into()),
        "u64" | "usize" => whole(least, u64::MAX),
        "i8" | "i16" | "i32" | "i64" | "isize" => plain("a whole number", "write it like 3 or -3"),
        "f32" | "f64" => plain("a number", "write it like 0.25, with no quotes or unit"),
        "a boolean" => plain("true or false", "write it in lower case, without quotes"),
        "a string" => plain("text", "put it in quotes"),
        "path string" => plain("a file's path", "put it in quotes"),
        "a sequence" => plain("a list", "write it whole, as [first, second, ...]"),
        _ if kind == "a map" || kind.starts_with("struct ") || kind.contains("enum ") => {
            plain("a table", "put its keys under one [heading], or write { key = value }")
        }
        _ => match kind
            .strip_prefix("an array of length ")
            .or(kind.strip_prefix("a tuple of size "))
        {
            Some(length) => (format!("a list of {length}"), "write it in [ ], with commas".into()),
            None => (expected.clone(), format!("write {expected}")),
        },
    }
}

//! Serde's complaints about a value, put in the words of someone who writes scenarios.

use std::fmt;

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::diagnostic::suggest;
use serde::de::{Error, Expected, Unexpected};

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

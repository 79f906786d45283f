//! `[types]`, and types where they are used.

use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::expr::Expr;
use gridwitness_verifier::mapping::table::{self, Text};

use super::{check_name, entries, texts};
use crate::Value;
use crate::net::{Net, Type};

const BUILT_IN: [(&str, Type); 3] =
    [("Bool", Type::Bool), ("Int", Type::Integer), ("String", Type::Text)];

/// Gives `net` the types of `table`. Each may name those above it.
pub(crate) fn read_types(net: &mut Net, table: Option<table::Value<'_>>) -> Result<(), Diagnostic> {
    for (name, value) in entries(table)? {
        check_name(&net.source, &name, "a type")?;
        if find(net, &name.text).is_some() || net.constants.contains_key(&name.text) {
            let problem = format!("`{}` is already a type or a constant", name.text);
            return Err(net.source.error(name.span, problem).help("choose another name"));
        }
        let values = match value.is_text() {
            true => Piece::of(&value.text()?).values(net)?,
            false => enumeration(net, value)?,
        };
        net.types.insert(name.text, values);
    }
    Ok(())
}

fn enumeration(net: &Net, list: table::Value<'_>) -> Result<Type, Diagnostic> {
    let mut names = Vec::new();
    for Text { text, span } in list.list(r#"["idle", "busy"], or as "1..5""#, table::Value::text)? {
        if names.contains(&text) {
            return Err(net
                .source
                .error(span, format!("`{text}` is listed twice"))
                .help("drop one"));
        }
        names.push(text);
    }
    Ok(Type::Enumeration(names))
}

/// The types of a token's fields.
pub(super) fn fields(net: &Net, value: table::Value<'_>) -> Result<Vec<Type>, Diagnostic> {
    texts(Some(value))?.iter().map(|text| Piece::of(text).values(net)).collect()
}

fn find(net: &Net, name: &str) -> Option<Type> {
    let built_in = BUILT_IN.into_iter().find(|(known, _)| *known == name);
    built_in.map(|(_, values)| values).or_else(|| net.types.get(name).cloned())
}

/// A stretch of a string, which can still be placed in the file.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    whole: &'a Text,
    start: usize,
    pub(super) text: &'a str,
}

impl<'a> Piece<'a> {
    pub(super) fn of(whole: &'a Text) -> Self {
        Self { whole, start: 0, text: &whole.text }.part(0..whole.text.len())
    }

    /// These bytes of it, without the blanks around them.
    fn part(self, bytes: Range<usize>) -> Self {
        let text = self.text[bytes.clone()].trim_start();
        Self { start: self.start + bytes.end - text.len(), text: text.trim_end(), ..self }
    }

    /// What is before and after the first `mark` that is not in quotes.
    pub(super) fn split(self, mark: &str) -> Option<(Self, Self)> {
        let mut quote = None;
        let (at, _) = self.text.char_indices().find(|&(at, character)| {
            quote = match (quote, character) {
                (None, '"' | '\'') => Some(character),
                (Some(open), _) if open == character => None,
                _ => quote,
            };
            quote.is_none() && self.text[at..].starts_with(mark)
        })?;
        Some((self.part(0..at), self.part(at + mark.len()..self.text.len())))
    }

    /// What follows, if it begins with `word` and a blank.
    pub(super) fn after(self, word: &str) -> Option<Self> {
        let rest = self.text.strip_prefix(word)?;
        rest.starts_with(char::is_whitespace).then(|| self.part(word.len()..self.text.len()))
    }

    /// Its bytes in the file. Escapes shift the offsets, so a string that has any is marked whole.
    pub(super) fn span(self, net: &Net) -> Range<usize> {
        let Text { text, span } = self.whole;
        let start =
            net.source.text()[span.clone()].find(text).map(|at| span.start + at + self.start);
        start.map_or(span.clone(), |start| start..start + self.text.len())
    }

    pub(super) fn error(self, net: &Net, problem: impl Into<String>) -> Diagnostic {
        net.source.error(self.span(net), problem)
    }

    pub(super) fn expression(self, net: &Net) -> Result<Expr, Diagnostic> {
        Expr::parse_in(&net.source, self.span(net), self.text)
    }

    /// The type that it names or spells out, as `Seat` or `0..n - 1`.
    pub(super) fn values(self, net: &Net) -> Result<Type, Diagnostic> {
        if let Some((first, last)) = self.split("..") {
            let bound = |piece: Self| integer(net, &piece.expression(net)?);
            return Ok(Type::Range(bound(first)?..=bound(last)?));
        }
        find(net, self.text).ok_or_else(|| {
            let known = BUILT_IN.map(|(name, _)| name).into_iter();
            let help = match self.text.contains(',') {
                true => r#"list the fields of a token as ["Int", "Bool"]"#.to_owned(),
                false => suggest(self.text, known.chain(net.types.keys().map(String::as_str))),
            };
            self.error(net, format!("unknown type `{}`", self.text)).help(help)
        })
    }
}

/// The value of an expression over constants, which must be a whole number.
pub(super) fn integer(net: &Net, expr: &Expr) -> Result<i64, Diagnostic> {
    match net.evaluate(expr)? {
        Value::Integer(integer) => Ok(integer),
        other => {
            let problem = format!("expected an integer, but this is {}", other.kind());
            Err(net.source.error(expr.span.clone(), problem).help("use numbers and constants"))
        }
    }
}

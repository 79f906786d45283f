//! Cuts the text of a handler into statements and braces, each with its place in the file.

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::Expr;
use gridwitness_verifier::mapping::table::Text;

/// A brace, a statement, or a part of one.
#[derive(Clone, Debug)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    pub(super) span: Range<usize>,
}

/// The pieces of `script`, without its comments.
pub(super) fn pieces<'a>(source: &Source, script: &'a Text) -> Vec<Piece<'a>> {
    // Line ends and escapes shift the offsets, so each piece is sought after the one before.
    let mut rest = script.span.clone();
    let place = |text: &'a str| {
        let Some(offset) = source.text()[rest.clone()].find(text) else {
            return Piece { text, span: script.span.clone() };
        };
        rest.start += offset + text.len();
        Piece { text, span: rest.start - text.len()..rest.start }
    };
    let all = script.text.lines().flat_map(cut).map(str::trim).filter(|text| !text.is_empty());
    all.map(place).filter(|piece| !piece.text.starts_with(['#', ';'])).collect()
}

fn cut(line: &str) -> Vec<&str> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, symbol) in line.char_indices() {
        match (quote, symbol) {
            (None, '"' | '\'') => quote = Some(symbol),
            (Some(open), _) if open == symbol => quote = None,
            (None, '{' | '}' | ';') => {
                parts.extend([&line[start..at], &line[at..=at]]);
                start = at + 1;
            }
            (None, '#') => {
                parts.extend([&line[start..at], &line[at..]]);
                return parts;
            }
            _ => {}
        }
    }
    parts.push(&line[start..]);
    parts
}

impl Piece<'_> {
    /// What follows `keyword`, if that is its first word.
    pub(super) fn after(&self, keyword: &str) -> Option<Self> {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let rest = self.text.strip_prefix(keyword).filter(|rest| !rest.starts_with(is_in_word))?;
        Some(self.part(self.text.len() - rest.len()..self.text.len()))
    }

    /// The two sides of its `=`, if it is an assignment.
    pub(super) fn sides(&self) -> Option<(Self, Self)> {
        let (left, right) = self.text.split_once('=')?;
        let compares = left.ends_with(['<', '>', '!']) || right.starts_with('=');
        (!compares).then(|| (self.part(0..left.len()), self.part(left.len() + 1..self.text.len())))
    }

    pub(super) fn expression(&self, source: &Source) -> Result<Expr, Diagnostic> {
        Expr::parse_in(source, self.span.clone(), self.text)
    }

    fn part(&self, range: Range<usize>) -> Self {
        let tail = self.text[range.clone()].trim_start();
        let (text, start) = (tail.trim_end(), self.span.start + range.end - tail.len());
        let is_placed = self.span.len() == self.text.len();
        Self { text, span: if is_placed { start..start + text.len() } else { self.span.clone() } }
    }
}

//! The `@name`s that `var` defines.

use std::collections::HashMap;
use std::ops::Range;

use gridwitness_sim_core::Source;

use super::Read;
use super::value::Word;

/// Far more than a value needs. Variables that are made of each other could otherwise grow without end.
const LONGEST: usize = 10_000;

#[derive(Default)]
pub(super) struct Variables(HashMap<String, String>);

impl Variables {
    pub(super) fn define(&mut self, Word { name, value }: &Word) -> Read {
        // With no value, `var` only shows one.
        let Some(name) = name else { return Ok(()) };
        if !name.text().starts_with('@') {
            return Err(name.is_not("a variable", "start its name with `@`"));
        }
        let text = self.expand(value.text());
        if text.len() > LONGEST {
            return Err(name
                .error(format!("`{name}` is longer than {LONGEST} bytes"))
                .help("shorten it"));
        }
        let is_list = value.is_bracketed() && !text.contains('{');
        self.0.insert(name.lowercase(), if is_list { format!("{{{text}}}") } else { text });
        Ok(())
    }

    /// The `line` of `source` with its variables filled in, as a source in which it keeps its number,
    /// and its span there. None if it has none to fill in.
    pub(super) fn fill(
        &self,
        source: &Source,
        line: Range<usize>,
    ) -> Option<(Source, Range<usize>)> {
        let text = &source.text()[line.clone()];
        let is_definition = text.get(..4).is_some_and(|it| it.eq_ignore_ascii_case("var "));
        if self.0.is_empty() || is_definition || !text.contains('@') {
            return None;
        }
        let before = source.text()[..line.start].matches('\n').count();
        let filled = "\n".repeat(before) + &self.expand(text);
        let span = before..filled.len();
        Some((Source::new(source.name(), filled), span))
    }

    fn expand(&self, text: &str) -> String {
        let mut parts = text.split('@');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, part| {
            let end =
                part.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(part.len());
            match self.0.get(&format!("@{}", part[..end].to_lowercase())) {
                Some(value) => done + value + &part[end..],
                None => done + "@" + part,
            }
        })
    }
}

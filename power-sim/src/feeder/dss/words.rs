//! Splits a script into lines, and a line into `name=value` pairs and bare values.

use std::ops::Range;

use gridwitness_sim_core::Source;

use super::Read;
use super::value::Value;

/// A value, with the name before its `=` if it has one.
#[derive(Clone, Debug)]
pub(super) struct Word<'a> {
    pub(super) name: Option<Value<'a>>,
    pub(super) value: Value<'a>,
}

impl<'a> Word<'a> {
    /// What comes first.
    pub(super) fn head(&self) -> &Value<'a> {
        self.name.as_ref().unwrap_or(&self.value)
    }
}

/// The span of each line outside block comments, without the blanks in front.
pub(super) fn lines(source: &Source) -> Read<Vec<Range<usize>>> {
    let (mut lines, mut end, mut comment) = (Vec::new(), 0, None);
    for line in source.text().split_inclusive(['\n', '\r']) {
        end += line.len();
        // Joining files leaves byte-order marks inside, and DOS editors end with a control-Z.
        let line = line.trim_start_matches(|c| is_blank(c) || matches!(c, '\u{feff}' | '\u{1a}'));
        let start = end - line.len();
        if comment.is_none() && !line.starts_with("/*") {
            lines.push(start..start + line.trim_end().len());
        } else if line.contains("*/") {
            comment = None;
        } else {
            comment.get_or_insert(start);
        }
    }
    comment.map_or(Ok(lines), |start| {
        Err(source.error(start..start + 2, "this comment never ends").help("close it with `*/`"))
    })
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == ','
}

/// The words of one line or one array, up to a comment.
pub(super) struct Words<'a> {
    source: &'a Source,
    rest: Range<usize>,
}

impl<'a> Words<'a> {
    pub(super) fn new(source: &'a Source, span: Range<usize>) -> Self {
        Self { source, rest: span }
    }

    fn text(&self) -> &'a str {
        &self.source.text()[self.rest.clone()]
    }

    fn skip_while(&mut self, is_skipped: fn(char) -> bool) {
        self.rest.start = self.rest.end - self.text().trim_start_matches(is_skipped).len();
    }

    /// The next bare or bracketed value.
    pub(super) fn value(&mut self) -> Read<Option<Value<'a>>> {
        self.skip_while(is_blank);
        let (text, start) = (self.text(), self.rest.start);
        let is_comment = |at: usize| text[at..].starts_with('!') || text[at..].starts_with("//");
        let closer = match text.chars().next() {
            None => return Ok(None),
            Some(_) if is_comment(0) => return Ok(None),
            Some('(') => ')',
            Some('[') => ']',
            Some('{') => '}',
            Some(quote @ ('"' | '\'')) => quote,
            Some('=') => {
                let error = self.source.error(start..start + 1, "this `=` has no name before it");
                return Err(error.help("write `name=value`"));
            }
            Some(first) => {
                let is_end = |&(at, c): &(usize, char)| {
                    is_blank(c) || c == '=' || is_comment(at) || (first == '~' && at > 0)
                };
                self.rest.start += text.char_indices().find(is_end).map_or(text.len(), |end| end.0);
                return Ok(Some(Value::new(self.source, start..self.rest.start, false)));
            }
        };
        let length = text[1..].find(closer).ok_or_else(|| {
            let error = self.source.error(start..start + 1, "this bracket or quote is not closed");
            error.help(format!("add `{closer}` on the same line"))
        })?;
        self.rest.start += length + 2;
        Ok(Some(Value::new(self.source, start + 1..start + 1 + length, true)))
    }

    pub(super) fn word(&mut self) -> Read<Option<Word<'a>>> {
        let Some(first) = self.value()? else { return Ok(None) };
        self.skip_while(char::is_whitespace);
        if !self.text().starts_with('=') {
            return Ok(Some(Word { name: None, value: first }));
        }
        self.rest.start += 1;
        let missing = || first.error(format!("`{first}` has no value")).help("write `name=value`");
        let value = self.value()?.ok_or_else(missing)?;
        // OpenDSS would give the digits after a decimal comma to the next property.
        let is_digit = |c: char| c.is_ascii_digit();
        let goes_on = self.text().strip_prefix(',').is_some_and(|rest| rest.starts_with(is_digit));
        if goes_on && value.text().parse::<i64>().is_ok() {
            let error = value.error(format!("the value of `{first}` has a comma in it"));
            return Err(error.help("write decimals with a point, and put a blank between values"));
        }
        Ok(Some(Word { name: Some(first), value }))
    }

    /// All that are left.
    pub(super) fn all(mut self) -> Read<Vec<Word<'a>>> {
        std::iter::from_fn(|| self.word().transpose()).collect()
    }
}

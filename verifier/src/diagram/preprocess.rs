//! From a file to the lines of its diagram: continued lines are joined, comments dropped, and the
//! part of PlantUML's preprocessor that substitutes text is run: macros, variables and `!ifdef`.

use gridwitness_sim_core::{Diagnostic, Source};
use rustc_hash::FxHashMap;

use super::{Place, pattern};

/// A line with something on it, trimmed.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) text: String,
    pub(super) place: Place,
}

/// The lines between `@startuml` and `@enduml`.
pub(super) fn read(source: &Source) -> Result<Vec<Line>, Diagnostic> {
    let is_start = |text: &str| pattern!(r"^[\s\u{{feff}}]*(?i:@startuml)").is_match(text);
    let is_end = |text: &str| pattern!(r"^\s*(?i:@enduml)").is_match(text);

    if source.text().contains('\r') && !source.text().contains('\n') {
        return Err(source
            .error(0..0, "the lines of this file end in bare carriage returns")
            .help("save it with LF or CRLF line endings"));
    }
    let mut rest = numbered(source.text());
    let Some((_, start)) = rest.find(|(text, _)| is_start(text)) else {
        return Err(source
            .error(0..0, "there is no diagram in this file")
            .help("put a PlantUML sequence diagram between the lines `@startuml` and `@enduml`"));
    };
    let mut lines: Vec<Line> = Vec::new();
    let mut continues = false;
    while let Some((text, place)) = rest.next() {
        if is_end(text) {
            return match rest.find(|(text, _)| is_start(text)) {
                Some((_, second)) => Err(second
                    .error(source, "this is a second diagram")
                    .help("give each diagram a file of its own")),
                None => without_comments(source, lines),
            };
        }
        let unfinished = text.trim_end().strip_suffix('\\').filter(|text| !text.ends_with('\\'));
        let text = unfinished.unwrap_or(text);
        match lines.last_mut().filter(|_| continues) {
            Some(line) => line.text.push_str(text),
            None => lines.push(Line { text: text.to_owned(), place }),
        }
        continues = unfinished.is_some();
    }
    Err(start.error(source, "this diagram has no end").help("add a last line `@enduml`"))
}

fn numbered(text: &str) -> impl Iterator<Item = (&str, Place)> {
    let mut end = 0;
    text.split('\n').enumerate().map(move |(index, line)| {
        let start = end + line.len() - line.trim_start().len();
        end += line.len() + 1;
        (line, Place { line: index + 1, span: start..start + line.trim().len() })
    })
}

/// As in PlantUML, a comment starts a line or, in the form `/' '/`, ends one.
fn without_comments(source: &Source, lines: Vec<Line>) -> Result<Vec<Line>, Diagnostic> {
    let mut kept = Vec::new();
    let mut open_comment = None;
    for Line { text, place } in lines {
        let mut text = text.trim();
        while open_comment.is_some() || text.starts_with("/'") {
            if open_comment.is_none() {
                open_comment = Some(place.clone());
                text = &text[2..];
            }
            let Some((_, after)) = text.split_once("'/") else { break };
            open_comment = None;
            text = after.trim_start();
        }
        if let Some((before, _)) = text.strip_suffix("'/").and_then(|text| text.rsplit_once("/'")) {
            text = before.trim_end();
        }
        if open_comment.is_none() && !text.is_empty() && !text.starts_with('\'') {
            kept.push(Line { text: text.to_owned(), place });
        }
    }
    match open_comment {
        Some(place) => {
            Err(place.error(source, "this comment has no end").help("close it with `'/`"))
        }
        None => Ok(kept),
    }
}

/// How deep macros may use macros.
const MAX_DEPTH: usize = 32;
/// How many bytes all substitutions together may handle.
const MAX_BYTES: usize = 1 << 20;

/// Obeys the directives among `lines` and expands the rest.
pub(super) fn expand(source: &Source, lines: Vec<Line>) -> Result<Vec<Line>, Diagnostic> {
    let mut macros = Macros::default();
    // Each open `!ifdef`, with whether its current branch is taken.
    let mut conditions: Vec<(Line, bool)> = Vec::new();
    let mut expanded = Vec::new();
    let mut lines = lines.into_iter();
    while let Some(line) = lines.next() {
        let fault = |message: String| line.place.error(source, message);
        let unopened = || fault("no `!ifdef` is open here\nremove this line".to_owned());
        let directive = directive(&line.text);
        match directive {
            Some((keyword @ ("ifdef" | "ifndef"), name)) if is_word(name) => {
                let taken = macros.known.contains_key(name) == (keyword == "ifdef");
                if conditions.len() == MAX_DEPTH {
                    return Err(fault(format!(
                        "conditions nest over {MAX_DEPTH} deep\nflatten them"
                    )));
                }
                conditions.push((line, taken));
            }
            // These pair with `!endif`, so they matter even in a branch that is not taken.
            Some(("if" | "elseif" | "ifdef" | "ifndef", _)) => {
                return Err(fault(unsupported(&line.text)));
            }
            Some(("else", "")) => conditions.last_mut().ok_or_else(unopened)?.1 ^= true,
            Some(("endif", "")) => drop(conditions.pop().ok_or_else(unopened)?),
            _ if conditions.iter().any(|(_, taken)| !taken) => {}
            Some(("pragma", _)) => expanded.push(line),
            Some((keyword, rest)) => macros.obey(keyword, rest, &mut lines).map_err(fault)?,
            None => {
                let text = macros.substitute(&line.text, 0).map_err(fault)?;
                let parts = text.lines().map(str::trim).filter(|text| !text.is_empty());
                let place = &line.place;
                expanded.extend(parts.map(|text| Line { text: text.into(), place: place.clone() }));
            }
        }
    }
    match conditions.pop() {
        Some((line, _)) => Err(line.place.error(source, "this condition has no end\nadd `!endif`")),
        None => Ok(expanded),
    }
}

/// Splits `!keyword rest`.
fn directive(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('!')?;
    let (keyword, rest) = text.split_at(word_length(text));
    Some((keyword, rest.trim()))
}

fn unsupported(directive: &str) -> String {
    format!(
        "the directive `{}` is not supported\n\
         write out what it stands for, as `plantuml -preproc` does",
        directive.trim_end()
    )
}

#[derive(Default)]
struct Macros {
    known: FxHashMap<String, Macro>,
    spent_bytes: usize,
}

#[derive(Clone)]
struct Macro {
    /// None for a name that is used without parentheses.
    parameters: Option<Vec<String>>,
    body: String,
}

impl Macros {
    /// Carries out a directive, taking its body from `lines` if it has one.
    fn obey(
        &mut self,
        keyword: &str,
        rest: &str,
        lines: &mut impl Iterator<Item = Line>,
    ) -> Result<(), String> {
        match keyword {
            "theme" => Ok(()),
            "undef" => {
                self.known.remove(rest);
                Ok(())
            }
            "define" => self.define(rest),
            "definelong" => {
                let mut definition = rest.to_owned();
                for Line { text, .. } in lines {
                    if matches!(
                        directive(&text),
                        Some(("enddefinelong", "") | ("end", "definelong"))
                    ) {
                        return self.define(&definition);
                    }
                    definition.extend([" \n", &text]);
                }
                Err("this macro has no end\nclose it with `!enddefinelong`".to_owned())
            }
            name if rest.starts_with('=') => self.assign(name, rest[1..].trim()),
            _ => Err(unsupported(&format!("!{keyword} {rest}"))),
        }
    }

    /// Reads `NAME body` or `NAME(a, b) body`.
    fn define(&mut self, definition: &str) -> Result<(), String> {
        let (name, rest) = definition.split_at(word_length(definition));
        let (parameters, body) = match arguments(rest) {
            Some((names, body)) => (Some(names), body),
            None => (None, rest),
        };
        if name.is_empty() || !parameters.iter().flatten().all(|name| is_word(name)) {
            return Err("cannot read this macro\nwrite `NAME text` or `NAME(a, b) text`".to_owned());
        }
        let parameters = parameters.map(|names| names.into_iter().map(str::to_owned).collect());
        self.known.insert(name.to_owned(), Macro { parameters, body: body.trim().to_owned() });
        Ok(())
    }

    fn assign(&mut self, name: &str, value: &str) -> Result<(), String> {
        if !pattern!(r#"^(?:-?[0-9]+|"[^"]*"|'[^']*')$"#).is_match(value) {
            return Err(format!(
                "the expression `{value}` is not supported\ngive a whole number or a quoted text"
            ));
        }
        let body = unquote(value).to_owned();
        self.known.insert(name.to_owned(), Macro { parameters: None, body });
        Ok(())
    }

    /// `text` with every macro replaced.
    fn substitute(&mut self, mut text: &str, depth: usize) -> Result<String, String> {
        let mut result = String::new();
        while let Some((before, word, after)) = next_word(text) {
            result.push_str(before);
            text = after;
            let Some(Macro { parameters, mut body }) = self.known.get(word).cloned() else {
                result.push_str(word);
                continue;
            };
            if depth == MAX_DEPTH {
                return Err(format!(
                    "macros nest over {MAX_DEPTH} deep at `{word}`\ncheck that none uses itself"
                ));
            }
            self.spend(word.len() + body.len() + parameters.as_ref().map_or(0, Vec::len))?;
            if let Some(parameters) = parameters {
                if !after.starts_with('(') {
                    result.push_str(word);
                    continue;
                }
                let (values, rest) = arguments(after)
                    .filter(|(values, _)| values.len() == parameters.len())
                    .ok_or_else(|| {
                        let usage = parameters.join(", ");
                        format!("these arguments do not fit `{word}`\nwrite `{word}({usage})`")
                    })?;
                body =
                    self.apply(&body, parameters.iter().map(String::as_str).zip(values).collect())?;
                text = rest;
            }
            result += &self.substitute(&body, depth + 1)?;
        }
        Ok(result + text)
    }

    /// `body` with each parameter replaced by its value. `##` joins a parameter to its neighbour.
    fn apply(&mut self, mut body: &str, values: FxHashMap<&str, &str>) -> Result<String, String> {
        let mut result = String::new();
        while let Some((before, word, after)) = next_word(body) {
            let value = values.get(word).map_or(word, |value| unquote(value));
            self.spend(value.len())?;
            result.extend([before.trim_start_matches("##").trim_end_matches("##"), value]);
            body = after;
        }
        Ok(result + body)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.spent_bytes += bytes;
        if self.spent_bytes > MAX_BYTES {
            return Err("macros expand to over 1 MiB of text\nuse fewer or smaller ones".to_owned());
        }
        Ok(())
    }
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn word_length(text: &str) -> usize {
    let ends = |&(at, c): &(usize, char)| !in_word(c) || (c == '$' && at > 0);
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && word_length(text) == text.len()
}

/// Splits `text` around its first word. The `n` of a `\n` is not part of one.
fn next_word(text: &str) -> Option<(&str, &str, &str)> {
    let starts = |&(at, c): &(usize, char)| in_word(c) && !(c == 'n' && text[..at].ends_with('\\'));
    let (before, rest) = text.split_at(text.char_indices().find(starts)?.0);
    let (word, after) = rest.split_at(word_length(rest));
    Some((before, word, after))
}

/// Splits `(a, f(b, c), "d, e") rest` into its three arguments and the rest.
fn arguments(text: &str) -> Option<(Vec<&str>, &str)> {
    let text = text.strip_prefix('(')?;
    let (mut values, mut start, mut depth, mut quoted) = (Vec::new(), 0, 0_usize, false);
    for (at, c) in text.char_indices() {
        match c {
            '"' => quoted = !quoted,
            _ if quoted => {}
            ',' | ')' if depth == 0 => {
                values.push(text[start..at].trim());
                start = at + 1;
                if c == ')' {
                    return Some((
                        if values == [""] { Vec::new() } else { values },
                        &text[start..],
                    ));
                }
            }
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn unquote(text: &str) -> &str {
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(text)
}

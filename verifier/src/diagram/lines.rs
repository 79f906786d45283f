//! Finds the diagram in its file, joins continued lines and drops comments.

use gridwitness_sim_core::{Diagnostic, Source};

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

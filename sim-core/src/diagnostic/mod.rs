//! The one style in which a fault in any input is reported.

mod invalid;

use std::fmt;
use std::ops::Range;

use crate::Source;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub use invalid::Invalid;

/// A message or remedy of more bytes than this quotes some runaway word, and loses its middle.
const MESSAGE_LIMIT: usize = 2000;
/// The most faults that are reported together. Finding a remedy can take a pass over the file.
const FAULT_LIMIT: usize = 50;
/// How many bytes of a line are kept on each side of a fault. A whole file may be one line.
const MARGIN: usize = 500;

fn shortened(text: String) -> String {
    if text.len() <= MESSAGE_LIMIT {
        return text;
    }
    let (head, tail) = (MESSAGE_LIMIT / 4, text.len() - MESSAGE_LIMIT / 4);
    format!(
        "{}…{}",
        &text[..text.floor_char_boundary(head)],
        &text[text.ceil_char_boundary(tail)..]
    )
}

/// Bad input: what is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    message: String,
    help: Option<String>,
    place: Option<Excerpt>,
    key: Vec<String>,
    others: Vec<Diagnostic>,
}

/// The line at fault, with the span in it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    file: String,
    line: usize,
    /// How many bytes of the line come before `text`.
    skipped: usize,
    text: String,
    span: Range<usize>,
}

impl Diagnostic {
    /// A diagnostic with no place yet. Lines of `message` after the first are its remedy.
    pub fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        let (message, help) = match message.trim_end().split_once('\n') {
            Some((message, help)) => (message.to_owned(), Some(help.to_owned())),
            None => (message, None),
        };
        let (message, help) = (shortened(message), help.map(shortened));
        Self(Box::new(Parts { message, help, place: None, key: Vec::new(), others: Vec::new() }))
    }

    /// Fails with the first of `faults`, which carries the others, unless there are none. Only
    /// the first 50 are looked for.
    pub fn gather(faults: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let mut faults = faults.into_iter().take(FAULT_LIMIT);
        let Some(mut first) = faults.next() else { return Ok(()) };
        first.0.others.extend(faults);
        Err(first)
    }

    /// Points at the bytes `span` of `source`, or at as much of them as is on their first line.
    pub fn at(self, source: &Source, span: Range<usize>) -> Self {
        let text = source.text();
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        let span = start - line_start..span.end.saturating_sub(line_start);
        self.at_line(source.name(), source.line(start), line, span)
    }

    /// Points at the bytes `span` of one line, for input that is streamed.
    pub fn at_line(mut self, file: &str, line: usize, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let skipped = text.floor_char_boundary(start.saturating_sub(MARGIN));
        let text = &text[..text.floor_char_boundary(start + MARGIN)];
        let end = text.ceil_char_boundary(span.end.clamp(start, text.len()));
        let (text, span) = (text[skipped..].to_owned(), start - skipped..end - skipped);
        self.0.place = Some(Excerpt { file: file.to_owned(), line, skipped, text, span });
        self
    }

    /// Points where `other` does.
    pub fn beside(mut self, other: &Self) -> Self {
        self.0.place.clone_from(&other.0.place);
        self
    }

    /// Says what to do about it.
    pub fn help(mut self, remedy: impl Into<String>) -> Self {
        self.0.help = Some(shortened(remedy.into()));
        self
    }

    /// Records the [key](Invalid::key) of the setting at fault, for callers to act on.
    pub fn with_key(mut self, key: Vec<String>) -> Self {
        self.0.key = key;
        self
    }

    /// The key of the setting at fault, which is empty if none is known.
    pub fn key(&self) -> &[String] {
        &self.0.key
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The file and line at fault.
    pub fn place(&self) -> Option<(&str, usize)> {
        self.0.place.as_ref().map(|place| (place.file.as_str(), place.line))
    }

    /// Its place and message, for a warning, which quotes no source.
    pub fn in_one_line(&self) -> String {
        let place = self.place().map(|(file, line)| format!("{file}:{line}: "));
        place.unwrap_or_default() + self.message()
    }

    /// The other faults that were found with it.
    pub fn others(&self) -> &[Self] {
        &self.0.others
    }

    /// The diagnostic and its others, as a compiler would print them.
    pub fn render(&self, colour: bool) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.0.message));
        if let Some(Excerpt { file, line, skipped, text, span }) = &self.0.place {
            // The filling keeps the column's number, and is too far off to be shown.
            let text = ".".repeat(*skipped) + text;
            let marked = AnnotationKind::Primary.span(skipped + span.start..skipped + span.end);
            group = group
                .element(Snippet::source(text).path(file).line_start(*line).annotation(marked));
        }
        if let Some(help) = &self.0.help {
            group = group.element(Level::HELP.message(help));
        }
        let first = if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
        self.others().iter().fold(first, |text, other| text + "\n\n" + &other.render(colour))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}

/// A longer name is no slip of the pen, and comparing names takes the product of their lengths.
const SLIP_LIMIT: usize = 200;

/// The one of `known` that `unknown` is likely to be a slip for.
pub fn nearest<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    const ALIKE: f64 = 0.55;
    let unknown = (unknown.len() <= SLIP_LIMIT).then(|| unknown.to_lowercase())?;
    let likeness =
        |name: &S| strsim::normalized_damerau_levenshtein(&unknown, &name.as_ref().to_lowercase());
    let short = known.into_iter().filter(|name| name.as_ref().len() <= SLIP_LIMIT);
    let candidates = short.map(|name| (likeness(&name), name));
    let (likeness, name) = candidates.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= ALIKE).then_some(name)
}

/// Whether `name` is so like `known` that it can hardly be another word.
pub fn is_near_miss(name: &str, known: &str) -> bool {
    name.len() <= SLIP_LIMIT && strsim::normalized_damerau_levenshtein(name, known) >= 0.72
}

/// The remedy for an unknown name: the nearest of `known`, or else the list of them.
pub fn suggest(unknown: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const LISTED: usize = 30;
    let known: Vec<_> = known.into_iter().collect();
    if let Some(name) = nearest(unknown, &known) {
        return format!("did you mean `{}`?", name.as_ref());
    }
    let names: Vec<_> =
        known.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    match known.len() {
        0 => "there is none to choose from here".to_owned(),
        1..=LISTED => format!("choose from {}", names.join(", ")),
        _ => format!("choose from {} and more", names.join(", ")),
    }
}

/// `count` and `noun`, as in "1 home" or "30 homes".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diagnostic_shows_file_line_text_and_remedy() {
        let source = Source::new("day.toml", "seed = 1\r\nduraton = \"24h\"\r\n");
        let help = suggest("duraton", ["seed", "duration"]);
        let text = source.error(10..17, "unknown key").help(help).to_string();
        for part in ["day.toml:2:1", "duraton = \"24h\"", "^^^^^^^\n", "did you mean `duration`?"] {
            assert!(text.contains(part), "{text}");
        }
    }

    #[test]
    fn any_span_can_be_rendered() {
        let source = Source::new("a", "é\r\n\nü");
        for start in 0..9 {
            for end in 0..9 {
                assert!(source.error(start..end, "bad").to_string().contains("bad"));
            }
        }
    }

    #[test]
    fn a_runaway_word_is_not_quoted_whole() {
        let error = Diagnostic::new(format!("`{}` is unknown", "é".repeat(100_000)));
        assert!(error.message().len() < MESSAGE_LIMIT && error.message().ends_with("` is unknown"));
    }

    #[test]
    fn a_fault_in_a_long_line_keeps_its_column_but_not_the_line() {
        let source = Source::new("a", format!("{0} wrong {0}", "x".repeat(100_000)));
        let error = source.error(100_001..100_006, "bad");
        assert!(format!("{error:?}").len() < 3 * MARGIN);
        let text = error.to_string();
        assert!(text.contains("a:1:100002") && text.contains("x wrong x"), "{text}");
    }

    #[test]
    fn endless_faults_are_not_all_gathered() {
        let error = Diagnostic::gather(std::iter::repeat(Diagnostic::new("bad"))).unwrap_err();
        assert_eq!(1 + error.others().len(), FAULT_LIMIT);
    }

    #[test]
    fn a_far_name_gets_the_list() {
        assert_eq!(suggest("zzz", ["wait", "rebid"]), "choose from `wait`, `rebid`");
    }
}

//! The text that is left once directives have been obeyed, and where each line of it came from.

use std::ops::Index;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::Diagnostic;

use super::Span;

#[derive(Debug, Default)]
pub(super) struct Text {
    text: String,
    lines: Vec<Line>,
    files: Vec<PathBuf>,
}

#[derive(Debug)]
struct Line {
    start: usize,
    file: usize,
    number: usize,
}

impl Text {
    /// Returns the number by which [`Self::push`] knows the file.
    pub(super) fn add_file(&mut self, path: &Path) -> usize {
        self.files.push(path.to_owned());
        self.files.len() - 1
    }

    /// Adds a line, and returns where it now is.
    pub(super) fn push(&mut self, file: usize, number: usize, line: &str) -> Span {
        let start = self.text.len();
        self.lines.push(Line { start, file, number });
        self.text.push_str(line);
        self.text.push('\n');
        start..start + line.len()
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Where `part`, which is a slice of this text, lies in it.
    pub(super) fn span_of(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    /// The file and line that byte `at` came from.
    pub(super) fn place(&self, at: usize) -> (&Path, usize) {
        self.line(at).map_or((&self.files[0], 1), |line| (&self.files[line.file], line.number))
    }

    pub(super) fn error(&self, span: &Span, message: impl Into<String>) -> Diagnostic {
        let (file, number) = self.place(span.start);
        let start = self.line(span.start).map_or(0, |line| line.start);
        let next = self.lines.get(self.lines.partition_point(|line| line.start <= start));
        let line = self.text[start..next.map_or(self.text.len(), |next| next.start)].trim_end();
        let span = span.start - start..span.end - start;
        Diagnostic::new(message).at_line(&file.to_string_lossy(), number, line, span)
    }

    fn line(&self, at: usize) -> Option<&Line> {
        self.lines[..self.lines.partition_point(|line| line.start <= at)].last()
    }
}

impl Index<&Span> for Text {
    type Output = str;

    fn index(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }
}

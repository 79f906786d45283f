//! The rows and cells of a CSV text, before any of them is taken for a header.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::number::Marks;
use crate::{Diagnostic, Source, composed};

/// How many lines are looked at to tell what separates the cells.
const SAMPLE: usize = 200;

/// The rows of a text that are not empty. Cells are separated by commas, semicolons or tabs.
#[derive(Clone, Debug)]
pub struct Sheet {
    pub(super) source: Source,
    cells: Vec<Range<usize>>,
    rows: Vec<Range<usize>>,
    marks: Marks,
}

impl Sheet {
    /// Splits `source` into cells.
    pub fn read(source: &Source) -> Result<Self, Diagnostic> {
        let (text, separator) = (source.text(), separator(source.text()));
        let (mut cells, mut rows, mut first) = (Vec::new(), Vec::new(), 0);
        for (span, ends_row) in fields(text, separator) {
            let mut span = trim(text, span);
            if text[span.clone()].starts_with('"') {
                if span.len() < 2 || !text[span.clone()].ends_with('"') {
                    let error =
                        source.error(span, "this quotation mark does not close with its cell");
                    return Err(error.help("put quotation marks around the whole cell, or none"));
                }
                span = trim(text, span.start + 1..span.end - 1);
            }
            cells.push(span);
            if ends_row {
                // A table that was copied from a page may keep its Markdown fence.
                let is_fence = text[cells[first].clone()].starts_with("```");
                let filled = cells[first..].iter().rposition(|cell| !cell.is_empty() && !is_fence);
                cells.truncate(first + filled.map_or(0, |last| last + 1));
                rows.extend(filled.map(|_| first..cells.len()));
                first = cells.len();
            }
        }
        let marks = Marks::of(separator, cells.iter().map(|span| &text[span.clone()]));
        Ok(Self { source: source.clone(), cells, rows, marks })
    }

    /// The rows, from the top.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows.len()).map(|index| self.row(index))
    }

    pub(super) fn row(&self, index: usize) -> Row<'_> {
        Row { sheet: self, cells: &self.cells[self.rows[index].clone()] }
    }
}

/// Commas may be decimal marks, so another separator wins if it splits over half as many rows.
fn separator(text: &str) -> u8 {
    let length = text.split_inclusive(['\n', '\r']).take(SAMPLE).map(str::len).sum();
    let rows_split_by = |separator| {
        let ends = Vec::from_iter(fields(&text[..length], separator).map(|(_, ends_row)| ends_row));
        ends.windows(2).filter(|pair| !pair[0] && pair[1]).count()
    };
    let commas = rows_split_by(b',');
    let other = [b'\t', b';'].into_iter().max_by_key(|&other| rows_split_by(other));
    other.filter(|&other| 2 * rows_split_by(other) > commas).unwrap_or(b',')
}

/// Where each cell is written, and whether it is the last of its row.
fn fields(text: &str, separator: u8) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut reader = ReaderBuilder::new().delimiter(separator).build();
    let (mut at, mut unused) = (0, [0; 256]);
    std::iter::from_fn(move || {
        let start = at;
        loop {
            let (result, read, _) = reader.read_field(&text.as_bytes()[at..], &mut unused);
            at += read;
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => {
                    return Some((start..at - usize::from(!record_end), record_end));
                }
                ReadFieldResult::End => return None,
            }
        }
    })
}

fn trim(text: &str, span: Range<usize>) -> Range<usize> {
    let kept = text[span.clone()].trim_end();
    let end = span.start + kept.len();
    end - kept.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').len()..end
}

/// A row with something in it.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    sheet: &'a Sheet,
    cells: &'a [Range<usize>],
}

impl<'a> Row<'a> {
    /// The cells up to the last that is filled.
    pub fn cells(self) -> impl ExactSizeIterator<Item = Cell<'a>> {
        (0..self.cells.len()).map(move |column| self.cell(column))
    }

    /// The cell in `column`, counted from 0. Past the row's end, it is empty.
    pub fn cell(self, column: usize) -> Cell<'a> {
        let end = self.cells.last().map_or(0, |last| last.end);
        let span = self.cells.get(column).cloned().unwrap_or(end..end);
        Cell { sheet: self.sheet, start: span.start, end: span.end }
    }

    /// The whole row as it is written, without the end of its line.
    pub fn line(self) -> &'a str {
        let (text, breaks) = (self.sheet.source.text(), ['\n', '\r']);
        let (first, last) = (self.cell(0).start, self.cell(self.cells.len()).end);
        let start = text[..first].rfind(breaks).map_or(0, |at| at + 1);
        let end = text[last..].find(breaks).map_or(text.len(), |at| last + at);
        text[start..end].trim_start_matches(breaks)
    }
}

/// One cell, which knows its place.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    sheet: &'a Sheet,
    start: usize,
    end: usize,
}

impl<'a> Cell<'a> {
    /// What it says, without the spaces and quotation marks around it, and [`composed`].
    pub fn text(self) -> Cow<'a, str> {
        let written = self.written();
        match written.contains("\"\"") {
            true => composed(written.replace("\"\"", "\"")),
            false => composed(written),
        }
    }

    /// Whether it says nothing.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether it has no digit, as when it is empty or says `NaN` or `n/a`.
    pub fn is_blank(self) -> bool {
        !self.written().bytes().any(|byte| byte.is_ascii_digit())
    }

    /// Fails if it [is blank](Self::is_blank), with the remedy for a row of a series.
    pub fn refuse_blank(self) -> Result<(), Diagnostic> {
        let help = "put a number there, or set `fill = \"hold\"` to keep the one before";
        if self.is_blank() { self.number().map(drop).map_err(|it| it.help(help)) } else { Ok(()) }
    }

    /// A diagnostic that points at it.
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        self.place(Diagnostic::new(message))
    }

    /// A warning that starts with its file and line.
    pub fn warning(self, message: impl Display) -> String {
        self.error(message.to_string()).in_one_line()
    }

    pub(super) fn place(self, error: Diagnostic) -> Diagnostic {
        error.at(&self.sheet.source, self.start..self.end)
    }

    /// The number that it starts with, and the text after that.
    pub fn number(self) -> Result<(f64, &'a str), Diagnostic> {
        self.sheet.marks.read(self.written()).map_err(|why| self.error(why))
    }

    fn written(self) -> &'a str {
        &self.sheet.source.text()[self.start..self.end]
    }
}

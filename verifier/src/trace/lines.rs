//! A stream as lines of text, of bounded length.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use gridwitness_sim_core::Diagnostic;

/// The most bytes in a line, or in a CSV row.
pub(super) const MAX_LINE: usize = 1 << 20;

/// Why a trace could not be read to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// A line is malformed.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// Reading failed.
    #[error(transparent)]
    Io(io::Error),
}

pub(super) struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    /// The last line ended in a carriage return, so a line feed may be left over.
    after_return: bool,
    pub(super) name: String,
    /// Of the last line that was read, from 1.
    pub(super) number: usize,
}

impl<'a> Lines<'a> {
    /// Reads UTF-8, or whatever the byte-order mark says.
    pub(super) fn new(name: String, bytes: impl Read + 'a) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let reader = BufReader::with_capacity(1 << 16, Box::new(text) as _);
        Self { reader, after_return: false, name, number: 0 }
    }

    /// Puts the next line, without its ending, in `line`, unless there is none.
    pub(super) fn next(&mut self, line: &mut String) -> Result<bool, ReadError> {
        let mut bytes = std::mem::take(line).into_bytes();
        bytes.clear();
        let is_line = self.read(&mut bytes).map_err(|error| {
            let message = format!("cannot read `{}`: {error}", self.name);
            ReadError::Io(io::Error::new(error.kind(), message))
        })?;
        self.number += usize::from(is_line);
        if bytes.len() > MAX_LINE {
            let error = Diagnostic::new("this line is longer than 1 MiB")
                .help("a log has one record a line; check that this is the right file");
            return Err(
                place(error, &self.name, self.number, &String::from_utf8_lossy(&bytes)).into()
            );
        }
        *line = String::from_utf8(bytes).map_err(|error| {
            let refusal = Diagnostic::new("this is not UTF-8 text").help("save the file as UTF-8");
            place(refusal, &self.name, self.number, &String::from_utf8_lossy(error.as_bytes()))
        })?;
        Ok(is_line)
    }

    fn read(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        while line.len() <= MAX_LINE {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok(!line.is_empty());
            }
            if std::mem::take(&mut self.after_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..length]);
            self.after_return = buffer.get(length) == Some(&b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                break;
            }
        }
        Ok(true)
    }
}

/// Points `error` at a whole line, of which only the start is shown.
#[cold]
pub(super) fn place(error: Diagnostic, file: &str, number: usize, line: &str) -> Diagnostic {
    let shown = &line[..line.floor_char_boundary(300)];
    error.at_line(file, number, shown, 0..shown.len())
}

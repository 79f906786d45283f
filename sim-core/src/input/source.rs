//! The one way in which any input file is read.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::text::{Decoder, unpacked};
use super::workbook;
use crate::Diagnostic;

/// The most bytes in a file that is read whole.
const FILE_LIMIT: u64 = 512 << 20;
/// The same for a pipe or a device, which is known to be too long only once that much is held.
const STREAM_LIMIT: u64 = 64 << 20;
/// A [`Source`] knows the line at each multiple of this many bytes.
const STRIDE: usize = 512;

/// A named input text. Clones share the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source(Arc<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    name: Arc<str>,
    text: Arc<str>,
    /// The line at each multiple of [`STRIDE`], so that none is counted from the top.
    lines: Arc<[usize]>,
}

impl Source {
    /// A text that is already in memory, under the name that errors should give it.
    pub fn new(name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        let text: Arc<str> = text.into();
        let later = text.as_bytes().chunks_exact(STRIDE).scan(1, |line, bytes| {
            *line += line_feeds(bytes);
            Some(*line)
        });
        Self(Arc::new(Parts {
            name: name.into(),
            lines: [1].into_iter().chain(later).collect(),
            text,
        }))
    }

    /// Reads a file in any common encoding, inflated if it is gzipped, or a workbook's first sheet
    /// as CSV. It may have 512 MiB, or 64 MiB if it is a pipe or a device.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.display().to_string();
        let bytes = read_within_limit(path).and_then(cells_of_workbook).map_err(|error| {
            let is_large = error.kind() == io::ErrorKind::FileTooLarge;
            let help = if is_large { "check the path, or give less" } else { "check the path" };
            // Between TOML's double quotes, `data\table.csv` has a tab in it.
            let cause = match name.contains(char::is_control) {
                true => "a backslash was taken for an escape; use forward slashes".to_owned(),
                false => error.to_string(),
            };
            Diagnostic::new(format!("cannot read `{name}`: {cause}")).help(help)
        })?;
        let (text, malformed) = Decoder::default().decode(&bytes, &[]);
        let source = Self::new(name, text);
        match source.0.text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            Some(at) => Err(Decoder::malformed().at(&source, at..at)),
            None => Ok(source),
        }
    }

    pub(crate) fn renamed(self, name: String) -> Self {
        Self(Arc::new(Parts { name: name.into(), ..Arc::unwrap_or_clone(self.0) }))
    }

    /// The path or other name of the text.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The line, counted from 1, that holds byte `offset`.
    pub fn line(&self, offset: usize) -> usize {
        let offset = offset.min(self.0.text.len());
        let rest = &self.0.text.as_bytes()[offset - offset % STRIDE..offset];
        self.0.lines[offset / STRIDE] + line_feeds(rest)
    }

    /// A diagnostic that points at the bytes `span`.
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self, span)
    }
}

fn line_feeds(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

fn cells_of_workbook(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    match bytes[..] {
        // The mark leaves no doubt of the encoding.
        [b'P', b'K', 3, 4, ..] => Ok(format!("\u{feff}{}", workbook::first_sheet(&bytes)?).into()),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Err(io::Error::other("it is an old or encrypted workbook; save it as .xlsx or CSV"))
        }
        _ => Ok(bytes),
    }
}

fn read_within_limit(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let about = file.metadata()?;
    let (limit, kind) = match about.is_file() {
        true => (FILE_LIMIT, "a file"),
        false => (STREAM_LIMIT, "a pipe or a device"),
    };
    if about.len() <= limit {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(about.len() as usize)?;
        if unpacked(file).take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    let problem = format!("it is past the limit of {} MiB for {kind}", limit >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_has_its_line() {
        for length in [0, STRIDE - 1, STRIDE, 3 * STRIDE + 1] {
            let text = String::from_iter("ab\n\ncdef\n".chars().cycle().take(length));
            let source = Source::new("a", text.as_str());
            for offset in 0..length + 2 {
                assert_eq!(source.line(offset), text[..offset.min(length)].split('\n').count());
            }
        }
    }
}

//! A stream as lines of bounded length, and one record of it, in buffers that the next uses again.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;
use gridwitness_sim_core::text::{Decoder, unpacked};
use gridwitness_sim_core::{Diagnostic, composed};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::rows::Rows;
use super::{Record, Value};

/// The field that every row has.
pub(super) const FILE: &str = "file";
/// How deep objects are searched for fields. Deeper ones stay as text.
const MAX_DEPTH: usize = 8;
/// The longest name with which an object is searched, since each field repeats it.
const MAX_PREFIX: usize = 128;

#[derive(Debug, Default)]
pub(super) struct Row {
    pub(super) line: String,
    pub(super) number: usize,
    pub(super) fields: Fields,
}

/// Names and values, all as text.
#[derive(Debug, Default)]
pub(super) struct Fields {
    text: String,
    /// Each name, and the end of the value that follows it.
    spans: Vec<(Range<usize>, usize)>,
}

impl Fields {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    pub(super) fn push(&mut self, name: &str, value: &str) {
        let start = self.text.len();
        self.text.push_str(name);
        self.push_value(start, value);
    }

    /// Adds the value for the name that was written from `start` on.
    fn push_value(&mut self, start: usize, value: &str) {
        let name = start..self.text.len();
        self.text.push_str(value);
        self.spans.push((name, self.text.len()));
    }

    /// The first value of that name.
    #[inline]
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let text = self.text.as_bytes();
        let is_it =
            |own: &Range<usize>| own.len() == name.len() && text[own.clone()] == *name.as_bytes();
        let (own, end) = self.spans.iter().find(|(own, _)| is_it(own))?;
        Some(&self.text[own.end..*end])
    }

    /// Adds the fields of a JSON object: nested ones by dotted name, and numbers as written.
    pub(super) fn push_json(&mut self, line: &str) -> Result<(), Diagnostic> {
        let mut json = serde_json::Deserializer::from_str(line);
        let object = Object { fields: self, prefix: 0..0, depth: 0 };
        json.deserialize_map(object).and_then(|()| json.end()).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            Diagnostic::new(format!("malformed JSON: {cause}"))
                .help("write one whole object a line")
        })
    }
}

/// A row as a mapping sees it.
pub(super) struct InFile<'a> {
    pub(super) fields: &'a Fields,
    /// Without its folders: the field `file`, unless the row has its own.
    pub(super) file: &'a str,
    pub(super) rows: &'a Rows<'a>,
}

impl Record for InFile<'_> {
    #[inline]
    fn field(&self, name: &str) -> Option<Value<'_>> {
        self.fields.get(name).or_else(|| (name == FILE).then_some(self.file)).map(Value::Text)
    }

    fn names(&self) -> Vec<&str> {
        self.fields.spans.iter().map(|(name, _)| &self.fields.text[name.clone()]).collect()
    }

    fn why_absent(&self, name: &str) -> Option<String> {
        self.rows.missing_column(name)
    }
}

struct Object<'a> {
    fields: &'a mut Fields,
    /// The object's own name and a dot, in the fields' text.
    prefix: Range<usize>,
    depth: usize,
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { fields, prefix, depth } = self;
        loop {
            let start = fields.text.len();
            if depth > 0 {
                fields.text.extend_from_within(prefix.clone());
            }
            if map.next_key_seed(Append(&mut fields.text))?.is_none() {
                return Ok(());
            }
            let raw = map.next_value::<&RawValue>()?.get();
            match raw.as_bytes()[0] {
                b'n' => {}
                b'"' if raw.bytes().any(|byte| byte == b'\\') => {
                    let text: String = serde_json::from_str(raw).map_err(A::Error::custom)?;
                    fields.push_value(start, &text);
                }
                b'"' => fields.push_value(start, &raw[1..raw.len() - 1]),
                b'{' if depth < MAX_DEPTH && fields.text.len() - start <= MAX_PREFIX => {
                    fields.text.push('.');
                    let prefix = start..fields.text.len();
                    let inner = Object { fields, prefix, depth: depth + 1 };
                    let mut json = serde_json::Deserializer::from_str(raw);
                    json.deserialize_map(inner).map_err(A::Error::custom)?;
                }
                _ => fields.push_value(start, raw),
            }
        }
    }
}

/// Reads a name onto the end of a string.
struct Append<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.0.push_str(&composed(text));
        Ok(())
    }
}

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
    decoder: Decoder,
    /// The last line, before it was decoded.
    bytes: Vec<u8>,
    /// The last line ended in a carriage return, so a line feed may be left over.
    after_return: bool,
    pub(super) name: String,
    /// Of the last line that was read, from 1.
    pub(super) number: usize,
}

impl<'a> Lines<'a> {
    /// Reads any common encoding, and inflates what is gzipped.
    pub(super) fn new(name: String, bytes: impl Read + 'a) -> Self {
        // UTF-16 cannot be split into lines as it is.
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(unpacked(bytes));
        let reader = BufReader::with_capacity(1 << 16, Box::new(text) as _);
        let (decoder, bytes) = Default::default();
        Self { reader, decoder, bytes, after_return: false, name, number: 0 }
    }

    /// Puts the next line, without its ending, in `line`, unless there is none.
    pub(super) fn next(&mut self, line: &mut String) -> Result<bool, ReadError> {
        let mut bytes = std::mem::take(&mut self.bytes);
        line.clear();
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
        let (text, is_malformed) = self.decoder.decode(&bytes, self.reader.buffer());
        if is_malformed {
            return Err(place(Decoder::malformed(), &self.name, self.number, &text).into());
        }
        line.push_str(&text);
        self.bytes = bytes;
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

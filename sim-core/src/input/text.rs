//! From bytes to text: compression, encodings, and the two ways to store an accent.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use flate2::bufread::MultiGzDecoder;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{Diagnostic, Source};

/// Turns the bytes of one file into text, whole or a line at a time.
#[derive(Debug, Default)]
pub struct Decoder(Option<&'static Encoding>);

impl Decoder {
    /// `bytes` as text, and whether some of them are not in the file's encoding. That is guessed
    /// once, from the first bytes that are not ASCII and any that are known to be `ahead`.
    pub fn decode<'a>(&mut self, bytes: &'a [u8], ahead: &[u8]) -> (Cow<'a, str>, bool) {
        if self.0.is_none() && !bytes.is_ascii() {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            // The detector is slow, and learns nothing from ASCII.
            let pieces = bytes.chunks(64).chain(ahead.chunks(64)).filter(|it| !it.is_ascii());
            pieces.take(1024).for_each(|piece| _ = detector.feed(piece, false));
            self.0 = Some(detector.guess(None, Utf8Detection::Allow));
        }
        let (text, _, is_malformed) = self.0.unwrap_or(encoding_rs::UTF_8).decode(bytes);
        (text, is_malformed)
    }

    /// The error, yet to be placed, for bytes that are not in the file's encoding.
    pub fn malformed() -> Diagnostic {
        Diagnostic::new("this is not in the encoding of the rest of the file")
            .help("save the file as UTF-8")
    }
}

/// `bytes`, inflated if they are in the gzip format.
pub fn unpacked<'a>(bytes: impl Read + 'a) -> Box<dyn Read + 'a> {
    let mut bytes = BufReader::new(bytes);
    // A failure comes again at the first read.
    if bytes.fill_buf().is_ok_and(|start| start.starts_with(&[0x1f, 0x8b])) {
        return Box::new(Inflater { decoder: MultiGzDecoder::new(bytes.take(u64::MAX)), size: 0 });
    }
    Box::new(bytes)
}

/// Refuses data that inflates far more than real text does.
struct Inflater<R> {
    decoder: MultiGzDecoder<Take<R>>,
    size: u64,
}

impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const ALWAYS_ALLOWED: u64 = 16 << 20;
        const RATIO: u64 = 200;
        let count = self.decoder.read(buffer)?;
        self.size += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.size > ALWAYS_ALLOWED && self.size / RATIO > packed {
            let problem = format!("it inflates past the limit of {RATIO} times its size");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        Ok(count)
    }
}

/// `name` with each accent stored as part of its letter (Unicode's NFC), so that names which look
/// the same are the same. Paths are not for this: a file system may tell the two apart.
///
/// ```
/// assert_eq!(gridwitness_sim_core::composed("Mu\u{308}hle"), "Mühle");
/// ```
#[inline]
pub fn composed<'a>(name: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let name = name.into();
    if name.is_ascii() || is_nfc(&name) { name } else { name.nfc().collect::<String>().into() }
}

impl Source {
    /// Explains the `message` that a TOML parser gave for the bytes `span`.
    pub fn toml_error(&self, span: Range<usize>, message: &str) -> Diagnostic {
        let (before, after) = self.text().split_at(self.text().floor_char_boundary(span.start));
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line = self.text()[line_start..].lines().next().unwrap_or_default();
        // A comment after the fault may hold anything.
        let comment = after.find('#').map_or(line.len(), |at| before.len() - line_start + at);
        let code = &line[..comment.min(line.len())];
        let help = if line.contains('\r') {
            "save the file with LF or CRLF line endings"
        } else if code.contains(|mark: char| mark.is_whitespace() && !mark.is_ascii()) {
            "this line has a no-break or other special space: type a plain one"
        } else if code.contains(['\u{200b}', '\u{2060}', '\u{feff}']) {
            "this line has an invisible character: type it again"
        } else if message.contains("recurse") {
            "arrays and tables may be nested at most 80 deep"
        } else if message.contains("duplicate") {
            "give each key and each table once"
        } else if code.contains(['“', '”', '„', '‘', '’', '«', '»']) {
            "this line has curly quotes: type straight ones"
        } else if code.starts_with("```") {
            "remove the Markdown fence around the text"
        } else if before[line_start..].contains('\\') {
            "write a path with forward slashes, or between single quotes"
        } else if message.contains("key") && !before[line_start..].is_ascii()
            || after.starts_with(|letter: char| letter.is_alphabetic() && !letter.is_ascii())
        {
            "put a name that has accents in straight quotes, as in `\"Mühle\"`"
        } else {
            "write `key = value`, with text and quantities in straight quotes, as in \
             `duration = \"24h\"`, and numbers with a decimal point and no commas"
        };
        self.error(span, format!("this is not valid TOML: {message}")).help(help)
    }
}

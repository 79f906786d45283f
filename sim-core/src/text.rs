//! What keyboards, word processors and file systems do to typed text.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{Diagnostic, Source};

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

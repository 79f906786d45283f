//! The text on arrows and participants: its escapes and its markup.

use regex::Captures;

use super::pattern;

/// Turns `\n` and its aligned forms `\l` and `\r` into line breaks, `\t` into a tab and `\\` into
/// a backslash.
pub(super) fn unescape(text: &str) -> String {
    let meaning = |escape: &Captures| match &escape[0] {
        r"\\" => "\\",
        r"\t" => "\t",
        _ => "\n",
    };
    pattern!(r"\\[nlrt\\]").replace_all(text, meaning).into_owned()
}

/// What comes before the arguments of `label`, without markup and on one line.
pub(super) fn interaction(label: &str) -> String {
    const TAGS: &str = "b|i|u|s|w|strike|del|plain|sub|sup|color|back|size|font|img";
    let text = pattern!(r"(?i)</?(?:{TAGS})(?:[:\s][^<>]*)?>|<[&$][^<>]*>").replace_all(label, "");
    // A link shows its text, or else its address.
    let text =
        pattern!(r"\[\[(?:[^\s\]{{]*(?:\{{[^}}]*\}})?\s+)?([^\]]*)\]\]").replace_all(&text, "$1");
    let mut text = text.into_owned();
    for mark in ["**", "//", "\"\"", "--", "__", "~~"] {
        let paired = text.matches(mark).count() / 2 * 2;
        text = text.replacen(mark, "", paired);
    }
    let name = text.split_once('(').map_or(text.as_str(), |(name, _)| name);
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

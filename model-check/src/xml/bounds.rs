//! Bounds on what a file can make the XML parser do.

use gridwitness_sim_core::{Diagnostic, Source};

/// The deepest nesting of elements. The parser recurses, and so may whoever reads its tree.
const DEEPEST: usize = 200;
/// The most attributes of one element. The parser compares each with all before it.
const MOST_ATTRIBUTES: usize = 256;
/// The most prefixes that an element and those around it declare. The parser copies them all for
/// each element that declares another.
const MOST_PREFIXES: usize = 256;

/// Refuses what is past a bound, and declared entities. Any other fault is left for the parser.
pub(super) fn check(source: &Source) -> Result<(), Diagnostic> {
    const OPAQUE: [(&str, &str); 3] = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
    let text = source.text();
    // For each open element, the prefixes that it and those around it declare.
    let (mut at, mut around) = (0, Vec::new());
    while let Some(start) = text[at..].find('<').map(|found| at + found) {
        let rest = &text[start..];
        if let Some((open, close)) = OPAQUE.iter().find(|(open, _)| rest.starts_with(open)) {
            let inside = start + open.len();
            at = text[inside..].find(close).map_or(text.len(), |end| inside + end);
            continue;
        }
        let tag = Tag::scan(rest);
        at = start + tag.text.len();
        let prefixes = tag.prefixes + around.last().unwrap_or(&0);
        if tag.text.starts_with("</") {
            around.pop();
        } else if !tag.text.starts_with("<!") && !tag.text.ends_with("/>") {
            around.push(prefixes);
        }
        let (problem, help) = if tag.text.starts_with("<!ENTITY") {
            let problem = "declared entities are not read, since they can expand without limit";
            (problem.to_owned(), "write the text where it is used")
        } else if around.len() > DEEPEST {
            (format!("elements are nested more than {DEEPEST} deep"), "flatten the nesting")
        } else if tag.attributes > MOST_ATTRIBUTES {
            let problem = format!("this element has more than {MOST_ATTRIBUTES} attributes");
            (problem, "remove those that the model does not need")
        } else if prefixes > MOST_PREFIXES {
            let problem = format!("more than {MOST_PREFIXES} namespace prefixes are declared here");
            (problem, "declare each once, on the root element")
        } else {
            continue;
        };
        return Err(source.error(start..at, problem).help(help));
    }
    Ok(())
}

/// A tag, or a document type up to its `[`.
struct Tag<'a> {
    text: &'a str,
    attributes: usize,
    /// Those of its attributes that declare a namespace prefix.
    prefixes: usize,
}

impl<'a> Tag<'a> {
    /// The one that `text` begins with.
    fn scan(text: &'a str) -> Self {
        let (mut tag, mut quote) = (Self { text, attributes: 0, prefixes: 0 }, None);
        // The parser skips a declaration to its first `>`, whatever its quotes and brackets.
        let is_skipped = text.starts_with("<!") && !text.starts_with("<!DOCTYPE");
        for (at, byte) in text.bytes().enumerate() {
            match (quote, byte) {
                _ if is_skipped && byte != b'>' => {}
                (None, b'>' | b'[') => return Self { text: &text[..=at], ..tag },
                (None, b'"' | b'\'') => quote = Some(byte),
                (None, b'=') => tag.attributes += 1,
                (None, b':') if text[..at].ends_with("xmlns") => tag.prefixes += 1,
                _ if quote == Some(byte) => quote = None,
                _ => {}
            }
        }
        tag
    }
}

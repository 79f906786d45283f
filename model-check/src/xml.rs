//! XML with a place for every fault, and bounds on what a file can make the parser do.

use std::ops::Range;
use std::str::FromStr;

use gridwitness_sim_core::document::Text;
use gridwitness_sim_core::{Diagnostic, Source};
use roxmltree::{Node, ParsingOptions};

/// A well-formed file.
pub(crate) struct Document<'a> {
    source: &'a Source,
    /// The length of the blanks before the XML, which the parser would refuse.
    offset: usize,
    tree: roxmltree::Document<'a>,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(source: &'a Source) -> Result<Self, Diagnostic> {
        check_bounds(source)?;
        let text = source.text().trim_start();
        let offset = source.text().len() - text.len();
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let tree = roxmltree::Document::parse_with_options(text, options).map_err(|error| {
            let at = offset + position(text, &error);
            let problem = error.to_string().replace(&format!(" at {}", error.pos()), "");
            source.error(at..at + 1, format!("this is not well-formed XML: {problem}"))
        })?;
        Ok(Self { source, offset, tree })
    }

    pub(crate) fn root(&self) -> Element<'_> {
        Element { document: self, node: self.tree.root_element() }
    }
}

/// The byte of `text` at which the parser stopped.
fn position(text: &str, error: &roxmltree::Error) -> usize {
    use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream};
    if matches!(error, UnclosedRootNode | UnexpectedEndOfStream) {
        return text.trim_end().len().saturating_sub(1);
    }
    let roxmltree::TextPos { row, col } = error.pos();
    let line: usize = text.split_inclusive('\n').take(row as usize - 1).map(str::len).sum();
    line + text[line..].chars().take(col as usize - 1).map(char::len_utf8).sum::<usize>()
}

/// An element, known by its name without a namespace.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    document: &'a Document<'a>,
    node: Node<'a, 'a>,
}

impl<'a> Element<'a> {
    pub(crate) fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub(crate) fn namespace(self) -> Option<&'a str> {
        self.node.tag_name().namespace()
    }

    /// Its `<` and name in the file.
    pub(crate) fn span(self) -> Range<usize> {
        let start = self.document.offset + self.node.range().start;
        let tag = &self.document.source.text()[start..];
        start..start + tag.find([' ', '\t', '\r', '\n', '/', '>']).unwrap_or(tag.len())
    }

    pub(crate) fn error(self, message: impl Into<String>) -> Diagnostic {
        self.document.source.error(self.span(), message)
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub(crate) fn children_named(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub(crate) fn child(self, name: &str) -> Option<Self> {
        self.children_named(name).next()
    }

    pub(crate) fn required_child(self, name: &str) -> Result<Self, Diagnostic> {
        self.child(name).ok_or_else(|| self.error(format!("`{}` has no `{name}`", self.name())))
    }

    pub(crate) fn only_child(self) -> Result<Self, Diagnostic> {
        let mut children = self.children();
        let only = children.next().filter(|_| children.next().is_none());
        only.ok_or_else(|| self.error(format!("`{}` must hold exactly one element", self.name())))
    }

    /// Without the blanks around it.
    pub(crate) fn attribute(self, name: &str) -> Option<&'a str> {
        self.node.attribute(name).map(str::trim)
    }

    pub(crate) fn required_attribute(self, name: &str) -> Result<&'a str, Diagnostic> {
        let missing = || self.error(format!("`{}` has no attribute `{name}`", self.name()));
        self.attribute(name).ok_or_else(missing)
    }

    /// Those that belong to no other vocabulary.
    pub(crate) fn attribute_names(self) -> impl Iterator<Item = &'a str> {
        self.node.attributes().filter(|it| it.namespace().is_none()).map(|it| it.name())
    }

    /// An attribute that it must have, with the place of its value.
    pub(crate) fn attribute_text(self, name: &str) -> Result<Text, Diagnostic> {
        let text = self.required_attribute(name)?.to_owned();
        Ok(Text { text, span: self.attribute_span(name) })
    }

    pub(crate) fn attribute_error(self, name: &str, message: impl Into<String>) -> Diagnostic {
        self.document.source.error(self.attribute_span(name), message)
    }

    fn attribute_span(self, name: &str) -> Range<usize> {
        let (offset, value) = (self.document.offset, self.node.attribute_node(name));
        let span = value.map(|value| value.range_value());
        span.map_or_else(|| self.span(), |span| offset + span.start..offset + span.end)
    }

    /// The text directly inside it, without comments or the blanks around it.
    pub(crate) fn text(self) -> String {
        let parts = self.node.children().filter(Node::is_text).filter_map(|node| node.text());
        parts.collect::<String>().trim().to_owned()
    }

    /// Reads `text`, which is its own or an attribute's. `what` says what it should be.
    pub(crate) fn parse<T: FromStr>(self, text: &str, what: &str) -> Result<T, Diagnostic> {
        text.parse().map_err(|_| self.error(format!("expected {what}, found `{text}`")))
    }
}

/// The deepest nesting of elements. The parser recurses, and so may whoever reads its tree.
const DEEPEST: usize = 200;
/// The most attributes of one element. The parser compares each with all before it.
const MOST_ATTRIBUTES: usize = 256;
/// The most prefixes that an element and those around it declare. The parser copies them all for
/// each element that declares another.
const MOST_PREFIXES: usize = 256;

/// Refuses what is past a bound, and declared entities. Any other fault is left for the parser.
fn check_bounds(source: &Source) -> Result<(), Diagnostic> {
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

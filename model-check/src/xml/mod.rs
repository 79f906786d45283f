//! XML with a place for every fault.

mod bounds;

use std::ops::Range;
use std::str::FromStr;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::mapping::table::Text;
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
        bounds::check(source)?;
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

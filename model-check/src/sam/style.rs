//! Styles: which kinds of part an element must have, and which may send to which.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::{counted, suggest};
use gridwitness_sim_core::document::{Table, Text, Value};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::Direction;
use indexmap::IndexMap;

use super::wiring::Wiring;
use super::{Architecture, Element};
use crate::form::texts;
use crate::net::Net;

/// The rules for each kind of part, by its name.
struct Style {
    kinds: IndexMap<String, Kind>,
    /// Where the model asks for it.
    span: Range<usize>,
}

struct Kind {
    is_connector: bool,
    at_least: usize,
    /// The kinds that it may send to.
    to: Vec<Text>,
}

/// Every breach of a style. It is an error if a style itself is malformed.
pub(super) fn check(
    net: &Net,
    architecture: &Architecture,
    wiring: &Wiring,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut faults = Vec::new();
    for (within, element) in architecture.elements.iter().enumerate() {
        let Some(style) = element.style.clone() else { continue };
        let style = Style::read(&net.source, style)?;
        let checker = StyleCheck { source: &net.source, architecture, wiring, style, within };
        faults.extend(checker.absences());
        faults.extend(checker.parts().filter_map(|part| checker.misfit(part)));
        faults.extend(checker.parts().flat_map(|part| checker.bad_roles(part)));
        faults.extend(checker.forbidden_links());
    }
    Ok(faults)
}

impl Style {
    /// Reads the name of a built-in style, or a table of kinds.
    fn read(source: &Source, style: Value<'_>) -> Result<Self, Diagnostic> {
        let span = style.span();
        if !style.is_text() {
            return Ok(Self { kinds: read_kinds(&style.table()?)?, span });
        }
        let wanted = style.text()?.text;
        let file = Source::new("styles.toml", include_str!("styles.toml"));
        let built_in = Table::parse(&file)?;
        let (_, kinds) =
            built_in.entries().find(|(name, _)| name.text == wanted).ok_or_else(|| {
                let help = suggest(&wanted, built_in.entries().map(|(name, _)| name.text));
                source.error(span.clone(), format!("unknown style `{wanted}`")).help(help)
            })?;
        Ok(Self { kinds: read_kinds(&kinds.table()?)?, span })
    }

    /// The kind of `part` and its rules, if the style has them.
    fn kind(&self, part: &Element) -> Option<(&String, &Kind)> {
        self.kinds.get_key_value(&part.identity.kind.as_ref()?.text)
    }
}

fn read_kinds(table: &Table<'_>) -> Result<IndexMap<String, Kind>, Diagnostic> {
    let mut kinds = IndexMap::new();
    for (name, rules) in table.entries() {
        let [connector, at_least, to] = rules.table()?.take(["connector", "at_least", "to"])?;
        let at_least = at_least.map_or(Ok(0), |count| {
            count.as_integer().and_then(|count| count.try_into().ok()).ok_or_else(|| {
                table
                    .source
                    .error(count.span(), "`at_least` needs a count")
                    .help("write 0, 1 or more")
            })
        })?;
        let is_connector = connector.map_or(Ok(false), Value::flag)?;
        kinds.insert(name.text, Kind { is_connector, at_least, to: texts(to)? });
    }
    match kinds.values().flat_map(|kind| &kind.to).find(|to| !kinds.contains_key(&to.text)) {
        Some(unknown) => Err(unknown_kind(table.source, unknown, &kinds)),
        None => Ok(kinds),
    }
}

fn unknown_kind(source: &Source, name: &Text, kinds: &IndexMap<String, Kind>) -> Diagnostic {
    let error = source.error(name.span.clone(), format!("the style has no kind `{}`", name.text));
    error.help(suggest(&name.text, kinds.keys()))
}

/// One style, held against the parts of one element.
struct StyleCheck<'a> {
    source: &'a Source,
    architecture: &'a Architecture<'a>,
    wiring: &'a Wiring,
    style: Style,
    within: usize,
}

impl<'a> StyleCheck<'a> {
    fn parts(&self) -> impl Iterator<Item = &'a Element<'a>> {
        let elements = &self.architecture.elements;
        elements[self.within].parts.iter().map(|&part| &elements[part])
    }

    fn absences(&self) -> impl Iterator<Item = Diagnostic> {
        self.style.kinds.iter().filter_map(|(name, kind)| {
            let kinds = self.parts().filter_map(|part| self.style.kind(part));
            let found = kinds.filter(|(found, _)| *found == name).count();
            (found < kind.at_least).then(|| {
                let needed = counted(kind.at_least, "part");
                let problem = format!("the style needs {needed} of kind `{name}`, but has {found}");
                let error = self.source.error(self.style.span.clone(), problem);
                error.help(format!("add a part with `kind = \"{name}\"`"))
            })
        })
    }

    /// A part has one of the style's kinds, and is a connector if and only if that kind is.
    fn misfit(&self, part: &Element) -> Option<Diagnostic> {
        let Text { text: name, span } = &part.identity.name;
        let Some(kind) = &part.identity.kind else {
            let error = self.source.error(span.clone(), format!("`{name}` needs a `kind`"));
            return Some(error.help(suggest("", self.style.kinds.keys())));
        };
        let Some(rules) = self.style.kinds.get(&kind.text) else {
            return Some(unknown_kind(self.source, kind, &self.style.kinds));
        };
        (rules.is_connector != part.identity.is_connector).then(|| {
            let role = if rules.is_connector { "connector" } else { "component" };
            let problem = format!("`{}` is a kind of {role}", kind.text);
            self.source
                .error(kind.span.clone(), problem)
                .help(format!("move `{name}` to `{role}s`"))
        })
    }

    /// A connector has a port each way, and each of its ports has one attachment.
    fn bad_roles(&self, part: &Element) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        if !part.identity.is_connector {
            return faults;
        }
        let Text { text: name, span } = &part.identity.name;
        let ports = &self.architecture.ports;
        for (direction, side) in [(Direction::Receive, "in"), (Direction::Send, "out")] {
            if !part.ports.iter().any(|&port| ports[port].direction == direction) {
                let problem = format!("connector `{name}` has no `{side}` port");
                let error = self.source.error(span.clone(), problem);
                faults.push(error.help("in a style, a connector joins a sender to a receiver"));
            }
        }
        for &port in &part.ports {
            let links = self.wiring.links.iter().filter(|link| link.within == self.within);
            if let Some(second) = links.filter(|link| link.from == port || link.to == port).nth(1) {
                let problem = format!("`{}` is attached twice", self.architecture.full_name(port));
                let error = self.source.error(second.span.clone(), problem);
                faults.push(error.help("in a style, a connector has a port for each attachment"));
            }
        }
        faults
    }

    /// The element's own ports belong to the style around it, so links to them are free.
    fn forbidden_links(&self) -> impl Iterator<Item = Diagnostic> {
        self.wiring.links.iter().filter_map(|link| {
            let [from, to] = [link.from, link.to].map(|port| {
                let part = self.architecture.owner(port);
                self.style.kind(part).filter(|_| part.identity.parent == Some(self.within))
            });
            let ((sender, rules), (receiver, _)) = (from?, to?);
            let allowed = || rules.to.iter().map(|kind| &kind.text);
            (!allowed().any(|kind| kind == receiver)).then(|| {
                let problem = format!("the style lets no `{sender}` send to a `{receiver}`");
                self.source.error(link.span.clone(), problem).help(suggest("", allowed()))
            })
        })
    }
}

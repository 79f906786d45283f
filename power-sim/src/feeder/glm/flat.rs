//! Writes the feeder of a document as one `.glm` file, with no includes, macros or nesting.

use std::borrow::Cow;
use std::fmt::Write;

use super::Read;
use super::leftovers::LIBRARY;
use super::lines::has_positive_second_row;
use super::network::{NODES, is_link};
use crate::glm::{Document, Object, is_among};

const REFERENCES: &str = "from to configuration spacing conductor_A conductor_B conductor_C \
    conductor_N conductor_1 conductor_2";

/// Only what has been read is written, so this comes before the account of the leftovers.
pub(super) fn write(document: &Document) -> Read<String> {
    let mut text = String::new();
    if let Some(seed) = document.globals().peek("randomseed") {
        _ = writeln!(text, "#set randomseed={}", seed.text());
    }
    let settings = document.module("powerflow").map(properties).transpose()?;
    _ = writeln!(text, "module powerflow {{{} }}", settings.unwrap_or_default());

    let is_part = |&it: &Object| it.is_taken() && (it.is(NODES) || is_link(it) || it.is(LIBRARY));
    for object in document.objects().filter(is_part) {
        let head = match object.name() {
            None if document.find(&object.label()) == Some(object) => {
                format!("{} {{", object.label())
            }
            _ => format!("{} {{ name {};", object.class(), quoted(&object.label())),
        };
        let parent = if object.is(NODES) { object.parent()? } else { None };
        let parent = parent.map(|parent| format!(" parent {};", quoted(&parent.label())));
        _ = writeln!(text, "object {head}{}{} }}", parent.unwrap_or_default(), properties(object)?);
    }
    Ok(text)
}

fn properties(object: Object) -> Read<String> {
    let mut text = String::new();
    for value in
        object.properties().filter(|it| it.is_used() && !is_among(it.name(), "name parent"))
    {
        let name = value.name();
        _ = if is_among(name, REFERENCES) {
            write!(text, " {name} {};", quoted(&value.reference()?.label()))
        } else if is_among(name, "z21 z22") && has_positive_second_row(object) {
            // Written as GridLAB-D wants it, the same line leaves nothing to be allowed again.
            let negated = -value.complex("Ohm/mile")?;
            write!(text, " {name} {}{:+}j;", negated.re, negated.im)
        } else {
            write!(text, " {name} {};", value.text())
        };
    }
    Ok(text)
}

fn quoted(name: &str) -> Cow<'_, str> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_-.:".contains(letter));
    if is_plain { name.into() } else { format!("\"{name}\"").into() }
}

//! Which elements and attributes may stand where, so that the reader never passes over one.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;

use crate::xml::Element;

const NAMESPACE: &str = "http://www.w3.org/2005/07/scxml";

const CONTENT: &str = "raise send cancel assign if log";

/// Each element that is read, with its attributes and its children.
const ELEMENTS: [(&str, &str, &[&str]); 19] = [
    ("scxml", "name initial version datamodel binding", &[AT_THE_TOP]),
    ("state", "id initial", &[IN_A_STATE, "initial final"]),
    ("parallel", "id", &[IN_A_STATE]),
    ("final", "id", &["onentry onexit"]),
    ("history", "id type", &["transition"]),
    ("initial", "", &["transition"]),
    ("transition", "event cond target type", &[CONTENT]),
    ("onentry", "", &[CONTENT]),
    ("onexit", "", &[CONTENT]),
    ("datamodel", "", &["data"]),
    ("data", "id expr", &[]),
    ("raise", "event", &[]),
    ("send", "event target type id delay delayexpr", &[]),
    ("cancel", "sendid", &[]),
    ("assign", "location expr", &[]),
    ("if", "cond", &[CONTENT, "elseif else"]),
    ("elseif", "cond", &[]),
    ("else", "", &[]),
    ("log", "label expr", &[]),
];

/// The schema has no `transition` here, but other processors take one to apply in every state.
const AT_THE_TOP: &str = "state parallel final datamodel transition";
const IN_A_STATE: &str = "state parallel history transition onentry onexit datamodel";

/// The rest of SCXML's elements and attributes, with what to do without them.
const UNSUPPORTED: [(&str, &str); 7] = [
    ("script", "change variables with `<assign>` and `<if>`"),
    ("invoke finalize", "run the other chart beside this one, in a composition"),
    ("foreach", "variables hold no lists; count with an integer"),
    ("param content donedata namelist", "events carry no data; give each case its own event"),
    ("eventexpr targetexpr typeexpr sendidexpr", "write the value itself, in an `<if>` if need be"),
    ("idlocation", "name the send with `id`"),
    ("src", "give the value in `expr`"),
];

/// The SCXML elements in `element`. Those of other namespaces, such as an editor's, mean nothing.
pub(super) fn children(element: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    element.children().filter(move |child| {
        [element.namespace(), Some(NAMESPACE), None].contains(&child.namespace())
    })
}

/// Reports all that is unknown, misplaced or unsupported in a document.
pub(super) fn check(root: Element<'_>) -> Result<(), Diagnostic> {
    if root.name() != "scxml" {
        let error = root.error(format!("expected `<scxml>`, found `<{}>`", root.name()));
        return Err(error.help("a statechart is an SCXML document"));
    }
    let mut faults = Vec::new();
    check_element(root, &mut faults);
    Diagnostic::gather(faults)
}

fn check_element(element: Element<'_>, faults: &mut Vec<Diagnostic>) {
    let name = element.name();
    let (_, attributes, allowed) =
        ELEMENTS.iter().find(|(known, ..)| *known == name).expect("its parent allows it");
    let attributes = Vec::from_iter(attributes.split_whitespace());
    let allowed = Vec::from_iter(allowed.iter().flat_map(|names| names.split_whitespace()));

    for attribute in element.attribute_names().filter(|found| !attributes.contains(found)) {
        let (problem, help) = match workaround(attribute) {
            Some(help) => (format!("`{attribute}` is not supported"), help.to_owned()),
            None => (format!("`<{name}>` has no `{attribute}`"), instead(attribute, &attributes)),
        };
        faults.push(element.attribute_error(attribute, problem).help(help));
    }
    if matches!(name, "data" | "assign") && !element.text().is_empty() {
        let error = element.error(format!("a value inside `<{name}>` is not supported"));
        faults.push(error.help("give the value in `expr`"));
    }
    for child in children(element) {
        let found = child.name();
        if allowed.contains(&found) {
            check_element(child, faults);
        } else if let Some(help) = workaround(found) {
            faults.push(child.error(format!("`<{found}>` is not supported")).help(help));
        } else {
            let error = child.error(format!("`<{name}>` cannot hold `<{found}>`"));
            faults.push(error.help(instead(found, &allowed)));
        }
    }
}

fn workaround(name: &str) -> Option<&'static str> {
    let found = UNSUPPORTED.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    found.map(|&(_, help)| help)
}

fn instead(found: &str, known: &[&str]) -> String {
    if known.is_empty() { "take it out".to_owned() } else { suggest(found, known) }
}

/// The position in `choices` of an attribute's value. The first is the default.
pub(super) fn choice(
    element: Element<'_>,
    attribute: &str,
    choices: &[&str],
) -> Result<usize, Diagnostic> {
    let Some(value) = element.attribute(attribute) else { return Ok(0) };
    choices.iter().position(|known| known.eq_ignore_ascii_case(value)).ok_or_else(|| {
        let problem = format!("`{attribute}=\"{value}\"` is not supported");
        element.attribute_error(attribute, problem).help(suggest(value, choices))
    })
}

//! Base Object Models (SISO-STD-003), converted to statecharts.
//!
//! Only the conceptual model is read. Its patterns of interplay say who sends each action to whom,
//! and so whether an exit of a state machine sends a message or awaits one. An entity that has no
//! state machine follows the patterns themselves.

mod interplay;
mod machine;
mod projection;
mod scxml;

use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::IndexMap;

use crate::format::default_name;
use crate::xml::{Document, Element};
use interplay::Interplay;
use machine::Machine;

/// The behaviour of each entity of a BOM.
#[derive(Clone, Debug)]
pub struct Bom {
    /// What it is called.
    pub name: String,
    source: Source,
    machines: IndexMap<String, Machine>,
}

impl Bom {
    /// Reads a BOM in its XML form.
    pub fn read(source: &Source) -> Result<Self, Diagnostic> {
        let document = Document::parse(source)?;
        let root = document.root();
        let model = root.required_child("conceptualModel")?;
        let interplay = Interplay::read(model)?;
        let mut machines = IndexMap::new();
        for element in model.children_named("stateMachine") {
            let mut entities = names(element, "conceptualEntity");
            if entities.is_empty() {
                entities.push(name(element, "name")?);
            }
            for entity in entities {
                let machine = Machine::read(element, &entity, &interplay)?;
                if machines.insert(entity.clone(), machine).is_some() {
                    let error = element.error(format!("`{entity}` has a state machine already"));
                    return Err(error.help("keep each version of an entity in a BOM of its own"));
                }
            }
        }
        for entity in interplay.entities() {
            if !machines.contains_key(entity) {
                machines.insert(entity.clone(), Machine::project(entity, &interplay, source)?);
            }
        }
        let own = root.child("modelIdentification").and_then(|it| texts(it, "name").next());
        Ok(Self {
            name: own.unwrap_or_else(|| default_name(source)),
            source: source.clone(),
            machines,
        })
    }
}

/// What `element` gives for `field`, as an attribute or as children. A BOM writes `na` for nothing.
fn texts(element: Element<'_>, field: &str) -> impl Iterator<Item = String> {
    let attribute = element.attribute(field).map(str::to_owned);
    let texts = attribute.into_iter().chain(element.children_named(field).map(Element::text));
    texts.filter(|text| !["", "na", "n/a"].iter().any(|none| text.eq_ignore_ascii_case(none)))
}

/// The same as names that a chart and a property can use: `Order food` is `Order_food`.
fn names(element: Element<'_>, field: &str) -> Vec<String> {
    let identifier = |text: String| {
        let words =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
        let name = Vec::from_iter(words).join("_");
        if name.starts_with(char::is_alphabetic) { name } else { format!("_{name}") }
    };
    texts(element, field).map(identifier).collect()
}

fn name(element: Element<'_>, field: &str) -> Result<String, Diagnostic> {
    names(element, field).into_iter().next().ok_or_else(|| {
        let error = element.error(format!("`{}` has no `{field}`", element.name()));
        error.help(format!("add <{field}>...</{field}>"))
    })
}

//! Reads the places, transitions, arcs and final markings of a PNML net.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::{Comparison, Expr, ExprKind, Operator};
use indexmap::IndexMap;

use super::declarations::{Declarations, find};
use super::terms::Terms;
use super::{At, unsupported};
use crate::net::{Arc, Net, Place, Tokens, Transition, Type};
use crate::xml::Element;

const TOKEN_COUNT: &str = "a number of tokens, from 0 to 4294967295";

#[derive(Clone, Copy)]
enum Node<'a> {
    Place(usize),
    Transition(usize),
    /// It stands for another node, perhaps on another page.
    Reference(Element<'a>),
}

struct Reader<'a, 'n> {
    net: &'n mut Net,
    terms: Terms<'a>,
    nodes: IndexMap<&'a str, Node<'a>>,
}

/// Fills `net` from a `net` element. Elements that mean nothing here are other tools' and are skipped.
pub(super) fn read(element: Element, net: &mut Net) -> Result<(), Diagnostic> {
    let objects = objects(element);
    let named = |name| objects.iter().copied().filter(move |object| object.name() == name);
    let declarations = Declarations::read(named("declaration"))?;
    net.types = declarations.types();
    let mut reader = Reader { net, terms: Terms::new(declarations), nodes: IndexMap::new() };
    for &object in &objects {
        let node = match object.name() {
            "place" => reader.place(object)?,
            "transition" => reader.transition(object)?,
            "referencePlace" | "referenceTransition" => Node::Reference(object),
            name if name != "arc" && joins_nodes(object) => {
                let help = "write it as an `arc`, with a `type` such as `inhibitor` or `reset`";
                return Err(unsupported(object, "connection").help(help));
            }
            _ => continue,
        };
        let id = object.required_attribute("id")?;
        if reader.nodes.insert(id, node).is_some() {
            return Err(object.error(format!("two nodes have the id `{id}`")));
        }
    }
    if reader.nodes.is_empty() {
        return Err(element.error("this net has no places or transitions"));
    }
    check_priorities(named("transition"))?;
    named("arc").try_for_each(|arc| reader.arc(arc))?;
    reader.net.end = reader.final_markings(element, &objects)?;
    Ok(())
}

/// What a net or a page holds, with its pages opened.
fn objects(parent: Element<'_>) -> Vec<Element<'_>> {
    let open = |child| if Element::name(child) == "page" { objects(child) } else { vec![child] };
    parent.children().flat_map(open).collect()
}

/// Whether it is an arc by any name, which could not be skipped without changing the net.
fn joins_nodes(element: Element) -> bool {
    let has = |end| element.attribute(end).is_some() || element.child(end).is_some();
    element.name() != "toolspecific" && has("source") && has("target")
}

impl<'a> Reader<'a, '_> {
    fn place(&mut self, element: Element<'a>) -> Result<Node<'a>, Diagnostic> {
        if let Some((capacity, at)) = label(element, "capacity")?.filter(|(text, _)| text != "0") {
            let message =
                format!("this place has a capacity of {capacity}, which is not supported");
            return Err(at.error(message).help("add a place that holds the free room"));
        }
        let sort = match element.child("type") {
            Some(label) => self.terms.declarations.sort(structure(label)?)?,
            None => Vec::new(),
        };
        let fields: Vec<_> = sort.iter().map(|field| Type::clone(field)).collect();
        let initial = match element.child("hlinitialMarking") {
            Some(label) => self.terms.tokens(structure(label)?, &fields)?,
            None => {
                Vec::from_iter(plain_tokens(element, "initialMarking")?.filter(|t| t.weight > 0))
            }
        };
        if let Some((name, _)) = self.terms.used.first() {
            return Err(
                element.error(format!("an initial marking cannot use the variable `{name}`"))
            );
        }
        let name = element.required_attribute("id")?.to_owned();
        self.net.places.push(Place {
            name,
            fields,
            initial,
            span: element.span(),
            ..Place::default()
        });
        Ok(Node::Place(self.net.places.len() - 1))
    }

    fn transition(&mut self, element: Element<'a>) -> Result<Node<'a>, Diagnostic> {
        if let Some((_, at)) = label(element, "guard")?.filter(|(text, _)| text != "true") {
            let help = "write it as the `condition` of a symmetric net";
            return Err(at.error("a `guard` on data is not supported").help(help));
        }
        let guards =
            element.children_named("condition").map(|label| self.terms.guard(structure(label)?));
        let guards = guards.collect::<Result<Vec<_>, _>>()?;
        self.net.transitions.push(Transition {
            name: element.required_attribute("id")?.to_owned(),
            guard: (!guards.is_empty()).then(|| At(element).all(Operator::And, guards)),
            variables: self.terms.used.drain(..).map(|(_, variable)| variable).collect(),
            span: element.span(),
            ..Transition::default()
        });
        Ok(Node::Transition(self.net.transitions.len() - 1))
    }

    fn arc(&mut self, element: Element<'a>) -> Result<(), Diagnostic> {
        let (place, transition, is_input) =
            match (self.node(element, "source")?, self.node(element, "target")?) {
                (Node::Place(place), Node::Transition(transition)) => (place, transition, true),
                (Node::Transition(transition), Node::Place(place)) => (place, transition, false),
                _ => return Err(element.error("an arc must join a place and a transition")),
            };
        let tokens = match element.child("hlinscription") {
            Some(label) => self.terms.tokens(structure(label)?, &self.net.places[place].fields)?,
            None => {
                let one = Tokens { weight: 1, tuple: Vec::new(), span: element.span() };
                let weight =
                    plain_tokens(element, "inscription")?.or(plain_tokens(element, "weight")?);
                vec![weight.unwrap_or(one)]
            }
        };
        let arcs = tokens.into_iter().map(|tokens| Arc { place, tokens });

        let transition = &mut self.net.transitions[transition];
        for (name, variable) in self.terms.used.drain(..) {
            if transition.variables.iter().all(|known| known.name != name) {
                transition.variables.push(variable);
            }
        }
        let kind = label(element, "type")?.or(label(element, "arctype")?);
        let (kind, at) = kind.unwrap_or(("normal".to_owned(), element));
        match kind.to_lowercase().as_str() {
            "normal" | "regular" if is_input => transition.inputs.extend(arcs),
            "normal" | "regular" => transition.outputs.extend(arcs),
            "inhibitor" => transition.inhibitors.extend(arcs),
            "reset" => transition.resets.push(place),
            "read" | "test" => {
                transition.inputs.extend(arcs.clone());
                transition.outputs.extend(arcs);
            }
            _ => {
                let help = "the types are `normal`, `inhibitor`, `reset` and `read`";
                return Err(at.error(format!("the arc type `{kind}` is not supported")).help(help));
            }
        }
        Ok(())
    }

    /// The condition that a marking is final, if `net` declares any. ProM and pm4py list them in
    /// `finalmarkings`, and ProM's data nets have one as a label of the places.
    fn final_markings(
        &mut self,
        net: Element<'a>,
        objects: &[Element<'a>],
    ) -> Result<Option<Expr>, Diagnostic> {
        let (mut markings, mut labelled) = (Vec::new(), IndexMap::new());
        for &object in objects {
            match &*object.name().to_lowercase() {
                "finalmarkings" => {
                    for marking in object.children_named("marking") {
                        markings.push(self.marking(marking)?);
                    }
                }
                "finalmarking" => markings.push(self.marking(object)?),
                "place" => {
                    if let Some(tokens) = plain_tokens(object, "finalMarking")? {
                        labelled.insert(self.place_named(object, "id")?, tokens.weight);
                    }
                }
                _ => {}
            }
        }
        markings.extend((!labelled.is_empty()).then_some(labelled));
        let (at, places) = (At(net), &self.net.places);
        self.terms.spend(net, (markings.len() * places.len()) as u64)?;
        let is_reached = |marking: &IndexMap<usize, i64>| {
            let counts = places.iter().enumerate().map(|(position, place)| {
                let count = at.call("count", vec![at.expr(ExprKind::Text(place.name.clone()))]);
                let wanted = at.integer(marking.get(&position).copied().unwrap_or(0));
                at.binary(count, Operator::Compare(Comparison::Equal), wanted)
            });
            at.all(Operator::And, counts.collect())
        };
        let conditions = Vec::from_iter(markings.iter().map(is_reached));
        Ok((!conditions.is_empty()).then(|| at.all(Operator::Or, conditions)))
    }

    /// The tokens of each place that `marking` lists.
    fn marking(&self, marking: Element) -> Result<IndexMap<usize, i64>, Diagnostic> {
        let mut counts = IndexMap::new();
        for entry in marking.children_named("place") {
            let text = entry.child("text").unwrap_or(entry).text();
            let count: u32 = entry.parse(&text, TOKEN_COUNT)?;
            if counts.insert(self.place_named(entry, "idref")?, count.into()).is_some() {
                return Err(entry.error("this marking lists this place twice").help("remove one"));
            }
        }
        Ok(counts)
    }

    fn place_named(&self, element: Element, attribute: &str) -> Result<usize, Diagnostic> {
        match self.node(element, attribute)? {
            Node::Place(place) => Ok(place),
            _ => Err(element.attribute_error(attribute, "this is a transition, not a place")),
        }
    }

    /// The place or transition that an attribute names, such as the `source` of an arc.
    fn node(&self, element: Element, attribute: &str) -> Result<Node<'a>, Diagnostic> {
        let mut node = *find(&self.nodes, element.required_attribute(attribute)?, element, "node")?;
        for _ in 0..self.nodes.len() {
            let Node::Reference(reference) = node else { return Ok(node) };
            node = *find(&self.nodes, reference.required_attribute("ref")?, reference, "node")?;
        }
        let name = element.name();
        Err(element.error(format!("the {attribute} of this {name} is a circle of references")))
    }
}

/// The term or sort in a high-level label. Its `text` is only a comment.
fn structure(label: Element<'_>) -> Result<Element<'_>, Diagnostic> {
    label.required_child("structure")?.only_child()
}

/// What a label says, in the standard's `text` or wherever another tool puts it, and its place.
fn label<'a>(owner: Element<'a>, name: &str) -> Result<Option<(String, Element<'a>)>, Diagnostic> {
    let Some(label) = owner.child(name) else {
        let text = owner.attribute(name).filter(|text| !text.is_empty());
        return Ok(text.map(|text| (text.to_owned(), owner)));
    };
    let (text, at) = match label.child("text").or_else(|| label.child("value")) {
        Some(inner) => (inner.text(), inner),
        None => (label.attribute("value").map_or_else(|| label.text(), String::from), label),
    };
    if !text.is_empty() {
        return Ok(Some((text, at)));
    }
    // It is blank only if it does not say something in a way that is not known here.
    let is_known =
        |it: &Element| matches!(it.name(), "text" | "value" | "graphics" | "toolspecific");
    label.children().chain(at.children()).find(|it| !is_known(it)).map_or(Ok(None), |other| {
        let help =
            "write the value in a `text`; a term belongs in `hlinitialMarking` or `hlinscription`";
        Err(other.error(format!("`{}` is not supported in `{name}`", other.name())).help(help))
    })
}

/// The tokens without fields that a label counts.
fn plain_tokens(owner: Element, name: &str) -> Result<Option<Tokens>, Diagnostic> {
    let Some((text, at)) = label(owner, name)? else { return Ok(None) };
    // PIPE puts the name of its one colour first.
    let count = text.strip_prefix("Default,").unwrap_or(&text);
    let count: u32 = at.parse(count, TOKEN_COUNT)?;
    Ok(Some(Tokens { weight: count.into(), tuple: Vec::new(), span: at.span() }))
}

/// Some tools give every transition a priority. Only unequal ones would change what can fire.
fn check_priorities<'a>(transitions: impl Iterator<Item = Element<'a>>) -> Result<(), Diagnostic> {
    let priorities = transitions.map(|transition| label(transition, "priority"));
    let priorities = priorities.collect::<Result<Vec<_>, _>>()?;
    let mut given = priorities.iter().flatten();
    let Some(first) = given.next() else { return Ok(()) };
    // Tools differ in what a missing one means, so it equals no other.
    let lone = priorities.iter().any(Option::is_none).then_some(first);
    given.find(|(priority, _)| *priority != first.0).or(lone).map_or(Ok(()), |(_, at)| {
        Err(at.error("priorities are not supported").help("use inhibitor arcs instead"))
    })
}

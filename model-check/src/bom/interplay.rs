//! Patterns of interplay: who does what to whom, and in what order.

use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use indexmap::{IndexMap, IndexSet};

use super::{name, names, texts};
use crate::xml::Element;

/// One way in which entities interact: a pattern action, a variation of it or an exception to it.
#[derive(Clone, Debug)]
pub(super) struct Interaction {
    pub(super) name: String,
    pub(super) senders: Vec<String>,
    pub(super) receivers: Vec<String>,
    pub(super) span: Range<usize>,
    events: Vec<String>,
}

/// A step of a pattern.
pub(super) struct Action {
    pub(super) name: String,
    /// The ways to carry it out: itself, or its variations.
    pub(super) ways: Vec<Interaction>,
    /// The ways in which it fails.
    pub(super) exceptions: Vec<Interaction>,
}

/// The actions of each pattern, in sequence.
pub(super) struct Interplay {
    pub(super) patterns: Vec<Vec<Action>>,
    /// What each name that an exit can give stands for.
    pub(super) meanings: IndexMap<String, Vec<Interaction>>,
}

impl Interplay {
    pub(super) fn read(model: Element<'_>) -> Result<Self, Diagnostic> {
        model.required_child("patternOfInterplay")?;
        let patterns = model.children_named("patternOfInterplay").map(read_pattern);
        let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
        let mut meanings = IndexMap::<_, Vec<_>>::new();
        let mut mean = |name: &String, way: &Interaction| {
            meanings.entry(name.clone()).or_default().push(way.clone());
        };
        for action in patterns.iter().flatten() {
            action.ways.iter().for_each(|way| mean(&action.name, way));
            for way in action.ways.iter().chain(&action.exceptions) {
                way.events.iter().chain([&way.name]).for_each(|name| mean(name, way));
            }
        }
        Ok(Self { patterns, meanings })
    }

    /// Each sender and receiver, in order of appearance.
    pub(super) fn entities(&self) -> IndexSet<&String> {
        let ways = self.meanings.values().flatten();
        ways.flat_map(|way| way.senders.iter().chain(&way.receivers)).collect()
    }
}

fn read_pattern(pattern: Element<'_>) -> Result<Vec<Action>, Diagnostic> {
    pattern.required_child("patternAction")?;
    let (mut actions, mut number) = (Vec::new(), 0_u32);
    for element in pattern.children_named("patternAction") {
        if let Some(text) = texts(element, "sequence").next() {
            number = element.parse(&text, "a whole number as its `sequence`")?;
        }
        actions.push((number, Action::read(element)?));
    }
    actions.sort_by_key(|&(number, _)| number);
    Ok(actions.into_iter().map(|(_, action)| action).collect())
}

impl Action {
    fn read(element: Element<'_>) -> Result<Self, Diagnostic> {
        let own = Interaction::read(element, None)?;
        let others = |kind| {
            let others = element.children_named(kind).map(|it| Interaction::read(it, Some(&own)));
            others.collect::<Result<Vec<_>, _>>()
        };
        let (mut ways, exceptions) = (others("variation")?, others("exception")?);
        if ways.is_empty() || !own.events.is_empty() {
            ways.insert(0, own.clone());
        }
        for way in ways.iter().chain(&exceptions) {
            if way.senders.is_empty() {
                let error = element.error(format!("`{}` has no `sender`", way.name));
                return Err(error.help("add <sender>...</sender>, with the name of an entity"));
            }
        }
        Ok(Self { name: own.name, ways, exceptions })
    }
}

impl Interaction {
    /// A variation or an exception has the parties of its `action`, unless it names its own.
    fn read(element: Element<'_>, action: Option<&Self>) -> Result<Self, Diagnostic> {
        let parties = |field, usual: Option<&Vec<String>>| match (names(element, field), usual) {
            (own, Some(usual)) if own.is_empty() => usual.clone(),
            (own, _) => own,
        };
        Ok(Self {
            name: name(element, "name")?,
            senders: parties("sender", action.map(|action| &action.senders)),
            receivers: parties("receiver", action.map(|action| &action.receivers)),
            span: element.span(),
            events: names(element, "event"),
        })
    }
}

//! The state machine of one entity: its own, or else its part in the patterns of interplay.

use std::collections::BTreeSet;
use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::{IndexMap, IndexSet};

use super::{Action, Interaction, Interplay, name, names};
use crate::xml::Element;

/// Its states by name. It starts in the first.
#[derive(Clone, Debug, Default)]
pub(super) struct Machine(pub(super) IndexMap<String, State>);

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub(super) is_final: bool,
    pub(super) exits: Vec<Exit>,
    pub(super) span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Exit {
    pub(super) message: String,
    pub(super) role: Role,
    pub(super) next: String,
    pub(super) span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// It sends the message to these others, when it chooses.
    Sender(Vec<String>),
    Receiver,
}

impl Role {
    pub(super) fn of(entity: &String, way: &Interaction) -> Option<Self> {
        let others = way.receivers.iter().filter(|receiver| *receiver != entity);
        let sender = way.senders.contains(entity).then(|| Self::Sender(others.cloned().collect()));
        sender.or(way.receivers.contains(entity).then_some(Self::Receiver))
    }
}

impl Machine {
    pub(super) fn read(
        element: Element<'_>,
        entity: &String,
        interplay: &Interplay,
    ) -> Result<Self, Diagnostic> {
        element.required_child("state")?;
        let mut states = IndexMap::new();
        for state in element.children_named("state") {
            let name = name(state, "name")?;
            if states.insert(name.clone(), state).is_some() {
                return Err(state
                    .error(format!("there are two states `{name}`"))
                    .help("rename one"));
            }
        }
        let read = |(name, &state): (&String, _)| {
            Ok((name.clone(), State::read(state, entity, &states, interplay)?))
        };
        states.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The machine that plays the part of `entity` in any one pattern, once. An exception ends it.
    ///
    /// Patterns share their states for as long as the entity cannot tell them apart.
    pub(super) fn project(
        entity: &String,
        interplay: &Interplay,
        source: &Source,
    ) -> Result<Self, Diagnostic> {
        let has_part = |action: &&Action| {
            action.ways.iter().chain(&action.exceptions).any(|it| Role::of(entity, it).is_some())
        };
        let parts = interplay.patterns.iter().map(|it| Vec::from_iter(it.iter().filter(has_part)));
        let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
        let most = MAX_ADDED + parts.iter().map(Vec::len).sum::<usize>();
        let name = |number: usize, places: &Places| match places.first() {
            Some(&(part, at)) if number > 0 => format!("Before_{}_{number}", parts[part][at].name),
            _ => "Start".to_owned(),
        };

        let mut found = IndexSet::from([Places::from_iter((0..parts.len()).map(|part| (part, 0)))]);
        let mut states = IndexMap::new();
        while let Some(here) = found.get_index(states.len()).cloned() {
            let mut state = State::default();
            for ((message, role), (way, after)) in branches(entity, &parts, &here) {
                let refuse = |problem| source.error(way.span.clone(), problem);
                let is_over = |&(part, at): &(usize, usize)| at == parts[part].len();
                let next = if after.iter().all(is_over) {
                    DONE.to_owned()
                } else if after.iter().any(is_over) {
                    return Err(refuse(format!(
                        "after `{message}`, `{entity}` is done in one pattern but not in another"
                    ))
                    .help("end the shorter with an action that tells it so, or give it a state machine"));
                } else if found.len() > most {
                    let problem = format!("the patterns of `{entity}` overlap in too many ways");
                    return Err(refuse(problem).help("give it a state machine"));
                } else {
                    let number = found.insert_full(after).0;
                    name(number, &found[number])
                };
                state.span = way.span.clone();
                state.exits.push(Exit {
                    message: message.clone(),
                    role,
                    next,
                    span: way.span.clone(),
                });
            }
            states.insert(name(states.len(), &here), state);
        }
        let span = states[0].span.clone();
        states.insert(DONE.to_owned(), State { is_final: true, exits: Vec::new(), span });
        Ok(Self(states))
    }
}

impl State {
    fn read(
        element: Element<'_>,
        entity: &String,
        states: &IndexMap<String, Element<'_>>,
        interplay: &Interplay,
    ) -> Result<Self, Diagnostic> {
        let flag = element.attribute("final").map(str::to_lowercase);
        let flag = flag.map(|flag| element.parse(&flag, "`true` or `false` as `final`"));
        let mut state =
            Self { is_final: flag.unwrap_or(Ok(false))?, exits: Vec::new(), span: element.span() };
        for exit in element.children_named("exitCondition") {
            if names(exit, "exitAction").is_empty() && names(exit, "nextState").is_empty() {
                state.is_final = true;
                continue;
            }
            let (action, next) = (name(exit, "exitAction")?, name(exit, "nextState")?);
            if !states.contains_key(&next) {
                let error = exit.error(format!("`{entity}` has no state `{next}`"));
                return Err(error.help(suggest(&next, states.keys())));
            }
            let ways = interplay.meanings.get(&action).ok_or_else(|| {
                let error = exit.error(format!("no pattern of interplay has an action `{action}`"));
                error.help(suggest(&action, interplay.meanings.keys()))
            })?;
            if ways.iter().all(|way| Role::of(entity, way).is_none()) {
                let error = exit.error(format!("`{entity}` neither sends nor receives `{action}`"));
                return Err(error.help("name it as a sender or a receiver of that pattern action"));
            }
            ways.iter().for_each(|way| state.add(entity, way, &next, exit.span()));
        }
        if state.is_final && !state.exits.is_empty() {
            return Err(element.error("this state is final, but has an exit").help("remove one"));
        }
        let choices = || state.exits.iter().enumerate();
        let mut twins = choices().filter(|&(position, exit)| {
            state.exits[..position]
                .iter()
                .any(|it| (&it.message, &it.role) == (&exit.message, &exit.role))
        });
        if let Some((_, Exit { message, .. })) = twins.next() {
            let error = element.error(format!("`{message}` leads from this state to two others"));
            return Err(error.help("make each a variation with a name of its own"));
        }
        Ok(state)
    }

    /// Adds the part that `entity` has in `way`, if it has one and that is new.
    fn add(&mut self, entity: &String, way: &Interaction, next: &str, span: Range<usize>) {
        let Some(role) = Role::of(entity, way) else { return };
        let is_same = |it: &Exit| (&it.message, &it.role, &*it.next) == (&way.name, &role, next);
        if !self.exits.iter().any(is_same) {
            self.exits.push(Exit { message: way.name.clone(), role, next: next.to_owned(), span });
        }
    }
}

const DONE: &str = "Done";
/// The most states that merging may add to one for each action.
const MAX_ADDED: usize = 10_000;

/// Where an entity may be, for all it has seen: each a pattern, and the next of its actions there.
type Places = BTreeSet<(usize, usize)>;

/// Each thing that `entity` can do from `here`, with the first way to do it and all that it leads to.
fn branches<'a>(
    entity: &String,
    parts: &[Vec<&'a Action>],
    here: &Places,
) -> IndexMap<(&'a String, Role), (&'a Interaction, Places)> {
    let mut branches = IndexMap::new();
    for &(part, at) in here {
        let action = parts[part][at];
        let ways = action.ways.iter().map(|way| (way, at + 1));
        for (way, next) in ways.chain(action.exceptions.iter().map(|it| (it, parts[part].len()))) {
            let Some(role) = Role::of(entity, way) else { continue };
            let (_, after) = branches.entry((&way.name, role)).or_insert((way, Places::new()));
            after.insert((part, next));
        }
    }
    branches
}

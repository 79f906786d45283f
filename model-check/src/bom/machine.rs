//! The state machine of one entity, with each exit known as a send or a receipt.

use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use indexmap::IndexMap;

use super::interplay::{Interaction, Interplay};
use super::{name, names};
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

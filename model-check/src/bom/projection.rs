//! The state machine of an entity that has none: its part in the patterns of interplay.

use std::collections::BTreeSet;

use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::{IndexMap, IndexSet};

use super::interplay::{Action, Interaction, Interplay};
use super::machine::{Exit, Machine, Role, State};

const DONE: &str = "Done";
/// The most states that merging may add to one for each action.
const MAX_ADDED: usize = 10_000;

/// Where an entity may be, for all it has seen: each a pattern, and the next of its actions there.
type Places = BTreeSet<(usize, usize)>;

impl Machine {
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

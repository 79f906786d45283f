//! The conditions that `where` puts on messages, and the fields that they read.
//!
//! `Grant.tx` is the field as it was sent, or as it was received if the send is hidden. A message
//! that is hidden at both ends counts as one that has not occurred, and one whose name has a space
//! or a hyphen cannot be referred to.
//!
//! A dotted name that begins with a capital letter must begin with the name of a message.

use gridwitness_sim_core::diagnostic::suggest;
use indexmap::IndexSet;

use super::{Automaton, Direction, Event, EventId};
use crate::expr::{Expr, ExprError, ExprKind, Predicate, is_in_word, position_in};

/// How many different conditions a diagram may have.
pub(super) const MAX_CONDITIONS: usize = ConditionSet::BITS as usize;
/// How many may decide which arrow one event is. Compiling tries every combination.
pub(super) const MAX_RIVALS: u32 = 8;

/// A set of conditions, with a bit for each: often those that hold.
pub(crate) type ConditionSet = u64;

/// That of `conditions`, exactly those in `truths` hold. The default always fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DataCase {
    pub(crate) conditions: ConditionSet,
    pub(crate) truths: ConditionSet,
}

impl DataCase {
    pub(crate) fn fits(self, truths: ConditionSet) -> bool {
        truths & self.conditions == self.truths
    }

    /// A case for each of `conditions`, in which it holds. If there is none, the one that always fits.
    pub(super) fn any_of(conditions: ConditionSet) -> impl Iterator<Item = Self> {
        let rests = std::iter::successors(Some(conditions), |rest| {
            Some(rest & rest.wrapping_sub(1)).filter(|&rest| rest != 0)
        });
        rests
            .map(|rest| rest & rest.wrapping_neg())
            .map(|bit| Self { conditions: bit, truths: bit })
    }

    /// Every case of `conditions`, beginning with that in which all hold.
    pub(super) fn each(conditions: ConditionSet) -> impl Iterator<Item = Self> {
        let next = move |truths: &ConditionSet| Some(truths.checked_sub(1)? & conditions);
        std::iter::successors(Some(conditions), next).map(move |truths| Self { conditions, truths })
    }
}

/// What a diagram says of its messages' data. It is empty if no message has a `where`.
#[derive(Clone, Debug, Default)]
pub(crate) struct DataRules {
    pub(crate) conditions: Vec<Condition>,
    /// The fields that they read, of whichever message.
    pub(crate) fields: Vec<String>,
    /// The messages that they refer to.
    pub(crate) referred: IndexSet<String>,
    pub(crate) arrows: Vec<Arrow>,
}

/// One `where`, which arrows with the same name and text share.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub(crate) interaction: String,
    /// What is between the braces.
    pub(crate) text: String,
    pub(crate) line: usize,
    /// Over a value for each of its operands.
    pub(crate) predicate: Predicate,
    pub(crate) operands: Vec<Operand>,
}

/// A name in a condition.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub(crate) name: String,
    /// A position in [`DataRules::referred`], or none for the message itself.
    pub(crate) message: Option<usize>,
    /// A position in [`DataRules::fields`].
    pub(crate) field: usize,
}

/// A message of the diagram.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrow {
    /// Its send and receive, as far as a trace shows them.
    pub(crate) events: [Option<EventId>; 2],
    /// One must hold, if there are any. There are several if it stands for alternatives.
    pub(crate) conditions: ConditionSet,
}

/// A field that is read at an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FieldUse {
    /// A position in [`Specification::fields`](crate::specification::Specification::fields).
    pub(crate) field: usize,
    /// If not, it only helps to tell which of the messages in flight has arrived.
    pub(crate) is_needed: bool,
}

impl DataRules {
    /// The position of the condition `text` on `interaction`, which is one of `interactions`.
    pub(super) fn add(
        &mut self,
        (interaction, line): (String, usize),
        text: &str,
        interactions: &IndexSet<String>,
    ) -> Result<usize, ExprError> {
        let is_same = |known: &Condition| known.interaction == interaction && known.text == text;
        if let Some(position) = self.conditions.iter().position(is_same) {
            return Ok(position);
        }
        check_spelling(text, interactions)?;
        let (expr, mut operands) = (Expr::parse(text)?, Vec::new());
        self.bind(&expr, interactions, &mut operands)?;
        let position = |name: &str| operands.iter().position(|it| it.name == name);
        let predicate = Predicate::compile(&expr, |name| position(name).expect("it was bound"))?;
        let text = text.to_owned();
        self.conditions.push(Condition { interaction, text, line, predicate, operands });
        Ok(self.conditions.len() - 1)
    }

    fn bind(
        &mut self,
        expr: &Expr,
        interactions: &IndexSet<String>,
        operands: &mut Vec<Operand>,
    ) -> Result<(), ExprError> {
        match &expr.kind {
            ExprKind::Name(name) if operands.iter().all(|known| known.name != *name) => {
                let (message, field) = split(name, interactions)
                    .map_err(|(problem, help)| ExprError::new(&expr.span, problem, help))?;
                operands.push(Operand {
                    name: name.clone(),
                    message: message.map(|it| self.referred.insert_full(it.to_owned()).0),
                    field: position_in(&mut self.fields, field),
                });
                Ok(())
            }
            _ => expr.operands().iter().try_for_each(|it| self.bind(it, interactions, operands)),
        }
    }

    /// Takes `hidden` out of the arrows. Returns what that leaves unjudged, each with its line.
    pub(super) fn hide(&mut self, hidden: &[EventId], events: &[Event]) -> Vec<(usize, String)> {
        for end in self.arrows.iter_mut().flat_map(|arrow| &mut arrow.events) {
            end.take_if(|event| hidden.contains(event));
        }
        let seen = || self.arrows.iter().flat_map(|arrow| arrow.events).flatten();
        let is_seen = |name: &str| seen().any(|event| events[event.index()].interaction == name);
        let notes = self.conditions.iter().enumerate().filter_map(|(bit, condition)| {
            let Condition { interaction, text, line, operands, .. } = condition;
            let is_unseen = |it: &Arrow| it.conditions >> bit & 1 == 1 && it.events == [None; 2];
            let mut referred = operands.iter().filter_map(|it| Some(&self.referred[it.message?]));
            let own = self.arrows.iter().any(is_unseen).then_some(interaction);
            let name = own.or_else(|| referred.find(|name| !is_seen(name)))?;
            Some((
                *line,
                format!("`{{{text}}}` is not checked as far as it reads the hidden `{name}`"),
            ))
        });
        notes.collect()
    }

    /// The fields to read at the event `id`.
    pub(crate) fn fields_of(&self, id: EventId, event: &Event) -> Vec<FieldUse> {
        let arrows = || self.arrows.iter().filter(|arrow| arrow.events.contains(&Some(id)));
        let is_first_seen =
            event.direction == Direction::Send || arrows().any(|arrow| arrow.events[0].is_none());
        let mut uses = Vec::<FieldUse>::new();
        for (bit, condition) in self.conditions.iter().enumerate() {
            for &Operand { message, field, .. } in &condition.operands {
                let (owner, is_needed) = match message {
                    Some(message) => (&self.referred[message], is_first_seen),
                    None => {
                        (&condition.interaction, arrows().any(|it| it.conditions >> bit & 1 == 1))
                    }
                };
                match uses.iter_mut().find(|known| known.field == field) {
                    _ if *owner != event.interaction => {}
                    Some(known) => known.is_needed |= is_needed,
                    None => uses.push(FieldUse { field, is_needed }),
                }
            }
        }
        uses
    }

    /// The conditions in `set`, each with its bit.
    pub(crate) fn among(
        &self,
        set: ConditionSet,
    ) -> impl Iterator<Item = (ConditionSet, &Condition)> {
        let all = self.conditions.iter().enumerate().map(|(bit, condition)| (1 << bit, condition));
        all.filter(move |(bit, _)| set & bit != 0)
    }
}

impl Automaton {
    /// A condition and its operand whose message can never come before it, so that it would hold
    /// whatever the fields are.
    pub(super) fn unresolvable(&self) -> Option<(&Condition, &Operand)> {
        let rules = &self.data;
        let judged = self.transitions.iter().fold(0, |all, it| all | it.data.conditions);
        rules.referred.iter().enumerate().find_map(|(message, name)| {
            rules.among(judged & !self.conditions_after(name)).find_map(|(_, condition)| {
                Some((condition, condition.operands.iter().find(|it| it.message == Some(message))?))
            })
        })
    }

    /// The conditions of the messages that can begin after one called `name` has.
    fn conditions_after(&self, name: &str) -> ConditionSet {
        let mut begun = vec![0; self.events.len()];
        for &Arrow { events: [send, receive], conditions } in &self.data.arrows {
            send.or(receive).into_iter().for_each(|first| begun[first.index()] |= conditions);
        }
        let named =
            self.transitions.iter().filter(|it| self.events[it.event.index()].interaction == name);
        let mut open = Vec::from_iter(named.map(|it| it.to));
        let (mut is_seen, mut found) = (vec![false; self.states.len()], 0);
        while let Some(state) = open.pop() {
            if !std::mem::replace(&mut is_seen[state.index()], true) {
                for next in self.outgoing(state).map(|id| self.transition(id)) {
                    found |= next.data.conditions & begun[next.event.index()];
                    open.push(next.to);
                }
            }
        }
        found
    }
}

/// Refuses a reference such as `Set-Limit.tx`, which would be read as a difference.
fn check_spelling(text: &str, interactions: &IndexSet<String>) -> Result<(), ExprError> {
    for name in interactions {
        let Some(mark) = name.chars().find(|&c| !is_in_word(c)) else { continue };
        let begins_name = |before: &str| {
            !before.ends_with(is_in_word) && before.matches(['\'', '"']).count().is_multiple_of(2)
        };
        let reference = format!("{name}.");
        if let Some((at, _)) = text.match_indices(&reference).find(|it| begins_name(&text[..it.0]))
        {
            let problem = format!("`{name}` cannot be referred to, since its name has `{mark}`");
            let help = format!("call the message `{}`", name.replace(|c| !is_in_word(c), "_"));
            return Err(ExprError::new(&(at..at + name.len()), problem, help));
        }
    }
    Ok(())
}

/// The message that `name` begins with, if it does, and the field. Both may have dots, so the
/// longest message wins. An error is a message and a remedy.
fn split<'a>(
    name: &'a str,
    interactions: &IndexSet<String>,
) -> Result<(Option<&'a str>, &'a str), (String, String)> {
    let mut splits = name.rmatch_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
    let is_message = name.contains('.') && interactions.contains(name);
    match (splits.find(|(message, _)| interactions.contains(*message)), name.rsplit_once('.')) {
        _ if is_message || name.ends_with('.') => {
            let message = name.trim_end_matches('.');
            Err((format!("`{name}` names no field"), format!("write it as in `{message}.tx`")))
        }
        (Some((message, field)), _) => Ok((Some(message), field)),
        (None, Some((message, _))) if name.starts_with(char::is_uppercase) => {
            Err((format!("the diagram has no message `{message}`"), suggest(message, interactions)))
        }
        (None, _) => Ok((None, name)),
    }
}

//! What each chart can do next, and what comes of it.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::counted;

use super::state::{Local, State};
use super::{Composition, Member};
use crate::chart::{Descriptor, Effect, ROOT};

/// One step of one member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Move {
    pub(super) member: usize,
    pub(super) cause: Cause,
    /// The sends of its chart that leave it in this step.
    pub(super) sent: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    /// It sends what it sends on entering its initial states.
    Start,
    /// One of its inputs comes.
    Input(usize),
    /// A message leaves its inbox.
    Message(usize, Fate),
    /// The delay of one of its sends runs out.
    Expiry(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fate {
    Taken,
    Discarded,
    Lost,
}

impl Composition {
    pub(super) fn initial(&self) -> Result<State, Diagnostic> {
        let start = |member: &Member| {
            let (snapshot, effects) = member.chart.start()?;
            let (inbox, delayed) = Default::default();
            Ok(Local { snapshot, inbox, delayed, is_starting: !effects.is_empty() })
        };
        let members = self.members.iter().map(start).collect::<Result<_, Diagnostic>>()?;
        Ok(State { members, lost: 0 })
    }

    /// Shows `visit` each move that `state` allows, with the state after it.
    pub(super) fn each_move(
        &self,
        state: &State,
        mut visit: impl FnMut(Move, &State),
    ) -> Result<(), Diagnostic> {
        let mut is_busy = false;
        for (member, local) in state.members.iter().enumerate() {
            let Member { chart, inputs, .. } = &self.members[member];
            let mut make = |cause, prepare: &Preparation<'_>| {
                let mut next = state.clone();
                let effects = prepare(&mut next)?;
                let sent = self.apply(member, effects, &mut next)?;
                visit(Move { member, cause, sent }, &next);
                Ok::<_, Diagnostic>(())
            };
            let react = |next: &mut State, event: &str| {
                Ok(chart.react(&mut next.members[member].snapshot, event)?.unwrap_or_default())
            };
            if local.is_starting {
                is_busy = true;
                make(Cause::Start, &|next| {
                    next.members[member].is_starting = false;
                    Ok(chart.start()?.1)
                })?;
                continue;
            }
            if let Some((position, fate)) = self.next_message(member, local)? {
                is_busy = true;
                let message = local.inbox[position];
                make(Cause::Message(message, fate), &|next| {
                    next.members[member].inbox.remove(position);
                    react(next, &self.messages[message])
                })?;
                // What a chart sends itself is never lost and, as in SCXML, no input passes it.
                if self.is_own(member, message) {
                    continue;
                } else if self.may_lose(message, state) {
                    make(Cause::Message(message, Fate::Lost), &|next| {
                        next.members[member].inbox.remove(position);
                        next.lost += u64::from(self.post.losses.is_some());
                        Ok(Vec::new())
                    })?;
                }
            }
            for (input, event) in inputs.iter().enumerate() {
                if chart.accepts(&local.snapshot, event)? {
                    make(Cause::Input(input), &|next| react(next, event))?;
                }
            }
        }
        if is_busy && self.post.is_prompt { Ok(()) } else { self.each_expiry(state, visit) }
    }

    /// There is no clock, so any delay may run out next, unless an older one of the same chart is
    /// no longer.
    fn each_expiry(
        &self,
        state: &State,
        mut visit: impl FnMut(Move, &State),
    ) -> Result<(), Diagnostic> {
        for (member, local) in state.members.iter().enumerate() {
            let mut shortest = None;
            for (position, &send) in local.delayed.iter().enumerate() {
                let delay = self.members[member].chart.sends[send].delay;
                if shortest.is_none_or(|older| delay < older) {
                    shortest = Some(delay);
                    let mut next = state.clone();
                    next.members[member].delayed.remove(position);
                    self.post(member, send, &mut next)?;
                    visit(Move { member, cause: Cause::Expiry(send), sent: vec![send] }, &next);
                }
            }
        }
        Ok(())
    }

    /// The position in its inbox of the message that `member` would read, and what it would do.
    pub(super) fn next_message(
        &self,
        member: usize,
        local: &Local,
    ) -> Result<Option<(usize, Fate)>, Diagnostic> {
        let chart = &self.members[member].chart;
        for (position, &message) in local.inbox.iter().enumerate() {
            if chart.accepts(&local.snapshot, &self.messages[message])? {
                return Ok(Some((position, Fate::Taken)));
            } else if !self.post.defers {
                let is_reading = self.is_own(member, message)
                    || self.awaited_messages(member, local).next().is_some();
                return Ok(is_reading.then_some((position, Fate::Discarded)));
            }
        }
        Ok(None)
    }

    /// What the active states of `member` have transitions for, whatever their guards say, but for
    /// its inputs and the events that only it raises.
    pub(super) fn awaited_messages<'a>(
        &'a self,
        member: usize,
        local: &'a Local,
    ) -> impl Iterator<Item = &'a Descriptor> {
        let Member { chart, inputs, .. } = &self.members[member];
        let active = local.snapshot.active.iter().chain([&ROOT]);
        let transitions = active.flat_map(|&it| &chart.states[it].transitions);
        transitions.flat_map(|&it| &chart.transitions[it].events).filter(move |descriptor| {
            let is_local = inputs.iter().chain(&chart.events).any(|it| descriptor.matches(it));
            !is_local || self.senders(member, descriptor).next().is_some()
        })
    }

    fn is_own(&self, member: usize, message: usize) -> bool {
        let mut routes = self.members[member].routes.iter();
        routes.any(|route| route.message == message && route.to == Some(member))
    }

    fn may_lose(&self, message: usize, state: &State) -> bool {
        self.post.losses.is_none_or(|most| state.lost < most)
            && self.post.lossy.iter().any(|lossy| lossy.matches(&self.messages[message]))
    }

    /// Carries out the `effects` of a member's reaction, and gives the sends that leave at once.
    fn apply(
        &self,
        member: usize,
        effects: Vec<Effect>,
        state: &mut State,
    ) -> Result<Vec<usize>, Diagnostic> {
        let chart = &self.members[member].chart;
        let (mut sent, mut started) = (Vec::new(), Vec::new());
        for effect in effects {
            match effect {
                Effect::Send(send) if !chart.sends[send].is_delayed() => {
                    self.post(member, send, state)?;
                    sent.push(send);
                }
                Effect::Send(send) => started.push(send),
                Effect::Cancel(id) => {
                    for list in [&mut started, &mut state.members[member].delayed] {
                        list.retain(|&send| chart.sends[send].id.as_ref() != Some(&id));
                    }
                }
            }
        }
        // Of the delays that start together, the shorter is sure to end first.
        started.sort_by_key(|&send| chart.sends[send].delay);
        let Local { snapshot, inbox, delayed, .. } = &mut state.members[member];
        delayed.extend(started);
        if chart.has_finished(snapshot) {
            inbox.clear();
            delayed.clear();
        }
        match delayed.get(self.post.capacity) {
            Some(&send) => Err(self.overflow(member, send, member, "delayed send")),
            None => Ok(sent),
        }
    }

    /// A message for a chart that has finished goes nowhere.
    fn post(&self, member: usize, send: usize, state: &mut State) -> Result<(), Diagnostic> {
        let route = self.members[member].routes[send];
        let Some(to) = route.to else { return Ok(()) };
        let Local { snapshot, inbox, .. } = &mut state.members[to];
        if self.members[to].chart.has_finished(snapshot) {
            return Ok(());
        } else if inbox.len() == self.post.capacity {
            return Err(self.overflow(member, send, to, "unread message"));
        }
        inbox.push(route.message);
        Ok(())
    }

    /// To block the sender or drop the message would hide runs, so this is a fault of the model.
    fn overflow(&self, member: usize, send: usize, full: usize, what: &str) -> Diagnostic {
        let (chart, name) = (&self.members[member].chart, &self.members[full].name);
        let (send, held) = (&chart.sends[send], counted(self.post.capacity, what));
        let problem = format!("`{}` overflows `{name}`, which already has {held}", send.event);
        let help = "make the sender wait for an answer, or raise `inbox` in the composition's file";
        chart.source.error(send.span.clone(), problem).help(help)
    }
}

/// Changes a copy of the state as a move's cause does, and gives what the chart asks for.
type Preparation<'a> = dyn Fn(&mut State) -> Result<Vec<Effect>, Diagnostic> + 'a;

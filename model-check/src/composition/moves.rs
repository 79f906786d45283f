//! What each chart can do next, and what comes of it.

use gridwitness_sim_core::Diagnostic;

use super::state::{Letter, Local, Overflow, State};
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
        Ok(State { members, lost: 0, overflow: None })
    }

    /// Shows `visit` each move that `state` allows, with the state after it.
    pub(super) fn each_move(
        &self,
        state: &State,
        mut visit: impl FnMut(Move, &State),
    ) -> Result<(), Diagnostic> {
        if state.overflow.is_some() {
            return Ok(());
        }
        let mut is_busy = false;
        for (member, local) in state.members.iter().enumerate() {
            let Member { chart, inputs, .. } = &self.members[member];
            let mut make = |cause, prepare: &Preparation<'_>| {
                let mut next = state.clone();
                let effects = prepare(&mut next)?;
                let sent = self.apply(member, effects, &mut next);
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
                let Letter { message, is_own } = local.inbox[position];
                make(Cause::Message(message, fate), &|next| {
                    next.members[member].inbox.remove(position);
                    react(next, &self.messages[message])
                })?;
                if !is_own && self.may_lose(message, state) {
                    make(Cause::Message(message, Fate::Lost), &|next| {
                        next.members[member].inbox.remove(position);
                        next.lost += u64::from(self.post.losses.is_some());
                        Ok(Vec::new())
                    })?;
                }
            }
            if self.holds_back_inputs(member, local)? {
                continue;
            }
            for (input, event) in inputs.iter().enumerate() {
                if chart.accepts(&local.snapshot, event)? {
                    make(Cause::Input(input), &|next| react(next, event))?;
                }
            }
        }
        if !(is_busy && self.post.is_prompt) {
            self.each_expiry(state, visit);
        }
        Ok(())
    }

    /// There is no clock, so any delay may run out next, unless an older one of the same chart is
    /// no longer.
    fn each_expiry(&self, state: &State, mut visit: impl FnMut(Move, &State)) {
        for (member, local) in state.members.iter().enumerate() {
            let mut shortest = None;
            for (position, &send) in local.delayed.iter().enumerate() {
                let delay = self.members[member].chart.sends[send].delay;
                if shortest.is_none_or(|older| delay < older) {
                    shortest = Some(delay);
                    let mut next = state.clone();
                    next.members[member].delayed.remove(position);
                    self.post(member, send, &mut next);
                    visit(Move { member, cause: Cause::Expiry(send), sent: vec![send] }, &next);
                }
            }
        }
    }

    /// The position in its inbox of the message that `member` would read, and what it would do.
    pub(super) fn next_message(
        &self,
        member: usize,
        local: &Local,
    ) -> Result<Option<(usize, Fate)>, Diagnostic> {
        let chart = &self.members[member].chart;
        for (position, &Letter { message, .. }) in local.inbox.iter().enumerate() {
            if chart.accepts(&local.snapshot, &self.messages[message])? {
                return Ok(Some((position, Fate::Taken)));
            } else if !self.post.defers {
                let read = match self.awaited_messages(member, local).next() {
                    Some(_) => Some(position),
                    None => local.inbox.iter().position(|letter| letter.is_own),
                };
                return Ok(read.map(|position| (position, Fate::Discarded)));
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
            !is_local || self.sends_to(member, descriptor).next().is_some()
        })
    }

    /// As in SCXML, no input passes what a chart has sent itself, unless that is deferred.
    fn holds_back_inputs(&self, member: usize, local: &Local) -> Result<bool, Diagnostic> {
        let chart = &self.members[member].chart;
        for letter in local.inbox.iter().filter(|letter| letter.is_own) {
            if !self.post.defers
                || chart.accepts(&local.snapshot, &self.messages[letter.message])?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn may_lose(&self, message: usize, state: &State) -> bool {
        self.post.losses.is_none_or(|most| state.lost < most)
            && self.post.lossy.iter().any(|lossy| lossy.matches(&self.messages[message]))
    }

    /// Carries out the `effects` of a member's reaction, and gives the sends that leave at once.
    fn apply(&self, member: usize, effects: Vec<Effect>, state: &mut State) -> Vec<usize> {
        let chart = &self.members[member].chart;
        let (mut sent, mut started) = (Vec::new(), Vec::new());
        for effect in effects {
            match effect {
                Effect::Send(send) if !chart.sends[send].is_delayed() => {
                    self.post(member, send, state);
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
        if let Some(&send) = delayed.get(self.post.capacity) {
            state.overflow.get_or_insert(Overflow { member, send, is_of_delays: true });
        }
        sent
    }

    /// A message for a chart that has finished goes nowhere.
    fn post(&self, member: usize, send: usize, state: &mut State) {
        let route = self.members[member].routes[send];
        let Some(to) = route.to else { return };
        let Local { snapshot, inbox, .. } = &mut state.members[to];
        if self.members[to].chart.has_finished(snapshot) {
            return;
        }
        if inbox.len() < self.post.capacity {
            inbox.push(Letter { message: route.message, is_own: to == member });
        } else {
            state.overflow.get_or_insert(Overflow { member, send, is_of_delays: false });
        }
    }
}

/// Changes a copy of the state as a move's cause does, and gives what the chart asks for.
type Preparation<'a> = dyn Fn(&mut State) -> Result<Vec<Effect>, Diagnostic> + 'a;

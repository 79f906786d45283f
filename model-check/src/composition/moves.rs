//! What each chart can do next, and what comes of it.

use gridwitness_sim_core::Diagnostic;

use super::delays::Zone;
use super::waits::Part;
use super::{Composition, Local, Member, Overflow, QueuedMessage, State};
use crate::chart::{COMMUNICATION_ERROR, Descriptor, Effect, ROOT, Reaction, Snapshot};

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
    Message(usize, Disposition),
    /// The delay of one of its sends runs out.
    Expiry(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Disposition {
    Taken,
    Discarded,
    Lost,
}

impl Member {
    /// The charts all start together, so none has finished before another starts.
    fn start(&self) -> Result<(Snapshot, Vec<Effect>), Diagnostic> {
        self.chart.start(&|send| self.routes[send].error)
    }
}

impl Composition {
    pub(super) fn initial(&self) -> Result<State, Diagnostic> {
        let start = |member: &Member| {
            let (snapshot, effects) = member.start()?;
            let (inbox, delayed) = Default::default();
            Ok(Local { snapshot, inbox, delayed, is_starting: !effects.is_empty() })
        };
        let members = self.members.iter().map(start).collect::<Result<_, Diagnostic>>()?;
        Ok(State {
            members,
            lost: 0,
            overflow: None,
            zone: self.transport.time_unit.map(|_| Zone::new()),
        })
    }

    /// All that can happen next in `state`, each with the member that it happens to.
    pub(super) fn causes(&self, state: &State) -> Result<Vec<(usize, Cause)>, Diagnostic> {
        let mut causes = Vec::new();
        if state.overflow.is_some() {
            return Ok(causes);
        }
        for (member, local) in state.members.iter().enumerate() {
            let Member { chart, inputs, .. } = &self.members[member];
            if local.is_starting {
                causes.push((member, Cause::Start));
                continue;
            }
            if let Some((position, disposition)) = self.next_message(member, local)? {
                let QueuedMessage { message, is_own } = local.inbox[position];
                causes.push((member, Cause::Message(message, disposition)));
                if !is_own && self.may_lose(message, state) {
                    causes.push((member, Cause::Message(message, Disposition::Lost)));
                }
            }
            if self.holds_back_inputs(member, local)? {
                continue;
            }
            for (input, event) in inputs.iter().enumerate() {
                if chart.accepts(&local.snapshot, event)? {
                    causes.push((member, Cause::Input(input)));
                }
            }
        }
        if state.zone.is_none() || !self.is_busy(state) {
            self.add_expiries(state, &mut causes);
        }
        Ok(causes)
    }

    /// Whether some chart has yet to start or can read a message, so that under `prompt` no time
    /// passes. A guard's fault is left for [`Self::causes`] to report.
    fn is_busy(&self, state: &State) -> bool {
        state.members.iter().enumerate().any(|(member, local)| {
            local.is_starting || !matches!(self.next_message(member, local), Ok(None))
        })
    }

    /// The move that one of the [`Self::causes`] of `state` makes, and the state after it.
    pub(super) fn make(
        &self,
        state: &State,
        member: usize,
        cause: Cause,
    ) -> Result<(Move, State), Diagnostic> {
        let (mut next, mut sent) = (state.clone(), Vec::new());
        let local = &mut next.members[member];
        let mut effects = self.react(state, member, cause, &mut local.snapshot)?.effects;
        match cause {
            Cause::Start => {
                local.is_starting = false;
                effects = self.members[member].start()?.1;
            }
            Cause::Input(_) => {}
            Cause::Message(_, disposition) => {
                let read = self.next_message(member, &state.members[member])?;
                local.inbox.remove(read.expect("it has a message to read").0);
                next.lost +=
                    u64::from(disposition == Disposition::Lost && self.transport.losses.is_some());
            }
            Cause::Expiry(send) => {
                next.expire(member, send);
                if !self.is_undelivered(state, member, send) {
                    self.deliver(member, send, &mut next);
                    sent.push(send);
                }
            }
        }
        sent.extend(self.apply(member, effects, &mut next));
        if next.zone.is_some() && !self.is_busy(&next) {
            next.zone.iter_mut().for_each(Zone::elapse);
        }
        Ok((Move { member, cause, sent }, next))
    }

    /// Gives the chart of `member`, which is in `snapshot`, any event that `cause` brings it.
    pub(super) fn react(
        &self,
        state: &State,
        member: usize,
        cause: Cause,
        snapshot: &mut Snapshot,
    ) -> Result<Reaction, Diagnostic> {
        let Member { chart, inputs, routes, .. } = &self.members[member];
        let event = match cause {
            Cause::Input(input) => &inputs[input],
            Cause::Message(message, Disposition::Taken) => &self.messages[message],
            Cause::Expiry(send) if self.is_undelivered(state, member, send) => COMMUNICATION_ERROR,
            Cause::Start | Cause::Message(..) | Cause::Expiry(_) => return Ok(Reaction::default()),
        };
        chart.react(snapshot, event, &|send| {
            let is_late =
                !chart.sends[send].is_delayed() && self.is_undelivered(state, member, send);
            routes[send].error.or(is_late.then_some(COMMUNICATION_ERROR))
        })
    }

    /// Whether `member` is told that the target of `send` has finished.
    fn is_undelivered(&self, state: &State, member: usize, send: usize) -> bool {
        let Member { routes, handles_undelivered, .. } = &self.members[member];
        let has_finished =
            |to: usize| self.members[to].chart.has_finished(&state.members[to].snapshot);
        *handles_undelivered && routes[send].to.is_some_and(has_finished)
    }

    /// The position in its inbox of the message that `member` would read, and what it would do.
    pub(super) fn next_message(
        &self,
        member: usize,
        local: &Local,
    ) -> Result<Option<(usize, Disposition)>, Diagnostic> {
        let chart = &self.members[member].chart;
        for (position, &QueuedMessage { message, .. }) in local.inbox.iter().enumerate() {
            if chart.accepts(&local.snapshot, &self.messages[message])? {
                return Ok(Some((position, Disposition::Taken)));
            } else if !self.transport.defers {
                let read = match self.awaited_messages((member, ROOT), local).next() {
                    Some(_) => Some(position),
                    None => local.inbox.iter().position(|queued| queued.is_own),
                };
                return Ok(read.map(|position| (position, Disposition::Discarded)));
            }
        }
        Ok(None)
    }

    /// What the active states of a part have transitions for, whatever their guards say, but for
    /// its inputs and the events that only it raises.
    pub(super) fn awaited_messages<'a>(
        &'a self,
        (member, top): Part,
        local: &'a Local,
    ) -> impl Iterator<Item = &'a Descriptor> {
        let Member { chart, inputs, .. } = &self.members[member];
        let active = local.snapshot.active.range(chart.descendants(top)).copied().chain([top]);
        let transitions = active.flat_map(|it| &chart.states[it].transitions);
        transitions.flat_map(|&it| &chart.transitions[it].events).filter(move |descriptor| {
            let is_local = inputs.iter().chain(&chart.events).any(|it| descriptor.matches(it));
            !is_local || self.sends_to(member, descriptor).next().is_some()
        })
    }

    /// As in SCXML, no input passes what a chart has sent itself, unless that is deferred.
    fn holds_back_inputs(&self, member: usize, local: &Local) -> Result<bool, Diagnostic> {
        let chart = &self.members[member].chart;
        for queued in local.inbox.iter().filter(|queued| queued.is_own) {
            if !self.transport.defers
                || chart.accepts(&local.snapshot, &self.messages[queued.message])?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn may_lose(&self, message: usize, state: &State) -> bool {
        self.transport.losses.is_none_or(|most| state.lost < most)
            && self.transport.lossy.iter().any(|lossy| lossy.matches(&self.messages[message]))
    }

    /// Carries out the `effects` of a member's reaction, and gives the sends that leave at once.
    fn apply(&self, member: usize, effects: Vec<Effect>, state: &mut State) -> Vec<usize> {
        let chart = &self.members[member].chart;
        let (mut sent, mut started) = (Vec::new(), Vec::new());
        for effect in effects {
            match effect {
                Effect::Send(send) if !chart.sends[send].is_delayed() => {
                    self.deliver(member, send, state);
                    sent.push(send);
                }
                Effect::Send(send) => started.push(send),
                Effect::Cancel(id) => {
                    let is_named = |send: usize| chart.sends[send].id.as_ref() == Some(&id);
                    started.retain(|&send| !is_named(send));
                    state.cancel(member, is_named);
                }
            }
        }
        if chart.has_finished(&state.members[member].snapshot) {
            state.members[member].inbox.clear();
            state.cancel(member, |_| true);
            return sent;
        }
        // Of the delays that start together, the shorter is sure to end first.
        started.sort_by_key(|&send| chart.sends[send].delay);
        for send in started {
            if state.members[member].delayed.len() == self.transport.capacity {
                state.overflow.get_or_insert(Overflow { member, send, is_of_delays: true });
                break;
            }
            self.start_delay(state, member, send);
        }
        sent
    }

    /// A message for a chart that has finished goes nowhere.
    fn deliver(&self, member: usize, send: usize, state: &mut State) {
        let route = self.members[member].routes[send];
        let Some(to) = route.to else { return };
        let Local { snapshot, inbox, .. } = &mut state.members[to];
        if self.members[to].chart.has_finished(snapshot) {
            return;
        }
        if inbox.len() < self.transport.capacity {
            inbox.push(QueuedMessage { message: route.message, is_own: to == member });
        } else {
            state.overflow.get_or_insert(Overflow { member, send, is_of_delays: false });
        }
    }
}

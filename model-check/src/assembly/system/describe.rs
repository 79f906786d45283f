//! Moves and states in words.
//!
//! A message has the name of whoever supplies it, at both of its ends: `GPS.outDataAvailable` for
//! an event, `GPS.dataOut.get_data` for a call, and `GPS.dataOut.get_data.return` for its answer.

use gridwitness_verifier::automaton::{Direction, Event};
use indexmap::IndexSet;

use super::plan::{Outlet, Plan, Routine};
use super::run::{ChannelFault, Effect, Frame, Move, State};
use crate::assembly::behaviour::Op;
use crate::{MessageEvent, Step};

/// The lifeline of the clock.
const CHANNEL: &str = "Channel";

impl Plan {
    pub(super) fn step(&self, made: &Move) -> Step {
        let (transition, component, messages) = match made {
            Move::Tick(due) => {
                let timeouts = due.iter().map(|&group| &self.groups[group].timeout);
                (0, CHANNEL, timeouts.flat_map(|it| self.sends(CHANNEL, it, &[])).collect())
            }
            Move::Run(frame, effect) => {
                let label = if let &Effect::Internal(label) = effect { label } else { 0 };
                let instance = &*self.routines[frame.routine].instance;
                (self.site(*frame).transitions[label], instance, self.messages(*frame, effect))
            }
        };
        Step { transition, component: component.to_owned(), binding: Vec::new(), messages }
    }

    fn messages(&self, frame: Frame, effect: &Effect) -> Vec<MessageEvent> {
        let Routine { instance, name, handler, .. } = &self.routines[frame.routine];
        let exchange = |other: usize, name: &str, content: String| {
            let receipt =
                message_event(Direction::Receive, &self.routines[other].instance, name, &content);
            vec![message_event(Direction::Send, instance, name, &content), receipt]
        };
        match effect {
            Effect::Internal(_) | Effect::Picked(_) => Vec::new(),
            &Effect::Received(received) => {
                let address = self.address(frame.routine);
                let receive =
                    |source| message_event(Direction::Receive, instance, source, &address);
                self.sources(frame.routine, received).map(receive).collect()
            }
            Effect::Published { merged } => {
                let outlet = self.site(frame).outlet.iter();
                outlet.flat_map(|outlet| self.sends(instance, outlet, merged)).collect()
            }
            Effect::Called { callee, arguments } => {
                let terms = match &self.current(frame).op {
                    Op::Call(call) => &call.arguments[..],
                    _ => &[],
                };
                let mut kinds = Vec::from_iter(terms.iter().map(|term| term.kind()));
                kinds.extend(self.parameters(*callee).map(|it| self.variables[it].kind));
                let words =
                    kinds.iter().zip(arguments).map(|(&kind, &it)| self.symbols.show(kind, it));
                exchange(*callee, &self.routines[*callee].name, Vec::from_iter(words).join(", "))
            }
            &Effect::Returned { caller, answer } => {
                let answer =
                    handler.returns.zip(answer).map(|(kind, it)| self.symbols.show(kind, it));
                exchange(caller, &format!("{name}.return"), answer.unwrap_or_default())
            }
        }
    }

    /// One send for each listener, so that a diagram has an arrow to each.
    fn sends(&self, sender: &str, outlet: &Outlet, merged: &[usize]) -> Vec<MessageEvent> {
        let send = |content: &str| message_event(Direction::Send, sender, &outlet.name, content);
        if outlet.listeners.is_empty() {
            return vec![send("")];
        }
        let sends =
            outlet.listeners.iter().map(|listener| match merged.contains(&listener.inlet) {
                true => send(&format!("{}, merged", self.address(listener.inlet))),
                false => send(&self.address(listener.inlet)),
            });
        sends.collect()
    }

    /// What tells the copy of an event that goes to `inlet` from the others.
    fn address(&self, inlet: usize) -> String {
        format!("to {}", self.routines[inlet].name)
    }

    fn sources(&self, inlet: usize, received: u64) -> impl Iterator<Item = &str> {
        let sources = self.inlets[inlet].sources.iter().enumerate();
        sources.filter(move |(source, _)| received >> source & 1 == 1).map(|(_, name)| &**name)
    }

    /// Every event that a step can have.
    pub(super) fn events(&self) -> Vec<Event> {
        let mut all = self.step(&Move::Tick((0..self.groups.len()).collect())).messages;
        for (routine, Routine { handler, sites, .. }) in self.routines.iter().enumerate() {
            for (at, (instruction, site)) in handler.code.iter().zip(sites).enumerate() {
                let mut add = |frame, effect| all.extend(self.messages(frame, &effect));
                let frame = Frame { routine, at };
                match instruction.op {
                    Op::Receive => add(frame, Effect::Received(u64::MAX)),
                    Op::Publish(_) => add(frame, Effect::Published { merged: Vec::new() }),
                    _ => {}
                }
                for &callee in &site.callees {
                    add(frame, Effect::Called { callee, arguments: Vec::new() });
                    let answer = Effect::Returned { caller: routine, answer: None };
                    add(Frame { routine: callee, at: 0 }, answer);
                }
            }
        }
        IndexSet::<_>::from_iter(all.into_iter().map(|it| it.event)).into_iter().collect()
    }

    pub(super) fn describe(&self, state: &State) -> Vec<(String, String)> {
        let mut parts = Vec::new();
        if self.clock.cycle > 1 {
            parts
                .push(("next tick".to_owned(), format!("{} of {}", state.clock, self.clock.cycle)));
        }
        for (number, variable) in self.variables.iter().enumerate() {
            let value = self.symbols.show(variable.kind, self.value(&state.values, number));
            parts.push((variable.name.clone(), value));
        }
        for (group, thread) in self.groups.iter().zip(&state.threads) {
            let waiting = thread.queue.iter().map(|delivery| &*self.routines[delivery.inlet].name);
            parts.push((format!("{} queue", group.name), Vec::from_iter(waiting).join(", ")));
        }
        for (inlet, &received) in state.received.iter().enumerate() {
            let received = Vec::from_iter(self.sources(inlet, received)).join(", ");
            parts.push((format!("{} correlator", self.routines[inlet].name), received));
        }
        parts.extend(
            state.channel_fault.map(|channel_fault| self.channel_fault(state, channel_fault)),
        );
        parts.retain(|(_, value)| !value.is_empty());
        parts
    }

    fn channel_fault(&self, state: &State, channel_fault: ChannelFault) -> (String, String) {
        let (ChannelFault::Overflow(routine) | ChannelFault::Cycle(routine)) = channel_fault;
        let Routine { name, group, .. } = &self.routines[routine];
        if channel_fault == ChannelFault::Overflow(routine) {
            let (group, length) = (&self.groups[*group].name, self.channel.queue);
            let words = format!("no room for {name} in the {group} queue of {length}");
            return ("queue overflow".to_owned(), words);
        }
        // The handlers that wait for a direct event are on the stack, but have not begun.
        let has_begun = |it: &&Frame| it.at > 0 || it.routine >= self.inlets.len();
        let frames = state.threads[*group].stack.iter().filter(has_begun);
        let names = frames
            .skip_while(|it| it.routine != routine)
            .map(|it| &*self.routines[it.routine].name);
        ("call cycle".to_owned(), Vec::from_iter(names).join(" -> "))
    }
}

fn message_event(direction: Direction, component: &str, name: &str, content: &str) -> MessageEvent {
    MessageEvent { event: Event::new(direction, component, name), content: content.to_owned() }
}

//! Has each participant handle its agents' inputs.
//!
//! No message crosses the network within a window, so one frame can hold the inputs of many
//! instants. The answers are then carried out input by input, as if each had been asked for alone.

use std::mem;

use gridwitness_middleware::outside::Cause;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{Failure, HostId, SimTime};
use gridwitness_verifier::automaton::Direction;
use serde_json::{Value, json};

use super::Agents;
use super::actions::{Action, ActionReader, blame};
use super::agenda::{Event, Input};
use super::federate::OWN_INPUT_LIMIT;
use super::frames::{ActionsFrame, Get, InputsFrame};
use crate::cosim::participants::{RemoteParticipant, stepper};
use crate::simulation::catalogue::Entry;

/// One frame of inputs, while its participant answers.
#[derive(Default)]
pub(super) struct Exchange {
    inputs: Vec<Input>,
    /// Those that have not been carried out.
    actions: Vec<Action>,
    /// How many inputs have been, with their actions.
    done: usize,
    frames: u64,
    /// For each host, the last frame that had an input for it.
    last_frame: Vec<u64>,
    /// The most inputs in the next frame. It falls when a participant leaves some, to be sent again.
    frame_size: usize,
}

impl Exchange {
    pub(super) fn new(hosts: usize) -> Self {
        Self { last_frame: vec![0; hosts], frame_size: usize::MAX, ..Self::default() }
    }
}

impl Agents {
    /// Fills `exchange` with the next inputs of one participant before `end`, and says whose they are.
    pub(super) fn next_frame(
        &mut self,
        end: SimTime,
        exchange: &mut Exchange,
    ) -> Result<Option<usize>, Failure> {
        let (roster, progress) = (&self.roster, &self.progress);
        let mut upcoming = progress.agenda.upcoming(end).peekable();
        let Some(&&Input { at: start, agent, .. }) = upcoming.peek() else { return Ok(None) };
        let player = roster.player(agent).ok_or("an agent has no participant")?;
        let (start, spans) = (start.max(progress.now), roster.participants[player].hello().spans);
        (exchange.done, exchange.frames) = (0, exchange.frames + 1);
        exchange.inputs.clear();
        for input in upcoming {
            let had_input =
                mem::replace(&mut exchange.last_frame[input.agent.index()], exchange.frames)
                    == exchange.frames;
            let is_later =
                input.at > start && (!spans || exchange.inputs.len() >= exchange.frame_size);
            // The agent's earlier input may yet cancel the timer.
            let is_uncertain = had_input && matches!(input.event, Event::Timer(_));
            if is_later || is_uncertain || roster.player(input.agent) != Some(player) {
                break;
            }
            // A participant that went on past a timer of its own gets it late.
            exchange.inputs.push(Input { at: input.at.max(start), ..*input });
        }
        Ok(Some(player))
    }

    /// Sends the inputs, answers each `get`, and carries out the actions.
    pub(super) fn converse(
        &mut self,
        participant: &RemoteParticipant,
        exchange: &mut Exchange,
        probe: &mut Probe,
    ) -> Result<(), Failure> {
        self.progress.reach(exchange.inputs[0].at, probe)?;
        let (messages, is_packed) = (self.messages, participant.hello().packed);
        let mut frame: ActionsFrame = participant.link().ask(&InputsFrame {
            inputs: &exchange.inputs,
            messages,
            is_packed,
        })?;
        loop {
            let (roster, sizes, inputs) = (&self.roster, &self.sizes[..], &exchange.inputs[..]);
            let in_guards = &self.sites.in_guards;
            ActionReader { participant, roster, messages, sizes, in_guards, inputs }
                .read(&mut frame, &mut exchange.actions)?;
            let Some(get) = frame.get else { break };
            let input = *exchange
                .inputs
                .get(get.input)
                .ok_or_else(|| participant.invalid(format!("there is no input {}", get.input)))?;
            self.carry_out(participant, exchange, get.input, probe)?;
            self.progress.reach(input.at, probe)?;
            let answer = self.values(participant, get, input.agent);
            frame = participant.link().ask(&answer)?;
        }
        let (count, handled) =
            (exchange.inputs.len(), frame.handled.unwrap_or(exchange.inputs.len()));
        if !(1..=count).contains(&handled) {
            return Err(participant.invalid(format!("`handled` must be from 1 to {count}")).into());
        }
        let size = if handled < count { handled } else { exchange.frame_size };
        exchange.frame_size = size.saturating_mul(2);
        self.carry_out(participant, exchange, handled, probe)?;
        match exchange.actions.first() {
            Some(Action { input, .. }) => Err(participant
                .invalid(format!("it answers input {input}, which it has not `handled`"))
                .into()),
            None => Ok(()),
        }
    }

    /// The answer to the `get` of `agent`. A home's own values are for that home's participant alone.
    fn values(
        &self,
        participant: &RemoteParticipant,
        Get { names, home, .. }: Get,
        agent: HostId,
    ) -> Value {
        let homes = home.map_or(vec![agent], |homes| homes.into_iter().map(HostId).collect());
        let is_own = |&home: &HostId| {
            self.roster.homes.contains(home)
                && self.roster.player(home) == self.roster.player(agent)
        };
        let of_each_home =
            names.iter().find(|name| Entry::find(name, self).is_ok_and(|it| it.is_of_each_home()));
        let values = match of_each_home.filter(|_| !homes.iter().all(is_own)) {
            Some(name) => Err(format!("only a home can read its `{name}`; ask it in a message")),
            None => stepper::values(participant, &names, &homes, self, self.progress.now),
        };
        values.unwrap_or_else(|message| json!({ "type": "refused", "message": message }))
    }

    /// Lets the inputs before the one numbered `until` happen, each with its actions.
    fn carry_out(
        &mut self,
        participant: &RemoteParticipant,
        exchange: &mut Exchange,
        until: usize,
        probe: &mut Probe,
    ) -> Result<(), Failure> {
        let Exchange { inputs, actions, done, .. } = exchange;
        let earliest = actions.first().map_or(until, |action| action.input.min(until));
        if earliest < *done {
            let detail = format!(
                "sent into the past: it went back to input {earliest} after a `get` for input {done}"
            );
            return Err(participant.lost(Cause::Past, detail).into());
        }
        let due = actions.partition_point(|action| action.input < until);
        let mut rest = &actions[..due];
        for (number, input) in inputs.iter().enumerate().take(until).skip(*done) {
            self.progress.reach(input.at, probe)?;
            self.progress.agenda.remove(input);
            if let Event::Message(from, message) = &input.event {
                self.sites.pass(
                    Direction::Receive,
                    [*from, input.agent],
                    message,
                    &self.roster,
                    probe,
                );
            }
            while let Some(action) = rest.first().filter(|action| action.input == number) {
                rest = &rest[1..];
                if !self.act(input.agent, &action.deed, probe) {
                    let wrong = format!(
                        "set more than {OWN_INPUT_LIMIT} short timers or messages to itself in one second"
                    );
                    return Err(blame(participant, &self.roster, input.agent, &wrong).into());
                }
            }
        }
        *done = until;
        actions.drain(..due);
        Ok(())
    }
}

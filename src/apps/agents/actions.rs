//! Checks what agents ask for, and refuses it in their names.

use gridwitness_middleware::outside::{Cause, Lost};
use gridwitness_power_sim::Homes;
use gridwitness_power_sim::engine::Tick;
use gridwitness_power_sim::quantities::{self, Setter};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{Symbol, Word};
use gridwitness_sim_core::{Duration, HostId};

use super::agenda::{Event, Input};
use super::frames::{ActionsFrame, Sends, Sets, Timers};
use super::message::{AgentMessage, FIELD_LIMIT, NameList, name_list};
use super::roster::Roster;
use super::settings::normalised;
use super::sites::HOST_FIELDS;
use crate::cosim::participants::RemoteParticipant;

pub(super) type HomeSetter = fn(&mut Homes, HostId, f64, &mut Tick<'_>);

pub(super) struct Action {
    /// The number of the input that it answers.
    pub(super) input: usize,
    /// Its place among the answers to that.
    order: u32,
    pub(super) deed: Deed,
}

pub(super) enum Deed {
    Send(Address, AgentMessage),
    SetTimer(Symbol, Option<Duration>),
    Set(HomeSetter, f64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Address {
    Agent(HostId),
    /// A position in the roster's.
    Group(usize),
}

/// Reads the answers to one frame.
pub(super) struct ActionReader<'a> {
    pub(super) participant: &'a RemoteParticipant,
    pub(super) roster: &'a Roster,
    pub(super) messages: NameList,
    pub(super) sizes: &'a [u32],
    pub(super) in_guards: &'a [String],
    pub(super) inputs: &'a [Input],
}

impl ActionReader<'_> {
    /// Adds the sends, timers and settings of `frame` to `actions`, in the order of their inputs.
    pub(super) fn read(
        &self,
        frame: &mut ActionsFrame,
        actions: &mut Vec<Action>,
    ) -> Result<(), Lost> {
        let earlier = actions.len();
        frame.sends.drain(..).try_for_each(|batch| self.sends(batch, actions))?;
        frame.timers.drain(..).try_for_each(|batch| self.timers(batch, actions))?;
        frame.sets.drain(..).try_for_each(|batch| self.sets(batch, actions))?;
        let is_answer = |action: &&Action| {
            matches!(self.inputs[action.input].event, Event::Message(..))
                && !matches!(action.deed, Deed::Set(..))
        };
        if self.participant.hello().passive
            && let Some(action) = actions.iter().find(is_answer)
        {
            let wrong = "answered a message, which its `hello` had ruled out with `passive`";
            return Err(self.blame(action.input as u32, wrong.to_owned()));
        }
        if !actions.is_sorted_by_key(|action| (action.input, action.order)) {
            actions[earlier..].sort_by_cached_key(|action| (action.input, action.order));
            actions.sort_by_cached_key(|action| action.input);
        }
        Ok(())
    }

    fn sends(
        &self,
        Sends { message, input, to, order, fields }: Sends,
        actions: &mut Vec<Action>,
    ) -> Result<(), Lost> {
        let Some(&first) = input.first() else { return Ok(()) };
        let (name, rows) = (normalised(&message), input.len());
        let Some(kind) = self.messages.iter().position(|known| *known == name) else {
            let nearest = suggest(&name, self.messages);
            return Err(self.blame(
                first,
                format!("sent `{name}`, which is not in `agents.messages`; {nearest}"),
            ));
        };
        if fields.len() > FIELD_LIMIT {
            let problem =
                format!("sent `{name}` with more than {FIELD_LIMIT} fields; put some in a table");
            return Err(self.blame(first, problem));
        }
        for (field, cells) in &fields {
            if HOST_FIELDS.contains(&field.as_str()) {
                return Err(self.blame(
                    first,
                    format!("sent `{name}` with a field `{field}`, a name that checks reserve"),
                ));
            } else if self.in_guards.contains(field) {
                let problem = "but a guard reads the sensor of that name; rename the field";
                return Err(
                    self.blame(first, format!("sent `{name}` with a field `{field}`, {problem}"))
                );
            } else if cells.0.len() != rows {
                return Err(self
                    .participant
                    .invalid(format!("`{field}` has a length of {}, not {rows}", cells.0.len())));
            }
        }
        let blank = AgentMessage {
            kind: kind as u8,
            bytes: self.sizes[kind],
            round: 0,
            attempt: 0,
            answers: None,
            names: name_list(fields.keys().map(|field| normalised(field))),
            words: [Word::ABSENT; FIELD_LIMIT],
            is_json: 0,
        };
        let (to, order) =
            (self.participant.rows("to", to, rows)?, self.participant.rows("order", order, rows)?);
        for (row, &input) in input.iter().enumerate() {
            let Input { agent, event, .. } = self.input(input)?;
            let mut message = blank;
            if let Event::Message(from, cause) = event {
                message.answers = self.roster.home_of(*from, *agent, cause.answers);
            }
            for (field, cells) in fields.values().enumerate() {
                let (word, is_json) = cells.0[row].ok_or_else(|| {
                    self.blame(
                        input,
                        format!("sent `{name}` with a `{}` that is not finite", blank.names[field]),
                    )
                })?;
                message.words[field] = word;
                message.is_json |= u16::from(is_json) << field;
            }
            let address = self
                .address(to[row])
                .map_err(|nobody| self.blame(input, format!("sent `{name}` to {nobody}")))?;
            actions.push(Action {
                input: input as usize,
                order: order[row],
                deed: Deed::Send(address, message),
            });
        }
        Ok(())
    }

    /// Whose address this `number` is, or else why it is nobody's.
    fn address(&self, number: u32) -> Result<Address, String> {
        let (Roster { hosts, groups, .. }, host) = (self.roster, HostId(number));
        match host.index().checked_sub(hosts.all().len()) {
            None if self.roster.role(host).is_some() => Ok(Address::Agent(host)),
            None => Err(format!("`{}`, which has no agent", hosts.name(host))),
            // It may be empty, as when a hunt has taken its homes away.
            Some(group) if group < groups.len() => Ok(Address::Group(group)),
            Some(_) => Err(format!("the address {number}, which is nobody's")),
        }
    }

    fn timers(
        &self,
        Timers { name, input, after_ns, order }: Timers,
        actions: &mut Vec<Action>,
    ) -> Result<(), Lost> {
        let (name, delays) =
            (Symbol::new(&name), self.participant.rows("after_ns", after_ns, input.len())?);
        let orders = self.participant.rows("order", order, input.len())?;
        for ((input, after_ns), order) in input.into_iter().zip(delays).zip(orders) {
            self.input(input)?;
            let deed = Deed::SetTimer(name, after_ns.map(Duration::from_nanos));
            actions.push(Action { input: input as usize, order, deed });
        }
        Ok(())
    }

    fn sets(
        &self,
        Sets { name, input, value, order }: Sets,
        actions: &mut Vec<Action>,
    ) -> Result<(), Lost> {
        let Some(&first) = input.first() else { return Ok(()) };
        let quantity = quantities::all().find(|quantity| quantity.name == name);
        let Some(Setter::Home(setter, range)) = quantity.and_then(|it| it.setter.as_ref()) else {
            let settable = quantities::all().filter(|it| it.setter.is_some());
            let nearest = suggest(&name, Vec::from_iter(settable.map(|it| it.name)));
            return Err(self.blame(first, format!("set `{name}`, which cannot be set; {nearest}")));
        };
        let values = self.participant.rows("value", value, input.len())?;
        let orders = self.participant.rows("order", order, input.len())?;
        for ((input, value), order) in input.into_iter().zip(values).zip(orders) {
            if !self.roster.homes.contains(self.input(input)?.agent) {
                return Err(self.blame(
                    input,
                    format!("set `{name}`, but is no home; send the home a message"),
                ));
            } else if !range.contains(&value) {
                let (low, high) = (range.start(), range.end());
                return Err(self.blame(
                    input,
                    format!("set `{name}` to {value}, but it must be from {low} to {high}"),
                ));
            }
            actions.push(Action { input: input as usize, order, deed: Deed::Set(*setter, value) });
        }
        Ok(())
    }

    fn input(&self, number: u32) -> Result<&Input, Lost> {
        self.inputs.get(number as usize).ok_or_else(|| {
            let count = self.inputs.len();
            self.participant
                .invalid(format!("there is no input {number}; its {count} are numbered from 0"))
        })
    }

    /// The loss of the participant, whose agent did this `wrong` in answer to an `input`.
    fn blame(&self, input: u32, wrong: String) -> Lost {
        self.input(input).map_or_else(
            |lost| lost,
            |input| blame(self.participant, self.roster, input.agent, &wrong),
        )
    }
}

pub(super) fn blame(
    participant: &RemoteParticipant,
    roster: &Roster,
    agent: HostId,
    wrong: &str,
) -> Lost {
    participant
        .lost(Cause::Agent, format!("failed: the agent `{}` {wrong}", roster.hosts.name(agent)))
}

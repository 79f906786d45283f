//! Controllers in other processes, beside the built-in one.

use std::mem;
use std::rc::Rc;

use gridwitness_market_bid::{Action, Controller, Input};
use gridwitness_middleware::outside::Lost;
use gridwitness_sim_core::{Duration, Failure, HostId, HostRange, PerHost, SimTime};

use super::actions::{Allowance, Reader};
use super::inputs::{self, Batch, Inputs};
use crate::cosim::participants::RemoteParticipant;

/// Gives each home's input to whoever controls it.
pub(super) struct Controllers {
    built_in: Box<dyn Controller>,
    /// The built-in one's share of an instant.
    rest: Vec<(HostId, Input)>,
    remotes: Vec<Remote>,
    /// Which of those has each home, and by what number it knows it.
    owners: PerHost<Option<(usize, u32)>>,
}

impl Controllers {
    pub(super) fn new(
        built_in: Box<dyn Controller>,
        participants: impl Iterator<Item = Rc<RemoteParticipant>>,
        homes: HostRange,
    ) -> Self {
        let remotes = Vec::from_iter(participants.filter_map(Remote::new));
        let mut owners = PerHost::filled(homes, None);
        for (index, remote) in remotes.iter().enumerate() {
            for (&home, position) in remote.participant.homes.iter().zip(0..) {
                owners[home] = Some((index, position));
            }
        }
        Self { built_in, rest: Vec::new(), remotes, owners }
    }
}

impl Controller for Controllers {
    fn react(
        &mut self,
        now: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        self.rest.clear();
        for &(home, input) in inputs {
            match self.owners[home] {
                Some((index, position)) => self.remotes[index].hold(position, input, now),
                None => self.rest.push((home, input)),
            }
        }
        self.built_in.react(now, &self.rest, actions)?;
        Ok(self.remotes.iter_mut().try_for_each(|remote| remote.react(now, actions))?)
    }
}

/// One participant, with the inputs that wait for its next poll.
struct Remote {
    participant: Rc<RemoteParticipant>,
    waiting: Vec<Batch>,
    round_has_begun: bool,
    allowance: Allowance,
    alarm: Alarm,
}

/// The timer of a participant's first home, which also rings for its polls. Polling thus costs the
/// host of the built-in controller nothing.
struct Alarm {
    home: HostId,
    /// What the participant has set it to.
    own: SimTime,
    /// What the host has.
    armed: SimTime,
}

impl Remote {
    /// `None` if it has no home.
    fn new(participant: Rc<RemoteParticipant>) -> Option<Self> {
        let alarm =
            Alarm { home: *participant.homes.first()?, own: SimTime::NEVER, armed: SimTime::NEVER };
        let allowance = Allowance::new(participant.homes.len());
        Some(Self { participant, waiting: Vec::new(), round_has_begun: false, allowance, alarm })
    }

    fn hold(&mut self, position: u32, input: Input, now: SimTime) {
        match input {
            Input::RoundStart { round, .. } => {
                (self.alarm.own, self.alarm.armed) = (SimTime::NEVER, SimTime::NEVER);
                self.allowance.begin(round);
                self.round_has_begun = true;
            }
            Input::Timer if position == 0 => {
                self.alarm.armed = SimTime::NEVER;
                if self.alarm.own > now {
                    return;
                }
                self.alarm.own = SimTime::NEVER;
            }
            _ => {}
        }
        inputs::append(&mut self.waiting, &self.participant, position, input, now);
    }

    fn react(&mut self, now: SimTime, actions: &mut Vec<(HostId, Action)>) -> Result<(), Lost> {
        let mut poll = match mem::take(&mut self.round_has_begun) {
            true => now,
            false if self.waiting.is_empty() => SimTime::NEVER,
            false => next_poll(now, self.participant.step()),
        };
        if poll == now {
            self.exchange(now, actions)?;
            poll = SimTime::NEVER;
        }
        let ring = poll.min(self.alarm.own);
        if mem::replace(&mut self.alarm.armed, ring) != ring {
            actions.push((self.alarm.home, Action::SetTimer(ring)));
        }
        Ok(())
    }

    fn exchange(&mut self, now: SimTime, actions: &mut Vec<(HostId, Action)>) -> Result<(), Lost> {
        let frame = Inputs { time_ns: now.as_nanos(), inputs: mem::take(&mut self.waiting) };
        let (answer, first) = (self.participant.link().ask(&frame)?, actions.len());
        Reader { participant: &self.participant, now, allowance: &mut self.allowance, actions }
            .read(answer)?;
        for (home, action) in &actions[first..] {
            if let (true, &Action::SetTimer(at)) = (*home == self.alarm.home, action) {
                (self.alarm.own, self.alarm.armed) = (at, at);
            }
        }
        Ok(())
    }
}

/// When input that comes at `now` is handed over. At a multiple of the step, thermostats read before
/// controllers run, so a poll there would be a whole reading too late.
fn next_poll(now: SimTime, step: Duration) -> SimTime {
    match step {
        Duration::ZERO => now,
        _ => SimTime::from_nanos(now.round_up(step).as_nanos().saturating_sub(1)).max(now),
    }
}

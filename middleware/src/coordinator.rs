//! Conservative time coordination.

use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Failure, HostId, HostRange, SimTime};

use crate::{Destination, Directory, Envelope, Message};

/// How often a federate may ask for the same instant again before it counts as stalled.
const REPEAT_LIMIT: u32 = 1000;

/// Takes messages into the network, to leave at the present instant, in order.
pub type Post<'a, M> = &'a mut dyn FnMut(&[Envelope<M, Destination>]);

/// A simulator that takes part in a run.
pub trait Federate<M> {
    /// What errors call it.
    fn name(&self) -> &str;

    /// The endpoints that it receives for.
    fn hosts(&self) -> HostRange;

    /// When it next has something to do of its own accord, or [`SimTime::NEVER`].
    fn next_time(&self) -> SimTime;

    /// Takes a message that arrives at the instant of its next step.
    fn receive(&mut self, from: HostId, to: HostId, message: &M);

    /// Runs the instant `now`, and returns its new [`Federate::next_time`].
    fn step(
        &mut self,
        now: SimTime,
        post: Post<'_, M>,
        probe: &mut Probe,
    ) -> Result<SimTime, Failure>;
}

/// The network between the federates. Every message must take at least a nanosecond to cross it.
pub trait Transport<M> {
    /// Starts a message on its way. Its fate must be drawn from `identity` alone.
    fn send(&mut self, now: SimTime, envelope: Envelope<M>, identity: Key);

    /// Starts one message on its way to several hosts.
    fn multicast(&mut self, now: SimTime, envelope: Envelope<M, HostRange>, identity: Key);

    /// Runs up to, but not into, the earlier of `horizon` and its next delivery. Returns the time
    /// of that delivery, or any time after `horizon` if there is none by then.
    fn next_delivery(&mut self, horizon: SimTime) -> SimTime;

    /// Shows `receive` the sender, recipient and content of each message that arrives at `now`.
    fn deliver(&mut self, now: SimTime, receive: impl FnMut(HostId, HostId, &M));
}

/// Why time cannot advance.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CoordinationError {
    /// A federate gave up.
    #[error("`{federate}` failed at {at}: {cause}")]
    #[non_exhaustive]
    Failed {
        /// Its name.
        federate: String,
        /// The instant it was running.
        at: SimTime,
        /// What it said.
        cause: Failure,
    },
    /// A federate keeps asking for an instant that is not in the future.
    #[error(
        "time stands still at {at}: `{federate}` keeps asking to run at {asks}, while {waiting} wait for it"
    )]
    #[non_exhaustive]
    Stalled {
        /// Its name.
        federate: String,
        /// The time of the run.
        at: SimTime,
        /// The time that it asks for.
        asks: SimTime,
        /// Those that it holds up.
        waiting: String,
    },
    /// A message arrived for a host that no federate runs.
    #[error("`{from}` sent a message to `{to}`, which no federate receives for")]
    #[non_exhaustive]
    Undeliverable {
        /// The sender's name.
        from: String,
        /// The recipient's name.
        to: String,
    },
}

/// What the coordinator knows of one federate.
#[derive(Debug)]
struct FederateState {
    hosts: HostRange,
    next: SimTime,
}

/// Advances federates and their transport together, so that none gets a message in its past.
#[derive(Debug)]
pub struct Coordinator<T> {
    directory: Directory,
    transport: T,
    states: Vec<FederateState>,
}

impl<T> Coordinator<T> {
    /// A coordinator at time zero.
    pub fn new(directory: Directory, transport: T) -> Self {
        Self { directory, transport, states: Vec::new() }
    }

    /// The names of the run.
    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// The network.
    pub fn transport(&self) -> &T {
        &self.transport
    }

    /// The network, between instants.
    pub fn transport_mut(&mut self) -> &mut T {
        &mut self.transport
    }

    /// Runs every instant before `end`.
    pub fn run_until<M: Message>(
        &mut self,
        end: SimTime,
        federates: &mut [&mut dyn Federate<M>],
        probe: &mut Probe,
    ) -> Result<(), CoordinationError>
    where
        T: Transport<M>,
    {
        let state = |federate: &&mut dyn Federate<M>| FederateState {
            hosts: federate.hosts(),
            next: federate.next_time(),
        };
        self.states.clear();
        self.states.extend(federates.iter().map(state));
        loop {
            // Nobody sends before its own next step or a delivery, so the network may run that far.
            let horizon = self.states.iter().map(|state| state.next).fold(end, SimTime::min);
            let delivery = self.transport.next_delivery(horizon);
            let now = delivery.min(horizon);
            if now >= end {
                return Ok(());
            }
            if delivery == now {
                self.deliver(now, federates)?;
            }
            probe.set_time(now);
            for index in 0..federates.len() {
                if self.states[index].next <= now {
                    self.step(index, now, federates, probe)?;
                }
            }
        }
    }

    fn deliver<M>(
        &mut self,
        now: SimTime,
        federates: &mut [&mut dyn Federate<M>],
    ) -> Result<(), CoordinationError>
    where
        T: Transport<M>,
    {
        let mut stray = None;
        self.transport.deliver(now, |from, to, message| {
            match self.states.iter().position(|state| state.hosts.contains(to)) {
                Some(index) => {
                    self.states[index].next = now;
                    federates[index].receive(from, to, message);
                }
                None => stray = stray.or(Some([from, to])),
            }
        });
        let Some(stray) = stray else { return Ok(()) };
        let [from, to] = stray.map(|host| self.directory.hosts().name(host).to_string());
        Err(CoordinationError::Undeliverable { from, to })
    }

    /// Steps one federate until it is done with `now`.
    fn step<M: Message>(
        &mut self,
        index: usize,
        now: SimTime,
        federates: &mut [&mut dyn Federate<M>],
        probe: &mut Probe,
    ) -> Result<(), CoordinationError>
    where
        T: Transport<M>,
    {
        let (state, federate) = (&mut self.states[index], &mut federates[index]);
        for _ in 0..REPEAT_LIMIT {
            let post =
                &mut |envelopes: &[_]| post(&self.directory, &mut self.transport, now, envelopes);
            state.next = federate.step(now, post, probe).map_err(|cause| {
                CoordinationError::Failed { federate: federate.name().to_owned(), at: now, cause }
            })?;
            if state.next > now {
                return Ok(());
            }
        }
        let others = federates.iter().enumerate().filter(|(other, _)| *other != index);
        Err(CoordinationError::Stalled {
            federate: federates[index].name().to_owned(),
            at: now,
            asks: state.next,
            waiting: others
                .map(|(_, other)| format!("`{}` and ", other.name()))
                .collect::<String>()
                + "the network",
        })
    }
}

fn post<M: Message>(
    directory: &Directory,
    transport: &mut impl Transport<M>,
    now: SimTime,
    envelopes: &[Envelope<M, Destination>],
) {
    for envelope in envelopes {
        let (identity, &Envelope { from, to, message }) = (directory.identity(envelope), envelope);
        match to {
            Destination::Host(to) => transport.send(now, Envelope { from, to, message }, identity),
            Destination::Topic(topic) => {
                for &to in directory.subscribers(topic) {
                    transport.multicast(now, Envelope { from, to, message }, identity);
                }
            }
        }
    }
}

//! Joins the two simulators to the middleware, of which neither knows.

use std::ops::{Deref, DerefMut};

use gridwitness_middleware::{Envelope, Federate, Message, Port, Post, Transport};
use gridwitness_net_sim::{Carrier, Packet};
use gridwitness_power_sim::engine::Engine;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Failure, HostId, HostRange, SimTime};

/// A tick engine as a federate. Its modules share a [`Port`], and a message for a host is that
/// host's input.
pub struct Simulator<S> {
    name: &'static str,
    engine: Engine<S>,
}

impl<S> Simulator<S> {
    /// Wraps `engine`, which errors will call `name`.
    pub fn new(name: &'static str, engine: Engine<S>) -> Self {
        Self { name, engine }
    }
}

impl<S> Deref for Simulator<S> {
    type Target = Engine<S>;

    fn deref(&self) -> &Engine<S> {
        &self.engine
    }
}

impl<S> DerefMut for Simulator<S> {
    fn deref_mut(&mut self) -> &mut Engine<S> {
        &mut self.engine
    }
}

impl<M: Message, S: AsMut<Port<M>>> Federate<M> for Simulator<S> {
    fn name(&self) -> &str {
        self.name
    }

    fn hosts(&self) -> HostRange {
        self.engine.hosts()
    }

    fn next_time(&self) -> SimTime {
        self.engine.next_tick()
    }

    fn receive(&mut self, from: HostId, to: HostId, message: &M) {
        self.engine.input(to);
        self.engine.shared_mut().as_mut().accept(from, to, message);
    }

    fn step(
        &mut self,
        now: SimTime,
        post: Post<'_, M>,
        probe: &mut Probe,
    ) -> Result<SimTime, Failure> {
        self.engine.tick(now, probe)?;
        self.engine.shared_mut().as_mut().flush(post);
        Ok(self.engine.next_tick())
    }
}

/// The packet network as the middleware's transport.
pub(super) struct PacketTransport<M>(pub(super) Carrier<M>);

fn packet<M: Message>(from: HostId, to: HostId, message: M, identity: Key) -> Packet<M> {
    Packet::new(from, to, message.bytes(), identity, message).with_kind(message.kind())
}

impl<M: Message> Transport<M> for PacketTransport<M> {
    #[inline]
    fn send(&mut self, now: SimTime, Envelope { from, to, message }: Envelope<M>, identity: Key) {
        self.0.send(now, packet(from, to, message, identity));
    }

    fn multicast(
        &mut self,
        now: SimTime,
        Envelope { from, to, message }: Envelope<M, HostRange>,
        identity: Key,
    ) {
        self.0.multicast(now, packet(from, to.first(), message, identity), to);
    }

    #[inline]
    fn next_delivery(&mut self, horizon: SimTime) -> SimTime {
        self.0.next_delivery(horizon)
    }

    #[inline]
    fn deliver(&mut self, now: SimTime, mut receive: impl FnMut(HostId, HostId, &M)) {
        while let Some(delivery) = &self.0.take(now) {
            receive(delivery.from, delivery.to, &delivery.payload);
        }
    }
}

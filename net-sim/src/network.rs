//! Store and forward.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, Hosts, Invalid, SimTime};

use crate::agenda::{Agenda, Arrival, Event, Turn};
use crate::fault::{Effect, Faults};
use crate::frame::{Frame, Parcel, Pool, Slot, Waiting};
use crate::link::{Link, Port};
use crate::multicast::{Target, Trees};
use crate::routing::Routes;
use crate::{
    Counts, Delivery, DropCause, Dropped, Drops, FaultSettings, Latency, NetworkSettings, NodeId,
    Packet, Topology, TopologyError,
};

/// What a packet takes to reach its own sender.
const LOOPBACK: Duration = Duration::from_nanos(1);

/// A packet network that carries payloads of type `P`.
#[derive(Clone, Debug)]
pub struct Network<P> {
    topology: Topology,
    routes: Routes,
    trees: Trees,
    faults: Faults,
    parcels: Pool<Parcel<P>>,
    waiting: Pool<Waiting>,
    agenda: Agenda,
    /// The send or event that is running, or ran last.
    now: Turn,
    /// Each is known when its last transmission starts, so always before it is due.
    deliveries: EventQueue<(Slot, HostId)>,
    sent: u64,
    drops: Drops,
    drop_log: Option<Vec<Dropped<P>>>,
    latencies: Box<[Latency; 256]>,
}

impl<P: Copy> Network<P> {
    /// An idle network, routed by fewest hops. Among equal routes, links added earlier win.
    pub fn new(topology: Topology) -> Result<Self, TopologyError> {
        Ok(Self {
            routes: Routes::new(topology.nodes as usize, &topology.links)?,
            topology,
            trees: Trees::default(),
            faults: Faults::default(),
            parcels: Pool::new(),
            waiting: Pool::new(),
            agenda: Agenda::new(),
            now: Turn::default(),
            deliveries: EventQueue::new(),
            sent: 0,
            drops: Drops::default(),
            drop_log: None,
            latencies: Box::new([Latency::default(); _]),
        })
    }

    /// The generated tree, in which every host outside `homes` is a server.
    ///
    /// An access link has its home's name. The others are `backhaul-0`, `backhaul-1` and so on,
    /// and `core-<server>`. An error's key is relative to the settings.
    pub fn tree(
        settings: &NetworkSettings,
        hosts: &Hosts,
        homes: HostRange,
        seed: Key,
    ) -> Result<Self, Invalid> {
        let tree = Topology::tree(settings, hosts, homes, seed)?;
        Ok(Self::new(tree).expect("the tree joins every host and has no loop"))
    }

    /// Injects a fault, whose `name` keys its draws. A packet's `kind` indexes `message_names`.
    /// An error's key is relative to the settings.
    pub fn add_fault(
        &mut self,
        name: &str,
        settings: &FaultSettings,
        hosts: &Hosts,
        message_names: &[&str],
    ) -> Result<(), Invalid> {
        self.faults.add(name, settings, &self.topology, hosts, message_names)
    }

    /// Sends a packet at `at`, ahead of the network's own events of that nanosecond.
    ///
    /// # Panics
    ///
    /// If `at` is before an earlier send, or before an event that has run.
    #[inline]
    pub fn send(&mut self, at: SimTime, packet: Packet<P>) {
        self.inject(at, packet, Target::Host(packet.to));
    }

    /// Like [`send`](Self::send), but to each of `to`: one frame crosses each link, and is copied
    /// where the routes part. The tree for each sender and range is kept for next time.
    pub fn multicast(&mut self, at: SimTime, packet: Packet<P>, to: HostRange) {
        if !to.is_empty() {
            let target = self.trees.root(packet.from, to, &self.routes, &self.topology.links);
            self.inject(at, packet, target);
        }
    }

    /// Runs the events strictly before both `horizon` and the earliest delivery. Returns the time
    /// of that delivery if it is no later than `horizon`, and otherwise some later time.
    ///
    /// The caller must then send nothing before the earlier of `horizon` and the time returned.
    #[inline]
    pub fn next_delivery(&mut self, horizon: SimTime) -> SimTime {
        while self.agenda.next_time() < horizon.min(self.deliveries.next_time()) {
            self.step();
        }
        self.deliveries.next_time()
    }

    /// Hands over the next delivery that is due by `now`.
    #[inline]
    pub fn take(&mut self, now: SimTime) -> Option<Delivery<P>> {
        if self.next_delivery(now) > now {
            return None;
        }
        let (at, (parcel, to)) = self.deliveries.pop()?;
        let Parcel { from, kind, sent, payload, .. } = self.parcels.remove(parcel);
        self.latencies[usize::from(kind)].record(at - sent);
        Some(Delivery { from, to, payload })
    }

    /// What has become of the packets so far. It visits every link and every packet in flight.
    pub fn counts(&self) -> Counts {
        let lines = self.topology.links.iter().flat_map(Link::lines);
        let frames = lines.flat_map(|line| line.iter(&self.waiting)).chain(self.agenda.frames());
        let under_way: usize = frames.map(|frame| self.trees.recipients(&frame.target).len()).sum();
        Counts {
            sent: self.sent,
            delivered: self.latencies.iter().map(Latency::delivered).sum(),
            dropped: self.drops.total(),
            in_flight: (under_way + self.deliveries.len()) as u64,
            dropped_by: self.drops,
        }
    }

    /// How long the delivered packets of one kind took, injected delays included.
    pub fn latency(&self, kind: u8) -> Latency {
        self.latencies[usize::from(kind)]
    }

    /// From now on, keeps each dropped packet for [`drain_drops`](Self::drain_drops).
    pub fn record_drops(&mut self) {
        self.drop_log.get_or_insert_default();
    }

    /// Hands over the recorded drops, in the order they happened.
    pub fn drain_drops(&mut self) -> impl Iterator<Item = Dropped<P>> {
        self.drop_log.iter_mut().flat_map(|log| log.drain(..))
    }

    #[inline]
    fn inject(&mut self, at: SimTime, packet: Packet<P>, target: Target) {
        assert!(at >= self.now.at, "a send at {at} is in the network's past");
        while self.agenda.next_time() < at {
            self.step();
        }
        self.now = Turn::first(at);
        self.sent += self.trees.recipients(&target).len() as u64;
        let Packet { from, bytes, kind, identity, payload, .. } = packet;
        let parcel = self.parcels.insert(Parcel { from, kind, identity, sent: at, payload });
        let frame = Frame { target, bytes, parcel };
        if let Some(onward) = self.deliver_at(from.into(), frame, at + LOOPBACK) {
            self.forward(onward, from.into());
        }
    }

    fn step(&mut self) {
        let (turn, event) = self.agenda.pop().expect("an event is due");
        self.now = turn;
        match event {
            Event::Arrival(Arrival { frame, node, doom: None }) => self.forward(frame, node),
            Event::Arrival(Arrival { frame, node, doom: Some(cause) }) => {
                self.discard(frame, cause, node);
            }
            Event::TransmissionEnd(port) => {
                let frame = self.topology.links[..][port].waiting.pop(&mut self.waiting);
                self.transmit(frame, port);
            }
        }
    }

    /// Sends a frame on from `node`, which is not among its recipients.
    #[inline(always)]
    fn forward(&mut self, frame: Frame, node: NodeId) {
        match frame.target {
            Target::Host(host) => self.enqueue(frame, self.routes.next_port(node, host.into())),
            Target::Group(group) => self.branch(frame, group),
        }
    }

    fn branch(&mut self, frame: Frame, group: u32) {
        for nth in 0.. {
            let Some((port, target)) = self.trees.branch(group, nth) else { break };
            let parcel = self.parcels.copy(frame.parcel);
            self.enqueue(Frame { target, parcel, ..frame }, port);
        }
        self.parcels.remove(frame.parcel);
    }

    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, port: Port) {
        let links = &mut self.topology.links[..];
        if self.now >= links[port].busy_until {
            return self.transmit(frame, port);
        }
        let limit = self.topology.profiles[links[port.link()].profile.index()].queue_limit;
        if links[port].waiting.len() >= limit {
            let node = links[port.reverse()].far_end;
            return self.discard(frame, DropCause::QueueFull, node);
        }
        let transmitter = &mut links[port];
        if transmitter.waiting.len() == 0 {
            self.agenda.push_end(transmitter.busy_until, port);
        }
        transmitter.waiting.push(frame, &mut self.waiting);
    }

    /// Starts a transmission, which settles all that happens to the frame up to the far end.
    #[inline(always)]
    fn transmit(&mut self, frame: Frame, port: Port) {
        let Topology { links, profiles, header_bytes, .. } = &mut self.topology;
        let link = &links[port.link()];
        let profile = &mut profiles[link.profile.index()];
        let end =
            self.now.at + profile.transmission(u64::from(frame.bytes) + u64::from(*header_bytes));
        let (crossing, lost) = profile.crossing(link.draws, || self.parcels[frame.parcel].identity);
        let (at, stream) =
            (end + crossing, (!profile.has_jitter()).then_some(link.profile.index()));
        let down = self.faults.is_down(port.link(), link, at);
        let doom = down.then_some(DropCause::Outage).or(lost.then_some(DropCause::Loss));

        let transmitter = &mut links[..][port];
        transmitter.busy_until = self.agenda.reserve(end);
        if transmitter.waiting.len() > 0 {
            self.agenda.push_end(transmitter.busy_until, port);
        }
        let node = transmitter.far_end;
        let onward = if doom.is_some() { Some(frame) } else { self.deliver_at(node, frame, at) };
        if let Some(frame) = onward {
            self.agenda.push_arrival(at, Arrival { frame, node, doom }, stream);
        }
    }

    /// Schedules the delivery to `node`, if it is a recipient. Returns the frame for any others.
    #[inline(always)]
    fn deliver_at(&mut self, node: NodeId, frame: Frame, at: SimTime) -> Option<Frame> {
        match frame.target {
            Target::Host(host) if node == host.into() => {
                self.deliver(frame, host, at);
                None
            }
            Target::Group(group) if let Some((host, others)) = self.trees.stop(group) => {
                let parcel = self.parcels.copy(frame.parcel);
                self.deliver(Frame { target: Target::Host(host), parcel, ..frame }, host, at);
                Some(Frame { target: others, ..frame })
            }
            _ => Some(frame),
        }
    }

    #[inline]
    fn deliver(&mut self, frame: Frame, to: HostId, at: SimTime) {
        match self.faults.cover(|| self.parcels[frame.parcel].sent) {
            true => self.deliver_with_faults(frame, to, at),
            false => self.deliveries.push(at, (frame.parcel, to)),
        }
    }

    /// A drop outweighs the other faults, delays add up, and duplicates follow the original.
    #[cold]
    fn deliver_with_faults(&mut self, frame: Frame, to: HostId, at: SimTime) {
        let parcel = self.parcels[frame.parcel];
        let effects = || self.faults.effects(&parcel, to, self.topology.host_keys[to.index()]);
        let mut due = at;
        for effect in effects() {
            match effect {
                Effect::Delay(by) => due = due + by,
                Effect::Duplicate(_) => {}
                Effect::Drop => {
                    let arrival = Arrival { frame, node: to.into(), doom: Some(DropCause::Fault) };
                    return self.agenda.push_arrival(at, arrival, None);
                }
            }
        }
        self.deliveries.push(due, (frame.parcel, to));
        for effect in effects() {
            if let Effect::Duplicate(after) = effect {
                self.sent += 1;
                self.deliveries.push(due + after, (self.parcels.insert(parcel), to));
            }
        }
    }

    #[cold]
    fn discard(&mut self, frame: Frame, cause: DropCause, node: NodeId) {
        let Parcel { from, payload, .. } = self.parcels.remove(frame.parcel);
        let (recipients, at) = (self.trees.recipients(&frame.target), self.now.at);
        self.drops.add(cause, recipients.len() as u64);
        if let Some(log) = &mut self.drop_log {
            let packets = recipients.iter().map(|&to| Delivery { from, to, payload });
            log.extend(packets.map(|packet| Dropped { packet, cause, at, node }));
        }
    }
}

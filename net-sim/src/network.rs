//! Store and forward.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, Hosts, Invalid, SimTime};

use crate::agenda::{Agenda, Arrival, Event, Turn};
use crate::fault::{Effect, Faults};
use crate::frame::{Frame, FrameId, Frames};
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
    frames: Frames<P>,
    agenda: Agenda,
    /// The send or event that is running, or ran last.
    now: Turn,
    /// Each is known when its last transmission starts, so always before it is due.
    deliveries: EventQueue<(FrameId, HostId)>,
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
            frames: Frames::new(),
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
        self.inject(Frame::new(at, packet, Target::Host(packet.to)), 1);
    }

    /// Like [`send`](Self::send), but to each of `to`: one frame crosses each link, and is copied
    /// where the routes part. The tree for each sender and range is kept for next time.
    pub fn multicast(&mut self, at: SimTime, packet: Packet<P>, to: HostRange) {
        if !to.is_empty() {
            let target = self.trees.root(packet.from, to, &self.routes, &self.topology.links);
            self.inject(Frame::new(at, packet, target), to.len() as u64);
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
        let (at, (id, to)) = self.deliveries.pop()?;
        let Frame { from, kind, sent, payload, .. } = self.frames.remove(id);
        self.latencies[usize::from(kind)].record(at - sent);
        Some(Delivery { from, to, payload })
    }

    /// What has become of the packets so far. It visits every link and every packet in flight.
    pub fn counts(&self) -> Counts {
        let lines = self.topology.links.iter().flat_map(Link::lines);
        let in_flight = (lines.flat_map(|line| self.frames.in_line(line)))
            .chain(self.agenda.frames())
            .chain(self.deliveries.iter().map(|&(id, _)| id))
            .map(|id| self.trees.recipients(&self.frames[id].target).len() as u64);
        Counts {
            sent: self.sent,
            delivered: self.latencies.iter().map(Latency::delivered).sum(),
            dropped: self.drops.total(),
            in_flight: in_flight.sum(),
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
    fn inject(&mut self, frame: Frame<P>, recipients: u64) {
        let (at, node) = (frame.sent, frame.from.into());
        assert!(at >= self.now.at, "a send at {at} is in the network's past");
        while self.agenda.next_time() < at {
            self.step();
        }
        self.now = Turn::first(at);
        self.sent += recipients;
        let id = self.frames.insert(frame);
        if self.deliver_at(node, id, at + LOOPBACK) {
            self.forward(id, node);
        }
    }

    fn step(&mut self) {
        let (turn, event) = self.agenda.pop().expect("an event is due");
        self.now = turn;
        match event {
            Event::Arrival(Arrival { frame, node }) => match self.frames[frame].doom {
                Some(cause) => self.discard(frame, cause, node),
                None => self.forward(frame, node),
            },
            Event::TransmissionEnd(port) => {
                let id = self.frames.leave(&mut self.topology.links[..][port].waiting);
                self.transmit(id, port);
            }
        }
    }

    /// Sends a frame on from `node`, which is not among its recipients.
    #[inline]
    fn forward(&mut self, id: FrameId, node: NodeId) {
        match self.frames[id].target {
            Target::Host(host) => self.enqueue(id, self.routes.next_port(node, host.into())),
            Target::Group(group) => self.branch(id, group),
        }
    }

    fn branch(&mut self, id: FrameId, group: u32) {
        for nth in 0.. {
            let Some((port, target)) = self.trees.branch(group, nth) else { break };
            let copy = self.frames.copy(id, target);
            self.enqueue(copy, port);
        }
        self.frames.remove(id);
    }

    #[inline]
    fn enqueue(&mut self, id: FrameId, port: Port) {
        let links = &mut self.topology.links[..];
        if self.now >= links[port].busy_until {
            return self.transmit(id, port);
        }
        let limit = self.topology.profiles[links[port.link()].profile.index()].queue_limit;
        if links[port].waiting.len() >= limit {
            let node = links[port.reverse()].far_end;
            return self.discard(id, DropCause::QueueFull, node);
        }
        let transmitter = &mut links[port];
        if transmitter.waiting.len() == 0 {
            self.agenda.push_end(transmitter.busy_until, port);
        }
        self.frames.join(&mut transmitter.waiting, id);
    }

    /// Starts a transmission, which settles all that happens to the frame up to the far end.
    fn transmit(&mut self, id: FrameId, port: Port) {
        let Topology { links, profiles, header_bytes, .. } = &mut self.topology;
        let (frame, link) = (&mut self.frames[id], &links[port.link()]);
        let profile = &mut profiles[link.profile.index()];
        let end =
            self.now.at + profile.transmission(u64::from(frame.bytes) + u64::from(*header_bytes));
        let (crossing, lost) = profile.crossing(link.draws, frame.identity);
        let (at, stream) =
            (end + crossing, (!profile.has_jitter()).then_some(link.profile.index()));
        let down = self.faults.is_down(port.link(), link, at);
        frame.doom = down.then_some(DropCause::Outage).or(lost.then_some(DropCause::Loss));

        let transmitter = &mut links[..][port];
        transmitter.busy_until = self.agenda.reserve(end);
        if transmitter.waiting.len() > 0 {
            self.agenda.push_end(transmitter.busy_until, port);
        }
        let node = transmitter.far_end;
        if down || lost || self.deliver_at(node, id, at) {
            self.agenda.push_arrival(at, Arrival { frame: id, node }, stream);
        }
    }

    /// Schedules the delivery to `node`, if it is a recipient. Returns whether there are others.
    #[inline]
    fn deliver_at(&mut self, node: NodeId, id: FrameId, at: SimTime) -> bool {
        match self.frames[id].target {
            Target::Host(host) if node == host.into() => {
                self.deliver(id, host, at);
                return false;
            }
            Target::Host(_) => {}
            Target::Group(group) => {
                if let Some((host, others)) = self.trees.stop(group) {
                    let copy = self.frames.copy(id, Target::Host(host));
                    self.deliver(copy, host, at);
                    self.frames[id].target = others;
                }
            }
        }
        true
    }

    #[inline]
    fn deliver(&mut self, id: FrameId, to: HostId, at: SimTime) {
        match self.faults.cover(self.frames[id].sent) {
            true => self.deliver_with_faults(id, to, at),
            false => self.deliveries.push(at, (id, to)),
        }
    }

    /// A drop outweighs the other faults, delays add up, and duplicates follow the original.
    fn deliver_with_faults(&mut self, id: FrameId, to: HostId, at: SimTime) {
        let frame = self.frames[id];
        let effects = || self.faults.effects(&frame, to, self.topology.host_keys[to.index()]);
        let mut due = at;
        for effect in effects() {
            match effect {
                Effect::Delay(by) => due = due + by,
                Effect::Duplicate(_) => {}
                Effect::Drop => {
                    self.frames[id].doom = Some(DropCause::Fault);
                    let arrival = Arrival { frame: id, node: to.into() };
                    return self.agenda.push_arrival(at, arrival, None);
                }
            }
        }
        self.deliveries.push(due, (id, to));
        for effect in effects() {
            if let Effect::Duplicate(after) = effect {
                self.sent += 1;
                self.deliveries.push(due + after, (self.frames.insert(frame), to));
            }
        }
    }

    fn discard(&mut self, id: FrameId, cause: DropCause, node: NodeId) {
        let Frame { from, target, payload, .. } = self.frames.remove(id);
        let (recipients, at) = (self.trees.recipients(&target), self.now.at);
        self.drops.add(cause, recipients.len() as u64);
        if let Some(log) = &mut self.drop_log {
            let packets = recipients.iter().map(|&to| Delivery { from, to, payload });
            log.extend(packets.map(|packet| Dropped { packet, cause, at, node }));
        }
    }
}

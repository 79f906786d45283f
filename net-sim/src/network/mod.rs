//! The packet network, as its user sees it.

mod details;
mod forward;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, Hosts, Invalid, SimTime};

use crate::agenda::{Agenda, Arrival};
use crate::counts::Counters;
use crate::fault::Faults;
use crate::frame::{Frame, Payload, Pool, Slot, Waiting};
use crate::lanes::Turn;
use crate::link::Port;
use crate::multicast::{Target, Trees};
use crate::routing::Routes;
use crate::{
    Counts, Delivery, Dropped, FaultHits, FaultSettings, Lap, Latency, LinkReport, NetworkSettings,
    Packet, Topology, TopologyError, Usage, layout,
};
use details::Details;

/// What a packet takes to reach its own sender.
const LOOPBACK: Duration = Duration::from_nanos(1);

/// A packet network that carries payloads of type `P`. What it loses stays lost.
#[derive(Clone, Debug)]
pub struct Network<P> {
    topology: Topology,
    routes: Routes,
    trees: Trees,
    faults: Faults,
    /// `None` while every link is plain and uncounted, which costs such a network one branch a hop.
    details: Option<Box<Details>>,
    parcels: Pool<Payload<P>>,
    waiting: Pool<Waiting>,
    agenda: Agenda,
    /// The send or event that is running, or ran last.
    now: Turn,
    /// No event is earlier.
    quiet_until: SimTime,
    /// Each is known by the time its last transmission starts, so always before it is due.
    deliveries: EventQueue<(Slot, HostId)>,
    counters: Counters,
    /// When the statistics began.
    since: SimTime,
    drop_log: Option<Vec<Dropped<P>>>,
}

impl<P: Copy> Network<P> {
    /// An idle network, routed by fewest hops. Among equal routes, links added earlier win.
    pub fn new(topology: Topology) -> Result<Self, TopologyError> {
        let routes = Routes::new(topology.nodes(), &topology.links)?;
        Ok(Self::routed(topology, routes))
    }

    /// The generated tree, in which every host outside `homes` is a server, with the nodes and
    /// links that `settings` adds. Its `transport` is left to a [`Carrier`](crate::Carrier).
    ///
    /// An access link has its home's name. The others are `backhaul-0`, `backhaul-1` and so on,
    /// and `core-<server>`. An error's key is relative to the settings.
    pub fn tree(
        settings: &NetworkSettings,
        hosts: &Hosts,
        homes: HostRange,
        seed: Key,
    ) -> Result<Self, Invalid> {
        let (topology, routes) = layout::build(settings, hosts, homes, seed)?;
        Ok(Self::routed(topology, routes))
    }

    fn routed(mut topology: Topology, routes: Routes) -> Self {
        assert!(topology.nodes() <= Arrival::NODE_LIMIT, "a network has at most 2^29 nodes");
        Self {
            details: Details::needed_by(&topology).then(|| Details::new(&mut topology).into()),
            topology,
            routes,
            trees: Trees::default(),
            faults: Faults::default(),
            parcels: Pool::new(),
            waiting: Pool::new(),
            agenda: Agenda::new(),
            now: Turn::default(),
            quiet_until: SimTime::NEVER,
            deliveries: EventQueue::new(),
            counters: Counters::new(0),
            since: SimTime::ZERO,
            drop_log: None,
        }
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
        self.inject(at, packet, packet.to.into());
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
        if self.quiet_until < horizon.min(self.deliveries.next_time()) {
            self.run(SimTime::ZERO, horizon);
        }
        self.deliveries.next_time()
    }

    /// Hands over the next delivery that is due by `now`.
    #[inline(always)]
    pub fn take(&mut self, now: SimTime) -> Option<Delivery<P>> {
        if self.next_delivery(now) > now {
            return None;
        }
        self.fetch_parcels();
        let (at, (parcel, to)) = self.deliveries.pop()?;
        let Payload { from, kind, sent, payload, .. } = self.parcels.remove(parcel);
        self.counters.latencies[usize::from(kind)].record(at - sent);
        Some(Delivery { from, to, payload })
    }

    /// The hash of a host's name.
    pub(crate) fn host_key(&self, host: HostId) -> Key {
        self.topology.host_keys[host.index()]
    }

    #[inline(always)]
    fn inject(&mut self, at: SimTime, packet: Packet<P>, target: Target) {
        assert!(at >= self.now.at(), "a send at {at} is in the network's past");
        if self.quiet_until < at {
            self.run(at, at);
        }
        (self.now, self.quiet_until) = (Turn::first(at), at);
        self.counters.sent += self.trees.recipients(&target).len() as u64;
        let Packet { from, bytes, kind, identity, payload, .. } = packet;
        let parcel = self.parcels.insert(Payload { from, kind, identity, sent: at, payload });
        let frame = Frame { target, bytes, parcel };
        if let Some(onward) = self.deliver_at(from.into(), frame, at + LOOPBACK) {
            self.forward(onward, from.into());
        }
    }
}

impl<P: Copy> Network<P> {
    /// What has become of the packets so far. It visits every packet in flight.
    pub fn counts(&self) -> Counts {
        let links = &self.topology.links;
        let lines = self.agenda.ends().map(|end| (&links[end.port].waiting, end.waiting));
        let waiting = lines.flat_map(|(line, first)| line.iter(first, &self.waiting));
        let frames = waiting.chain(self.agenda.frames());
        let under_way: usize = frames.map(|frame| self.trees.recipients(&frame.target).len()).sum();
        self.counters.counts((under_way + self.deliveries.len()) as u64)
    }

    /// How long the delivered packets of one kind took, injected delays included.
    pub fn latency(&self, kind: u8) -> &Latency {
        &self.counters.latencies[usize::from(kind)]
    }

    /// The packets of one kind that were delivered since this was last asked.
    pub fn lap(&mut self, kind: u8) -> Lap {
        self.counters.latencies[usize::from(kind)].end_lap()
    }

    /// How many packets each fault has hit, in the order the faults were added.
    pub fn fault_hits(&self) -> &[FaultHits] {
        &self.faults.hits
    }

    /// Forgets what has been counted before `now`, up to which the network must have run. The
    /// packets in flight count as sent.
    pub fn restart_statistics(&mut self, now: SimTime) {
        (self.counters, self.since) = (Counters::new(self.counts().in_flight), now);
        self.faults.restart_hits();
        self.details.iter_mut().flat_map(|details| &mut details.usage).for_each(Usage::restart);
    }

    /// From now on, keeps counters for [`links`](Self::links). No packet's fate depends on it.
    pub fn record_links(&mut self) {
        let details = self.details.get_or_insert_with(|| Details::new(&mut self.topology).into());
        details.usage.resize(2 * self.topology.links.len(), Usage::default());
    }

    /// Both directions of each link at `now`; none without [`record_links`](Self::record_links).
    pub fn links(&self, hosts: &Hosts, now: SimTime) -> impl Iterator<Item = LinkReport> {
        let topology = &self.topology;
        let seconds = (now - self.since).as_secs_f64();
        let forward = (0..topology.links.len()).map(Port::forward);
        forward.flat_map(|port| [port, port.reverse()]).map_while(move |port| {
            let details = self.details.as_ref()?;
            let usage = *details.usage.get(port.index())?;
            let end = |port: Port| topology.node_name(topology.links[port].far_end, hosts);
            let cell = details.channel_of(port).and_then(|channel| topology.cells.get(channel));
            Some(LinkReport {
                link: topology.link_name(port.link(), hosts),
                from: end(port.reverse()),
                to: end(port),
                cell: cell.map(|cell| cell.name.clone()),
                usage,
                load: usage.busy.as_secs_f64() / seconds,
            })
        })
    }

    /// From now on, keeps each dropped packet for [`drain_drops`](Self::drain_drops).
    pub fn record_drops(&mut self) {
        self.drop_log.get_or_insert_default();
    }

    /// Hands over the recorded drops, in the order they happened.
    pub fn drain_drops(&mut self) -> impl Iterator<Item = Dropped<P>> {
        self.drop_log.iter_mut().flat_map(|log| log.drain(..))
    }
}

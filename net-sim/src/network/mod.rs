//! The packet network, as its user sees it.

mod deliver;
mod details;
mod forward;
mod statistics;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, Hosts, Invalid, SimTime};

use crate::agenda::{Agenda, Arrival};
use crate::counts::Tally;
use crate::fault::Faults;
use crate::frame::{Frame, Payload, Pool, Slot, Waiting};
use crate::lanes::Turn;
use crate::multicast::{Target, Trees};
use crate::routing::Routes;
use crate::{
    Delivery, Dropped, FaultSettings, NetworkSettings, Packet, Topology, TopologyError, layout,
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
    tally: Tally,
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
            tally: Tally::new(0),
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
        self.tally.latencies[usize::from(kind)].record(at - sent);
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
        self.tally.sent += self.trees.recipients(&target).len() as u64;
        let Packet { from, bytes, kind, identity, payload, .. } = packet;
        let parcel = self.parcels.insert(Payload { from, kind, identity, sent: at, payload });
        let frame = Frame { target, bytes, parcel };
        if let Some(onward) = self.deliver_at(from.into(), frame, at + LOOPBACK) {
            self.forward(onward, from.into());
        }
    }
}

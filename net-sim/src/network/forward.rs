//! Store and forward.
//!
//! What takes `DETAILED` is compiled twice, so that a plain network pays nothing for the rest.

use gridwitness_sim_core::{HostId, SimTime};

use super::Network;
use crate::agenda::{Arrival, End, Event, Next};
use crate::frame::{Frame, Payload, Slot};
use crate::link::{Port, Transmitter};
use crate::multicast::Target;
use crate::{Delivery, DropCause, Dropped, NodeId};

impl<P: Copy> Network<P> {
    /// Runs the events before the earliest delivery, but all before `least` and none from `most`.
    #[inline(never)]
    pub(super) fn run(&mut self, least: SimTime, most: SimTime) {
        while let Some((turn, event)) =
            self.agenda.pop_before(self.deliveries.next_time().max(least).min(most))
        {
            self.now = turn;
            match event {
                Event::Arrival(arrival) if arrival.is_forwarded() => {
                    self.forward(arrival.frame, arrival.node());
                }
                Event::Arrival(arrival) => self.halt(arrival),
                Event::End(end) if self.details.is_none() => self.resume::<false>(end),
                Event::End(end) => self.resume_in_detail(end),
            }
        }
        self.quiet_until = self.agenda.next_time();
    }

    /// Deals with a frame that is not simply forwarded.
    #[cold]
    fn halt(&mut self, arrival: Arrival) {
        match arrival.next() {
            Next::Drop(cause) => self.discard(arrival.frame, cause, arrival.node()),
            Next::Contend => self.contend(arrival.frame, arrival.node()),
            Next::Forward => unreachable!("the frame is not forwarded"),
        }
    }

    /// Sends a frame on from `node`, which is not among its recipients.
    #[inline(always)]
    pub(super) fn forward(&mut self, frame: Frame, node: NodeId) {
        match frame.target.group() {
            None => self.offer(frame, self.routes.next_port(node, frame.target.host().into())),
            Some(group) => self.branch(frame, group),
        }
    }

    #[inline(never)]
    fn branch(&mut self, frame: Frame, group: u32) {
        self.copying(true);
        for nth in 0.. {
            let Some((port, target)) = self.trees.branch(group, nth) else { break };
            let parcel = self.parcels.copy(frame.parcel);
            self.offer(Frame { target, parcel, ..frame }, port);
        }
        self.copying(false);
        self.parcels.remove(frame.parcel);
    }

    #[inline(always)]
    fn offer(&mut self, frame: Frame, port: Port) {
        match self.details {
            None => self.enqueue::<false>(frame, port),
            Some(_) => self.offer_in_detail(frame, port),
        }
    }

    /// Hands a frame to a transmitter that serves only `port`.
    #[inline(always)]
    pub(super) fn enqueue<const DETAILED: bool>(&mut self, frame: Frame, port: Port) {
        let Transmitter { profile, busy_until, waiting, .. } = self.topology.links[port];
        if self.now >= busy_until {
            if DETAILED {
                self.count_in_turn(frame, port);
            }
            return self.transmit::<DETAILED>(frame, port, None);
        }
        if waiting.len() >= self.topology.profiles[profile.index()].queue_limit {
            return self.refuse(frame, port);
        }
        if DETAILED {
            self.count_in_turn(frame, port);
        }
        if let Some(waiting) = self.topology.links[port].waiting.push(frame, &mut self.waiting) {
            self.agenda.push_end(busy_until, End { port, waiting }, profile);
        }
    }

    #[cold]
    pub(super) fn refuse(&mut self, frame: Frame, port: Port) {
        self.count_loss(port, DropCause::QueueFull);
        self.discard(frame, DropCause::QueueFull, self.topology.links[port.reverse()].far_end);
    }

    /// Transmits the frame that has waited longest.
    #[inline(always)]
    pub(super) fn resume<const DETAILED: bool>(&mut self, End { port, waiting }: End) {
        let (frame, behind) = self.topology.links[port].waiting.pop(waiting, &mut self.waiting);
        self.transmit::<DETAILED>(frame, port, behind);
    }

    #[inline(always)]
    fn transmit<const DETAILED: bool>(&mut self, frame: Frame, port: Port, behind: Option<Slot>) {
        let end = self.now.at() + self.topology.transmission(port, frame.bytes);
        let transmitter = &mut self.topology.links[port];
        transmitter.busy_until = self.agenda.reserve(end);
        let transmitter = *transmitter;
        if let Some(waiting) = behind {
            let Transmitter { busy_until, profile, .. } = transmitter;
            self.agenda.push_end(busy_until, End { port, waiting }, profile);
        }
        self.cross::<DETAILED>(frame, port, transmitter, end);
    }

    /// Settles all that happens to a frame from the `end` of its transmission up to the far end.
    #[inline(always)]
    pub(super) fn cross<const DETAILED: bool>(
        &mut self,
        frame: Frame,
        port: Port,
        transmitter: Transmitter,
        end: SimTime,
    ) {
        let (node, profile) =
            (transmitter.far_end, &self.topology.profiles[transmitter.profile.index()]);
        let draws = || self.topology.links.draws(port.link());
        let identity = || self.parcels[frame.parcel].identity;
        let (crossing, mut lost) = profile.crossing(|| draws().with(identity().bits()));
        let mut at = end + crossing;
        let mut stream = (!profile.has_jitter()).then_some(transmitter.profile);
        if DETAILED && profile.is_disturbed() {
            let (extra, in_burst) = profile.disturbance(draws(), identity(), end);
            (at, lost, stream) = (at + extra, lost || in_burst, None);
        }
        if self.faults.has_outages() && self.is_cut(frame, port, at) {
            self.doom(frame, port, DropCause::Outage, at);
        } else if lost {
            self.doom(frame, port, DropCause::Loss, at);
        } else if let Some(frame) = self.deliver_at(node, frame, at) {
            self.agenda.push_arrival(at, Arrival::new(frame, node, Next::Forward), stream);
        }
    }

    #[cold]
    fn is_cut(&mut self, frame: Frame, port: Port, at: SimTime) -> bool {
        let packets = self.trees.recipients(&frame.target).len();
        self.faults.cut(port.link(), self.topology.links.ends(port.link()), at, packets)
    }

    /// Schedules the drop of a frame that will not reach the far end.
    #[cold]
    fn doom(&mut self, frame: Frame, port: Port, cause: DropCause, at: SimTime) {
        self.count_loss(port, cause);
        let arrival = Arrival::new(frame, self.topology.links[port].far_end, Next::Drop(cause));
        self.agenda.push_arrival(at, arrival, None);
    }
}

/// As many packets as fit in a core's own cache, with their links and events.
const CACHED: usize = 1 << 13;

impl<P: Copy> Network<P> {
    /// Schedules the delivery to `node`, if it is a recipient. Returns the frame for any others.
    #[inline(always)]
    pub(super) fn deliver_at(&mut self, node: NodeId, frame: Frame, at: SimTime) -> Option<Frame> {
        if node == frame.target.host().into() {
            self.deliver(frame, at);
            return None;
        }
        let Some(group) = frame.target.group() else { return Some(frame) };
        Some(Frame { target: self.deliver_copy(frame, group, at), ..frame })
    }

    /// Serves the member at the group's next node, if there is one. Returns those who are left.
    #[inline(never)]
    fn deliver_copy(&mut self, frame: Frame, group: u32, at: SimTime) -> Target {
        let Some((host, others)) = self.trees.stop(group) else { return frame.target };
        let parcel = self.parcels.copy(frame.parcel);
        self.deliver(Frame { target: host.into(), parcel, ..frame }, at);
        others
    }

    #[inline(always)]
    fn deliver(&mut self, frame: Frame, at: SimTime) {
        let to = frame.target.host();
        match self.faults.cover(|| self.parcels[frame.parcel].sent) {
            true => self.deliver_with_faults(frame, to, at),
            false => self.deliveries.push(at, (frame.parcel, to)),
        }
    }

    /// A drop outweighs the other faults, delays add up, and duplicates follow the original.
    #[cold]
    fn deliver_with_faults(&mut self, frame: Frame, to: HostId, at: SimTime) {
        let parcel = self.parcels[frame.parcel];
        let fate = self.faults.judge(&parcel, to, self.topology.host_keys[to.index()]);
        if fate.dropped {
            let arrival = Arrival::new(frame, to.into(), Next::Drop(DropCause::Fault));
            return self.agenda.push_arrival(at, arrival, None);
        }
        let due = at + fate.delay;
        self.deliveries.push(due, (frame.parcel, to));
        for after in fate.duplicates {
            self.counters.sent += 1;
            self.deliveries.push(due + after, (self.parcels.insert(parcel), to));
        }
    }

    /// Reads the parcels of coming deliveries a batch at a time, so that their cache misses overlap.
    #[inline(always)]
    pub(super) fn fetch_parcels(&self) {
        if self.parcels.extent() > CACHED {
            for &(_, (parcel, _)) in self.deliveries.upcoming() {
                std::hint::black_box(self.parcels[parcel]);
            }
        }
    }

    #[cold]
    pub(super) fn discard(&mut self, frame: Frame, cause: DropCause, node: NodeId) {
        let Payload { from, payload, .. } = self.parcels.remove(frame.parcel);
        let (recipients, at) = (self.trees.recipients(&frame.target), self.now.at());
        self.counters.drops.add(cause, recipients.len() as u64);
        if let Some(log) = &mut self.drop_log {
            let packets = recipients.iter().map(|&to| Delivery { from, to, payload });
            log.extend(packets.map(|packet| Dropped { packet, cause, at, node }));
        }
    }
}

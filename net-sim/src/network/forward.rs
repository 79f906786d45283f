//! Store and forward.
//!
//! What takes `DETAILED` is compiled twice, so that a plain network pays nothing for the rest.

use gridwitness_sim_core::SimTime;

use super::Network;
use crate::agenda::{Arrival, Event, Next};
use crate::frame::Frame;
use crate::link::Port;
use crate::multicast::Target;
use crate::{DropCause, NodeId};

impl<P: Copy> Network<P> {
    pub(super) fn step(&mut self) {
        let (turn, event) = self.agenda.pop().expect("an event is due");
        self.now = turn;
        match event {
            Event::Arrival(Arrival { frame, node, next }) => match next {
                Next::Forward => self.forward(frame, node),
                Next::Drop(cause) => self.discard(frame, cause, node),
                Next::Contend => self.contend(frame, node),
            },
            Event::TransmissionEnd(port) => {
                let frame = self.topology.links[..][port].waiting.pop(&mut self.waiting);
                match self.details {
                    None => self.transmit::<false>(frame, port),
                    Some(_) => self.transmit_in_detail(frame, port),
                }
            }
        }
    }

    /// Sends a frame on from `node`, which is not among its recipients.
    #[inline(always)]
    pub(super) fn forward(&mut self, frame: Frame, node: NodeId) {
        match frame.target {
            Target::Host(host) => self.offer(frame, self.routes.next_port(node, host.into())),
            Target::Group(group) => self.branch(frame, group),
        }
    }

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
        let links = &self.topology.links[..];
        if self.now >= links[port].busy_until {
            if DETAILED {
                self.count_in_turn(frame, port);
            }
            return self.transmit::<DETAILED>(frame, port);
        }
        let limit = self.topology.profiles[links[port.link()].profile.index()].queue_limit;
        if links[port].waiting.len() >= limit {
            return self.refuse(frame, port);
        }
        if DETAILED {
            self.count_in_turn(frame, port);
        }
        let transmitter = &mut self.topology.links[..][port];
        if transmitter.waiting.len() == 0 {
            self.agenda.push_end(transmitter.busy_until, port);
        }
        transmitter.waiting.push(frame, &mut self.waiting);
    }

    #[cold]
    pub(super) fn refuse(&mut self, frame: Frame, port: Port) {
        self.count_loss(port, DropCause::QueueFull);
        self.discard(frame, DropCause::QueueFull, self.topology.links[..][port.reverse()].far_end);
    }

    #[inline(always)]
    pub(super) fn transmit<const DETAILED: bool>(&mut self, frame: Frame, port: Port) {
        let end = self.now.at + self.topology.transmission(port, frame.bytes);
        let transmitter = &mut self.topology.links[..][port];
        transmitter.busy_until = self.agenda.reserve(end);
        if transmitter.waiting.len() > 0 {
            self.agenda.push_end(transmitter.busy_until, port);
        }
        self.cross::<DETAILED>(frame, port, end);
    }

    /// Settles all that happens to a frame from the `end` of its transmission up to the far end.
    #[inline(always)]
    pub(super) fn cross<const DETAILED: bool>(&mut self, frame: Frame, port: Port, end: SimTime) {
        let (link, node) =
            (&self.topology.links[port.link()], self.topology.links[..][port].far_end);
        let profile = &self.topology.profiles[link.profile.index()];
        let identity = || self.parcels[frame.parcel].identity;
        let (crossing, mut lost) = profile.crossing(link.draws, identity);
        let mut at = end + crossing;
        let mut stream = (!profile.has_jitter()).then_some(link.profile.index());
        if DETAILED && profile.is_disturbed() {
            let (extra, in_burst) = profile.disturbance(link.draws, identity(), end);
            (at, lost, stream) = (at + extra, lost || in_burst, None);
        }
        let packets = || self.trees.recipients(&frame.target).len();
        let down = self.faults.has_outages() && self.faults.cut(port.link(), link, at, packets());
        let doom = down.then_some(DropCause::Outage).or(lost.then_some(DropCause::Loss));
        if DETAILED && let Some(cause) = doom {
            self.count_loss(port, cause);
        }
        let onward = if doom.is_some() { Some(frame) } else { self.deliver_at(node, frame, at) };
        if let Some(frame) = onward {
            let next = doom.map_or(Next::Forward, Next::Drop);
            self.agenda.push_arrival(at, Arrival { frame, node, next }, stream);
        }
    }
}

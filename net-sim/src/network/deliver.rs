//! The end of a frame's way: at a recipient, or dropped.

use gridwitness_sim_core::{HostId, SimTime};

use super::Network;
use crate::agenda::{Arrival, Next};
use crate::frame::{Frame, Parcel};
use crate::multicast::Target;
use crate::{Delivery, DropCause, Dropped, NodeId};

impl<P: Copy> Network<P> {
    /// Schedules the delivery to `node`, if it is a recipient. Returns the frame for any others.
    #[inline(always)]
    pub(super) fn deliver_at(&mut self, node: NodeId, frame: Frame, at: SimTime) -> Option<Frame> {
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

    #[inline(always)]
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
        let fate = self.faults.judge(&parcel, to, self.topology.host_keys[to.index()]);
        if fate.dropped {
            let arrival = Arrival { frame, node: to.into(), next: Next::Drop(DropCause::Fault) };
            return self.agenda.push_arrival(at, arrival, None);
        }
        let due = at + fate.delay;
        self.deliveries.push(due, (frame.parcel, to));
        for after in fate.duplicates {
            self.tally.sent += 1;
            self.deliveries.push(due + after, (self.parcels.insert(parcel), to));
        }
    }

    #[cold]
    pub(super) fn discard(&mut self, frame: Frame, cause: DropCause, node: NodeId) {
        let Parcel { from, payload, .. } = self.parcels.remove(frame.parcel);
        let (recipients, at) = (self.trees.recipients(&frame.target), self.now.at);
        self.tally.drops.add(cause, recipients.len() as u64);
        if let Some(log) = &mut self.drop_log {
            let packets = recipients.iter().map(|&to| Delivery { from, to, payload });
            log.extend(packets.map(|packet| Dropped { packet, cause, at, node }));
        }
    }
}

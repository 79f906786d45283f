//! The end of a frame's way: at a recipient, or dropped.

use gridwitness_sim_core::{HostId, SimTime};

use super::Network;
use crate::agenda::{Arrival, Next};
use crate::frame::{Frame, Payload};
use crate::multicast::Target;
use crate::{Delivery, DropCause, Dropped, NodeId};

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

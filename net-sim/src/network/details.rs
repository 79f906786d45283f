//! What a plain network does without: cells, background traffic and link counters.

use gridwitness_sim_core::{Duration, SimTime};
use rustc_hash::FxHashMap;

use super::Network;
use crate::agenda::{Arrival, Next};
use crate::channel::Channel;
use crate::frame::Frame;
use crate::link::Port;
use crate::{DropCause, NodeId, Topology, Usage};

#[derive(Clone, Debug)]
pub(super) struct Details {
    /// Those of the cells in order, and then those of single ports with background traffic.
    channels: Vec<Channel>,
    /// By port.
    channel_of: Vec<Option<u32>>,
    /// The port of each home that is in a cell.
    uplinks: FxHashMap<NodeId, Port>,
    /// While a multicast frame is being copied, its start on each channel that it was offered to.
    copies: Option<FxHashMap<usize, Option<SimTime>>>,
    /// By port; empty unless asked for.
    pub(super) usage: Vec<Usage>,
}

impl Details {
    pub(super) fn needed_by(topology: &Topology) -> bool {
        let mut profiles = topology.profiles.iter();
        !topology.cells.is_empty()
            || profiles.any(|profile| profile.is_disturbed() || profile.background().is_some())
    }

    pub(super) fn new(topology: &mut Topology) -> Self {
        let Topology { links, profiles, cells, header_bytes, seed, .. } = topology;
        let (mut channels, mut uplinks) = (Vec::new(), FxHashMap::default());
        let mut channel_of = vec![None; 2 * links.len()];
        for cell in cells {
            for &link in &cell.links {
                let uplink = Port::forward(link);
                uplinks.insert(links[link].ends()[0], uplink);
                for port in [uplink, uplink.reverse()] {
                    channel_of[port.index()] = Some(channels.len() as u32);
                }
            }
            let profile = &mut profiles[links[cell.links[0]].profile.index()];
            channels.push(Channel::new(
                profile,
                *header_bytes,
                seed.named("cell").named(&cell.name),
            ));
        }
        for (port, channel) in channel_of.iter_mut().enumerate() {
            let link = &links[port / 2];
            let profile = &mut profiles[link.profile.index()];
            if channel.is_none() && profile.background().is_some() {
                *channel = Some(channels.len() as u32);
                let draws = link.draws.named("direction").with(port as u64 % 2);
                channels.push(Channel::new(profile, *header_bytes, draws));
            }
        }
        Self { channels, channel_of, uplinks, copies: None, usage: Vec::new() }
    }

    /// Its position among the channels, and so among the cells if it is below their number.
    pub(super) fn channel_of(&self, port: Port) -> Option<usize> {
        self.channel_of[port.index()].map(|channel| channel as usize)
    }
}

impl<P: Copy> Network<P> {
    fn details(&mut self) -> &mut Details {
        self.details.as_mut().expect("only a network with details comes this way")
    }

    #[inline(never)]
    pub(super) fn offer_in_detail(&mut self, frame: Frame, port: Port) {
        let Some(channel) = self.details().channel_of(port) else {
            return self.enqueue::<true>(frame, port);
        };
        if channel >= self.topology.cells.len() || !port.is_forward() {
            return self.join_channel(frame, port);
        }
        let link = &self.topology.links[port.link()];
        let profile = &self.topology.profiles[link.profile.index()];
        let at = self.now.at + profile.contention(link.draws, self.parcels[frame.parcel].identity);
        let arrival = Arrival { frame, node: link.ends()[0], next: Next::Contend };
        self.agenda.push_arrival(at, arrival, None);
    }

    #[inline(never)]
    pub(super) fn transmit_in_detail(&mut self, frame: Frame, port: Port) {
        self.transmit::<true>(frame, port);
    }

    #[cold]
    pub(super) fn contend(&mut self, frame: Frame, home: NodeId) {
        let port = self.details().uplinks[&home];
        self.join_channel(frame, port);
    }

    /// Marks the start and end of the copies of one frame, which a cell transmits once for all.
    pub(super) fn copying(&mut self, copying: bool) {
        if let Some(details) = &mut self.details {
            details.copies = copying.then(FxHashMap::default);
        }
    }

    fn join_channel(&mut self, frame: Frame, port: Port) {
        let (now, bytes) = (self.now.at, self.topology.frame_bytes(frame.bytes));
        let transmission = self.topology.transmission(port, frame.bytes);
        let details = self.details();
        let channel = details.channel_of(port).expect("the port has a channel");
        let mut busy = Duration::ZERO;
        let mut admit = || {
            busy = transmission;
            details.channels[channel].admit(now, transmission)
        };
        let start = match &mut details.copies {
            Some(starts) => *starts.entry(channel).or_insert_with(admit),
            None => admit(),
        };
        let Some(start) = start else { return self.refuse(frame, port) };
        if let Some(usage) = details.usage.get_mut(port.index()) {
            usage.take(bytes, start - now, busy);
        }
        self.cross::<true>(frame, port, start + transmission);
    }

    pub(super) fn count_in_turn(&mut self, frame: Frame, port: Port) {
        if let Some(usage) = self.details.as_mut().and_then(|d| d.usage.get_mut(port.index())) {
            let transmission = self.topology.transmission(port, frame.bytes);
            usage.take_in_turn(self.now.at, self.topology.frame_bytes(frame.bytes), transmission);
        }
    }

    pub(super) fn count_loss(&mut self, port: Port, cause: DropCause) {
        if let Some(usage) = self.details.as_mut().and_then(|d| d.usage.get_mut(port.index())) {
            usage.lose(cause);
        }
    }
}

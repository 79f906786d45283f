//! What the network tells of its packets and links.

use gridwitness_sim_core::{Hosts, SimTime};

use super::{Details, Network};
use crate::counts::Tally;
use crate::link::Port;
use crate::{Counts, Dropped, FaultHits, Lap, Latency, LinkReport, Usage};

impl<P: Copy> Network<P> {
    /// What has become of the packets so far. It visits every packet in flight.
    pub fn counts(&self) -> Counts {
        let links = &self.topology.links;
        let lines = self.agenda.ends().map(|end| (&links[end.port].waiting, end.waiting));
        let waiting = lines.flat_map(|(line, first)| line.iter(first, &self.waiting));
        let frames = waiting.chain(self.agenda.frames());
        let under_way: usize = frames.map(|frame| self.trees.recipients(&frame.target).len()).sum();
        self.tally.counts((under_way + self.deliveries.len()) as u64)
    }

    /// How long the delivered packets of one kind took, injected delays included.
    pub fn latency(&self, kind: u8) -> &Latency {
        &self.tally.latencies[usize::from(kind)]
    }

    /// The packets of one kind that were delivered since this was last asked.
    pub fn lap(&mut self, kind: u8) -> Lap {
        self.tally.latencies[usize::from(kind)].end_lap()
    }

    /// How many packets each fault has hit, in the order the faults were added.
    pub fn fault_hits(&self) -> &[FaultHits] {
        &self.faults.hits
    }

    /// Forgets what has been counted before `now`, up to which the network must have run. The
    /// packets in flight count as sent.
    pub fn restart_statistics(&mut self, now: SimTime) {
        (self.tally, self.since) = (Tally::new(self.counts().in_flight), now);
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

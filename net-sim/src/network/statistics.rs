//! What the regions have counted, added up.

use gridwitness_sim_core::{Hosts, SimTime};

use super::Network;
use crate::counts::Counters;
use crate::link::Port;
use crate::{Counts, Dropped, FaultHits, Lap, Latency, LinkReport, Usage};

impl<P: Copy + Send + Sync> Network<P> {
    /// What has become of the packets so far. It visits every packet in flight.
    pub fn counts(&self) -> Counts {
        let in_flight: usize = self.regions().map(|region| region.in_flight(&self.plan)).sum();
        Counters::total(self.regions().map(|region| &region.counters), in_flight as u64)
    }

    /// How long the delivered packets of one kind took, injected delays included.
    pub fn latency(&self, kind: u8) -> Latency {
        self.regions().filter_map(|region| region.counters.latency(kind)).sum()
    }

    /// The packets of one kind that were delivered since this was last asked.
    pub fn lap(&mut self, kind: u8) -> Lap {
        let mut lap = Lap::default();
        self.regions_mut().for_each(|region| lap.absorb(region.counters.end_lap(kind)));
        lap
    }

    /// How many packets each fault has hit, in the order the faults were added.
    pub fn fault_hits(&self) -> Vec<FaultHits> {
        self.plan.faults.hits()
    }

    /// Forgets what has been counted before `now`, up to which the network must have run. The
    /// packets in flight count as sent.
    pub fn restart_statistics(&mut self, now: SimTime) {
        let in_flight = self.counts().in_flight;
        for region in self.regions_mut() {
            region.counters = Counters::default();
            region.usage.fill(Usage::default());
        }
        (self.hub.counters.sent, self.since) = (in_flight, now);
        self.plan.faults.restart_hits();
    }

    /// From now on, keeps counters for [`links`](Self::links). No packet's fate depends on it.
    pub fn record_links(&mut self) {
        self.regions_mut().for_each(|it| it.usage.resize(it.transmitters.len(), Usage::default()));
    }

    /// Both directions of each link at `now`; none without [`record_links`](Self::record_links).
    pub fn links(&self, hosts: &Hosts, now: SimTime) -> impl Iterator<Item = LinkReport> {
        let topology = &self.plan.topology;
        let seconds = (now - self.since).as_secs_f64();
        let forward = (0..topology.links.len()).map(Port::forward);
        forward.flat_map(|port| [port, port.reverse()]).map_while(move |port| {
            let link = &topology.links[port.link()];
            let region = self.districts.get(link.region as usize).unwrap_or(&self.hub);
            let usage = *region.usage.get(link.transmitter(port))?;
            let cell = link.is_in_cell.then(|| region.channel_of[link.transmitter(port)]).flatten();
            Some(LinkReport {
                link: topology.link_name(port.link(), hosts),
                from: topology.node_name(link.near_end(port), hosts),
                to: topology.node_name(link.far_end(port), hosts),
                cell: cell.map(|cell| topology.cells[cell as usize].name.clone()),
                usage,
                load: usage.busy.as_secs_f64() / seconds,
            })
        })
    }

    /// From now on, keeps each dropped packet for [`drain_drops`](Self::drain_drops).
    pub fn record_drops(&mut self) {
        self.regions_mut().for_each(|region| _ = region.drop_log.get_or_insert_default());
    }

    /// Hands over the recorded drops, each region's in the order they happened.
    pub fn drain_drops(&mut self) -> impl Iterator<Item = Dropped<P>> {
        self.regions_mut().flat_map(|region| &mut region.drop_log).flat_map(|log| log.drain(..))
    }
}

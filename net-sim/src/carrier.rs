//! A network under the transport that its settings choose.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostRange, Hosts, Invalid, SimTime};

use crate::reliable::Reliable;
use crate::{
    Counts, Delivery, FaultHits, FaultSettings, Lap, Latency, LinkReport, Network, NetworkSettings,
    Packet, Repairs, Transport,
};

/// All that a `[network]` table describes. Its methods are those of a [`Network`].
///
/// Under the reliable transport, counts and latencies are of messages however often they are sent,
/// while links and faults see each transmission.
#[derive(Clone, Debug)]
pub struct Carrier<P>(Stack<P>);

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one in a run, and the plain one is hot")]
enum Stack<P> {
    Datagram(Network<P>),
    Reliable(Box<Reliable<P>>),
}

/// Calls a method of the transport or, after `[network]`, of the network beneath it.
macro_rules! call {
    ($stack:expr, $([$field:ident])? $method:ident($($argument:expr),*)) => {
        match $stack {
            Stack::Datagram(network) => network.$method($($argument),*),
            Stack::Reliable(reliable) => reliable$(.$field)?.$method($($argument),*),
        }
    };
}

impl<P: Copy> Carrier<P> {
    /// As [`Network::tree`].
    pub fn new(
        settings: &NetworkSettings,
        hosts: &Hosts,
        homes: HostRange,
        seed: Key,
    ) -> Result<Self, Invalid> {
        settings.retransmit.check().map_err(|invalid| invalid.under("retransmit"))?;
        Ok(Self(match settings.transport {
            Transport::Datagram => Stack::Datagram(Network::tree(settings, hosts, homes, seed)?),
            Transport::Reliable => {
                let network = Network::tree(settings, hosts, homes, seed)?;
                Stack::Reliable(Reliable::new(network, &settings.retransmit).into())
            }
        }))
    }

    /// As [`Network::add_fault`].
    pub fn add_fault(
        &mut self,
        name: &str,
        settings: &FaultSettings,
        hosts: &Hosts,
        message_names: &[&str],
    ) -> Result<(), Invalid> {
        call!(&mut self.0, [network] add_fault(name, settings, hosts, message_names))
    }

    /// As [`Network::send`].
    #[inline(always)]
    pub fn send(&mut self, at: SimTime, packet: Packet<P>) {
        call!(&mut self.0, send(at, packet))
    }

    /// As [`Network::multicast`].
    pub fn multicast(&mut self, at: SimTime, packet: Packet<P>, to: HostRange) {
        call!(&mut self.0, multicast(at, packet, to))
    }

    /// As [`Network::next_delivery`].
    #[inline]
    pub fn next_delivery(&mut self, horizon: SimTime) -> SimTime {
        call!(&mut self.0, next_delivery(horizon))
    }

    /// As [`Network::take`].
    #[inline(always)]
    pub fn take(&mut self, now: SimTime) -> Option<Delivery<P>> {
        call!(&mut self.0, take(now))
    }

    /// As [`Network::counts`].
    pub fn counts(&self) -> Counts {
        call!(&self.0, counts())
    }

    /// As [`Network::latency`].
    pub fn latency(&self, kind: u8) -> &Latency {
        call!(&self.0, latency(kind))
    }

    /// As [`Network::lap`].
    pub fn lap(&mut self, kind: u8) -> Lap {
        call!(&mut self.0, lap(kind))
    }

    /// What the reliable transport has done, if that is the one.
    pub fn repairs(&self) -> Option<Repairs> {
        match &self.0 {
            Stack::Datagram(_) => None,
            Stack::Reliable(reliable) => Some(reliable.repairs),
        }
    }

    /// As [`Network::fault_hits`].
    pub fn fault_hits(&self) -> &[FaultHits] {
        call!(&self.0, [network] fault_hits())
    }

    /// As [`Network::restart_statistics`].
    pub fn restart_statistics(&mut self, now: SimTime) {
        call!(&mut self.0, restart_statistics(now))
    }

    /// As [`Network::record_links`].
    pub fn record_links(&mut self) {
        call!(&mut self.0, [network] record_links())
    }

    /// As [`Network::links`].
    pub fn links<'a>(
        &'a self,
        hosts: &'a Hosts,
        now: SimTime,
    ) -> Box<dyn Iterator<Item = LinkReport> + 'a> {
        match &self.0 {
            Stack::Datagram(network) => Box::new(network.links(hosts, now)),
            Stack::Reliable(reliable) => Box::new(reliable.network.links(hosts, now)),
        }
    }
}

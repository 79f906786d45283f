//! A network under the transport that its settings choose.

use either::Either;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostRange, Hosts, Invalid, Partition, SimTime, Workers};

use crate::reliable::{Mailbox, Reliable};
use crate::{
    Access, Counts, Deliveries, FaultHits, FaultSettings, Lap, Latency, LinkReport, Network,
    NetworkSettings, Packet, Repairs, Transport,
};

/// All that a `[network]` table describes. Its methods are those of a [`Network`].
///
/// Under the reliable transport, counts and latencies are of messages however often they are sent,
/// while links and faults see each transmission.
#[derive(Debug)]
pub struct Carrier<P>(Stack<P>);

#[derive(Debug)]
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

impl<P: Copy + Send + Sync> Carrier<P> {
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

    /// As [`Network::divide`].
    pub fn divide(&mut self, partition: Partition) {
        call!(&mut self.0, divide(partition))
    }

    /// As [`Network::lookahead`].
    pub fn lookahead(&self) -> Duration {
        call!(&self.0, lookahead())
    }

    /// As [`Network::district_lookahead`].
    pub fn district_lookahead(&self) -> Duration {
        match &self.0 {
            Stack::Datagram(network) => network.district_lookahead(),
            Stack::Reliable(reliable) => reliable.lookahead(),
        }
    }

    /// As [`Network::run_until`]. The hub and the districts must then receive until `end`.
    pub fn run_until(&mut self, limit: SimTime, end: SimTime, workers: &Workers) {
        match &mut self.0 {
            Stack::Datagram(network) => network.run_until(limit, workers),
            Stack::Reliable(reliable) => reliable.run_until(limit, end),
        }
    }

    /// As [`Network::hub`].
    pub fn hub(&mut self) -> CarrierAccess<'_, P> {
        CarrierAccess(match &mut self.0 {
            Stack::Datagram(network) => Either::Left(network.hub()),
            Stack::Reliable(reliable) => Either::Right(&mut reliable.hub),
        })
    }

    /// As [`Network::districts`].
    pub fn districts(&mut self) -> impl Iterator<Item = CarrierAccess<'_, P>> {
        let all = match &mut self.0 {
            Stack::Datagram(network) => Either::Left(network.districts()),
            Stack::Reliable(reliable) => Either::Right(reliable.districts.iter_mut()),
        };
        all.factor_into_iter().map(CarrierAccess)
    }

    /// As [`Network::counts`].
    pub fn counts(&self) -> Counts {
        call!(&self.0, counts())
    }

    /// As [`Network::latency`].
    pub fn latency(&self, kind: u8) -> Latency {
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
    pub fn fault_hits(&self) -> Vec<FaultHits> {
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

/// The end of a [`Carrier`] that belongs to one district, or to the hub. Its methods are those of
/// an [`Access`].
#[derive(Debug)]
pub struct CarrierAccess<'a, P>(Either<Access<'a, P>, &'a mut Mailbox<P>>);

impl<P: Copy + Send + Sync> CarrierAccess<'_, P> {
    /// As [`Access::send`].
    #[inline(always)]
    pub fn send(&mut self, at: SimTime, packet: Packet<P>) {
        match &mut self.0 {
            Either::Left(access) => access.send(at, packet),
            Either::Right(mailbox) => mailbox.send(at, packet, packet.to.into()),
        }
    }

    /// As [`Access::multicast`].
    pub fn multicast(&mut self, at: SimTime, packet: Packet<P>, to: HostRange) {
        match &mut self.0 {
            Either::Left(access) => access.multicast(at, packet, to),
            Either::Right(mailbox) => mailbox.send(at, packet, to),
        }
    }

    /// As [`Access::next_event`].
    pub fn next_event(&self) -> SimTime {
        either::for_both!(&self.0, it => it.next_event())
    }

    /// As [`Access::next_delivery`].
    pub fn next_delivery(&self) -> SimTime {
        either::for_both!(&self.0, it => it.next_delivery())
    }

    /// As [`Access::receive`].
    pub fn receive(&mut self, end: SimTime) -> Deliveries<P> {
        self.0.as_mut().either(|access| access.receive(end), |mailbox| mailbox.receive())
    }
}

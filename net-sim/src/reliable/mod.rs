//! The reliable transport: each message is sent again until its recipient acknowledges it.
//!
//! Messages are independent of each other. There is no connection, ordering or window.

use std::collections::VecDeque;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, Invalid, SimTime};

use crate::counts::Counters;
use crate::packet::ACKNOWLEDGEMENT;
use crate::{
    Counts, Delivery, DropCause, Drops, Lap, Latency, Network, Packet, Repairs, Retransmit,
};
use rustc_hash::{FxHashMap, FxHashSet};

const RETRY_LIMIT: u32 = 100;

/// What the network underneath carries.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Segment<P> {
    Data(Data<P>),
    /// For the message of this number.
    Acknowledgement(u64),
}

/// One transmission of a message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Data<P> {
    number: u64,
    /// Counts from zero.
    attempt: u32,
    first_sent: SimTime,
    packet: Packet<P>,
}

#[derive(Clone, Debug)]
pub(crate) struct Reliable<P> {
    pub(crate) network: Network<Segment<P>>,
    /// How long the sender waits after each attempt.
    timeouts: Vec<Duration>,
    numbered: u64,
    transfers: OpenTransfers,
    /// The latest transmission to each recipient, due when its wait is over.
    timers: EventQueue<Data<P>>,
    /// First copies, with the time of their arrival.
    arrived: VecDeque<(SimTime, Data<P>)>,
    counters: Counters,
    pub(crate) repairs: Repairs,
}

impl Retransmit {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let help = "make it longer than a round trip, such as \"1s\"";
        Invalid::unless(self.timeout > Duration::ZERO, "timeout", "must be above zero", help)?;
        let help = "write 2 to double each wait, or 1 to keep it";
        let grows = (1.0..f64::INFINITY).contains(&self.backoff);
        Invalid::unless(grows, "backoff", "must be a number of at least 1", help)?;
        let problem = format!("must be at most {RETRY_LIMIT}");
        Invalid::unless(self.retries <= RETRY_LIMIT, "retries", &problem, "try 5")
    }
}

impl<P: Copy> Reliable<P> {
    pub(crate) fn new(mut network: Network<Segment<P>>, settings: &Retransmit) -> Self {
        network.record_drops();
        let longer = |wait: &Duration| {
            Some(Duration::from_nanos((wait.as_nanos() as f64 * settings.backoff).round() as u64))
        };
        let timeouts = std::iter::successors(Some(settings.timeout), longer);
        Self {
            network,
            timeouts: timeouts.take(settings.retries as usize + 1).collect(),
            numbered: 0,
            transfers: OpenTransfers::default(),
            timers: EventQueue::new(),
            arrived: VecDeque::new(),
            counters: Counters::new(0),
            repairs: Repairs::default(),
        }
    }

    #[inline(never)]
    pub(crate) fn send(&mut self, at: SimTime, packet: Packet<P>) {
        let data = self.open(at, packet, packet.to.into());
        self.network.send(at, data.wrapped(packet.identity));
    }

    /// The first transmission is a multicast. Those who miss it get their own.
    pub(crate) fn multicast(&mut self, at: SimTime, packet: Packet<P>, to: HostRange) {
        let data = self.open(at, packet, to);
        self.network.multicast(at, data.wrapped(packet.identity), to);
    }

    #[inline(never)]
    pub(crate) fn next_delivery(&mut self, horizon: SimTime) -> SimTime {
        while self.arrived.is_empty() && self.run_instant(horizon) {}
        self.arrived.front().map_or(SimTime::NEVER, |&(at, _)| at)
    }

    #[inline(never)]
    pub(crate) fn take(&mut self, now: SimTime) -> Option<Delivery<P>> {
        self.next_delivery(now);
        let (at, data) = self.arrived.pop_front_if(|(at, _)| *at <= now)?;
        let Packet { from, to, kind, payload, .. } = data.packet;
        self.counters.latencies[usize::from(kind)].record(at - data.first_sent);
        Some(Delivery { from, to, payload })
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counters.counts((self.transfers.undelivered() + self.arrived.len()) as u64)
    }

    pub(crate) fn latency(&self, kind: u8) -> &Latency {
        &self.counters.latencies[usize::from(kind)]
    }

    pub(crate) fn lap(&mut self, kind: u8) -> Lap {
        self.counters.latencies[usize::from(kind)].end_lap()
    }

    pub(crate) fn restart_statistics(&mut self, now: SimTime) {
        (self.counters, self.repairs) =
            (Counters::new(self.counts().in_flight), Repairs::default());
        self.network.restart_statistics(now);
    }

    /// Numbers a message, and starts to wait for each of its recipients.
    fn open(&mut self, at: SimTime, packet: Packet<P>, recipients: HostRange) -> Data<P> {
        while self.run_instant(at) {}
        self.numbered += 1;
        self.counters.sent += recipients.len() as u64;
        let data = Data { number: self.numbered, attempt: 0, first_sent: at, packet };
        for to in recipients.iter() {
            self.transfers.open((data.number, to));
            self.timers.push(at + self.timeouts[0], data.addressed(to));
        }
        data
    }

    /// Runs the next instant with an arrival or a timeout, if there is one by `horizon`.
    fn run_instant(&mut self, horizon: SimTime) -> bool {
        let timeout = self.timers.next_time();
        let now = self.network.next_delivery(horizon.min(timeout)).min(timeout);
        for drop in self.network.drain_drops() {
            if let Segment::Data(Data { number, .. }) = drop.packet.payload {
                self.transfers.lose((number, drop.packet.to), drop.cause, &mut self.counters.drops);
            }
        }
        if now > horizon || now == SimTime::NEVER {
            return false;
        }
        // An acknowledgement that comes at the last moment is in time.
        while let Some(Delivery { from, to, payload }) = self.network.take(now) {
            match payload {
                Segment::Data(data) => self.receive(now, data.addressed(to)),
                Segment::Acknowledgement(number) => self.transfers.acknowledge((number, from)),
            }
        }
        while let Some(data) = self.timers.pop_due(now) {
            self.time_out(now, data);
        }
        true
    }

    fn receive(&mut self, now: SimTime, data: Data<P>) {
        let Packet { from, to, .. } = data.packet;
        match self.transfers.arrive((data.number, to)) {
            true => self.arrived.push_back((now, data)),
            false => self.repairs.duplicates_suppressed += 1,
        }
        // A duplicate is acknowledged too, since the last acknowledgement may be what was lost.
        self.repairs.acknowledgements += 1;
        let identity = self.identity(&data).named("acknowledgement");
        let (kind, payload) = (ACKNOWLEDGEMENT, Segment::Acknowledgement(data.number));
        self.network.send(now, Packet { from: to, to: from, bytes: 0, kind, identity, payload });
    }

    fn time_out(&mut self, now: SimTime, last: Data<P>) {
        let transfer = (last.number, last.packet.to);
        if !self.transfers.awaits(transfer) {
            return;
        }
        let data = Data { attempt: last.attempt + 1, ..last };
        let Some(&timeout) = self.timeouts.get(data.attempt as usize) else {
            self.repairs.given_up += 1;
            return self.transfers.give_up(transfer, &mut self.counters.drops);
        };
        self.repairs.retransmissions += 1;
        self.transfers.resend(transfer);
        self.timers.push(now + timeout, data);
        self.network.send(now, data.wrapped(self.identity(&data)));
    }

    /// Differs for each attempt, and for each recipient of a multicast.
    fn identity(&self, data: &Data<P>) -> Key {
        let recipient = self.network.host_key(data.packet.to);
        data.packet.identity.with(recipient.bits()).with(data.attempt.into())
    }
}

impl<P: Copy> Data<P> {
    fn addressed(self, to: HostId) -> Self {
        Self { packet: Packet { to, ..self.packet }, ..self }
    }

    fn wrapped(self, identity: Key) -> Packet<Segment<P>> {
        let Packet { from, to, bytes, kind, .. } = self.packet;
        Packet { from, to, bytes, kind, identity, payload: Segment::Data(self) }
    }
}

/// A message's number, and one of its recipients.
type Transfer = (u64, HostId);

/// The messages that are open, at the sender and at the recipient. A settled one takes no memory.
#[derive(Clone, Debug, Default)]
struct OpenTransfers {
    /// Those for which the sender still waits.
    awaited: FxHashSet<Transfer>,
    /// Those that have not arrived, but still may.
    undelivered: FxHashMap<Transfer, Copies>,
}

#[derive(Clone, Copy, Debug)]
struct Copies {
    under_way: u32,
    last_loss: Option<DropCause>,
}

impl OpenTransfers {
    fn open(&mut self, transfer: Transfer) {
        self.awaited.insert(transfer);
        self.undelivered.insert(transfer, Copies { under_way: 1, last_loss: None });
    }

    fn undelivered(&self) -> usize {
        self.undelivered.len()
    }

    fn awaits(&self, transfer: Transfer) -> bool {
        self.awaited.contains(&transfer)
    }

    fn resend(&mut self, transfer: Transfer) {
        self.undelivered.entry(transfer).and_modify(|copies| copies.under_way += 1);
    }

    /// Whether this copy is the first to arrive.
    fn arrive(&mut self, transfer: Transfer) -> bool {
        self.undelivered.remove(&transfer).is_some()
    }

    fn acknowledge(&mut self, transfer: Transfer) {
        self.awaited.remove(&transfer);
    }

    fn lose(&mut self, transfer: Transfer, cause: DropCause, drops: &mut Drops) {
        if let Some(copies) = self.undelivered.get_mut(&transfer) {
            *copies = Copies { under_way: copies.under_way - 1, last_loss: Some(cause) };
            self.write_off(transfer, drops);
        }
    }

    fn give_up(&mut self, transfer: Transfer, drops: &mut Drops) {
        self.awaited.remove(&transfer);
        self.write_off(transfer, drops);
    }

    /// A message is dropped once no copy is under way and none will be sent.
    fn write_off(&mut self, transfer: Transfer, drops: &mut Drops) {
        if let Some(&Copies { under_way: 0, last_loss: Some(cause) }) =
            self.undelivered.get(&transfer)
            && !self.awaits(transfer)
        {
            self.undelivered.remove(&transfer);
            drops.add(cause, 1);
        }
    }
}

//! The controller's connection to the network.

use gridwitness_middleware::Port;
use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Record};
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};

use super::{Neighbourhood, Sent};
use crate::award::Turn;
use crate::{Input, MarketMessage, Order};

const NAME: &str = "ControllerInterface";

/// Polls for replies, and sends what is in the outbox.
pub(super) struct ControllerInterface {
    auction: HostId,
    price_cap: f64,
    /// For each home, the round and attempt that would follow its last bid.
    next: PerHost<Sent>,
}

impl ControllerInterface {
    pub(super) fn new(homes: HostRange, auction: HostId, price_cap: f64) -> Self {
        Self { auction, price_cap, next: PerHost::filled(homes, Sent { round: 0, attempt: 0 }) }
    }

    pub(super) fn port(probe: &mut Probe) -> Port<MarketMessage> {
        Port::new(NAME, probe)
    }
}

impl Module<Neighbourhood> for ControllerInterface {
    fn name(&self) -> &'static str {
        NAME
    }

    fn wire(&mut self, shared: &mut Neighbourhood, wiring: &mut Wiring<'_>) {
        let presync = wiring.on(Pass::Presync);
        wiring.on_input(presync);
        shared.outbox.watch(wiring.on(Pass::Commit));
        shared.sent.send_from(wiring);
    }

    fn presync(&mut self, _: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        while let Some(envelope) = shared.port.poll(tick) {
            if let MarketMessage::BidRsp { round, quote, award, .. } = envelope.message {
                let (home, sent) = (envelope.to, shared.outbox.peek(envelope.to));
                let order = if sent.round == round { sent.order } else { Order::default() };
                let turn = Turn { home, round, running: shared.units[home].running };
                let award = award.of(order.within(self.price_cap), turn, quote.price);
                shared.inputs.push((home, Input::awarded(round, quote, award)));
                shared.has_reply.update(home, tick);
            }
        }
    }

    fn commit(&mut self, due: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        for &home in due {
            let (round, order) = shared.outbox.pop(home, tick);
            let next = &mut self.next[home];
            let attempt = if next.round == round { next.attempt } else { 0 };
            *next = Sent { round, attempt: attempt.saturating_add(1) };
            let running = shared.units[home].running;
            let bid = MarketMessage::Bid { round, attempt, order, running };
            shared.port.send(home, self.auction, bid, tick);
            shared.sent.schedule(home, tick.now(), Sent { round, attempt }, tick);
        }
    }

    fn fields(&self) -> &'static [Field] {
        const { &[Field::of::<u32>("outbox"), Field::of::<u32>("round")] }
    }

    fn record(&self, home: HostId, shared: &Neighbourhood, _: SimTime, record: &mut Record<'_>) {
        let outbox = shared.outbox.peek(home);
        record.put([outbox.count.word(), outbox.round.word()]);
    }
}

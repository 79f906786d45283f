//! The bids that wait between a home's bidder and its interface.

use std::collections::VecDeque;

use gridwitness_power_sim::engine::{Attribute, Stage, Tick};
use gridwitness_sim_core::{HostId, HostRange, PerHost};

use crate::Order;

/// How many bids a home has waiting, and the first of them; with none, the last that it sent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outbox {
    pub(super) count: u32,
    pub(super) round: u32,
    pub(super) order: Order,
}

#[derive(Debug)]
pub(super) struct Outboxes {
    by_home: Attribute<Outbox>,
    /// The bids behind a home's first, should a controller make several at one instant.
    behind: VecDeque<(HostId, u32, Order)>,
}

impl Outboxes {
    pub(super) fn new(homes: HostRange) -> Self {
        Self {
            by_home: Attribute::new(PerHost::filled(homes, Outbox::default())),
            behind: VecDeque::new(),
        }
    }

    /// Runs `stage` for a home for as long as it has a bid waiting.
    pub(super) fn watch(&mut self, stage: Stage) {
        self.by_home.watch(stage);
    }

    #[inline]
    pub(super) fn peek(&self, home: HostId) -> Outbox {
        self.by_home[home]
    }

    #[inline]
    pub(super) fn push(&mut self, home: HostId, round: u32, order: Order, tick: &mut Tick<'_>) {
        let outbox = self.by_home.update(home, tick);
        if outbox.count == 0 {
            (outbox.round, outbox.order) = (round, order);
        } else {
            self.behind.push_back((home, round, order));
        }
        outbox.count += 1;
    }

    /// Takes the first bid of a home that has one.
    #[inline]
    pub(super) fn pop(&mut self, home: HostId, tick: &mut Tick<'_>) -> (u32, Order) {
        let Outbox { count, round, order } = self.by_home[home];
        self.by_home.quietly(home).count = count - 1;
        if count > 1
            && let Some(place) = self.behind.iter().position(|&(owner, ..)| owner == home)
            && let Some((_, round, order)) = self.behind.remove(place)
        {
            *self.by_home.update(home, tick) = Outbox { count: count - 1, round, order };
        }
        (round, order)
    }
}

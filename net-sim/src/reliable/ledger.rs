//! Which messages are still open, at the sender and at the recipient. A settled one takes no memory.

use gridwitness_sim_core::HostId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{DropCause, Drops};

/// A message's number, and one of its recipients.
pub(super) type Transfer = (u64, HostId);

#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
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

impl Ledger {
    pub(super) fn open(&mut self, transfer: Transfer) {
        self.awaited.insert(transfer);
        self.undelivered.insert(transfer, Copies { under_way: 1, last_loss: None });
    }

    pub(super) fn undelivered(&self) -> usize {
        self.undelivered.len()
    }

    pub(super) fn awaits(&self, transfer: Transfer) -> bool {
        self.awaited.contains(&transfer)
    }

    pub(super) fn resend(&mut self, transfer: Transfer) {
        self.undelivered.entry(transfer).and_modify(|copies| copies.under_way += 1);
    }

    /// Whether this copy is the first to arrive.
    pub(super) fn arrive(&mut self, transfer: Transfer) -> bool {
        self.undelivered.remove(&transfer).is_some()
    }

    pub(super) fn acknowledge(&mut self, transfer: Transfer) {
        self.awaited.remove(&transfer);
    }

    pub(super) fn lose(&mut self, transfer: Transfer, cause: DropCause, drops: &mut Drops) {
        if let Some(copies) = self.undelivered.get_mut(&transfer) {
            *copies = Copies { under_way: copies.under_way - 1, last_loss: Some(cause) };
            self.write_off(transfer, drops);
        }
    }

    pub(super) fn give_up(&mut self, transfer: Transfer, drops: &mut Drops) {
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

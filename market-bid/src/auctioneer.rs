//! The seam for what the auction decides.

use gridwitness_power_sim::devices::Kind;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Failure, HostId, PerHost, SimTime};

use crate::{Award, Clearing, Order, Quote, Steps};

/// The decisions of the auction. Replies leave at the instant they are made, and an error ends
/// the run.
pub trait Auctioneer {
    /// Takes a bid as it arrives, which may be after its round has cleared.
    fn receive(&mut self, bid: Bid, replies: &mut Vec<Reply>) -> Result<(), Failure>;

    /// Clears `round`, whose bid window has closed.
    fn clear(
        &mut self,
        round: u32,
        conditions: Conditions,
        replies: &mut Vec<Reply>,
    ) -> Result<Outcome, Failure>;

    /// Whether it promises to answer no bid that comes in time before it clears that bid's round. The
    /// network can then deliver a round's bids in one go.
    fn waits_for_close(&self) -> bool {
        false
    }

    /// Whether it takes the bids of devices. If not, they follow their own rules, and count as
    /// unresponsive load.
    fn takes_steps(&self) -> bool {
        false
    }

    /// Takes the devices' part of a home's first bid for the open round, just after that bid.
    fn receive_steps(&mut self, _home: HostId, _steps: &Steps) {}

    /// The orders of the round that cleared last, if it keeps them.
    fn book(&self) -> &[Entry] {
        &[]
    }

    /// The `clearing` of the last round, with its surplus cut to the energy that was then used.
    /// By default both sides lose the share of the trade that went unused.
    fn settle(&self, mut clearing: Clearing, delivery: Delivery<'_>) -> Clearing {
        if delivery.total.0.max(0.0) < clearing.quantity {
            let used = delivery.total.0.max(0.0) / clearing.quantity;
            clearing.buyer_surplus *= used;
            clearing.seller_surplus *= used;
        }
        clearing
    }
}

/// What was drawn in a round, as means over it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Delivery<'a> {
    /// By each home's heating and cooling.
    pub units: &'a PerHost<Power>,
    /// By all the load that the book covers.
    pub total: Power,
}

/// What a round depends on beside the homes' bids, as it stood when the round began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conditions {
    /// The load that nobody bids for: all that is metered, less what the units drew whose bids
    /// came in time. It enters the book at the price cap. It is negative if such homes export.
    pub unresponsive: Power,
    /// The price of the cheapest supply, if a series gives it.
    pub wholesale_price: Option<f64>,
    /// The most that can be delivered, if there is a limit.
    pub capacity: Option<Power>,
}

/// One order in a cleared book.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Whose it is.
    pub party: Party,
    /// What was asked or offered.
    pub order: Order,
    /// How much of it was traded, in watts.
    pub cleared: f64,
}

impl Entry {
    /// The `order` of `party`, of which `cleared` watts were traded.
    pub fn new(party: Party, order: Order, cleared: f64) -> Self {
        Self { party, order, cleared }
    }
}

/// Who stands behind an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Party {
    /// A home, with its bid for this round.
    Home(HostId),
    /// A home whose bid did not come in time, with its last.
    Absent(HostId),
    /// The load that nobody bids for.
    Unresponsive,
    /// A step of the supply curve.
    Seller,
    /// A home's device. The quantities of what it offers are negative.
    Device(HostId, Kind),
    /// The grid, as the buyer of what the homes export.
    Export,
}

impl Party {
    /// The kind of its orders in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Home(_) => "bid",
            Self::Absent(_) => "reused",
            Self::Unresponsive => "unresponsive",
            Self::Seller => "offer",
            Self::Device(_, kind) => kind.name(),
            Self::Export => "export",
        }
    }

    /// The home, if it is one.
    pub fn home(self) -> Option<HostId> {
        match self {
            Self::Home(home) | Self::Absent(home) | Self::Device(home, _) => Some(home),
            Self::Unresponsive | Self::Seller | Self::Export => None,
        }
    }
}

/// A bid that has reached the auction.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bid {
    /// Who sent it.
    pub home: HostId,
    /// The round that it is for.
    pub round: u32,
    /// How many bids the home had sent before in that round.
    pub attempt: u16,
    /// What the home would buy.
    pub order: Order,
    /// What its unit drew as that round began; zero if it was idle.
    pub running: Power,
    /// When it arrived.
    pub at: SimTime,
}

impl Bid {
    /// An idle home's first bid for `round`, for testing an auctioneer with no simulation.
    pub fn new(home: HostId, round: u32, order: Order, at: SimTime) -> Self {
        Self { home, round, attempt: 0, order, running: Power(0.0), at }
    }
}

/// An answer for the auction's interface to send.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// Who gets it; `None` broadcasts it to every home.
    pub home: Option<HostId>,
    /// The round that it answers.
    pub round: u32,
    /// The attempt that it answers.
    pub attempt: u16,
    /// That round's outcome.
    pub quote: Quote,
    /// What the home has won.
    pub award: Award,
    /// As in the message.
    pub(crate) curtailed: u16,
}

impl Reply {
    /// From the fields of the same names. It awards a bid at or above the price in full.
    pub fn new(home: Option<HostId>, round: u32, attempt: u16, quote: Quote) -> Self {
        Self { home, round, attempt, quote, award: Award::AT_OR_ABOVE_PRICE, curtailed: 0 }
    }

    /// Sets [`award`](Self::award).
    #[must_use]
    pub fn with_award(self, award: Award) -> Self {
        Self { award, ..self }
    }

    /// Sets the share that goes unsold of each device's offer at the price. By default none does.
    #[must_use]
    pub fn with_curtailed(self, share: f64) -> Self {
        Self { curtailed: (share * f64::from(u16::MAX) + 0.5) as u16, ..self }
    }
}

/// How a round cleared.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// How many homes' bids were in the book.
    pub bids: u32,
    /// Where the book's curves crossed.
    pub clearing: Clearing,
    /// What the homes are told.
    pub quote: Quote,
}

impl Outcome {
    /// The outcome of a book that had so many homes' `bids`.
    pub fn new(bids: u32, clearing: Clearing, quote: Quote) -> Self {
        Self { bids, clearing, quote }
    }
}

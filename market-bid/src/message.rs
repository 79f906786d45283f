//! What crosses the network.

use gridwitness_middleware::Message;
use gridwitness_sim_core::observe::{Field, FieldValue, Fields, Record};
use gridwitness_sim_core::quantity::Power;

use crate::{Award, Order};

/// A round's price per kWh, with the statistics of recent prices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quote {
    /// The cleared price.
    pub price: f64,
    /// The rolling mean.
    pub mean: f64,
    /// The rolling standard deviation.
    pub deviation: f64,
}

impl Quote {
    /// From the fields of the same names.
    pub const fn new(price: f64, mean: f64, deviation: f64) -> Self {
        Self { price, mean, deviation }
    }
}

/// The two messages of the market. A reply repeats the round and attempt of its bid.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MarketMessage {
    /// From a home to the auction.
    Bid {
        /// The round that it is for.
        round: u32,
        /// How many bids the home had sent before in that round.
        attempt: u16,
        /// What it would buy.
        order: Order,
        /// What its unit drew as that round began.
        running: Power,
    },
    /// From the auction to a home.
    BidRsp {
        /// The round that was cleared.
        round: u32,
        /// The attempt that is answered.
        attempt: u16,
        /// The outcome.
        quote: Quote,
        /// What the home has won.
        award: Award,
    },
}

impl Message for MarketMessage {
    const KINDS: &[&str] = &["Bid", "BidRsp"];

    #[inline]
    fn kind(&self) -> u8 {
        match self {
            Self::Bid { .. } => 0,
            Self::BidRsp { .. } => 1,
        }
    }

    #[inline]
    fn serial(&self) -> (u32, u16) {
        let (Self::Bid { round, attempt, .. } | Self::BidRsp { round, attempt, .. }) = *self;
        (round, attempt)
    }
}

impl Fields for MarketMessage {
    const FIELDS: &[Field] =
        &[Field::of::<u32>("round"), Field::of::<u16>("attempt"), Field::of::<f64>("price")];

    #[inline]
    fn record(&self, record: &mut Record<'_>) {
        let (round, attempt) = self.serial();
        let price = match self {
            Self::Bid { order, .. } => order.price,
            Self::BidRsp { quote, .. } => quote.price,
        };
        record.put([round.word(), attempt.word(), price.word()]);
    }
}

//! What a home has won, and the order in which tied bids are served.

use gridwitness_sim_core::HostId;
use gridwitness_sim_core::quantity::Power;

use crate::Order;

/// What a reply grants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Award {
    /// So much, whatever the home bid.
    Fixed(Power),
    /// All of a bid above the price, and nothing below it. One broadcast can say this to every home.
    ByPrice {
        /// From 0 to 1: the bids at the price are served whose turn comes before this.
        cutoff: f64,
    },
}

impl Award {
    /// Every bid at or above the price is served.
    pub const AT_OR_ABOVE_PRICE: Self = Self::ByPrice { cutoff: 1.0 };

    /// What a home gets for its `order` in a round that cleared at `price`.
    #[inline]
    pub(crate) fn of(self, order: Order, turn: Turn, price: f64) -> Power {
        match self {
            Self::Fixed(power) => power,
            Self::ByPrice { cutoff } => {
                let wins = order.price > price || (order.price == price && turn.place() < cutoff);
                Power(if wins { order.quantity } else { 0.0 })
            }
        }
    }
}

/// What decides where a home stands among tied bids. It and the auction both know all of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    pub(crate) home: HostId,
    pub(crate) round: u32,
    pub(crate) running: Power,
}

impl Turn {
    /// From 0 up to 1, and no two homes share one. Running units come first, which spares a stop
    /// and a start. The rest is a Weyl sequence in the home and the round, so that each home is
    /// early as often as any other.
    #[inline]
    pub(crate) fn place(self) -> f64 {
        // The fractional parts of the golden ratio and of the root of two, in 32 bits.
        let [by_home, by_round] =
            [self.home.0.wrapping_mul(0x9E37_79B9), self.round.wrapping_mul(0x6A09_E667)];
        let share = f64::from(by_home.wrapping_add(by_round)) / (f64::from(u32::MAX) + 1.0);
        (share + f64::from(self.running.0 == 0.0)) / 2.0
    }
}

//! The applications.

mod market_bid;

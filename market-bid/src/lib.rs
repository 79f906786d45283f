//! The market-bid auction application of gridwitness.

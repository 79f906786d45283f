//! The tick-driven power simulator of gridwitness.

//! gridwitness.

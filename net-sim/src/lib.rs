//! The discrete-event packet network of gridwitness.

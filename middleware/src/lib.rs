//! Endpoints, topics and time coordination for gridwitness.

//! Checks a run against a sequence diagram, for gridwitness.

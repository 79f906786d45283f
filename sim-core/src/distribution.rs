//! Distributions that populations are drawn from.

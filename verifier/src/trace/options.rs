//! The choices that `check` has flags for.

use gridwitness_sim_core::Duration;

use crate::monitor::Limits;

/// How a trace is judged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How long an instance of a diagram has to finish. By default, for ever.
    pub within: Duration,
    /// Events to hide from every diagram, as `Bid`, `receive Bid` or `AuctionHouse receive Bid`,
    /// in which `*` stands for any text.
    pub hide: Vec<String>,
    /// Whether to skip the instances that the start or the end of the trace cut short.
    pub skip_partial: bool,
    /// Whether the trace is whole, so that what is unfinished at its end is violated.
    pub complete: bool,
    /// The instances that must exist, as in `meter-7` or `meter-7/*`.
    pub expect: Vec<String>,
}

impl Options {
    /// Sets [`within`](Self::within).
    #[must_use]
    pub fn with_within(self, within: Duration) -> Self {
        Self { within, ..self }
    }

    /// Sets [`hide`](Self::hide).
    #[must_use]
    pub fn with_hide(self, hide: Vec<String>) -> Self {
        Self { hide, ..self }
    }

    /// Sets [`skip_partial`](Self::skip_partial).
    #[must_use]
    pub fn with_skip_partial(self, skip_partial: bool) -> Self {
        Self { skip_partial, ..self }
    }

    /// Sets [`complete`](Self::complete).
    #[must_use]
    pub fn with_complete(self, complete: bool) -> Self {
        Self { complete, ..self }
    }

    /// Sets [`expect`](Self::expect).
    #[must_use]
    pub fn with_expect(self, expect: Vec<String>) -> Self {
        Self { expect, ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            within: Limits::default().within,
            hide: Vec::new(),
            skip_partial: false,
            complete: false,
            expect: Vec::new(),
        }
    }
}

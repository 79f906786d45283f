//! Joins the HELICS federation that a scenario names.

use super::Simulation;
use crate::helics::HelicsError;
use crate::{MarketBid, Scenario};

impl Simulation<MarketBid> {
    /// Connects as the `[helics]` table of its `scenario` says, and waits for the other federates.
    /// It does nothing if there is no such table; if there is, the run fails without it.
    pub(crate) fn join_federation<S>(&mut self, scenario: &Scenario<S>) -> Result<(), HelicsError> {
        self.application.join_federation(|invalid| scenario.locate(invalid))
    }
}

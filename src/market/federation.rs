//! A market's exchange of values with its HELICS federation.

use std::io;

use gridwitness_sim_core::{Diagnostic, Invalid, SimTime};

use super::MarketBid;
use crate::Application;
use crate::helics::HelicsError;

impl MarketBid {
    pub(crate) fn join_federation(
        &mut self,
        locate: impl Fn(Invalid) -> Diagnostic,
    ) -> Result<(), HelicsError> {
        let Some(member) = &self.federation else { return Ok(()) };
        member.join(locate)?;
        Ok(self.exchange_values(SimTime::ZERO)?)
    }

    /// Before the round that begins at `now`.
    pub(super) fn exchange_values(&mut self, now: SimTime) -> io::Result<()> {
        let Some(member) = &self.federation else { return Ok(()) };
        let subscribed = member.exchange(self.homes(), now)?;
        self.outlook.hold(subscribed.wholesale_price, subscribed.other_load);
        let conditions = self.outlook.conditions(self.homes(), now);
        self.auction.shared_mut().set_conditions(conditions);
        Ok(())
    }
}

//! A market's exchange of values with its HELICS federation.

use std::io;

use gridwitness_market_bid::Settings;
use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Probe;

use super::MarketBid;
use crate::helics::HelicsError;
use crate::simulation::{Companion, Stop};
use crate::{Application, Scenario};

/// Joins the federation of this scenario at time zero, and waits for the other federates.
pub(crate) struct Federation(pub(crate) Scenario<Settings>);

impl Companion<MarketBid> for Federation {
    fn pause(
        &mut self,
        now: SimTime,
        market: &mut MarketBid,
        _: &mut Probe,
    ) -> Result<SimTime, Stop> {
        if let (SimTime::ZERO, Some(member)) = (now, &market.federation) {
            member.join(|invalid| self.0.locate(invalid)).map_err(|error| match error {
                HelicsError::Input(diagnostic) => io::Error::other(diagnostic),
                HelicsError::Failed(error) => error,
            })?;
            market.exchange_values(now)?;
        }
        Ok(SimTime::NEVER)
    }
}

impl MarketBid {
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

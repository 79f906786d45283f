//! What the auction is told before each round: the load beside the homes', and the supply.

use gridwitness_market_bid::{Conditions, MarketSettings, Rounds};
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::series::Series;
use gridwitness_sim_core::{Inputs, Invalid, SimTime};

/// The share of the substation's headroom that is not sold. It is for what changes between two
/// rounds: the weather, taps, and how the load is spread over the phases.
const RESERVE: f64 = 0.01;

pub(super) struct MarketInputs {
    wholesale_price: Option<Series<f64>>,
    other_load: Series<Power>,
    imposed_load: Option<Series<Power>>,
    bid_base_load: bool,
    limit_to_substation: bool,
    rounds: Rounds,
}

impl MarketInputs {
    pub(super) fn new(
        market: &MarketSettings,
        homes: &Homes,
        inputs: &Inputs,
    ) -> Result<Self, Invalid> {
        let price = market.wholesale_price.as_ref().map(|series| {
            let (cap, per_mwh) = (market.price_cap, market.price_cap * 1e3);
            let remedy = format!(
                "keep it from -{cap} to {cap} per kWh ({per_mwh:.0} per MWh), or raise \
                 `market.price_cap`"
            );
            let prices = series.load_limited(inputs, -cap..=cap, &remedy);
            prices.map_err(|invalid| invalid.under("wholesale_price"))
        });
        let load = market.other_load.as_ref().map(|series| {
            let loads = series.load_within(inputs, Power(0.0)..=Power(1e12));
            loads.map_err(|invalid| invalid.under("other_load"))
        });
        let (problem, help) = match homes.grid() {
            None => ("needs a feeder", "name one in `feeder.file`"),
            Some(_) => (
                "needs a substation, but no transformer of the feeder supplies a home",
                "put the homes behind one in `feeder.homes`, or add one to the feeder",
            ),
        };
        Invalid::unless(
            !market.limit_to_substation
                || homes.grid().is_some_and(|grid| grid.substation_loading().is_some()),
            "limit_to_substation",
            problem,
            help,
        )?;
        Ok(Self {
            wholesale_price: price.transpose()?,
            other_load: load.transpose()?.unwrap_or(Series::constant(Power(0.0))),
            imposed_load: None,
            bid_base_load: market.bid_base_load,
            limit_to_substation: market.limit_to_substation,
            rounds: Rounds::of(market),
        })
    }

    /// Puts `load` in the place of the other load's series, or with none goes back to that.
    pub(super) fn impose_other_load(&mut self, load: Option<Power>) {
        self.imposed_load = load.map(Series::constant);
    }

    /// For the round that starts at `now`.
    pub(super) fn conditions(&self, homes: &Homes, now: SimTime) -> Conditions {
        let mut conditions = Conditions::default();
        conditions.unresponsive = self.other_load().at(now);
        conditions.wholesale_price = self.wholesale_price.as_ref().map(|series| series.at(now));
        conditions.capacity = self.limit_to_substation.then(|| self.headroom(homes, now)).flatten();
        conditions
    }

    /// What the substation leaves for the load in the book, until the next round's awards are made.
    fn headroom(&self, homes: &Homes, now: SimTime) -> Option<Power> {
        let next_awards = self.rounds.close_of(self.rounds.at(now) + 1);
        let Power(all) = homes.grid()?.headroom(now..next_awards)?;
        let unbid = if self.bid_base_load { 0.0 } else { homes.total_base_load().0 };
        Some(Power((all * (1.0 - RESERVE) - unbid).max(0.0)))
    }

    /// The load beside the homes'.
    pub(super) fn other_load(&self) -> &Series<Power> {
        self.imposed_load.as_ref().unwrap_or(&self.other_load)
    }
}

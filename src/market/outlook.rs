//! What the auction is told before each round: the load that nobody bids for, and the supply.

use gridwitness_market_bid::{Conditions, MarketSettings};
use gridwitness_power_sim::{Homes, Mode};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::series::Series;
use gridwitness_sim_core::{HostId, Inputs, Invalid, SimTime};

pub(super) struct Outlook {
    wholesale_price: Option<Series<f64>>,
    other_load: Series<Power>,
    bid_base_load: bool,
    limit_to_substation: bool,
    controlled: bool,
}

impl Outlook {
    pub(super) fn new(
        market: &MarketSettings,
        homes: &Homes,
        controlled: bool,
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
            !market.limit_to_substation || headroom(homes).is_some(),
            "limit_to_substation",
            problem,
            help,
        )?;
        Ok(Self {
            wholesale_price: price.transpose()?,
            other_load: load.transpose()?.unwrap_or(Series::constant(Power(0.0))),
            bid_base_load: market.bid_base_load,
            limit_to_substation: market.limit_to_substation,
            controlled,
        })
    }

    /// Puts each value that is given in the place of its series, until the next.
    pub(super) fn hold(&mut self, wholesale_price: Option<f64>, other_load: Option<Power>) {
        if let Some(price) = wholesale_price {
            self.wholesale_price = Some(Series::constant(price));
        }
        if let Some(load) = other_load {
            self.other_load = Series::constant(load);
        }
    }

    /// For the round that starts at `now`.
    pub(super) fn conditions(&self, homes: &Homes, now: SimTime) -> Conditions {
        let uncontrolled = if self.controlled { 0.0 } else { wanted(homes, now) };
        let base_load = if self.bid_base_load { homes.total_base_load().0 } else { 0.0 };
        let unresponsive = base_load + self.other_load.at(now).0 + uncontrolled;
        let mut conditions = Conditions::default();
        conditions.unresponsive = Power(unresponsive);
        conditions.wholesale_price = self.wholesale_price.as_ref().map(|series| series.at(now));
        conditions.capacity = self.limit_to_substation.then(|| headroom(homes)).flatten();
        conditions
    }

    /// The mean of the load beside the homes'.
    pub(super) fn other_load(&self, from: SimTime, to: SimTime) -> Power {
        self.other_load.mean(from, to)
    }
}

fn headroom(homes: &Homes) -> Option<Power> {
    homes.grid()?.headroom()
}

/// The watts that controllers with no range would bid for, so that the prices of a baseline compare
/// with those of a controlled run.
fn wanted(homes: &Homes, now: SimTime) -> f64 {
    let wanted = |home: HostId| {
        let mode = homes.mode(home, now);
        let (air, base) = (homes.air(home, now), homes.base_setpoint(home, mode));
        let is_strained = if mode == Mode::Cooling { air > base } else { air < base };
        is_strained.then(|| homes.demand(home, mode).0)
    };
    homes.hosts().iter().filter_map(wanted).sum()
}

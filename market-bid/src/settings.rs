//! The application's tables of a scenario file.

use std::ops::RangeInclusive;

use gridwitness_sim_core::distribution::Distribution;
use gridwitness_sim_core::quantity::{Power, TemperatureDifference};
use gridwitness_sim_core::series::SeriesSettings;
use gridwitness_sim_core::{Duration, FilePath, Invalid};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::TariffSettings;

/// The most retries that fit in a round. A shorter timeout would only make the run endless.
pub(crate) const RETRY_LIMIT: u64 = 1000;
/// The most prices that the rolling statistics keep.
const WINDOW_LIMIT: u64 = 10_000_000;
/// Far above any tariff in any currency, and far below where sums of squares overflow.
pub(crate) const PRICE_LIMIT: f64 = 1e9;

/// Everything that a scenario says about the market and its bidders.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Groups of homes, by name.
    pub homes: IndexMap<String, Bidding>,
    /// How every home's controller behaves.
    pub controller: ControllerSettings,
    /// The auction.
    pub market: MarketSettings,
    /// What the output folder gets.
    pub record: MarketRecord,
    /// The market's part in a HELICS federation.
    #[serde(skip_serializing_if = "MarketHelics::is_empty")]
    pub helics: MarketHelics,
}

/// The market's keys of `[helics]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct MarketHelics {
    /// The key under which each quantity is published.
    pub publish: MarketPublications,
    /// The key from which each quantity is taken.
    pub subscribe: MarketSubscriptions,
    /// The federate that clears the homes' bids, if any.
    pub auction: FederatedAuction,
}

impl MarketHelics {
    /// Whether the scenario has none of these keys.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The market's keys of `[helics.publish]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct MarketPublications {
    /// The cleared price, in $/kWh.
    pub price: Option<String>,
}

/// The market's keys of `[helics.subscribe]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct MarketSubscriptions {
    /// In place of `market.wholesale_price`, in $/kWh.
    pub wholesale_price: Option<String>,
    /// In place of `market.other_load`, in kW.
    pub other_load: Option<String>,
}

/// An auction in another federate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct FederatedAuction {
    /// Its endpoint. Without one, the built-in auction clears the bids.
    pub destination: Option<String>,
    /// Our endpoint, from which the bids come; by default `NAME/auction`.
    pub endpoint: Option<String>,
    /// How much HELICS time it may take to answer.
    pub answer_within: Duration,
}

impl Default for FederatedAuction {
    fn default() -> Self {
        Self { destination: None, endpoint: None, answer_within: Duration::from_secs(1) }
    }
}

/// The market's keys of `[record]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct MarketRecord {
    /// Whether to write `bids.csv`, with every order of every round and how much of it cleared.
    pub bids: bool,
}

/// How the homes of one group trade comfort for price. Heating mirrors cooling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Bidding {
    /// How far a low price may lower the cooling setpoint, from -30 K to zero. It raises the
    /// heating setpoint as far.
    pub range_low: Distribution<TemperatureDifference>,
    /// How far a high price may raise the cooling setpoint, from zero to 30 K. It lowers the
    /// heating setpoint as far. At the price cap, the setpoint is at this end. A home with no range
    /// on either side behaves as if it had no controller.
    pub range_high: Distribution<TemperatureDifference>,
    /// How many standard deviations of price it takes to reach either end of the range, from 0.001
    /// to 1000.
    pub ramp: Distribution<f64>,
    /// The standard deviations of price that reach `range_low`; by default `ramp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ramp_low: Option<Distribution<f64>>,
    /// The standard deviations of price that reach `range_high`; by default `ramp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ramp_high: Option<Distribution<f64>>,
    /// What the group's homes pay per kWh. Without it, or with neither `flat` nor `time_of_use`,
    /// they pay the market's price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tariff: Option<TariffSettings>,
}

impl Default for Bidding {
    fn default() -> Self {
        let degrees = TemperatureDifference::from_fahrenheit;
        Self {
            range_low: Distribution::uniform(degrees(-3.0), degrees(-1.0)),
            range_high: Distribution::uniform(degrees(3.0), degrees(5.0)),
            ramp: Distribution::uniform(1.5, 3.0),
            ramp_low: None,
            ramp_high: None,
            tariff: None,
        }
    }
}

/// The `[controller]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct ControllerSettings {
    /// Whether homes bid. If false, they send nothing and keep their occupants' setpoints, which
    /// gives an uncontrolled baseline. The built-in check is then not made.
    pub enabled: bool,
    /// The name of a controller that your program has registered; by default the built-in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The keys of the controller that `name` chooses.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub parameters: IndexMap<String, serde_json::Value>,
    /// What a reply does to a home's heating or cooling unit.
    pub dispatch: Dispatch,
    /// Whether bids allow for the thermostat's deadband; by default true under the `dispatch`
    /// "award", and otherwise false.
    ///
    /// Under "award", a running unit is priced as if the air were half a deadband less comfortable,
    /// and an idle one as if it were that much more so. Units then start less often.
    ///
    /// Under "setpoint", an idle unit bids the cap half a deadband earlier, and a running one
    /// withdraws that much earlier. The setpoint moves half a deadband towards running if the bid
    /// was above the price, and otherwise away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predictive_bidding: Option<bool>,
    /// How long after its latest bid a controller takes the reply to be late.
    pub response_timeout: Duration,
    /// What a controller does about a late reply. It never bids again for a round once the next has
    /// started.
    pub on_timeout: OnTimeout,
    /// With the `on_timeout` "retry", how many bids a controller sends in a round before it gives
    /// up; at least 1.
    pub attempts: u16,
    /// What a controller does when it gives up, or when the next round starts with no reply.
    pub without_reply: WithoutReply,
    /// A file with a Petri net or a statechart that decides when homes bid and adjust their
    /// thermostats. Without it, the built-in rules decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<FilePath>,
}

impl Default for ControllerSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            name: None,
            parameters: IndexMap::new(),
            dispatch: Dispatch::Award,
            predictive_bidding: None,
            response_timeout: Duration::from_secs(30),
            on_timeout: OnTimeout::Wait,
            attempts: 3,
            without_reply: WithoutReply::Keep,
            model: None,
        }
    }
}

/// What a reply does to the unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dispatch {
    /// The unit runs for the round if its bid won, and otherwise rests. A bid includes the fan, and
    /// auxiliary heat only if the heat pump could not keep the comfort range alone.
    Award,
    /// The price only moves the setpoint, as under GridLAB-D's `RAMP` controller without
    /// `use_override`. A home bids for what its compressor would draw, running or not. Above its
    /// range it bids the cap, and below it for nothing. Marginal bids each get the same fraction.
    Setpoint,
}

/// What a controller does about a late reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnTimeout {
    /// It keeps waiting, and applies the reply if its round is still current. The default diagram
    /// holds if the reply comes within the round, and otherwise has a missed deadline.
    Wait,
    /// On reading the late reply, it takes the round for lost and bids again. The check sees `send
    /// Bid` where `send adjustThermostat` was due.
    Rebid,
    /// It bids again when the timeout runs out. The check sees `send Bid` where `receive BidRsp`
    /// was due.
    Resend,
    /// It resends until it has made `attempts` bids, and then gives up.
    Retry,
}

/// What a controller does when a round's reply has not come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WithoutReply {
    /// It keeps the setpoint of the last price that it heard.
    Keep,
    /// It returns to the occupants' setpoint.
    Base,
}

/// What the auction does when a home's bid has not come in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WithoutBid {
    /// It counts the home's draw as unresponsive load.
    Exclude,
    /// It enters the home's last bid that did come in time, and takes what the home drew then off
    /// the unresponsive load. That is only an estimate of what it draws in this round.
    Reuse,
}

/// The `[market]` table. Prices are per kWh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct MarketSettings {
    /// The time from one round to the next.
    pub period: Duration,
    /// How long into a round the auction clears. It is above zero and shorter than `period`.
    pub bid_window: Duration,
    /// The highest price per kWh. Its negative is the lowest.
    pub price_cap: f64,
    /// The price per kWh that fills the statistics window before the run.
    pub initial_price: f64,
    /// The standard deviation of price that is used until the statistics window holds only real
    /// prices.
    pub initial_deviation: f64,
    /// How far back the rolling mean and deviation of the price look. Rounds at the cap are left
    /// out, as under GridLAB-D's `ignore_pricecap`.
    pub statistics_window: Duration,
    /// How replies are sent.
    pub reply: ReplyMode,
    /// What the auction does when a home's bid has not come in time. Either way, the home gets no
    /// unicast reply until its bid arrives.
    pub without_bid: WithoutBid,
    /// The sellers' offers. Each offers `per_home` times the number of homes, plus `quantity`, at
    /// its `price`.
    pub supply: Vec<SupplyStep>,
    /// The price of the cheapest offer over time, which is read as each round starts and must be
    /// within `price_cap`. The other offers keep their distance above it, up to the cap. Without
    /// it, the prices of `supply` hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wholesale_price: Option<SeriesSettings<f64>>,
    /// Load beside the homes' over time, which buys at any price; by default none. It is not on the
    /// feeder, but takes its share of a limited supply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_load: Option<SeriesSettings<Power>>,
    /// Whether the auction buys for the homes' base load, at any price. GridLAB-D's does not.
    pub bid_base_load: bool,
    /// Whether each round's supply ends at 99% of what the homes could draw before the feeder's
    /// substation reaches its rating. Exports are limited likewise. It is refused if there is no
    /// substation.
    pub limit_to_substation: bool,
    /// The most that the grid buys of what the homes export; by default there is no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export_limit: Option<Power>,
}

impl Default for MarketSettings {
    fn default() -> Self {
        let prices = [0.05, 0.06, 0.07, 0.08, 0.09, 0.11, 0.13, 0.16, 0.25];
        let watts = [1500.0, 500.0, 500.0, 500.0, 500.0, 500.0, 500.0, 500.0, 3000.0];
        let step = |(price, watts)| SupplyStep::new(price, Power(watts));
        Self {
            period: Duration::from_secs(300),
            bid_window: Duration::from_secs(10),
            price_cap: 1.0,
            initial_price: 0.09,
            initial_deviation: 0.03,
            statistics_window: Duration::from_secs(86_400),
            reply: ReplyMode::Unicast,
            without_bid: WithoutBid::Exclude,
            supply: prices.into_iter().zip(watts).map(step).collect(),
            wholesale_price: None,
            other_load: None,
            bid_base_load: true,
            limit_to_substation: false,
            export_limit: None,
        }
    }
}

/// How the auction answers the bids that came in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReplyMode {
    /// One message goes to each bidder.
    Unicast,
    /// One message is copied by the routers to all homes, and each works out its award from it. A
    /// late bid then violates the default diagram, since the reply leaves before that bid has
    /// arrived.
    Broadcast,
}

/// One step of the supply curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SupplyStep {
    /// The lowest price per kWh that the seller accepts.
    pub price: f64,
    /// What it offers for each home of the scenario.
    #[serde(default, skip_serializing_if = "is_nothing")]
    pub per_home: Power,
    /// What it offers however many homes there are.
    #[serde(default, skip_serializing_if = "is_nothing")]
    pub quantity: Power,
}

impl SupplyStep {
    /// An offer of so much for each home, at `price`.
    pub fn new(price: f64, per_home: Power) -> Self {
        Self { price, per_home, quantity: Power(0.0) }
    }

    /// All that it offers in a scenario of so many `homes`.
    pub fn offered(&self, homes: usize) -> Power {
        Power(self.quantity.0 + self.per_home.0 * homes as f64)
    }
}

fn is_nothing(power: &Power) -> bool {
    power.0 == 0.0
}

impl Settings {
    /// Refuses values that no market can run on.
    pub fn check(&self) -> Result<(), Invalid> {
        self.market.check().map_err(|invalid| invalid.under("market"))?;
        for (name, group) in &self.homes {
            group.check().map_err(|invalid| invalid.under(name).under("homes"))?;
        }
        let ControllerSettings { response_timeout, on_timeout, attempts, .. } = self.controller;
        Invalid::unless(attempts > 0, "controller.attempts", "must be at least 1", "try 3")?;
        let may_retry = on_timeout != OnTimeout::Wait || self.controller.model.is_some();
        Invalid::unless(
            !may_retry || response_timeout * RETRY_LIMIT >= self.market.period,
            "controller.response_timeout",
            &format!("would allow more than {RETRY_LIMIT} retries in a round"),
            "lengthen it; it is usually longer than `market.bid_window`",
        )
    }
}

impl Bidding {
    pub(crate) const LOW: RangeInclusive<TemperatureDifference> =
        TemperatureDifference(-30.0)..=TemperatureDifference(0.0);
    pub(crate) const HIGH: RangeInclusive<TemperatureDifference> =
        TemperatureDifference(0.0)..=TemperatureDifference(30.0);
    pub(crate) const RAMP: RangeInclusive<f64> = 0.001..=1000.0;

    fn check(&self) -> Result<(), Invalid> {
        self.range_low.check("range_low", Self::LOW)?;
        self.range_high.check("range_high", Self::HIGH)?;
        self.ramp.check("ramp", Self::RAMP)?;
        let sides = [("ramp_low", &self.ramp_low), ("ramp_high", &self.ramp_high)];
        let mut given = sides.into_iter().filter_map(|(key, ramp)| Some((key, ramp.as_ref()?)));
        given.try_for_each(|(key, ramp)| ramp.check(key, Self::RAMP))
    }
}

impl MarketSettings {
    /// How many clearings the rolling statistics cover.
    pub(crate) fn window(&self) -> u64 {
        self.statistics_window.as_nanos() / self.period.as_nanos()
    }

    fn check(&self) -> Result<(), Invalid> {
        let (unless, &Self { period, bid_window, price_cap: cap, .. }) = (Invalid::unless, self);
        unless(period > Duration::ZERO, "period", "must be above zero", "try \"5min\"")?;
        let problem =
            format!("must be above zero and shorter than `market.period`, which is {period}");
        let help = "leave time for bids to arrive before it, and for replies after it";
        unless(bid_window > Duration::ZERO && bid_window < period, "bid_window", &problem, help)?;
        let problem = format!("must span from 1 to {WINDOW_LIMIT} periods of {period}");
        let help = "change it or `market.period`";
        unless((1..=WINDOW_LIMIT).contains(&self.window()), "statistics_window", &problem, help)?;
        let problem = format!("must be above zero and at most {PRICE_LIMIT}");
        let help = "prices are per kWh; try 1.0";
        unless(cap > 0.0 && cap <= PRICE_LIMIT, "price_cap", &problem, help)?;

        let beyond_cap = format!("must be within `market.price_cap`, which is {cap}");
        let check_price = |key: &str, price: f64| {
            unless(price.abs() <= cap, key, &beyond_cap, "prices are per kWh")
        };
        check_price("initial_price", self.initial_price)?;
        check_price("initial_deviation", self.initial_deviation)?;
        unless(self.initial_deviation >= 0.0, "initial_deviation", "is negative", "try 0.03")?;
        let can_export = self.export_limit.is_none_or(|limit| limit.0 >= 0.0);
        unless(can_export, "export_limit", "is negative", "\"0 kW\" allows no export")?;
        let help = "add a step: { price = 0.05, per_home = \"5 kW\" }";
        unless(!self.supply.is_empty(), "supply", "is empty", help)?;
        for (index, step) in self.supply.iter().enumerate() {
            check_price(&format!("supply.{index}.price"), step.price)?;
            for (key, power) in [("per_home", step.per_home), ("quantity", step.quantity)] {
                let (key, possible) = (format!("supply.{index}.{key}"), 0.0..=1e12);
                let problem = "must be from 0 to 1000000 MW";
                unless(possible.contains(&power.0), &key, problem, "try \"0.5 kW\"")?;
            }
            let (key, help) = (format!("supply.{index}"), "give it `per_home` or `quantity`");
            unless(step.offered(1).0 > 0.0, &key, "offers nothing", help)?;
        }
        Ok(())
    }
}

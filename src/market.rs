//! The market-bid crate as an [`Application`].

use std::{fmt, io};

use gridwitness_market_bid::{
    AUCTION, Accounts, AuctionHouse, Auctioneer, Controller, DoubleAuction, MarketMessage,
};
use gridwitness_market_bid::{Neighbourhood, Outcome, RampController, RoundResult, Settings};
use gridwitness_middleware::Federate;
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::quantity::{KILOWATT_HOUR, Power};
use gridwitness_sim_core::{Duration, Invalid, SimTime};
use serde::{Deserialize, Serialize};

use crate::application::{Application, DefaultCheck, Layout, Results, Setup, Simulator};
use crate::output::Cell::{Integer, Number, Text, Time};

const CLEARINGS: Layout = Layout {
    file: "clearings.csv",
    columns: &[
        "time_s",
        "round",
        "price",
        "quantity_kw",
        "type",
        "marginal_fraction",
        "bids",
        "demand_kw",
        "price_mean",
        "price_deviation",
    ],
};
const BILLS: Layout =
    Layout { file: "bills.csv", columns: &["home", "energy_kwh", "bill", "discomfort_degc_h"] };

/// Homes that bid for cooling power in a double auction.
pub struct MarketBid {
    homes: Simulator<Neighbourhood>,
    auction: Simulator<AuctionHouse>,
    accounts: Accounts,
    controlled: bool,
    /// The last round that was recorded.
    recorded: Option<u32>,
    price: f64,
    prices: Prices,
}

#[derive(Default)]
struct Prices {
    count: u64,
    sum: f64,
    range: Option<(f64, f64)>,
}

/// The market's part of a run's summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MarketSummary {
    /// The totals, under the key `market`.
    pub market: MarketTotals,
}

/// Prices are per kWh; with no clearing they are the initial price.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MarketTotals {
    /// The mean of the cleared prices.
    pub mean_price: f64,
    /// The lowest.
    pub min_price: f64,
    /// The highest.
    pub max_price: f64,
    /// Bids that were not a home's first of their round.
    pub retries: u64,
    /// Bids that arrived after their round had cleared.
    pub late_bids: u64,
    /// The mean of the homes' bills.
    pub mean_bill: f64,
    /// The mean of their discomfort, in Celsius degree-hours.
    pub mean_discomfort_degc_h: f64,
}

/// Who decides in a market. Replace either, and it is checked like the built-in one.
pub struct Participants {
    /// The homes' controller; with none they take no part.
    pub controller: Option<Box<dyn Controller>>,
    /// The auction.
    pub auctioneer: Box<dyn Auctioneer>,
}

impl Participants {
    /// The ramp controller and the double auction, as `settings` describe them.
    pub fn built_in(settings: &Settings, homes: &Homes, setup: &Setup<'_>) -> Self {
        let ramp = || RampController::new(settings, homes, setup.directory.hosts(), setup.seed);
        Self {
            controller: settings.controller.enabled.then(|| Box::new(ramp()) as _),
            auctioneer: Box::new(DoubleAuction::new(&settings.market, homes.hosts())),
        }
    }
}

impl MarketBid {
    /// Wires the market as [`Application::wire`] does, but with these participants.
    pub fn new(
        settings: &Settings,
        homes: Homes,
        Participants { controller, auctioneer }: Participants,
        setup: Setup<'_>,
    ) -> Result<Self, Invalid> {
        let Setup { directory, probe, .. } = setup;
        let (hosts, controlled) = (homes.hosts(), controller.is_some());
        let mut auction =
            AuctionHouse::wire(auctioneer, &settings.market, hosts, directory, probe)?;
        auction.shared_mut().set_unresponsive_load(unbid_load(&homes, controlled, SimTime::ZERO));
        let homes = Neighbourhood::wire(homes, controller, settings, directory, probe)?;
        Ok(Self {
            homes: Simulator::new("homes", homes),
            auction: Simulator::new(AUCTION, auction),
            accounts: Accounts::new(hosts),
            controlled,
            recorded: None,
            price: settings.market.initial_price,
            prices: Prices::default(),
        })
    }

    fn record(&mut self, result: &RoundResult, results: &mut Results<'_>) -> io::Result<()> {
        let RoundResult { round, at, outcome: Outcome { bids, clearing, quote } } = *result;
        self.price = quote.price;
        let (low, high) = self.prices.range.unwrap_or((self.price, self.price));
        self.prices.range = Some((low.min(self.price), high.max(self.price)));
        self.prices.sum += self.price;
        self.prices.count += 1;
        results.row(
            &CLEARINGS,
            &[
                Time(at),
                Integer(round.into()),
                Number(quote.price),
                Number(clearing.quantity / 1e3),
                Text(&clearing.kind.name()),
                Number(clearing.marginal_fraction),
                Integer(bids.into()),
                Number(clearing.demand / 1e3),
                Number(quote.mean),
                Number(quote.deviation),
            ],
        )
    }
}

impl Application for MarketBid {
    type Settings = Settings;
    type Message = MarketMessage;
    type Summary = MarketSummary;

    const SERVERS: &[&str] = &[AUCTION];
    const CHECK: DefaultCheck = DefaultCheck {
        name: "round",
        diagram: ("market-bid.puml", include_str!("../scenarios/market-bid.puml")),
        mapping: ("market-bid.map.toml", include_str!("../scenarios/market-bid.map.toml")),
    };
    const TABLES: &[Layout] = &[CLEARINGS, BILLS];

    fn period(settings: &Settings) -> Result<Duration, Invalid> {
        settings.check().map(|()| settings.market.period)
    }

    fn wire(settings: &Settings, homes: Homes, setup: Setup<'_>) -> Result<Self, Invalid> {
        let participants = Participants::built_in(settings, &homes, &setup);
        Self::new(settings, homes, participants, setup)
    }

    fn federates(&mut self) -> Vec<&mut dyn Federate<MarketMessage>> {
        vec![&mut self.homes, &mut self.auction]
    }

    fn homes(&self) -> &Homes {
        self.homes.shared().as_ref()
    }

    fn end_round(&mut self, now: SimTime, results: &mut Results<'_>) -> io::Result<()> {
        // A run may end before its last round clears; the price before it then stands.
        if let Some(&result) = self.auction.shared().latest()
            && self.recorded.replace(result.round) != Some(result.round)
        {
            self.record(&result, results)?;
        }
        let homes: &Homes = self.homes.shared().as_ref();
        self.accounts.settle(now, self.price, homes);
        self.auction.shared_mut().set_unresponsive_load(unbid_load(homes, self.controlled, now));
        Ok(())
    }

    fn finish(&mut self, results: &mut Results<'_>) -> io::Result<MarketSummary> {
        let (accounts, hosts) = (self.accounts.all(), results.hosts());
        let (mut bills, mut discomfort) = (0.0, 0.0);
        for (home, account) in accounts.iter() {
            let [energy, bill, hours] =
                [account.energy / KILOWATT_HOUR, account.bill, account.discomfort].map(Number);
            results.row(&BILLS, &[Text(&hosts.name(home)), energy, bill, hours])?;
            bills += account.bill;
            discomfort += account.discomfort;
        }
        let (homes, Prices { count, sum, range }) = (accounts.values().len() as f64, &self.prices);
        let (min_price, max_price) = range.unwrap_or((self.price, self.price));
        let market = MarketTotals {
            mean_price: if *count == 0 { self.price } else { sum / *count as f64 },
            min_price,
            max_price,
            retries: self.homes.shared().retries(),
            late_bids: self.auction.shared().late_bids(),
            mean_bill: bills / homes,
            mean_discomfort_degc_h: discomfort / homes,
        };
        Ok(MarketSummary { market })
    }
}

/// The load that enters the book at the price cap. An uncontrolled unit counts as what a controller
/// with no range would bid for it, so that the baseline's prices compare with a controlled run's.
fn unbid_load(homes: &Homes, controlled: bool, now: SimTime) -> Power {
    if controlled {
        return homes.total_base_load();
    }
    let warm =
        homes.hosts().iter().filter(|&home| homes.air(home, now) > homes.base_setpoint(home));
    Power(homes.total_base_load().0 + warm.map(|home| homes.cooling_demand(home).0).sum::<f64>())
}

impl fmt::Display for MarketSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let MarketTotals { mean_price, min_price, max_price, retries, late_bids, .. } = self.market;
        write!(
            f,
            "market   mean price {mean_price:.4} per kWh, from {min_price:.4} to {max_price:.4}"
        )?;
        if retries + late_bids > 0 {
            write!(f, "; {retries} retries, {late_bids} late bids")?;
        }
        let MarketTotals { mean_bill, mean_discomfort_degc_h, .. } = self.market;
        write!(
            f,
            "\nhomes    mean bill {mean_bill:.2}, mean discomfort {mean_discomfort_degc_h:.2} °C h"
        )
    }
}

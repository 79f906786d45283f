//! The market-bid crate as an [`Application`].

mod access;
mod federation;
mod outlook;
mod tables;
mod totals;

use std::io;
use std::rc::Rc;

use gridwitness_market_bid::{AUCTION, Accounts, AuctionHouse, Auctioneer, Controller};
use gridwitness_market_bid::{
    BiddingHomes, DoubleAuction, MarketMessage, RampController, ReplyMode, Settings,
};
use gridwitness_middleware::Federate;
use gridwitness_power_sim::{ComfortRange, Homes};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Duration, HostRange, Invalid, PerHost, SimTime};

use crate::application::{Application, DefaultCheck, Layout, Results, Setup, Simulator, Tolerance};
use crate::design::controller;
use crate::helics::Member;
use crate::scenario::Expect;
pub(crate) use federation::Federation;
use outlook::Outlook;
use totals::Tally;
pub use totals::{MarketSummary, MarketTotals};

/// Homes that bid for cooling and heating power in a double auction.
pub struct MarketBid {
    homes: Simulator<BiddingHomes>,
    auction: Simulator<AuctionHouse>,
    outlook: Outlook,
    federation: Option<Rc<Member>>,
    accounts: Accounts,
    tally: Tally,
    record_bids: bool,
    is_controlled: bool,
    round_start: SimTime,
    price: f64,
}

/// Who decides in a market. Take the [built-in ones](Self::built_in) and replace either, and it is
/// checked in the same way.
pub struct Participants {
    /// The homes' controller; with none they take no part.
    pub controller: Option<Box<dyn Controller>>,
    /// The auction.
    pub auctioneer: Box<dyn Auctioneer>,
    /// The scenario's comfort ranges, which bound an award under any controller.
    ranges: PerHost<ComfortRange>,
}

impl Participants {
    /// The ramp controller, or a model in its place, and the double auction, as `settings` describe them.
    pub fn built_in(
        settings: &Settings,
        homes: &Homes,
        setup: &Setup<'_>,
    ) -> Result<Self, Invalid> {
        let ramp =
            RampController::new(settings, setup.population, setup.directory.hosts(), setup.seed)?;
        Self::around(ramp, settings, homes, setup)
    }

    /// The same, with a `ramp` that has been drawn already.
    pub(crate) fn around(
        ramp: RampController,
        settings: &Settings,
        homes: &Homes,
        setup: &Setup<'_>,
    ) -> Result<Self, Invalid> {
        let ranges = ramp.ranges();
        let controller = controller::chosen(settings, ramp, homes.hosts(), setup.inputs)?;
        Ok(Self {
            controller: settings.controller.enabled.then_some(controller),
            auctioneer: Box::new(DoubleAuction::new(settings, homes.hosts())),
            ranges,
        })
    }
}

impl MarketBid {
    /// Wires the market as [`Application::wire`] does, but with these participants.
    pub fn new(
        settings: &Settings,
        homes: Homes,
        Participants { controller, auctioneer, ranges }: Participants,
        setup: Setup<'_>,
    ) -> Result<Self, Invalid> {
        let Setup { directory, probe, inputs, federation, .. } = setup;
        let is_controlled = controller.is_some();
        let (hosts, market) = (homes.hosts(), &settings.market);
        let outlook =
            Outlook::new(market, &homes, inputs).map_err(|invalid| invalid.under("market"))?;
        let auctioneer = match &federation {
            Some(member) => member.seat(auctioneer, market, &homes, directory.hosts())?,
            None => auctioneer,
        };
        let mut auction = AuctionHouse::wire(auctioneer, market, hosts, directory, probe)?;
        auction.shared_mut().set_conditions(outlook.conditions(&homes, SimTime::ZERO));
        let homes = BiddingHomes::wire(
            homes,
            controller,
            &ranges,
            auction.shared(),
            settings,
            directory,
            probe,
        )?;
        Ok(Self {
            homes: Simulator::new("homes", homes),
            auction: Simulator::new(AUCTION, auction),
            outlook,
            federation,
            accounts: Accounts::new(hosts),
            tally: Tally::new(market.price_cap),
            record_bids: settings.record.bids,
            is_controlled,
            round_start: SimTime::ZERO,
            price: market.initial_price,
        })
    }
}

impl Application for MarketBid {
    type Settings = Settings;
    type Message = MarketMessage;
    type Summary = MarketSummary;

    const SERVERS: &[&str] = &[AUCTION];
    const CHECK: DefaultCheck = DefaultCheck {
        name: "round",
        diagram: ("market-bid.puml", include_str!("../../scenarios/market-bid.puml")),
        mapping: ("market-bid.map.toml", include_str!("../../scenarios/market-bid.map.toml")),
        expect: Expect::EveryRound,
    };
    const METRICS: &[(&str, &str)] = &[
        ("market.mean_bill", ""),
        ("market.mean_discomfort_degc_h", "°C h"),
        ("market.mean_price", "per kWh"),
        ("market.max_price", "per kWh"),
        ("market.failed_rounds", ""),
    ];
    const FEEDER_SETTINGS: &[[&str; 2]] = &[["market", "limit_to_substation"]];

    fn period(settings: &Settings) -> Result<Duration, Invalid> {
        settings.check().map(|()| settings.market.period)
    }

    fn tolerance(settings: &Settings) -> Tolerance {
        let messages: &[_] = match settings.market.reply {
            // A broadcast would overtake a late bid, whatever the controller did.
            ReplyMode::Broadcast => &["BidRsp"],
            _ => &["BidRsp", "Bid"],
        };
        Tolerance { messages, waiting: settings.market.bid_window }
    }

    fn wire(settings: &Settings, homes: Homes, setup: Setup<'_>) -> Result<Self, Invalid> {
        let participants = Participants::built_in(settings, &homes, &setup)?;
        Self::new(settings, homes, participants, setup)
    }

    fn federates(&mut self) -> Vec<&mut dyn Federate<MarketMessage>> {
        vec![&mut self.homes, &mut self.auction]
    }

    fn homes(&self) -> &Homes {
        self.homes.shared().as_ref()
    }

    fn homes_mut(&mut self) -> &mut Homes {
        self.homes.shared_mut().as_mut()
    }

    fn active_homes(&self) -> HostRange {
        let homes = self.homes().hosts();
        if self.is_controlled { homes } else { HostRange::new(homes.first(), 0) }
    }

    fn tables(&self) -> Vec<Layout> {
        let bids = self.record_bids.then_some(tables::BIDS);
        [tables::CLEARINGS, tables::BILLS].into_iter().chain(bids).collect()
    }

    fn end_round(&mut self, now: SimTime, results: &mut Results<'_>) -> io::Result<()> {
        let start = std::mem::replace(&mut self.round_start, now);
        let auction = self.auction.shared_mut();
        self.tally.add_bids(auction.take_arrivals(), self.homes.shared_mut().take_retries());

        // A run may end before its last round clears; the price before it then stands.
        let cleared = auction.latest().copied().filter(|result| result.at >= start);
        self.price = cleared.map_or(self.price, |result| result.outcome.quote.price);
        results.round_value("price", self.price);
        let homes: &Homes = self.homes.shared().as_ref();
        self.accounts.settle(now, self.price, homes);
        if let Some(result) = cleared {
            let other = self.outlook.other_load(start, now);
            let consumed = Power(self.accounts.total_power().0 + other.0);
            let result = &auction.settle(result, &self.accounts, other);
            self.tally.add_clearing(&result.outcome, consumed, now - start);
            tables::clearing(result, consumed, results)?;
            if self.record_bids {
                tables::book(result, auction.book(), results)?;
            }
        }
        auction.set_conditions(self.outlook.conditions(homes, now));
        self.exchange_values(now)
    }

    fn end_warmup(&mut self) {
        self.accounts.restart();
        self.tally.restart();
    }

    fn finish(&mut self, results: &mut Results<'_>) -> io::Result<MarketSummary> {
        tables::bills(&self.accounts, results)?;
        let accounts = self.accounts.all().values();
        results.home_values("bill", accounts.iter().map(|account| account.bill));
        results.home_values("discomfort", accounts.iter().map(|account| account.discomfort));
        Ok(self.tally.summary(self.price, &self.accounts))
    }
}

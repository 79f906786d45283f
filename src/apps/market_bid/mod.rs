//! The market-bid crate as an [`Application`].

mod import;
mod inputs;
mod model_controller;
mod quantities;
mod remote;
mod results;

use std::io;

use gridwitness_market_bid::{
    AUCTION, Accounts, AuctionHouse, Auctioneer, BiddingHomes, Controller, DoubleAuction, Market,
    MarketMessage, PRICES, RampController, ReplyMode, Settings,
};
use gridwitness_middleware::Federate;
use gridwitness_power_sim::engine::{Movable, Tick};
use gridwitness_power_sim::quantities::Quantity;
use gridwitness_power_sim::{ComfortRange, Districts, Homes};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Duration, Invalid, PerHost, SimTime, Workers};

use crate::scenario::{Expect, Role, Scenario};
use crate::simulation::Summary;
use crate::simulation::application::{
    Application, DefaultCheck, Layout, Metric, Panel, Results, Setup, Simulator, Split, Tolerance,
};
use inputs::MarketInputs;
use results::RunningTotals;

pub use results::{MarketSummary, MarketTotals};

/// The name of the application, and of its plainest scenario.
pub(super) const NAME: &str = "market-bid";

/// Homes that bid for power in a double auction.
pub struct MarketBid {
    homes: Bidders,
    auction: AuctionHouse,
    workers: Workers,
    inputs: MarketInputs,
    accounts: Accounts,
    totals: RunningTotals,
    record_bids: bool,
    round_start: SimTime,
    price: f64,
    price_cap: f64,
}

/// The homes' federates.
enum Bidders {
    /// Under a controller that needs them all at each instant.
    Together(Box<Simulator<BiddingHomes>>),
    InDistricts(Vec<Simulator<BiddingHomes, Movable<BiddingHomes>>>),
}

impl Bidders {
    fn districts(&self) -> Districts<'_> {
        Districts::new(match self {
            Self::Together(all) => vec![all.shared().as_ref()],
            Self::InDistricts(each) => each.iter().map(|it| it.shared().as_ref()).collect(),
        })
    }

    fn states(&mut self) -> Vec<&mut BiddingHomes> {
        match self {
            Self::Together(all) => vec![all.shared_mut()],
            Self::InDistricts(each) => each.iter_mut().map(|it| it.shared_mut()).collect(),
        }
    }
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
        let controller = &settings.controller;
        if let Some(name) = &controller.name {
            let problem = format!("is `{name}`, but this program has no such controller");
            let help = "leave it out, or run the program that registers it";
            return Err(Invalid::new("controller.name", problem, help));
        }
        let help = "choose a registered controller with `controller.name`";
        let has_none = controller.parameters.is_empty();
        Invalid::unless(
            has_none,
            "controller.parameters",
            "is not for the built-in controller",
            help,
        )?;
        Self::with(settings, homes, setup, |ramp| {
            model_controller::chosen(settings, ramp, homes.hosts(), setup.inputs)
        })
    }

    /// The double auction, and the controller that `build` makes of the ramp controller.
    fn with(
        settings: &Settings,
        homes: &Homes,
        setup: &Setup<'_>,
        build: impl FnOnce(RampController) -> Result<Box<dyn Controller>, Invalid>,
    ) -> Result<Self, Invalid> {
        let ramp =
            RampController::new(settings, setup.population, setup.directory.hosts(), setup.seed)?;
        let (ranges, controller) = (ramp.ranges(), build(ramp)?);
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
        mut setup: Setup<'_>,
    ) -> Result<Self, Invalid> {
        let (hosts, market) = (homes.hosts(), &settings.market);
        let inputs = MarketInputs::new(market, &homes, setup.inputs)
            .map_err(|invalid| invalid.under("market"))?;
        let mut auction =
            AuctionHouse::new(auctioneer, market, hosts, setup.directory, setup.probe)?;
        auction.set_conditions(inputs.conditions(&homes, SimTime::ZERO));
        if homes.has_appliances() {
            auction.admit_devices();
        }
        let accounts =
            Accounts::new(hosts).with_tariffs(settings, setup.directory.hosts(), setup.inputs)?;
        if controller.is_some() {
            setup.directory.subscribe(PRICES, hosts)?;
        }
        let bidding = Market { ranges: &ranges, auction: &auction, settings };
        let homes = match controller {
            Some(controller) if controller.district(hosts.first().into()).is_none() => {
                let engine = BiddingHomes::wire(homes, controller, bidding, setup.probe);
                Bidders::Together(Simulator::new("homes", engine).into())
            }
            _ => Bidders::InDistricts(setup.wire_districts(homes, |homes, probe| {
                let controller = controller.as_ref().and_then(|it| it.district(homes.hosts()));
                let engine = BiddingHomes::wire_district(homes, controller, bidding, probe);
                Simulator::new("homes", engine)
            })),
        };
        Ok(Self {
            homes,
            auction,
            workers: setup.workers.clone(),
            inputs,
            accounts,
            totals: RunningTotals::new(market.price_cap),
            record_bids: settings.record.bids,
            round_start: SimTime::ZERO,
            price: market.initial_price,
            price_cap: market.price_cap,
        })
    }

    /// Tells the auction the conditions of the present round.
    fn open_round(&mut self) {
        let conditions = self.inputs.conditions(self.homes(), self.round_start);
        self.auction.set_conditions(conditions);
    }
}

impl Application for MarketBid {
    type Settings = Settings;
    type Message = MarketMessage;
    type Summary = MarketSummary;

    const SERVERS: &[&str] = &[AUCTION];
    const CHECK: DefaultCheck = DefaultCheck {
        name: "round",
        diagram: ("market-bid.puml", include_str!("../../../scenarios/market-bid.puml")),
        mapping: ("market-bid.map.toml", include_str!("../../../scenarios/market-bid.map.toml")),
        expect: Expect::EveryRound,
    };
    const SCENARIO: Option<&str> = Some(NAME);
    const BYTES_PER_HOME: u64 = 500;
    const METRICS: &[Metric] = &[
        Metric { key: "market.mean_bill", title: "Mean bill", unit: "" },
        Metric { key: "market.mean_discomfort_degc_h", title: "Mean discomfort", unit: "°C h" },
        Metric { key: "market.mean_price", title: "Mean price", unit: "per kWh" },
        Metric { key: "market.max_price", title: "Highest price", unit: "per kWh" },
        Metric { key: "market.failed_rounds", title: "Rounds that failed to clear", unit: "" },
    ];
    const HOME_METRICS: &[Metric] = &[
        Metric { key: "bill", title: "Bill", unit: "" },
        Metric { key: "discomfort", title: "Discomfort", unit: "°C h" },
    ];
    const PANELS: &[Panel] = results::PANELS;
    const QUANTITIES: &[Quantity<Self>] = quantities::ALL;
    const ROLES: &[Role] = remote::ROLES;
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
        self.split().0
    }

    fn split(&mut self) -> Split<'_, MarketMessage> {
        match &mut self.homes {
            Bidders::Together(all) => (vec![&mut **all, &mut self.auction], Vec::new()),
            Bidders::InDistricts(each) => {
                (vec![&mut self.auction], each.iter_mut().map(|it| it as _).collect())
            }
        }
    }

    fn districts(&self) -> Districts<'_> {
        self.homes.districts()
    }

    fn homes(&self) -> &Homes {
        self.districts().first()
    }

    fn homes_mut(&mut self) -> &mut Homes {
        self.homes.states().swap_remove(0).as_mut()
    }

    fn intervene(
        &mut self,
        now: SimTime,
        probe: &mut Probe,
        change: impl FnOnce(&mut Homes, &mut Tick<'_>),
    ) -> bool {
        let change = |shared: &mut BiddingHomes, tick: &mut Tick<'_>| change(shared.as_mut(), tick);
        match &mut self.homes {
            Bidders::Together(all) => all.intervene(now, probe, change),
            Bidders::InDistricts(each) if each.len() == 1 => each[0].intervene(now, probe, change),
            Bidders::InDistricts(_) => return false,
        }
        true
    }

    fn has_protocol(settings: &Settings) -> bool {
        settings.controller.enabled
    }

    fn tables(&self) -> Vec<Layout> {
        let bids = self.record_bids.then_some(results::BIDS);
        [results::CLEARINGS, results::BILLS].into_iter().chain(bids).collect()
    }

    fn end_round(&mut self, now: SimTime, results: &mut Results<'_>) -> io::Result<()> {
        let start = std::mem::replace(&mut self.round_start, now);
        let auction = &mut self.auction;
        let retries = self.homes.states().into_iter().map(BiddingHomes::take_retries).sum();
        self.totals.add_bids(auction.take_arrivals(), retries);

        // A run may end before its last round clears; the price before it then stands.
        let cleared = auction.latest().copied().filter(|result| result.at >= start);
        self.price = cleared.map_or(self.price, |result| result.outcome.quote.price);
        results.round_value("price", self.price);
        self.accounts.settle(now, self.price, &self.homes.districts(), &self.workers);
        if let Some(result) = cleared {
            let other = self.inputs.other_load().mean(start, now);
            let consumed = Power(self.accounts.total_power().0 + other.0);
            let result = &auction.settle(result, &self.accounts, other);
            self.totals.add_clearing(&result.outcome, consumed, now - start);
            results::clearing(result, consumed, results)?;
            if self.record_bids {
                results::book(result, auction.book(), results)?;
            }
        }
        self.open_round();
        Ok(())
    }

    fn end_warmup(&mut self) {
        self.accounts.restart();
        self.totals.restart();
    }

    fn finish(&mut self, results: &mut Results<'_>) -> io::Result<MarketSummary> {
        results::bills(&self.accounts, results)?;
        let accounts = self.accounts.all().values();
        results.home_values("bill", accounts.iter().map(|account| account.bill));
        results.home_values("discomfort", accounts.iter().map(|account| account.discomfort));
        Ok(self.totals.summary(self.price, &self.accounts))
    }

    /// With no bidder and no market of its own, a scenario's prices are only the default supply's.
    fn describe(scenario: &Scenario<Settings>, run: &Summary<MarketSummary>) -> [String; 2] {
        if scenario.application.controller.enabled || scenario.gives("market") {
            return [counted(run.rounds, "round"), run.application.to_string()];
        }
        let discomfort = run.application.market.mean_discomfort_degc_h;
        let bill = match scenario.application.homes.values().any(|group| group.tariff.is_some()) {
            true => format!("mean bill {:.2}, ", run.application.market.mean_bill),
            false => String::new(),
        };
        ["no market".to_owned(), format!("homes    {bill}mean discomfort {discomfort:.2} °C h")]
    }
}

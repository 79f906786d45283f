//! An `auction` and its `stub_bidder` objects, as the `[market]` of a scenario.
//!
//! The auction's `period`, `price_cap`, `init_price`, `init_stdev` and `unit` carry over, and so
//! does `BUYERS_ONLY` with a `fixed_price`. Sellers become `market.supply`, and buyers at the cap
//! become unresponsive load. A `capacity_reference_object` keeps its offer, but is listed as
//! changing results. So are bids that skip rounds, a seller's changing quantity, and sellers'
//! prices that do not move together.

mod controller;

use std::path::Path;

use gridwitness_power_sim::glm::{Document, Effect, Object};
use gridwitness_sim_core::{Duration, InputFiles};
use serde_json::json;
use toml_edit::{Array, InlineTable};

use crate::apps::market_bid::MarketBid;
use crate::import::{
    DAY, Draft, Home, Import, Importable, Model, Outcome, Read, Signal, duration, expect, positive,
    quantity, rounded,
};

/// The kilowatts of an offer that has no limit.
const UNLIMITED: f64 = 1e9;
/// The seconds of our own `market.bid_window`.
const USUAL_BID_WINDOW: i64 = 10;

impl Import {
    /// Imports the model at `path`.
    pub fn read(path: &Path) -> Read<Self> {
        Self::of(&Document::read(path, &InputFiles::default())?)
    }

    /// Imports a model that no other reader has claimed anything of, with any auction in it.
    ///
    /// ```
    /// use gridwitness::{import::Import, power_sim::glm::Document, sim_core::Source};
    ///
    /// let model = "clock { starttime '2021-07-20 00:00:00'; stoptime '2021-07-21 00:00:00'; }
    ///     module residential { implicit_enduses NONE; }
    ///     object house:..3 { floor_area 1800; object dryer {}; }";
    /// let import = Import::of(&Document::parse(&Source::new("street.glm", model))?)?;
    /// assert_eq!(import.homes, 3);
    /// assert_eq!(import.unallowed(&[]).next().unwrap().subject, "dryer");
    ///
    /// let folder = tempfile::tempdir()?;
    /// import.write(folder.path())?;
    /// assert!(folder.path().join(Import::SCENARIO).is_file());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn of(document: &Document) -> Read<Self> {
        Self::new::<MarketBid>(document)
    }
}

impl Importable for MarketBid {
    type Objects<'a> = Option<Market<'a>>;

    const CHILDREN: &str = "controller";
    const ROW_KEYS: &[&str] = &controller::CONTROLLER_KEYS;

    fn read<'a>(
        model: &mut Model<'a>,
        homes: &mut [Home<'a>],
        draft: &mut Draft,
    ) -> Read<Self::Objects<'a>> {
        Market::read(model, homes).inspect(|_| controller::write(homes, draft))
    }

    fn write(market: Option<Market>, model: &Model, homes: &[Home], draft: &mut Draft) -> Outcome {
        let fields = json!({ "market": market.is_some() });
        let Some(market) = market else {
            draft.remark(
                "The model has no market: no home bids, and bills go by the default supply.",
            );
            draft.set("controller.enabled", false);
            let caveats =
                "Prices and bills in a run's files come from the default supply, not the model.\n";
            return Outcome { fields, phrase: "no market", caveats };
        };
        let period = market.period as f64;
        draft.set("market.period", duration(period));
        if market.period < 2 * USUAL_BID_WINDOW {
            draft.set("market.bid_window", duration(period / 2.0));
        }
        draft.set("market.price_cap", rounded(market.cap));
        draft.set("market.initial_price", rounded(market.initial[0]));
        draft.set("market.initial_deviation", rounded(market.initial[1]));
        let window = market.window.map_or(DAY as f64, Duration::as_secs_f64);
        draft.set("market.statistics_window", duration(window.max(period)));
        market.write_supply(model, draft);
        market.write_demand(model, homes, draft);
        Outcome { fields, phrase: "an auction", caveats: "" }
    }
}

/// Prices are per kWh and quantities in kW, whatever the auction's unit.
pub(crate) struct Market<'a> {
    auction: Object<'a>,
    period: i64,
    /// That of the statistics that the controllers go by.
    window: Option<Duration>,
    /// The kilowatts in the auction's unit.
    unit: f64,
    cap: f64,
    initial: [f64; 2],
    offers: Vec<Offer<'a>>,
    /// What buyers bid for at the cap, unless the auction finds that out by itself.
    unresponsive: Option<Signal>,
}

struct Offer<'a> {
    seller: Object<'a>,
    price: Signal,
    quantity: f64,
}

impl<'a> Market<'a> {
    /// Reads the auction that the first controller bids in, and gives each home its ramp.
    fn read(model: &mut Model<'a>, homes: &mut [Home<'a>]) -> Read<Option<Self>> {
        let controllers = homes.iter().flat_map(|home| model.children(home.house, "controller"));
        let auctions = controllers.map(|controller| controller.reference("market"));
        let is_usable = |it: &Read<Object>| it.as_ref().map_or(true, |market| market.is("auction"));
        let Some(auction) = auctions.filter_map(Result::transpose).find(is_usable).transpose()?
        else {
            let why = "no house's controller bids in it";
            model.all("auction").for_each(|auction| auction.pass_over(Effect::ChangesResults, why));
            return Ok(None);
        };
        let mut market = Self::of(model, auction)?;
        for bidder in model.all("stub_bidder") {
            if bidder.reference("market")? == Some(auction) {
                market.stub_bidder(model, bidder)?;
            }
        }
        market.sort_offers(model);
        for home in homes {
            for device in &home.devices {
                let why = "a home's devices bid in its market, and GridLAB-D's do not";
                device.object.pass_over_default("controller", Effect::ChangesResults, why);
            }
            let is_controlled = controller::read(model, &mut market, home);
            if model.faults.check(home.house, is_controlled) == Some(false) {
                let why = "it keeps its setpoints, but bids at the cap whenever it is past them";
                home.house.pass_over_default("controller", Effect::ChangesResults, why);
            }
        }
        Ok(Some(market))
    }

    fn of(model: &mut Model<'a>, auction: Object<'a>) -> Read<Self> {
        auction.take();
        let unit =
            auction.keyword("unit", &[("kW", 1.0), ("MW", 1e3), ("W", 1e-3)])?.unwrap_or(1.0);
        let price = |property| Ok(auction.number(property, "$")?.unwrap_or(0.0) / unit);
        let cap =
            auction.get_any("price_cap pricecap").map(|cap| positive(auction, cap.name(), "$"));
        let cap = cap.transpose()?.flatten();
        let period =
            positive(auction, "period", "s")?.unwrap_or(300.0).clamp(1.0, 1e9).round() as i64;
        if !model.clock.starts_on(period) {
            let why = "rounds count from the start, which is not a multiple of it";
            auction.pass_over_default("period", Effect::ChangesResults, why);
        }
        let why = "buyers count from the first round, not from the second day";
        match auction.peek("warmup") {
            Some(_) => expect(auction, "warmup", "0", why),
            None => auction.pass_over_default("warmup", Effect::ChangesResults, why),
        }
        expect(auction, "latency", "0", "a price applies as soon as a home hears it");
        expect(auction, "statistic_mode", "ON", "the statistics are always kept");
        expect(auction, "use_future_mean_price", "FALSE 0", "the mean is that of past prices");
        let logs = "verbose transaction_log_file transaction_log_limit curve_log_file \
                    curve_log_limit curve_log_info";
        auction.harmless(logs, "it only steers GridLAB-D's logs");

        let mut market = Self {
            cap: cap.unwrap_or(9999.0) / unit,
            initial: [price("init_price")?, price("init_stdev")?],
            window: None,
            offers: Vec::new(),
            unresponsive: Some(Signal::default()),
            auction,
            period,
            unit,
        };
        market.own_offers(model)?;
        Ok(market)
    }

    /// The supply that an auction can stand in for by itself.
    fn own_offers(&mut self, model: &mut Model<'a>) -> Read {
        let auction = self.auction;
        let mode = auction.peek("special_mode");
        if mode.is_some_and(|mode| mode.text() == "BUYERS_ONLY")
            && auction.peek("fixed_price").is_some()
        {
            auction.get("special_mode");
            self.offer(model, auction, "fixed_price", UNLIMITED)?;
        } else {
            expect(auction, "special_mode", "NONE", "buyers and sellers both bid");
        }
        if let Some(meter) = auction.get("capacity_reference_object") {
            let why = "the load that nobody bids for is metered at the homes, without the feeder's \
                       losses and other loads";
            meter.pass_over(Effect::ChangesResults, why);
            auction.get("capacity_reference_property");
            self.unresponsive = None;
            let most = positive(auction, "max_capacity_reference_bid_quantity", "")?;
            let most = most.map_or(UNLIMITED, |most| most * self.unit);
            self.offer(model, auction, "capacity_reference_bid_price", most)?;
        }
        Ok(())
    }

    fn stub_bidder(&mut self, model: &mut Model<'a>, bidder: Object<'a>) -> Read {
        bidder.take();
        bidder.harmless("bid_id", "it only labels the bid");
        let why = "its bid stands in every round";
        if bidder.number("bid_period", "s")? != Some(self.period as f64) {
            bidder.pass_over_default("bid_period", Effect::ChangesResults, why);
        }
        let rounds = (model.clock.seconds / self.period) as f64;
        if bidder.number("count", "")?.is_some_and(|count| count < rounds) {
            bidder.require("count")?.pass_over(Effect::ChangesResults, why);
        }
        let amount = model.signal(bidder, "quantity", "", 0.0)?.scaled(self.unit);
        if bidder.keyword("role", &[("SELLER", true), ("BUYER", false)])? == Some(true) {
            if amount.as_constant().is_none() {
                let why = "an offer keeps its mean quantity";
                bidder.pass_over_default("quantity", Effect::ChangesResults, why);
            }
            let mean = model.steps(&amount).mean(model.clock.seconds);
            return self.offer(model, bidder, "price", mean);
        }
        let price = model.signal(bidder, "price", "$", 0.0)?;
        if model.steps(&price).iter().any(|(_, price)| price / self.unit < self.cap) {
            bidder.pass_over(Effect::ChangesResults, "beside the homes, buyers bid only the cap");
        } else if let Some(sum) = &mut self.unresponsive {
            *sum = Signal::sum([(&*sum, 1.0), (&amount, 1.0)]);
        }
        Ok(())
    }

    fn offer(
        &mut self,
        model: &mut Model<'a>,
        seller: Object<'a>,
        price: &str,
        quantity: f64,
    ) -> Read {
        let price = model.signal(seller, price, "$", 0.0)?.scaled(1.0 / self.unit);
        self.offers.extend((quantity > 0.0).then_some(Offer { seller, price, quantity }));
        Ok(())
    }

    /// Puts the cheapest offer first. A supply curve moves as a whole, and so only with that one.
    fn sort_offers(&mut self, model: &Model) {
        let initial = |offer: &Offer| model.steps(&offer.price).at(0);
        self.offers.sort_by(|a, b| initial(a).total_cmp(&initial(b)));
        for offer in &self.offers {
            if offer.price.terms != self.offers[0].price.terms {
                let why = "every offer keeps its distance above the cheapest";
                offer.seller.pass_over_default("price", Effect::ChangesResults, why);
            }
        }
        if self.offers.is_empty() {
            let why = "no seller is imported, so the supply is the default one";
            self.auction.pass_over_default("supply", Effect::ChangesResults, why);
        }
    }

    fn write_supply(&self, model: &Model, draft: &mut Draft) {
        let Some(cheapest) = self.offers.first() else { return };
        let capped = |price: f64| price.clamp(-self.cap, self.cap);
        let steps = self.offers.iter().map(|offer| {
            let price = rounded(capped(model.steps(&offer.price).at(0)));
            InlineTable::from_iter([
                ("price", price.into()),
                ("quantity", quantity(offer.quantity, "kW")),
            ])
        });
        draft.set("market.supply", Array::from_iter(steps));
        if cheapest.price.as_constant().is_none() {
            let prices = model.steps(&cheapest.price).map(capped);
            draft.series("market.wholesale_price", "price", &prices);
        }
    }

    /// GridLAB-D's book has only what is bid. Ours has the homes' base load too, unless told not to.
    fn write_demand(&self, model: &Model, homes: &[Home], draft: &mut Draft) {
        let Some(bid) = &self.unresponsive else { return };
        let base = homes.iter().map(|home| (&home.loads.power, -1.0));
        let mut other = model.steps(&Signal::sum(base.chain([(bid, 1.0)]))).map(rounded);
        if other.iter().any(|(_, load)| load < 0.0) {
            draft.set("market.bid_base_load", false);
            other = model.steps(bid);
        }
        if other.iter().any(|(_, load)| load > 0.0) {
            draft.series("market.other_load", "load (kW)", &other);
        }
    }
}

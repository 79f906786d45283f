//! A run as a federate: it publishes and subscribes as each round begins.

use std::cell::{Cell, RefCell};
use std::io;
use std::ops::RangeInclusive;
use std::rc::Rc;

use gridwitness_market_bid::{Auctioneer, MarketSettings};
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Diagnostic, Duration, Hosts, Invalid, SimTime};

use super::api::{self, Federate, Message};
use super::auction::{Announced, Remote};
use super::joined::Joined;
use super::link::{Link, Published, instant};
use super::quantities::{self, Quantity};
use super::{HelicsError, HelicsSettings, failure};

/// Subscriptions are read this long after a round begins, so that what others publish at that
/// instant always counts, and not only if it wins a race.
const SETTLE: Duration = Duration::from_nanos(1000);
/// The name and unit of each subscription, in the order of [`Member::keys`].
const SUBSCRIPTIONS: [(&str, &str); 2] = [("wholesale_price", "$/kWh"), ("other_load", "kW")];
const WHOLESALE_PRICE: usize = 0;
const OTHER_LOAD: usize = 1;

/// The part that a run plays in a federation. It connects only when told to [`join`](Self::join).
pub(crate) struct Member {
    settings: HelicsSettings,
    publications: Vec<(String, Quantity)>,
    end: SimTime,
    /// Set when a market takes its seat.
    price_cap: Cell<Option<f64>>,
    joined: RefCell<Option<Joined>>,
}

/// What other federates say of a round.
pub(crate) struct Subscribed {
    pub(crate) wholesale_price: Option<f64>,
    pub(crate) other_load: Option<Power>,
}

impl Member {
    /// Checks `settings` for a run that lasts until `end`. None if they are empty.
    pub(crate) fn plan(
        settings: &HelicsSettings,
        homes: &Homes,
        hosts: &Hosts,
        end: SimTime,
    ) -> Result<Option<Rc<Self>>, Invalid> {
        if settings.is_empty() {
            return Ok(None);
        }
        settings.check_connection()?;
        let auction = &settings.auction;
        let is_named = auction.destination.is_some() || *auction == Default::default();
        let help = "name the auction's endpoint, as in \"market/bids\"";
        Invalid::unless(is_named, "auction.destination", "is missing", help)?;
        let has_time = auction.answer_within >= SETTLE;
        Invalid::unless(has_time, "auction.answer_within", "is below 1us", "try \"1s\"")?;
        let publications = quantities::plan(&settings.publish, homes, hosts)
            .map_err(|invalid| invalid.under("publish"))?;
        let (settings, price_cap, joined) = (settings.clone(), Cell::new(None), RefCell::new(None));
        Ok(Some(Rc::new(Self { settings, publications, end, price_cap, joined })))
    }

    /// Connects a market, and returns the auctioneer that it must use in place of its `own`.
    pub(crate) fn seat(
        self: &Rc<Self>,
        own: Box<dyn Auctioneer>,
        market: &MarketSettings,
        homes: &Homes,
        hosts: &Hosts,
    ) -> Result<Box<dyn Auctioneer>, Invalid> {
        let series = [market.wholesale_price.is_some(), market.other_load.is_some()];
        for (((name, _), key), has_series) in SUBSCRIPTIONS.iter().zip(self.keys()).zip(series) {
            let (setting, problem) = (format!("helics.subscribe.{name}"), format!("market.{name}"));
            let problem = format!("is beside `{problem}`");
            Invalid::unless(key.is_none() || !has_series, &setting, &problem, "keep one of them")?;
        }
        self.price_cap.set(Some(market.price_cap));
        let auctioneer = match self.settings.auction.destination {
            Some(_) => Box::new(Remote::new(self.clone(), market, homes.hosts(), hosts.clone())),
            None => own,
        };
        Ok(Box::new(Announced::new(auctioneer, self.clone(), market)))
    }

    /// Whether an application has taken it up.
    pub(crate) fn is_seated(&self) -> bool {
        self.price_cap.get().is_some()
    }

    /// Connects, waits for the other federates, and checks that they have what the settings name.
    pub(crate) fn join(&self, locate: impl Fn(Invalid) -> Diagnostic) -> Result<(), HelicsError> {
        let link = Link::open(&self.settings, false)?;
        let (plan, keys) = (self.publications.clone(), self.keys().map(|key| key.cloned()));
        let endpoint = self.settings.auction.destination.as_ref().map(|_| self.endpoint());
        let register = move |federate: &mut Federate| {
            let publications = plan.iter().map(|(key, quantity)| {
                Ok((federate.add_publication(key, quantity.unit())?, *quantity))
            });
            let publications = publications.collect::<api::Result<_>>()?;
            let mut inputs = [None; 2];
            for ((input, key), (_, unit)) in inputs.iter_mut().zip(keys).zip(SUBSCRIPTIONS) {
                *input = key.map(|key| federate.subscribe(&key, unit)).transpose()?;
            }
            let endpoint = endpoint.map(|name| federate.add_endpoint(&name)).transpose()?;
            federate.initialise()?;
            Ok((publications, inputs, endpoint))
        };
        let (publications, inputs, endpoint) =
            link.call(|| "waiting for the other federates to join".to_owned(), register)?;
        let (endpoints, published) = link.interfaces()?;
        self.check_names(endpoints, published).map_err(|fault| locate(fault.under("helics")))?;
        link.call(|| "waiting for the other federates to start".to_owned(), Federate::execute)?;
        let (latest, granted, inbox) = ([None; 2], 0.0, Vec::new());
        let joined = Joined { link, publications, inputs, latest, endpoint, granted, inbox };
        self.joined.replace(Some(joined));
        Ok(())
    }

    /// HELICS itself would give a default value for a wrong key, and drop a stray message.
    fn check_names(
        &self,
        mut endpoints: Vec<String>,
        mut published: Vec<Published>,
    ) -> Result<(), Invalid> {
        endpoints.retain(|name| *name != self.endpoint());
        published.retain(|other| self.publications.iter().all(|(key, _)| *key != other.name));
        for ((name, _), key) in SUBSCRIPTIONS.iter().zip(self.keys()) {
            let (setting, Some(key)) = (format!("subscribe.{name}"), key) else { continue };
            let Some(Published { kind, .. }) = published.iter().find(|other| other.name == *key)
            else {
                let help = suggest(key, published.iter().map(|other| &other.name));
                let problem = format!("is `{key}`, which no other federate publishes");
                return Err(Invalid::new(&setting, problem, help));
            };
            // HELICS would read these as their magnitude.
            let is_scalar = !kind.contains("complex") && !kind.contains("vector");
            let problem = format!("is `{key}`, which is a {kind}");
            Invalid::unless(is_scalar, &setting, &problem, "publish a double")?;
        }
        match self.settings.auction.destination.as_ref().filter(|to| !endpoints.contains(to)) {
            Some(to) => {
                let problem = format!("is `{to}`, which is no other federate's endpoint");
                Err(Invalid::new("auction.destination", problem, suggest(to, endpoints)))
            }
            None => Ok(()),
        }
    }

    /// Publishes the state of `homes` at `now`, and takes the values for the round that begins
    /// then. At the end of the run it leaves the federation instead.
    pub(crate) fn exchange(&self, homes: &Homes, now: SimTime) -> io::Result<Subscribed> {
        self.with(|joined| {
            joined.advance(now)?;
            joined.publish(|quantity| quantity.read(homes, now))?;
            if now >= self.end {
                joined.link.leave();
                return Ok(Subscribed { wholesale_price: None, other_load: None });
            }
            if joined.inputs.iter().any(Option::is_some) {
                joined.advance(now + SETTLE)?;
            }
            let cap = self.price_cap.get().unwrap_or(f64::MAX);
            let load = self.value(joined, OTHER_LOAD, 0.0..=1e9, now)?;
            Ok(Subscribed {
                wholesale_price: self.value(joined, WHOLESALE_PRICE, -cap..=cap, now)?,
                other_load: load.map(|kilowatts| Power(kilowatts * 1e3)),
            })
        })
    }

    fn value(
        &self,
        joined: &Joined,
        input: usize,
        range: RangeInclusive<f64>,
        now: SimTime,
    ) -> io::Result<Option<f64>> {
        let Some(key) = self.keys()[input] else { return Ok(None) };
        let (limit, (name, unit)) = (self.settings.subscribe.stale_after, SUBSCRIPTIONS[input]);
        let problem = match joined.latest[input] {
            None => "has no value yet; publish one during initialisation or at time 0".to_owned(),
            Some((at, _)) if at + limit < now => format!(
                "has had no new value since {at}; its federate may have left, or else raise \
                 `helics.subscribe.stale_after` from {limit}"
            ),
            Some((_, value)) if range.contains(&value) => return Ok(Some(value)),
            // What HELICS makes of text that is no number.
            Some((_, value)) if value <= -1e48 || value.is_nan() => "is not a number".to_owned(),
            Some((_, value)) => {
                format!("is {value} {unit}, outside {} to {}", range.start(), range.end())
            }
        };
        Err(failure(format!("at {now}, `{key}` (`helics.subscribe.{name}`) {problem}")))
    }

    /// Publishes the price of the round that clears at `now`.
    pub(super) fn announce(&self, price: f64, now: SimTime) -> io::Result<()> {
        if self.settings.publish.price.is_none() || now >= self.end {
            return Ok(());
        }
        self.with(|joined| {
            joined.advance(now)?;
            joined.publish(|quantity| (quantity == Quantity::Price).then_some(price))
        })
    }

    /// Sends each of `messages` to the auction at its time, and shows `is_last` the answers until it
    /// has had all. The last message must be for `now`.
    pub(super) fn ask(
        &self,
        messages: Vec<(SimTime, String)>,
        now: SimTime,
        mut is_last: impl FnMut(&[u8]) -> Result<bool, String>,
    ) -> io::Result<()> {
        let auction = &self.settings.auction;
        let to = auction.destination.clone().unwrap_or_default();
        let blame = |problem: &str| failure(format!("the auction at `{to}` {problem}"));
        if now >= self.end {
            return Err(blame("cannot be asked after the end of the run"));
        }
        let unasked = |message: &Message| {
            let (from, at) = (&message.from, instant(message.seconds));
            failure(format!(
                "`{from}` sent a message at {at} that answers no `Clear` or late `Bid`"
            ))
        };
        self.with(|joined| {
            let from = joined.endpoint.ok_or_else(|| blame("has no endpoint to answer to"))?;
            let destination = to.clone();
            joined.link.call(
                || format!("sending to `{to}`"),
                move |federate| {
                    messages.iter().try_for_each(|(at, text)| {
                        federate.send(from, &destination, at.as_secs_f64(), text)
                    })
                },
            )?;
            let asked = now.as_secs_f64().max(joined.granted);
            let (limit, mut waited) = (auction.answer_within.as_secs_f64(), 0.0);
            loop {
                let mut answers = std::mem::take(&mut joined.inbox).into_iter();
                while let Some(answer) = answers.next() {
                    if instant(answer.seconds) < instant(now.as_secs_f64()) {
                        return Err(unasked(&answer));
                    }
                    if is_last(&answer.data).map_err(|problem| blame(&problem))? {
                        return answers.next().map_or(Ok(()), |extra| Err(unasked(&extra)));
                    }
                }
                if waited >= limit {
                    return Err(blame(&format!(
                        "did not finish its answer within {} of HELICS time \
                         (`helics.auction.answer_within`); it may have left the federation",
                        auction.answer_within
                    )));
                }
                // Most answers come at once, and HELICS time should not run far ahead of ours.
                waited = (waited * 10.0).clamp(SETTLE.as_secs_f64(), limit);
                joined.step(asked + waited, || format!("waiting for the auction at `{to}`"))?;
            }
        })
    }

    /// Why a run that has not joined is refused.
    pub(crate) fn not_joined() -> io::Error {
        let problem = "the scenario has a `[helics]` table, but a federation runs only once";
        io::Error::other(Diagnostic::new(problem).help("use `gridwitness run`"))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Joined) -> io::Result<T>) -> io::Result<T> {
        work(self.joined.borrow_mut().as_mut().ok_or_else(Self::not_joined)?)
    }

    fn keys(&self) -> [Option<&String>; 2] {
        let subscribe = &self.settings.subscribe;
        [subscribe.wholesale_price.as_ref(), subscribe.other_load.as_ref()]
    }

    fn endpoint(&self) -> String {
        let named = self.settings.auction.endpoint.clone();
        named.unwrap_or_else(|| format!("{}/auction", self.settings.name))
    }
}

//! All participants of one run, from their joining to their last frame.

use std::rc::Rc;

use gridwitness_market_bid::{RampController, Settings};
use gridwitness_middleware::outside::{Lobby, Lost, Turn};
use gridwitness_power_sim::Homes;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{Invalid, SimTime};
use gridwitness_verifier::Verdict;
use serde_json::json;

use super::auction::RemoteAuction;
use super::controller::Controllers;
use super::guest::Guest;
use super::stepper::Stepper;
use super::{Role, welcome};
use crate::application::Setup;
use crate::simulation::{Companion, Stop};
use crate::{Application, MarketBid, Participants, RunError, Scenario};

/// Adds a guest for each participant of `scenario`, and gives the built-in ones the rest.
pub(super) fn seat(
    scenario: &Scenario<Settings>,
    homes: &Homes,
    setup: &Setup<'_>,
    guests: &mut Vec<Rc<Guest>>,
) -> Result<Participants, Invalid> {
    let (settings, hosts) = (&scenario.application, setup.directory.hosts());
    let ramp = RampController::new(settings, setup.population, hosts, setup.seed)?;
    for (name, own) in &scenario.common.participants {
        let groups = setup.population.groups().filter(|group| own.has(group));
        let members = groups.flat_map(|group| hosts.select(group).unwrap_or_default().iter());
        let guest = Guest::new(name, own, members.collect());
        let known = (own.role == Role::Controller).then_some(&ramp);
        guest.roster.replace(welcome::roster(&guest.homes, hosts, homes, known));
        guests.push(Rc::new(guest));
    }
    let mut participants = Participants::around(ramp, settings, homes, setup)?;
    if let Some(guest) = playing(Role::Auction, guests).next() {
        participants.auctioneer = Box::new(RemoteAuction::new(guest, settings));
    }
    participants.controller = participants.controller.map(|built_in| {
        Box::new(Controllers::new(built_in, playing(Role::Controller, guests), homes.hosts())) as _
    });
    Ok(participants)
}

fn playing(role: Role, guests: &[Rc<Guest>]) -> impl Iterator<Item = Rc<Guest>> {
    guests.iter().filter(move |guest| guest.settings.role == role).cloned()
}

pub(super) struct Party {
    guests: Vec<Rc<Guest>>,
    steppers: Vec<Stepper>,
    scenario: Scenario<Settings>,
    has_more_runs: bool,
    lobby: Lobby,
    /// From time zero on.
    turn: Option<Turn>,
}

impl Party {
    pub(super) fn new(
        lobby: Lobby,
        guests: Vec<Rc<Guest>>,
        scenario: &Scenario<Settings>,
        has_more_runs: bool,
    ) -> Self {
        let end = SimTime::ZERO + scenario.common.duration;
        let stepper = |guest| Stepper::new(guest, end, scenario.application.market.price_cap);
        let steppers = playing(Role::Stepper, &guests).map(stepper).collect();
        Self { guests, steppers, scenario: scenario.clone(), has_more_runs, lobby, turn: None }
    }

    fn gather(&mut self, homes: usize) -> Result<(), Lost> {
        let awaited = Vec::from_iter(self.guests.iter().map(|guest| guest.terms()));
        let joined = self.turn.insert(self.lobby.turn()).admit(&awaited)?;
        self.guests.iter().zip(joined).for_each(|(guest, (hello, link))| guest.join(hello, link));
        let period = self.scenario.application.market.period;
        if let Some(guest) = self.guests.iter().find(|guest| guest.step() > period) {
            return Err(guest.invalid(format!("`step_ns` is longer than a round of {period}")));
        }
        let common = welcome::common(&self.scenario, homes);
        (self.guests.iter())
            .try_for_each(|guest| guest.link().tell(&welcome::frame(common.clone(), guest)))
    }
}

impl Companion<MarketBid> for Party {
    fn pause(
        &mut self,
        now: SimTime,
        market: &mut MarketBid,
        probe: &mut Probe,
    ) -> Result<SimTime, Stop> {
        let stop = |lost| Stop::Lost(lost, now);
        if self.turn.is_none() {
            self.gather(market.homes().hosts().len()).map_err(stop)?;
        }
        self.steppers.iter_mut().try_fold(SimTime::NEVER, |next, stepper| {
            Ok(next.min(stepper.serve(now, market, probe).map_err(stop)?))
        })
    }

    fn part(&mut self, ending: Result<(Verdict, &str), &RunError>) {
        if let (Err(RunError::Lost(partial)), Some(turn)) = (ending, &mut self.turn) {
            turn.close(&partial.lost);
        }
        for guest in self.guests.iter().filter(|guest| guest.has_joined()) {
            match ending {
                Ok((verdict, digest)) => guest.link().part(&json!({
                    "type": "end",
                    "time_ns": self.scenario.common.duration.as_nanos(),
                    "verdict": verdict,
                    "digest": digest,
                    "more": self.has_more_runs,
                })),
                Err(error) => guest.link().dismiss(&error.to_string()),
            }
        }
    }
}

//! A home as a model sees it: signals in, commands out.
//!
//! A model decides *when* to bid and to move the thermostat. Prices, temperatures and round numbers
//! stay here, so that the model has few states and can be searched.

use gridwitness_market_bid::{Action, Input, Offer, Quote, RampController};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, SimTime};

/// What a model can receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signal {
    TurnedOn,
    RoundStart,
    Reply,
    StaleReply,
    Timeout,
}

impl Signal {
    pub(super) const ALL: [Self; 5] =
        [Self::TurnedOn, Self::RoundStart, Self::Reply, Self::StaleReply, Self::Timeout];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::TurnedOn => "turnedOn",
            Self::RoundStart => "RoundStart",
            Self::Reply => "BidRsp",
            Self::StaleReply => "StaleBidRsp",
            Self::Timeout => "Timeout",
        }
    }
}

/// What a model can send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Command {
    Bid,
    Adjust,
    Reset,
    StartTimer,
    StopTimer,
}

impl Command {
    pub(super) const ALL: [Self; 5] =
        [Self::Bid, Self::Adjust, Self::Reset, Self::StartTimer, Self::StopTimer];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Bid => "Bid",
            Self::Adjust => "adjustThermostat",
            Self::Reset => "resetThermostat",
            Self::StartTimer => "startTimer",
            Self::StopTimer => "stopTimer",
        }
    }
}

/// The numbers behind one home's signals and commands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Home {
    id: HostId,
    round: u32,
    /// The round of its latest bid, to which a move of the thermostat belongs.
    bid_round: Option<u32>,
    offer: Offer,
    /// The present round's reply and award, once they have come.
    reply: Option<(Quote, Power)>,
    /// The last reply that it acted on: all that it knows of the market.
    heard: Quote,
}

impl Home {
    pub(super) fn new(id: HostId, heard: Quote) -> Self {
        Self { id, round: 0, bid_round: None, offer: Offer::default(), reply: None, heard }
    }

    /// Takes the numbers out of `input`, and gives what is left to tell the model.
    pub(super) fn sense(&mut self, input: Input, ramps: &RampController) -> &'static [Signal] {
        match input {
            Input::RoundStart { round, turned_on, .. } => {
                (self.round, self.reply) = (round, None);
                self.offer = ramps.offer(self.id, &input, self.heard);
                match turned_on {
                    true => &[Signal::TurnedOn, Signal::RoundStart],
                    false => &[Signal::RoundStart],
                }
            }
            Input::Reply { round, quote, award, .. } if round == self.round => {
                self.reply = Some((quote, award));
                &[Signal::Reply]
            }
            Input::Reply { .. } => &[Signal::StaleReply],
            Input::Timer => &[Signal::Timeout],
            _ => &[],
        }
    }

    /// Puts the numbers into `command`.
    pub(super) fn obey(
        &mut self,
        command: Command,
        now: SimTime,
        ramps: &RampController,
    ) -> Action {
        let round = self.bid_round.unwrap_or(self.round);
        match command {
            Command::Bid => {
                self.bid_round = Some(self.round);
                Action::Bid { round: self.round, order: self.offer.order }
            }
            Command::Adjust => {
                let (quote, award) = self.reply.unzip();
                self.heard = quote.unwrap_or(self.heard);
                ramps.answer(self.id, round, self.offer, self.heard, award)
            }
            Command::Reset => Action::SetSetpoint { round, setpoint: self.offer.comfort.base },
            Command::StartTimer => {
                Action::SetTimer(now + ramps.parameters(self.id).response_timeout)
            }
            Command::StopTimer => Action::SetTimer(SimTime::NEVER),
        }
    }
}

//! The bids of a home's devices, which go with its controller's, and their awards.
//!
//! Devices get their awards as the home's controller adjusts its thermostat, and keep them for as
//! long as the thermostat keeps its own.

use gridwitness_power_sim::Homes;
use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::engine::Tick;
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Duration, HostId, HostRange, PerHost, SimTime};

use crate::message::TieBreak;
use crate::steps::{Attachments, Step, Steps};
use crate::{Award, Quote};

/// What a reply tells a home's devices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Answer {
    pub(super) tie_break: TieBreak,
    pub(super) quote: Quote,
    pub(super) award: Award,
    /// The share that is not sold of each offer at the price.
    pub(super) curtailed: f64,
}

#[derive(Debug)]
pub(super) struct DeviceBids {
    attachments: Attachments,
    price_cap: f64,
    homes: PerHost<Bidder>,
}

#[derive(Clone, Copy, Debug)]
struct Bidder {
    /// The last that it acted on.
    quote: Quote,
    /// The present round's, until its controller acts on it.
    answer: Option<Answer>,
}

impl DeviceBids {
    pub(super) fn new(attachments: Attachments, homes: HostRange, quote: Quote, cap: f64) -> Self {
        let homes = PerHost::filled(homes, Bidder { quote, answer: None });
        Self { attachments, price_cap: cap, homes }
    }

    /// Makes the steps of the round that starts `now`.
    pub(super) fn start_round(&mut self, homes: &Homes, now: SimTime, period: Duration) {
        for (home, bidder) in self.homes.iter_mut() {
            let mut steps = Steps::default();
            for (kind, step) in Kind::ALL.into_iter().zip(&mut steps.each) {
                if let Some(prospect) = homes.prospect(home, kind, now, period) {
                    *step = Step::of(prospect, bidder.quote, self.price_cap);
                    steps.running.0 += kind.sign() * homes.device_power(home, kind).0;
                }
            }
            (*self.attachments.of(home), bidder.answer) = (steps, None);
        }
    }

    pub(super) fn hear(&mut self, answer: Answer) {
        self.homes[answer.tie_break.home].answer = Some(answer);
    }

    /// Gives the devices of `home` their awards `until` then, if it has heard the reply for `round`.
    pub(super) fn act(
        &mut self,
        homes: &mut Homes,
        (home, round): (HostId, u32),
        until: SimTime,
        tick: &mut Tick<'_>,
    ) {
        let bidder = &mut self.homes[home];
        let Some(answer) = bidder.answer.take_if(|it| it.tie_break.round == round) else { return };
        let Answer { tie_break, quote, award, curtailed } = answer;
        bidder.quote = quote;
        // This answers a bid that missed the book. To follow its price would overrun the capacity.
        if let Award::Fixed(_) = award {
            return;
        }
        for (kind, Step { buy, sell }) in Kind::ALL.into_iter().zip(self.attachments.of(home).each)
        {
            let share = sell.share_sold(quote.price, curtailed);
            let watts = match kind {
                // Unless it is curtailed, it gives whatever the sun comes to.
                Kind::Pv if share == 1.0 => f64::NEG_INFINITY,
                _ => award.of(buy, tie_break, quote.price).0 - share * sell.quantity,
            };
            homes.award(home, kind, Power(watts), until, tick);
        }
    }
}

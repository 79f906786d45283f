//! A controller's inputs, gathered into columns.

use gridwitness_market_bid::{Input, Quote};
use gridwitness_middleware::outside::Floats;
use gridwitness_power_sim::{Availability, Mode};
use gridwitness_sim_core::SimTime;
use serde::Serialize;

use crate::cosim::participants::RemoteParticipant;

/// The frame.
#[derive(Serialize)]
#[serde(tag = "type", rename = "inputs")]
pub(super) struct Inputs {
    pub(super) time_ns: u64,
    pub(super) inputs: Vec<Batch>,
}

/// Consecutive inputs of one kind, which differ only in their columns.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Batch {
    RoundStart(Box<RoundStarts>),
    Reply {
        round: u32,
        price: f64,
        mean: f64,
        deviation: f64,
        award_w: Floats,
        #[serde(flatten)]
        rows: Arrivals,
    },
    Timer(Arrivals),
}

#[derive(Serialize)]
pub(super) struct RoundStarts {
    round: u32,
    home: Vec<u32>,
    air_degc: Floats,
    base_degc: Floats,
    demand_w: Floats,
    power_w: Floats,
    heating: Vec<bool>,
    running: Vec<bool>,
    must_run: Vec<bool>,
    must_rest: Vec<bool>,
    turned_on: Vec<bool>,
}

#[derive(Default, Serialize)]
pub(super) struct Arrivals {
    home: Vec<u32>,
    at_ns: Vec<u64>,
}

/// Adds `input`, which came at `now` for the `home` of `participant`, to the end of `batches`.
pub(super) fn append(
    batches: &mut Vec<Batch>,
    participant: &RemoteParticipant,
    home: u32,
    input: Input,
    now: SimTime,
) {
    if !batches.last_mut().is_some_and(|last| last.take(home, input, now)) {
        let mut batch = Batch::like(input, participant);
        batch.take(home, input, now);
        batches.push(batch);
    }
}

impl Batch {
    /// An empty one that takes `input`.
    fn like(input: Input, participant: &RemoteParticipant) -> Self {
        match input {
            Input::RoundStart { round, .. } => Self::RoundStart(Box::new(RoundStarts {
                round,
                home: Vec::new(),
                air_degc: participant.floats([]),
                base_degc: participant.floats([]),
                demand_w: participant.floats([]),
                power_w: participant.floats([]),
                heating: Vec::new(),
                running: Vec::new(),
                must_run: Vec::new(),
                must_rest: Vec::new(),
                turned_on: Vec::new(),
            })),
            Input::Reply { round, quote: Quote { price, mean, deviation, .. }, .. } => {
                let (award_w, rows) = (participant.floats([]), Arrivals::default());
                Self::Reply { round, price, mean, deviation, award_w, rows }
            }
            Input::Timer => Self::Timer(Arrivals::default()),
            _ => unreachable!("the protocol has a batch for each kind of input"),
        }
    }

    /// Adds `input`, and says so, if it belongs here.
    fn take(&mut self, home: u32, input: Input, now: SimTime) -> bool {
        let rows = match (self, input) {
            // A round's start is sent at once, so a batch never meets that of another round.
            (
                Self::RoundStart(rows),
                Input::RoundStart {
                    air,
                    mode,
                    base,
                    demand,
                    power,
                    availability,
                    running,
                    turned_on,
                    ..
                },
            ) => {
                rows.home.push(home);
                rows.air_degc.values.push(air.0);
                rows.base_degc.values.push(base.0);
                rows.demand_w.values.push(demand.0);
                rows.power_w.values.push(power.0);
                rows.heating.push(mode == Mode::Heating);
                rows.running.push(running);
                rows.must_run.push(availability == Availability::MustRun);
                rows.must_rest.push(availability == Availability::MustRest);
                rows.turned_on.push(turned_on);
                return true;
            }
            (
                Self::Reply { round, price, mean, deviation, award_w, rows },
                Input::Reply { round: own, quote, award, .. },
            ) if (own, quote.price, quote.mean, quote.deviation)
                == (*round, *price, *mean, *deviation) =>
            {
                award_w.values.push(award.0);
                rows
            }
            (Self::Timer(rows), Input::Timer) => rows,
            _ => return false,
        };
        rows.home.push(home);
        rows.at_ns.push(now.as_nanos());
        true
    }
}

//! The seam for what homes decide.

use gridwitness_power_sim::Mode;
use gridwitness_sim_core::quantity::{Power, Temperature};
use gridwitness_sim_core::{Failure, HostId, SimTime};

use crate::{Comfort, Order, Quote};

/// The decisions of all homes.
///
/// It is called once for each instant at which any home has input, with all of that input:
/// replies first, then round starts, then timers. A controller that lives in another process thus
/// costs one exchange an instant, not one a home.
pub trait Controller {
    /// Answers `inputs` by appending to `actions`. An error ends the run.
    fn react(
        &mut self,
        now: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure>;
}

/// Something that happened to a home.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Input {
    /// A round begins. The home's timer, if set, has been cancelled.
    #[non_exhaustive]
    RoundStart {
        /// Its number.
        round: u32,
        /// The indoor temperature.
        air: Temperature,
        /// Whether the home is cooling or heating, or would be next.
        mode: Mode,
        /// What its occupants ask for in that mode.
        base: Temperature,
        /// What the equipment would draw if it ran now.
        demand: Power,
        /// Whether the unit turned on since the last round began.
        turned_on: bool,
    },
    /// A reply has arrived, perhaps for an earlier round, perhaps not for the first time.
    #[non_exhaustive]
    Reply {
        /// The round that it answers.
        round: u32,
        /// That round's outcome.
        quote: Quote,
    },
    /// The home's timer has run out.
    Timer,
}

/// For testing a controller with no simulation.
impl Input {
    /// The start of `round`, in a home whose unit has not turned on since the last.
    pub fn round_start(round: u32, comfort: Comfort, air: Temperature, demand: Power) -> Self {
        let Comfort { mode, base } = comfort;
        Self::RoundStart { round, air, mode, base, demand, turned_on: false }
    }

    /// The arrival of the reply for `round`.
    pub fn reply(round: u32, quote: Quote) -> Self {
        Self::Reply { round, quote }
    }
}

/// Something that a home does, at the same instant. New powers come as new variants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Action {
    /// Sends a bid.
    Bid {
        /// The round that it is for.
        round: u32,
        /// What the home would buy; a quantity of zero if nothing.
        order: Order,
    },
    /// Moves the thermostat's setpoint for the mode that the present round began in.
    SetSetpoint {
        /// The round whose price is being acted on.
        round: u32,
        /// The new setpoint.
        setpoint: Temperature,
    },
    /// Sets the home's one timer; [`SimTime::NEVER`] cancels it.
    SetTimer(SimTime),
}

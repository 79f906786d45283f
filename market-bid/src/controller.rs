//! The seam for what homes decide.

use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::{Availability, Mode};
use gridwitness_sim_core::quantity::{Power, Temperature, TemperatureDifference};
use gridwitness_sim_core::{Failure, HostId, HostRange, SimTime};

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

    /// Before time zero: a controller that takes over just these `homes`, if no home's decisions
    /// depend on another's. Homes then run in batches and on any number of threads.
    fn district(&self, _homes: HostRange) -> Option<Box<dyn DistrictController>> {
        None
    }
}

/// The decisions of the homes of one district, each of which is on a clock of its own.
pub trait DistrictController: Send {
    /// Answers `inputs` by appending to `actions`. Each comes at its own time, the one in the same
    /// place of `times`. One home's all come at one instant, in the order of [`Controller`].
    fn react(
        &mut self,
        times: &[SimTime],
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure>;

    /// Its promise until the next round starts: no reply that arrives before this makes a home bid
    /// or set its timer. By default it makes none.
    fn answers_from(&self) -> SimTime {
        SimTime::ZERO
    }

    /// Whether its homes may be on clocks of their own after all, for one that learns that only as
    /// the run starts. If not, each call has one instant.
    fn is_independent(&self) -> bool {
        true
    }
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
        /// The full width of the thermostat's band.
        deadband: TemperatureDifference,
        /// What the equipment would draw if it ran now, without the fan.
        demand: Power,
        /// All that the unit would draw if it were [dispatched](Action::Dispatch).
        power: Power,
        /// Whether it could run, or rest, for the whole round.
        availability: Availability,
        /// Whether it is running.
        running: bool,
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
        /// What the home has won in that round.
        award: Power,
    },
    /// The home's timer has run out.
    Timer,
}

/// For testing a controller with no simulation.
impl Input {
    /// The start of `round`, in a home whose unit is idle and flexible, and has no fan and no
    /// deadband.
    pub fn round_start(round: u32, comfort: Comfort, air: Temperature, demand: Power) -> Self {
        Self::RoundStart {
            round,
            air,
            mode: comfort.mode,
            base: comfort.base,
            deadband: TemperatureDifference(0.0),
            demand,
            power: demand,
            availability: Availability::Flexible,
            running: false,
            turned_on: false,
        }
    }

    /// The arrival of the reply for `round`, which awards nothing.
    pub fn reply(round: u32, quote: Quote) -> Self {
        Self::awarded(round, quote, Power(0.0))
    }

    /// The arrival of the reply for `round`, with its `award`.
    pub fn awarded(round: u32, quote: Quote, award: Power) -> Self {
        Self::Reply { round, quote, award }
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
    /// Does the same, and makes the unit run or rest, within the home's comfort range. That holds
    /// until the thermostat is next adjusted, or else until halfway between the next round's
    /// clearing and its end.
    Dispatch {
        /// The round whose award is being acted on.
        round: u32,
        /// The setpoint for when the order lapses.
        setpoint: Temperature,
        /// Whether to run.
        run: bool,
    },
    /// Takes one of the home's devices out of the market and off its own rule, or hands it back.
    Command {
        /// Which. A home that has none is left as it is.
        device: Kind,
        /// What it is to draw, or for PV the most that it may generate; `None` hands it back.
        power: Option<Power>,
    },
    /// Sets the home's one timer; [`SimTime::NEVER`] cancels it.
    SetTimer(SimTime),
}

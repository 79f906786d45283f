//! What a home bids, and what it does with the answer, under each kind of dispatch.

use gridwitness_power_sim::Availability;
use gridwitness_sim_core::quantity::Power;

use super::curve::{Comfort, Ramp};
use crate::{Action, Dispatch, Input, Order, Quote};

/// One home's ramp, and how it is applied.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strategy {
    pub(super) ramp: Ramp,
    pub(super) dispatch: Dispatch,
    pub(super) predictive: bool,
}

/// A home's bid for one round, with what it needs to act on the reply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Offer {
    /// What it bids.
    pub order: Order,
    /// What its occupants ask for.
    pub comfort: Comfort,
    /// Half the deadband, if the bid allows for that.
    shift: f64,
    /// A unit that draws nothing, such as a furnace with no fan, has nothing to win.
    draws_power: bool,
    /// It is running, and could not stop and start again in time to keep its range.
    cannot_stop: bool,
}

impl Strategy {
    /// The offer at the `start` of a round, by the statistics that the home has `heard`.
    #[inline]
    pub(super) fn offer(self, start: &Input, heard: Quote, cap: f64) -> Offer {
        let &Input::RoundStart {
            air,
            mode,
            base,
            deadband,
            demand,
            power,
            availability,
            running,
            ..
        } = start
        else {
            return Offer::default();
        };
        let (ramp, comfort) = (self.ramp, Comfort { mode, base });
        let (strain, shift) =
            (comfort.strain(air), if self.predictive { deadband.0 / 2.0 } else { 0.0 });
        let (price, quantity) = match self.dispatch {
            Dispatch::Award => {
                // A running unit bids higher than an idle one, which spares it starts.
                let strain = ramp.clamp(if running { strain + shift } else { strain - shift });
                let price = match availability {
                    Availability::Flexible => Some(ramp.price(strain, ramp.fitted(heard, cap))),
                    Availability::MustRun => Some(cap),
                    Availability::MustRest => None,
                };
                (price, power)
            }
            Dispatch::Setpoint => {
                let (early_stop, early_start) = if running { (shift, 0.0) } else { (0.0, shift) };
                let price = match strain {
                    _ if strain < early_stop - ramp.low.range => None,
                    _ if strain > ramp.high.range - early_start => Some(cap),
                    _ => Some(ramp.price(strain, heard)),
                };
                (price, demand)
            }
        };
        let order = price.map_or(Order::default(), |price| Order { price, quantity: quantity.0 });
        let cannot_stop = running && availability == Availability::MustRun;
        Offer { order, comfort, shift, draws_power: power.0 > 0.0, cannot_stop }
    }

    /// The move of the thermostat in `round`, after `offer` was answered with `quote` and `award`.
    /// With no award, the home goes by the price alone.
    #[inline]
    pub(super) fn answer(
        self,
        round: u32,
        offer: Offer,
        quote: Quote,
        award: Option<Power>,
        cap: f64,
    ) -> Action {
        let (ramp, Offer { order, comfort, shift, draws_power, cannot_stop }) = (self.ramp, offer);
        match self.dispatch {
            Dispatch::Award => {
                let setpoint = comfort.at(ramp.tolerated(ramp.fitted(quote, cap), cap));
                match award {
                    Some(Power(award)) if draws_power => {
                        let run = cannot_stop || (award > 0.0 && award >= order.quantity / 2.0);
                        Action::Dispatch { round, setpoint, run }
                    }
                    _ => Action::SetSetpoint { round, setpoint },
                }
            }
            Dispatch::Setpoint => {
                let shift = match award {
                    None => 0.0,
                    Some(_) if order.price > quote.price => -shift,
                    Some(_) => shift,
                };
                let setpoint = comfort.at(ramp.clamp(ramp.tolerated(quote, cap) + shift));
                Action::SetSetpoint { round, setpoint }
            }
        }
    }
}

//! The event connections that can become direct calls, by Cadena's section 4.3.

use serde::Serialize;

use super::{Dependences, Placement, Rates};
use crate::assembly::{Correlation, Origin, PortId};

/// Whether a subscription can become a direct call, or else why it needs the event channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Dispatch {
    /// The publisher can call the handler itself.
    Direct,
    /// The channel makes its events.
    Timer,
    /// The channel correlates its events.
    Correlated,
    /// Its ends are at different locations.
    Remote,
    /// Its ends are in different rate groups.
    OtherRate,
    /// No work reaches its source, whose rate group is therefore unknown.
    NoRate,
}

impl Dependences<'_> {
    /// How each subscription must be dispatched.
    pub fn dispatch(&self, rates: &Rates, placement: &Placement) -> Vec<Dispatch> {
        let location = |port: PortId| placement.of_instance[port.instance];
        let subscriptions = self.assembly.subscriptions.iter().enumerate();
        Vec::from_iter(subscriptions.map(|(number, subscription)| match subscription.origin {
            Origin::Timer => Dispatch::Timer,
            Origin::Events(Correlation::Port(source)) => match rates.of_port(source) {
                _ if location(source) != location(subscription.sink) => Dispatch::Remote,
                None => Dispatch::NoRate,
                rate if rate != rates.of_subscription(number) => Dispatch::OtherRate,
                Some(_) => Dispatch::Direct,
            },
            Origin::Events(_) => Dispatch::Correlated,
        }))
    }
}

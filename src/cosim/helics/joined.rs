//! The run's side of a running federation: its clock, and what has reached it.

use std::io;

use gridwitness_sim_core::SimTime;

use super::api::{self, Endpoint, Federate, Input, Message, Publication};
use super::failure;
use super::link::{END_OF_TIME, Link, instant};

pub(super) struct Joined {
    pub(super) link: Link,
    pub(super) publications: Vec<Publication>,
    pub(super) inputs: Vec<Input>,
    /// The time and value of each input's last update.
    pub(super) latest: Vec<Option<(SimTime, f64)>>,
    pub(super) endpoint: Option<Endpoint>,
    /// The time that HELICS last granted, in seconds.
    pub(super) granted: f64,
    /// Messages that have arrived, and were not yet taken.
    pub(super) inbox: Vec<Message>,
}

impl Joined {
    /// Allows for the rounding of a time to HELICS's nanoseconds and back.
    fn has_reached(&self, seconds: f64) -> bool {
        self.granted >= seconds - (seconds * 4.0 * f64::EPSILON).max(1e-9)
    }

    pub(super) fn advance(&mut self, to: SimTime) -> io::Result<()> {
        while !self.has_reached(to.as_secs_f64()) {
            self.step(to.as_secs_f64(), || format!("waiting to advance to {to}"))?;
        }
        Ok(())
    }

    /// Asks for a time once, and takes what has come by the grant.
    pub(super) fn step(&mut self, seconds: f64, doing: impl Fn() -> String) -> io::Result<()> {
        let (inputs, mut latest, endpoint) =
            (self.inputs.clone(), self.latest.clone(), self.endpoint);
        let (granted, latest, messages) = self.link.call(&doing, move |federate| {
            let mut take_values = |federate: &mut Federate| {
                for (&input, latest) in inputs.iter().zip(&mut latest) {
                    if let Some(at) = federate.update_time(input) {
                        *latest = Some((instant(at), federate.number(input)?));
                    }
                }
                api::Result::Ok(())
            };
            // Those of initialisation come with no grant.
            take_values(federate)?;
            let granted = federate.request_time(seconds)?;
            take_values(federate)?;
            let messages = endpoint.iter().flat_map(|&endpoint| std::iter::repeat(endpoint));
            let messages = messages.map_while(|endpoint| federate.receive(endpoint).transpose());
            Ok((granted, latest, messages.collect::<api::Result<Vec<_>>>()?))
        })?;
        if granted >= END_OF_TIME {
            return Err(failure(format!("the federation was ended while {}", doing())));
        }
        (self.granted, self.latest) = (granted, latest);
        self.inbox.extend(messages);
        Ok(())
    }

    /// Publishes each value at the publication of its position.
    pub(super) fn publish(&mut self, values: impl Iterator<Item = (usize, f64)>) -> io::Result<()> {
        let values = Vec::from_iter(values.map(|(at, value)| (self.publications[at], value)));
        self.link.call(
            || "publishing".to_owned(),
            move |federate| values.iter().try_for_each(|&(to, value)| federate.publish(to, value)),
        )
    }
}

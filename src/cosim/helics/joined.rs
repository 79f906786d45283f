//! The run's side of a running federation: its clock, and what has reached it.

use std::io;

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::quantity::{Power, Quantity, split_number};

use super::api::{self, Endpoint, Federate, Input, Message, Publication};
use super::failure;
use super::link::{END_OF_TIME, Link, Published, instant};

/// HELICS converts the units of numbers only. Text and values of any type are left to us.
#[derive(Clone)]
pub(super) struct Conversion {
    from: Published,
    to: &'static str,
}

impl Conversion {
    pub(super) fn of(from: &Published, to: &'static str) -> Option<Self> {
        let kind = from.kind.to_lowercase();
        let is_number = ["double", "float", "int", "uint"].iter().any(|it| kind.starts_with(it));
        (!is_number).then(|| Self { from: from.clone(), to })
    }

    /// A unit in the `text` itself comes before the publication's.
    fn apply(&self, text: &str) -> api::Result<f64> {
        let Self { from, to } = self;
        let Ok((number, own)) = split_number(text) else { return Ok(f64::NAN) };
        let unit = [own, &from.units, to].into_iter().find(|it| !it.is_empty()).unwrap_or(to);
        let converted = match Power::in_unit(1.0, to) {
            Ok(Power(size)) => Power::in_unit(number, unit).map(|power| power.0 / size),
            Err(_) => f64::in_unit(number, unit),
        };
        converted.map_err(|_| {
            format!("`{}` is `{text}`, and `{unit}` cannot be converted to {to}", from.name)
        })
    }
}

pub(super) struct Joined {
    pub(super) link: Link,
    pub(super) publications: Vec<Publication>,
    pub(super) inputs: Vec<(Input, Option<Conversion>)>,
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
                for (&(input, ref conversion), latest) in inputs.iter().zip(&mut latest) {
                    if let Some(at) = federate.update_time(input) {
                        let value = match conversion {
                            Some(conversion) => conversion.apply(&federate.text(input)?)?,
                            None => federate.number(input)?,
                        };
                        *latest = Some((instant(at), value));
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

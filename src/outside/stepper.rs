//! A participant that advances the run, and reads and sets values while it holds it.

use std::rc::Rc;

use gridwitness_middleware::outside::{Cause, Column, Lost};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{HostId, SimTime};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::guest::Guest;
use super::values::Access;
use crate::MarketBid;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    Advance { until_ns: u64 },
    Get { names: Vec<String>, home: Option<Vec<u32>> },
    Set { values: IndexMap<String, Value>, home: Option<Vec<u32>> },
    Finish {},
}

pub(super) struct Stepper {
    guest: Rc<Guest>,
    end: SimTime,
    price_cap: f64,
    /// When it next holds the run.
    until: SimTime,
}

impl Stepper {
    pub(super) fn new(guest: Rc<Guest>, end: SimTime, price_cap: f64) -> Self {
        Self { guest, end, price_cap, until: SimTime::ZERO }
    }

    /// Answers its requests if it holds the run at `now`, and gives the time at which it next will.
    pub(super) fn serve(
        &mut self,
        now: SimTime,
        market: &mut MarketBid,
        probe: &mut Probe,
    ) -> Result<SimTime, Lost> {
        let (guest, time_ns) = (&*self.guest, now.as_nanos());
        let time = || json!({ "type": "time", "time_ns": time_ns });
        let mut access = Access { guest, now, market, probe, price_cap: self.price_cap };
        // At time zero it has asked for nothing yet.
        let mut answer = (now > SimTime::ZERO).then(time);
        while self.until == now {
            let request = match &answer {
                Some(answer) => guest.link().ask(answer)?,
                None => guest.link().listen()?,
            };
            answer = Some(time());
            match request {
                Request::Advance { until_ns } if until_ns < time_ns => {
                    let times = format!("`until_ns` is {until_ns}, but the run is at {time_ns}");
                    return Err(guest.lost(Cause::Past, format!("sent into the past: {times}")));
                }
                Request::Advance { until_ns } => {
                    self.until = SimTime::from_nanos(until_ns).min(self.end);
                }
                Request::Finish {} => self.until = SimTime::NEVER,
                Request::Get { names, home } => {
                    let (homes, mut values) = (chosen(guest, home)?, Map::new());
                    for name in names {
                        if !values.contains_key(&name) {
                            let value = access.get(&name, &homes)?;
                            values.insert(name, value);
                        }
                    }
                    answer =
                        Some(json!({ "type": "values", "time_ns": time_ns, "values": values }));
                }
                Request::Set { values, home } => {
                    let homes = chosen(guest, home)?;
                    for (name, value) in values {
                        let column = Option::<Column<f64>>::deserialize(value)
                            .map_err(|error| guest.invalid(format!("`{name}`: {error}")))?;
                        access.set(&name, &homes, column)?;
                    }
                }
            }
        }
        Ok(self.until)
    }
}

fn chosen(guest: &Guest, positions: Option<Vec<u32>>) -> Result<Vec<HostId>, Lost> {
    match positions {
        Some(positions) => positions.into_iter().map(|position| guest.home(position)).collect(),
        None => Ok(guest.homes.clone()),
    }
}

//! The values that a stepper reads and sets.

use gridwitness_middleware::outside::{Column, Lost};
use gridwitness_power_sim::engine::Tick;
use gridwitness_power_sim::{Homes, Mode};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::{KILOWATT_HOUR, Power, Temperature};
use gridwitness_sim_core::{HostId, SimTime};
use serde_json::{Value, json};

use super::guest::{CELSIUS, Guest, WATTS};
use crate::{Application, MarketBid};

type HomeValue = fn(&Homes, HostId, SimTime) -> f64;
type RunValue = fn(&MarketBid, SimTime) -> Option<f64>;
type Setter = fn(&mut Homes, HostId, Temperature, &mut Tick<'_>);

const OF_A_HOME: [(&str, HomeValue); 12] = [
    ("load_w", |homes, home, _| homes.load(home).0),
    ("hvac_w", |homes, home, _| homes.hvac_power(home).0),
    ("base_load_w", |homes, home, _| homes.base_load(home).0),
    ("energy_kwh", |homes, home, now| homes.energy(home, now) / KILOWATT_HOUR),
    ("hvac_kwh", |homes, home, now| homes.hvac_energy(home, now) / KILOWATT_HOUR),
    ("air_degc", |homes, home, now| homes.air(home, now).0),
    ("mass_degc", |homes, home, now| homes.mass(home, now).0),
    ("running", |homes, home, _| homes.is_running(home).into()),
    ("heating", |homes, home, now| (homes.mode(home, now) == Mode::Heating).into()),
    ("setpoint_degc", |homes, home, now| homes.steered_setpoint(home, homes.mode(home, now)).0),
    ("cooling_base_degc", |homes, home, _| homes.base_setpoint(home, Mode::Cooling).0),
    ("heating_base_degc", |homes, home, _| homes.base_setpoint(home, Mode::Heating).0),
];

const OF_THE_RUN: [(&str, RunValue); 7] = [
    ("total_load_w", |market, _| {
        Some(market.homes().total_base_load().0 + market.homes().total_hvac_power().0)
    }),
    ("total_hvac_w", |market, _| Some(market.homes().total_hvac_power().0)),
    ("total_kwh", |market, now| Some(market.homes().total_energy(now) / KILOWATT_HOUR)),
    ("outdoor_degc", |market, _| Some(market.homes().outdoor().0)),
    ("price", |market, _| Some(market.latest_price())),
    ("wholesale_price", |market, _| market.auction_house().conditions().wholesale_price),
    ("capacity_w", |market, _| market.auction_house().conditions().capacity.map(|limit| limit.0)),
];

const SETTERS: [(&str, Setter); 3] = [
    ("setpoint_degc", |homes, home, to, tick| {
        homes.steer(home, homes.mode(home, tick.now()), to, tick);
    }),
    ("cooling_base_degc", |homes, home, to, tick| homes.reschedule(home, Some(to), None, tick)),
    ("heating_base_degc", |homes, home, to, tick| homes.reschedule(home, None, Some(to), tick)),
];

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, entry)| entry)
}

/// A run that `guest` holds at `now`.
pub(super) struct Access<'a> {
    pub(super) guest: &'a Guest,
    pub(super) now: SimTime,
    pub(super) market: &'a mut MarketBid,
    pub(super) probe: &'a mut Probe,
    pub(super) price_cap: f64,
}

impl Access<'_> {
    pub(super) fn get(&self, name: &str, homes: &[HostId]) -> Result<Value, Lost> {
        if let Some(value) = find(&OF_A_HOME, name) {
            let values = homes.iter().map(|&home| value(self.market.homes(), home, self.now));
            return Ok(json!(self.guest.floats(values)));
        }
        find(&OF_THE_RUN, name).map(|value| value(self.market, self.now).into()).ok_or_else(|| {
            let known = OF_A_HOME.iter().map(|it| it.0).chain(OF_THE_RUN.iter().map(|it| it.0));
            self.guest.invalid(format!("there is no value `{name}`; {}", suggest(name, known)))
        })
    }

    pub(super) fn set(
        &mut self,
        name: &str,
        homes: &[HostId],
        column: Option<Column<f64>>,
    ) -> Result<(), Lost> {
        let (guest, cap) = (self.guest, self.price_cap);
        if let Some(set) = find(&SETTERS, name) {
            let column = column.ok_or_else(|| guest.invalid(format!("`{name}` is null")))?;
            let degrees = guest.numbers(name, column, homes.len(), CELSIUS)?;
            self.market.intervene(self.now, self.probe, |all, tick| {
                for (&home, degrees) in homes.iter().zip(degrees) {
                    set(all, home, Temperature(degrees), tick);
                }
            });
            return Ok(());
        }
        let single = |range| -> Result<_, Lost> {
            column.map(|column| Ok(guest.numbers(name, column, 1, range)?[0])).transpose()
        };
        let imposed = self.market.auction_house_mut().imposed();
        match name {
            "wholesale_price" => imposed.wholesale_price = single(-cap..=cap)?,
            "capacity_w" => imposed.capacity = single(WATTS)?.map(Power),
            _ => {
                let known = SETTERS.iter().map(|it| it.0).chain(["wholesale_price", "capacity_w"]);
                let nearest = suggest(name, known);
                return Err(guest.invalid(format!("`{name}` cannot be set; {nearest}")));
            }
        }
        Ok(())
    }
}

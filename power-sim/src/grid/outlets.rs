//! Where on the feeder each home is plugged in.

use std::collections::HashMap;

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid, PerHost};
use indexmap::IndexMap;

use crate::feeder::{Complex, Feeder, Outlet};

const UNPLACED: u32 = u32::MAX;

/// The homes' outlets. All the homes at one place share one, so a solve does not grow with them.
#[derive(Clone, Debug)]
pub(super) struct Outlets {
    /// Each home's position in `places`.
    homes: PerHost<u32>,
    places: Vec<Place>,
    /// The volt-amperes that go with each watt.
    per_watt: Complex,
}

#[derive(Clone, Debug)]
struct Place {
    outlet: Outlet,
    homes: u32,
    watts: f64,
}

impl Outlets {
    /// Deals each group in `wanted` round its places. An error's key is one of `wanted`.
    pub(super) fn deal(
        wanted: &IndexMap<String, Vec<String>>,
        (hosts, homes): (&Hosts, HostRange),
        vars_per_watt: f64,
        feeder: &mut Feeder,
    ) -> Result<Self, Invalid> {
        let (mut places, mut known, mut hands) = (Vec::new(), HashMap::new(), Vec::new());
        for (name, written) in wanted {
            let members = select(name, hosts, homes).map_err(|invalid| invalid.under(name))?;
            Invalid::unless(!written.is_empty(), "", "has no place", "list one, such as \"bus.A\"")
                .map_err(|invalid| invalid.under(name))?;
            let mut round = Vec::new();
            for (index, text) in written.iter().enumerate() {
                let key = text.trim().to_lowercase();
                if !known.contains_key(&key) {
                    let outlet = attach(text, feeder)
                        .map_err(|invalid| invalid.under(&index.to_string()).under(name))?;
                    known.insert(key.clone(), places.len() as u32);
                    places.push(Place { outlet, homes: 0, watts: 0.0 });
                }
                round.push(known[&key]);
            }
            hands.push((hosts.find(name).is_some(), members, round));
        }

        // A home's own entry overrides its group's, wherever it is written.
        hands.sort_by_key(|&(is_one_home, ..)| is_one_home);
        let mut homes = PerHost::filled(homes, UNPLACED);
        for (_, members, round) in &hands {
            members.iter().zip(round.iter().cycle()).for_each(|(home, &at)| homes[home] = at);
        }
        for (home, &at) in homes.iter() {
            let place = places.get_mut(at as usize).ok_or_else(|| {
                let problem = format!("gives the home `{}` no place", hosts.name(home));
                Invalid::new(
                    "",
                    problem,
                    "add its group, as in `homes.GROUP = [\"bus.A\", \"bus.B\"]`",
                )
            })?;
            place.homes += 1;
        }
        Ok(Self { homes, places, per_watt: Complex::new(1.0, vars_per_watt) })
    }

    pub(super) fn of(&self, home: HostId) -> Outlet {
        self.places[self.homes[home] as usize].outlet
    }

    /// Each outlet that has homes, and how many.
    pub(super) fn occupied(&self) -> impl Iterator<Item = (Outlet, u32)> {
        self.places.iter().filter(|place| place.homes > 0).map(|place| (place.outlet, place.homes))
    }

    pub(super) fn per_watt(&self) -> Complex {
        self.per_watt
    }

    /// Puts each home's `load` on `feeder`, and returns their sum.
    pub(super) fn draw(&mut self, feeder: &mut Feeder, load: impl Fn(HostId) -> Power) -> Power {
        self.places.iter_mut().for_each(|place| place.watts = 0.0);
        for (home, &at) in self.homes.iter() {
            self.places[at as usize].watts += load(home).0;
        }
        for place in &self.places {
            feeder.set_outlet(place.outlet, self.per_watt * place.watts);
        }
        Power(self.places.iter().map(|place| place.watts).sum())
    }

    /// Puts `total` on `feeder`, an equal share for each home.
    pub(super) fn share(&self, feeder: &mut Feeder, total: Power) {
        let each = self.per_watt * total.0 / self.homes.hosts().len() as f64;
        for place in &self.places {
            feeder.set_outlet(place.outlet, each * f64::from(place.homes));
        }
    }
}

fn select(name: &str, hosts: &Hosts, homes: HostRange) -> Result<HostRange, Invalid> {
    let selected =
        hosts.select(name).filter(|found| found.is_empty() || homes.contains(found.first()));
    selected.ok_or_else(|| {
        let help = format!("name a group of [homes], or a home among {}", hosts.outline());
        Invalid::new("", "is neither a group nor a home", help)
    })
}

/// Makes an outlet at "bus", "bus.A" or, as OpenDSS writes it, "bus.1".
fn attach(text: &str, feeder: &mut Feeder) -> Result<Outlet, Invalid> {
    let Some((bus, phase)) = text.split_once('.') else { return feeder.attach(text.trim(), None) };
    let phase = match phase.trim() {
        "A" | "a" | "1" => 1,
        "B" | "b" | "2" => 2,
        "C" | "c" | "3" => 3,
        other => {
            let help = format!("write \"{bus}.A\", B or C, or \"{bus}\" for all of its phases");
            return Err(Invalid::new("", format!("has `{other}` for a phase"), help));
        }
    };
    feeder.attach(bus.trim(), Some(phase))
}

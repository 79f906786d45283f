//! Gives each home its place on the feeder, from `feeder.homes` and the table `feeder.places`.

use std::collections::{HashMap, HashSet};

use gridwitness_sim_core::table::{Cell, Table};
use gridwitness_sim_core::{Diagnostic, HostRange, Hosts, Inputs, Invalid, PerHost, Source};

use super::GridSettings;
use super::outlets::{Outlets, Place};
use crate::feeder::{Complex, Feeder, Outlet, vars_per_watt};

const UNPLACED: u32 = u32::MAX;

struct Dealer<'a> {
    hosts: &'a Hosts,
    homes: HostRange,
    feeder: &'a mut Feeder,
    /// The vars with each watt, for homes that have no power factor of their own.
    lag: f64,
    places: Vec<Place>,
    /// Positions in `places`, by how they were written and the bits of their vars per watt.
    known: HashMap<(String, u64), u32>,
    hands: Vec<Hand>,
}

/// Homes, and the places that they are dealt round.
struct Hand {
    is_one_home: bool,
    members: HostRange,
    round: Vec<u32>,
}

/// Makes the homes' outlets on `feeder`. An error's key is one of `settings`.
pub(super) fn deal(
    settings: &GridSettings,
    (hosts, homes): (&Hosts, HostRange),
    inputs: &Inputs,
    feeder: &mut Feeder,
) -> Result<Outlets, Invalid> {
    let lag = lag_of("power_factor", settings.power_factor)?;
    let hvac_lag =
        settings.hvac_power_factor.map(|it| lag_of("hvac_power_factor", it)).transpose()?;
    let (places, known, hands) = Default::default();
    let mut dealer = Dealer { hosts, homes, feeder, lag, places, known, hands };
    if let Some(file) = &settings.places {
        dealer.read_table(&inputs.read("places", file)?)?;
    }
    for (name, written) in &settings.homes {
        dealer.read_list(name, written).map_err(|invalid| invalid.under(name).under("homes"))?;
    }
    let homes = dealer.seat(if settings.places.is_some() { "places" } else { "homes" })?;
    Ok(Outlets { homes, places: dealer.places, per_watt: Complex::new(1.0, lag), hvac_lag })
}

impl Dealer<'_> {
    fn read_list(&mut self, name: &str, written: &[String]) -> Result<(), Invalid> {
        let mut hand = self.hand(name)?;
        Invalid::unless(!written.is_empty(), "", "has no place", "list one, such as \"bus.A\"")?;
        for (index, text) in written.iter().enumerate() {
            let place = self.place(text, self.lag);
            hand.round.push(place.map_err(|invalid| invalid.under(&index.to_string()))?);
        }
        self.hands.push(hand);
        Ok(())
    }

    fn read_table(&mut self, source: &Source) -> Result<(), Diagnostic> {
        let table = Table::read(source, &["home", "place", "power_factor"])?;
        let find = |name| Ok::<_, Diagnostic>(table.find_with(name, |_| false)?.map(|it| it.index));
        let need = |name| find(name)?.ok_or_else(|| table.lacks(name));
        let (homes, places, factors) = (need("home")?, need("place")?, find("power_factor")?);
        let mut named = HashSet::new();
        for row in table.rows() {
            let (home, place) = (row.cell(homes), row.cell(places));
            let mut hand = self.hand(&home.text()).map_err(blame(home))?;
            if !named.insert(home.text()) {
                let error = home.error(format!("`{}` has a place already", home.text()));
                return Err(error.help("give each home one row"));
            }
            let lag = match factors.map(|column| row.cell(column)).filter(|it| !it.is_empty()) {
                Some(cell) => lag_of("", plain_number(cell)?).map_err(blame(cell))?,
                None => self.lag,
            };
            hand.round.push(self.place(&place.text(), lag).map_err(blame(place))?);
            self.hands.push(hand);
        }
        Ok(())
    }

    /// The group or home called `name`, as yet with no place.
    fn hand(&self, name: &str) -> Result<Hand, Invalid> {
        let are_homes = |found: &HostRange| found.is_empty() || self.homes.contains(found.first());
        let members = self.hosts.select(name).filter(are_homes).ok_or_else(|| {
            let help = format!("name a group of [homes], or a home among {}", self.hosts.outline());
            Invalid::new("", "is neither a group nor a home", help)
        })?;
        Ok(Hand { is_one_home: self.hosts.find(name).is_some(), members, round: Vec::new() })
    }

    /// The position of a place, which gets its outlet when it is first named.
    fn place(&mut self, text: &str, lag: f64) -> Result<u32, Invalid> {
        let key = (text.trim().to_lowercase(), lag.to_bits());
        if let Some(&at) = self.known.get(&key) {
            return Ok(at);
        }
        let at = self.places.len() as u32;
        self.places.push(Place::new(attach(text.trim(), self.feeder)?, lag));
        self.known.insert(key, at);
        Ok(at)
    }

    /// Each home's position in `places`. A home that has none is the fault of the setting `key`.
    fn seat(&mut self, key: &str) -> Result<PerHost<u32>, Invalid> {
        // A home's own entry overrides its group's, wherever it is written.
        self.hands.sort_by_key(|hand| hand.is_one_home);
        let mut seats = PerHost::filled(self.homes, UNPLACED);
        for Hand { members, round, .. } in &self.hands {
            members.iter().zip(round.iter().cycle()).for_each(|(home, &at)| seats[home] = at);
        }
        for (home, &at) in seats.iter() {
            let place = self.places.get_mut(at as usize).ok_or_else(|| {
                let problem = format!("gives the home `{}` no place", self.hosts.name(home));
                Invalid::new(
                    key,
                    problem,
                    "add its group, as in `homes.GROUP = [\"bus.A\", \"bus.B\"]`",
                )
            })?;
            place.homes += 1;
        }
        Ok(seats)
    }
}

fn lag_of(key: &str, power_factor: f64) -> Result<f64, Invalid> {
    vars_per_watt(power_factor).ok_or_else(|| {
        Invalid::new(key, "must be from -1 to 1, and not zero", "try 0.95; a negative one leads")
    })
}

fn plain_number(cell: Cell<'_>) -> Result<f64, Diagnostic> {
    match cell.number()? {
        (number, "") => Ok(number),
        (_, rest) => Err(cell.error(format!("a power factor has no `{rest}`")).help("try 0.95")),
    }
}

/// Makes a fault that has no key into one of `cell`.
fn blame(cell: Cell<'_>) -> impl Fn(Invalid) -> Diagnostic {
    move |invalid| cell.error(format!("`{}` {}", cell.text(), invalid.problem)).help(invalid.help)
}

/// Makes an outlet at "bus", "bus.A" or, as OpenDSS writes it, "bus.1".
fn attach(text: &str, feeder: &mut Feeder) -> Result<Outlet, Invalid> {
    // GridLAB-D allows a dot in a name.
    let Some((bus, phase)) = text.rsplit_once('.').filter(|_| !feeder.has_bus(text)) else {
        return feeder.attach(text, None);
    };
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

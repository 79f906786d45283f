//! The outlets that the homes draw from, and who has which, by `feeder.homes`, `places` and `populate`.

use std::collections::{HashMap, HashSet};

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::table::{Cell, Table};
use gridwitness_sim_core::{
    Diagnostic, HostId, HostRange, Hosts, Inputs, Invalid, PerHost, Source,
};

use super::{GridSettings, populate};
use crate::feeder::{Complex, Feeder, Outlet, vars_per_watt};
use crate::homes::voltage::{Parts, UsualVars, add_parts};

/// Homes with one place and power factor share an outlet, so a solve does not grow with them.
#[derive(Clone, Debug)]
pub(super) struct Outlets {
    /// Each home's position in `places`.
    homes: PerHost<u32>,
    places: Vec<Place>,
    /// The volt-amperes that go with each watt, unless a home has a power factor of its own.
    pub(super) per_watt: Complex,
    /// The vars that go with each watt of a compressor, if not those of the rest.
    hvac_ratio: Option<f64>,
}

#[derive(Clone, Debug)]
struct Place {
    outlet: Outlet,
    per_watt: Complex,
    homes: u32,
    load: Parts,
}

impl Outlets {
    pub(super) fn of(&self, home: HostId) -> Outlet {
        self.places[self.homes[home] as usize].outlet
    }

    /// Each outlet that has homes, and how many.
    pub(super) fn occupied(&self) -> impl Iterator<Item = (Outlet, u32)> {
        self.places.iter().filter(|place| place.homes > 0).map(|place| (place.outlet, place.homes))
    }

    /// Puts each home's `load` on `feeder`.
    pub(super) fn draw(&mut self, feeder: &mut Feeder, load: impl Fn(HostId, UsualVars) -> Parts) {
        self.places.iter_mut().for_each(|place| place.load = Parts::default());
        for (home, &at) in self.homes.iter() {
            let place = &mut self.places[at as usize];
            let base_load = place.per_watt.im;
            let usual = UsualVars { base_load, compressor: self.hvac_ratio.unwrap_or(base_load) };
            place.load = add_parts(place.load, load(home, usual));
        }
        self.places.iter().for_each(|place| feeder.set_outlet_parts(place.outlet, place.load));
    }

    /// The watts that they draw in the solution that `feeder` holds.
    pub(super) fn power(&self, feeder: &Feeder) -> f64 {
        self.places.iter().map(|place| feeder.outlet_power(place.outlet).re).sum()
    }

    /// Puts `total` on `feeder`, an equal share for each home that has power.
    pub(super) fn share(&self, feeder: &mut Feeder, total: Power) {
        let supplied = self.occupied().filter(|&(outlet, _)| feeder.has_power_at(outlet));
        let homes = supplied.map(|(_, homes)| homes).sum::<u32>().max(1);
        for place in &self.places {
            let each = place.per_watt * total.0 / f64::from(homes);
            feeder.set_outlet(place.outlet, each * f64::from(place.homes));
        }
    }
}

const UNPLACED: u32 = u32::MAX;

struct Assigner<'a> {
    hosts: &'a Hosts,
    homes: HostRange,
    feeder: &'a mut Feeder,
    /// The vars with each watt, for homes that have no power factor of their own.
    ratio: f64,
    places: Vec<Place>,
    /// Positions in `places`, by how they were written and the bits of their vars per watt.
    known: HashMap<(String, u64), u32>,
    assignments: Vec<Assignment>,
}

/// Homes, and the places that they are assigned to in turn.
struct Assignment {
    is_one_home: bool,
    members: HostRange,
    places: Vec<u32>,
}

/// Makes the homes' outlets on `feeder`. Those that have no place share the `vacant` ones, by
/// their weights. An error's key is one of `settings`.
pub(super) fn assign(
    settings: &GridSettings,
    (hosts, homes): (&Hosts, HostRange),
    inputs: &Inputs,
    feeder: &mut Feeder,
    vacant: &[(Outlet, f64)],
) -> Result<Outlets, Invalid> {
    let ratio = reactive_ratio("power_factor", settings.power_factor)?;
    let hvac_ratio =
        settings.hvac_power_factor.map(|it| reactive_ratio("hvac_power_factor", it)).transpose()?;
    let (places, known, assignments) = Default::default();
    let mut assigner = Assigner { hosts, homes, feeder, ratio, places, known, assignments };
    if let Some(file) = &settings.places {
        assigner.read_table(&inputs.read("places", file)?)?;
    }
    for (name, written) in &settings.homes {
        assigner.read_list(name, written).map_err(|invalid| invalid.under(name).under("homes"))?;
    }
    let homes =
        assigner.resolve(if settings.places.is_some() { "places" } else { "homes" }, vacant)?;
    Ok(Outlets { homes, places: assigner.places, per_watt: Complex::new(1.0, ratio), hvac_ratio })
}

impl Assigner<'_> {
    fn read_list(&mut self, name: &str, written: &[String]) -> Result<(), Invalid> {
        let mut assignment = self.assignment(name)?;
        Invalid::unless(!written.is_empty(), "", "has no place", "list one, such as \"bus.A\"")?;
        for (index, text) in written.iter().enumerate() {
            let place = self.place(text, self.ratio);
            assignment.places.push(place.map_err(|invalid| invalid.under(&index.to_string()))?);
        }
        self.assignments.push(assignment);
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
            let mut assignment = self.assignment(&home.text()).map_err(at_cell(home))?;
            if !named.insert(home.text()) {
                let error = home.error(format!("`{}` has a place already", home.text()));
                return Err(error.help("give each home one row"));
            }
            let ratio = match factors.map(|column| row.cell(column)).filter(|it| !it.is_empty()) {
                Some(cell) => reactive_ratio("", plain_number(cell)?).map_err(at_cell(cell))?,
                None => self.ratio,
            };
            assignment.places.push(self.place(&place.text(), ratio).map_err(at_cell(place))?);
            self.assignments.push(assignment);
        }
        Ok(())
    }

    /// The group or home called `name`, as yet with no place.
    fn assignment(&self, name: &str) -> Result<Assignment, Invalid> {
        let are_homes = |found: &HostRange| found.is_empty() || self.homes.contains(found.first());
        let members = self.hosts.select(name).filter(are_homes).ok_or_else(|| {
            let help = format!("name a group of [homes], or a home among {}", self.hosts.outline());
            Invalid::new("", "is neither a group nor a home", help)
        })?;
        Ok(Assignment { is_one_home: self.hosts.find(name).is_some(), members, places: Vec::new() })
    }

    /// The position of a place, which gets its outlet when it is first named.
    fn place(&mut self, text: &str, ratio: f64) -> Result<u32, Invalid> {
        let key = (text.trim().to_lowercase(), ratio.to_bits());
        if let Some(&at) = self.known.get(&key) {
            return Ok(at);
        }
        let at = self.places.len() as u32;
        let (outlet, per_watt) = (attach(text.trim(), self.feeder)?, Complex::new(1.0, ratio));
        self.places.push(Place { outlet, per_watt, homes: 0, load: Parts::default() });
        self.known.insert(key, at);
        Ok(at)
    }

    /// Each home's position in `places`. A home that has none is the fault of the setting `key`.
    fn resolve(&mut self, key: &str, vacant: &[(Outlet, f64)]) -> Result<PerHost<u32>, Invalid> {
        // A home's own entry overrides its group's, wherever it is written.
        self.assignments.sort_by_key(|assignment| assignment.is_one_home);
        let mut positions = PerHost::filled(self.homes, UNPLACED);
        for Assignment { members, places, .. } in &self.assignments {
            members.iter().zip(places.iter().cycle()).for_each(|(home, &at)| positions[home] = at);
        }
        let unplaced = Vec::from_iter(positions.iter_mut().filter(|(_, at)| **at == UNPLACED));
        let weights = Vec::from_iter(vacant.iter().map(|&(_, weight)| weight));
        for (turn, (_, at)) in
            populate::apportion(&weights, unplaced.len()).into_iter().zip(unplaced)
        {
            *at = (self.places.len() + turn) as u32;
        }
        let (per_watt, load) = (Complex::new(1.0, self.ratio), Parts::default());
        self.places.extend(vacant.iter().map(|&(outlet, _)| Place {
            outlet,
            per_watt,
            homes: 0,
            load,
        }));
        for (home, &at) in positions.iter() {
            let place = self.places.get_mut(at as usize).ok_or_else(|| {
                let problem = format!("gives the home `{}` no place", self.hosts.name(home));
                let help = "add its group, as in `homes.GROUP = [\"bus.A\", \"bus.B\"]`, or set `populate`";
                Invalid::new(key, problem, help)
            })?;
            place.homes += 1;
        }
        Ok(positions)
    }
}

fn reactive_ratio(key: &str, power_factor: f64) -> Result<f64, Invalid> {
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
fn at_cell(cell: Cell<'_>) -> impl Fn(Invalid) -> Diagnostic {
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

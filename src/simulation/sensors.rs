//! Sites that report the state of the run, for checks to sample. They only read.

use std::panic::Location;
use std::sync::LazyLock;

use gridwitness_power_sim::Homes;
use gridwitness_power_sim::grid::PowerFlow;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{
    Field, FieldValue, Probe, Record, Site, SiteId, SiteKind, Symbol,
};
use gridwitness_sim_core::{Diagnostic, Duration, HostId, SimTime};
use gridwitness_verifier::Mapping;
use gridwitness_verifier::specification::Specification;

use super::Application;
use super::catalogue::{Entry, Found};
use super::recorder::rounded;

/// The part of a key that tells homes apart, and the field that gives it.
const HOME_KEY: [&str; 2] = ["home", "host"];
/// The field of a site that has one quantity.
const VALUE: &str = "value";

/// Each field of a site, and its quantity.
const GRID: &[(&str, &str)] = &[
    ("outdoor_degc", "outdoor_degc"),
    ("outdoor_degf", "outdoor_degf"),
    ("total_kw", "total_load_kw"),
];
const HOME: &[(&str, &str)] = &[
    ("air_degc", "air_degc"),
    ("air_degf", "air_degf"),
    ("setpoint_degc", "thermostat_degc"),
    ("setpoint_degf", "thermostat_degf"),
    ("hvac_kw", "hvac_kw"),
];

/// The catalogue's names for what `Grid::solved` calls `source_kw`, with their expressions.
const FEEDER_LOAD: [(&str, &str); 2] =
    [("feeder_load_kw", "source_kw"), ("feeder_load_w", "source_kw * 1000")];

/// The sites that every run has, at which the homes, their weather and their feeder are sampled.
static FIXED: LazyLock<Vec<Site>> = LazyLock::new(|| {
    let mut probe = Probe::default();
    Sensor::expose_both(&mut probe);
    PowerFlow::expose(&mut probe);
    probe.sites().to_vec()
});

/// Each name that a fixed site gives, with that site and the expression that reads it there.
fn fixed_values() -> impl Iterator<Item = (&'static str, &'static Site, &'static str)> {
    FIXED.iter().flat_map(|site| {
        let fields = site.fields.iter().map(|field| field.name).filter(|&it| it != HOME_KEY[1]);
        let load = FEEDER_LOAD.into_iter().filter(|_| site.method == "solved");
        fields.map(|name| (name, name)).chain(load).map(move |(name, value)| (name, site, value))
    })
}

/// Every name that a check of `A` can read with no entry in its mapping.
pub(crate) fn names<A: Application>() -> Vec<String> {
    fixed_values().map(|(name, ..)| name.to_owned()).chain(Entry::<A>::names()).collect()
}

pub(super) struct Sensors<A: Application> {
    grid: Sensor,
    home: Sensor,
    /// A site for each quantity that a check reads, and that no fixed site gives.
    named: Vec<(SiteId, Entry<A>)>,
    interval: Duration,
    next: SimTime,
}

impl<A: Application> Sensors<A> {
    /// Sensors that are read at time zero, and then after each `interval`.
    pub(super) fn new(interval: Duration, probe: &mut Probe) -> Self {
        let [grid, home] = Sensor::expose_both(probe);
        Self { grid, home, named: Vec::new(), interval, next: SimTime::ZERO }
    }

    /// Has `mapping` sample each of the [`names`] that `specification` reads and no entry gives.
    pub(super) fn complete(
        &mut self,
        mapping: &mut Mapping,
        specification: &Specification,
        application: &A,
        probe: &mut Probe,
    ) -> Result<(), Diagnostic> {
        let is_property = matches!(specification, Specification::Property(_));
        for name in specification.values() {
            if mapping.samples().any(|sampled| sampled == name) {
                continue;
            }
            let file = mapping.source_name();
            let refuse = |problem: String, help: &str| {
                Err(specification.locate(Diagnostic::new(problem).help(help)))
            };
            let (site, value) = match fixed_values().find(|(fixed, ..)| fixed == name) {
                Some((_, site, value)) => (site, value),
                None => match Entry::find(name, application) {
                    // A guard needs a value such as the price as it is now, not at the last reading.
                    Ok(Entry::Application(_)) if !is_property => {
                        let problem =
                            format!("only a property can read `{name}` with no sample in {file}");
                        return refuse(problem, "add a [[sample]] at the site where it changes");
                    }
                    Ok(entry) => {
                        let site = self.site_of(name, entry, probe);
                        (&probe.sites()[site.0 as usize], VALUE)
                    }
                    Err(_) => {
                        let known = names::<A>();
                        let hint = suggest(
                            name,
                            mapping.samples().chain(known.iter().map(String::as_str)),
                        );
                        return refuse(
                            format!("`{name}` is no quantity, and no sample of {file}"),
                            &hint,
                        );
                    }
                },
            };
            let [part, host] = HOME_KEY;
            let keys =
                Vec::from_iter(site.fields.iter().any(|it| it.name == host).then_some(HOME_KEY));
            if !keys.is_empty() && !mapping.parts().iter().any(|it| it == part) {
                let problem =
                    format!("each home has its own `{name}`, but {file} has no part `{part}`");
                return refuse(problem, "add the part to its `instance`");
            }
            mapping.add_sample(name, site, value, &keys);
        }
        Ok(())
    }

    fn site_of(&mut self, name: &str, entry: Entry<A>, probe: &mut Probe) -> SiteId {
        let mut sites = self.named.iter().map(|&(site, _)| site);
        sites.find(|site| probe.sites()[site.0 as usize].method == name).unwrap_or_else(|| {
            let site = expose(Symbol::new(name).as_str(), entry.is_of_each_home(), &[VALUE], probe);
            self.named.push((site, entry));
            site
        })
    }

    /// Never, if no check listens.
    pub(super) fn next_time(&self, probe: &Probe) -> SimTime {
        let is_heard = [&self.grid, &self.home].iter().any(|it| probe.is_selected(it.site));
        if is_heard || !self.named.is_empty() { self.next } else { SimTime::NEVER }
    }

    /// Passes the sites at [`Self::next_time`]. Values are rounded, so that a setpoint of 72 °F
    /// compares equal to 72 after its trip through Celsius.
    pub(super) fn read(&mut self, application: &A, probe: &mut Probe) {
        let (now, homes) = (self.next, &application.districts());
        self.next = now + self.interval;
        probe.set_time(now);
        let mut pass = |site, is_of_each_home, read: &dyn Fn(HostId, &mut Record<'_>)| {
            let count = if is_of_each_home { usize::MAX } else { 1 };
            for home in homes.hosts().iter().take(if probe.is_selected(site) { count } else { 0 }) {
                probe.hit(site, |record| {
                    if is_of_each_home {
                        record.put([home.word()]);
                    }
                    read(home, record);
                });
            }
        };
        for (Sensor { site, quantities }, is_of_each_home) in
            [(&self.grid, false), (&self.home, true)]
        {
            pass(*site, is_of_each_home, &|home, record| {
                for quantity in quantities {
                    record.put([quantity.read_all(homes, home, now).map(rounded).word()]);
                }
            });
        }
        for (site, entry) in &self.named {
            let read = entry.reader(application, now);
            pass(*site, entry.is_of_each_home(), &|home, record| {
                record.put([read(home).map(rounded).word()]);
            });
        }
    }
}

/// A site with several quantities, which one expression of a mapping can combine.
struct Sensor {
    site: SiteId,
    quantities: Vec<Found<Homes>>,
}

impl Sensor {
    fn expose_both(probe: &mut Probe) -> [Self; 2] {
        [("grid", false, GRID), ("home", true, HOME)].map(|(method, is_of_each_home, values)| {
            let (fields, quantities): (Vec<_>, _) =
                values.iter().map(|&(field, quantity)| (field, Found::of_homes(quantity))).unzip();
            Self { site: expose(method, is_of_each_home, &fields, probe), quantities }
        })
    }
}

#[track_caller]
fn expose(
    method: &'static str,
    is_of_each_home: bool,
    values: &[&'static str],
    probe: &mut Probe,
) -> SiteId {
    let key = is_of_each_home.then_some(Field::of::<HostId>(HOME_KEY[1]));
    let fields = key.into_iter().chain(values.iter().copied().map(Field::of::<f64>)).collect();
    let (kind, location) = (SiteKind::Execution, Location::caller());
    probe.expose(Site { kind, type_name: "Sensors", method, caller: None, fields, location })
}

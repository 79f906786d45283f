//! Sites that report the state of the run, for checks to sample. They only read.

use std::panic::Location;
use std::sync::LazyLock;

use gridwitness_power_sim::grid::PowerFlow;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Site, SiteId, SiteKind, Symbol};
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
type Values = &'static [(&'static str, &'static str)];

const GRID: Values = &[
    ("outdoor_degc", "outdoor_degc"),
    ("outdoor_degf", "outdoor_degf"),
    ("total_kw", "total_load_kw"),
];
const HOME: Values = &[
    ("air_degc", "air_degc"),
    ("air_degf", "air_degf"),
    ("setpoint_degc", "thermostat_degc"),
    ("setpoint_degf", "thermostat_degf"),
    ("hvac_kw", "hvac_kw"),
];

/// The method of each sensor that every run has, whether it is passed for each home, and its fields.
const FIXED_SENSORS: [(&str, bool, Values); 2] = [("grid", false, GRID), ("home", true, HOME)];

/// The catalogue's names for what `Grid::solved` calls `source_kw`, with their expressions.
const FEEDER_LOAD: [(&str, &str); 2] =
    [("feeder_load_kw", "source_kw"), ("feeder_load_w", "source_kw * 1000")];

/// The sites that every run has, at which the homes, their weather and their feeder are sampled.
static FIXED: LazyLock<Vec<Site>> = LazyLock::new(|| {
    let mut probe = Probe::default();
    for (method, is_of_each_home, values) in FIXED_SENSORS {
        expose(method, is_of_each_home, values.iter().map(|&(field, _)| field), &mut probe);
    }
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
    /// The fixed ones, and then one for each other quantity that a check reads.
    all: Vec<Sensor<A>>,
    interval: Duration,
    next: SimTime,
}

impl<A: Application> Sensors<A> {
    /// Sensors that are read at time zero, and then after each `interval`.
    pub(super) fn new(interval: Duration, probe: &mut Probe) -> Self {
        let all = FIXED_SENSORS.map(|(method, is_of_each_home, values)| {
            let site =
                expose(method, is_of_each_home, values.iter().map(|&(field, _)| field), probe);
            let quantities = values.iter().map(|(_, name)| Entry::Homes(Found::of_homes(name)));
            Sensor { site, is_of_each_home, quantities: quantities.collect() }
        });
        Self { all: all.into(), interval, next: SimTime::ZERO }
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
        let mut sites = self.all.iter().map(|sensor| sensor.site);
        sites.find(|site| probe.sites()[site.0 as usize].method == name).unwrap_or_else(|| {
            let is_of_each_home = entry.is_of_each_home();
            let site = expose(Symbol::new(name).as_str(), is_of_each_home, [VALUE], probe);
            self.all.push(Sensor { site, is_of_each_home, quantities: vec![entry] });
            site
        })
    }

    /// Never, if no check listens.
    pub(super) fn next_time(&self, probe: &Probe) -> SimTime {
        let is_heard = self.all.iter().any(|sensor| probe.is_selected(sensor.site));
        if is_heard { self.next } else { SimTime::NEVER }
    }

    /// Passes the sites at [`Self::next_time`].
    pub(super) fn read(&mut self, application: &A, probe: &mut Probe) {
        let now = self.next;
        self.next = now + self.interval;
        probe.set_time(now);
        self.all.iter().for_each(|sensor| sensor.read(application, now, probe));
    }
}

/// A site, and the quantity in each of its fields.
struct Sensor<A: Application> {
    site: SiteId,
    is_of_each_home: bool,
    quantities: Vec<Entry<A>>,
}

impl<A: Application> Sensor<A> {
    /// Rounds, so that a setpoint of 72 °F compares equal to 72 after its trip through Celsius.
    fn read(&self, application: &A, now: SimTime, probe: &mut Probe) {
        if !probe.is_selected(self.site) {
            return;
        }
        let readers = Vec::from_iter(self.quantities.iter().map(|it| it.reader(application, now)));
        let homes = application.districts().hosts();
        for home in homes.iter().take(if self.is_of_each_home { homes.len() } else { 1 }) {
            probe.hit(self.site, |record| {
                if self.is_of_each_home {
                    record.put([home.word()]);
                }
                readers.iter().for_each(|read| record.put([read(home).map(rounded).word()]));
            });
        }
    }
}

#[track_caller]
fn expose(
    method: &'static str,
    is_of_each_home: bool,
    values: impl IntoIterator<Item = &'static str>,
    probe: &mut Probe,
) -> SiteId {
    let key = is_of_each_home.then_some(Field::of::<HostId>(HOME_KEY[1]));
    let fields = key.into_iter().chain(values.into_iter().map(Field::of::<f64>)).collect();
    let (kind, location) = (SiteKind::Execution, Location::caller());
    probe.expose(Site { kind, type_name: "Sensors", method, caller: None, fields, location })
}

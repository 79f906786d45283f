//! What a run of any application can publish.

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::{HostId, Hosts, Invalid};

use crate::scenario::Publications;
use crate::simulation::catalogue::Found;

const HOME: &str = "{home}";

/// A global key, and what is published under it.
pub(crate) struct Publication {
    /// Its setting below `helics.publish`.
    setting: Vec<String>,
    pub(super) key: String,
    pub(super) unit: &'static str,
    /// What is read as each round begins, and at which home. The application publishes any other.
    pub(super) quantity: Option<(Found<Homes>, HostId)>,
}

impl Publication {
    /// One that the application makes at times of its own.
    pub(crate) fn new(setting: &str, key: String, unit: &'static str) -> Self {
        Self { setting: vec![setting.to_owned()], key, unit, quantity: None }
    }

    fn of(setting: &[&str], key: String, quantity: &str, home: HostId) -> Self {
        let (setting, found) = (setting.iter().map(|&it| it.to_owned()), Found::of_homes(quantity));
        let unit = found.conversion.unit;
        Self { setting: setting.collect(), key, unit, quantity: Some((found, home)) }
    }
}

/// The application's `own` publications, and then those that `settings` name.
pub(super) fn plan(
    own: Vec<Publication>,
    settings: &Publications,
    homes: &Homes,
    hosts: &Hosts,
) -> Result<Vec<Publication>, Invalid> {
    let (mut plan, first) = (own, homes.hosts().first());
    for (setting, key, quantity) in [
        ("load", &settings.load, "total_load_kw"),
        ("hvac_load", &settings.hvac_load, "total_hvac_kw"),
        ("outdoor", &settings.outdoor, "outdoor_degc"),
        ("feeder_load", &settings.feeder_load, "feeder_load_kw"),
        ("lowest_voltage", &settings.lowest_voltage, "lowest_voltage_pu"),
        ("highest_voltage", &settings.highest_voltage, "highest_voltage_pu"),
    ] {
        plan.extend(key.clone().map(|key| Publication::of(&[setting], key, quantity, first)));
    }
    for (name, keys) in &settings.homes {
        let chosen = hosts.select(name);
        let chosen = chosen.filter(|range| range.iter().all(|host| homes.hosts().contains(host)));
        let chosen = chosen.ok_or_else(|| {
            let help = format!("the hosts are {}", hosts.outline());
            Invalid::new("", "is not a home or a group of homes", help).under(name).under("homes")
        })?;
        for home in chosen.iter() {
            for (setting, key, quantity) in [
                ("load", &keys.load, "load_kw"),
                ("air", &keys.air, "air_degc"),
                ("voltage", &keys.voltage, "voltage_pu"),
            ] {
                let key = key.as_ref().map(|key| key.replace(HOME, &hosts.name(home).to_string()));
                plan.extend(
                    key.map(|it| Publication::of(&["homes", name, setting], it, quantity, home)),
                );
            }
        }
    }
    let mut keys = std::collections::HashSet::new();
    for Publication { setting, key, quantity, .. } in &plan {
        let needs_feeder = quantity.as_ref().is_some_and(|(found, _)| found.quantity.needs_feeder);
        let (problem, help) = match () {
            _ if key.trim().is_empty() => ("is empty".to_owned(), "try \"town/load\""),
            _ if needs_feeder && homes.grid().is_none() => {
                ("needs a feeder".to_owned(), "name one in `feeder.file`")
            }
            _ if keys.insert(key) => continue,
            _ => (
                format!("publishes `{key}` a second time"),
                "give each its own key; for a group, put {home} in it",
            ),
        };
        return Err(setting.iter().rfold(Invalid::new("", problem, help), |it, key| it.under(key)));
    }
    Ok(plan)
}

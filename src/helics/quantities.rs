//! What a run can publish.

use std::collections::HashSet;

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::{HostId, Hosts, Invalid, SimTime};

use super::Publications;

const HOME: &str = "{home}";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Load,
    HvacLoad,
    Price,
    Outdoor,
    FeederLoad,
    LowestVoltage,
    HighestVoltage,
    HomeLoad(HostId),
    Air(HostId),
    Voltage(HostId),
}

impl Quantity {
    /// As HELICS spells it.
    pub(super) fn unit(self) -> &'static str {
        match self {
            Self::Load | Self::HvacLoad | Self::FeederLoad | Self::HomeLoad(_) => "kW",
            Self::Price => "$/kWh",
            Self::Outdoor | Self::Air(_) => "degC",
            Self::LowestVoltage | Self::HighestVoltage | Self::Voltage(_) => "pu",
        }
    }

    /// None for the price, which the auction publishes, and before the feeder's first solve.
    pub(super) fn read(self, homes: &Homes, now: SimTime) -> Option<f64> {
        let solved = || homes.grid().filter(|grid| grid.extremes().lowest_voltage.is_some());
        Some(match self {
            Self::Load => (homes.total_hvac_power().0 + homes.total_base_load().0) / 1e3,
            Self::HvacLoad => homes.total_hvac_power().0 / 1e3,
            Self::Price => return None,
            Self::Outdoor => homes.outdoor().0,
            Self::FeederLoad => solved()?.feeder().source_power().re / 1e3,
            Self::LowestVoltage => solved()?.extremes().lowest_voltage?.value,
            Self::HighestVoltage => solved()?.extremes().highest_voltage?.value,
            Self::HomeLoad(home) => homes.load(home).0 / 1e3,
            Self::Air(home) => homes.air(home, now).0,
            Self::Voltage(home) => solved()?.voltage(home),
        })
    }

    fn needs_feeder(self) -> bool {
        matches!(
            self,
            Self::FeederLoad | Self::LowestVoltage | Self::HighestVoltage | Self::Voltage(_)
        )
    }
}

/// Each key that `settings` name, with its quantity.
pub(super) fn plan(
    settings: &Publications,
    homes: &Homes,
    hosts: &Hosts,
) -> Result<Vec<(String, Quantity)>, Invalid> {
    let (mut plan, mut keys) = (Vec::new(), HashSet::new());
    let mut add = |setting: &str, key: String, quantity: Quantity| {
        Invalid::unless(!key.trim().is_empty(), setting, "is empty", "try \"town/load\"")?;
        let is_known = homes.grid().is_some() || !quantity.needs_feeder();
        Invalid::unless(is_known, setting, "needs a feeder", "name one in `feeder.file`")?;
        let help = "give each its own key; for a group, put {home} in it";
        let problem = format!("publishes `{key}` a second time");
        Invalid::unless(keys.insert(key.clone()), setting, &problem, help)?;
        plan.push((key, quantity));
        Ok::<_, Invalid>(())
    };
    for (setting, key, quantity) in [
        ("load", &settings.load, Quantity::Load),
        ("hvac_load", &settings.hvac_load, Quantity::HvacLoad),
        ("price", &settings.price, Quantity::Price),
        ("outdoor", &settings.outdoor, Quantity::Outdoor),
        ("feeder_load", &settings.feeder_load, Quantity::FeederLoad),
        ("lowest_voltage", &settings.lowest_voltage, Quantity::LowestVoltage),
        ("highest_voltage", &settings.highest_voltage, Quantity::HighestVoltage),
    ] {
        key.iter().try_for_each(|key| add(setting, key.clone(), quantity))?;
    }
    for (name, keys) in &settings.homes {
        let under = |invalid: Invalid| invalid.under(name).under("homes");
        let chosen = hosts.select(name);
        let chosen = chosen.filter(|range| range.iter().all(|host| homes.hosts().contains(host)));
        let chosen = chosen.ok_or_else(|| {
            let help = format!("the hosts are {}", hosts.outline());
            under(Invalid::new("", "is not a home or a group of homes", help))
        })?;
        for home in chosen.iter() {
            for (setting, key, quantity) in [
                ("load", &keys.load, Quantity::HomeLoad(home)),
                ("air", &keys.air, Quantity::Air(home)),
                ("voltage", &keys.voltage, Quantity::Voltage(home)),
            ] {
                let Some(key) = key else { continue };
                let key = key.replace(HOME, &hosts.name(home).to_string());
                add(setting, key, quantity).map_err(under)?;
            }
        }
    }
    Ok(plan)
}

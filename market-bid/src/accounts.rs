//! What the market costs each home, in money and in comfort.

use gridwitness_power_sim::Districts;
use gridwitness_sim_core::quantity::{KILOWATT_HOUR, Power};
use gridwitness_sim_core::{HostRange, Hosts, Inputs, Invalid, PerHost, SimTime, Workers};

use crate::Settings;
use crate::tariff::Tariff;

/// One home's totals so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Account {
    /// The energy that it has been billed for, less what it has exported, in joules.
    pub energy: f64,
    /// What it owes.
    pub bill: f64,
    /// Kelvin-hours spent beyond the deadband around its base setpoint, on either side.
    pub discomfort: f64,
    /// Its meter at the last settlement, and that of its heating and cooling.
    reading: f64,
    unit_reading: f64,
}

/// Settlement. It reads the meters directly: a home pays the price even if no reply reached it.
#[derive(Clone, Debug)]
pub struct Accounts {
    accounts: PerHost<Account>,
    /// The groups that have a tariff of their own, in order.
    tariffs: Vec<(HostRange, Tariff)>,
    settled: SimTime,
    /// The meter of all homes then.
    reading: f64,
    /// Means over the time that was settled last.
    unit_powers: PerHost<Power>,
    total_power: Power,
}

impl Accounts {
    /// Empty accounts for `homes`.
    pub fn new(homes: HostRange) -> Self {
        Self {
            accounts: PerHost::filled(homes, Account::default()),
            tariffs: Vec::new(),
            settled: SimTime::ZERO,
            reading: 0.0,
            unit_powers: PerHost::filled(homes, Power(0.0)),
            total_power: Power(0.0),
        }
    }

    /// Gives the groups of `settings` their tariffs.
    pub fn with_tariffs(
        mut self,
        settings: &Settings,
        hosts: &Hosts,
        inputs: &Inputs,
    ) -> Result<Self, Invalid> {
        for (name, group) in &settings.homes {
            let Some(tariff) = &group.tariff else { continue };
            let tariff =
                tariff.load(inputs).map_err(|it| it.under("tariff").under(name).under("homes"))?;
            self.tariffs
                .extend(hosts.select(name).filter(|it| !it.is_empty()).map(|it| (it, tariff)));
        }
        self.tariffs.sort_by_key(|(homes, _)| homes.first());
        Ok(self)
    }

    /// Bills the net energy since the last settlement, at the market's `price` or at a home's own
    /// tariff. The temperature at `now` stands for all of that time.
    pub fn settle(&mut self, now: SimTime, price: f64, all: &Districts<'_>, workers: &Workers) {
        let seconds = (now - self.settled).as_secs_f64();
        let (hours, market) = (seconds / 3600.0, [price / KILOWATT_HOUR; 2]);
        let tariffs = Vec::from_iter(self.tariffs.iter().map(|(homes, tariff)| {
            (*homes, tariff.rates(self.settled, now, price).map(|rate| rate / KILOWATT_HOUR))
        }));
        let per_joule = |home| {
            let begun = &tariffs[..tariffs.partition_point(|(homes, _)| homes.first() <= home)];
            begun.last().filter(|(homes, _)| homes.contains(home)).map_or(market, |own| own.1)
        };
        let size = all.first().hosts().len().max(1);
        let accounts = self.accounts.values_mut().chunks_mut(size);
        let districts =
            all.iter().zip(accounts).zip(self.unit_powers.values_mut().chunks_mut(size));
        workers.for_each(districts, |((homes, accounts), unit_powers)| {
            for ((home, account), unit_power) in homes.hosts().iter().zip(accounts).zip(unit_powers)
            {
                let reading = homes.energy(home, now);
                let used = reading - std::mem::replace(&mut account.reading, reading);
                account.energy += used;
                account.bill += used * per_joule(home)[usize::from(used < 0.0)];
                account.discomfort += homes.discomfort(home, now).0 * hours;
                let reading = homes.hvac_energy(home, now);
                let used = reading - std::mem::replace(&mut account.unit_reading, reading);
                *unit_power = Power(used / seconds);
            }
        });
        let reading = all.total_energy(now);
        let used = reading - std::mem::replace(&mut self.reading, reading);
        (self.settled, self.total_power) = (now, Power(used / seconds));
    }

    /// What all homes drew in the time that was settled last, as a mean.
    pub fn total_power(&self) -> Power {
        self.total_power
    }

    /// The same for each home's heating and cooling.
    pub(crate) fn unit_powers(&self) -> &PerHost<Power> {
        &self.unit_powers
    }

    /// Writes off all that has been settled.
    pub fn restart(&mut self) {
        for (_, account) in self.accounts.iter_mut() {
            *account = Account { energy: 0.0, bill: 0.0, discomfort: 0.0, ..*account };
        }
    }

    /// Every home's account.
    pub fn all(&self) -> &PerHost<Account> {
        &self.accounts
    }
}

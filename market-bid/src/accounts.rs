//! What the market costs each home, in money and in comfort.

use gridwitness_power_sim::Homes;
use gridwitness_sim_core::quantity::KILOWATT_HOUR;
use gridwitness_sim_core::{HostRange, PerHost, SimTime};

/// One home's totals so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Account {
    /// The energy that it has been billed for, base load included, in joules.
    pub energy: f64,
    /// What it owes.
    pub bill: f64,
    /// Kelvin-hours spent beyond the deadband around its base setpoint, on either side.
    pub discomfort: f64,
}

/// Settlement. It reads the meters directly: a home pays the price whether or not it heard it.
#[derive(Clone, Debug)]
pub struct Accounts {
    accounts: PerHost<Account>,
    settled: SimTime,
}

impl Accounts {
    /// Empty accounts for `homes`.
    pub fn new(homes: HostRange) -> Self {
        Self { accounts: PerHost::filled(homes, Account::default()), settled: SimTime::ZERO }
    }

    /// Bills the time since the last settlement at `price`. The temperature at `now` stands for
    /// all of that time.
    pub fn settle(&mut self, now: SimTime, price: f64, homes: &Homes) {
        let hours = (now - self.settled).as_secs_f64() / 3600.0;
        let per_joule = price / KILOWATT_HOUR;
        for (home, account) in self.accounts.iter_mut() {
            let energy = homes.energy(home, now);
            account.bill += (energy - account.energy) * per_joule;
            account.energy = energy;
            let away = (homes.air(home, now).0 - homes.base_setpoint(home).0).abs();
            account.discomfort += (away - homes.deadband(home).0 / 2.0).max(0.0) * hours;
        }
        self.settled = now;
    }

    /// Every home's account.
    pub fn all(&self) -> &PerHost<Account> {
        &self.accounts
    }
}

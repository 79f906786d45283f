//! The voltage that each home gets, and blackouts.

use std::ops::Range;

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime};

use super::Homes;
use super::meter::Meter;
use crate::engine::{Attribute, Module, Pass, Stage, Tick, Wiring};

/// Where a home's power comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Service {
    /// From the grid, at this voltage in per unit.
    Mains(f64),
    /// From its own battery.
    Backup,
    Dark,
}

#[derive(Clone, Debug)]
pub(crate) struct Supply {
    services: Attribute<Service>,
    /// How many blackouts cut each home off.
    cuts: PerHost<u32>,
    /// While a home is dark, this runs at the load that it would have had.
    unserved: PerHost<Meter>,
    /// The starts and ends of blackouts that are still to come, latest first once the run begins.
    switchings: Vec<Switching>,
    /// Whether the run has any, here or on the feeder.
    pub(crate) has_blackouts: bool,
}

#[derive(Clone, Copy, Debug)]
struct Switching {
    at: SimTime,
    restores: bool,
    homes: HostRange,
}

impl Supply {
    fn new(homes: HostRange) -> Self {
        Self {
            services: Attribute::new(PerHost::filled(homes, Service::Mains(1.0))),
            cuts: PerHost::filled(homes, 0),
            unserved: PerHost::filled(homes, Meter::default()),
            switchings: Vec::new(),
            has_blackouts: false,
        }
    }

    pub(super) fn part(&self, homes: HostRange) -> Self {
        let within = |switching: &Switching| {
            let end = |homes: HostRange| homes.first().0 + homes.len() as u32;
            let first = switching.homes.first().max(homes.first());
            let count = end(switching.homes).min(end(homes)).saturating_sub(first.0);
            (count > 0).then(|| Switching { homes: HostRange::new(first, count), ..*switching })
        };
        let switchings = self.switchings.iter().filter_map(within).collect();
        Self { switchings, has_blackouts: self.has_blackouts, ..Self::new(homes) }
    }
}

impl Homes {
    /// Cuts `homes` off from the grid `during` some time. Call it before [`Self::modules`].
    pub fn black_out(&mut self, homes: HostRange, during: Range<SimTime>) {
        let supply = self.follow_supply();
        supply.has_blackouts = true;
        let ends = [(during.start, false), (during.end, true)];
        supply.switchings.extend(ends.map(|(at, restores)| Switching { at, restores, homes }));
    }

    /// Before time zero, lets the voltages change.
    pub(crate) fn follow_supply(&mut self) -> &mut Supply {
        let homes = self.hosts();
        if self.supply.is_none() {
            homes.iter().for_each(|home| self.let_base_load_change(home));
        }
        self.supply.get_or_insert_with(|| Supply::new(homes).into())
    }

    /// Runs `stage` for each home whose service changes.
    pub(crate) fn watch_service(&mut self, stage: Stage) {
        self.supply.iter_mut().for_each(|supply| supply.services.watch(stage));
    }

    #[inline]
    pub(crate) fn service(&self, home: HostId) -> Service {
        self.supply.as_ref().map_or(Service::Mains(1.0), |supply| supply.services[home])
    }

    /// Whether the grid or its own battery supplies the home.
    #[inline]
    pub fn has_power(&self, home: HostId) -> bool {
        self.service(home) != Service::Dark
    }

    /// Whether the grid supplies the home.
    #[inline]
    pub fn is_on_mains(&self, home: HostId) -> bool {
        matches!(self.service(home), Service::Mains(_))
    }

    /// Estimates what a dark home goes without from `now` on.
    #[cold]
    pub(super) fn meter_unserved(&mut self, home: HostId, now: SimTime) {
        let gains = &self.gains[home];
        let unconditioned = gains.inputs(&self.weather.outdoors, Power(0.0), true);
        let holding = |air| self.trajectory[home].heat_to_hold(air, unconditioned);
        let hvac = self.steady_hvac_power(home, now, holding);
        let wanted = gains.base_load.0 + hvac.0 + self.devices.usual_watts(home);
        let Some(supply) = &mut self.supply else { return };
        supply.unserved[home] = supply.unserved[home].drawing(now, Power(wanted));
    }

    /// The energy not served: what the dark homes would have used, by estimate.
    pub fn unserved_energy(&self, now: SimTime) -> f64 {
        let supply = self.supply.iter().filter(|supply| supply.has_blackouts);
        // Whole joules have the same sum however the homes are cut into districts.
        supply.flat_map(|it| it.unserved.values()).fold(0.0, |sum, it| sum + it.joules(now).round())
    }

    /// Gives a home that is on the mains its voltage.
    pub(crate) fn set_voltage(&mut self, home: HostId, per_unit: f64, tick: &mut Tick<'_>) {
        // A solve is no more exact than this.
        const NOISE: f64 = 1e-7;
        if matches!(self.service(home), Service::Mains(old) if (old - per_unit).abs() > NOISE) {
            self.set_service(home, Service::Mains(per_unit), tick);
        }
    }

    /// Begins or, if it `restores`, ends one of the blackouts that cut `home` off.
    pub(crate) fn switch(&mut self, home: HostId, restores: bool, tick: &mut Tick<'_>) {
        let Some(supply) = &mut self.supply else { return };
        let cuts = &mut supply.cuts[home];
        *cuts = if restores { *cuts - 1 } else { *cuts + 1 };
        let service = match (*cuts, restores) {
            (0, true) => Service::Mains(1.0),
            (1, false) if self.backup_power(home).is_some() => Service::Backup,
            (1, false) => Service::Dark,
            _ => return,
        };
        self.set_service(home, service, tick);
    }

    /// Has a home that is on its battery decide again what that can carry.
    pub(super) fn share_backup_again(&mut self, home: HostId, tick: &mut Tick<'_>) {
        if self.service(home) == Service::Backup {
            self.set_service(home, Service::Backup, tick);
        }
    }

    pub(crate) fn set_service(&mut self, home: HostId, service: Service, tick: &mut Tick<'_>) {
        let Some(supply) = &mut self.supply else { return };
        if supply.services[home] == Service::Dark {
            supply.unserved[home] = supply.unserved[home].drawing(tick.now(), Power(0.0));
        }
        *supply.services.update(home, tick) = service;
        self.meter_base_load(home, tick);
    }
}

/// The module that begins and ends blackouts, in the presync pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blackouts;

impl<S: AsMut<Homes>> Module<S> for Blackouts {
    fn name(&self) -> &'static str {
        "Blackouts"
    }

    fn is_independent(&self) -> bool {
        true
    }

    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>) {
        // Starts come first, so that one blackout can follow another with no gap.
        let switchings = &mut shared.as_mut().follow_supply().switchings;
        switchings.sort_by_key(|it| std::cmp::Reverse((it.at, it.restores)));
        let presync = wiring.on(Pass::Presync);
        wiring.at_start(presync);
    }

    fn presync(&mut self, _: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let (homes, now) = (shared.as_mut(), tick.now());
        while let Some(due) = homes.follow_supply().switchings.pop_if(|it| it.at <= now) {
            due.homes.iter().for_each(|home| homes.switch(home, due.restores, tick));
        }
        let next = homes.follow_supply().switchings.last();
        tick.wake_all_at(next.map_or(SimTime::NEVER, |next| next.at));
    }
}

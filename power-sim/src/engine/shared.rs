//! How modules talk: shared attributes and scheduled events.

use std::ops::Index;

use gridwitness_sim_core::observe::{FieldValue, Fields, SiteId, SiteKind};
use gridwitness_sim_core::{EventQueue, HostId, HostRange, Lane, PerHost, SimTime};

use super::module::{Tick, Wiring};
use super::stage::Stage;

/// A value for each host, which wakes its watchers when it is set.
#[derive(Clone, Debug)]
pub struct Attribute<T> {
    values: PerHost<T>,
    watchers: Vec<Stage>,
}

impl<T> Attribute<T> {
    /// An attribute that nobody watches yet.
    pub fn new(values: PerHost<T>) -> Self {
        Self { values, watchers: Vec::new() }
    }

    pub(crate) fn push(&mut self, value: T) {
        self.values.push(value);
    }

    pub(crate) fn part(&self, hosts: HostRange) -> Self
    where
        T: Clone,
    {
        Self::new(self.values.part(hosts))
    }

    /// Runs `stage` for each host whose value is set.
    pub fn watch(&mut self, stage: Stage) {
        self.watchers.push(stage);
    }

    /// Sets `host`'s value, and wakes the watchers if that changes it.
    #[inline]
    pub fn set(&mut self, host: HostId, value: T, tick: &mut Tick<'_>)
    where
        T: PartialEq,
    {
        if self.values[host] != value {
            *self.update(host, tick) = value;
        }
    }

    /// Wakes the watchers, and lends `host`'s value to change.
    #[inline(always)]
    pub fn update(&mut self, host: HostId, tick: &mut Tick<'_>) -> &mut T {
        self.watchers.iter().for_each(|&stage| tick.queue.wake(stage, host));
        &mut self.values[host]
    }

    /// Lends `host`'s value without waking anybody, for a watcher that has dealt with it.
    #[inline]
    pub fn quietly(&mut self, host: HostId) -> &mut T {
        &mut self.values[host]
    }

    /// Every host's value.
    pub fn values(&self) -> &PerHost<T> {
        &self.values
    }
}

impl<T> Index<HostId> for Attribute<T> {
    type Output = T;

    #[inline]
    fn index(&self, host: HostId) -> &T {
        &self.values[host]
    }
}

/// Events of one type, which one module schedules and another has dispatched to it.
///
/// Both ends are sites, which report the host and the event's fields.
#[derive(Debug)]
pub struct Events<T> {
    name: &'static str,
    receiver: Option<Stage>,
    later: EventQueue<(HostId, T)>,
    now: Lane<(HostId, T)>,
    schedule_site: SiteId,
    dispatch_site: SiteId,
}

impl<T: Fields + Copy> Events<T> {
    /// Events that mappings know as the type `name`.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            receiver: None,
            later: EventQueue::new(),
            now: Lane::default(),
            schedule_site: SiteId::UNEXPOSED,
            dispatch_site: SiteId::UNEXPOSED,
        }
    }

    /// Makes the module being wired the one that schedules these events.
    #[track_caller]
    pub fn send_from(&mut self, wiring: &mut Wiring<'_>) {
        self.schedule_site = self.expose(SiteKind::Schedule, "schedule", wiring);
    }

    /// Runs `stage`, of the module being wired, whenever one of these events is due.
    #[track_caller]
    pub fn receive_in(&mut self, stage: Stage, wiring: &mut Wiring<'_>) {
        self.receiver = Some(stage);
        self.dispatch_site = self.expose(SiteKind::Dispatch, "dispatch", wiring);
    }

    #[track_caller]
    fn expose(&self, kind: SiteKind, method: &'static str, wiring: &mut Wiring<'_>) -> SiteId {
        wiring.expose(kind, (self.name, method), Some(wiring.name), T::FIELDS)
    }

    /// Schedules `event` for `host` at `at`, which may be the present instant.
    ///
    /// # Panics
    ///
    /// If no module receives these events.
    #[inline(always)]
    pub fn schedule(&mut self, host: HostId, at: SimTime, event: T, tick: &mut Tick<'_>) {
        let receiver =
            self.receiver.unwrap_or_else(|| panic!("no module receives `{}`", self.name));
        pass(self.schedule_site, host, &event, tick);
        if at <= tick.now() {
            tick.queue.wake(receiver, host);
            self.now.push((host, event));
        } else {
            self.postpone(receiver, host, at, event, tick);
        }
    }

    #[inline(never)]
    fn postpone(&mut self, stage: Stage, host: HostId, at: SimTime, event: T, tick: &mut Tick<'_>) {
        tick.queue.schedule(stage, host, at);
        self.later.push(at, (host, event));
    }

    /// Takes the next event that is due, in the order they were scheduled, and [turns
    /// to](Tick::turn_to) its host.
    #[inline(always)]
    pub fn dispatch(&mut self, tick: &mut Tick<'_>) -> Option<(HostId, T)> {
        let Some((host, event)) = self.later.pop_due(tick.now()).or_else(|| self.now.pop()) else {
            self.now.release();
            return None;
        };
        tick.turn_to(host);
        pass(self.dispatch_site, host, &event, tick);
        Some((host, event))
    }
}

#[inline]
fn pass(site: SiteId, host: HostId, event: &impl Fields, tick: &mut Tick<'_>) {
    tick.probe.hit(site, |record| {
        record.put([host.word()]);
        event.record(record);
    });
}

//! Hosts on clocks of their own.
//!
//! Where hosts do not affect each other, one tick takes each host's next instant, whenever that is.
//! A window then needs only as many ticks as its busiest host has instants, and each stage gets one
//! long batch. An instant that is for everyone waits until all hosts have caught up with it.

use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::{HostId, PerHost, SimTime};

use super::{Engine, Module, Stage, TickError};

#[derive(Debug)]
pub(super) struct Clocks {
    /// The time of each host that is in the present tick; for the others, never.
    times: PerHost<SimTime>,
    /// Those hosts. There are none at an instant that is for everyone.
    batch: Vec<HostId>,
    /// The timers of this window, of which some have been set again since.
    pub(super) timers: Vec<(SimTime, Stage, HostId)>,
}

impl Clocks {
    /// The time of `host`, if it is on its own clock.
    #[inline]
    pub(super) fn of(&self, host: HostId) -> Option<SimTime> {
        (!self.batch.is_empty()).then(|| self.times[host])
    }

    /// Lets `at` be the next instant of `host`, unless it has an earlier one.
    #[inline]
    fn offer(&mut self, host: HostId, at: SimTime) {
        let time = &mut self.times[host];
        if *time == SimTime::NEVER {
            self.batch.push(host);
        }
        *time = at.min(*time);
    }
}

impl<S, M: Module<S> + ?Sized> Engine<S, M> {
    /// Whether all of its modules [are independent](Module::is_independent).
    pub fn is_independent(&self) -> bool {
        self.modules.iter().all(|module| module.is_independent())
    }

    /// Runs every tick before `end`, with each host on its own clock. Every host ends as it would
    /// have instant by instant, if the engine [is independent](Self::is_independent).
    ///
    /// Each of `inputs` comes before `end`, at the time and for the host that `address` gives. One
    /// host's are in order. `accept` puts one into the shared state just before its tick. An error
    /// comes with the time of a host in the tick that failed.
    pub fn run_staggered<I>(
        &mut self,
        end: SimTime,
        inputs: &[I],
        address: impl Fn(&I) -> (SimTime, HostId),
        mut accept: impl FnMut(&mut S, &I),
        probe: &mut Probe,
    ) -> Result<(), (SimTime, TickError)> {
        let times =
            self.times.take().unwrap_or_else(|| PerHost::filled(self.hosts(), SimTime::NEVER));
        let batch = Vec::with_capacity(inputs.len());
        let mut clocks = Clocks { times, batch, timers: Vec::with_capacity(inputs.len()) };
        self.queue.timers.scan(end, |stage, host, at| clocks.timers.push((at, stage, host)));
        let mut inputs = Vec::from_iter(inputs);
        loop {
            let common = self.queue.next_common_time().min(end);
            let mut timers = std::mem::take(&mut clocks.timers);
            for (at, host) in inputs.iter().map(|input| address(input)).filter(|it| it.0 < common) {
                clocks.offer(host, at);
            }
            keep(&mut timers, |(at, stage, host)| {
                let is_set = self.queue.timers.is_set(stage, host, at);
                if is_set && at < common {
                    clocks.offer(host, at);
                }
                is_set
            });
            let is_common = clocks.batch.is_empty();
            if is_common && common == end {
                break;
            }

            let waits = |host, at| at != clocks.of(host).unwrap_or(common);
            keep(&mut inputs, |input| {
                let (at, host) = address(input);
                waits(host, at) || {
                    accept(&mut self.shared, input);
                    self.input(host);
                    false
                }
            });
            keep(&mut timers, |(at, stage, host)| {
                waits(host, at) || {
                    if self.queue.timers.expire(stage, host, at) {
                        self.queue.wake(stage, host);
                    }
                    false
                }
            });
            clocks.timers = timers;
            self.queue.clocks = Some(clocks);
            let ending = if is_common { self.tick(common, probe) } else { self.sweep(probe) };
            clocks = self.queue.clocks.take().expect("a tick leaves the clocks in place");
            ending.map_err(|error| (self.queue.now, error))?;
            clocks.batch.drain(..).for_each(|host| clocks.times[host] = SimTime::NEVER);
        }
        self.times = Some(clocks.times);
        Ok(())
    }
}

/// As [`Vec::retain`], which is not inlined and takes three times as long.
#[inline(always)]
pub(super) fn keep<T: Copy>(items: &mut Vec<T>, mut is_kept: impl FnMut(T) -> bool) {
    let mut kept = 0;
    for place in 0..items.len() {
        items[kept] = items[place];
        kept += usize::from(is_kept(items[kept]));
    }
    items.truncate(kept);
}

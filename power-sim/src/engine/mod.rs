//! The tick engine.
//!
//! A [`Module`] is one kind of object, such as the thermostat, for all hosts at once: it keeps
//! their state in dense arrays and is handed the hosts that are due. A tick sweeps through the
//! four [`Pass`]es, and in each pass through the modules in the order they were added. One module
//! in one pass is a [`Stage`].
//!
//! A stage runs for a host only if something woke it:
//!
//! - the time that it named for its next change has come ([`Tick::wake_at`]);
//! - an [`Attribute`] that it watches was set;
//! - one of its [`Events`] is due;
//! - input arrived from outside ([`Engine::input`]).
//!
//! Waking a stage that the sweep has already passed starts another sweep at the same instant. A stage
//! that [runs in steps](Wiring::in_steps_of) waits for the next of them.
//!
//! If all modules [are independent](Module::is_independent), one tick can take each host at a time of
//! its own: see [`Engine::run_staggered`].
//!
//! ```
//! use gridwitness_power_sim::engine::{Engine, Module, Pass, Tick, Wiring};
//! use gridwitness_sim_core::{Duration, HostId, SimTime, observe::Probe};
//!
//! struct Chime;
//!
//! impl Module<u32> for Chime {
//!     fn name(&self) -> &'static str {
//!         "Chime"
//!     }
//!
//!     fn wire(&mut self, _: &mut u32, wiring: &mut Wiring<'_>) {
//!         let sync = wiring.on(Pass::Sync);
//!         wiring.at_start(sync);
//!     }
//!
//!     fn sync(&mut self, due: &[HostId], chimes: &mut u32, tick: &mut Tick<'_>) {
//!         for &host in due {
//!             *chimes += 1;
//!             tick.wake_at(host, tick.now() + Duration::from_secs(3600));
//!         }
//!     }
//! }
//!
//! let mut probe = Probe::default();
//! let mut engine = Engine::new(HostId(0).into(), 0, vec![Box::new(Chime)], &mut probe);
//! engine.run_until(SimTime::ZERO + Duration::from_secs(86_400), &mut probe)?;
//! assert_eq!(*engine.shared(), 24);
//! # Ok::<(), gridwitness_power_sim::engine::TickError>(())
//! ```

mod clocks;
mod module;
mod queue;
mod shared;
mod stage;
#[cfg(test)]
mod tests;

use gridwitness_sim_core::observe::{Probe, SiteId};
use gridwitness_sim_core::{Failure, HostId, HostRange, PerHost, SimTime};

pub use module::{Module, Tick, Wiring};
use queue::{DueHosts, WakeQueue};
pub use shared::{Attribute, Events};
pub use stage::{Pass, Stage};

/// How many sweeps one instant may take before it counts as endless.
const SWEEP_LIMIT: usize = 1000;

/// Why an instant could not be finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TickError {
    /// These stages keep waking each other, so that time cannot advance.
    #[error("no rest after {SWEEP_LIMIT} sweeps: {} keep waking each other", .0.join(" and "))]
    Endless(Vec<String>),
    /// A stage [gave up](Tick::fail).
    #[error("{0}: {1}")]
    Failed(String, Failure),
}

/// A module that can move to another thread.
pub type Movable<S> = dyn Module<S> + Send;

/// Ticks the modules of a range of hosts, which share the state `S`.
pub struct Engine<S, M: ?Sized = dyn Module<S>> {
    shared: S,
    modules: Vec<Box<M>>,
    /// Room for the hosts' own clocks, once they have been needed.
    times: Option<PerHost<SimTime>>,
    queue: WakeQueue,
    /// By stage.
    handlers: Vec<Handler>,
    input: Vec<Stage>,
    due_hosts: DueHosts,
    /// The stages that ran in the second half of the sweeps of an instant.
    looping: Vec<Stage>,
}

/// What runs in one stage.
#[derive(Clone, Copy)]
struct Handler {
    module: usize,
    pass: Pass,
    site: SiteId,
}

impl<S, M: Module<S> + ?Sized> Engine<S, M> {
    /// Wires `modules` together, and exposes their tick handlers to `probe`.
    pub fn new(
        hosts: HostRange,
        mut shared: S,
        mut modules: Vec<Box<M>>,
        probe: &mut Probe,
    ) -> Self {
        // Even with no module, there is a first stage for `intervene` to act as.
        let (count, site) = (modules.len().max(1), SiteId::UNEXPOSED);
        let of_pass = |pass| (0..count).map(move |module| Handler { module, pass, site });
        let mut handlers = Vec::from_iter(Pass::ALL.into_iter().flat_map(of_pass));
        let (mut queue, mut input) = (WakeQueue::new(hosts, handlers.len()), Vec::new());
        for (index, module) in modules.iter_mut().enumerate() {
            let mut wiring = Wiring {
                name: module.name(),
                fields: module.fields(),
                stages: Pass::ALL.map(|pass| Stage::new(pass as usize * count + index)),
                queue: &mut queue,
                handlers: &mut handlers,
                input: &mut input,
                probe,
            };
            module.wire(&mut shared, &mut wiring);
        }
        Self {
            shared,
            modules,
            times: None,
            queue,
            handlers,
            input,
            due_hosts: DueHosts::new(hosts),
            looping: Vec::new(),
        }
    }

    /// The hosts that this engine ticks.
    pub fn hosts(&self) -> HostRange {
        self.due_hosts.all
    }

    /// What the modules share.
    #[inline]
    pub fn shared(&self) -> &S {
        &self.shared
    }

    /// What the modules share, to put input in or take output out between ticks.
    #[inline]
    pub fn shared_mut(&mut self) -> &mut S {
        &mut self.shared
    }

    /// Tells the stages that listen for input that `host` has some. They run in the next tick.
    #[inline]
    pub fn input(&mut self, host: HostId) {
        self.input.iter().for_each(|&stage| self.queue.wake(stage, host));
    }

    /// Lets `change` set attributes from outside, as a first stage of the instant `now` would, but
    /// through no site. `now` must not be after [`Self::next_tick`], which runs whatever it wakes.
    pub fn intervene(
        &mut self,
        now: SimTime,
        probe: &mut Probe,
        change: impl FnOnce(&mut S, &mut Tick<'_>),
    ) {
        self.queue.advance(now);
        let (stage, pass, site) = (Stage::new(0), Pass::Presync, SiteId::UNEXPOSED);
        let mut tick = Tick { stage, pass, site, queue: &mut self.queue, probe, failure: None };
        change(&mut self.shared, &mut tick);
    }

    /// When a tick is next due, or [`SimTime::NEVER`].
    #[inline]
    pub fn next_tick(&self) -> SimTime {
        self.queue.next_time()
    }

    /// Runs every tick before `end`.
    pub fn run_until(&mut self, end: SimTime, probe: &mut Probe) -> Result<(), TickError> {
        while self.next_tick() < end {
            self.tick(self.next_tick(), probe)?;
        }
        Ok(())
    }

    /// Runs the instant `now`, which must not be after [`Self::next_tick`], until all is at rest.
    #[inline]
    pub fn tick(&mut self, now: SimTime, probe: &mut Probe) -> Result<(), TickError> {
        probe.set_time(now);
        self.queue.advance(now);
        self.sweep(probe)
    }

    /// Runs the stages that have been woken, until all is at rest.
    #[inline]
    fn sweep(&mut self, probe: &mut Probe) -> Result<(), TickError> {
        self.looping.clear();
        for sweep in 0..SWEEP_LIMIT {
            let mut from = 0;
            while let Some(stage) = self.queue.first_woken(from) {
                self.run(stage, probe)?;
                from = stage.index() + 1;
                if sweep >= SWEEP_LIMIT / 2 {
                    std::hint::cold_path();
                    self.looping.push(stage);
                }
            }
            if self.queue.first_woken(0).is_none() {
                return Ok(());
            }
        }
        Err(self.endless())
    }

    #[inline]
    fn run(&mut self, stage: Stage, probe: &mut Probe) -> Result<(), TickError> {
        let due = self.queue.take(stage, &mut self.due_hosts);
        if due.is_empty() {
            return Ok(());
        }
        let Handler { module, pass, site } = self.handlers[stage.index()];
        let mut tick = Tick { stage, pass, site, queue: &mut self.queue, probe, failure: None };
        self.modules[module].tick(due, &mut self.shared, &mut tick);
        tick.failure.map_or(Ok(()), |failure| Err(TickError::Failed(self.name(stage), failure)))
    }

    #[cold]
    fn endless(&self) -> TickError {
        let mut looping = self.looping.clone();
        looping.sort_by_key(|stage| stage.index());
        looping.dedup();
        TickError::Endless(looping.into_iter().map(|stage| self.name(stage)).collect())
    }

    #[cold]
    fn name(&self, stage: Stage) -> String {
        let Handler { module, pass, .. } = self.handlers[stage.index()];
        format!("{}::{}", self.modules[module].name(), pass.name())
    }
}

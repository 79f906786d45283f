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

mod agenda;
mod appointments;
mod module;
mod roll;
mod shared;
mod stage;
#[cfg(test)]
mod tests;

use gridwitness_sim_core::observe::{Probe, SiteId};
use gridwitness_sim_core::{Failure, HostId, HostRange, SimTime};

use agenda::Agenda;
pub use module::{Module, Tick, Wiring};
use roll::Roll;
pub use shared::{Attribute, Events};
use stage::Stages;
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

/// Ticks the modules of a range of hosts, which share the state `S`.
pub struct Engine<S> {
    shared: S,
    modules: Vec<Box<dyn Module<S>>>,
    agenda: Agenda,
    sites: [SiteId; Stage::COUNT],
    input: Stages,
    roll: Roll,
}

impl<S> Engine<S> {
    /// Wires `modules` together, and exposes their tick handlers to `probe`.
    ///
    /// # Panics
    ///
    /// If there are more than 16 modules.
    pub fn new(
        hosts: HostRange,
        mut shared: S,
        mut modules: Vec<Box<dyn Module<S>>>,
        probe: &mut Probe,
    ) -> Self {
        assert!(modules.len() <= Stage::RANKS, "an engine holds at most {} modules", Stage::RANKS);
        let mut agenda = Agenda::new(hosts);
        let (mut sites, mut input) = ([SiteId::UNEXPOSED; Stage::COUNT], Stages::NONE);
        for (rank, module) in modules.iter_mut().enumerate() {
            let mut wiring = Wiring {
                name: module.name(),
                fields: module.fields(),
                rank,
                agenda: &mut agenda,
                sites: &mut sites,
                input: &mut input,
                probe,
            };
            module.wire(&mut shared, &mut wiring);
        }
        Self { shared, modules, agenda, sites, input, roll: Roll::new(hosts) }
    }

    /// The hosts that this engine ticks.
    pub fn hosts(&self) -> HostRange {
        self.agenda.hosts()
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
        self.agenda.wake(self.input, host);
    }

    /// Lets `change` set attributes from outside, as a first stage of the instant `now` would, but
    /// through no site. `now` must not be after [`Self::next_tick`], which runs whatever it wakes.
    #[doc(hidden)]
    pub fn intervene(
        &mut self,
        now: SimTime,
        probe: &mut Probe,
        change: impl FnOnce(&mut S, &mut Tick<'_>),
    ) {
        self.agenda.advance(now);
        let (stage, site) = (Stage::new(Pass::Presync, 0), SiteId::UNEXPOSED);
        let mut tick = Tick { stage, site, agenda: &mut self.agenda, probe, failure: None };
        change(&mut self.shared, &mut tick);
    }

    /// When a tick is next due, or [`SimTime::NEVER`].
    #[inline]
    pub fn next_tick(&self) -> SimTime {
        self.agenda.next_time()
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
        self.agenda.advance(now);
        let mut restless = Stages::NONE;
        for sweep in 0..SWEEP_LIMIT {
            let mut ahead = Stages::ALL;
            while let Some(stage) = self.agenda.first_woken(ahead) {
                self.run(stage, probe)?;
                ahead = Stages::after(stage);
                if sweep >= SWEEP_LIMIT / 2 {
                    restless |= stage.into();
                }
            }
            if self.agenda.first_woken(Stages::ALL).is_none() {
                return Ok(());
            }
        }
        Err(self.endless(restless))
    }

    #[inline]
    fn run(&mut self, stage: Stage, probe: &mut Probe) -> Result<(), TickError> {
        let mut only = HostId::default();
        let due = self.agenda.take(stage, &mut only, &mut self.roll);
        let site = self.sites[stage.index()];
        let mut tick = Tick { stage, site, agenda: &mut self.agenda, probe, failure: None };
        self.modules[stage.rank()].tick(due, &mut self.shared, &mut tick);
        tick.failure.map_or(Ok(()), |failure| Err(TickError::Failed(self.name(stage), failure)))
    }

    #[cold]
    fn endless(&self, restless: Stages) -> TickError {
        TickError::Endless(restless.iter().map(|stage| self.name(stage)).collect())
    }

    #[cold]
    fn name(&self, stage: Stage) -> String {
        format!("{}::{}", self.modules[stage.rank()].name(), stage.pass().name())
    }
}

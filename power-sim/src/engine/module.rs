//! What a module is, and what the engine hands it.

use std::panic::Location;

use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Record, Site, SiteId, SiteKind};
use gridwitness_sim_core::{Duration, Failure, HostId, SimTime};

use super::Handler;
use super::queue::WakeQueue;
use super::stage::{Pass, Stage};

/// One kind of object, for every host of an engine. `S` is the state that the modules share.
///
/// Implement the handlers of the passes that [`Module::wire`] asks for. Each gets the hosts that
/// are due, once each, in ascending order.
pub trait Module<S> {
    /// The type that mappings know this module's sites by.
    fn name(&self) -> &'static str;

    /// Before time zero: asks for passes, and says what wakes each.
    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>);

    /// Whether its hosts can be on clocks of their own. Its handlers must then [turn
    /// to](Tick::turn_to) each host before they deal with it, schedule [`Events`](super::Events) only
    /// for the present, and touch other hosts only when they [run for all](Tick::wake_all_at).
    fn is_independent(&self) -> bool {
        false
    }

    /// The handler of [`Pass::Presync`].
    fn presync(&mut self, _due: &[HostId], _shared: &mut S, _tick: &mut Tick<'_>) {}

    /// The handler of [`Pass::Sync`].
    fn sync(&mut self, _due: &[HostId], _shared: &mut S, _tick: &mut Tick<'_>) {}

    /// The handler of [`Pass::Postsync`].
    fn postsync(&mut self, _due: &[HostId], _shared: &mut S, _tick: &mut Tick<'_>) {}

    /// The handler of [`Pass::Commit`].
    fn commit(&mut self, _due: &[HostId], _shared: &mut S, _tick: &mut Tick<'_>) {}

    /// The attributes that this module's tick sites report, after `host`.
    fn fields(&self) -> &'static [Field] {
        &[]
    }

    /// Writes one word for each of [`Module::fields`], as they stand before the handler runs.
    fn record(&self, _host: HostId, _shared: &S, _now: SimTime, _record: &mut Record<'_>) {}

    /// Passes through the tick site and runs the handler. There is no need to override it; it is
    /// here so that a stage costs one dynamic call, however many hosts are due.
    fn tick(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        if tick.probe.is_selected(tick.site) {
            for &host in due {
                let now = tick.turn_to(host);
                tick.probe.hit(tick.site, |record| {
                    record.put([host.word()]);
                    self.record(host, shared, now, record);
                });
            }
        }
        match tick.pass {
            Pass::Presync => self.presync(due, shared, tick),
            Pass::Sync => self.sync(due, shared, tick),
            Pass::Postsync => self.postsync(due, shared, tick),
            Pass::Commit => self.commit(due, shared, tick),
        }
    }
}

/// A module's view of the engine before time zero.
pub struct Wiring<'a> {
    pub(super) name: &'static str,
    pub(super) fields: &'static [Field],
    /// By pass.
    pub(super) stages: [Stage; 4],
    pub(super) queue: &'a mut WakeQueue,
    pub(super) handlers: &'a mut [Handler],
    pub(super) input: &'a mut Vec<Stage>,
    pub(super) probe: &'a mut Probe,
}

impl Wiring<'_> {
    /// The module's stage in `pass`. Its handler becomes a site.
    #[track_caller]
    pub fn on(&mut self, pass: Pass) -> Stage {
        let stage = self.stages[pass as usize];
        if self.handlers[stage.index()].site == SiteId::UNEXPOSED {
            self.handlers[stage.index()].site =
                self.expose(SiteKind::Tick, (self.name, pass.name()), None, self.fields);
        }
        stage
    }

    /// Runs `stage` for every host at time zero.
    pub fn at_start(&mut self, stage: Stage) {
        self.queue.schedule_all(stage, SimTime::ZERO);
    }

    /// Lets `stage` wait, once woken, for the next multiple of `step`, which is above zero. A handler
    /// that acts only at such times anyway is thus spared the others. The wait replaces the time that
    /// it had named for the host.
    pub fn in_steps_of(&mut self, step: Duration, stage: Stage) {
        self.queue.run_in_steps(stage, step);
    }

    /// Runs `stage` for each host that gets [input](super::Engine::input).
    pub fn on_input(&mut self, stage: Stage) {
        self.input.push(stage);
    }

    /// The probe, for exposing the module's other sites.
    pub fn probe(&mut self) -> &mut Probe {
        self.probe
    }

    #[track_caller]
    pub(super) fn expose(
        &mut self,
        kind: SiteKind,
        (type_name, method): (&'static str, &'static str),
        caller: Option<&'static str>,
        fields: &[Field],
    ) -> SiteId {
        let fields = [&[Field::of::<HostId>("host")], fields].concat();
        let location = Location::caller();
        self.probe.expose(Site { kind, type_name, method, caller, fields, location })
    }
}

/// A handler's view of the engine: the clock, and the means to name its next change.
pub struct Tick<'a> {
    pub(super) stage: Stage,
    pub(super) pass: Pass,
    pub(super) site: SiteId,
    pub(super) queue: &'a mut WakeQueue,
    pub(super) probe: &'a mut Probe,
    pub(super) failure: Option<Failure>,
}

impl Tick<'_> {
    /// The instant being ticked.
    #[inline]
    pub fn now(&self) -> SimTime {
        self.queue.now
    }

    /// Makes the present that of `host`, which is due, and gives it. That changes nothing unless
    /// hosts are on [clocks of their own](Module::is_independent).
    #[inline]
    pub fn turn_to(&mut self, host: HostId) -> SimTime {
        if let Some(now) = self.queue.clocks.as_ref().and_then(|clocks| clocks.of(host)) {
            self.queue.now = now;
            self.probe.set_own_time(host, now);
        }
        self.queue.now
    }

    /// Names the time of `host`'s next change, when this handler is to run for it again.
    ///
    /// It replaces the time named before, and [`SimTime::NEVER`] withdraws that. The present
    /// instant asks for another sweep.
    #[inline]
    pub fn wake_at(&mut self, host: HostId, at: SimTime) {
        self.queue.set_timer(self.stage, host, at);
    }

    /// Runs `stage` for `host` at `at`, whatever else has been named.
    #[inline]
    pub fn wake_stage_at(&mut self, stage: Stage, host: HostId, at: SimTime) {
        self.queue.schedule(stage, host, at);
    }

    /// As [`Self::wake_at`], for the handler of another `stage`.
    #[inline]
    pub(crate) fn set_timer(&mut self, stage: Stage, host: HostId, at: SimTime) {
        self.queue.set_timer(stage, host, at);
    }

    /// Runs `stage` for `host` at this instant.
    #[inline]
    pub(crate) fn wake(&mut self, stage: Stage, host: HostId) {
        self.queue.wake(stage, host);
    }

    /// Ends the run with this cause once the handler returns.
    #[cold]
    pub fn fail(&mut self, cause: impl Into<Failure>) {
        self.failure.get_or_insert(cause.into());
    }

    /// Runs this handler for every host at `at`, whatever else they have named.
    pub fn wake_all_at(&mut self, at: SimTime) {
        self.queue.schedule_all(self.stage, at);
    }

    /// Whether no stage is waiting to run at this instant.
    pub fn is_settled(&self) -> bool {
        self.queue.first_woken(0).is_none()
    }

    /// Runs `stage` for every host at this instant, after a change that concerns them all.
    pub fn wake_all(&mut self, stage: Stage) {
        self.queue.schedule_all(stage, self.now());
    }
}

impl AsMut<Probe> for Tick<'_> {
    #[inline]
    fn as_mut(&mut self) -> &mut Probe {
        self.probe
    }
}

//! What a module is, and what the engine hands it.

use std::panic::Location;

use gridwitness_sim_core::observe::{Field, FieldValue, Probe, Record, Site, SiteId, SiteKind};
use gridwitness_sim_core::{Duration, Failure, HostId, SimTime};

use super::agenda::Agenda;
use super::stage::{Pass, Stage, Stages};

/// One kind of object, for every host of an engine. `S` is the state that the modules share.
///
/// Implement the handlers of the passes that [`Module::wire`] asks for. Each gets the hosts that
/// are due, once each, in ascending order.
pub trait Module<S> {
    /// The type that mappings know this module's sites by.
    fn name(&self) -> &'static str;

    /// Before time zero: asks for passes, and says what wakes each.
    fn wire(&mut self, shared: &mut S, wiring: &mut Wiring<'_>);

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
    #[doc(hidden)]
    fn tick(&mut self, due: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        if tick.probe.is_selected(tick.site) {
            let now = tick.now();
            for &host in due {
                tick.probe.hit(tick.site, |record| {
                    record.put([host.word()]);
                    self.record(host, shared, now, record);
                });
            }
        }
        match tick.stage.pass() {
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
    pub(super) rank: usize,
    pub(super) agenda: &'a mut Agenda,
    pub(super) sites: &'a mut [SiteId; Stage::COUNT],
    pub(super) input: &'a mut Stages,
    pub(super) probe: &'a mut Probe,
}

impl Wiring<'_> {
    /// The module's stage in `pass`. Its handler becomes a site.
    #[track_caller]
    pub fn on(&mut self, pass: Pass) -> Stage {
        let stage = Stage::new(pass, self.rank);
        if self.sites[stage.index()] == SiteId::UNEXPOSED {
            self.sites[stage.index()] =
                self.expose(SiteKind::Tick, (self.name, pass.name()), None, self.fields);
        }
        stage
    }

    /// Runs `stage` for every host at time zero.
    pub fn at_start(&mut self, stage: Stage) {
        self.agenda.book_everyone(stage, SimTime::ZERO);
    }

    /// Lets `stage` wait, once woken, for the next multiple of `step`, which is above zero. A handler
    /// that acts only at such times anyway thus gets one batch in place of many single hosts.
    pub fn in_steps_of(&mut self, step: Duration, stage: Stage) {
        self.agenda.run_in_steps(stage, step);
    }

    /// Runs `stage` for each host that gets [input](super::Engine::input).
    pub fn on_input(&mut self, stage: Stage) {
        *self.input |= stage.into();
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
        self.probe.expose(Site {
            kind,
            type_name,
            method,
            caller,
            fields,
            location: Location::caller(),
        })
    }
}

/// A handler's view of the engine: the clock, and the means to name its next change.
pub struct Tick<'a> {
    pub(super) stage: Stage,
    pub(super) site: SiteId,
    pub(super) agenda: &'a mut Agenda,
    pub(super) probe: &'a mut Probe,
    pub(super) failure: Option<Failure>,
}

impl Tick<'_> {
    /// The instant being ticked.
    #[inline]
    pub fn now(&self) -> SimTime {
        self.agenda.now()
    }

    /// Names the time of `host`'s next change, when this handler is to run for it again.
    ///
    /// It replaces the time named before, and [`SimTime::NEVER`] withdraws that. The present
    /// instant asks for another sweep.
    #[inline]
    pub fn wake_at(&mut self, host: HostId, at: SimTime) {
        self.agenda.book_appointment(self.stage, host, at);
    }

    /// Runs `stage` for `host` at `at`, whatever else has been named.
    #[inline]
    pub fn wake_stage_at(&mut self, stage: Stage, host: HostId, at: SimTime) {
        self.agenda.book_event(stage, host, at);
    }

    /// Ends the run with this cause once the handler returns.
    #[cold]
    pub fn fail(&mut self, cause: impl Into<Failure>) {
        self.failure.get_or_insert(cause.into());
    }

    /// Runs this handler for every host at `at`, whatever else they have named.
    pub fn wake_all_at(&mut self, at: SimTime) {
        self.agenda.book_everyone(self.stage, at);
    }

    /// Whether no stage is waiting to run at this instant.
    pub fn is_settled(&self) -> bool {
        self.agenda.first_woken(Stages::ALL).is_none()
    }

    /// Runs `stage` for every host at this instant, after a change that concerns them all.
    pub fn wake_all(&mut self, stage: Stage) {
        self.agenda.book_everyone(stage, self.now());
    }
}

impl AsMut<Probe> for Tick<'_> {
    #[inline]
    fn as_mut(&mut self) -> &mut Probe {
        self.probe
    }
}
